"""Glances at a call's values for large matrices, so that batched code is compiled at once."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from ..boundary.packing import unpacked
from ..dialects.reachability import explore
from ..frontend.callables import split_callable
from ..frontend.classes import fields_of, is_record_class
from ..frontend.foreign_arrays import framework_of
from ..passes.analysis.work import BATCHED_MATRIX

_MOST_ITEMS, _MOST_VALUES = 32, 256
_SHORTEST_SIDE = 24
"""An array with a shorter one is more likely data than weights."""


def has_large_matrix(values: Sequence[object]) -> bool:
    found = {id(value): value for value in values}

    def parts(key: int) -> list[int]:
        inner = {id(part): part for part in islice(_parts(found[key]), _MOST_ITEMS)}
        found.update(inner)
        return [*inner]

    glanced = (found[key] for key in islice(explore([*found], parts), _MOST_VALUES))
    return any(map(_is_large_matrix, glanced))


def _parts(value: object) -> Iterable[object]:
    value = unpacked(value)
    if isinstance(value, list | tuple | dict):
        return value.values() if isinstance(value, dict) else value
    if is_record_class(type(value)):
        return fields_of(value).values()
    return split[1] if (split := split_callable(value)) else ()


def _is_large_matrix(value: object) -> bool:
    array: Any = unpacked(value)
    if not (isinstance(array, np.ndarray) or framework_of(type(array))) or array.ndim < 2:
        return False
    rows, columns = array.shape[-2:]
    return min(rows, columns) >= _SHORTEST_SIDE and rows * columns >= BATCHED_MATRIX
