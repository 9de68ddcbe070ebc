"""The averages and spreads of `statistics`. Of ints, a whole result is an `int`."""

import math
import statistics

import numpy as np

from ....frontend.registry import Trait, declare_trait, exact, replaces
from .numbers import cast_like

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


def _sample(data, least):
    items = tuple(data)
    if len(items) < least:
        raise statistics.StatisticsError(f"at least {least} data points are needed")
    return items


@replaces(statistics.fmean)
def _fmean(data):
    items = _sample(data, 1)
    return math.fsum(items) / len(items)


def _ratio(whole, count):
    return whole // count if whole % count == 0 else whole / count


def _in_class_of(data, statistic):
    """`statistic` in the class of NumPy's scalars in `data`, which truncates it for integers."""
    items = tuple(data)
    total = sum(items)
    if isinstance(total, np.integer):
        return cast_like(statistic(tuple(int(x) for x in items)), total)
    return (
        cast_like(statistic(items), total) if isinstance(total, np.floating) else statistic(items)
    )


@replaces(statistics.mean)
def _mean(data):
    return _in_class_of(data, _plain_mean)


def _plain_mean(data):
    items = _sample(data, 1)
    return _ratio(sum(items), len(items)) if isinstance(sum(items), int) else _mean_of(items)


def _mean_of(floats):
    """The mean. Unlike `fmean`, it gives NaN for opposite infinities."""
    return math.nan if math.isnan(sum(floats)) else _fmean(floats)


def _spread(data, lost):
    items = _sample(data, 1 + lost)
    if isinstance(sum(items), int):
        count, gaps = len(items), tuple(x - items[0] for x in items)
        return _ratio(count * sum(x * x for x in gaps) - sum(gaps) ** 2, count * (count - lost))
    spread = _spread_of_floats(items, lost)
    if not math.isfinite(spread) and all(map(math.isfinite, items)):
        raise OverflowError("the variance is too large for a float")
    return spread


def _deviation(data, lost):
    """The standard deviation. Numbers whose squares are out of range are scaled first."""
    items = _sample(data, 1 + lost)
    size = max(abs(float(x)) for x in items)
    if size > 1e150 or 0 < size < 1e-150:
        unit = 2.0**600 if size > 1 else 2.0**-600
        return unit * math.sqrt(_spread_of_floats([x / unit for x in items], lost))
    return math.sqrt(_spread_of_floats(items, lost))


@exact
def _spread_of_floats(data, lost):
    items = _sample(data, 1 + lost)
    gaps = tuple(float(x - items[0]) for x in items)
    centre = _mean_of(gaps)
    return sum((x - centre) ** 2 for x in gaps) / (len(items) - lost)


@replaces(statistics.pvariance)
def _pvariance(data):
    return _in_class_of(data, lambda items: _spread(items, 0))


@replaces(statistics.variance)
def _variance(data):
    return _in_class_of(data, lambda items: _spread(items, 1))


@replaces(statistics.pstdev)
def _pstdev(data):
    return _deviation(data, 0)


@replaces(statistics.stdev)
def _stdev(data):
    return _deviation(data, 1)


@replaces(statistics.median)
def _median(data):
    items = sorted(_sample(data, 1))
    middle = len(items) // 2
    return items[middle] if len(items) % 2 else (items[middle - 1] + items[middle]) / 2
