"""The guess that the short last axes of long arrays keep their sizes."""

from typing import NamedTuple

import numpy as np
import tanoak
from both_ways import agreeing
from tanoak.frontend.entry import Call
from tanoak.frontend.markers import SHORT_AXES
from tanoak.frontend.translation import translate

GRID = np.sin(np.arange(200.0)).reshape(40, 5)
POINTS = GRID[:, :3].copy()


class Cloud(NamedTuple):
    points: np.ndarray
    phases: np.ndarray


def columns(count):
    return Cloud(GRID[:, :count], GRID[:, :2] * 1j)


@agreeing((columns(3),), (columns(2),), (columns(5),))
def test_a_change_of_size_repeats_no_write(cloud):
    cloud.phases[0] += 1
    return cloud.points.sum(axis=1), cloud


def test_a_captured_array_is_still_written_in_place():
    points = POINTS.copy()

    def shift(step):
        points[:] += step

    tanoak.jit(shift)(2.0)
    np.testing.assert_array_equal(points, POINTS + 2)


def test_gradients_before_and_after_a_change():
    slope = tanoak.grad(lambda x: np.sum((x * x).sum(axis=1) ** 2))
    for x in (POINTS, GRID):
        np.testing.assert_allclose(slope(x), 4 * x * (x * x).sum(axis=1, keepdims=True))


def test_only_a_long_array_is_guessed_at():
    def first(x):
        return x[0]

    assert "memref<?x3xf64>" in str(translate(Call(first, [POINTS], {})).module)
    assert SHORT_AXES not in str(translate(Call(first, [POINTS[:5]], {})).module)
    assert SHORT_AXES not in tanoak.jit(first).ir(POINTS)
