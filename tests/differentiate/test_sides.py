"""A function that is smooth at 0 has its slope there, although it is written with a kink."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
import tanoak
from scipy import special


def sigmoid(z):
    e = np.exp(-np.abs(z))
    return np.sum(np.where(z >= 0, 1 / (1 + e), e / (1 + e)))


def scalar_sigmoid(z):
    x = float(z[0])
    e = math.exp(-abs(x))
    return 1 / (1 + e) if x > 0 else e / (1 + e)


def sigmoid_beside_softplus(z):
    e = np.exp(-np.abs(z))
    return np.sum(np.where(z < 0, e / (1 + e), 1 / (1 + e)) + np.maximum(z, 0) + np.log1p(e))


def elu(z):
    return np.sum(np.where(z > 0, z, np.expm1(np.minimum(z, 0))))


def scalar_elu(z):
    return z[0] if z[0] > 0 else math.expm1(min(z[0], 0.0))


def symmetric_logarithm(z):
    return np.sum(np.sign(z) * np.log1p(np.abs(z)))


def weighted_logarithm(z):
    return (z[1] + 2) * np.sign(z[0]) * np.log1p(np.abs(z[0]))


def copied_sign(z):
    return math.copysign(math.log1p(abs(z[0])), z[0])


def masked_sigmoid(z):
    e = np.exp(-np.abs(z))
    return np.sum((z >= 0) / (1 + e) + (z < 0) * e / (1 + e))


def odd_extension(z):
    sign, x = 1 if z[0] >= 0 else -1, abs(z[0])
    return sign * (1 - math.exp(-x * x) / (1 + 0.3 * x))


def unit_sign(z):
    return math.copysign(1, z[0]) * math.tanh(abs(z[0]))


def soft_threshold(z):
    return np.sum(np.sign(z) * np.maximum(np.abs(z) - 0.1, 0))


def chosen_cross_entropy(z):
    return np.sum(np.where(z > 0, z, 0) - z * np.array([0.0, 1.0]) + np.log1p(np.exp(-np.abs(z))))


def factored_cross_entropy(z):
    return np.sum(np.log1p(np.exp(-np.abs(z))) - z * (np.array([0.0, 1.0]) - (z >= 0)))


def masked_softplus(z):
    return np.mean(np.log(1 + np.exp(-np.abs(z))) + z * (z >= 0))


def scalar_softplus(z):
    x = float(z[0])
    return (x if x > 0 else 0) + math.log1p(math.exp(-abs(x)))


def masked_elu(z):
    return np.sum(np.maximum(z, 0) + (z <= 0) * np.expm1(z))


def branching_elu(z):
    x = float(z[0])
    return max(x, 0.0) + (math.exp(x) - 1 if x < 0 else 0.0)


def gathered_sigmoid(z):
    e, above, out = np.exp(-np.abs(z)), z >= 0, np.empty_like(z)
    out[above] = 1 / (1 + e[above])
    out[~above] = e[~above] / (1 + e[~above])
    return np.sum(out)


def softplus_in_two_sums(z):
    return np.sum(z * (z > 0)) + np.sum(np.log1p(np.exp(-np.abs(z))))


def updated_softplus(z):
    logits = 3 * z - z[::-1]
    out = np.log1p(np.exp(-np.abs(logits)))
    out[logits > 0] += logits[logits > 0]
    return np.sum(out)


def assigned_elu(z):
    out = np.maximum(z, 0)
    below = np.nonzero(z < 0)
    out[below] = np.expm1(z[below])
    return np.sum(out)


def softplus_in_two_loops(z):
    total, xs = 0.0, [float(x) for x in z]
    for x in xs:
        total += math.log1p(math.exp(-abs(x)))
    for x in xs:
        if x >= 0:
            total += x
    return total


def tails(z, count):
    return math.log1p(math.exp(-abs(z[count - 1]))) + tails(z, count - 1) if count else 0.0


def softplus_across_calls(z):
    return tails(z, len(z)) + np.sum(z[z > 0])


def mirrored_kinks_beside_a_test(z):
    softplus = np.sum(np.maximum(-z, 0)) + np.sum(np.log1p(np.exp(-np.abs(z))))
    return softplus + np.sum(z[z > 0] ** 3)


def softplus_in_two_precisions(z):
    narrow = z.astype(np.float32)
    return np.sum(z[narrow > 0]) + np.sum(np.log1p(np.exp(-np.abs(z))))


def scaled_softplus(z):
    return np.sum(np.log1p(np.exp(-np.abs(-2 * z)))) + np.sum(2 * z[z > 0])


def shifted_softplus(z):
    return np.sum(np.log1p(np.exp(-np.abs(z + 0.5) / 3)) + np.where(z > -0.5, z + 0.5, 0) / 3)


def written_logaddexp(z):
    a, b = z
    return (a if a > b else b) + math.log1p(math.exp(-abs(a - b)))


def branching_logaddexp(z):
    a, b = z
    tail = math.log1p(math.exp(-abs(b - a)))
    return a + tail if a >= b else b + tail


def softplus_of_a_gap(z):
    gap = z - z[::-1] * 2
    return np.sum(np.log1p(np.exp(-np.abs(gap))) + np.where(z > 2 * z[::-1], gap, 0))


SMOOTH = [
    sigmoid, scalar_sigmoid, sigmoid_beside_softplus, elu, scalar_elu, symmetric_logarithm,
    weighted_logarithm, copied_sign, masked_sigmoid, odd_extension, unit_sign, soft_threshold,
    chosen_cross_entropy, factored_cross_entropy, masked_softplus, scalar_softplus, masked_elu,
    branching_elu, gathered_sigmoid, softplus_in_two_sums, updated_softplus, assigned_elu,
    softplus_in_two_loops, softplus_across_calls, mirrored_kinks_beside_a_test,
    softplus_in_two_precisions, scaled_softplus, shifted_softplus, written_logaddexp,
    branching_logaddexp, softplus_of_a_gap,
]  # fmt: skip


@pytest.mark.parametrize("f", SMOOTH)
def test_both_modes_agree_with_differences(f):
    for z in np.array([[0.0, 0.0], [0.5, -0.25], [-0.5, 0.0]]):
        expected = [(f(z + h) - f(z - h)) / 2e-7 for h in 1e-7 * np.eye(2)]
        value, slope = tanoak.value_and_grad(f)(z)
        assert value == pytest.approx(f(z))
        np.testing.assert_allclose(slope, expected, atol=1e-6)
        assert tanoak.jvp(f, (z,), (np.ones(2),))[1] == pytest.approx(sum(expected), abs=1e-6)


def test_the_curvature_is_that_of_the_chosen_side():
    curvature = tanoak.hessian(sigmoid_beside_softplus)(np.zeros(1))
    assert curvature[0, 0] == pytest.approx(0.25)


def test_a_signed_root_is_not_flat_at_zero():
    slope = tanoak.grad(lambda z: np.sum(np.sign(z) * np.sqrt(np.abs(z))))(np.array([0.0, 4.0]))
    assert not np.isfinite(slope[0]) and slope[1] == 0.25


def checked(z):
    if np.any(z > 0):
        raise ValueError("positive")
    return np.sum(np.abs(z))


def other_element(z):
    return abs(z[0]) + (z[1] ** 2 if z[1] > 0 else 0.0)


def other_threshold(z):
    return np.sum(np.abs(z)) + np.sum(z[z > 1])


def other_array(z):
    shifted = z - 1
    return np.sum(np.abs(z)) + np.sum(shifted[shifted > 0])


def beside_a_maximum(z):
    return np.sum(np.abs(z)) + sum(max(float(x), 0.0) - x / 2 for x in z)


@pytest.mark.parametrize(
    "f", [checked, other_element, other_threshold, other_array, beside_a_maximum]
)
def test_an_unrelated_test_leaves_the_even_split(f):
    np.testing.assert_array_equal(tanoak.grad(f)(np.zeros(2)), [0, 0])


@pytest.mark.parametrize(
    ("term", "slope"),
    [
        (special.expit, 0.25),
        (special.log_expit, 0.5),
        (lambda x: np.logaddexp(0, x), 0.5),
        (lambda x: max(0, x) ** 2, 0),
        (lambda x: np.where(x > 0, np.sin(x), np.expm1(x)), 1),
    ],
)
def test_a_smooth_term_leaves_the_even_split(term, slope):
    assert tanoak.grad(lambda x: abs(x) + term(x))(0.0) == slope


def test_a_reported_count_leaves_the_even_split():
    slope, share = tanoak.grad(lambda z: (np.sum(np.abs(z)), np.mean(z > 0)), has_aux=True)(
        np.array([0.0, 2.0])
    )
    assert list(slope) == [0, 1] and share == 0.5


@dataclass
class Layer:
    weights: np.ndarray
    biases: np.ndarray


def test_a_test_of_another_field_leaves_the_even_split():
    def loss(layers):
        return sum(np.sum(np.abs(x.weights)) + np.sum(x.biases[x.biases >= 0]) for x in layers)

    (slope,) = tanoak.grad(loss)([Layer(np.zeros(2), np.zeros(2))])
    np.testing.assert_array_equal([slope.weights, slope.biases], [[0, 0], [1, 1]])


def test_the_curvature_is_right_where_the_test_is_far_away():
    assert tanoak.hessian(softplus_in_two_sums)(np.zeros(1))[0, 0] == pytest.approx(0.25)


def test_a_masked_store_chooses_the_side_of_what_it_leaves():
    def elu(z):
        out = np.maximum(z, 0)
        out[z < 0] = np.expm1(z[z < 0])
        return out

    np.testing.assert_array_equal(tanoak.jacobian(elu)(np.zeros(2)), np.eye(2))
