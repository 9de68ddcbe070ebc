"""`np.emath`, whose results are complex if any argument is outside the real domain."""

import numpy as np

from ....frontend.registry import Trait, declare_trait, replaces

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


def _as_complex(x):
    is_narrow = x.dtype.itemsize <= 2 or x.dtype == np.float32
    return x.astype(np.complex64 if is_narrow else np.complex128)


def _of_positive(function, x):
    x = np.asarray(x)
    if x.dtype.kind != "c" and np.any(x < 0):
        return function(_as_complex(x))
    return function(x)


def _of_unit_interval(function, x):
    x = np.asarray(x)
    if x.dtype.kind != "c" and np.any(abs(x) > 1):
        return function(_as_complex(x))
    return function(x)


def _extend(function, on_domain):
    @replaces(getattr(np.emath, function.__name__))
    def extended(x):
        return on_domain(function, x)


for _function in (np.sqrt, np.log, np.log2, np.log10):
    _extend(_function, _of_positive)
for _function in (np.arcsin, np.arccos, np.arctanh):
    _extend(_function, _of_unit_interval)


@replaces(np.emath.logn)
def _(n, x):
    return _of_positive(np.log, x) / _of_positive(np.log, n)


@replaces(np.emath.power)
def _(x, p):
    p = np.asarray(p)
    if p.dtype.kind == "i" and np.any(p < 0):
        return _of_positive(lambda base: np.power(base, p * 1.0), x)
    return _of_positive(lambda base: np.power(base, p), x)
