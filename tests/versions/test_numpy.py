"""What differs between the supported versions of NumPy."""

import numpy as np
import pytest
import tanoak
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


def test_integers_are_rounded_as_this_numpy_rounds_them():
    def rounded(a):
        found = np.floor(a), np.ceil(a), np.trunc(a), np.round(a)
        a[0] = 7
        return found

    agree(rounded, (np.arange(3),), (np.arange(3, dtype=np.int32),))


def test_what_older_versions_of_numpy_refuse_has_the_newer_answer():
    def corners(a, empty):
        return np.clip(a, -70000, 70000), np.roll(a, np.uint64(1)), np.linalg.norm(empty, np.inf)

    clipped, rolled, norm = tanoak.jit(corners)(np.array([0, 255], np.uint8), np.zeros(0))
    assert (clipped.dtype, clipped.tolist()) == (np.uint8, [0, 255])
    assert (rolled.tolist(), norm) == ([255, 0], 0)


def test_arrays_and_scalars_cross_the_boundary():
    def scaled(a, k):
        a[0] *= k
        return a.T, a.sum() * k

    agree(scaled, (MATRIX, np.float64(2)), (MATRIX.astype(np.float32), np.float32(2)))
