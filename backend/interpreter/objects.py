"""The interpreter's heap objects and tapes, which check every access against core form."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from itertools import cycle
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from ...diagnostics import Fault
from ...dialects import core
from ...dialects.core import Role
from ...dialects.reachability import reachable
from .arrays import Array, check_allocation
from .faults import Trap, Violation
from .numbers import converter, from_memory, struct_dtype

_UNINITIALIZED = object()


def _zero(type: Attribute) -> Any:
    if isinstance(type, core.LanesType):
        return (_zero(type.element_type),) * core.LANES
    return None if core.is_pointer(type) else converter(type)(0)


class Format:
    """A layout, prepared. Equal layouts have the same format, from `format_of`."""

    def __init__(self, layout: core.Layout) -> None:
        self.layout = layout
        self.slots = layout.data
        self.width = len(self.slots)
        self.zeros = [_zero(type) for type, _ in self.slots]

    @cached_property
    def twin(self) -> "Format":
        return format_of(self.layout.twin)


format_of: Callable[[core.Layout], Format] = cache(Format)


class Tape(list[tuple[str, Sequence[Any], Sequence[Any]]]):
    """A stack of pushes, each with its site, types and values."""


class Object:
    """A tag and a row of elements, whose slots lie one after another in `cells`."""

    __slots__ = ("_memory", "cells", "format", "frozen", "length", "tag", "touched")

    def __init__(
        self, format: Format, cells: list[Any], length: int = 1, tag: int = 0, frozen: bool = False
    ) -> None:
        self.format = format
        self.cells = cells
        self.length = length
        self.tag = tag
        self.frozen = frozen
        self._memory: Array | None = None
        self.touched: bytearray | None = None
        """Which cells were read or written. None stands for all."""

    @classmethod
    def blank(cls, format: Format, length: int, uninitialized: bool = False) -> "Object":
        check_allocation([length, format.width or 1])
        element = format.zeros
        if uninitialized:
            element = [None if zero is None else _UNINITIALIZED for zero in element]
        made = cls(format, element * length, length)
        made.touched = bytearray(len(made.cells))
        return made

    def copy(self) -> "Object":
        return Object(self.format, self.cells.copy(), self.length, self.tag)

    @property
    def memory(self) -> Array:
        """Where C finds its elements. They are there only during a call."""
        if self._memory is None:
            self._memory = np.zeros(self.length + 1, struct_dtype(t for t, _ in self.format.slots))
        return self._memory

    def copy_to_memory(self) -> None:
        cells = (0 if each is _UNINITIALIZED else each for each in self.cells)
        self.memory[:-1] = list(zip(*[cells] * self.format.width, strict=True))

    def copy_from_memory(self) -> None:
        numbers = (number for element in self.memory[:-1] for number in element)
        for cell, (slot, number) in enumerate(zip(cycle(self.format.slots), numbers)):
            self.write(cell, from_memory(slot.type, number))

    def read(self, cell: int) -> Any:
        value = self.cells[cell]
        if value is _UNINITIALIZED:
            raise Violation("a slot is read before it is written")
        if self.touched is not None:
            self.touched[cell] = True
        return value

    def write(self, cell: int, value: Any, first: bool = False) -> None:
        if self.frozen:
            raise Violation("a frozen object is written")
        if first and (self.touched is None or self.touched[cell]):
            raise Violation("a 'first' store is not the first access to its slot")
        if self.touched is not None:
            self.touched[cell] = True
        self.cells[cell] = value


def checked(reference: Object | None, format: Format | None = None) -> Object:
    if reference is None:
        raise Violation("a null reference is followed")
    if format is not None and reference.format is not format:
        raise Violation(f"the object has {reference.format.layout}, not {format.layout}")
    return reference


def cell_of(reference: Object | None, format: Format, index: int, slot: int = 0) -> int:
    length = checked(reference, format).length
    if not 0 <= index < length:
        raise Violation(f"element {index} is outside an object of {length}")
    return index * format.width + slot


def _rebuild(
    roots: Sequence[Object | None], shallow: Callable[[Object], Object], shared: bool
) -> list[Object | None]:
    """Replace every object that `roots` lead to by what `shallow` makes of it."""
    made: dict[Object, Object] = {}
    copies = list(roots)
    pending: list[list[Any]] = [copies]
    while pending:
        cells = pending.pop()
        for position, source in enumerate(cells):
            if not isinstance(source, Object):
                continue
            if not shared or source not in made:
                made[source] = shallow(source)
                if any(zero is None for zero in made[source].format.zeros):
                    pending.append(made[source].cells)
            cells[position] = made[source]
    return copies


def _shallow_twin(in_lanes: bool, source: Object) -> Object:
    format = source.format.twin
    twin = Object.blank(format_of(format.layout.in_lanes) if in_lanes else format, source.length)
    twin.tag = source.tag
    for slot, (type, role) in enumerate(source.format.slots):
        if role == Role.SHAPE or (role != Role.CONSTANT and type == core.ref):
            place = source.format.layout.twin_slot(slot)
            twin.cells[place :: twin.format.width] = source.cells[slot :: source.format.width]
    return twin


def twins(roots: Sequence[Object | None], shared: bool, in_lanes: bool) -> list[Object | None]:
    return _rebuild(roots, partial(_shallow_twin, in_lanes), shared)


def clones(roots: Sequence[Object | None]) -> list[Object | None]:
    return _rebuild(roots, Object.copy, shared=True)


def accumulate(pairs: Sequence[tuple[Object | None, Object | None]], shared: bool) -> None:
    """Add the floats that each pair's second leads to onto those of its first."""
    mismatch = Trap(
        Fault.VALUE, "a direction or seed has other constructors or sizes than its value"
    )
    seen: set[tuple[Object, Object]] = set()
    pending = list(pairs)
    while pending:
        target, source = pending.pop()
        if target is None or source is None:
            if target is not source:
                raise mismatch
            continue
        if shared:
            if (target, source) in seen:
                continue
            seen.add((target, source))
        if (target.tag, target.length) != (source.tag, source.length):
            raise mismatch
        format = checked(source, target.format).format
        for slot, (type, role) in enumerate(format.slots):
            cells = range(slot, len(target.cells), format.width)
            if role == Role.SHAPE:
                if any(target.read(cell) != source.read(cell) for cell in cells):
                    raise mismatch
            elif role != Role.CONSTANT and type == core.ref:
                pending.extend((target.read(cell), source.read(cell)) for cell in cells)
            elif role != Role.CONSTANT and core.is_float(core.lane_type(type)):
                for cell in cells:
                    target.write(cell, _plus(target.read(cell), source.read(cell)))


def _plus(a: Any, b: Any) -> Any:
    return tuple(map(_plus, a, b)) if isinstance(a, tuple) else -(-a - b)


def peek(reference: Object | None, format: Format, index: int, slot: int) -> Any:
    if reference is not None and reference.format is format and 0 <= index < reference.length:
        value = reference.cells[index * format.width + slot]
        if value is not _UNINITIALIZED:
            return value
    return format.zeros[slot]


def objects_from(root: Object | None) -> list[Object]:
    """`root` and all that it leads to."""
    roots = [] if root is None else [root]
    return reachable(roots, lambda each: (c for c in each.cells if isinstance(c, Object)))


def magnitude(root: Object | None) -> int:
    cells = (cell for each in objects_from(root) for cell in each.cells)
    floats = np.array([cell for cell in cells if isinstance(cell, float | np.floating)], float)
    return int(np.max(floats.view(np.int64) & (2**63 - 1), initial=0))


def is_numeric(root: Object | None) -> bool:
    cells = (cell for each in objects_from(root) for cell in each.cells)
    return all(x == x for cell in cells for x in (cell if isinstance(cell, tuple) else [cell]))
