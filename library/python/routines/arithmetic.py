"""The builtins that apply Python's operators, and so work on numbers of any class."""

import math

from ....frontend.markers import Unsupported
from ....frontend.registry import Trait, declare_trait, replaces
from .containers import unordered
from .numbers import choose, stop

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


def compensates_sums():
    """Whether `sum` makes up for its rounding, as it does from Python 3.12 on."""


@replaces(sum)
def _sum(iterable, /, start=0):
    total, lost = start, 0.0
    for item in unordered(iterable):
        if compensates_sums() and type(item) is float and type(total) is float:
            lost += stop(_rounding_error(float(total), item))
        total = total + item
    if compensates_sums() and isinstance(total, float):
        return total + choose(math.isfinite(lost) & (lost != 0), lost, -0.0)
    return total


def _rounding_error(x, y):
    """The rounding error of `x + y`, by Knuth's two-sum."""
    total = x + y
    from_y = total - x
    return (x - (total - from_y)) + (y - from_y)


@replaces(divmod)
def _divmod(x, y):
    return x // y, x % y


@replaces(pow)
def _pow(base, exp, mod=None):
    if mod is None:
        return base**exp
    if mod == 0:
        raise ValueError("pow() 3rd argument cannot be 0")
    if exp < 0:
        raise Unsupported("a modular inverse cannot be computed in compiled code")
    result, base = 1 % mod, base % mod
    while exp > 0:
        result = result * base % mod if exp % 2 else result
        base, exp = base * base % mod, exp // 2
    return result


@replaces(math.prod)
def _prod(iterable, *, start=1):
    for x in iterable:
        start = start * x
    return start
