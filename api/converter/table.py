"""Lays shapes out in memory, as the records that the converter reads."""

import sys
from array import array
from collections.abc import Iterable
from itertools import chain

import numpy as np

from .records import ShapeRecord
from .shapes import Array, Constant, Shape, reachable


class Table:
    """Owns the records of some shapes and of all that they lead to."""

    def __init__(self, roots: Iterable[Shape]) -> None:
        self._rows: list[array[int]] = []
        self._records = {shape: array("q", bytes(ShapeRecord.SIZE)) for shape in reachable(roots)}
        for shape, record in self._records.items():
            record[:] = array("q", self._words(shape))

    def address(self, shape: Shape) -> int:
        return self._records[shape].buffer_info()[0]

    def row(self, words: Iterable[int]) -> int:
        """The address of a copy of `words`."""
        self._rows.append(array("q", words))
        return self._rows[-1].buffer_info()[0]

    def _words(self, shape: Shape) -> list[int]:
        if isinstance(shape, Array):
            shape.cls = np.dtype(shape.cls.str)  # Unpickling makes a dtype that no array has.
        # Interned names are found by identity.
        shape.names = tuple(sys.intern(n) if type(n) is str else n for n in shape.names)
        derived = {
            "source": id(shape),
            "cls": id(shape.cls) if shape.cls is not None or isinstance(shape, Constant) else 0,
            "arity": len(shape.children),
            "children": self.row(map(self.address, shape.children)),
            "names": self.row(map(id, shape.names)),
            "descriptor": self.row(shape.descriptor),
            "rank": len(shape.axes),
            "axes": self.row(chain.from_iterable(shape.axes)),
        }
        return [derived[n] if n in derived else int(getattr(shape, n)) for n in ShapeRecord.FIELDS]
