"""Marshalling for C: each type's C spelling, and the code that packs and unpacks it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import Float32Type, Float64Type, Float80Type
from xdsl.ir import Attribute

from ...dialects import core
from ...dialects.leaves import UnsupportedType
from ...dialects.numbers import held_as, width_of
from ...dialects.rows import size_of
from ..plain import is_unsigned
from .text import declare

_FLOATS = {Float32Type: "float", Float64Type: "double", Float80Type: "long double"}

NEW_PACKER = "tanoak_packer packer[] = {{TANOAK_OK, NULL, NULL, 0}};"
"""For a constructor. Being an array, it is used as a parameter of that name is."""


class Form(NamedTuple):
    """A C type and the names of its functions. A number has none; only pointers need counting."""

    type: str
    words: int = 1
    pack: str | None = None
    unpack: str | None = None
    retain: str | None = None
    release: str | None = None


STRING = Form(
    "tanoak_string", 2, *(f"tanoak_string_{job}" for job in ("pack", "unpack", "retain", "release"))
)


def number_form(number: Attribute) -> Form:
    number = held_as(number)
    if core.is_float(number) and type(number) in _FLOATS:
        return Form(_FLOATS[type(number)])
    if core.is_float(number) or not 0 < width_of(number) <= 64:
        raise UnsupportedType(f"C has no type for {number}")
    if width_of(number) == 1:
        return Form("bool")
    return Form(f"{'u' if is_unsigned(number) else ''}int{8 * size_of(number)}_t")


class Part(NamedTuple):
    """A C expression that names a value."""

    form: Form
    name: str

    def __str__(self) -> str:
        return declare(self.form.type, self.name)

    def within(self, path: str) -> "Part":
        return Part(self.form, path + self.name)


def _placed(parts: Iterable[Part], first: int) -> Iterator[tuple[Part, int]]:
    for part in parts:
        if part.form.words:
            yield part, first
        first += part.form.words


def pack(parts: Sequence[Part], row: str, at: str, first: int = 0) -> Iterator[str]:
    """Write the parts' words, in turn, at the offsets in the C array `at` from `first` on."""
    for (form, name), word in _placed(parts, first):
        if form.pack:
            yield f"{form.pack}(packer, &{name}, {row}, {at} + {word});"
        else:
            yield f"memcpy({row} + {at}[{word}], &{name}, sizeof {name});"


def unpack(parts: Sequence[Part], row: str, at: str, first: int = 0) -> Iterator[str]:
    for (form, name), word in _placed(parts, first):
        if form.unpack:
            yield f"{form.unpack}(&{name}, {row}, {at} + {word});"
        else:
            yield f"memcpy(&{name}, {row} + {at}[{word}], sizeof {name});"


def retain(parts: Iterable[Part]) -> Iterator[str]:
    return (f"{form.retain}({name});" for form, name in parts if form.retain)


def release(parts: Iterable[Part]) -> Iterator[str]:
    return (f"{form.release}({name});" for form, name in parts if form.release)


def zeroed(form: Form, name: str) -> list[str]:
    return [f"{declare(form.type, name)};", f"memset(&{name}, 0, sizeof {name});"]


LOCALS = ("packer", "frame", "views", "status", "context", "object", "value", "memcpy", "memset")
"""The names that generated code uses beside a program's own."""
