"""Subscripts by masks, and assignments to an array's shape."""

import numpy as np
import pytest
import tanoak
from both_ways import agreeing, check_gradient

RANDOM = np.random.default_rng(0)
GRID = RANDOM.normal(size=(5, 9, 3))
RUNS = np.concatenate([np.zeros(70), np.ones(70), RANDOM.integers(0, 2, 61), [0, 1]])


@agreeing((RUNS,), (RUNS[:31],), (RUNS[70:134],), (RUNS[:0],), (np.full(40, np.nan),))
def test_positions_in_empty_full_and_mixed_blocks(x):
    return np.flatnonzero(x), x[x < 1]


@agreeing((GRID, GRID[..., 0] > 0), (GRID, GRID[:, :8, 0] > 0), (GRID[:0], GRID[:0, :, 0] > 0))
def test_masks_of_several_axes(x, mask):
    x[mask] = x[mask] * 2
    x[x < -1] = 0
    return x[mask], x[x > 1], x[:, :, 0][mask], x[mask, 1]


def _clear_ends(mask):
    for end in (0, -1):
        mask[end] = False
    return len(mask) > 99 and _clear_ends(mask[1:])


@agreeing((np.arange(8.0), True), (np.arange(8.0), False))
def test_a_mask_that_changes_between_its_uses(x, flips: bool):
    mask = x < 5
    rest, picks = mask[1:], [x[mask]]
    rest[1] = False
    picks.append(x[mask])
    if flips:
        np.logical_not(mask, mask)
        picks.append(x[mask])
    picks.append(x[mask])
    _clear_ends(mask)
    picks.append(x[mask])
    for i in range(2):
        picks.append(x[mask])
        mask[3 + i] = flips
    mask[mask] = False
    return picks, x[mask]


def test_gradient_through_one_mask():
    def f(x):
        y, mask = x * 1.5, x > 0
        y[mask] = y[mask] ** 2 + x[mask]
        return np.sum(y[mask] * x[mask])

    check_gradient(f, GRID[0])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@agreeing((GRID[0], 3), (GRID[0], 4))
def test_assigning_the_shape_of_a_new_array(x, width: int):
    i, j = np.mgrid[0:2, 0:3]
    y = x[i, j] + 1
    counts = np.arange(6)
    row, blank = y[0], np.ndarray(y.shape, dtype=np.int32)
    y.shape = i.shape = counts.shape = -1, width, 1
    y[0] = blank[:] = 7
    return y, i, j, counts, row, blank


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@agreeing((6, 1), (2, 3))
def test_a_shape_that_needs_a_copy(rows: int, columns: int):
    y = np.arange(6).reshape(rows, columns).T
    y.shape = 6
    return y


def _of_a_parameter(x):
    x.shape = 4


def _of_a_second_name(x):
    y = np.asarray(x)
    y.shape = 4


def _of_an_array_in_a_list(x):
    y = x + 1
    held = [y]
    y.shape = 4
    return held


def _of_an_item(x):
    held = [x + 1]
    y = held[0]
    y.shape = 4
    return held


def _in_a_branch(x):
    y = x + 1
    if x[0, 0]:
        y.shape = 4
    return y.ndim


@pytest.mark.parametrize(
    "function",
    [_of_a_parameter, _of_a_second_name, _of_an_array_in_a_list, _of_an_item, _in_a_branch],
)
def test_a_shape_that_others_could_see_is_not_assigned(function):
    with pytest.raises(tanoak.CompileError, match="only for a new array that nothing else holds"):
        tanoak.jit(function)(np.ones((2, 2)))
