"""`scipy.stats` against SciPy, and its slopes against finite differences."""

from dataclasses import dataclass

import numpy as np
import pytest
import tanoak
from both_ways import agree, agreeing, check_gradient
from numpy.testing import assert_allclose
from scipy import special, stats
from tanoak.library.scipy.routines import continuous, discrete, distributions, gamma, incomplete
from tanoak.library.scipy.routines.distributions import FAMILIES, METHODS
from tanoak.library.scipy.routines.table import SPECIALS

POINTS = np.array([-4, -1, -0.3, 0, 0.2, 0.9, 1, 1.5, 2, 3, 5, np.nan])
LEVELS = np.array([-0.1, 0, 1e-4, 0.3, 0.5, 0.99, 1, np.nan])
SHAPES = {
    "truncnorm": [(-1, 2), (3, 40), (2, 1)],
    "loguniform": [(0.2, 3), (0, 3)],
    "reciprocal": [(0.2, 3)],
    "genextreme": [(0,), (0.004,), (0.4,), (-0.3,)],
    "genpareto": [(0,), (0.3,), (-0.5,)],
    "skewnorm": [(-2,), (0.5,)],
    "hypergeom": [(20, 7, 12), (5, 7, 1)],
    "randint": [(-1, 4), (3, 3)],
    **{name: [(0.3,), (1.5,)] for name in ("bernoulli", "geom", "logser", "triang")},
    **{name: [(5, 0.3), (2.5, 1), (3, 1.2)] for name in ("binom", "nbinom")},
}


@pytest.fixture
def scipys_primitives(monkeypatch):
    """Lets the table run under CPython, since to compile each formula would take minutes."""
    for module in (continuous, discrete, distributions, gamma, incomplete):
        for name in SPECIALS.keys() & vars(module).keys():
            monkeypatch.setattr(module, name, getattr(special, name))
    for module in (continuous, distributions):
        monkeypatch.setattr(module, "at_each", lambda f, *operands: np.vectorize(f)(*operands))
    monkeypatch.setattr(discrete, "zeta", special.zeta)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", FAMILIES)
def test_the_formulas_of_each_family(name, scipys_primitives):
    row, theirs = FAMILIES[name], getattr(stats, name)
    assert ", ".join(row.shapes) == (theirs.shapes or "")
    usual = [shapes[: len(row.shapes)] for shapes in [(5, 6.5, 2), (0.7, 1.5, 2), (-1, 1, 1)]]
    for shapes in SHAPES.get(name, dict.fromkeys(usual)):
        place = (1,) if row.is_discrete else (-1, 2)
        ours = distributions.distribution(row, *(*place, 1)[:2], *shapes)
        for method in (each for each in METHODS if row.has(each) and hasattr(theirs, each)):
            at = [LEVELS if method in ("ppf", "isf") else 0.9 if method == "interval" else POINTS]
            at = [] if method in ("mean", "var", "std", "entropy", "median") else at
            expected = getattr(theirs, method)(*at, *shapes, *place)
            if row.is_discrete and method == "logcdf":  # SciPy skips its check at the top end.
                expected = np.where(ours.is_valid, expected, np.nan)
            found = getattr(ours, method)(*at)
            assert_allclose(found, expected, 1e-7, 1e-14, err_msg=f"{method} at {shapes}")


@agreeing((POINTS, 0.4, 2), (POINTS, -1.0, 2), (POINTS, 0.4, 0))
def test_compiled_families_outside_their_support_and_with_invalid_parameters(x, shape, scale):
    return (
        *(stats.uniform.logpdf(x, 0, scale), stats.halfcauchy.cdf(x, scale=scale)),
        *(stats.weibull_min.sf(x, c=shape), stats.genextreme.ppf(x, shape, 1, scale)),
        *(stats.invgamma.pdf(x, shape), stats.nbinom.logpmf(x, 2.5, shape, loc=scale)),
        *(stats.gamma.std(shape, [0, 1], scale), stats.pareto(shape, scale=scale).mean()),
    )


def test_slopes_at_infinite_bounds_and_at_a_shape_of_zero():
    def likelihood(p):
        mu, sigma, shape = p
        x = np.array([0.1, 0.7, 2.0])
        bounded = stats.truncnorm(-mu / sigma, (np.inf - mu) / sigma, mu, sigma)
        bins = np.diff(stats.norm.cdf([-np.inf, 0, np.inf], mu, sigma))
        return np.sum(bounded.logpdf(x) + stats.genextreme.logpdf(x, shape, mu)) + bins[1]

    check_gradient(likelihood, (0.3, 1.2, 0.0))


COVARIANCE = np.array([[2, 0.3], [0.3, 1]])
PRIORS = {"rate": stats.gamma(2, scale=3), "offset": stats.norm(0, 2), "tilt": stats.norm(0.5, 1)}
JOINT = stats.multivariate_normal([1, 0], COVARIANCE)


@dataclass
class Model:
    weights: np.ndarray
    priors: list


def test_frozen_distributions_from_outside_are_constants():
    def log_prior(model, named):
        total = sum(prior.logpdf(w) for prior, w in zip(model.priors, model.weights, strict=True))
        total += sum(PRIORS[name].logpdf(x * model.weights[0]) for name, x in named.items())
        return total + JOINT.logpdf(model.weights[:2]) * JOINT.mean[0]

    model = Model(np.array([0.3, 0.5, 0.9]), [stats.norm(0, 2), stats.norm(1.0, 3), stats.expon()])
    named = {"tilt": 0.2, "rate": 1.5}
    check_gradient(log_prior, model, named)
    model.priors[0] = stats.norm(4, 5)
    check_gradient(log_prior, model, named)


def test_a_frozen_distribution_is_handed_back_to_python():
    def chosen(mu):
        prior = stats.laplace(mu, scale=2) if mu > 0 else stats.poisson(-mu)
        return prior, hasattr(prior, "logpmf")

    for mu, expected in [(1.0, (8, False)), (-3.0, (3, True))]:
        prior, is_discrete = tanoak.jit(chosen)(mu)
        assert (prior.var(), is_discrete) == expected


def test_distributions_of_vectors_and_matrices():
    def total(v):
        shares, cov = special.softmax(v), COVARIANCE + np.outer(v[:2], v[:2])
        return (
            stats.dirichlet(4 * v).logpdf(shares[:2])
            + stats.multinomial.logpmf([1, 0, 3], 4, shares)
            + np.sum(stats.multivariate_t.logpdf(COVARIANCE, v[1:], cov, df=3 + v[0]))
            + stats.invwishart.logpdf(cov, 4 + v[2], COVARIANCE)
        )

    check_gradient(total, np.array([0.1, 0.2, 0.3]))


def test_shares_outside_the_simplex_raise():
    shares = [(np.array(each),) for each in ([0.5, 0.5], [0.5, 0.6], [0.0, 1.0], [1.0, 0.0])]
    agree(lambda x: stats.dirichlet.logpdf(x, [0.5, 1]), *shares)


def test_a_draw_has_scipys_stream_and_slopes_by_location_and_scale():
    def total(p):
        first = stats.t.rvs(3, p[0], p[1], size=2)
        return np.sum(first) + stats.gamma(2.5, scale=p[1]).rvs() * stats.poisson(3).rvs()

    np.random.seed(1)
    noise, factor = np.sum(stats.t.rvs(3, size=2)), stats.gamma.rvs(2.5) * stats.poisson.rvs(3)
    following = np.random.random()
    np.random.seed(1)
    value, slope = tanoak.value_and_grad(total)((0.5, 2.0))
    assert_allclose([value, *slope], [1 + 2 * (noise + factor), 2, noise + factor])
    assert np.random.random() == following
