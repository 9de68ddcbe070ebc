"""The differentiable floats of plain values, as one vector.

A value and its tangent list their floats in the same order.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import MemRefType, TensorType, TupleType
from xdsl.ir import Attribute

from ..backend.plain import dtype_of, is_number
from ..dialects import adt, agg, core
from ..passes.derive_types import DerivedTypes
from .values import Path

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
            (value, type, Path(name), chosen is None or position in chosen)
            for position, (value, type, name) in enumerate(zip(values, types, names, strict=True))
        ]
        self._groups: list[tuple[NDArray[Any], Path]] = []
        self._rebuild(lambda array, path: self._groups.append((array, path)) or array, False)
        self.vector: Vector = np.concatenate(
            [np.zeros(0), *(array.astype(float).ravel() for array, _ in self._groups)]
        )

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
        """Copy the values from the top down, passing each float or array of them to `visit`."""
        pending: list[tuple[Any, Attribute, int, Path, bool, Any, Any]] = []

        def later(parts: Sequence[tuple[Any, Attribute, int, Path, bool]], keys: Any = None) -> Any:
            """A list, or a dict if there are `keys`, that will hold the copies of `parts`."""
            kept = [at for at, part in enumerate(parts) if part[-1] or not as_tangents]
            places = range(len(kept)) if keys is None else [keys[at] for at in kept]
            container = [None] * len(kept) if keys is None else dict.fromkeys(places)
            for at, place in reversed(list(zip(kept, places, strict=True))):
                pending.append((*parts[at], container, place))
            return container

        def fields_of(
            values: Any, fields: Sequence[agg.FieldAttr], path: Path, active: bool, named: bool
        ) -> Any:
            keys = [field.label.data if named else at for at, field in enumerate(fields)]
            steps = (f".{key}" if named else f"[{key}]" for key in keys)
            parts = [
                (values[key], field.type, 0, path.then(step), active and self._derived.keeps(field))
                for key, field, step in zip(keys, fields, steps, strict=True)
            ]
            return later(parts, keys if named else None)

        def copy(value: Any, type: Attribute, rank: int, path: Path, active: bool) -> Any:
            """`value` is lists nested `rank` deep around values of `type`."""
            symbols = self._derived.symbols
            if is_number(type):
                array = np.array(value, dtype_of(type))
                array = visit(array, path) if active and core.is_float(type) else array
                return array if isinstance(value, np.ndarray) else array.item()
            if rank:
                rows = enumerate(value)
                return later([(x, type, rank - 1, path.then(f"[{at}]"), active) for at, x in rows])
            match type:
                case TensorType() | MemRefType():
                    return copy(value, type.element_type, type.get_num_dims(), path, active)
                case agg.StructType() | TupleType():
                    named = isinstance(type, agg.StructType)
                    return fields_of(value, symbols.fields(type), path, active, named)
                case adt.DataType():
                    ((name, values),) = value.items()
                    fields = symbols.constructors(type)[symbols.tag(type, name) or 0].fields.data
                    return {name: fields_of(values, fields, path.then(f".{name}"), active, False)}
                case _:
                    return value

        copies = later(
            [(value, type, 0, path, active) for value, type, path, active in self._roots]
        )
        while pending:
            *part, container, place = pending.pop()
            container[place] = copy(*part)
        return copies


def _reader(vector: Vector) -> _Visit:
    start = 0

    def read(like: NDArray[Any], path: Path) -> NDArray[Any]:
        nonlocal start
        start += like.size
        return vector[start - like.size : start].astype(like.dtype).reshape(like.shape)

    return read
