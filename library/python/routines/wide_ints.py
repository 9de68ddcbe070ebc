"""The functions of `math` whose ints soon outgrow 64 bits. See `library/python/wide_ints.py`."""

import math

from ....frontend.markers import TooLarge
from ....frontend.registry import Trait, declare_trait, replaces

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


def is_wide():
    """Whether a run has shown that the result here does not always fit."""


def product(x, y):
    """`x * y`. If it does not fit, the call is compiled again with `is_wide` true."""


def rounded_int(x):
    """An int that is held in the whole float `x`."""


def _finite(x):
    if math.isinf(x):
        raise TooLarge("int too large to convert to float")
    return rounded_int(x)


@replaces(math.factorial)
def _factorial(n):
    return math.perm(n, n)


@replaces(math.perm)
def _perm(n, k=None):
    k = n if k is None else k
    if n < 0 or k < 0:
        raise ValueError("not defined for negative values")
    factors = range(n - k + 1, n + 1) if k <= n else range(1)
    if is_wide():
        return _finite(math.prod(factors, start=1.0))
    ways = 1
    for factor in factors:
        ways = product(ways, factor)
    return ways


@replaces(math.comb)
def _comb(n, k):
    if n < 0 or k < 0:
        raise ValueError("not defined for negative values")
    ways, size = int(k <= n), float(k <= n)
    for i in range(1, min(k, n - k) + 1):
        size *= (n - i + 1) / i
        if not is_wide() or size < 2.0**62:
            common = math.gcd(ways, i)
            ways = product(ways // common, int(n - i + 1) // (i // common))
    return _finite(float(ways) if size < 2.0**62 else size) if is_wide() else ways


def power(x, n):
    """`x ** n`, by squaring."""
    result = 1
    while n > 0:
        if n % 2 == 1:
            result = product(result, x)
        n //= 2
        if n > 0:
            x = product(x, x)
    return result
