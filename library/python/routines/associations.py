"""The functions of `statistics` on two samples."""

import math
import statistics

from ....frontend.registry import Trait, declare_trait, replaces

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


def _sum_of_products(x, y):
    if len(x) != len(y) or len(x) < 2:
        raise statistics.StatisticsError("two samples of one length, at least 2, are needed")
    x_mean, y_mean = statistics.fmean(x), statistics.fmean(y)
    return math.fsum((p - x_mean) * (q - y_mean) for p, q in zip(x, y, strict=False))


@replaces(statistics.covariance)
def _covariance(x, y, /):
    return _sum_of_products(x, y) / (len(x) - 1)


@replaces(statistics.correlation)
def _correlation(x, y, /):
    spread = math.sqrt(_sum_of_products(x, x) * _sum_of_products(y, y))
    if spread == 0:
        raise statistics.StatisticsError("at least one of the inputs is constant")
    return _sum_of_products(x, y) / spread
