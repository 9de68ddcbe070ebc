"""The typed tree: its steps, their lowering and their text."""

import inspect

import tanoak
from tanoak.api.translating import typed_tree
from tanoak.frontend import steps
from tanoak.frontend.inference.builder import constant
from tanoak.frontend.lowering.operations import LOWERINGS
from tanoak.frontend.tree import Block, Label, Step

CONTROL_FLOW = {steps.Jump, steps.Unreachable, steps.If, steps.Match, steps.Scope, steps.Loop}
DROPPED = {steps.AssumeUnchanged, steps.AssumeUnassigned}
SCALE = 2.0


def test_each_kind_of_step_has_a_lowering():
    classes = [cls for _, cls in inspect.getmembers(steps, inspect.isclass)]
    kinds = {cls for cls in classes if issubclass(cls, Step) and not cls.__subclasses__()}
    assert kinds - CONTROL_FLOW - DROPPED == set(LOWERINGS)


def test_operands_and_blocks_come_from_the_fields():
    count, first, body = constant(3), constant(0.5), Block()
    loop = steps.Loop(Label(), count, [first], body)
    assert (loop.operands, loop.blocks) == ([count, first], [body])
    assert steps.Loop(Label(), None, [first], body).operands == [first]


def test_a_step_keeps_the_operands_that_it_was_given():
    indices = [first := constant(0)]
    load = steps.ArrayLoad(constant(None), indices)
    indices[0] = constant(1)
    assert list(load.indices) == [first]


def scaled(x):
    return SCALE * x if x > 0.0 else x


def total(xs):
    result = 0.0
    for x in xs:
        result += scaled(x)
    return result


def test_the_text_shows_each_instance_with_its_blocks():
    assert (
        typed_tree(total, [1.0])
        == inspect.cleandoc("""
        def @total(%xs: list[float], total: total) -> float:
          %0: float = Call(@total.1, [%xs])
          Jump(^return, [%0])

        def @total.1(%xs: list[float]) -> float:
          %0: int = ListLength(%xs)
          %result: float = Loop(^0, %0, [0.0])
            block(%1: int, %result.1: float):
              %x: float = ListGet(%xs, %1)
              %2: float = Call(@scaled, [%x])
              %result.2: float = Op('arith.addf', [%result.1, %2])
              Jump(^0, [%result.2])
          Jump(^return, [%result])

        def @scaled(%x: float) -> float:
          %0: float = Scope(^0)
            block():
              %1: bool = Compare('ogt', %x, 0.0)
              If(%1)
                block():
                  %SCALE: float = Input(SCALE)
                  %2: float = Op('arith.mulf', [%SCALE, %x])
                  Jump(^0, [%2])
                block():
                  Jump(^0, [%x])
          Jump(^return, [%0])
    """)
        + "\n"
    )


def test_the_text_tells_specialisations_apart():
    text = typed_tree(lambda x, n: (scaled(x), scaled(n)), 1.0, n=2)
    assert "def @scaled(%x: float) -> float:" in text
    assert "def @scaled.1(%x: int) -> float | int:" in text


def test_the_text_reaches_what_is_differentiated():
    text = typed_tree(tanoak.grad(scaled), 1.0)
    assert "Request(@scaled_by, " in text and "def @scaled(" in text


def test_the_text_shows_a_refused_statement():
    def wrong(x):
        return x.size_of

    assert "refusal=" in typed_tree(wrong, 1.0)
