"""Programs with answers worked by hand, run as written and again in core form."""

from pathlib import Path

import numpy as np
import pytest
from running import assert_close, module_of
from tanoak.backend.interpreter import Interpreter, interprets, machine
from tanoak.backend.interpreter.faults import Trap
from tanoak.diagnostics import CompileError
from tanoak.dialects.text import new_context, parse_module, read_module
from tanoak.passes.pipeline import FIRST_ORDER, TO_CORE

SURFACE = Path(__file__).parent / "programs" / "surface.mlir"
NIL = {"Nil": []}
GRID = [[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12]]
SHAPES = [{"Label": ["zoë", -1]}, {"Empty": []}, {"Dot": [{"x": 1.0, "y": 2.0}]}]
MIXED = [SHAPES, [{"Cons": [1.5, NIL]}, [True, False]], {"x": 3.0, "y": 4.0}]


@pytest.fixture(scope="module", params=[(), FIRST_ORDER + TO_CORE], ids=["surface", "core"])
def call(request):
    interpreter = Interpreter(module_of(read_module(SURFACE), request.param))
    return lambda name, *arguments: interpreter.call(name, arguments)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("@geometry::@swap", [{"x": 1.0, "y": 2.0}], [{"x": 2.0, "y": 1.0}]),
        ("classify", [{"Dot": [{"x": -1.0, "y": 1.0}]}, False], [1]),
        ("classify", [{"Dot": [{"x": 1.0, "y": -1.0}]}, False], [2]),
        ("classify", [{"Label": ["é", 7]}, True], [7]),
        ("captures", [5], [30]),
        ("branches", [1, 10, 3], [10]),
        ("branches", [-2, 10, 3], [7]),
        ("branches", [4, 10, 3], [4]),
        ("triangle", [np.arange(9.0).reshape(3, 3)], [16.0]),
        ("parallel_sum", [4], [13]),
        (
            "slices",
            [GRID, 1],
            [[6, 8], [[6, 2, 3, 4], GRID[1], [8, 10, 11, 12]], [[[6, 8], [6, 8]]] * 2],
        ),
        ("padded", [[2.0, 3.0], 0.5], [[0.5, 4.0, 9.0, 0.5, 0.5]]),
        ("unwritten", [], [[[NIL, NIL]]]),
        ("structured", [[[1.0, 2.0], [3.0, 4.0]], np.array([10.0, 1.0])], [[12.0, 35.0]]),
        ("reversed", [np.arange(6.0)[1::2]], [[5.0, 3.0, 1.0]]),
        ("same", MIXED, MIXED),
    ],
)
def test_results(call, name, arguments, expected):
    assert_close(call(name, *arguments), expected)


@pytest.mark.parametrize(
    ("name", "arguments", "kind", "message"),
    [
        ("classify", [{"Label": ["a", 7]}, False], ValueError, r"no arm matches .*, false"),
        ("slices", [GRID, 3], IndexError, "the slice at 3 of size 1 .* out of bounds for size 3"),
        ("structured", [np.ones((2, 2)), np.ones(3)], ValueError, "shapes do not match"),
        ("write_then_read", [np.ones(1)] * 2 + [0], IndexError, "index 1 is out of bounds"),
    ],
)
def test_faults(call, name, arguments, kind, message):
    with pytest.raises(kind, match=rf":\d+:\d+: error: {message}"):
        call(name, *arguments)


def test_memory_is_written_in_place(call):
    for matrix in (np.zeros((2, 3)), np.zeros((3, 2)).T):
        call("fill_column", matrix, 1, 7.0)
        assert matrix.tolist() == [[0, 7, 0], [0, 7, 0]]


def test_arguments_may_overlap(call):
    memory = np.zeros(4)
    assert call("write_then_read", memory, memory[1:], 5.0) == [5.0]


def test_recursion_does_not_use_the_c_stack(call):
    cells = NIL
    for _ in range(20_000):
        cells = {"Cons": [0.5, cells]}
    assert call("sum", cells) == [10_000.0]


def test_endless_recursion_is_located(call, monkeypatch):
    monkeypatch.setattr(machine, "_STACK_WORDS", 100_000)
    with pytest.raises(RecursionError, match=r"func\.call @endless"):
        call("endless", 1.0)


def test_another_package_can_add_an_op(monkeypatch):
    monkeypatch.setattr(machine, "_TABLE", dict(machine._TABLE))
    text = """func.func @f(%x: i64) -> i64 {
      %r = "test.op"(%x) : (i64) -> i64
      func.return %r : i64
    }"""
    module = parse_module(text, context=new_context())
    with pytest.raises(CompileError, match=r":2:\d+: error: 'test\.op' is not supported"):
        Interpreter(module).call("f", [4])

    def halve(x):
        if x % 2:
            raise Trap("ValueError", f"{x} is odd")
        return x // 2

    interprets("test.op")(lambda op, scope: halve)
    assert Interpreter(module).call("f", [4]) == [2]
    with pytest.raises(ValueError, match=r":2:\d+: error: 3 is odd"):
        Interpreter(module).call("f", [3])
