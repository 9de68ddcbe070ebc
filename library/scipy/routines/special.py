"""The commonest functions of `scipy.special`."""

import cmath
import math

import numpy as np

from ....frontend.registry import exact, replaces, shared
from ...numpy.routines.kernels import as_floats, stop_gradient
from ...numpy.routines.ufuncs import at_each, elementwise
from ...python.routines.numbers import cast_like, raw_op, stop


def _key(function):
    return f"scipy.special.{function.__name__.strip('_')}"


def _routine(function):
    return replaces(_key(function))(function)


def _special(function):
    """A ufunc, which may take its operands to be floats."""
    replaces(_key(function))(lambda *operands: function(*tuple(map(as_floats, operands))))
    return function


@_special
def _erf(x):
    return elementwise(math.erf, x)


@_special
def _erfc(x):
    return elementwise(math.erfc, x)


@_special
def ndtr(x):
    return _erfc(-x / math.sqrt(2)) / 2


@_special
def gammaln(x):
    return elementwise(math.lgamma, x)


@_routine
def _multigammaln(a, d):
    floats = as_floats(a)
    if np.any(floats <= (d - 1) / 2):
        raise ValueError("multigammaln() needs a > (d - 1) / 2")
    return d * (d - 1) / 4 * math.log(math.pi) + sum(gammaln(floats - j / 2) for j in range(d))


@_special
def expit(x):
    small = np.exp(np.where(x >= 0, -x, x))
    return np.where(x >= 0, 1, small) / (1 + small)


@_special
def _logit(p):
    return np.log(p / (1 - p))


@_routine
def logsumexp(a, axis=None, b=None, keepdims=False):
    a = np.asarray(as_floats(a))
    counted = a if b is None else np.where(np.equal(b, 0), -np.inf, a)
    peak = np.max(counted, axis, keepdims=True, initial=-np.inf)
    shift = stop_gradient(np.where(np.isfinite(peak), peak, 0))
    terms = np.exp(a - shift)
    if b is None:  # The peak's own term is 1, to which small ones cannot be added.
        count = np.sum(a == shift, axis, keepdims=True).astype(a.dtype)
        log = np.log1p(np.sum(terms - (a == shift), axis, keepdims=True) + (count - 1))
    else:  # A weight of zero still has a slope, but must not meet an infinity.
        terms = np.multiply(b, np.where(np.equal(b, 0) & ~np.isfinite(terms), 0, terms))
        is_peak = a == shift
        large = np.sum(np.where(is_peak, terms, 0), axis, keepdims=True)
        log = _log_of_sum(large, np.sum(np.where(is_peak, 0, terms), axis, keepdims=True))
    return np.sum(log + shift, axis, keepdims=keepdims)


@exact
def _log_of_sum(large, small):
    total = large + small
    lost = np.where(abs(small) < abs(large), ((large - total) + small) / total, 0)
    return np.log(total) + stop_gradient(np.where(np.isfinite(lost), lost, 0))


@_routine
def _softmax(x, axis=None):
    weights = np.exp((x := np.asarray(x)) - np.max(x, axis, keepdims=True))
    return weights / np.sum(weights, axis, keepdims=True)


@_routine
def _log_softmax(x, axis=None):
    peak = np.max(x := np.asarray(x), axis, keepdims=True)
    lowered = x - np.where(np.isfinite(peak), peak, 0)
    return lowered - np.log(np.sum(np.exp(lowered), axis, keepdims=True))


@_special
def _gamma(x):
    return elementwise(lambda z: math.nan if z < 0 and not z % 1 > 0 else math.gamma(z), x)


@_special
def betaln(a, b):
    return elementwise(_log_beta, a, b)


@shared
def _log_beta(a, b):
    """Two large logarithms would cancel, so Stirling's series gives their difference."""
    small, large = (a, b) if a < b else (b, a)
    total = small + large
    if not (large > 100 and total > 100):
        return math.lgamma(small) + math.lgamma(large) - math.lgamma(total)
    growth = (large - 0.5) * math.log1p(small / large) + small * (math.log(total) - 1)
    return math.lgamma(small) - growth - _stirling_rest(total) + _stirling_rest(large)


def _stirling_rest(x):
    return (1 / 12 - (1 / 360 - 1 / (1260 * x * x)) / (x * x)) / x


@_special
def xlogy(x, y):
    return at_each(_times_logarithm, x, np.log(y), np.isnan(y))


def _times_logarithm(x, log, is_nan):
    if x != 0 or is_nan or np.isfinite(log):
        return x * log
    return cast_like(_steep(x) if log > 0 else 0 - _steep(x), x * log)


def _steep(x):
    """At zero, this has the value and the slopes of `-x * log(x)`."""
    return raw_op("math.powf", x, cast_like(0.75, x))


@_special
def _log_expit(x):
    return -np.logaddexp(0, np.negative(x))


@_special
def xlog1py(x, y):
    return at_each(_times_logarithm, x, np.log1p(y), np.isnan(y))


@_special
def _entr(x):
    return np.where(x < 0, -np.inf, -xlogy(x, x))


@_special
def _rel_entr(x, y):
    is_near = (x < 2 * y) & (y < 2 * x)  # Two logarithms would cancel.
    log = np.where(is_near, np.log1p((x - y) / y), np.log(x) - np.log(y))
    value = np.where((x < 0) | (y < 0), np.inf, np.where(x == 0, xlogy(x, 0 * x), x * log))
    return np.where(np.isnan(x) | np.isnan(y), np.nan, value)


@_special
def _exprel(x):
    far = np.expm1(x) / np.where(x == np.inf, 1, x)
    return np.where(abs(x) < 1e-4, 1 + x * (1 / 2 + x * (1 / 6 + x / 24)), far)


@_special
def _beta(a, b):
    return np.exp(betaln(a, b)) * _gamma_sign(a) * _gamma_sign(b) * _gamma_sign(np.add(a, b))


def _gamma_sign(x):
    return elementwise(lambda z: -1.0 if z < 0 and z % 2 > 1 else 1.0, x)


@_routine
def _factorial(n):
    return elementwise(lambda k: 0.0 if k < 0 else math.gamma(k + 1), n)


@_routine
def _comb(N, k):
    return elementwise(_ways, N, k)


def _ways(n, k):
    if k < 0 or k > n:
        return 0.0
    ways = math.exp(-_log_beta(k + 1, n - k + 1)) / (n + 1)
    is_whole = n % 1 == 0 and k % 1 == 0 and ways < 1e12
    return ways + stop(np.rint(ways) - ways) if is_whole else ways


# Those below are computed for each float by a loop.


def _for_each_float(*names):
    def register(function):
        keys = (f"scipy.special.{name}" for name in names)
        replaces(*keys)(lambda *operands: elementwise(function, *operands))
        return shared(function)

    return register


@_for_each_float("psi")
def _digamma(x):
    if x <= 0 and x % 1 == 0:
        return math.copysign(math.inf, -x) if x == 0 else math.nan
    total = -math.pi / math.tan(math.pi * (x % 1)) if x < 0 else 0.0
    x = 1 - x if x < 0 else x
    while x < 16:
        total, x = total - 1 / x, x + 1
    r = 1 / (x * x)
    series = r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r * (1 / 240 - r / 132))))
    return total + math.log(x) - 1 / (2 * x) - series


@_for_each_float("erfcx")
def _erfcx(x):
    if x < 5:
        return math.exp(x * x) * math.erfc(x)
    fraction = x
    for k in range(30, 0, -1):
        fraction = x + k / 2 / fraction
    return 1 / (math.sqrt(math.pi) * fraction)


@_for_each_float("log_ndtr")
def log_ndtr(x):
    z = x / math.sqrt(2)
    return math.log1p(-math.erfc(z) / 2) if x > -1 else math.log(_erfcx(-z) / 2) - z * z


@_for_each_float("ndtri")
def ndtri(p):
    """Newton's method on the logarithm of the smaller tail."""
    if p == 0 or p == 1:
        return math.copysign(math.inf, p - 0.5)
    target = math.log(p if p < 0.5 else 1 - p)
    x = stop(1 - math.sqrt(-2 * target))
    for _ in range(8):
        x -= (log_ndtr(x) - target) * math.sqrt(math.pi / 2) * _erfcx(-x / math.sqrt(2))
    return x if p < 0.5 else -x


@_for_each_float("erfinv")
def _erfinv(y):
    x = math.copysign(1.0, -y) * ndtri((1 - y * math.copysign(1.0, y)) / 2) / math.sqrt(2)
    return x - (math.erf(x) - y) * math.sqrt(math.pi) / 2 * math.exp(x * x) if abs(y) < 0.5 else x


@shared
def _incomplete_gamma(a, x):
    """Both tails. The smaller is summed, as a series or a continued fraction."""
    if not (a >= 0 and x >= 0) or a == x == 0 or a == x == math.inf:
        return math.nan, math.nan
    if a == math.inf or x == math.inf:
        return float(x > a), float(x < a)
    # At zero, a logarithm would lose the slope of the power.
    power, log = (np.power(x, a), 0.0) if x == 0 else (1.0, a * math.log(x))
    scale, count = power * math.exp(log - x - math.lgamma(a + 1)), 120 + int(9 * math.sqrt(a))
    if x < a + 1:
        series = 1.0
        for k in range(count, 0, -1):
            series = 1 + series * x / (a + k)
        lower = scale * series
        if a == 0:
            lower += stop(1 - lower)
        return lower, 1 - lower
    fraction = 0.0
    for k in range(count, 0, -1):
        fraction = k * (k - a) / (x + 2 * k + 1 - a - fraction)
    upper = a * scale / (x + 1 - a - fraction)
    return 1 - upper, upper


@_for_each_float("gammainc")
def _gammainc(a, x):
    return _incomplete_gamma(a, x)[0]


@_for_each_float("gammaincc")
def _gammaincc(a, x):
    return _incomplete_gamma(a, x)[1]


def _mean_over_angles(integrand, count):
    """The midpoint rule on half a turn, which is exact for a short enough cosine series."""
    if not count < 1e8:
        return math.nan
    return sum(integrand(math.pi * (k + 0.5) / int(count)) for k in range(int(count))) / int(count)


@shared
def _far_bessel(order, x):
    """Hankel's expansion, for a large positive `x`."""
    term = total = 1 + 0j
    for k in range(1, 7):
        term *= 1j * (4 * order**2 - (2 * k - 1) ** 2) / (8 * k * x)
        total += term
    wave = cmath.rect(1, x) * cmath.rect(1, -math.pi * (order + 0.5) / 2)
    return math.sqrt(2 / math.pi / x) * (wave * total).real


@_for_each_float("j0")
def _j0(x):
    if abs(x) > 1000:
        return _far_bessel(0, abs(x))
    return _mean_over_angles(lambda t: math.cos(x * math.sin(t)), 20 + abs(x))


@_for_each_float("j1")
def _j1(x):
    if abs(x) > 1000:
        return _far_bessel(1, abs(x)) * math.copysign(1.0, x)
    return _mean_over_angles(lambda t: math.sin(x * math.sin(t)) * math.sin(t), 20 + abs(x))


@_for_each_float("i0e")
def _i0e(x):
    if math.isinf(x):
        return 0.0
    count = 16 + 5 * math.sqrt(abs(x))
    return _mean_over_angles(lambda t: math.exp(-2 * abs(x) * math.sin(t / 2) ** 2), count)


@replaces(np.i0, "scipy.special.i0")
def _i0(x):
    return elementwise(_smooth_i0, x)


@shared
def _smooth_i0(x):
    """The scaled function has a kink at zero."""
    if abs(x) < 1:
        return _mean_over_angles(lambda t: math.exp(x * math.cos(t)), 16)
    return math.exp(abs(x)) * _i0e(x)


@shared
def _elliptic(m):
    """Both complete integrals, by the arithmetic-geometric mean."""
    a, b, weight, lost = 1.0, math.sqrt(1 - m), 1.0, m / 2
    for _ in range(12):
        a, b, weight, lost = (
            (a + b) / 2,
            math.sqrt(a * b),
            2 * weight,
            lost + weight * (a - b) ** 2 / 4,
        )
    return (math.inf, 1.0) if m == 1 else (math.pi / (2 * a), math.pi / (2 * a) * (1 - lost))


@_for_each_float("ellipk")
def _ellipk(m):
    return _elliptic(m)[0]


@_for_each_float("ellipe")
def _ellipe(m):
    return _elliptic(m)[1]
