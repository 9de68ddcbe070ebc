"""The stand-ins of pandas objects, and the arithmetic that plans ask for."""

from dataclasses import dataclass

import numpy as np

from ....frontend.registry import shared
from ..cells import pandas
from ..plans import Route


class _PandasClass:
    """As a class attribute, it reads as the class of pandas' that has its owner's name."""

    def __get__(self, instance, owner):
        return getattr(pandas(), owner.__name__)


@dataclass(eq=False)
class Series:
    __stands_for__ = _PandasClass()

    real: object
    cells: np.ndarray

    def __iter__(self):
        return iter(listed(self))


@dataclass(eq=False)
class DataFrame:
    __stands_for__ = _PandasClass()

    real: object
    cells: np.ndarray

    def __iter__(self):
        return iter(self.columns)


@dataclass(frozen=True, eq=False)
class View:
    """What `route` leads to from `owner`. Its reductions likely have as many `axes`."""

    __stands_for__ = Route

    owner: object
    route: object
    axes: tuple

    def __iter__(self):
        return iter(real_of(self))


@dataclass(frozen=True, eq=False)
class Indexer(View):
    """`.loc` and its kin."""


def flat(data):
    """A vector of the cells of all the parts of `data` that hold floats."""


def real_of(stand_in):
    """The real object, whose floats CPython may then keep."""


def constant_copy(number):
    """`number`, with no derivative."""


def listed(series):
    """The items of a Series."""


def flat_items(items):
    cells = [0.0 for _ in range(0)]
    for item in items:
        cells.extend(flat(item).tolist())
    return np.array(cells, np.float64)


# Each of these gives pandas' own cells, `found`, the derivatives of what it computes for some
# `places`. They are shared, since a model has many operations but few kinds of them.


@shared
def _with_slopes(found, places, computed):
    result = found.copy()
    for k in range(len(places)):
        if np.isfinite(found[places[k]]):
            result[places[k]] = found[places[k]] - (constant_copy(computed[k]) - computed[k])
    return result


def aligned(operand):
    """A pair has cells and the positions to take. Any other operand is a constant or a number."""
    return operand[0][operand[1]] if isinstance(operand, tuple) else operand


@shared
def moved(found, places, cells, picks):
    return _with_slopes(found, places, cells[picks])


@shared
def combined(found, places, function, operands):
    first = aligned(operands[0])
    if len(operands) == 1:
        return _with_slopes(found, places, function(first))
    return _with_slopes(found, places, function(first, aligned(operands[1]), *operands[2:]))


@shared
def multiplied(found, places, x, y):
    return _with_slopes(found, places, np.ravel(aligned(x) @ aligned(y)))


@shared
def reduced(function, settings, found, places, cells, picks, bounds):
    result = np.zeros(len(bounds) - 1)
    for k in range(len(result)):
        if bounds[k] < bounds[k + 1]:
            result[k] = function(cells[picks[bounds[k] : bounds[k + 1]]], *settings)
    return _with_slopes(found, places, result)


@shared
def scanned(function, found, places, cells, picks, bounds):
    result = np.zeros(len(picks))
    for k in range(len(bounds) - 1):
        result[bounds[k] : bounds[k + 1]] = function(cells[picks[bounds[k] : bounds[k + 1]]])
    return _with_slopes(found, places, result)


def variance(cells, ddof=1):
    return np.var(cells, ddof=ddof)


def deviation(cells, ddof=1):
    return np.std(cells, ddof=ddof)


def standard_error(cells, ddof=1):
    return np.std(cells, ddof=ddof) / np.sqrt(len(cells))


def quantile(cells, q=0.5):
    return np.quantile(cells, q)


def clipped(cells, lower=None, upper=None):
    """pandas ignores a bound that is NaN, and puts the two in order."""
    low = -np.inf if lower is None or np.isnan(lower) else float(lower)
    high = np.inf if upper is None or np.isnan(upper) else float(upper)
    return np.clip(cells, low, high) if low <= high else np.clip(cells, high, low)
