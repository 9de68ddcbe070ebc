"""`copy.copy` and `copy.deepcopy`."""

import copy
from collections.abc import Sequence

import numpy as np

from ...frontend import steps
from ...frontend.classes import is_changeable
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.entries import copy_entries
from ...frontend.inference.narrowing import class_of
from ...frontend.inference.records import new_record
from ...frontend.registry import builtin
from ...frontend.tree import Value
from ...frontend.types import BOOL, NEVER, Array, Function, Record, Type, is_keyed, reachable
from ..numpy import shapes
from ..numpy.routines.overlaps import is_same_memory, overlaps_another
from .objects import fields_of_record, get_attribute, require_no_hook
from .operators import by_method
from .parts import for_each_part

_OVERLAP = "deepcopy cannot part two views of one array in compiled code; hold a .copy() of one"


@builtin(copy.copy)
def _(b: Builder, value: Value) -> Value:
    if (own := by_method(b, "copy", value)) is not None:
        return own
    if isinstance(value.type, Record) and is_keyed(value.type.cls):
        return copy_entries(b, value, value.type.cls)
    if isinstance(value.type, Record):
        _require_plain_state(b, value.type.cls)
        return new_record(b, value.type.cls, fields_of_record(b, value), value.type.is_derivative)
    if isinstance(value.type, Array):
        return b.call(np.copy, value)
    is_mutable = class_of(value.type) in (list, dict)
    return b.call(get_attribute(b, value, constant("copy"))) if is_mutable else value


@builtin(copy.deepcopy, splits_unions=False)
def _(b: Builder, value: Value) -> Value:
    for type in reachable([value.type]):
        if isinstance(type, Record):
            _require_plain_state(b, type.cls, "__deepcopy__")
        if isinstance(type, Function) and any(map(is_changeable, reachable(type.captures))):
            raise b.error("a deep copy would share the data that this closure holds; copy by field")
    if isinstance(value.type, Array):
        return b.call(np.copy, value)
    for dtype in _dtypes_in(value.type):
        seen = b.emit(steps.ListOfItems([]), b.program.list_at(b.site(dtype), NEVER), fresh=True)
        arrays = {t for t in reachable([value.type]) if isinstance(t, Array) and t.dtype == dtype}
        for_each_part(b, arrays, _require_apart, value, seen)
    return clones(b, [value])[0]


def _require_plain_state(b: Builder, cls: type, *more: str) -> None:
    for hook in ("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", *more):
        require_no_hook(b, cls, hook, "make the copy with a method of your own")


def clones(b: Builder, values: Sequence[Value]) -> Sequence[Value]:
    """Deep copies, which share among themselves as `values` do."""
    whole = b.tuple(values)
    b.program.clones_arrays |= bool(_dtypes_in(whole.type))
    return b.parts(b.emit(steps.Op("core.clone", [whole]), whole.type))


def _dtypes_in(type: Type) -> list[np.dtype]:
    return [*dict.fromkeys(each.dtype for each in reachable([type]) if isinstance(each, Array))]


def _require_apart(b: Builder, array: Value, seen: Value) -> None:
    """Refuse overlapping views. NumPy would copy them apart, but their clones would overlap."""
    base, offset, sizes, strides = shapes.layout_in_allocation(b, array)
    memory = shapes.view(b, shapes.Layout(base, constant(0), [], []), True, read_only=True)
    axes = (lists.list_of(b, [constant(1), *each], True) for each in (sizes, strides))
    overlaps = b.call(overlaps_another, seen, memory, offset, *axes)
    b.require(integers.negate(b, overlaps), "ValueError", _OVERLAP)


builtin(is_same_memory)(lambda b, x, y: b.emit(steps.Op("core.same", [x, y]), BOOL))
