"""The builtins that apply Python's operators, and so work on numbers of any class."""

import math

from ..library.registry import replaces
from ..markers import Unsupported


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
