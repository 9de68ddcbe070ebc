"""The handlers of the primitives in `routines/compile_time`."""

from ...frontend.classes import is_equal_by_identity, is_named_tuple
from ...frontend.facts import Fact
from ...frontend.inference.builder import Builder, constant
from ...frontend.registry import builtin
from ...frontend.tree import Value
from ...frontend.types import Opaque, Record, Tuple, Type, is_differentiable, join, reachable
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
builtin(compile_time.is_opaque)(lambda b, value: constant(isinstance(value.type, Opaque)))


def _has_instances(type: Type) -> bool:
    return any(map(is_equal_by_identity, reachable([type])))


@builtin(compile_time.require_order)
def _(b: Builder, contents: Value) -> None:
    """The order of instances is that of their addresses, which no program can rely on."""
    facts, keys = b.program.facts, contents.type.parts[0]
    if _has_instances(keys):
        return
    # With no float about, CPython can run the whole function, and the other sets stay compiled.
    has_floats = any(is_differentiable(each.type) for each in b.env.values())
    if has_floats and not (b.program.is_strict or facts.holds(Fact.ORDERS_SETS)):
        facts.note(Fact.ORDERS_SETS)
        b.program.start_afresh()
    raise b.error("the order of a set is CPython's own; iterate over sorted(...) of it")


@builtin(compile_time.are_sets_in_python, splits_unions=False)
def _(b: Builder, items: Value) -> Value:
    return constant(b.program.facts.holds(Fact.ORDERS_SETS) and not _has_instances(items.type))
