"""A function that is smooth at 0 has its slope there, although it is written with a kink."""

import math

import numpy as np
import pytest
import tanoak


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


SMOOTH = [
    sigmoid, scalar_sigmoid, sigmoid_beside_softplus, elu, scalar_elu, symmetric_logarithm,
    weighted_logarithm, copied_sign, masked_sigmoid, odd_extension, unit_sign, soft_threshold,
    chosen_cross_entropy, factored_cross_entropy, masked_softplus, scalar_softplus, masked_elu,
    branching_elu,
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
