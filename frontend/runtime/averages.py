"""The `statistics` module. As in any function, an `int` result that may be a float is one."""

import math
import statistics

from ..library.registry import replaces


def _sample(data, least):
    items = tuple(data)
    if len(items) < least:
        raise statistics.StatisticsError(f"at least {least} data points are needed")
    return items


@replaces(statistics.fmean, statistics.mean)
def _mean(data):
    items = _sample(data, 1)
    return math.fsum(items) / len(items)


def _spread(data, lost):
    items = _sample(data, 1 + lost)
    centre = _mean(items)
    return sum((x - centre) ** 2 for x in items) / (len(items) - lost)


@replaces(statistics.pvariance)
def _pvariance(data):
    return _spread(data, 0)


@replaces(statistics.variance)
def _variance(data):
    return _spread(data, 1)


@replaces(statistics.pstdev)
def _pstdev(data):
    return math.sqrt(_spread(data, 0))


@replaces(statistics.stdev)
def _stdev(data):
    return math.sqrt(_spread(data, 1))


@replaces(statistics.median)
def _median(data):
    items = sorted(_sample(data, 1))
    return (items[(len(items) - 1) // 2] + items[len(items) // 2]) / 2
