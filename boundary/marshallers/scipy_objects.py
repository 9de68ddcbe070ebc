"""The marshaller of SciPy's sparse matrices and splines, as their stand-ins."""

from typing import Any

from ...library.scipy.stand_ins import conversion_of
from ..converter.marshallers import Adapter, Notes


class Converted(Adapter):
    """An instance of `cls`. Its child is the marshaller of the stand-in's record."""

    def admits(self, value: Any) -> bool:
        return type(value) is self.cls

    def coerce(self, value: Any, notes: Notes) -> object:
        if not self.admits(value):
            raise self.mismatch(value)
        note = notes.get(id(value))
        if note is None:
            conversion = conversion_of(self.cls)
            if conversion is None or (stand_in := conversion.to_stand_in(value)) is None:
                raise self.mismatch(value)
            note = notes[id(value)] = notes[id(stand_in)] = _Pair(value, stand_in)
        assert isinstance(note, _Pair)
        return note.stand_in

    def restore(self, value: Any, notes: Notes) -> object:
        if isinstance(note := notes.get(id(value)), _Pair):
            return note.original
        conversion = conversion_of(self.cls)
        assert conversion is not None
        return conversion.to_original(value)


class NoDerivative(Adapter):
    """To Python, such an object is a constant inside a value that a derivative is taken by."""

    def restore(self, value: Any, notes: Notes) -> object:
        return None


class _Pair:
    """The only field that compiled code can assign is the data of a sparse matrix."""

    def __init__(self, original: Any, stand_in: Any) -> None:
        self.original, self.stand_in = original, stand_in
        self._values = getattr(stand_in, "_values", None)

    def finish(self, write_back: bool) -> None:
        if write_back and getattr(self.stand_in, "_values", None) is not self._values:
            self.original.data = self.stand_in._values
