"""Complex numbers of single precision."""

import numpy as np
import tanoak
from both_ways import agreeing

Z = np.array([1 + 2j, -0.5 + 0.25j, 3 - 1j], np.complex64)
X = np.array([0.5, 2, -1], np.float32)


@agreeing((Z, X, Z[1]))
def test_results_have_numpys_precision(z, x, one):
    return (
        (z * z / (z + 1) - 2j, x * 1j, z * x, z * np.float64(2), z**2, z**0.5, -z.conj(), z == one),
        (abs(z), z.real, z.imag, np.angle(z), np.exp(z), np.sqrt(z), np.log(z), np.sign(z)),
        (z.sum(), z.mean(), z.prod(), z @ z, np.outer(z, z) @ z, np.cumsum(z), np.var(z), z.max()),
        (
            one,
            one * 2.0,
            abs(one),
            one.real,
            complex(one),
            np.complex64(x[0]),
            np.where(x > 0, z, 1j),
        ),
        (z.astype(complex), x.astype(np.complex64), np.zeros(2, np.complex64), np.array([one, 1j])),
    )


def test_a_gradient_has_the_precision_of_its_argument():
    slope, by_one = tanoak.grad(lambda z, one: np.sum(abs(z * one) ** 2), (0, 1))(Z, Z[0])
    assert (slope.dtype, type(by_one)) == (np.complex64, np.complex64)
    np.testing.assert_allclose(slope, 10 * Z, rtol=1e-5)
    np.testing.assert_allclose(by_one, 2 * Z[0] * np.sum(abs(Z) ** 2), rtol=1e-5)
