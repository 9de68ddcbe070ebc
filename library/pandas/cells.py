"""Reads the cells of real objects, and traces where pandas moves them by giving each a code.

A cached program imports this module, so it finds pandas only once it is given one of its objects.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]

# Codes are consecutive floats, too large to be taken for an int that pandas has converted.
_FIRST_CODE, _CODE_STEP = 2.0**900, 2.0**848


class Unplanned(Exception):
    """The cells cannot be followed, so the operation is an ordinary call back."""


def pandas() -> Any:
    return sys.modules["pandas"]


def rank_of(cls: type) -> int:
    """1 for a Series, 2 for a DataFrame and 0 for any other class, such as a subclass of those."""
    module = sys.modules.get("pandas")
    return 0 if module is None else {module.Series: 1, module.DataFrame: 2}.get(cls, 0)


def _is_plain(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and (dtype == np.float64 or dtype.kind in "biu")


def cells_of(value: Any) -> Floats:
    """A new vector of the cells, by rows. One that is not a number is NaN."""
    if rank_of(type(value)) == 2:
        if all(map(_is_plain, value.dtypes.tolist())):
            return value.to_numpy(np.float64).flatten()
        return np.column_stack([cells_of(column) for _, column in value.items()]).flatten()
    if not rank_of(type(value)):
        if type(value) not in (np.ndarray, list, tuple) and not pandas().api.types.is_scalar(value):
            raise Unplanned
        value = np.asarray(value, object if isinstance(value, str) else None)
    dtype = value.dtype
    if _is_plain(dtype):
        return np.asarray(value, np.float64).flatten()
    if dtype == np.object_:
        return np.array([_number(each) for each in np.ravel(value)], np.float64)
    if getattr(getattr(dtype, "categories", None), "dtype", dtype).kind in "fcU":
        raise Unplanned
    return np.full(value.size, np.nan)


def _number(cell: Any) -> float:
    if isinstance(cell, float | int | np.integer):
        return float(cell)
    if isinstance(cell, np.inexact | complex) or not pandas().api.types.is_scalar(cell):
        raise Unplanned
    return np.nan


def cells_or_none(value: Any) -> Floats:
    """No cells if they cannot be read, which the next plan takes for a mismatch."""
    try:
        return cells_of(value)
    except Unplanned:
        return np.zeros(0)


def are_floats(value: Any) -> NDArray[np.bool_]:
    """Which of the cells are floats."""
    if rank_of(type(value)) == 2:
        dtypes = value.dtypes.tolist()
        if all(each != np.object_ for each in dtypes):
            return np.tile(np.array([each == np.float64 for each in dtypes], bool), len(value))
        return np.column_stack([are_floats(column) for _, column in value.items()]).ravel()
    if not hasattr(value, "ndim"):
        return np.array([isinstance(value, float)])
    if value.dtype == np.object_:
        return np.array([isinstance(each, float) for each in np.ravel(value)], bool)
    return np.full(value.size, value.dtype == np.float64)


def labelled_like(value: Any, cells: Floats) -> Any:
    """An object with the shape and labels of `value`, all of whose cells are these floats."""
    shaped = cells.reshape(np.shape(value))
    if rank_of(type(value)) == 2:
        return type(value)(shaped, value.index, value.columns)
    return type(value)(shaped, value.index, name=value.name) if rank_of(type(value)) else shaped


def have_same_labels(x: Any, y: Any) -> bool:
    if rank_of(type(x)) != rank_of(type(y)) or np.shape(x) != np.shape(y):
        return False
    return not rank_of(type(x)) or all(a.equals(b) for a, b in zip(x.axes, y.axes, strict=True))


def _with_floats(value: Any, new: Floats) -> Any:
    """A copy of `value` that has cells from `new` in place of its floats."""
    if isinstance(value, float):
        return type(value)(new[0])
    if (is_float := are_floats(value)).all() and np.all(getattr(value, "dtypes", float) != "O"):
        return labelled_like(value, new.copy())
    copy = value.copy()
    if rank_of(type(value)) == 1:
        if is_float.any():
            copy.iloc[is_float] = new[is_float]
        return copy
    columns, dtypes = new.reshape(value.shape).T, value.dtypes.tolist()
    for at in np.flatnonzero(is_float.reshape(value.shape).any(axis=0)).tolist():
        is_mixed = dtypes[at] == np.object_
        copy.isetitem(at, _with_floats(value.iloc[:, at], columns[at]) if is_mixed else columns[at])
    return copy


def _mapped(data: Any, function: Callable[[Any], Any]) -> Any:
    """`function` gets each part that holds floats, in the order of `routines.stand_ins.flat`."""
    if type(data) in (list, tuple):
        return type(data)([_mapped(each, function) for each in data])
    if type(data) is dict:
        return {key: _mapped(each, function) for key, each in data.items()}
    is_array = type(data) is np.ndarray and data.dtype == np.float64
    return function(data) if is_array or isinstance(data, float) or rank_of(type(data)) else data


def flat(data: Any) -> Floats:
    """The cells of all the parts of `data` that hold floats."""
    parts = [np.zeros(0)]
    _mapped(data, lambda part: parts.append(cells_of(part)))
    return np.concatenate(parts)


def codes_for(positions: Any) -> Any:
    return _FIRST_CODE + positions * _CODE_STEP


class Tracer:
    """Gives each of `cells` a code. NaNs and infinities stay, since pandas may act on them."""

    def __init__(self, cells: Floats, keeps_order: bool = False) -> None:
        self.cells = cells
        self._order = np.argsort(cells, stable=True) if keeps_order else np.arange(len(cells))
        codes = np.empty(len(cells))
        codes[self._order] = codes_for(np.arange(len(cells)))
        self._unused = np.where(np.isfinite(cells), codes, cells)

    def coded(self, data: Any) -> Any:
        """A copy of `data` that holds the next codes."""

        def replace(part: Any) -> Any:
            codes, self._unused = np.split(self._unused, [np.size(part)])
            return _with_floats(part, codes)

        return _mapped(data, replace)

    def sources(self, found: Floats) -> tuple[Positions, Positions]:
        """Where `found` has codes, and the cells that those stand for."""
        places, numbers = decoded(found, len(self.cells))
        return places, self._order[numbers]


def decoded(found: Floats, count: int) -> tuple[Positions, Positions]:
    """Where `found` has one of the first `count` codes, and the number of each."""
    places = np.flatnonzero((found >= _FIRST_CODE) & (found < codes_for(count)))
    return places, ((found[places] - _FIRST_CODE) / _CODE_STEP).astype(np.intp)
