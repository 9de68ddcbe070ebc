"""Terms that tie in a minimum or a maximum share its derivative evenly, in IR and in Python."""

import functools
import math

import numpy as np
import pytest
import tanoak
from running import assert_close, compiled, on_both_backends

X = np.array([2.0, 0.0, 2.0, 0.0, 1.0, 2.0])
GREATEST, LEAST = (X == 2) / 3, (X == 0) / 2


def slopes(function, x, **options):
    """The gradient, which forward mode must confirm."""
    gradient = tanoak.grad(function, **options)(x)
    direction = np.cos(np.arange(x.size)).reshape(x.shape)
    _, tangent = tanoak.jit(lambda x, v: tanoak.jvp(function, (x,), (v,)), **options)(x, direction)
    assert tangent == pytest.approx(np.sum(gradient * direction))
    return gradient


def running_maximum(x):
    best = -math.inf
    for item in x:
        best = np.maximum(item, best)
    return best


def guarded_maximum(x):
    best, i = x[0], 1
    while i < len(x):
        if x[i] > 0.5:
            best = max(best, x[i])
        i += 1
    return best


def maximum_of_sums(x):
    best = np.float64(-math.inf)
    for i in range(len(x)):
        best = max(best, np.sum(x[i : i + 1]))
    return best


def maximum_that_is_recorded(x):
    best, seen = x[0], np.zeros(len(x))
    for i in range(1, len(x)):
        best = seen[i] = max(best, x[i])
    return seen[-1]


REDUCTIONS = {
    "max": (lambda x: np.max(x), GREATEST),
    "min": (lambda x: x.min(), LEAST),
    "ptp": (lambda x: np.ptp(x), GREATEST - LEAST),
    "nanmax": (lambda x: np.nanmax(np.where(x == 1, np.nan, x)), GREATEST),
    "two_axes": (lambda x: x.reshape(2, 3).T.max(), GREATEST),
    "axis": (lambda x: x.reshape(2, 3).max(axis=1).sum(), [0.5, 0, 0.5, 0, 0, 1]),
    "axis_then_all": (lambda x: x.reshape(2, 3).max(axis=1).max(), [0.25, 0, 0.25, 0, 0, 0.5]),
    "initial": (lambda x: np.max(x[1:], initial=x[0]), GREATEST),
    "where": (lambda x: np.min(x, where=np.arange(6) < 3, initial=x[3]), LEAST),
    "reduce": (lambda x: np.maximum.reduce(x), GREATEST),
    "accumulate": (lambda x: np.maximum.accumulate(x)[-1], GREATEST),
    "accumulate_columns": (
        lambda x: np.maximum.accumulate(np.stack((x, -x), 1))[-1].sum(),
        GREATEST - LEAST,
    ),
    "norm": (lambda x: np.linalg.norm(x, np.inf), GREATEST),
    "short": (lambda x: np.max(np.array([x[0], x[2], x[5]])), GREATEST),
    "loop": (running_maximum, GREATEST),
    "while": (guarded_maximum, GREATEST),
    "costly_terms": (maximum_of_sums, GREATEST),
    "recorded": (maximum_that_is_recorded, GREATEST),
    "functools": (lambda x: functools.reduce(np.minimum, x), LEAST),
    "builtin_of_two": (lambda x: min(x[1], x[3]), LEAST),
    "builtin_of_several": (lambda x: max(x[0], x[1], x[2], x[5]), GREATEST),
    "builtin_of_tuple": (lambda x: max((x[0], x[1], x[2], x[5])), GREATEST),
    "builtin_of_array": (lambda x: max(x), GREATEST),
    "builtin_of_generator": (lambda x: min(float(v) for v in x), LEAST),
    "builtin_with_key": (lambda x: max(x, key=abs), [1, 0, 0, 0, 0, 0]),
    "nested_calls": (lambda x: max(max(x[0], x[2]), x[5]), [0.25, 0, 0.25, 0, 0, 0.5]),
}


@pytest.mark.parametrize("name", REDUCTIONS)
def test_each_of_n_terms_that_tie_gets_an_equal_share(name):
    function, expected = REDUCTIONS[name]
    assert_close(slopes(function, X), list(expected))


def test_a_reduction_splits_under_fast_math():
    assert_close(slopes(lambda x: np.exp(x - 2).max(), X, fastmath=True), list(GREATEST))


@pytest.mark.parametrize(
    "x, shares", [([1, 3, 2], [0, 1, 0]), ([3, 1, 2], [1, 0, 0]), ([3, 1, 3], [0.5, 0, 0.5])]
)
def test_one_term_beats_the_initial_value_or_loses_or_ties(x, shares):
    def greatest(x):
        return np.max(x[1:] ** 2, initial=x[0] ** 2)

    x, shares = np.array(x, float), np.array(shares)
    assert_close(slopes(greatest, x), 6 * shares)
    assert_close(tanoak.hessian(greatest)(x), np.diag(2.0 * shares))


def test_infinite_terms_tie_too():
    assert_close(tanoak.grad(lambda x: np.max(x))(np.full(4, -np.inf)), [0.25] * 4)


def test_a_nan_takes_the_derivative_where_it_wins():
    x = np.array([1.0, np.nan, 1.0])
    assert_close(tanoak.grad(lambda x: np.max(x))(x), [0, 1, 0])
    assert_close(tanoak.grad(lambda x: max(x))(x), [0.5, 0, 0.5])


def test_the_second_derivative_is_the_mean_of_the_tied_terms():
    assert_close(tanoak.hessian(lambda x: np.max(x**3))(X), np.diag(12 * GREATEST))
    assert_close(tanoak.hessian(lambda x: max(x) ** 2)(X), 2 * np.outer(GREATEST, GREATEST))


def test_operands_that_tie_get_half_each():
    def each(x):
        return np.array([
            np.maximum(x, 0), np.fmin(x, 0), np.fmax(0, x), np.clip(x, 0, 1), np.clip(x, -1, 0),
            np.clip(0.0, x, 1), max(0, x), min(x, 0.0), x if x >= 0 else 0.0,
        ])  # fmt: skip

    assert_close(tanoak.jacobian(each)(0.0), [0.5] * 8 + [1])


def test_the_builtins_keep_their_values_under_differentiation():
    def both(a, b):
        return min(a, b), max(a, b), min([a, b, b]), max(a, b, b)

    primal = tanoak.jit(lambda a, b: tanoak.jvp(both, (a, b), (1.0, 1.0))[0])
    for a, b in [(0.0, -0.0), (-0.0, 0.0), (math.nan, 1.0), (1.0, math.nan)]:
        assert repr(primal(a, b)) == repr(both(a, b))


def test_the_stable_cross_entropy_at_zero_logits():
    def loss(z):
        return np.sum(np.maximum(z, 0) - z * np.array([0.0, 1.0]) + np.log1p(np.exp(-np.abs(z))))

    assert_close(slopes(loss, np.zeros(2)), [0.5, -0.5])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.logaddexp(x[0], x[1]),
        lambda x: np.logaddexp.reduce(x),
        lambda x: x.max() + np.log(np.sum(np.exp(x - x.max()))),
    ],
)
def test_a_log_sum_exp_is_smooth_at_a_tie(function):
    assert_close(tanoak.grad(function)(np.ones(2)), [0.5, 0.5])
    assert_close(tanoak.hessian(function)(np.ones(2)), [[0.25, -0.25], [-0.25, 0.25]])


def test_sorting_keeps_symmetric_functions_right_at_ties():
    assert_close(tanoak.hessian(lambda x: np.sum(np.sort(x) ** 2))(X), 2 * np.eye(6))


def test_a_perfect_correlation_keeps_its_curvature():
    def correlation(t):
        x = np.array([-1.0, 0.0, 1.0])
        return np.corrcoef(x, x + t * np.array([1.0, -2.0, 1.0]))[0, 1]  # 1 / sqrt(1 + 3 t**2)

    assert tanoak.hessian(correlation)(0.0) == pytest.approx(-3)


LOOP = """%y = scf.for %i = %c0 to %c6 step %c1 iter_args(%best = %low) -> (f64) {{
  %term = tensor.extract %x[%i] : tensor<6xf64>
  %next = {} : f64
  scf.yield %next : f64
}} {}"""

IN_IR = {
    "for": LOOP.format("arith.maximumf %best, %term", ""),
    "swapped": LOOP.format("arith.maxnumf %term, %best", ""),
    "checkpoint": LOOP.format("arith.maximumf %best, %term", "{ad.checkpoint}"),
    "parallel": """%y = scf.parallel (%i) = (%c0) to (%c6) step (%c1) init (%low) -> f64 {
      %term = tensor.extract %x[%i] : tensor<6xf64>
      scf.reduce(%term : f64) {
      ^bb0(%a: f64, %b: f64):
        %best = arith.maximumf %a, %b : f64
        scf.reduce.return %best : f64
      }
    }""",
    "affine": """%y = affine.parallel (%i) = (0) to (6) reduce ("maximumf") -> f64 {
      %term = tensor.extract %x[%i] : tensor<6xf64>
      affine.yield %term : f64
    }""",
    "linalg": """%start = tensor.from_elements %low : tensor<f64>
    %best = linalg.reduce { arith.maximumf } ins(%x : tensor<6xf64>) outs(%start : tensor<f64>)
      dimensions = [0]
    %y = tensor.extract %best[] : tensor<f64>""",
    "pooling": """%image = tensor.expand_shape %x [[0, 1, 2, 3]] output_shape [1, 2, 3, 1]
      : tensor<6xf64> into tensor<1x2x3x1xf64>
    %window = tensor.empty() : tensor<2x3xf64>
    %start = tensor.splat %low : tensor<1x1x1x1xf64>
    %best = linalg.pooling_nhwc_max ins(%image, %window : tensor<1x2x3x1xf64>, tensor<2x3xf64>)
      outs(%start : tensor<1x1x1x1xf64>) -> tensor<1x1x1x1xf64>
    %y = tensor.extract %best[%c0, %c0, %c0, %c0] : tensor<1x1x1x1xf64>""",
}


@on_both_backends
@pytest.mark.parametrize("mode", ["gradient", "differentiate"])
@pytest.mark.parametrize("form", IN_IR)
def test_a_reduction_in_ir_splits_evenly(form, mode, backend):
    source = f"""func.func @f(%x: tensor<6xf64>) -> f64 {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c6 = arith.constant 6 : index
      %low = arith.constant -1.0 : f64
      {IN_IR[form]}
      func.return %y : f64
    }}"""
    assert_close(compiled(source, "f", backend, **{mode: "x"})(X), list(GREATEST))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_terms_of_a_scattered_maximum_share_evenly(dtype):
    def segment_maxima(x, segments):
        best = np.full(3, -np.inf, x.dtype)
        np.maximum.at(best, segments, x)
        return best[0] + best[1]

    x, segments = np.array([0, 0, 2, 5, 2, 2, 1], dtype), np.array([0, 0, 0, 1, 0, 0, 1])
    value, slope = tanoak.value_and_grad(segment_maxima)(x, segments)
    assert value == 7
    np.testing.assert_allclose(slope, [0, 0, 1 / 3, 1, 1 / 3, 1 / 3, 0], rtol=1e-6)
