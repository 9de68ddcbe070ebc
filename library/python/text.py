"""Values as text: `str`, `repr` and `format`. CPython writes all but constants, bools and ints."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ...frontend.callbacks import Method
from ...frontend.inference.builder import Builder, constant
from ...frontend.registry import builtin, method
from ...frontend.tree import Proxy, Value
from ...frontend.types import BOOL, INT, STR, Enum
from ..callbacks.calls import call_back
from . import enums
from .operators import by_method
from .routines.strings import decimal

_COMPILED = "find", "startswith", "endswith", "join"
_EMPTY = constant("")
_ROUNDS = re.compile(r".*(\.(\d|1[01])[a-zA-Z%]?|(?<!\.\d\d)[deEfFgG%])")
"""The formats that keep too few digits of a float to pass for it."""


def _shown(b: Builder, show: Callable[..., str], value: Value, *spec: Value) -> Value:
    is_known = all(each.is_constant for each in spec)
    write = partial(_written, show, [each.constant for each in spec])
    try:
        if is_known and value.is_constant and _never_changes(value.constant):
            return constant(write(value.constant))
        if is_known and isinstance(value.type, Enum):
            return enums.looked_up(b, value, write)
    except (TypeError, ValueError) as error:
        raise b.python_error(str(error), kind=type(error).__name__) from None
    if value.type == INT and [each.constant for each in spec] in ([], [""], ["d"]):
        return b.call(decimal, value)
    if value.type == BOOL and [each.constant for each in spec] in ([], [""]):
        return b.choose(value, lambda: constant("True"), lambda: constant("False"))
    is_exact = not (spec and is_known and _ROUNDS.fullmatch(spec[0].constant))
    return call_back(b, constant(show), [value, *spec], {}, makes_exact_text=is_exact)


def _written(show: Callable[..., str], spec: list[str], value: object) -> str:
    return show(value, *spec)


def _never_changes(value: object) -> bool:
    has_state = isinstance(value, Proxy) or hasattr(value, "__dict__")
    return callable(value) or not has_state


@builtin(str)
def _str(b: Builder, value: Value = _EMPTY) -> Value:
    if value.type == STR:
        return value
    return by_method(b, "str", value) or by_method(b, "repr", value) or _shown(b, str, value)


builtin(repr)(lambda b, value: by_method(b, "repr", value) or _shown(b, repr, value))


@builtin(format)
def _(b: Builder, value: Value, spec: Value = _EMPTY) -> Value:
    if (result := by_method(b, "format", value, spec)) is not None:
        return result
    if spec.constant == "" and value.type == STR:
        return value
    own = spec.constant == "" and (by_method(b, "str", value) or by_method(b, "repr", value))
    return own or _shown(b, format, value, spec)


def _method_of_strings(name: str, b: Builder, /, *arguments: Value, **keywords: Value) -> Value:
    """It is folded if it can be, since its result may be a key or the name of an attribute."""
    if (
        all(each.is_constant and _never_changes(each.constant) for each in arguments)
        and not keywords
    ):
        with suppress(Exception):
            if isinstance(
                known := Method(name)(*(v.constant for v in arguments)), str | int | tuple
            ):
                return b.literal(known)
    return call_back(b, constant(Method(name)), arguments, keywords)


for _name in {name for name in dir(str) if name[0] != "_"} - {*_COMPILED, "maketrans"}:
    method(str, _name, splits_unions=False)(partial(_method_of_strings, _name))
