"""Special and distribution functions: SciPy's values, and slopes against differences."""

import math
import os
import subprocess
import sys
import warnings

import numpy as np
import pytest
import tanoak
from both_ways import agreeing
from numpy.testing import assert_allclose
from scipy import special as s
from scipy import stats


def differences(function, x, h=1e-3):
    """Of the fourth order, with the axis of `x` last."""

    def by(e):
        near, far = (function(x + k * e) - function(x - k * e) for k in (1, 2))
        return (8 * near - far) / (12 * h)

    return np.stack([by(e) for e in h * np.eye(len(x))], -1)


def smooth(*points):
    """Turn a function of three floats into a test of its values and of their slopes."""

    def make_test(function):
        def results(v):
            return np.array(function(v[0], v[1], v[2]))

        def test():
            for v in map(np.array, points):
                for direction, slopes in zip(np.eye(3), differences(results, v).T, strict=True):
                    values, found = tanoak.jvp(results, (v,), (direction,))
                    assert_allclose(values, results(v), 1e-11)
                    assert_allclose(found, slopes, 1e-6, 1e-9)

        return test

    return make_test


POINTS = (1.3, 2.6, 0.35), (7.2, 0.6, 0.8)


@smooth(*POINTS, (150.2, 0.6, 0.8))
def test_gamma_functions(a, b, p):
    return [
        *(s.gamma(b), s.gammaln(a), s.loggamma(a), s.rgamma(b), s.rgamma(-p), s.psi(a), s.psi(-b)),
        *(s.beta(a, b), s.betaln(a, b), s.poch(a, b), s.binom(a + b, b), s.binom(3 + p - 0.35, 5)),
        *(s.zeta(1 + b), s.zeta(p - 0.5), s.zeta(-3 * b), s.zeta(1 + b, a), s.zetac(1 + b)),
        *(s.polygamma(2, b), s.factorial(b), s.comb(a + b, b), s.perm(a + b, b), s.sindg(a)),
    ]


@smooth(*POINTS, (150.2, 131.0, 0.52))
def test_incomplete_functions(a, b, p):
    return [
        *(s.gammainc(a, b), s.gammaincc(b, a), s.gammaincinv(a, p), s.gammainccinv(a, p)),
        *(s.chdtr(a, b), s.chdtrc(a, b), s.chdtri(a, p), s.gdtr(p, a, b), s.pdtr(2, b)),
        *(s.betainc(a, b, p), s.betaincc(b, a, p), s.betaincinv(a, b, p), s.betainccinv(a, b, p)),
        *(s.stdtr(a, p), s.stdtr(b, -a), s.stdtrit(a, p), s.bdtr(2, 5, p), s.nbdtrc(2, 5, p)),
        *(s.fdtr(a, b, p), s.fdtrc(a, b, 2 * p), s.fdtri(a, b + 2, p)),
    ]


@smooth(*POINTS, (70.0, 0.6, 0.8))
def test_bessel_functions(a, b, p):
    return [
        *(s.jv(1.5, a), s.yv(0.3, a), s.iv(2, b), s.kv(0.7, b), s.yn(2, a), s.kn(0, b), np.i0(b)),
        *(s.j0(a), s.j1(b), s.y0(a), s.y1(a), s.i1(b), s.k0(b), s.k1(b), s.jvp(1, b, 2)),
        *(s.i0e(-a), s.i1e(-a), s.k0e(a), s.k1e(a), s.ive(2.5, a), s.kve(2.5, a), s.yve(1, a)),
        *(s.spherical_jn(1, -b), s.spherical_yn(0, b), s.spherical_in(2, b, True)),
        *(s.spherical_kn(1, b), *s.airy(-b)),
    ]


@smooth(*POINTS, (11.0, 0.6, 0.2))
def test_integrals(a, b, p):
    return [
        *(s.erfcx(a), s.erfi(p), s.dawsn(a), s.erfinv(p), s.erfcinv(p), s.ndtri(p), s.ndtr(b)),
        *(s.log_ndtr(-a), s.log_ndtr(b), s.ndtri_exp(-b), s.owens_t(b, p), *s.fresnel(b)),
        *(s.voigt_profile(a, b, p), s.exp1(b), s.expi(b), s.expn(0, b), s.expn(3, b), s.spence(b)),
        *(*s.sici(-a), *s.shichi(b), s.ellipk(p), s.ellipe(p), s.ellipkm1(p), s.elliprf(a, b, p)),
        *(s.ellipkinc(a, p), s.ellipeinc(a, p), *s.ellipj(b, p)),
    ]


@smooth(*POINTS)
def test_hypergeometric_functions(a, b, p):
    return [
        *(s.hyp0f1(1.5, a), s.hyp1f1(2, 3.5, -a), s.hyp2f1(1, 0.5, 2, p), s.hyperu(1.5, 2, b)),
        *(s.eval_jacobi(3, 0.5, 1, p), s.eval_gegenbauer(3, 0.7, p), s.eval_laguerre(3, a)),
        *(s.eval_genlaguerre(2, 0.5, a), s.eval_hermite(3, b), s.eval_hermitenorm(0, b)),
        *(s.eval_legendre(4, p), s.eval_legendre(-3, p), s.eval_legendre(2.5, p)),
        *(s.eval_chebyt(3, p), s.eval_chebyu(-4, p), s.eval_chebyc(3, p), s.eval_chebys(3, p)),
        *(s.eval_sh_legendre(2, p), s.eval_sh_chebyt(2, p), s.eval_sh_chebyu(2, p)),
        *(s.exprel(-a), s.exprel(b), s.boxcox(a, b), s.boxcox1p(a, p), s.inv_boxcox(a, b)),
        *(s.inv_boxcox1p(a, p), s.wrightomega(a), s.lambertw(a).real, s.lambertw(-p / 3, -1).real),
        *(s.logit(p), s.kl_div(a, b), s.huber(b, a), s.pseudo_huber(b, a), s.cosm1(a), s.exp10(p)),
    ]


@smooth(POINTS[0], (-1.2, -0.6, 0.8))
def test_complex_operands(a, b, p):
    z = complex(a, b)
    values = np.array(
        [
            *(
                s.gamma(z),
                s.psi(z),
                s.erf(z),
                s.wofz(z),
                s.wofz(9 * z),
                s.lambertw(z, 1),
                s.exp1(z),
            ),
            *(s.jv(1.5, z), s.jve(1, z), s.ive(1, z), s.kve(1, z), s.hankel1(0, p), s.zeta(z)),
            *(s.hankel2e(1, z), s.spherical_jn(2, z), s.airy(z)[1], s.eval_legendre(3, z)),
        ]
    )
    return np.concatenate((values.real, values.imag)) / np.exp(2 * abs(b))


@smooth(*POINTS)
def test_distribution_functions(a, b, p):
    return [
        *(stats.t.cdf(p, a), stats.t.isf(p, df=a, scale=b), stats.beta.sf(p, a, b)),
        *(stats.f.logcdf(p, a, b), stats.f.isf(p, a, b + 2), stats.f.pdf(p, a, b)),
        *(stats.gamma.ppf(p, a, 1, b), stats.chi2.sf(b, a), stats.chi2.logpdf(b, a)),
        *(stats.expon.cdf(a, scale=b), stats.poisson.cdf(2, b), stats.binom.sf(2, 5, p)),
    ]


@agreeing((np.array([-np.inf, -1, 0, 0.5, 1, 7, np.inf, np.nan]),))
def test_distributions_at_their_edges(x):
    return (
        *(stats.beta.cdf(x, 2, 3), stats.beta.ppf(x, 2, 3), stats.t.sf(x, 3), stats.t.ppf(x, 3)),
        *(stats.norm.ppf(x), stats.gamma.sf(2, x), stats.binom.cdf(x, 5, 0.3)),
        *(stats.poisson.sf(x, 2), stats.f.cdf(x, 2, 3), s.zeta(x), s.zeta(2, x), s.polygamma(1, x)),
    )


@agreeing((np.array([[0.5], [2]], np.float32), np.arange(3, dtype=np.int8)))
def test_ufuncs_broadcast_and_choose_scipys_dtypes(x, n):
    out = np.zeros((2, 3))
    s.jv(n, x, out=out)
    return out, s.jv(n, x), s.eval_legendre(n, x), s.gammaln(x), s.erf(n), s.expit(x), s.airy(x)


def test_reverse_mode_and_second_derivatives():
    def total(v):
        a, b, p = v[0], v[1], v[2]
        return s.stdtr(a, p - 0.35) * s.ive(1.5, complex(p, b)).imag

    v, slope = np.array(POINTS[0]), tanoak.grad(total)
    assert_allclose(slope(v), differences(total, v), 1e-8)
    assert_allclose(tanoak.hessian(total)(v), differences(slope, v), 1e-7, 1e-10)


def test_orders_on_a_tape_are_not_taken_for_variables():
    def total(x, orders):
        for order in orders:
            x = x + s.jv(order / 2, x)
        return x

    orders = np.array([1.0, 3.0])
    expected = differences(lambda v: tanoak.grad(total)(v[0], orders), np.array([0.7]))
    assert tanoak.hessian(total)(0.7, orders) == pytest.approx(expected[0], 1e-8)


def test_high_derivatives_at_removable_singularities():
    def functions(x):
        return np.array(
            [s.exprel(x), np.i0(x), x * s.j1(x), np.sinc(x), s.ellipk(x), s.spherical_jn(0, x)]
        )

    def slope(function):
        return tanoak.jacobian(function, mode="forward")

    fourth = slope(slope(slope(slope(functions))))
    expected = [1 / 5, 3 / 8, -3 / 2, math.pi**4 / 5, 12 * math.pi * (35 / 128) ** 2, 1 / 5]
    for x in (0.0, 1e-20, -1e-9):
        assert_allclose(fourth(x), expected, 1e-8)


def test_slopes_where_closed_forms_cancel():
    def functions(x):
        return s.erfcx(x), s.dawsn(x), s.i0e(x), s.betaln(x, 0.5), np.i0(1 / x) * 1

    x, root = 1e12, math.sqrt(math.pi)
    expected = -1 / (root * x**2), -0.5 / x**2, -(x**-1.5) / (root * 8**0.5), -0.5 / x, -0.5 / x**3
    assert_allclose(tanoak.jvp(functions, (x,), (1.0,))[1], expected, 1e-10)


def test_a_derivative_with_no_formula_is_an_error_at_its_line():
    def bessel(order, x):
        return s.jv(order, x)

    for derivative in tanoak.grad(bessel), tanoak.grad(tanoak.grad(bessel, wrt=1)):
        with pytest.raises(tanoak.CompileError, match="no derivative by its first") as caught:
            derivative(1.5, 2.0)
        assert f":{bessel.__code__.co_firstlineno + 1}:" in str(caught.value)


def test_what_scipy_warns_of_or_raises_reaches_the_caller():
    compiled = tanoak.jit(lambda a, n: s.betainc(a, 1.0, 0.5) + s.yn(n, 1.0))
    with pytest.warns(RuntimeWarning, match="truncated"):
        compiled(1.0, 1.5)
    with pytest.raises(RuntimeWarning, match="truncated"), warnings.catch_warnings(action="error"):
        compiled(1.0, 1.5)
    assert compiled(1.0, 1.0) == pytest.approx(0.5 + s.y1(1.0))


def test_only_programs_that_need_scipy_import_it(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import math, sys, numpy as np, tanoak\n"
        "f = lambda x: math.lgamma(x[1]) + math.erf(x[1]) + np.sinc(np.sort(x)[1])\n"
        "tanoak.jit(f)(np.arange(200.0))\n"
        "assert 'scipy' not in sys.modules\n"
        "assert tanoak.jit(lambda x: np.i0(x))(0.0) == 1 and 'scipy' in sys.modules\n"
    )
    subprocess.run([sys.executable, script], check=True)


def test_a_cached_program_that_calls_scipy_needs_no_compiler(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import sys, numpy as np, scipy.fft, scipy.special, tanoak\n"
        "def f(x):\n"
        "    return scipy.special.j0(scipy.fft.dct(x))\n"
        "assert np.allclose(tanoak.jit(f)(np.ones(3)), f(np.ones(3)))\n"
        "print('xdsl' in sys.modules)\n"
    )
    environment = os.environ | {"TANOAK_CACHE_DIR": str(tmp_path / "cache")}
    outputs = [subprocess.check_output([sys.executable, script], env=environment) for _ in "12"]
    assert [each.strip() for each in outputs] == [b"True", b"False"]
