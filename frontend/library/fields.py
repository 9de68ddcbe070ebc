"""Functions that reach the fields of an object by name or all at once."""

import dataclasses
import operator
from collections.abc import Callable

from ..classes import is_named_tuple
from ..inference.builder import Builder, constant
from ..inference.narrowing import class_of
from ..inference.records import new_record, read_field
from ..tree import Value
from ..types import Array, Dict, List, Record, Static, reachable
from .objects import bind
from .registry import Builtin, builtin


def _get_paths(b: Builder, paths: Value, owner: Value) -> Value:
    found: list[Value] = []
    for path in b.static(paths, "an attribute's name"):
        found.append(owner)
        for name in path.split("."):
            found[-1] = b.call(getattr, found[-1], constant(name))
    return found[0] if len(found) == 1 else b.tuple(found)


_GET_PATHS = Builtin(_get_paths)


@builtin(operator.attrgetter)
def _(b: Builder, first: Value, *more: Value) -> Value:
    names = [b.static(each, "an attribute's name") for each in (first, *more)]
    paths = b.tuple(Value(Static(name), constant=name) for name in names)
    return bind(b, constant(_GET_PATHS), paths)


def _fields(b: Builder, value: Value) -> tuple[dataclasses.Field[object], ...]:
    cls = value.constant if isinstance(value.type, Static) else class_of(value.type)
    if not dataclasses.is_dataclass(cls):
        raise b.python_error(f"expected a dataclass, found {value.type}", value)
    return dataclasses.fields(cls)


builtin(dataclasses.fields)(lambda b, value: b.literal(_fields(b, value)))


def _flattened(b: Builder, value: Value, combine: Callable[[dict[str, Value]], Value]) -> Value:
    """What `astuple` and `asdict` do, to records of numbers, strings and more such records."""

    def part(name: str) -> Value:
        item = read_field(b, value, name)
        if dataclasses.is_dataclass(getattr(item.type, "cls", None)):
            return _flattened(b, item, combine)
        if any(map(_needs_copying, reachable([item.type]))):
            raise b.error(f"the field '{name}' would need a deep copy; read the fields by name")
        return item

    return combine({field.name: part(field.name) for field in _fields(b, value)})


def _needs_copying(type: object) -> bool:
    if isinstance(type, Record):
        return not is_named_tuple(type.cls)
    return isinstance(type, Array | Dict) or (isinstance(type, List) and not type.frozen)


builtin(dataclasses.astuple)(lambda b, x: _flattened(b, x, lambda parts: b.tuple(parts.values())))
builtin(dataclasses.asdict)(lambda b, x: _flattened(b, x, lambda parts: new_record(b, dict, parts)))
