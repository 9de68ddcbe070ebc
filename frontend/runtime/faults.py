"""Where compiled arithmetic would part from CPython's: lost digits, infinities and NaNs."""

import math
import operator

LARGEST_EXACT = 2**53


def require_exact(number):
    if (number > LARGEST_EXACT) | (number < -LARGEST_EXACT):
        raise OverflowError("an int past 2**53 cannot share a variable or a list with floats")


def require_between(number, least, most, dtype):
    if number < least or number > most:
        raise OverflowError(f"Python integer {number} is out of bounds for {dtype}")


# Each of these gives the class of CPython's exception, or None if it has none.


def _of_division(result, x, y):
    return ZeroDivisionError if y == 0 else None


def _of_power(result, x, y, modulus=None):
    if isinstance(result, complex):
        return None
    return ZeroDivisionError if x == 0 and y < 0 else _of_growth(result, x, y)


def _of_growth(result, *arguments):
    if math.isnan(result) and not any(math.isnan(each) for each in arguments):
        return ValueError
    is_overflow = math.isinf(result) and all(math.isfinite(each) for each in arguments)
    return OverflowError if is_overflow else None


def _of_pole(result, *arguments):
    return None if _of_growth(result, *arguments) is None else ValueError


def _of_real_power(result, x, y):
    return _of_pole(result, x, y) if x == 0 else _of_growth(result, x, y)


def _of_gamma(result, x):
    return _of_pole(result, x) if x <= 0 else _of_growth(result, x)


def _of_logarithm(result, x, base=2):
    return ValueError if x <= 0 or base <= 0 else ZeroDivisionError if base == 1 else None


def _table(module, rules):
    return {getattr(module, name): rule for names, rule in rules.items() for name in names.split()}


OF_OPERATORS = {divmod: _of_division, pow: _of_power} | _table(
    operator, {"truediv floordiv mod itruediv ifloordiv imod": _of_division, "pow ipow": _of_power}
)
OF_MATH = _table(
    math,
    {
        "exp expm1 exp2 sinh cosh ldexp": _of_growth,
        "sqrt log1p sin cos tan asin acos acosh atanh fmod remainder": _of_pole,
        "log log2 log10": _of_logarithm,
        "gamma lgamma": _of_gamma,
        "pow": _of_real_power,
    },
)
