"""Values as text: `str`, `repr` and `format`."""

import re
from collections.abc import Callable

from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.narrowing import class_of
from ...frontend.registry import builtin
from ...frontend.tree import Proxy, Value
from ...frontend.types import STR, Enum, is_kind
from ..numpy.shapes import as_number
from . import enums
from .operators import by_method
from .routines import formats

_EMPTY = constant("")
_SPEC = re.compile(
    r"(?:(?P<fill>.)?(?P<align>[<>^]))?(?P<sign>[-+ ]?)(?P<zero>0?)(?P<width>\d*)"
    r"(?:\.(?P<places>\d+))?(?P<kind>[sdf%]?)"
)


def _shown(b: Builder, value: Value, show: Callable[[object], str]) -> Value:
    if isinstance(value.constant, Proxy):
        raise b.error(f"this {value.type} cannot be made a string in compiled code; use a literal")
    if value.is_constant:
        return constant(show(value.constant))
    if isinstance(value.type, Enum):
        return enums.looked_up(b, value, show)
    if is_kind(value.type, "b") and class_of(value.type) is bool:
        return b.choose(value, lambda: constant(show(True)), lambda: constant(show(False)))
    if class_of(value.type) is int or (is_kind(value.type, "i") and show is str):
        return b.call(formats.decimal, b.call(int, value))
    advice = "give it a format, such as .3f" if is_kind(value.type, "f") else "return it as it is"
    raise b.error(f"a {value.type} cannot be made a string in compiled code; {advice}")


@builtin(str)
def _str(b: Builder, value: Value = _EMPTY) -> Value:
    if value.type == STR:
        return value
    value = as_number(b, value)
    return by_method(b, "str", value) or by_method(b, "repr", value) or _shown(b, value, str)


builtin(repr)(lambda b, value: by_method(b, "repr", value) or _shown(b, value, repr))


@builtin(format)
def _(b: Builder, value: Value, spec: Value = _EMPTY) -> Value:
    if (result := by_method(b, "format", value, spec)) is not None:
        return result
    value, text = as_number(b, value), b.static(spec, "a format")
    if value.is_constant or isinstance(value.type, Enum):
        try:
            return _shown(b, value, lambda each: format(each, text))
        except (TypeError, ValueError) as error:
            raise b.python_error(str(error), kind=type(error).__name__) from None
    if not text:
        return _str(b, value)
    parts = _SPEC.fullmatch(text)
    refusal = b.error(f"the format '{text}' of a {value.type} cannot be compiled; use d, f or s")
    if parts is None:
        raise refusal
    match parts["kind"], parts["places"]:
        case ("" | "s", None) if value.type == STR and not parts["sign"]:
            body = value
        case ("" | "d", None) if is_kind(value.type, "bi"):
            body = b.call(formats.decimal, b.call(int, value))
        case ("f" | "%" as kind, places) if is_kind(value.type, "bif"):
            write = formats.fixed if kind == "f" else formats.percentage
            body = b.call(write, b.call(float, value), constant(int(places or 6)))
        case _:
            raise refusal
    is_text = value.type == STR
    align = parts["align"] or ("<" if is_text else "=" if parts["zero"] else ">")
    settings = parts["sign"].strip("-"), parts["fill"] or parts["zero"] or " ", align
    return b.call(formats.padded, body, *map(constant, (*settings, int(parts["width"] or 0))))
