"""Lays shapes out in memory, as the records that the converter reads."""

import sys
from array import array
from collections.abc import Iterable
from itertools import chain

import numpy as np

from .attributes import Attributes, locate
from .records import Access, ShapeRecord
from .shapes import Array, Constant, Record, Shape, Union, shapes_within

_MOST_SCANNED = 16
"""A union finds the tags of further classes in its dict."""


class Table:
    """Owns the records of some shapes and of all that they lead to."""

    def __init__(self, roots: Iterable[Shape]) -> None:
        self._rows: list[array[int]] = []
        self._records = {
            shape: array("q", bytes(ShapeRecord.SIZE)) for shape in shapes_within(roots)
        }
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
        has_attributes = isinstance(shape, Record) and shape.access == Access.ATTRIBUTE
        attributes = locate(shape.cls, shape.names) if has_attributes else Attributes()
        derived = {
            **attributes._asdict(),
            "places": self.row(attributes.places),
            "variants": self.row([*_variants(shape), 0]),
            "source": id(shape),
            "cls": id(shape.cls) if shape.cls is not None or isinstance(shape, Constant) else 0,
            "arity": len(shape.children),
            "children": self.row(map(self.address, shape.children)),
            "names": self.row(map(id, shape.names)),
            "absent": self.row([*map(id, shape.absent), 0]),
            "descriptor": self.row(shape.descriptor),
            "rank": len(shape.axes),
            "axes": self.row(chain.from_iterable(shape.axes)),
        }
        return [derived[n] if n in derived else int(getattr(shape, n)) for n in ShapeRecord.FIELDS]


def _variants(shape: Shape) -> Iterable[int]:
    tags = shape.cls.items() if isinstance(shape, Union) else ()
    pairs = [(id(cls), tag) for cls, tag in tags if isinstance(cls, type) and tag is not None]
    return chain.from_iterable(pairs[:_MOST_SCANNED])
