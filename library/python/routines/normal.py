"""`statistics.NormalDist`, whether compiled code makes it or takes it as an argument."""

import math
import sys
from dataclasses import dataclass
from statistics import NormalDist, StatisticsError

from ....frontend.registry import Trait, declare_trait, replaces
from ...scipy.routines.integrals import ndtri

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)

_KEEPS_TAIL = sys.version_info >= (3, 14)


def _width(normal):
    if normal.stdev == 0:
        raise StatisticsError("this is not defined when sigma is zero")
    return normal.stdev


@dataclass(frozen=True)
class _Normal:
    __stands_for__ = NormalDist
    mean: float
    stdev: float

    @property
    def variance(self):
        return self.stdev**2

    @replaces(NormalDist.zscore)
    def zscore(self, x):
        return (x - self.mean) / _width(self)

    @replaces(NormalDist.pdf)
    def pdf(self, x):
        return math.exp(-(self.zscore(x) ** 2) / 2) / (math.sqrt(math.tau) * self.stdev)

    @replaces(NormalDist.cdf)
    def cdf(self, x):
        distance = (x - self.mean) / (_width(self) * math.sqrt(2))
        return 0.5 * math.erfc(-distance) if _KEEPS_TAIL else 0.5 * (1 + math.erf(distance))

    @replaces(NormalDist.inv_cdf)
    def inv_cdf(self, p):
        if p <= 0 or p >= 1:
            raise StatisticsError("p must be in the range 0.0 < p < 1.0")
        return self.mean + self.stdev * float(ndtri(float(p)))


@replaces(NormalDist)
def _normal(mu=0.0, sigma=1.0):
    if sigma < 0:
        raise StatisticsError("sigma must be non-negative")
    return _Normal(float(mu), float(sigma))
