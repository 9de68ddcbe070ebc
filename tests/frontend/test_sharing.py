"""Where NumPy or Python shares or keeps something, compiled code does too, or refuses."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pytest
import tanoak
from both_ways import agreeing

BLOCK = np.arange(48.0).reshape(4, 3, 4)


@agreeing((BLOCK, 4, 3, 2), (BLOCK, 2, 6, 2), (BLOCK, 6, 2, 2), (BLOCK, 4, 6, 1), (BLOCK, 1, 3, 8))
def test_reshape_is_a_view_when_numpys_is(a, i: int, j: int, k: int):
    parts = a[:, :, :2], a[::2], a[::-1, :, ::2], a[:2].T
    copies = []
    for part in parts:
        shaped = part.reshape(i, j, k)
        shaped[-1, 0] += 100.0
        copies.append(shaped.copy())
    return copies


@agreeing((np.array([1, 4, 9], np.int16),))
def test_roots_of_short_integers_are_single(a):
    return np.sqrt(a), a / 2


class Pair(NamedTuple):
    x: float
    y: float

    def __rmul__(self, factor):
        return Pair(factor * self.x, factor * self.y)


@dataclass
class Disc:
    radius: float

    @cached_property
    def diameter(self):
        return 2 * self.radius


def scales_a_named_tuple(a):
    return a[0] * Pair(1.0, 2.0)


def reads_a_cached_property(a):
    return Disc(a[0]).diameter


def writes_a_real_part(a):
    z = a * 1j
    z.real[1:] += 1.0
    return z


def takes_a_root_of_bytes(a):
    return np.sqrt(a.astype(np.uint8))


def overwrite(first, second):
    first[0] = 0.0
    return second.sum()


def differentiates_aliases(a):
    return tanoak.grad(overwrite)(a, a[::-1])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (scales_a_named_tuple, "'mul' is not defined"),
        (reads_a_cached_property, "could go out of date"),
        (writes_a_real_part, "cannot be written"),
        (takes_a_root_of_bytes, "float16"),
        (differentiates_aliases, "share memory"),
    ],
)
def test_what_would_differ_is_refused(function, message):
    with pytest.raises(tanoak.CompileError, match=message):
        tanoak.jit(function)(np.ones(3))


def test_a_bad_index_is_found_before_any_write():
    def scatter(a):
        a[np.array([0, 5])] = 2.0

    with pytest.raises(IndexError):
        tanoak.jit(scatter)(a := np.ones(3))
    assert a.tolist() == [1.0, 1.0, 1.0]
