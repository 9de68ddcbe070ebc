"""`pack` takes a snapshot at once."""

from collections import deque
from dataclasses import dataclass
from functools import partial

import numpy as np
import tanoak


@dataclass(slots=True)
class Weights:
    w: np.ndarray
    k: float
    more: dict[str, list[float]]


def total(p: Weights):
    return p.k * p.w.sum() + p.more["bias"][0]


def test_later_changes_are_never_seen():
    p = Weights(np.ones(4)[::2], 2.0, {"bias": [1.0]})
    used, unused = tanoak.pack(p), tanoak.pack(p)
    assert tanoak.jit(total)(used) == 5
    p.k, p.w[0], p.more["bias"][0] = 5.0, 2.0, 7.0
    assert tanoak.jit(total)(used) == tanoak.jit(total)(unused) == 5
    assert tanoak.grad(total)(used).k == 2
    assert tanoak.ravel(unused)[0].tolist() == [1, 1, 2, 1]


def test_collections_and_callables_are_copied_too():
    queue, seen, scale = deque([1]), {2}, np.ones(1)
    packed = tanoak.pack((queue, seen, lambda x: x * scale[0], partial(np.dot, scale)))
    queue[0], scale[0] = 9, 9.0
    seen.clear()
    read = tanoak.jit(lambda p: (p[0][0], len(p[1]), p[2](3.0), p[3](np.ones(1))))
    assert read(packed) == (1, 1, 3, 1)


def test_a_write_goes_to_the_snapshot_whose_views_still_overlap():
    def bump(views):
        views[0][1] += 1.0
        return views[1][0]

    a, read = np.zeros(3), tanoak.jit(lambda views: views[1][0])
    packed = tanoak.pack([a[:2], a[1:]])
    assert [read(packed), tanoak.jit(bump)(packed), tanoak.jit(bump)(packed)] == [0, 1, 2]
    assert (read(packed), a.tolist()) == (2, [0, 0, 0])


def test_a_moved_value_shares_nothing_with_the_snapshot():
    packed = tanoak.pack((1.0, np.array([2])))
    tanoak.move(packed, (1.0, None), 1.0)[1][0] = 9
    assert tanoak.jit(lambda p: p[1][0])(packed) == 2


def test_depth_needs_no_recursion():
    cells = None
    for _ in range(5000):
        cells = ([1.0], cells)
    packed = tanoak.pack(cells)
    cells[0][0] = 9.0
    assert tanoak.ravel(packed)[0].sum() == 5000
