"""Lets a run decide whether a derivative flows through a call back.

Activity analysis takes all the floats in an object to vary if one does, so it may refuse a call
back that is only given constants. The program is then compiled again with these *marks*. Each
call back gets constants, and each float that it gives has a zero added, whose slope by the
operands is NaN. If the derivative has no NaN, none flowed through. Otherwise the refusal stands.
"""

from functools import partial, reduce

from ...frontend import steps
from ...frontend.inference import lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import as_scalar
from ...frontend.inference.records import read_field
from ...frontend.inference.streams import fold
from ...frontend.markers import INACTIVE, UNVARIED
from ...frontend.tagged import is_tagged, widest
from ...frontend.tree import Value
from ...frontend.types import FLOAT, Array, List, Record, Scalar, Type, Union, is_kind, reachable
from ..derivatives.routines import undefined

_ZERO = constant(-0.0)


def uses_marks(b: Builder) -> bool:
    return INACTIVE in b.program.disproved and UNVARIED not in b.program.disproved


def _has_floats(type: Type) -> bool:
    return any(is_kind(each, "fc") for each in reachable([type]))


def can_mark(type: Type) -> bool:
    """A recursive value may be a cyclic one, whose floats no loop can visit."""
    parts = (each for each in reachable([type]) if isinstance(each, Record) and _has_floats(each))
    return not any(each in reachable(each.parts) for each in parts)


def mark_of(b: Builder, value: Value) -> Value:
    """A zero whose slope by each float in `value` is NaN."""

    def add(total: Value, part: Value) -> Value:
        mark = mark_of(b, part)
        return total if mark is _ZERO else b.emit(steps.Op("arith.addf", [total, mark]), FLOAT)

    if value.is_constant or not _has_floats(value.type):
        return _ZERO
    match value.type:
        case Scalar() | Array():
            return b.call(undefined.without_slope, value)
        case Union() if is_tagged(value.type):
            return mark_of(b, as_scalar(b, value, widest(value.type)))
        case Union():
            return b.dispatch(value, partial(mark_of, b))
        case List():
            return fold(b, lists.items_of(b, value), _ZERO, add)
        case Record(fields=fields):
            return reduce(add, (read_field(b, value, name) for name in fields), _ZERO)
    return reduce(add, b.parts(value), _ZERO)
