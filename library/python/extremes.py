"""The select behind `min` and `max`, marked so that its derivative splits a tie."""

from collections.abc import Callable
from functools import partial

from ...dialects import ad
from ...frontend import steps
from ...frontend.facts import Fact
from ...frontend.inference import integers, tags
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import as_scalar, coerce
from ...frontend.registry import builtin
from ...frontend.tagged import FLOAT64, FLOAT_BIT, is_number, numbers_in, payload_type
from ...frontend.tree import Value
from ...frontend.types import FLOAT, INT, Scalar, Union, is_kind
from . import scalars, tagged_arithmetic
from .routines import extremes

_NO = constant(False)

_Select = Callable[[Value, Value], Value]


@builtin(extremes.displaces, splits_unions=False)
def _(b: Builder, order: Value, item: Value, best: Value) -> Value:
    """Two numbers may tie only because an int was rounded, as a stand-in for infinity is.

    That is no error here. The int is kept, so whatever needs its last digits still raises.
    """
    members = {*item.members, *best.members}
    is_held_in_float = FLOAT in (payload_type(item.type), payload_type(best.type))
    if not (is_held_in_float and INT in members and members <= {INT, FLOAT, FLOAT64}):
        return b.call(order, item, best)
    x, y = (as_scalar(b, each, FLOAT) for each in (item, best))
    beats = b.call(order, x, y)
    if INT not in item.members or tagged_arithmetic.is_small(item):
        return beats
    is_rounded = integers.both(
        b, tags.is_one_of(b, item, [INT]), integers.negate(b, tags.is_exact(b, x))
    )
    return integers.either(b, beats, integers.both(b, is_rounded, integers.compare(b, "==", x, y)))


@builtin(extremes.choose_extreme, splits_unions=False)
def _(
    b: Builder, kind: Value, takes_item: Value, item: Value, best: Value, is_reduction: Value = _NO
) -> Value:
    condition = b.call(bool, takes_item)
    marks = [(ad.EXTREMUM, kind.constant)]
    if not is_reduction.is_constant or is_reduction.constant:
        # The steps of one call share its position, which therefore names their reduction.
        numbers = b.program.reductions
        marks.append((ad.REDUCTION, str(numbers.setdefault(b.position, len(numbers)))))

    def select(x: Value, y: Value) -> Value:
        attributes = marks if is_kind(x.type, "f") else ()
        return b.emit(steps.Op("arith.select", [condition, x, y], attributes), x.type)

    return _chosen(b, condition, select, item, best)


def _chosen(b: Builder, condition: Value, select: _Select, item: Value, best: Value) -> Value:
    type = b.join([item.type, best.type])
    if (
        condition.is_constant
        or not is_number(type)
        or any(is_kind(t, "c") for t in type.parts or [type])
    ):
        return b.choose(condition, lambda: item, lambda: best)
    if isinstance(type, Scalar):
        x, y = coerce(b, item, type), coerce(b, best, type)
        return select(x, y) if type.kind == "f" else integers.select(b, condition, x, y)
    if (held := payload_type(type)) is not None:
        x, y = (as_scalar(b, each, held) for each in (item, best))
        of_item, of_best = (tags.tag_of(b, each) for each in (item, best))
        tag = integers.select(b, condition, of_item, of_best)
        if held == FLOAT and _may_tie_with_int(b, item, best):
            is_int = integers.compare(
                b, "==", scalars.apply(b, "arith.andi", tag, constant(FLOAT_BIT)), 0
            )
            is_tie = integers.both(b, is_int, integers.compare(b, "==", x, y))
            tag = integers.select(b, is_tie, integers.maximum(b, of_item, of_best), tag)
        return tags.make(b, type, tag, select(x, y), [item, best])
    if isinstance(item.type, Union):
        return b.dispatch(item, lambda each: _chosen(b, condition, select, each, best))
    if isinstance(best.type, Union):
        return b.dispatch(best, partial(_chosen, b, condition, select, item))
    plain = partial(b.choose, condition, lambda: item, lambda: best)
    if not _may_tie_with_int(b, item, best):
        return plain()
    real = item.type if is_kind(item.type, "f") else best.type
    assert isinstance(real, Scalar)
    x, y = (as_scalar(b, each, real) for each in (item, best))
    return b.choose(integers.compare(b, "==", x, y), lambda: select(x, y), plain)


def _may_tie_with_int(b: Builder, item: Value, best: Value) -> bool:
    """Whether an int may tie with a float under a derivative. The float must then win."""
    kinds = {each.kind == "f" for each in numbers_in([*item.members, *best.members])}
    return len(kinds) > 1 and b.program.facts.holds(Fact.DIFFERENTIATES)
