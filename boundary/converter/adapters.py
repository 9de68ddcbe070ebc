"""Adapters: marshallers that convert a value to a simpler one in Python first."""

from dataclasses import dataclass
from itertools import chain
from math import prod
from numbers import Complex
from typing import Any

from ...frontend.tagged import EXACT_BELOW, INEXACT
from .marshallers import Adapter, Notes, Number
from .records import ABSENT


class ComplexNumber(Adapter, Number):
    """A `cls`, as its real and imaginary parts."""

    kinds = (Complex,)

    def coerce(self, value: Any, notes: Notes) -> object:
        self.check(value)
        return value.real, value.imag

    def restore(self, value: Any, notes: Notes) -> object:
        return self.cls(complex(*value))


class ConvertedNumber(Adapter, Number):
    """A `cls`, as the Python number that its child takes."""

    def coerce(self, value: Any, notes: Notes) -> object:
        self.check(value)
        return self.children[0].cls(value)

    def restore(self, value: Any, notes: Notes) -> object:
        if self.cls is int and abs(value) >= EXACT_BELOW:
            raise OverflowError(INEXACT)
        return self.cls(value)


class Uint64(Adapter, Number):
    """An `np.uint64`, as the signed int that has its bits."""

    def coerce(self, value: Any, notes: Notes) -> object:
        self.check(value)
        return int(value.astype("int64"))

    def restore(self, value: Any, notes: Notes) -> object:
        return self.cls(value % 2**64)


class NestedLists(Adapter):
    """A tensor or memref in nested lists, as its flat elements and its other leaves by offset."""

    def coerce(self, value: Any, notes: Notes) -> object:
        rows, items, sizes = [], [value], []
        for axis in self.axes:
            rows = items
            for row in rows:
                if not isinstance(row, list | tuple) or len(row) != len(rows[0]):
                    raise self.mismatch(row)
                if axis.fixed_size not in (ABSENT, len(row)):
                    raise self.mismatch(row)
            sizes.append(len(rows[0]) if rows else max(axis.fixed_size, 0))
            items = list(chain.from_iterable(rows))
        if self.mutable and self.axes:
            note = notes.setdefault(id(value), _Rows(rows, items))
            assert isinstance(note, _Rows)
            items = note.items
        leaves = {self.offset_at: 0}
        for position, axis in enumerate(self.axes):
            leaves[axis.size_at], leaves[axis.stride_at] = sizes[position], _stride(sizes, position)
            if axis.fixed_stride not in (ABSENT, leaves[axis.stride_at]):
                raise self.mismatch(value)
        return [items, *(leaves[each.at] for each in self.children[0].children[1:])]

    def restore(self, value: Any, notes: Notes) -> object:
        items, *numbers = value
        leaves = dict(zip((s.at for s in self.children[0].children[1:]), numbers, strict=True))
        sizes = [leaves.get(axis.size_at, axis.fixed_size) for axis in self.axes]

        def nest(start: int, position: int) -> object:
            if position == len(sizes):
                return items[start]
            axis = self.axes[position]
            fixed = _stride(sizes, position) if axis.fixed_stride == ABSENT else axis.fixed_stride
            stride = leaves.get(axis.stride_at, fixed)
            return [nest(start + at * stride, position + 1) for at in range(sizes[position])]

        return nest(leaves.get(self.offset_at, 0), 0)


def _stride(sizes: list[int], position: int) -> int:
    return prod(sizes[position + 1 :])


@dataclass
class _Rows:
    rows: list[Any]
    items: list[Any]

    def finish(self, write_back: bool) -> None:
        for position, row in enumerate(self.rows if write_back else ()):
            if isinstance(row, list):
                row[:] = self.items[position * len(row) : (position + 1) * len(row)]
