"""Reads globals, and whatever else lives outside the compiled code."""

from ..references import MISSING, Reference
from ..tree import Value
from ..types import INT, Static, Tuple
from .builder import Builder
from .program import is_fixed_by_convention


def read_outer(b: Builder, reference: Reference) -> Value | None:
    """Code and settings are compiled in, behind guards. Data is passed in at each call."""
    contents = reference.read()

    def pin() -> object:
        b.program.guards[reference] = contents
        return contents

    if contents is MISSING:
        pin()
        return None
    if is_fixed_by_convention(reference, contents):
        return b.literal(pin())
    type = b.program.input_type(reference, contents)
    if isinstance(type, Static):
        return b.literal(pin())
    can_pin = type == INT or (isinstance(type, Tuple) and all(t == INT for t in type.items))
    return b.emit("input", [], type, reference, name=reference.name, pin=pin if can_pin else None)
