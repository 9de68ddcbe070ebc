"""A `float32` derivative that sums millions of terms keeps its digits."""

from dataclasses import dataclass

import numpy as np
import pytest
import tanoak
from running import compiled

N = 10**7
TERM = np.float32(0.1)


def ones(*shape):
    return np.ones(shape, np.float32)


def assert_sums(found, count):
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, count * float(TERM), rtol=5e-5)


def scalar_in_a_loop(w, n):
    total = np.float32(0)
    for _ in range(n):
        total += w * TERM
    return total


def test_a_scalar_in_a_loop():
    assert_sums(tanoak.grad(scalar_in_a_loop)(np.float32(1), N), N)


def test_a_tangent_in_a_loop():
    slope = tanoak.jit(lambda w, n: tanoak.jvp(lambda w: scalar_in_a_loop(w, n), (w,), (w,))[1])
    assert_sums(slope(np.float32(1), N), N)


def test_a_state_that_every_step_reads():
    def drift(x, n):
        total = 0.0
        while n > 0:
            x += np.float32(1e-3)
            total += float(x * TERM)
            n -= 1
        return total

    assert_sums(tanoak.grad(drift)(np.float32(1), N), N)


def test_a_scalar_in_a_recursion():
    def chain(w, n):
        return 0.0 if n == 0 else chain(w, n - 1) + float(w * TERM)

    assert_sums(tanoak.grad(chain)(np.float32(1), 10**5), 10**5)


@pytest.mark.parametrize(
    "bias, data",
    [((1,), (N,)), ((3,), (N // 4, 3)), ((20,), (N // 20, 20)), ((2, 1), (2, N // 2)),
     ((1, 2, 1), (N // 8, 2, 4))],
)  # fmt: skip
def test_a_broadcast_operand(bias, data):
    slope = tanoak.grad(lambda b, x: np.sum((x + b) * TERM))(ones(*bias), ones(*data))
    assert_sums(slope, np.prod(data) / np.prod(bias))


@pytest.mark.parametrize("shape", [(2,), (2, 9)])
def test_a_row_that_is_looked_up_often(shape):
    slope = tanoak.grad(lambda t, rows: np.sum(t[rows] * TERM))(ones(*shape), np.zeros(10**6, int))
    assert_sums(slope[0], 10**6)
    assert not slope[1].any()


def test_the_tangent_of_a_scatter():
    def histogram(x):
        bins = np.zeros(2, np.float32)
        np.add.at(bins, np.zeros(len(x), int), x * TERM)
        return bins[0]

    assert_sums(tanoak.jvp(histogram, (ones(10**6),), (ones(10**6),))[1], 10**6)


@pytest.mark.parametrize("width", [2, 16])
def test_layers_that_each_step_applies(width):
    def run(layers, x, steps):
        total = 0.0
        for _ in range(steps):
            for w, b in layers:
                x[0] = 1  # So that no step can be shared.
                total += float(np.sum((w @ x + b) * TERM))
        return total

    layers = [(ones(width, width), ones(width)) for _ in range(2)]
    for w, b in tanoak.grad(run)(layers, ones(width), 500_000):
        assert_sums(w, 500_000)
        assert_sums(b, 500_000)


def test_an_argument_of_a_rule():
    def total(w, scales):
        identity = np.eye(2, dtype=np.float32)
        return sum(float(np.sum(np.linalg.solve(identity / scale, w))) for scale in scales)

    assert_sums(tanoak.grad(total)(ones(2), ones(10**5) * TERM), 10**5)


def test_a_parallel_loop():
    def total(w, x):
        result = np.float32(0)
        for i in tanoak.prange(len(x)):
            result += w[i % 2] * x[i]
        return result

    assert_sums(tanoak.grad(total)(ones(2), ones(N) * TERM), N / 2)


def test_a_cumulative_sum():
    assert_sums(tanoak.grad(lambda x: np.sum(np.cumsum(x) * TERM))(ones(10**6))[0], 10**6)


@dataclass(frozen=True)
class Link:
    weight: np.float32
    rest: "Link | None"


def test_a_field_of_a_recursive_value():
    def value(link, x):
        return 0.0 if link is None else float(link.weight * x) + value(link.rest, x)

    chain = Link(np.float32(1), Link(np.float32(2), None))
    slope = tanoak.grad(lambda chain, xs: sum(value(chain, x) for x in xs))(
        chain, ones(10**6) * TERM
    )
    assert_sums(np.array([slope.weight, slope.rest.weight]), 10**6)


@pytest.mark.parametrize("shape", [(2,), (2, 3)])
def test_a_product_with_a_long_inner_dimension(shape):
    assert_sums(
        tanoak.grad(lambda w, x: np.sum(x @ w))(ones(*shape), ones(N // 4, 2) * TERM), N / 4
    )


def test_the_values_of_long_reductions():
    def summaries(x, y):
        return np.array([
            np.sum(x), np.mean(x) * len(x), x @ y, np.vdot(x, y), np.inner(x, y),
            np.einsum("i,i", x, y), np.average(x, weights=y) * len(x), np.nansum(x),
            np.linalg.norm(x) ** 2 / TERM, np.var(np.concatenate((x, -x))) / TERM * len(x),
            np.correlate(x, y)[0], np.einsum("ij,ij", x.reshape(-1, 5), y.reshape(-1, 5)),
        ])  # fmt: skip

    assert_sums(tanoak.jit(summaries)(ones(N) * TERM, ones(N)), N)


def test_a_second_derivative():
    curvature = tanoak.hessian(lambda b, x: np.sum((x + b) ** 2 * (TERM / 2)))
    assert_sums(np.diag(curvature(ones(2), ones(10**6, 2))), 10**6)


def test_a_broadcast_in_ir():
    source = """func.func @f(%b: tensor<?xf32>, %n: index) -> f32 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %zero = arith.constant 0.0 : f32
      %tenth = arith.constant 0.1 : f32
      %size = tensor.dim %b, %c0 : tensor<?xf32>
      %y = scf.for %i = %c0 to %n step %c1 iter_args(%total = %zero) -> (f32) {
        %j = arith.remui %i, %size : index
        %weight = tensor.extract %b[%j] : tensor<?xf32>
        %next = math.fma %weight, %tenth, %total : f32
        scf.yield %next : f32
      }
      func.return %y : f32
    }"""
    assert_sums(compiled(source, "f", "native", gradient="b")(ones(2), N), N / 2)


@pytest.mark.parametrize("length", [0, 1, 1024, 1025, 5000])
def test_blocks_leave_out_no_term(length):
    def sums(x):
        return x[:, 0] @ x[:, 1], x.T @ x, np.cumsum(x, 0), np.maximum.accumulate(x)

    x = np.random.default_rng(length).integers(-9, 9, (length, 3)).astype(np.float32)
    for found, expected in zip(tanoak.jit(sums)(x), sums(x), strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
