"""Hypergeometric functions, orthogonal polynomials, and other functions of an exponential."""

import numpy as np

from ...numpy.routines.ufuncs import at_each
from .special import public
from .table import special

# fmt: off
hyp0f1 = special("hyp0f1", None, lambda b, x: hyp0f1(b + 1, x) / b)
hyp1f1 = special("hyp1f1", None, None, lambda a, b, x: _times(a, hyp1f1(a + 1, b + 1, x) / b))
hyp2f1 = special("hyp2f1", None, None, None,
    lambda a, b, c, x: _times(a * b, hyp2f1(a + 1, b + 1, c + 1, x) / c))
hyperu = special("hyperu", None, None, lambda a, b, x: _times(-a, hyperu(a + 1, b + 1, x)))

jacobi = special("eval_jacobi", None, None, None,
    lambda n, a, b, x: _lower(n, (n + a + b + 1) / 2 * jacobi(n - 1, a + 1, b + 1, x)))
gegenbauer = special("eval_gegenbauer", None, None,
    lambda n, a, x: _lower(n, 2 * a * gegenbauer(n - 1, a + 1, x)))
laguerre = special("eval_genlaguerre", None, None,
    lambda n, a, x: _lower(n, -laguerre(n - 1, a + 1, x)))
special("eval_laguerre", None, lambda n, x: _lower(n, -laguerre(n - 1, 1.0, x)))
hermite = special("eval_hermite", None, lambda n, x: _times(2 * n, hermite(n - 1, x)))
hermitenorm = special("eval_hermitenorm", None, lambda n, x: _times(n, hermitenorm(n - 1, x)))
special("eval_legendre", None, lambda n, x: _legendre_slope(n, x))
special("eval_sh_legendre", None, lambda n, x: 2 * _legendre_slope(n, 2 * x - 1))
special("eval_chebyt", None, lambda n, x: _times(n, chebyu(n - 1, x)))
special("eval_chebyc", None, lambda n, x: _times(n, chebyu(n - 1, x / 2)))
special("eval_sh_chebyt", None, lambda n, x: _times(2 * n, chebyu(n - 1, 2 * x - 1)))
chebyu = special("eval_chebyu", None, lambda n, x: _chebyu_slope(n, x))
special("eval_chebys", None, lambda n, x: _chebyu_slope(n, x / 2) / 2)
special("eval_sh_chebyu", None, lambda n, x: 2 * _chebyu_slope(n, 2 * x - 1))

exprel = special("exprel", lambda x, y: _exprel_slope(x, y))
special("boxcox", lambda x, p: np.power(x, p - 1), lambda x, p, y: _boxcox_slope(np.log(x), p, y))
special("boxcox1p",
    lambda x, p: np.power(1 + x, p - 1), lambda x, p, y: _boxcox_slope(np.log1p(x), p, y))
special("inv_boxcox",
    lambda y, p, x: np.power(x, 1 - p),
    lambda y, p, x: -_boxcox_slope(np.log(x), p, y) * np.power(x, 1 - p))
special("inv_boxcox1p",
    lambda y, p, x: np.power(1 + x, 1 - p),
    lambda y, p, x: -_boxcox_slope(np.log1p(x), p, y) * np.power(1 + x, 1 - p))
special("wrightomega", lambda x, y: y / (1 + y))
_branch = special("lambertw", lambda z, k, tol, w: np.exp(-w) / (1 + w), None, None, is_ufunc=False)
# fmt: on

# These have values alone.
for _name in ("ber", "bei", "ker", "kei", "berp", "beip", "kerp", "keip", "kolmogorov", "kolmogi"):
    special(_name, None)
for _name in ("struve", "modstruve"):
    special(_name, None, None)
for _name in ("lpmv", "nctdtr", "chndtr", "wright_bessel"):
    special(_name, None, None, None)


def _times(factor, function):
    """A factor of zero ends a polynomial, and beyond it the function need not be defined."""
    return 0.0 if factor == 0 else factor * function


def _lower(n, slope):
    return 0.0 if n == 0 else slope


def _legendre_slope(n, x):
    degree = -n - 1 if n < -0.5 else n
    return _lower(degree, gegenbauer(degree - 1, 1.5, x))


def _chebyu_slope(n, x):
    degree = -n - 2 if n < -1 else n
    return _lower(degree * (degree + 1), (-2 if n < -1 else 2) * gegenbauer(degree - 1, 2.0, x))


def _exprel_slope(x, y):
    if abs(x) < 2:
        return hyp1f1(2.0, 3.0, x) / 2
    return y * (1 - 1 / x) + 1 / x if x > 0 else (np.exp(x) - y) / x


def _boxcox_slope(log, p, y):
    """By the power `p`, where `y` is `expm1(p * log) / p`."""
    if abs(p * log) < 2:
        return log * log * hyp1f1(2.0, 3.0, p * log) / 2
    return (_times(np.exp(p * log), log) - y) / p


@public
def _lambertw(z, k=0, tol=1e-8):
    return at_each(lambda z, k, tol: _branch(complex(z), int(k), float(tol)), z, k, tol)
