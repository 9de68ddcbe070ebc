"""Where NumPy or Python shares or keeps something, compiled code does too, or refuses."""

import copy
import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pytest
import tanoak
from both_ways import agreeing, check_gradient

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


def outdates_a_cached_property(a):
    disc = Disc(a[0])
    disc.radius += disc.diameter
    return disc.diameter


def writes_a_real_part(a):
    z = a * 1j
    part = z.real
    part[1:] += 1.0
    return z


def takes_a_root_of_bytes(a):
    return np.sqrt(a.astype(np.uint8))


def changes_what_is_grouped(a):
    for _, _ in itertools.groupby(a):
        a[-1] = 5.0


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (scales_a_named_tuple, "'mul' is not defined"),
        (outdates_a_cached_property, "could go out of date"),
        (writes_a_real_part, "cannot be written"),
        (takes_a_root_of_bytes, "float16"),
        (changes_what_is_grouped, "must be run ahead"),
    ],
)
def test_what_would_differ_is_refused(function, message):
    with pytest.raises(tanoak.CompileError, match=message):
        tanoak.jit(function, strict=True)(np.ones(3))


def test_a_bad_index_is_found_before_any_write():
    def scatter(a):
        a[np.array([0, 5])] = 2.0

    with pytest.raises(IndexError):
        tanoak.jit(scatter)(a := np.ones(3))
    assert a.tolist() == [1.0, 1.0, 1.0]


def test_an_inner_derivative_keeps_aliases_and_hides_writes():
    def overwrite(x, first, second):
        first[0] = 5.0
        return x * second.sum()

    slope = tanoak.jit(lambda a, b: tanoak.grad(overwrite)(1.0, a, b))
    assert (slope(a := np.ones(3), a[::-1]), a[0]) == (7.0, 1.0)


@dataclass(frozen=True)
class Body:
    mass: float
    trail: list[float]


def pull(bodies: list[Body], chosen: Body):
    twins = copy.deepcopy([*bodies, chosen])
    twins[-1].trail[0] *= chosen.mass
    others = sum(a.mass * b.mass for a in bodies for b in bodies if a is not b and a is not chosen)
    return others + sum(twin.trail[0] * (twin is not twins[-1] or 3.0) for twin in twins)


SUN, MOON = Body(2.0, [3.0]), Body(2.0, [3.0])


@agreeing(([SUN, MOON, SUN], SUN), ([SUN, MOON], Body(2.0, [3.0])))
def test_identity_and_deep_copies(bodies: list[Body], chosen: Body):
    return pull(bodies, chosen), Disc(chosen.mass).diameter


def test_identity_under_a_gradient_and_a_pack():
    check_gradient(pull, [SUN, MOON], Body(4.0, [1.0]))
    assert tanoak.jit(pull)(tanoak.pack([SUN, MOON]), SUN) == pull([SUN, MOON], SUN)


@agreeing(([1, 2, 3],))
def test_a_cycle_reads_each_item_when_it_is_wanted(xs: list[int]):
    seen = []
    for x, _ in zip(itertools.cycle(xs), range(7), strict=False):
        xs[-1] += x
        seen.append(x)
    return seen, list(itertools.islice(itertools.cycle(x for x in xs if x > 1), 5))


def test_a_deep_copy_of_overlapping_views_is_an_error():
    def copied(a, start):
        first, second = copy.deepcopy((a[:2], a[start:]))
        first[1] = 7.0
        return second[0]

    assert tanoak.jit(copied)(np.ones(4), 2) == 1.0
    with pytest.raises(ValueError, match="two views of one array"):
        tanoak.jit(copied)(np.ones(3), 1)


def copies_over(source, target):
    target[0] = source[1]
    return source[0]


def test_arrays_of_two_types_that_share_written_memory_are_an_error():
    numbers = np.arange(2.0)
    with pytest.raises(ValueError, match="share memory"):
        tanoak.jit(copies_over)(numbers.view(np.int64), numbers)


@pytest.mark.parametrize("layout", ["i8,f8", "i1,f8"], ids=["aligned", "packed"])
def test_fields_of_a_record_array(layout):
    records = np.array([(1, 0.5), (2, 0.5)], layout)
    assert tanoak.jit(copies_over)(records["f0"], records["f1"]) == 1
    assert records["f1"].tolist() == [2, 0.5]


@agreeing((2, 4), (-1, 4), (4, -1), (-1, -1), (-1, 3), (-1, 0))
def test_sizes_that_are_negative_at_run_time(rows: int, columns: int):
    return np.arange(8.0).reshape(rows, columns)


@agreeing((1, 1), (-1, 1), (1, -1))
def test_counts_that_are_negative(repeats: int, tiles: int):
    return np.repeat(np.ones(2), repeats), np.tile(np.ones(2), tiles)


def test_a_broadcast_that_is_too_large_to_count():
    with pytest.raises(OverflowError):
        tanoak.jit(lambda n: np.broadcast_to(np.ones(1), (n, 4)).size)(2**63 - 1)
