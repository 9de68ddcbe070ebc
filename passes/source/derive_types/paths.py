"""The entries of a `wrt` list: a parameter, and a path to some part of it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType, TupleType
from xdsl.ir import Attribute

from ....diagnostics import CompileError, did_you_mean
from ....dialects import agg
from ...support.members import counted
from .derived import DerivedTypes

_NAME = r"[^\s.\[\],]+"
_STEP = re.compile(rf"\.({_NAME})|\[\s*([0-9]{{1,18}})\s*\]")
_POSITION = re.compile(r"[0-9]{1,18}")

Step = int | tuple[int, ...]
"""The position of a field, or the leading indices of an array."""


class Path(NamedTuple):
    """An entry that has been checked against a signature."""

    parameter: int
    steps: tuple[Step, ...]
    type: Attribute
    """That of the part which it selects."""
    text: str


def starts_at_position(entry: int | str) -> bool:
    root = re.match(_NAME, str(entry).strip())
    return root is not None and _POSITION.fullmatch(root[0]) is not None


def split_entry(entry: int | str, names: Sequence[str | None]) -> tuple[int, str]:
    """The position of the parameter that `entry` starts at, and the rest of its text."""
    text = str(entry).strip().removeprefix("%")
    # A parameter's name may hold dots, so the longest one that fits wins.
    fitting = [
        (len(name), position)
        for position, name in enumerate(names)
        if name and text.startswith(name) and text[len(name) : len(name) + 1] in ("", ".", "[")
    ]
    root = re.match(_NAME, text)
    if root is None:
        raise _error(entry, "expected a parameter's position or name")
    if starts_at_position(entry):
        if int(root[0]) >= len(names):
            raise _error(entry, f"the function has {counted(len(names), 'parameter')}")
        return int(root[0]), text[root.end() :]
    if not fitting:
        hint = did_you_mean(root[0], filter(None, names))
        raise _error(entry, f"there is no parameter '{root[0]}'{hint}")
    length, position = max(fitting)
    return position, text[length:]


def resolve_path(
    entry: int | str,
    inputs: Sequence[Attribute],
    names: Sequence[str | None],
    derived: DerivedTypes,
) -> Path:
    """Check `entry` against a function's parameters. Errors have no place yet."""
    parameter, rest = split_entry(entry, names)
    keys = parse_keys(entry, rest)
    type = derived.normal(inputs[parameter])
    steps: list[Step] = []
    while keys:
        if isinstance(type, TensorType | MemRefType):
            step, type = _index(entry, type, keys)
        else:
            step, type = _select(entry, type, keys.pop(0), derived)
        steps.append(step)
        type = derived.normal(type)
    try:
        derived.require_differentiable(type)
    except CompileError as error:
        raise _error(entry, error.diagnostics[0].message) from None
    return Path(parameter, tuple(steps), type, f"{names[parameter] or parameter}{rest}")


def parse_keys(entry: int | str, text: str) -> list[agg.Key]:
    keys: list[agg.Key] = []
    position = 0
    while position < len(text):
        if (step := _STEP.match(text, position)) is None:
            raise _error(entry, f"expected '.field' or '[index]', found '{text[position:]}'")
        keys.append(step[1] or int(step[2]))
        position = step.end()
    return keys


def _index(
    entry: int | str, type: TensorType | MemRefType, keys: list[agg.Key]
) -> tuple[Step, Attribute]:
    """Take as many indices from `keys` as the array allows. Fewer select a slice."""
    sizes = list(type.get_shape())
    indices: list[int] = []
    while sizes and keys:
        key, size = keys.pop(0), sizes.pop(0)
        if isinstance(key, str):
            raise _error(entry, f"{type} needs an index where '.{key}' stands")
        if size != DYNAMIC_INDEX and key >= size:
            raise _error(entry, f"index {key} is out of bounds for {type}")
        indices.append(key)
    return tuple(indices), TensorType(type.element_type, sizes) if sizes else type.element_type


def _select(
    entry: int | str, type: Attribute, key: agg.Key, derived: DerivedTypes
) -> tuple[Step, Attribute]:
    if not isinstance(type, agg.StructType | TupleType):
        wanted = f"field '{key}'" if isinstance(key, str) else f"element {key}"
        raise _error(entry, f"{type} has no {wanted}; paths enter structs, tuples and arrays")
    if isinstance(key, str) and _POSITION.fullmatch(key):
        key = int(key)
    fields = derived.symbols.fields(type)
    position = derived.symbols.field_position(type, key)
    if position is None:
        hint = did_you_mean(str(key), (field.label.data for field in fields))
        raise _error(entry, f"{type} has no field {key!r}{hint}")
    if fields[position].nodiff:
        raise _error(entry, f"field {key!r} of {type} is 'nodiff'")
    return position, fields[position].type


def _error(entry: int | str, message: str) -> CompileError:
    return CompileError(None, f"cannot differentiate by {entry!r}: {message}")
