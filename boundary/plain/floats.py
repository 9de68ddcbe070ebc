"""The differentiable floats of plain values, as one vector.

A value and its tangent list their floats in the same order.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import ComplexType, MemRefType, TensorType, TupleType
from xdsl.ir import Attribute

from ..backend.plain import dtype_of, is_number, plain_array
from ..dialects import adt, agg, core
from ..passes.source.derive_types import DerivedTypes
from .plain.validation import Path

Vector = NDArray[np.float64]

_Visit = Callable[[NDArray[Any], Path], NDArray[Any]]


class Floats:
    """The floats of some values. Those not `chosen`, by position, count as constants."""

    def __init__(
        self,
        derived: DerivedTypes,
        values: Sequence[Any],
        types: Sequence[Attribute],
        names: Sequence[str],
        chosen: Sequence[int] | None = None,
    ) -> None:
        self._derived = derived
        self._roots = [
            _Part(value, type, Path(name), chosen is None or position in chosen)
            for position, (value, type, name) in enumerate(zip(values, types, names, strict=True))
        ]
        self._groups: list[tuple[NDArray[Any], Path]] = []
        self._rebuild(self._note, as_tangents=False)
        self.vector: Vector = np.concatenate(
            [np.zeros(0), *(array.astype(float).ravel() for array, _ in self._groups)]
        )

    def _note(self, array: NDArray[Any], path: Path) -> NDArray[Any]:
        self._groups.append((array, path))
        return array

    def name_of(self, position: int) -> str:
        for array, path in self._groups:
            if position < array.size:
                return str(path.at(array.shape, position))
            position -= array.size
        raise IndexError(position)

    def moved_to(self, vector: Vector) -> list[Any]:
        """Copies of the values, in new memory, with these floats."""
        return self._rebuild(_reader(vector), as_tangents=False)

    def tangents(self, vector: Vector) -> list[Any]:
        """A tangent of each chosen value, with these floats."""
        return self._rebuild(_reader(vector), as_tangents=True)

    def _rebuild(self, visit: _Visit, as_tangents: bool) -> list[Any]:
        return _Copier(self._derived, visit, as_tangents).run(self._roots)


class _Part(NamedTuple):
    value: Any
    type: Attribute
    path: Path
    active: bool
    rank: int = 0
    """How deep the lists are that `value` has around its values of `type`."""


class _Copier:
    """Copies values from the top down, passing each active float or array of them to `visit`."""

    def __init__(self, derived: DerivedTypes, visit: _Visit, drops_inactive: bool) -> None:
        self._derived, self._visit, self._drops_inactive = derived, visit, drops_inactive
        self._pending: list[tuple[_Part, Any, int | str]] = []

    def run(self, roots: Sequence[_Part]) -> list[Any]:
        copies = self._list_of(roots)
        while self._pending:
            part, container, key = self._pending.pop()
            container[key] = self._copy(*part)
        return copies

    def _list_of(self, parts: Iterable[_Part]) -> list[Any]:
        kept = [part for part in parts if part.active or not self._drops_inactive]
        copies: list[Any] = [None] * len(kept)
        self._pending += reversed([(part, copies, at) for at, part in enumerate(kept)])
        return copies

    def _dict_of(self, parts: dict[str, _Part]) -> dict[str, Any]:
        copies = {
            key: None for key, part in parts.items() if part.active or not self._drops_inactive
        }
        self._pending += [(parts[key], copies, key) for key in reversed(copies)]
        return copies

    def _copy(self, value: Any, type: Attribute, path: Path, active: bool, rank: int) -> Any:
        def part(value: Any, field: agg.FieldAttr, step: str) -> _Part:
            type, keeps = self._derived.normal(field.type), self._derived.keeps(field)
            return _Part(value, type, path.then(step), active and keeps)

        if isinstance(type, ComplexType):
            whole = np.array(value, dtype_of(type))
            parts = np.stack([whole.real, whole.imag], axis=-1)
            whole = (self._visit(parts, path) if active else parts).view(whole.dtype)[..., 0]
            return whole if isinstance(value, np.ndarray) else whole.item()
        if is_number(type):
            array = plain_array(value, type).copy()
            array = self._visit(array, path) if active and core.is_float(type) else array
            return array if isinstance(value, np.ndarray) else array.item()
        if rank:
            rows = ((row, path.then(f"[{at}]")) for at, row in enumerate(value))
            return self._list_of(_Part(row, type, to, active, rank - 1) for row, to in rows)
        symbols = self._derived.symbols
        match type:
            case TensorType() | MemRefType():
                return self._copy(value, type.element_type, path, active, type.get_num_dims())
            case agg.StructType():
                fields = {field.label.data: field for field in symbols.fields(type)}
                return self._dict_of({k: part(value[k], f, f".{k}") for k, f in fields.items()})
            case TupleType():
                members = enumerate(symbols.fields(type))
                return self._list_of(part(value[at], field, f"[{at}]") for at, field in members)
            case adt.DataType():
                ((name, values),) = value.items()
                members = enumerate(symbols.constructors(type)[symbols.tag(type, name) or 0].fields)
                return {
                    name: self._list_of(part(values[i], f, f".{name}[{i}]") for i, f in members)
                }
            case _:
                return value


def _reader(vector: Vector) -> _Visit:
    start = 0

    def read(like: NDArray[Any], path: Path) -> NDArray[Any]:
        nonlocal start
        start += like.size
        return vector[start - like.size : start].astype(like.dtype).reshape(like.shape)

    return read
