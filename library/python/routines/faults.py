"""The checks that raise CPython's errors for floats. Each takes a result, then its operands.

A rule for an operator first takes whether its operands are all Python's own numbers.
"""

import cmath
import math

from ....frontend.registry import Hook, provides, shared


@provides(Hook.REQUIRE_BETWEEN)
def require_between(number, least, most, dtype):
    # Each test on its own is a check that a loop's range can settle.
    if number < least:
        raise OverflowError(f"Python integer {number} is out of bounds for {dtype}")
    if number > most:
        raise OverflowError(f"Python integer {number} is out of bounds for {dtype}")


@shared
def keeps_digits(total, x, y):
    """Whether a sum of two ints, which may have been rounded, is free of cancellation."""
    size = max(abs(x), abs(y))
    return size < 2.0**53 or abs(total) >= max(2.0**53, size / 1024)


def _of_division(is_pythons, result, x, y):
    if is_pythons & (y == 0):
        raise ZeroDivisionError("division by zero")


def _of_complex_power(is_pythons, result, x, y):
    if x == 0 and (y.real < 0 or y.imag != 0):
        raise ZeroDivisionError("zero cannot be raised to a negative or complex power")
    if not cmath.isfinite(result) and cmath.isfinite(x) and cmath.isfinite(y):
        raise OverflowError("complex exponentiation")


def _of_modulus(is_pythons, result, z):
    if math.isinf(result) and cmath.isfinite(z):
        raise OverflowError("absolute value too large")


OF_COMPLEX_OPERATORS = {"pow": _of_complex_power, "truediv": _of_division, "abs": _of_modulus}


def _require_domain(is_outside):
    if is_outside:
        raise ValueError("math domain error")


def _of_growth(result, x, exponent=0):
    if math.isinf(result) & math.isfinite(x):
        raise OverflowError("math range error")


def _of_logarithm(result, x, base=2.0):
    _require_domain((x <= 0) | (base <= 0))
    _of_division(True, result, x, base - 1)


def _of_remainder(result, x, y):
    _require_domain(math.isnan(result) & (x == x) & (y == y))


def _of_real_power(result, x, y):
    if math.isfinite(x) & math.isfinite(y):
        _require_domain(math.isnan(result) | (math.isinf(result) & (x == 0)))
        _of_growth(result, x)


def _of_log_gamma(result, x):
    _require_domain((x <= 0) & (x % 1 == 0))
    _of_growth(result, x)


def _of_gamma(result, x):
    _require_domain(x == -math.inf)
    _of_log_gamma(result, x)


def _of_wave(result, along, across):
    """Check a complex function that grows with `along` and is periodic in `across`."""
    _require_domain(math.isinf(across) and not math.isnan(along))
    if math.isfinite(along) and math.isfinite(across) and not cmath.isfinite(result):
        raise OverflowError("math range error")


def _of_exponential(result, z):
    if z.real != -math.inf:
        _of_wave(result, z.real, z.imag)


def _of_complex_logarithm(result, z, base=2.0):
    _require_domain(z == 0 or base == 1)


def _of_polar(result, z):
    if math.isinf(result[0]) and cmath.isfinite(z):
        raise OverflowError("math range error")


def _table(module, rules):
    return {getattr(module, name): rule for names, rule in rules.items() for name in names.split()}


OF_FUNCTIONS = _table(
    math,
    {
        "exp expm1 exp2 sinh cosh ldexp": _of_growth,
        "log log2 log10": _of_logarithm,
        "log1p": lambda result, x: _require_domain(x <= -1),
        "sqrt": lambda result, x: _require_domain(x < 0),
        "sin cos tan": lambda result, x: _require_domain(math.isinf(x)),
        "asin acos": lambda result, x: _require_domain(abs(x) > 1),
        "acosh": lambda result, x: _require_domain(x < 1),
        "atanh": lambda result, x: _require_domain(abs(x) >= 1),
        "fmod remainder": _of_remainder,
        "pow": _of_real_power,
        "gamma": _of_gamma,
        "lgamma": _of_log_gamma,
    },
) | _table(
    cmath,
    {
        "exp": _of_exponential,
        "sinh cosh": lambda result, z: _of_wave(result, z.real, z.imag),
        "sin cos": lambda result, z: _of_wave(result, z.imag, z.real),
        "tanh": lambda result, z: _require_domain(math.isinf(z.imag) and math.isfinite(z.real)),
        "tan": lambda result, z: _require_domain(math.isinf(z.real) and math.isfinite(z.imag)),
        "log log10": _of_complex_logarithm,
        "atanh": lambda result, z: _require_domain(z == 1 or z == -1),
        "atan": lambda result, z: _require_domain(z == 1j or z == -1j),
        "rect": lambda result, r, phi: _require_domain(math.isinf(phi) and abs(r) > 0),
        "polar": _of_polar,
    },
)
