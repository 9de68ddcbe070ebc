"""What differs between the supported versions of NumPy."""

import numpy as np
import pytest
from both_ways import agree

MATRIX = np.arange(4.0).reshape(2, 2)

LATER_ADDITIONS = {
    "cumulative_sum": lambda a: np.cumulative_sum(a[0]),
    "matvec": lambda a: np.matvec(a, a[1]),
    "unstack": lambda a: np.unstack(a)[1],
    "vecmat": lambda a: np.vecmat(a[1], a),
}


@pytest.mark.parametrize("name", LATER_ADDITIONS)
def test_a_function_compiles_if_this_numpy_has_it(name):
    if not hasattr(np, name):
        pytest.skip(f"NumPy {np.__version__} has no {name}")
    agree(LATER_ADDITIONS[name], (MATRIX,))


def test_arrays_and_scalars_cross_the_boundary():
    def scaled(a, k):
        a[0] *= k
        return a.T, a.sum() * k

    agree(scaled, (MATRIX, np.float64(2)), (MATRIX.astype(np.float32), np.float32(2)))
