"""A range, a slice or an array of extreme size gives CPython's answer, or an error at once."""

import numpy as np
import pytest
import tanoak
from both_ways import agree

LARGEST = 2**63 - 1


def test_a_long_step_does_not_wrap():
    def walk(start, stop, step):
        return list(range(start, stop, step)), [1, 2, 3][::step], np.arange(3)[::step]

    agree(walk, (0, LARGEST, 2**62), (0, 5, LARGEST), (5, 0, -LARGEST - 1), (5, 5, LARGEST))


def test_a_range_of_too_many_items_is_not_taken_for_empty():
    def first(n):
        for i in range(-n, n):
            return i
        return 0

    with pytest.raises(OverflowError):
        tanoak.jit(first)(2**62)


@pytest.mark.parametrize(
    "function",
    [
        lambda n: np.zeros(n).sum(),
        lambda n: np.ones((n, n)).max(),
        lambda n: np.full((2, n), 3, np.int16).sum(),
        lambda n: np.zeros_like(np.ones(1), shape=n).size,
        lambda n: np.arange(n).sum(),
        lambda n: np.linspace(0, 1, n).sum(),
        lambda n: np.repeat(np.ones(1), n).sum(),
    ],
)
def test_an_impossible_array_raises_as_in_numpy(function):
    agree(function, (3,), (-1,), (2**61,))
    with pytest.raises((MemoryError, ValueError)):
        tanoak.jit(function)(2**45)
