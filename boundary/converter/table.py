"""Lays marshallers out in memory, as the records that the converter reads."""

import sys
from array import array
from collections.abc import Iterable
from itertools import chain

import numpy as np

from ...frontend.markers import unbound
from . import layouts
from .layouts import Layout
from .marshallers import (
    Array,
    Constant,
    Marshaller,
    Record,
    Sequence,
    marshallers_within,
)
from .records import Access, MarshallerRecord
from .steps import Steps, Tags, class_of, tags_of


class Table:
    """Owns the records of some marshallers and of all that they lead to."""

    def __init__(self, roots: Iterable[Marshaller]) -> None:
        self._rows: list[array[int]] = []
        self._records = {
            marshaller: array("q", bytes(MarshallerRecord.SIZE))
            for marshaller in marshallers_within(roots)
        }
        self._layouts = {marshaller: _layout(marshaller) for marshaller in self._records}
        steps = Steps(self._layouts, self.address, self.row)
        for marshaller, record in self._records.items():
            record[:] = array("q", self._words(marshaller, steps))

    def address(self, marshaller: Marshaller) -> int:
        return self._records[marshaller].buffer_info()[0]

    def row(self, words: Iterable[int]) -> int:
        """The address of a copy of `words`."""
        self._rows.append(array("q", words))
        return self._rows[-1].buffer_info()[0]

    def _words(self, marshaller: Marshaller, steps: Steps) -> list[int]:
        if isinstance(marshaller, Array):
            marshaller.cls = np.dtype(
                marshaller.cls.str
            )  # Unpickling makes a dtype that no array has.
        # Interned names are found by identity.
        marshaller.names = tuple(sys.intern(n) if type(n) is str else n for n in marshaller.names)
        layout, (classes, members) = self._layouts[marshaller], tags_of(marshaller)
        derived = {
            **layout._asdict(),
            "places": self.row(layout.places),
            "steps": self.row(steps.of(marshaller)),
            "usual_class": id(class_of(marshaller)) if layout.storage else 0,
            "variants": self._variants(classes),
            "members": self._variants(members),
            "has_absent": bool(marshaller.absent),
            "source": id(marshaller),
            "cls": id(marshaller.cls)
            if marshaller.cls is not None or isinstance(marshaller, Constant)
            else 0,
            "arity": len(marshaller.children),
            "children": self.row(map(self.address, marshaller.children)),
            "names": self.row(map(id, marshaller.names)),
            "absent": self.row([*map(id, marshaller.absent), 0]),
            "descriptor": self.row(marshaller.descriptor),
            "rank": len(marshaller.axes),
            "axes": self.row(chain.from_iterable(marshaller.axes)),
        }
        return [
            derived[n] if n in derived else int(getattr(marshaller, n))
            for n in MarshallerRecord.FIELDS
        ]

    def _variants(self, tags: Tags) -> int:
        return self.row([*chain.from_iterable((id(key), tag) for key, tag in tags), 0])


def _layout(marshaller: Marshaller) -> Layout:
    if not isinstance(marshaller, Record | Sequence) or marshaller.access == Access.KEY:
        return Layout()
    if marshaller.access != Access.ATTRIBUTE:
        layout = layouts.of_items(class_of(marshaller), len(marshaller.children))
        return Layout() if marshaller.absent else layout
    # `absent` is tested by counting the attributes, which needs all the others to be there.
    if marshaller.absent and any(child.admits(unbound) for child in marshaller.children):
        return Layout()
    return layouts.of_attributes(marshaller.cls, marshaller.names)
