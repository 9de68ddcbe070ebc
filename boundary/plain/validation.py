"""Validates arguments against IR types, and normalises them to plain values.

`backend/plain.py` lists their forms. The walk keeps a list of work, so depth costs no recursion.
"""

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects import func
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    ComplexType,
    IndexType,
    IntegerType,
    MemRefType,
    TensorType,
    TupleType,
)
from xdsl.ir import Attribute

from ...backend.plain import Members, dtype_of, is_unsigned, plain_array, width_of
from ...diagnostics import UsageError, did_you_mean
from ...dialects import adt, agg
from ...dialects.half_floats import HALF_FORMATS
from ...dialects.leaves import UnsupportedType
from ...dialects.numbers import is_half, is_scalar
from ...dialects.symbols import Symbols
from ...dialects.types import is_derived
from ...passes.support.source_view import signature_of, source_names

_LONGEST_PATH = 16
_MOST_REPEATS = 2_000_000

_ArrayType = TensorType[Attribute] | MemRefType[Attribute]


class Path(NamedTuple):
    """A place in an argument: the last step, and the path up to it."""

    step: str
    parent: "Path | None" = None
    depth: int = 0
    """How many structs and constructors it passes through."""

    def then(self, step: str) -> "Path":
        return Path(step, self, self.depth + step.startswith("."))

    def at(self, shape: Sequence[int], position: int) -> "Path":
        """The path of an element of an array, by its row-major position."""
        return self.then("".join(f"[{index}]" for index in np.unravel_index(position, shape)))

    def __str__(self) -> str:
        steps: list[str] = []
        path: Path | None = self
        while path is not None:
            steps.append(path.step)
            path = path.parent
        steps.reverse()
        if (extra := len(steps) - _LONGEST_PATH) > 1:
            steps[_LONGEST_PATH // 2 : -_LONGEST_PATH // 2] = [f"...({extra} more)..."]
        return "".join(steps)


class Parameters:
    """A function's parameters. `normal` replaces derived types by those that `symbols` declares."""

    def __init__(
        self,
        function: func.FuncOp,
        symbols: Symbols,
        normal: Callable[[Attribute], Attribute] = lambda type: type,
    ) -> None:
        self.function_name = function.sym_name.data
        self.symbols = symbols
        self._normal = normal
        self.types = [normal(type) for type in signature_of(function).inputs]
        self.names = [name or f"args[{at}]" for at, name in enumerate(source_names(function))]

    def normalise(self, arguments: Any, vectors: Mapping[str, Any] = {}) -> list[Any]:
        """The arguments, then any `vectors`, as plain values. A fitting array is not copied."""
        count = len(self.types) - len(vectors)
        names = self.names[:count]
        if not isinstance(arguments, list | tuple):
            _refuse(Path("the arguments"), "an array with a value per parameter", arguments)
        if len(arguments) != count:
            listed = f" ({', '.join(names)})" if count else ""
            wanted = f"{count} argument{'s' * (count != 1)}{listed}"
            raise UsageError(f"'{self.function_name}' takes {wanted}, found {len(arguments)}")
        walk = _Walk(self.symbols, self._normal)
        return walk.run(
            [*arguments, *vectors.values()], self.types, [*map(Path, [*names, *vectors])]
        )


def _describe(value: Any) -> str:
    match value:
        case None:
            return "null"
        case bool() | np.bool_():
            return str(bool(value)).lower()
        case int() if value.bit_length() > 256:
            return "a huge integer"
        case numbers.Real():
            return str(value)
        case str():
            return "a string"
        case np.ndarray():
            return f"an array of {value.dtype} with shape {list(value.shape)}"
        case list() | tuple():
            return f"an array of {len(value)}"
        case Mapping():
            return f"an object with {len(value)} key{'s' * (len(value) != 1)}"
        case _:
            return f"a {type(value).__name__}"


def _refuse(path: Path, expected: object, value: Any) -> NoReturn:
    raise UsageError(f"{path}: expected {expected}, found {_describe(value)}")


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _integer_range(type: Attribute) -> range:
    count = 1 << width_of(type)
    return range(count) if is_unsigned(type) else range(-count // 2, count // 2)


def _number(value: Any, type: Attribute, path: Path) -> Any:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    is_boolean = isinstance(value, bool | np.bool_)
    if isinstance(type, ComplexType):
        return _complex_number(value, type, path)
    if isinstance(type, AnyFloat):
        if is_boolean or not isinstance(value, float | numbers.Real):
            _refuse(path, f"a number ({type})", value)
        try:
            return float(value)
        except OverflowError:
            _refuse(path, f"a number that fits {type}", value)
    if width_of(type) == 1:
        return bool(value) if is_boolean else _refuse(path, f"true or false ({type})", value)
    if is_boolean or not isinstance(value, int | numbers.Integral):
        _refuse(path, f"an integer ({type})", value)
    if int(value) not in (allowed := _integer_range(type)):
        _refuse(path, f"an integer from {allowed[0]} to {allowed[-1]} ({type})", value)
    return int(value)


def _complex_number(value: Any, type: ComplexType[Any], path: Path) -> complex:
    if isinstance(value, numbers.Complex) and not isinstance(value, bool):
        value = value.real, value.imag
    if not _is_sequence(value) or len(value) != 2:
        _refuse(path, f"a number or [real, imaginary] ({type})", value)
    return complex(*(_number(value[at], type.element_type, path.then(f"[{at}]")) for at in (0, 1)))


def _rows(value: Any, type: _ArrayType, path: Path) -> tuple[list[int], list[Any]]:
    """The shape of nested lists, and their elements in row-major order."""
    shape: list[int] = []
    level = [value]
    for size in type.get_shape():
        if size == DYNAMIC_INDEX:
            size = len(level[0]) if level and _is_sequence(level[0]) else None
        for position, row in enumerate(level):
            if not _is_sequence(row) or len(row) != size:
                wanted = "an array" if size is None else f"an array of {size}"
                _refuse(path.at(shape, position), f"{wanted} (in {type})", row)
        shape.append(size or 0)
        level = [item for row in level for item in row]
    return shape, level


def _number_array(value: Any, type: _ArrayType, path: Path) -> NDArray[Any]:
    element, dtype = type.element_type, dtype_of(type.element_type)
    if isinstance(value, np.ndarray) and value.dtype != object:
        sizes = zip(value.shape, type.get_shape(), strict=False)
        fits = all(wanted in (size, DYNAMIC_INDEX) for size, wanted in sizes)
        kinds = {"b": "b", "f": "fiu", "c": "cfiu"}.get(dtype.kind, "iu")
        is_own = value.dtype == dtype or (
            is_half(element) and value.dtype.name == HALF_FORMATS[element.name].dtype_name
        )
        has_kind = is_own or value.dtype.kind in kinds
        if not fits or value.ndim != type.get_num_dims() or not has_kind:
            _refuse(path, type, value)
        if not is_own and isinstance(type, MemRefType):
            _refuse(path, f"an array of {dtype}, to be written in place as {type}", value)
        if kinds == "iu" and value.size and (value.dtype != dtype or width_of(element) % 8):
            for position in (int(value.argmin()), int(value.argmax())):
                _number(value.flat[position], element, path.at(value.shape, position))
        return value if isinstance(type, MemRefType) else plain_array(value, element)
    shape, items = _rows(value, type, path)
    for position, item in enumerate(items):
        if item.__class__ is not float or dtype.kind != "f":
            try:
                items[position] = _number(item, element, path)
            except UsageError:  # Only now is the longer path worth making.
                _number(item, element, path.at(shape, position))
    return plain_array(items, element).reshape(shape)


class _Walk:
    def __init__(self, symbols: Symbols, normal: Callable[[Attribute], Attribute]) -> None:
        self._members = Members(symbols)
        self._normal = normal
        self._pending: list[tuple[Any, Attribute, Path, Any, Any]] = []
        self._seen: set[int] = set()
        self._repeats = 0

    def run(
        self, values: Sequence[Any], types: Sequence[Attribute], paths: list[Path]
    ) -> list[Any]:
        results = self._later(values, types, paths)
        with np.errstate(over="ignore"):
            while self._pending:
                value, type, path, container, key = self._pending.pop()
                try:
                    container[key] = self._convert(value, type, path)
                except UnsupportedType as error:
                    raise UsageError(f"{path}: {error}") from None
        return results

    def _later(
        self, values: Sequence[Any], types: Sequence[Attribute], paths: Sequence[Path]
    ) -> list[Any]:
        """A list that will hold the conversions of `values`, which are checked in order."""
        results: list[Any] = [None] * len(types)
        for at in reversed(range(len(types))):
            self._pending.append((values[at], types[at], paths[at], results, at))
        return results

    def _convert(self, value: Any, type: Attribute, path: Path) -> Any:
        if is_derived(getattr(type, "element_type", type)):  # As a field's type may be written.
            type = self._normal(type)
        match type:
            case adt.DataType():
                return self._data(value, type, path)
            case agg.StructType():
                return self._struct(value, type, path)
            case TupleType():
                return self._fields(value, type.types.data, path, type)
            case TensorType() | MemRefType() if is_scalar(type.element_type):
                return _number_array(value, type, path)
            case TensorType() | MemRefType():
                _rows(value, type, path)
                return self._nested_lists(value, type.element_type, type.get_num_dims(), path)
            case agg.StringType():
                return value if isinstance(value, str) else _refuse(path, "a string", value)
            case IntegerType() | IndexType() | ComplexType():
                return _number(value, type, path)
            case _ if isinstance(type, AnyFloat):
                return _number(value, type, path)
            case _:
                raise UsageError(f"{path}: a value of type {type} cannot be passed from outside")

    def _note_visit(self, value: Any, path: Path) -> None:
        """Refuse a cycle, or shared parts whose copies would grow exponentially."""
        if id(value) not in self._seen:
            self._seen.add(id(value))
            return
        self._repeats += 1
        if path.depth > len(self._seen):
            raise UsageError(f"{path}: the value contains itself")
        if self._repeats > _MOST_REPEATS:
            raise UsageError(f"{path}: shared parts occur more than {_MOST_REPEATS} times")

    def _fields(self, value: Any, types: Sequence[Attribute], path: Path, of: object) -> list[Any]:
        if not _is_sequence(value) or len(value) != len(types):
            _refuse(path, f"an array of {len(types)} (for {of})", value)
        return self._later(value, types, [path.then(f"[{at}]") for at in range(len(types))])

    def _data(self, value: Any, type: Attribute, path: Path) -> dict[str, Any]:
        constructors = self._members.constructors(type)
        if not isinstance(value, dict | Mapping) or len(value) != 1:
            example = f'{{"{next(iter(constructors), "Name")}": [...]}}'
            _refuse(path, f"one constructor of {type}, as in {example}", value)
        self._note_visit(value, path)
        ((name, fields),) = value.items()
        if name not in constructors:
            hint = did_you_mean(str(name), constructors)
            raise UsageError(f"{path}: {type} has no constructor '{name}'{hint}")
        return {name: self._fields(fields, constructors[name], path.then(f".{name}"), name)}

    def _struct(self, value: Any, type: Attribute, path: Path) -> dict[str, Any]:
        fields = self._members.fields(type)
        result = dict.fromkeys(name for name, _ in fields)
        if not isinstance(value, dict | Mapping):
            _refuse(path, f"an object with the fields of {type} ({', '.join(result)})", value)
        self._note_visit(value, path)
        for name in (name for name in value if name not in result):
            raise UsageError(
                f"{path}: {type} has no field '{name}'{did_you_mean(str(name), result)}"
            )
        for name in (name for name in result if name not in value):
            raise UsageError(f"{path}.{name}: this field of {type} is missing")
        for name, field_type in reversed(fields):
            self._pending.append((value[name], field_type, path.then(f".{name}"), result, name))
        return result

    def _nested_lists(self, value: Any, element: Attribute, rank: int, path: Path) -> Any:
        if rank == 0:
            return self._convert(value, element, path)
        if rank == 1:
            return self._fields(value, [element] * len(value), path, element)
        rows = enumerate(value)
        return [
            self._nested_lists(row, element, rank - 1, path.then(f"[{at}]")) for at, row in rows
        ]
