"""Jacobians and Hessians whose seeds share a sweep, against hand calculation."""

from dataclasses import dataclass

import numpy as np
import pytest
import scipy.fft
import tanoak
from running import assert_close, module_of
from tanoak.api.running import executable
from tanoak.dialects.text import print_module
from tanoak.passes.optimize import batching

RANDOM = np.random.default_rng(0)

in_both_modes = pytest.mark.parametrize("mode", ["forward", "reverse"])


@pytest.fixture
def batched(monkeypatch):
    """For each loop over seeds that is compiled, whether it could be batched."""
    answers, analyse = [], batching.Variation

    def watched(*arguments):
        answers.append((variation := analyse(*arguments)).is_batchable)
        return variation

    monkeypatch.setattr(batching, "Variation", watched)
    monkeypatch.setenv("TANOAK_CACHE_DIR", "")
    return answers


def layers(x, a, b):
    return np.sin(b @ np.exp(a @ x))


@in_both_modes
def test_any_number_of_seeds_gives_each_its_own_column(mode, batched):
    slopes = tanoak.jacobian(layers, mode=mode)
    for n in (0, 1, 2, 3, 8, 9, 10, 11, 21):
        x, a, b = RANDOM.random(n), RANDOM.random((300, n)) / 30, RANDOM.random((n, 300)) / 50
        hidden = np.exp(a @ x)
        expected = np.cos(b @ hidden)[:, None] * (b * hidden) @ a
        np.testing.assert_allclose(slopes(x, a, b), expected, rtol=1e-11)
    assert batched and all(batched)


def test_the_hessian_of_a_logistic_regression(batched):
    def loss(w, x):
        return np.sum(np.log1p(np.exp(x @ w)))

    w, x = RANDOM.normal(size=13), RANDOM.normal(size=(270, 13))
    p = 1 / (1 + np.exp(-x @ w))
    np.testing.assert_allclose(tanoak.hessian(loss)(w, x), x.T * (p * (1 - p)) @ x, rtol=1e-10)
    assert batched and all(batched)


@in_both_modes
def test_a_product_of_two_varying_matrices(mode, batched):
    a, eye = RANDOM.random((3, 3)), np.eye(3)
    expected = np.einsum("ik,lj->ijkl", eye, a) + np.einsum("ik,jl->ijkl", a, eye)
    assert_close(tanoak.jacobian(lambda a: a @ a, mode=mode)(a), expected)
    assert batched and all(batched)


def test_each_kind_of_result_has_blocks_shaped_like_the_array():
    def f(a):
        return a[0, 1] * 2, [3 * a[1, i] for i in range(2)], {"rows": [a[0]]}, a.astype(np.float32)

    number, items, table, narrow = tanoak.jacobian(f)(np.ones((2, 2)))
    eye = np.eye(4).reshape(2, 2, 2, 2)
    assert_close([number, items, table], [2 * eye[0, 1], [*3 * eye[1]], {"rows": [eye[0]]}])
    assert type(items) is list and narrow.dtype == np.float32 and np.array_equal(narrow, eye)


@in_both_modes
def test_one_input_at_a_pole_leaves_the_other_columns_finite(mode, batched):
    x, a = np.arange(5.0), np.triu(np.ones((5, 5)))
    slopes = np.array([np.inf, *(0.5 / np.sqrt(x[1:]))])
    found = tanoak.jacobian(lambda x, a: a @ np.sqrt(x), mode=mode)(x, a)
    assert_close(found, np.where(a == 1, slopes, 0))
    assert len(batched) >= 2 and all(batched)  # With and without the tests for zero.


@tanoak.rule(vjp=lambda x, seed: 0.0 if seed == 0.0 else 1.0 / np.log(1.0 + seed))
def odd_slope(x):
    return x


def test_a_rule_may_branch_on_its_seed(batched):
    def f(x):
        return np.array([(i + 1) * odd_slope(x[i]) for i in range(len(x))])

    assert_close(tanoak.jacobian(f)(np.ones(7)), np.diag(1 / np.log(np.arange(2, 9))))
    assert batched and all(batched)


def _count_positive(x, seed):
    return np.full(len(x), float(len([each for each in seed if each > 0])))


@tanoak.rule(vjp=_count_positive)
def counted(x):
    return x.copy()


def test_a_rule_whose_sizes_depend_on_its_seed_gets_a_sweep_per_seed(batched):
    found = tanoak.jacobian(lambda x: np.cumsum(counted(x)))(np.ones(6))
    assert_close(found, np.outer(np.arange(1.0, 7.0), np.ones(6)))
    assert batched and not any(batched)


def _refuse_negative(x, seed):
    if seed < 0.0:
        raise ValueError("a negative seed")
    return seed


@tanoak.rule(vjp=_refuse_negative)
def guarded(x):
    return x


def test_an_error_in_one_lane_is_raised():
    slopes = tanoak.jacobian(lambda x, signs: guarded(x) * signs)
    assert_close(slopes(1.0, np.ones(5)), np.ones(5))
    with pytest.raises(ValueError, match="a negative seed"):
        slopes(1.0, np.array([1.0, 1.0, 1.0, -1.0, 1.0]))


@in_both_modes
def test_an_external_routine_runs_on_each_lane(mode, batched):
    x = RANDOM.random(13)
    found = tanoak.jacobian(lambda x: scipy.fft.dct(x * x), mode=mode)(x)
    assert_close(found, scipy.fft.dct(np.diag(2 * x), axis=0))
    assert batched and all(batched)


@in_both_modes
def test_later_batches_use_the_factors_that_the_first_has_made(mode, batched):
    def solution(p, a, b):
        x = np.linalg.solve(a + np.diag(p), b)
        x *= 2.0  # This array must not be kept, or each batch would double it again.
        return x * x

    p, a, b = 20 + RANDOM.random(27), RANDOM.random((27, 27)), RANDOM.random(27)
    inverse = np.linalg.inv(a + np.diag(p))
    x = inverse @ b
    assert_close(tanoak.jacobian(solution, mode=mode)(p, a, b), -8 * np.outer(x, x) * inverse)
    assert batched and all(batched)


def test_a_pole_that_only_a_later_batch_meets_is_noticed():
    slopes = tanoak.jacobian(lambda x, mask: np.sqrt(x) * mask, mode="forward")
    x = np.array([*[0.25] * 19, 0.0])
    assert_close(slopes(x, 1.0 * (x > 0)), np.diag(1.0 * (x > 0)))


def test_long_sums_of_float32_keep_their_digits(batched):
    def f(x, picks):
        totals = np.zeros(4, np.float32)
        for i in range(len(picks)):
            totals[i % 4] += np.float32(0.1) * x[picks[i]]
        return totals

    found = tanoak.jacobian(f, mode="reverse")(np.ones(2, np.float32), np.zeros(4 * 10**6, int))
    np.testing.assert_allclose(found, [[1e5, 0]] * 4, rtol=1e-4)
    assert batched and all(batched)


@dataclass
class Spring:
    k: float
    x: float
    v: float


def test_a_small_record_through_a_loop_is_batched(batched):
    def advance(s, steps):
        x, v = s.x, s.v
        for _ in range(steps):
            x, v = x + v, v - s.k * x
        return x, v

    x, v = tanoak.jacobian(advance, mode="forward")(Spring(0.5, 2.0, 3.0), 2)
    assert (x, v) == (Spring(-2.0, 0.5, 2.0), Spring(-7.0, -1.0, 0.5))
    assert batched and all(batched)


def test_a_parallel_sum_has_a_hessian(batched):
    def energy(x, weights):
        total = 0.0
        for i in tanoak.prange(len(weights)):
            total += weights[i] * x[i % len(x)] ** 3
        return total

    x = RANDOM.random(5)
    assert_close(tanoak.hessian(energy)(x, np.ones(50_000)), np.diag(60_000 * x))
    assert batched and all(batched)


CUBES = """
func.func private @cubes(%x: tensor<?xf64>) -> tensor<?xf64> {
  %xx = arith.mulf %x, %x : tensor<?xf64>
  %y = arith.mulf %xx, %x : tensor<?xf64>
  return %y : tensor<?xf64>
}
func.func @slopes(%x: tensor<?xf64>) -> tensor<?x?xf64> {
  %d = ad.MODE @cubes(%x) wrt [0] : (tensor<?xf64>) -> tensor<?x?xf64>
  return %d : tensor<?x?xf64>
}
"""

in_both_requests = pytest.mark.parametrize("inner", ["differentiate", "gradient"])


@in_both_requests
@pytest.mark.parametrize("outer", ["differentiate", "gradient"])
def test_a_jacobian_has_a_jacobian(inner, outer):
    x, expected = np.arange(1.0, 5.0), np.zeros((4, 4, 4))
    expected[np.diag_indices(4, 3)] = 6 * x
    module = module_of(CUBES.replace("MODE", inner))
    (found,) = executable(module, "slopes", backend="interpreter", **{outer: [0]})([x])
    assert_close(found, expected)


@in_both_requests
def test_a_batched_module_prints_and_runs_but_is_not_differentiated(inner):
    module = module_of(CUBES.replace("MODE", inner), ["lower-to-native"])
    assert "core.lanewise" in print_module(module)
    x = np.arange(1.0, 12.0)
    for backend in ("interpreter", "native"):
        assert_close(executable(module, "slopes", backend=backend)([x]), [np.diag(3 * x * x)])
    with pytest.raises(tanoak.CompileError, match="has no derivative rule"):
        executable(module, "slopes", backend="interpreter", gradient=[0])([x])
