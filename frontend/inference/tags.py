"""Makes tagged numbers, and takes them apart. `frontend/tagged.py` says how they are held."""

from collections.abc import Sequence
from functools import reduce

from .. import steps
from ..tagged import EXACT_BELOW, TAGS, is_tagged, payload_type
from ..tree import Value
from ..types import BOOL, FLOAT, INT, Scalar, Type, is_kind, join
from .recorder import Recorder, constant


def make(
    b: Recorder, type: Type, tag: Value, payload: Value, one_of: Sequence[Value] = ()
) -> Value:
    """A tagged number. If it is known to be `one_of` some values, it keeps their bounds."""
    return b.emit(steps.Make([tag, payload]), type, parts=[tag, payload], bounds=int_bounds(one_of))


def rounded_int(b: Recorder, payload: Value) -> Value:
    """An int that is held in a whole float, and so may be of any size that a float has."""
    return make(b, join(INT, FLOAT), constant(TAGS[INT]), payload)


def int_bounds(values: Sequence[Value]) -> tuple[int, int] | None:
    """The bounds of those of `values` that are integers, if all have some."""
    bounds = [each.bounds for each in values if any(is_kind(m, "biu") for m in each.members)]
    if not bounds or not all(bounds):
        return None
    return min(each[0] for each in bounds if each), max(each[1] for each in bounds if each)


def tag_of(b: Recorder, number: Value) -> Value:
    """The tag of a tagged number, or the constant tag of a scalar's class."""
    if not is_tagged(number.type):
        return constant(TAGS[number.type])
    return number.parts[0] if number.parts else b.emit(steps.Get(number, 0), INT)


def payload_of(b: Recorder, number: Value) -> Value:
    """The payload of a tagged number, or a scalar itself."""
    if (type := payload_type(number.type)) is None:
        return number
    return number.parts[1] if number.parts else b.emit(steps.Get(number, 1), type)


def is_one_of(b: Recorder, number: Value, members: Sequence[Type]) -> Value:
    tag = tag_of(b, number)
    if tag.is_constant:
        return Value(BOOL, constant=any(TAGS[each] == tag.constant for each in members))
    tests = (b.emit(steps.Compare("eq", tag, constant(TAGS[each])), BOOL) for each in members)
    return reduce(lambda x, y: b.emit(steps.Op("arith.ori", [x, y]), BOOL), tests)


def as_member(b: Recorder, number: Value, member: Type) -> Value:
    """A tagged number whose class is known to be `member`."""
    assert isinstance(member, Scalar)
    payload = payload_of(b, number)
    if member == INT and payload.type == FLOAT:
        payload = b.emit(steps.ExactInt(payload, is_exact(b, payload)), FLOAT)
    return b.emit(steps.Convert(payload), member)


def is_exact(b: Recorder, payload: Value) -> Value:
    """Whether a float payload is too small to be a rounded int."""
    if payload.is_constant:
        return Value(BOOL, constant=abs(payload.constant) < EXACT_BELOW)
    size = b.emit(steps.Op("math.absf", [payload]), FLOAT)
    return b.emit(steps.Compare("olt", size, Value(FLOAT, constant=EXACT_BELOW)), BOOL)
