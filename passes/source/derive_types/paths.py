"""Follows a `wrt` entry through IR types. `dialects/wrt.py` has the syntax."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType
from xdsl.ir import Attribute

from ....dialects.symbols import RecordType
from ....dialects.wrt import Entry, nothing_to_differentiate, parse_entry
from .derived import DerivedTypes

_LARGEST_SIZE = 2**63 - 1

Step = int | tuple[int, ...]
"""The position of a field, or the leading indices of an array. Negative ones count from its end."""


class Path(NamedTuple):
    """An entry that has been checked against a signature."""

    parameter: int
    steps: tuple[Step, ...]
    type: Attribute
    """The type of the part that it selects."""
    text: str


def resolve_path(
    written: int | str,
    inputs: Sequence[Attribute],
    names: Sequence[str | None],
    derived: DerivedTypes,
) -> Path:
    """Check an entry against a function's parameters. Errors have no place yet."""
    entry = parse_entry(written, names)
    keys, type = entry.keys, derived.normal(inputs[entry.parameter])
    steps: list[Step] = []
    while keys:
        if isinstance(type, TensorType | MemRefType):
            step, type = _index(entry, type, keys)
        else:
            step, type = _select(entry, type, keys.pop(0), derived)
        steps.append(step)
        type = derived.normal(type)
    if not derived.is_differentiable(type):
        raise entry.error(nothing_to_differentiate(type))
    text = "".join(map(str, [names[entry.parameter] or entry.parameter, *entry.steps]))
    return Path(entry.parameter, tuple(steps), type, text)


def _index(entry: Entry, array: TensorType | MemRefType, keys: list[Any]) -> tuple[Step, Attribute]:
    """Take as many indices from `keys` as the array allows. Fewer select a slice."""
    sizes = list(array.get_shape())
    indices: list[int] = []
    while sizes and keys:
        key, size = keys.pop(0), sizes.pop(0)
        if type(key) is not int:
            raise entry.error(f"{array} needs an index, found {key!r}")
        bound = _LARGEST_SIZE if size == DYNAMIC_INDEX else size
        if not -bound <= key < bound:
            raise entry.error(f"index {key} is out of bounds for {array}")
        indices.append(key)
    return tuple(indices), TensorType(array.element_type, sizes) if sizes else array.element_type


def _select(
    entry: Entry, owner: Attribute, key: Any, derived: DerivedTypes
) -> tuple[Step, Attribute]:
    if not isinstance(owner, RecordType):
        wanted = f"field '{key}'" if isinstance(key, str) else f"element {key}"
        raise entry.error(f"{owner} has no {wanted}; paths enter structs, tuples and arrays")
    fields = derived.symbols.fields(owner)
    from_start = key + len(fields) if type(key) is int and key < 0 else key
    position = derived.symbols.field_position(owner, from_start)
    if position is None:
        raise entry.no_field(owner, key, (field.label.data for field in fields))
    if fields[position].nodiff:
        raise entry.nodiff_field(owner, key)
    return position, fields[position].type
