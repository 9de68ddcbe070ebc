"""`erf` and `erfc`: a polynomial near zero, and elsewhere exp(-x ** 2) times a slow function."""

from decimal import Decimal

from ...assembler import Value
from .exponentials import EXP_TAIL, at_most, power_of_two, reduce
from .floats import PI, Pair, Polynomial, decimal, fma, format_of, magnitude

_VANISHES_AT = {32: 10.1, 64: 27.3}
"""Where erfc rounds to zero, by the bits of the format."""


def _erf_over_x(square: Decimal) -> Decimal:
    total = term = 2 / decimal(PI).sqrt()
    for k in range(1, 120):
        term *= 2 * square / (2 * k + 1)
        total += term
    return total * (-square).exp()


def _erfcx(x: Decimal) -> Decimal:
    """erfc(x) * exp(x ** 2), by the series or by Laplace's continued fraction."""
    if x < 3:
        return (1 - x * _erf_over_x(x * x)) * (x * x).exp()
    fraction = x
    for k in range(120, 0, -1):
        fraction = x + k / (2 * fraction)
    return 1 / (fraction * decimal(PI).sqrt())


def _levelled_erfcx(u: Decimal) -> Decimal:
    x = 4 * (1 + u) / (1 - u)
    return (1 + 2 * x) * _erfcx(x) - 1


_NEAR_ZERO = Polynomial(lambda square: _erf_over_x(square) - 1, 0, 1, 7, 13)
"""erf(x) / x - 1, by x ** 2."""
_SHORT_ERFCX = Polynomial(lambda v: _erfcx((3 + 6 * v) / (3 - 2 * v)), 0, 5 / 6, 8, 16)
"""For x from 1 to 6, by 1.5 * (x - 1) / (x + 3). It has only the digits that `erf` needs."""
_LEVELLED_ERFCX = Polynomial(_levelled_erfcx, -0.78, 0.745, 11, 22)
"""(1 + 2 * x) * erfcx(x) - 1 for x from 1 / 2 on, by (x - 4) / (x + 4)."""


def erf(x: Value) -> Value:
    size = at_most(magnitude(x), 6)
    square = size * size
    n, r, _ = reduce(-square)
    tail = _SHORT_ERFCX((size - 1) * 1.5 / (size + 3)) * power_of_two(n, x)
    far = x.like(1) - fma(tail, fma(r * r, EXP_TAIL(r), r), tail)
    return (size < 1).select(fma(size, _NEAR_ZERO(square), size), far).intrinsic("copysign", x)


def erfc(x: Value) -> Value:
    one, size = x.like(1), at_most(magnitude(x), _VANISHES_AT[format_of(x).bits])
    square = Pair.of_product(size, size)
    n, r, (exact, rest) = reduce(-square.high)
    r, head = r - square.low, Pair.of_sum(one, exact)
    decay = Pair(head.high, fma(r * r, EXP_TAIL(r), head.low + (rest - square.low)))
    level = Pair.of_sum(one, _LEVELLED_ERFCX((size - 4) / (size + 4)))
    divisor, half = Pair.of_sum(size + size, one), n >> 1
    tail = level.times(Pair.of_sum(*decay)).over(divisor, divisor.high)
    tail = tail * power_of_two(half, x) * power_of_two(n - half, x)
    head = Pair.of_sum(one, -x)
    near = head.high + fma(-x, _NEAR_ZERO(square.high), head.low)
    return (size < 0.5).select(near, (x < 0).select(x.like(2) - tail, tail))
