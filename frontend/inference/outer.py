"""Reads globals and other values from outside, as guarded constants or as inputs."""

from functools import partial

from ...diagnostics import UsageError
from .. import steps
from ..callables import Partial, has_stand_in
from ..references import MISSING, Reference
from ..results import fits_word
from ..subclasses import unsupported_subclass
from ..tree import Value
from ..types import INT, Function, Static, Tuple, Type, reachable
from .builder import Builder, constant
from .program import is_fixed_by_convention
from .rebinding import is_rebound, read_rebound
from .tags import rounded_int


def read_outer(b: Builder, reference: Reference) -> Value | None:
    """What a reference holds, or None. Code and settings are guarded, and data is an input."""
    if is_rebound(b, reference):
        return read_rebound(b, reference)
    contents, pin = reference.read(), partial(b.program.rely_on, reference)
    if contents is MISSING:
        pin()
        return None
    if isinstance(contents, str | int) and (problem := unsupported_subclass(contents)):
        raise b.error(f"{reference.name}: {problem}")
    if isinstance(contents, int) and not fits_word(contents) and contents.bit_length() < 1024:
        pin()
        return rounded_int(b, constant(float(contents)))
    if isinstance(contents, slice):
        pin()
        return b.call(slice, *map(b.literal, (contents.start, contents.stop, contents.step)))
    if is_fixed_by_convention(reference, contents) and not _stands_for_data(contents):
        return b.literal(pin())
    try:
        type = b.program.input_type(reference, contents)
    except UsageError as error:
        raise b.error(error.diagnostics[0].message) from None
    if isinstance(type, Static):
        return b.literal(pin())
    if all(map(_is_fixed, reachable([type]))):
        pin()  # A wrapper holds no data, and a guard is the cheaper check.
    can_pin = type == INT or (isinstance(type, Tuple) and all(t == INT for t in type.items))
    return b.emit(steps.Input(reference), type, name=reference.name, pin=pin if can_pin else None)


def _stands_for_data(value: object) -> bool:
    """Whether it holds a function, such as an `unravel`, that compiled code sees as a closure."""
    return any(map(_stands_for_data, value)) if type(value) is tuple else has_stand_in(value)


def _is_fixed(type: Type) -> bool:
    """Whether it holds no data. The keywords of a `partial` do, as they can change in place."""
    if isinstance(type, Function):
        return not (isinstance(type.target, Partial) and type.target.keywords)
    return isinstance(type, Static)
