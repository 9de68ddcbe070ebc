"""Lays marshallers out in memory, as the records that the converter reads."""

import sys
from array import array
from collections.abc import Iterable
from itertools import chain

import numpy as np

from ...frontend.markers import unbound
from .attributes import Attributes, locate
from .marshallers import Array, Constant, Marshaller, Record, Union, marshallers_within
from .records import Access, MarshallerRecord

_MOST_SCANNED = 16
"""A union finds the tags of further classes in its dict."""


class Table:
    """Owns the records of some marshallers and of all that they lead to."""

    def __init__(self, roots: Iterable[Marshaller]) -> None:
        self._rows: list[array[int]] = []
        self._records = {
            marshaller: array("q", bytes(MarshallerRecord.SIZE))
            for marshaller in marshallers_within(roots)
        }
        for marshaller, record in self._records.items():
            record[:] = array("q", self._words(marshaller))

    def address(self, marshaller: Marshaller) -> int:
        return self._records[marshaller].buffer_info()[0]

    def row(self, words: Iterable[int]) -> int:
        """The address of a copy of `words`."""
        self._rows.append(array("q", words))
        return self._rows[-1].buffer_info()[0]

    def _words(self, marshaller: Marshaller) -> list[int]:
        if isinstance(marshaller, Array):
            marshaller.cls = np.dtype(
                marshaller.cls.str
            )  # Unpickling makes a dtype that no array has.
        # Interned names are found by identity.
        marshaller.names = tuple(sys.intern(n) if type(n) is str else n for n in marshaller.names)
        has_attributes = isinstance(marshaller, Record) and marshaller.access == Access.ATTRIBUTE
        # `absent` is tested by counting the attributes, which needs all the others to be there.
        if marshaller.absent and any(child.admits(unbound) for child in marshaller.children):
            has_attributes = False
        attributes = locate(marshaller.cls, marshaller.names) if has_attributes else Attributes()
        derived = {
            **attributes._asdict(),
            "places": self.row(attributes.places),
            "variants": self.row([*_variants(marshaller), 0]),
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


def _variants(marshaller: Marshaller) -> Iterable[int]:
    tags = marshaller.cls.items() if isinstance(marshaller, Union) else ()
    pairs = [(id(cls), tag) for cls, tag in tags if isinstance(cls, type) and tag is not None]
    return chain.from_iterable(pairs[:_MOST_SCANNED])
