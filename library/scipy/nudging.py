"""The handler of `nudged`, which copies a closure with each of its floats moved a little."""

from collections.abc import Iterator
from itertools import count

from ...frontend import steps
from ...frontend.inference import lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import coerce, fill_list
from ...frontend.inference.records import make_record, read_field
from ...frontend.registry import builtin
from ...frontend.tree import Value
from ...frontend.types import (
    Array,
    Dict,
    Function,
    List,
    Record,
    Scalar,
    Tuple,
    Union,
    is_kind,
    reachable,
)
from ..derivatives.trees import cast
from ..python.dicts import copy_extras
from .routines.solvers import surrogates


@builtin(surrogates.nudged, splits_unions=False)
def _(b: Builder, function: Value, size: Value) -> Value:
    return _nudged(b, function, size, count())


def _nudged(b: Builder, value: Value, size: Value, phases: Iterator[int]) -> Value:
    """A recursive value may be a cyclic one, so it is shared as it stands."""
    type = value.type
    if not any(is_kind(each, "fc") for each in reachable([type])) or type in reachable(type.parts):
        return value

    def moved(part: Value) -> Value:
        return _nudged(b, part, size, phases)

    match type:
        case Scalar() | Array():
            phase = constant(float(next(phases)))
            return cast(b, type, b.call(surrogates.nudged_floats, value, size, phase))
        case Union():
            return coerce(b, b.dispatch(value, lambda each: coerce(b, moved(each), type)), type)
        case Record():
            return make_record(b, type, [moved(read_field(b, value, name)) for name in type.fields])
        case List():
            length = lists.length_of(b, value)
            return fill_list(b, type, length, lambda i: moved(lists.item_at(b, value, i)))
        case Dict():
            keys, values = b.parts(value)
            result = b.emit(steps.Make([keys, moved(values)]), type)
            copy_extras(b, result, value)
            return result
        case Tuple() | Function():
            return b.emit(steps.Make([moved(part) for part in b.parts(value)]), type)
        case _:
            return value
