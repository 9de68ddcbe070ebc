"""Random draws that have derivatives. CPython's generator draws, so the stream is its own.

A family with a location and a scale draws its standard member, which compiled code then shifts and
scales as the generator would. A choice among items draws their positions.
"""

import math
import random

import numpy as np

from ....frontend.callbacks import Method
from ....frontend.registry import Trait, declare_trait, exact, replaces_method
from ...python.routines.callbacks import in_python

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)

_CHOICE, _CHOICES, _SAMPLE, _SHUFFLE, _PERMUTATION, _RANDOM = map(
    Method, ["choice", "choices", "sample", "shuffle", "permutation", "random"]
)
_GAMMA, _GAMMAVARIATE, _MULTIVARIATE_NORMAL = map(
    Method, ["gamma", "gammavariate", "multivariate_normal"]
)


def _of_numpy(*names):
    def register(routine):
        for cls in (np.random.Generator, np.random.RandomState):
            replaces_method(cls, *names)(routine)
        return routine

    return register


def _as_floats(parameter):
    return float(parameter) if np.ndim(parameter) == 0 else np.asarray(parameter, np.float64)


def _size(size, first, second):
    """The size to draw. NumPy wants one that the parameters broadcast to."""
    if np.ndim(first) == 0 and np.ndim(second) == 0:
        return size
    shape = (np.zeros(np.shape(first)) + np.zeros(np.shape(second))).shape
    if size is None:
        return shape
    np.broadcast_to(np.zeros(shape), size)
    return size


def _require_scale(scale):
    if np.any(scale < 0):
        raise ValueError("scale < 0")


@exact
def _shifted(draw, rng, loc, scale, size):
    loc, scale = _as_floats(loc), _as_floats(scale)
    _require_scale(scale)
    return loc + scale * in_python(draw, rng, 0.0, 1.0, _size(size, loc, scale))


def _with_location_and_scale(draw):
    @_of_numpy(draw.name)
    def _(rng, loc=0.0, scale=1.0, size=None):
        return _shifted(draw, rng, loc, scale, size)


def _with_scale(draw):
    @_of_numpy(draw.name)
    def _(rng, scale=1.0, size=None):
        factor = _as_floats(scale)
        _require_scale(factor)
        return factor * in_python(draw, rng, 1.0, _size(size, factor, 0.0))


_NORMAL = Method("normal")
for _draw in (_NORMAL, *map(Method, ["laplace", "logistic", "gumbel"])):
    _with_location_and_scale(_draw)
for _draw in map(Method, ["exponential", "rayleigh"]):
    _with_scale(_draw)


@_of_numpy("lognormal")
def _(rng, mean=0.0, sigma=1.0, size=None):
    logarithm = _shifted(_NORMAL, rng, mean, sigma, size)
    return math.exp(logarithm) if isinstance(logarithm, float) else np.exp(logarithm)


@_of_numpy("uniform")
@exact
def _(rng, low=0.0, high=1.0, size=None):
    start, width = _as_floats(low), _as_floats(high) - _as_floats(low)
    if not np.all(np.isfinite(width)):
        raise OverflowError("the range exceeds valid bounds")
    if isinstance(rng, np.random.Generator) and np.any(width < 0):
        raise ValueError("high - low < 0")
    return start + width * in_python(_RANDOM, rng, _size(size, start, width))


@_of_numpy("gamma")
def _(rng, shape, scale=1.0, size=None):
    factor = _as_floats(scale)
    _require_scale(factor)
    return factor * in_python(_GAMMA, rng, shape, 1.0, _size(size, shape, factor))


@_of_numpy("multivariate_normal")
def _(rng, mean, cov, size=None, **options):
    centre = np.asarray(mean, np.float64)
    return centre + in_python(
        _MULTIVARIATE_NORMAL, rng, np.zeros(centre.shape), cov, size, **options
    )


@_of_numpy("choice")
def _(rng, a, size=None, replace=True, p=None):
    if isinstance(a, np.ndarray) and a.ndim == 1:
        return a[in_python(_CHOICE, rng, len(a), size, replace, p)]
    return in_python(_CHOICE, rng, a, size, replace, p)


@_of_numpy("permutation")
def _(rng, x):
    if isinstance(x, np.ndarray) and x.ndim > 0:
        return x[in_python(_PERMUTATION, rng, len(x))]
    return in_python(_PERMUTATION, rng, x)


@_of_numpy("shuffle")
def _(rng, x):
    order = in_python(_PERMUTATION, rng, len(x))
    x[:] = x[order] if isinstance(x, np.ndarray) else [x[int(at)] for at in order]


# Python's own generator


def _normal_variate(draw):
    @replaces_method(random.Random, draw.name)
    @exact
    def routine(rng, mu=0.0, sigma=1.0):
        return mu + in_python(draw, rng, 0.0, 1.0) * sigma


_normal_variate(Method("gauss"))
_normal_variate(Method("normalvariate"))


@replaces_method(random.Random, "lognormvariate")
def _(rng, mu, sigma):
    return math.exp(rng.normalvariate(mu, sigma))


@replaces_method(random.Random, "uniform")
@exact
def _(rng, a, b):
    return a + (b - a) * rng.random()


@replaces_method(random.Random, "expovariate")
def _(rng, lambd=1.0):
    return -math.log(1.0 - rng.random()) / lambd


@replaces_method(random.Random, "gammavariate")
def _(rng, alpha, beta):
    if beta <= 0:
        raise ValueError("gammavariate: alpha and beta must be > 0.0")
    return in_python(_GAMMAVARIATE, rng, alpha, 1.0) * beta


@replaces_method(random.Random, "choice")
def _(rng, seq):
    return seq[in_python(_CHOICE, rng, range(len(seq)))]


@replaces_method(random.Random, "choices")
def _(rng, population, weights=None, **options):
    positions = in_python(_CHOICES, rng, range(len(population)), weights, **options)
    return [population[at] for at in positions]


@replaces_method(random.Random, "sample")
def _(rng, population, k, **options):
    return [population[at] for at in in_python(_SAMPLE, rng, range(len(population)), k, **options)]


@replaces_method(random.Random, "shuffle")
def _(rng, x):
    order = list(range(len(x)))
    in_python(_SHUFFLE, rng, order)
    x[:] = [x[at] for at in order]
