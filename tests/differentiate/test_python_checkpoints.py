"""A checkpoint that makes a new array is not taped, even where arrays are written."""

import numpy as np
import pytest
import tanoak
from both_ways import check_gradient


@tanoak.checkpoint
def recurrence(y, k):
    out = np.zeros(len(y))
    for i in range(1, len(y)):
        out[i] = np.sin(y[i] * k) + out[i - 1] * y[i - 1]
    out[0] += y[0]
    return out


def written_afterwards(y: np.ndarray) -> float:
    k = y[2]
    for _ in range(6):
        y = recurrence(y, k)
        y[1] += k * y[0]
    return y.sum()


@pytest.mark.filterwarnings("error")
def test_a_result_that_its_caller_overwrites():
    check_gradient(written_afterwards, np.array([0.3, 0.5, -0.7]))
