"""Compiles `pullback`. See Note [Pausing between the sweeps] in `api/pullbacks.py`."""

import numpy as np

from ...dialects.core import PauseOp
from ...dialects.wrt import Entry
from ...frontend import steps
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.frames import make_function
from ...frontend.inference.instances import call_instance
from ...frontend.registry import FUNCTIONS, Builtin, builtin
from ...frontend.transforms import Transform
from ...frontend.tree import Value
from ...frontend.types import FLOAT, Static, Tuple, is_differentiable
from ..callbacks.turns import current_turn, replaying
from ..python.copies import clones
from ..python.nodes import is_graph
from ..python.objects import bind
from ..python.parts import guess_acyclic
from .graphs import raveled_like
from .kernels import call_for_value
from .raveling import ravel, unravel
from .requests import Form, prepare
from .tangent_types import fixed_type, tangent_type
from .transforms import primal_arguments, pull_back, value_of
from .trees import CONVERT, DIRECTION, MINUS_ZERO, as_variables

_NONE, _ONE = constant(None), constant(1.0)


@builtin("pullback", splits_unions=False)
def _(b: Builder, f: Value, *given: Value, fastmath: Value = _NONE) -> Value:
    """Compiled code cannot hold a tape, so each seed runs `f` again, on copies."""
    arguments = primal_arguments(b, f, b.tuple(given))
    kept, turn = b.tuple(clones(b, [f, *arguments])), current_turn(b)
    moved = [k for k, each in enumerate(arguments) if is_differentiable(each.type)] or [0]
    request = prepare(b, f, arguments, Form(tuple(Entry(k, k) for k in moved)))
    request = request.for_graph() if request.for_graph else request
    value = value_of(b, request, call_instance(b, request.instance, request.operands))
    return b.tuple([value, bind(b, constant(_AGAIN), kept, turn)])


def _again(b: Builder, kept: Value, turn: Value, seed: Value) -> Value:
    f, *arguments = clones(b, b.parts(kept))
    with replaying(b, turn):
        return b.part(b.call(FUNCTIONS["vjp"], f, b.tuple(arguments), seed), 1)


@builtin("paused_pullback", splits_unions=False)
def _(b: Builder, f: Value, primals: Value) -> Value:
    arguments = primal_arguments(b, f, primals)
    moved = [k for k, each in enumerate(arguments) if is_differentiable(each.type)]
    form = Form(tuple(Entry(k, k) for k in [*moved, len(arguments)]))
    anchor = b.call(np.zeros, constant(1))
    request = prepare(b, bind(b, constant(_GATED), f), [*arguments, anchor], form)
    _, slopes = pull_back(b, request, _NONE, _ONE)
    by_position = dict(zip(moved, slopes, strict=False))
    return b.tuple(by_position.get(k, _NONE) for k in range(len(arguments)))


def _gated(b: Builder, f: Value, *arguments: Value) -> Value:
    value = call_for_value(b, [f, *arguments[:-1]], ())
    guess_acyclic(b, value)
    if is_graph(b, type := value.type) and is_differentiable(type):
        # A rule cannot take a graph, so this one takes its vector and keeps its shape.
        value = as_variables(b, value)
        rule = bind(b, constant(_PAUSE_ON_GRAPH), MINUS_ZERO.run(b, value.type, value))
        gate = make_function(b, Transform("rule"), [constant(_GATE), _NONE, rule])
        return b.call(gate, ravel(b, value)[0], arguments[-1])

    def pause(inner: Builder, fixed: Value, anchor: Value, _: Value) -> Value:
        shown = fixed if fixed.type == type else CONVERT.run(inner, type, fixed)
        wanted = tangent_type(inner, type) if is_differentiable(type) else FLOAT
        seed = inner.emit(steps.Op(PauseOp.name, [shown]), wanted)
        inner.program.memo[PauseOp] = Tuple((shown.type, seed.type))
        if not is_differentiable(type):  # The pause is made only if its seed is used.
            return inner.call(np.multiply, anchor, seed)
        if fixed.type != type:  # The rule's result is looked up by the keys of `fixed`.
            seed = DIRECTION.run(inner, tangent_type(inner, fixed.type), shown, [seed])
        return inner.tuple([seed, anchor])

    vjp = b.program.memo.setdefault((_gated, type), Static(Builtin(pause, splits_unions=False)))
    assert isinstance(vjp, Static)  # The same in each pass, so that types settle.
    gate = make_function(b, Transform("rule"), [constant(_GATE), _NONE, constant(vjp.value)])
    fixed = fixed_type(b, type)
    return b.call(gate, value if fixed == type else CONVERT.run(b, fixed, value), arguments[-1])


def _pause_on_graph(b: Builder, template: Value, vector: Value, anchor: Value, _: Value) -> Value:
    shown = unravel(b, template, vector)
    seed = b.emit(steps.Op(PauseOp.name, [shown]), tangent_type(b, shown.type))
    b.program.memo[PauseOp] = Tuple((shown.type, seed.type))
    return b.tuple([raveled_like(b, [shown], [seed], DIRECTION), anchor])


_PAUSE_ON_GRAPH = Builtin(_pause_on_graph, splits_unions=False)
_AGAIN = Builtin(_again, splits_unions=False)
_GATED = Builtin(_gated, splits_unions=False)
_GATE = Builtin(lambda b, value, anchor: constant(0.0), splits_unions=False)
