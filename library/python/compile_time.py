"""The handlers of the primitives in `routines/compile_time`."""

from ...frontend.classes import is_named_tuple
from ...frontend.facts import Fact
from ...frontend.inference.builder import Builder, constant
from ...frontend.registry import builtin
from ...frontend.tree import Value
from ...frontend.types import Record, Tuple, is_differentiable, join
from .routines import compile_time


@builtin(compile_time.are_fixed_tuples)
def _(b: Builder, items: Value) -> Value:
    item = join(*items.type.parts)
    return constant(
        isinstance(item, Tuple) or (isinstance(item, Record) and is_named_tuple(item.cls))
    )


@builtin(compile_time.refuse)
def _(b: Builder, message: Value) -> None:
    raise b.error(message.constant)


builtin(compile_time.is_known)(
    lambda b, value: constant(value.is_constant or value.pin is not None)
)
builtin(compile_time.has_floats)(lambda b, value: constant(is_differentiable(value.type)))
builtin(compile_time.known)(lambda b, value: b.literal(b.static(value, "this argument")))
builtin(compile_time.calls_back)(lambda b: constant(b.program.facts.holds(Fact.TAKES_TURNS)))
