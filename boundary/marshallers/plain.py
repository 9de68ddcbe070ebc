"""The marshallers of a loaded module's structs, tuples and constructors."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ..converter.marshallers import Adapter, Marshaller, Notes, Record, marshallers_within
from ..plain.declarations import Declarations


class Struct(Record):
    """A dict, by field name. A `None` in it stands for a field that a derivative drops."""

    has_met_other_order = False
    """Whether, being `exact`, it was ever given a dict whose keys are not in declared order."""

    @property
    def key(self) -> Hashable:
        return frozenset(self.names)

    def coerce(self, value: Any, notes: Notes) -> object:
        given = value.items() if isinstance(value, dict) else ()
        names = tuple(name for name, field in given if field is not None)
        if not isinstance(value, dict) or {*names} != {*self.names}:
            raise self.mismatch(value)
        self.has_met_other_order |= names != self.names
        return {name: value[name] for name in self.names}


class Row(Record):
    """A list of fields. A `None` in it stands for one that a derivative drops."""

    def coerce(self, value: Any, notes: Notes) -> object:
        if isinstance(value, list | tuple):
            fields = [field for field in value if field is not None]
            if len(fields) == len(self.children):
                return fields
        raise self.mismatch(value)


class Constructor(Record):
    """A dict whose one key is the constructor's name, and whose value is a `Row`."""

    @property
    def key(self) -> Hashable:
        return *self.names, len(self.children[0].children)


class NarrowIntegers(Adapter):
    """An array of integers from `smallest` to `largest`, whose dtype could hold others."""

    def coerce(self, value: Any, notes: Notes) -> object:
        array = self.children[0].coerce(value, notes)
        assert isinstance(array, np.ndarray)
        if array.size and not self.smallest <= array.min() <= array.max() <= self.largest:
            raise OverflowError(f"an element does not fit in {self.expected}")
        return value

    def restore(self, value: Any, notes: Notes) -> object:
        return value


def name_results(result: Marshaller, declarations: Declarations) -> None:
    """Give `DeclaredName` keys to each result dict whose type has or drops a constant field."""
    for marshaller in marshallers_within([result]):
        if isinstance(marshaller, Struct | Constructor) and declarations.drops_some(marshaller.key):
            marshaller.names = tuple(map(declarations.name, marshaller.names))


def ordered_structs(parameters: Marshaller) -> list[Struct]:
    """The structs whose keys could be given in another order."""
    return [
        s for s in marshallers_within([parameters]) if isinstance(s, Struct) and len(s.names) > 1
    ]
