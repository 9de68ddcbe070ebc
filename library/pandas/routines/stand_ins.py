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


@shared
def with_slopes(cells, places, computed):
    """pandas' own `cells`, with the derivatives of what was `computed` for some `places`."""
    result = cells.copy()
    for k in range(len(places)):
        if np.isfinite(cells[places[k]]):
            result[places[k]] = cells[places[k]] - (constant_copy(computed[k]) - computed[k])
    return result


@shared
def picked(cells, picks):
    return cells[picks]


def reduced(function, cells, picks, bounds, *settings, **named):
    result = np.zeros(len(bounds) - 1)
    for k in range(len(result)):
        if bounds[k] < bounds[k + 1]:
            result[k] = function(cells[picks[bounds[k] : bounds[k + 1]]], *settings, **named)
    return result


def scanned(function, cells, picks, bounds):
    result = np.zeros(len(picks))
    for k in range(len(bounds) - 1):
        result[bounds[k] : bounds[k + 1]] = function(cells[picks[bounds[k] : bounds[k + 1]]])
    return result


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
