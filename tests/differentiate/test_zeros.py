"""Where a zero meets an infinite slope, a derivative is right or NaN, and most often right."""

import cmath
import math
from itertools import product

import numpy as np
import pytest
import tanoak
from numpy.linalg import norm
from running import compiled, on_both_backends
from scipy import special
from scipy.spatial.distance import cdist

INF, ORIGIN, EYE = math.inf, [0.0, 0.0], np.eye(2)
MATRIX, MASK = np.array([[2.0, 1.0], [1.0, 3.0]]), np.array([[0.0, 1.0], [0.0, 2.0]])


def derivative(function, modes, point, **options):
    """`modes` has an initial for each order, the innermost first."""
    for mode in modes:
        function = tanoak.jacobian(function, mode={"f": "forward", "r": "reverse"}[mode], **options)
    return np.asarray(function(np.array(point, float)[()]))


def hessian_by_sweeps(function, mode, point):
    """As `jacobian` takes two seeds. That also compiles sweeps of eight, which would not run."""
    slope, x = tanoak.grad(function), np.array(point, float)[()]
    units = np.eye(x.size).reshape(-1, *x.shape)
    if mode == "forward":
        return np.squeeze([tanoak.jvp(slope, (x,), (unit,))[1] for unit in units]).T
    return np.squeeze([tanoak.vjp(slope, (x,), unit)[1][0] for unit in units])


def assert_right(got, want):
    np.testing.assert_allclose(got, want, atol=1e-12)


def assert_right_or_nan(got, want):
    assert_right(np.where(np.isnan(got), want, got), want)


def matern(x):
    r = np.sqrt(3 * np.sum(x * x))
    return (1 + r) * np.exp(-r)


def cross_entropy(z):
    return np.sum(np.maximum(z, 0) - z * np.array([0.0, 1.0]) + np.log1p(np.exp(-np.abs(z))))


def lengths(points, depth):
    """A recursive function is not inlined."""
    return norm(points, axis=1) if depth == 0 else lengths(points, depth - 1) / 2


# The function, the point, and its Hessian.
SMOOTH = {
    "norm": (lambda x: norm(x) ** 2, ORIGIN, 2 * EYE),
    "cube of a norm": (lambda x: norm(x) ** 3, ORIGIN, 0 * EYE),
    "two norms": (lambda x: 0.5 * norm(x) * norm(x), ORIGIN, EYE),
    "scaled norm": (lambda x: np.exp(-((norm(x) / 2) ** 2)), ORIGIN, -EYE / 2),
    "complex abs": (lambda x: abs(complex(x[0], 2 * x[1])) ** 2, ORIGIN, np.diag([2, 8])),
    "std": (lambda x: np.square(np.std(x)), ORIGIN, EYE - 0.5),
    "dist": (lambda x: math.dist((x[0], x[1], x[0]), (0, 0, 0)) ** 2.0, ORIGIN, np.diag([4, 2])),
    "stored": (lambda x: np.sum(cdist(x[:, None], x[:, None])[::-1] ** 2), ORIGIN, 8 * EYE - 4),
    "returned": (lambda x: np.sum(lengths(x[None], len(x)) ** 2), ORIGIN, EYE / 8),
    "nearest": (lambda x: np.min(norm(x - MASK * [[0], [1]], axis=1)) ** 2, ORIGIN, 2 * EYE),
    "cross-entropy": (cross_entropy, ORIGIN, EYE / 4),
    "formula in abs": (lambda x: (1 + abs(x)) * np.exp(-abs(x)), 0, -1),
    "abs of a square": (lambda x: abs(x * x), 0, 2),
    "guarded": (lambda x: np.sum(np.where(x > 0, np.cos(np.sqrt(x)), x * x)), 0, 2),
    "overflow": (lambda x: 1 / (1 + np.exp(-x)), -800, 0),
    "diagonal": (
        lambda x: np.sum(np.exp(-cdist(x[:, None] ** 2, x[:, None] ** 2))),
        [1, 2],
        np.array([[12, -16], [-16, 28]]) * math.exp(-3),
    ),
}


@pytest.mark.parametrize("mode", ["forward", "reverse"])
@pytest.mark.parametrize("name", SMOOTH)
def test_a_second_derivative_is_right(name, mode):
    function, point, hessian = SMOOTH[name]
    assert_right(hessian_by_sweeps(function, mode, point), hessian)


# The function, the point, and its gradient.
CANCELLED = {
    "square of a root": (lambda x: np.sqrt(x) * np.sqrt(x), 0, 1),
    "smooth factor": (lambda x: x * np.sqrt(x), 0, 0),
    "power of a root of abs": (lambda x: np.sqrt(abs(x)) ** 4, 0, 0),
    "signed power": (lambda x: x * np.sqrt(abs(x)), 0, 0),
    "flat power of abs": (lambda x: np.sum(np.abs(x) ** (3 / len(x))), ORIGIN, ORIGIN),
    "flat power of a norm": (lambda x: norm(x) ** (3 / len(x)), ORIGIN, ORIGIN),
    "norm of abs": (lambda x: np.sqrt(np.sum(np.abs(x) ** 2)), ORIGIN, ORIGIN),
    "shifted kinks": (lambda x: np.sqrt(abs(x[0]) + norm(x) + len(x)), ORIGIN, ORIGIN),
    "shifted norm": (lambda x: np.sqrt(norm(x) + len(x)), ORIGIN, ORIGIN),
    "other variable": (lambda x: x[0] * np.sqrt(x[1]), ORIGIN, ORIGIN),
    "norm": (lambda x: np.sqrt(x @ MATRIX @ x) + norm(x, 3), ORIGIN, ORIGIN),
    "Matern": (matern, ORIGIN, ORIGIN),
    "zero column": (lambda x: np.sum((MASK @ np.sqrt(x)) ** 2), [0, 4], [0, 5]),
    "bump": (lambda x: np.exp(-1 / (x * x)), 0, 0),
    "circle": (lambda x: np.sqrt(1 - x * x), 1, -INF),
    "entropy": (special.entr, 0, INF),
    "entropy of a square": (lambda x: special.entr(x * x), 0, 0),
    "relative entropy": (lambda x: special.rel_entr(x, 0.5) + special.xlogy(0.0, x), 0, -INF),
}


@pytest.mark.parametrize("mode", "fr")
@pytest.mark.parametrize("name", CANCELLED)
def test_a_first_derivative_is_right(name, mode):
    function, point, gradient = CANCELLED[name]
    assert_right(derivative(lambda x: function(x), mode, point), gradient)


@tanoak.rule(
    jvp=lambda x, t: (np.sqrt(x), t * 0.5 / np.sqrt(x)), vjp=lambda x, s: (s * 0.5 / np.sqrt(x),)
)
def ruled_root(x):
    return np.sqrt(x)


def stepped(x):
    state = np.sqrt(x)
    for _ in range(len(x)):
        state = np.cos(state)
    return state[0]


def threaded(x):
    root, total = np.sqrt(x[0]), 0.0
    for i in tanoak.prange(len(x)):
        total += np.cos(root * (i + 1))
    return total


# The function, the point, and its derivative of some order.
UNDECIDED = {
    "focusing": (lambda k: cmath.cos(2 * cmath.sqrt(k)).real, 0, -2),
    "cube root": (lambda x: np.cbrt(x**3), 0, 1),
    "cancellation before": (lambda x: (x - np.sin(x)) ** (1 / 3), 0, 6 ** (-1 / 3)),
    "cancellation after": (lambda x: (1 + np.sqrt(x)) * np.exp(-np.sqrt(x)), 0, -0.5),
    "mixture": (lambda w: special.logsumexp(np.log(w)), [0, 1], [1, 1]),
    "parallel resistors": (lambda x: 1 / (1 / x + 0.5), 0, 1),
    "polar": (lambda x: np.hypot(x, 2 * x) * np.cos(np.arctan2(2 * x, x)), 0, 1),
    "underflow": (lambda x: np.log(1 / (1 + np.exp(-x))), -800, 1),
    "matrix": (lambda x: np.cos(MATRIX @ np.sqrt(x))[0], ORIGIN, [-2, -0.5]),
    "rule": (lambda x: np.cos(ruled_root(x)), 0, -0.5),
    "loop": (stepped, [0, 1], [math.sin(1) / 2, 0]),
    "threads": (threaded, ORIGIN, [-2.5, 0]),
}


@pytest.mark.parametrize("mode", "fr")
@pytest.mark.parametrize("name", UNDECIDED)
def test_a_first_derivative_is_never_a_plausible_zero(name, mode):
    function, point, gradient = UNDECIDED[name]
    assert_right_or_nan(derivative(function, mode, point), gradient)


# At the origin, each falls infinitely steeply and rises again.
CUSPS = {
    "root of abs": lambda x: np.sqrt(abs(x[0])),
    "power of abs": lambda x: np.sum(np.abs(x) ** (2 / 3)),
    "unknown power of abs": lambda x: np.sum(np.abs(x) ** (1 / len(x))),
    "root of a sum of abs": lambda x: np.sqrt(norm(x, 1)),
    "root by a logarithm": lambda x: np.exp(np.log(abs(x[0])) / 2),
    "cube root of a square": lambda x: np.cbrt(x[0] * x[0]),
    "power of squares": lambda x: np.sum(x * x) ** 0.25,
    "root of a norm": lambda x: np.sqrt(norm(x) / 2),
}


@pytest.mark.parametrize("mode", "fr")
@pytest.mark.parametrize("name", CUSPS)
def test_a_cusp_has_no_slope(name, mode):
    assert not np.isfinite(derivative(CUSPS[name], mode, ORIGIN)[0])


@pytest.mark.parametrize("fastmath", [False, True])
def test_a_matern_hessian_is_never_a_plausible_zero(fastmath):
    assert_right_or_nan(derivative(matern, "rf", ORIGIN, fastmath=fastmath), -3 * EYE)


@pytest.mark.parametrize("mode", "fr")
def test_one_pole_spoils_one_entry_of_a_jacobian(mode):
    jacobian = derivative(lambda x: np.cos(np.sqrt(x)) + np.cbrt(x**3), mode, [0, math.pi**2])
    assert_right_or_nan(jacobian[0, 0], 0.5)
    assert_right(jacobian.ravel()[1:], [0, 0, 1])


def test_a_long_float32_sum_keeps_a_vanishing_zero():
    def total(k, times):
        return np.sum(np.cos(np.sqrt(k) * times))

    slope = tanoak.grad(total)(np.zeros(1, np.float32), np.ones(10_000, np.float32))
    assert_right_or_nan(slope, [-5000])


def test_a_norm_keeps_its_value_when_it_is_squared():
    x = np.array([1.0, 1.0])
    value, slope = tanoak.value_and_grad(lambda x: np.sqrt(x[0] + x[1]) ** 2)(x)
    assert value == math.sqrt(2) ** 2 != 2
    assert_right(slope, [1, 1])


# The steps of a function of `%x`, and its first four derivatives at 0.
ROOT_OF_SQUARE = "%s = arith.mulf %x, %x : f64\n%r = math.sqrt %s : f64\n"
POWERS = {
    "square": (ROOT_OF_SQUARE + "%y = arith.mulf %r, %r : f64", [0, 2, 0, 0]),
    "fourth": (
        ROOT_OF_SQUARE + "%p = arith.constant 4.0 : f64\n%y = math.powf %r, %p : f64",
        [0, 0, 0, 24],
    ),
    "abs": ("%r = math.absf %x : f64\n%y = math.cos %r : f64", [0, -1, 0, 1]),
}
HIDDEN = {
    "root": (ROOT_OF_SQUARE + "%y = math.cos %r : f64", [0, -1, 0]),
    "root of a fourth power": (
        "%u = arith.mulf %x, %x : f64\n%s = arith.mulf %u, %u : f64\n%y = math.sqrt %s : f64",
        [0, 2, 0],
    ),
    "arc": (
        "%c = math.cos %x : f64\n%r = math.acos %c : f64\n%y = arith.mulf %r, %r : f64",
        [0, 2, 0],
    ),
}


def derivative_in_ir(body, requests, backend="interpreter"):
    source = f"func.func @d0(%x: f64) -> f64 {{\n{body}\nfunc.return %y : f64\n}}"
    for order, request in enumerate(requests):
        source += f"""
        func.func @d{order + 1}(%x: f64) -> f64 {{
          %d = ad.{request} @d{order}(%x) wrt [0] : (f64) -> f64
          func.return %d : f64
        }}"""
    return compiled(source, f"d{len(requests)}", backend)(0.0)


@on_both_backends
@pytest.mark.parametrize("name", POWERS)
def test_a_power_of_a_root_is_right_at_every_order(name, backend):
    body, slopes = POWERS[name]
    requests = ["gradient", "differentiate"] * 2
    assert [derivative_in_ir(body, requests[: k + 1], backend) for k in range(4)] == slopes


@pytest.mark.parametrize("name", HIDDEN)
def test_a_hidden_curvature_is_right_or_nan_in_every_nesting(name):
    body, slopes = HIDDEN[name]
    for order, slope in enumerate(slopes, 1):
        for requests in product(["gradient", "differentiate"], repeat=order):
            got = derivative_in_ir(body, requests)
            assert got == slope or (order > 1 and math.isnan(got)), requests
