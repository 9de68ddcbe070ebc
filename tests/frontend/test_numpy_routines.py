"""NumPy's larger routines, run under CPython and compiled."""

import numpy as np
from both_ways import agreeing, check_gradient

_random = np.random.default_rng(0)
A, CUBE = _random.normal(size=(3, 4)), _random.normal(size=(2, 4, 3))


@agreeing((np.array([[200, 100], [255, 7]], np.uint8),))
def test_sums_of_bytes(a: np.ndarray):
    total = a.sum()
    return total, a.prod(0), total / 2, a.sum(1) - total, total + np.int64(1)


@agreeing((A, CUBE), (A.T, CUBE))
def test_products_of_three_dimensions(a: np.ndarray, c: np.ndarray):
    return np.dot(a, c), np.tensordot(c, a, 1), np.trace(c, 1, 1, 2)


@agreeing((A, 1.0), (A, -np.inf), (A.T, 2.0), (A, -2.0), (A, 3.0))
def test_matrix_norms(a: np.ndarray, order: float):
    return np.linalg.norm(a, order)


def test_least_squares_has_a_slope_at_equal_singular_values():
    def fit(a: np.ndarray):
        return np.linalg.pinv(a)[0] @ np.arange(3.0)

    check_gradient(fit, np.eye(3, 2))


@agreeing((A, 6), (A, 3))
def test_fourier_transforms(a: np.ndarray, n: int):
    return np.fft.irfft(a + 1j, n), np.fft.fftshift(a)


@agreeing((A,))
def test_rearranging(a: np.ndarray):
    return (
        np.diff(a, prepend=0.0),
        np.lib.stride_tricks.sliding_window_view(a, (2, 2)),
    )


@agreeing((A,))
def test_masked_arithmetic(a: np.ndarray):
    return (
        np.divide(1, a, out=np.zeros_like(a), where=a > 0),
        a.mean(where=a > 0),
        a[np.s_[1:, ::2]].max(initial=0.0),
        a[:1].squeeze(),
    )
