"""Each program gives what NumPy gives: as written, in core form and natively."""

import numpy as np
import pytest
from running import assert_close
from tanoak.diagnostics import RunError


def random(*shape):
    return np.random.default_rng(shape).normal(size=shape)


A, B, T, SQUARE = random(3, 4), np.cos(random(3, 4)), random(4, 3), random(5, 5)
X, Y, LONG = random(4), random(3), np.arange(8.0)
CUBE, IMAGES, FILTERS = random(2, 3, 4), random(1, 5, 6, 2), random(2, 2, 2, 3)


def with_items(array, place, items):
    result = array.copy()
    result[place] = items
    return result


def softmax(x):
    return np.exp(x) / np.exp(x).sum(axis=0)


def leaf(x):
    return {"Leaf": [[x, x]]}


CONVOLVED = sum(
    IMAGES[:, h : h + 3 : 2, 2 * w : 2 * w + 4] @ FILTERS[h, w] for h in range(2) for w in range(2)
)
IN_MEMORY = 2 + SQUARE @ SQUARE + SQUARE
BAND = sum(SQUARE[i, 4 - j] for i, j in [(0, 1), (2, 1), (2, 3), (4, 3), (4, 4)])
POINT = {"x": 1.0, "y": 2.0, "name": "p"}

TIED = np.round(random(9, 2))
ORDER = np.argsort(-TIED, axis=0, kind="stable")
TILES = np.vstack([A, [7.0] * 4]).reshape(2, 2, 2, 2).transpose(2, 0, 3, 1)
KEYS, VALUES, MASK = random(2, 5, 4), np.cos(random(2, 5, 4)), random(2, 3, 5) > -0.5
WEIGHTS = softmax(np.where(MASK, CUBE @ KEYS.mT / 2, -np.inf).T).T

RESULTS = {
    "tiling": [
        (
            "negate_rows",
            [A, Y, 0, 2],
            [with_items(A, np.s_[::2], -A[::2]), with_items(Y, np.s_[::2], A[::2, 0])],
        ),
        ("negate_rows", [A, Y, 3, 1], [A, Y]),
        ("transpose_memory", [A], A.T),
        ("blocks", [A, 7.0], [TILES, A]),
        ("chunks", [LONG, 2, 4], LONG.reshape(2, 4)),
    ],
    "torch": [
        ("descending", [TIED, np.indices((9, 2))[0]], [-np.sort(-TIED, axis=0), ORDER]),
        ("running_sums", [A, Y], [A.cumsum(1), A.sum(1)]),
        ("running_sums", [A[:, :0], Y], [A[:, :0], Y]),
        ("subtract_rows", [A, [[2], [0], [2]], B], A - [B[1], 0 * X, B[0] + B[2]]),
        ("attend", [CUBE, KEYS, VALUES, MASK], WEIGHTS @ VALUES),
        ("weights", [], [[3.0, -5.0], [True, False, True], -5.0]),
    ],
    "tensors": [
        ("chain", [A, B], np.where(A > B, np.exp(2 * A), B)),
        ("casts", [[7, -7, 1], [2, 2, -3]], [[3.0, -4.0, -1.0], [False, True, False]]),
        ("special", [[np.nan, -np.inf, 1.0]], np.eye(3, dtype=bool)),
        (
            "rare",
            [Y],
            [
                np.sin(Y),
                np.cos(Y),
                np.clip(Y, -0.5, [0.25, 0.5, 0.75]),
                np.fmod(Y, [0.25, 0.5, 0.75]),
            ],
        ),
        ("table", [2, 3], [np.outer(range(2), range(3)), 2]),
        ("table", [0, 3], [[], 2]),
        ("size", [A, 1], 4),
        ("set", [A, 2, 1, 9.0], [with_items(A, (2, 1), 9), A[2, 1]]),
        ("slice", [LONG, 1, 3, 3], LONG[1::3]),
        ("slice", [LONG, 6, 4, -2], LONG[6::-2]),
        ("slice", [LONG, 8, 0, 1], []),
        ("column", [A, 3], -A[:, 3]),
        ("shift", [A, 0], with_items(A, np.s_[0, 1:], A[0, :3])),
        ("beside", [A, B[:, :2]], np.hstack([A, -B[:, :2], A])),
        ("padded", [A, 1, 7.0], np.pad(A, [(1, 0), (1, 2)], constant_values=7)),
        ("regroup", [A, 2, 6], [A.reshape(2, 6), A.reshape(6, 2)]),
        ("triple", [Y], Y),
        ("filled", [-0.5, 2, 1], [[[-0.5], [-0.5]], [[0.0], [0.0]]]),
        ("helpers", [X, True], 2 * X),
        ("helpers", [X, False], 4 * X),
        ("strip", [CUBE], CUBE[1:, :, 2]),
        ("framed", [5.0, 1, 2.0], [[2.0, 5.0, 2.0]]),
        ("mark", [0], [True, True, False]),
        ("mark", [2], [False, True, True]),
        ("powers", [[2, 0, -1], [5, 0, -3]], [32, 1, -1]),
        ("repeated", [A, 2, 0], np.full((2, 2), A[0, 0])),
        ("signs_of_nan", [2.0], [2.0, -2.0]),
    ],
    "memrefs": [
        ("prime", [3], 7),
        ("zeros", [2, 3], np.zeros((2, 3))),
        ("move", [LONG, 0, 2, 5, 1], with_items(LONG, np.s_[2:7], LONG[:5])),
        ("move", [LONG, 7, 0, 8, -1], LONG[::-1]),
        ("transposed", [A], A.T),
        ("window", [LONG, 7, 3, -3], LONG[::-3]),
        ("window", [LONG, 2, 9, 0], np.full(9, 2.0)),
        ("fold_rows", [A, 6], A.reshape(6, 2)),
        ("flatten_part", [A, 2, 4, 1], A[:2].ravel()),
        ("flatten_part", [A, 2, 1, 2], A[::2, 0]),
        ("resize", [Y, 5], [*Y, 0.0, 0.0]),
        ("resize", [Y, 2], Y[:2]),
        ("snapshot", [X, 9.0], [3 * X, with_items(X, 0, 9)]),
        ("thawed", [X, 9.0], [X, with_items(X, 0, 9)]),
        ("cell", [2.5], 2.5),
        ("bump_base", [LONG[3:], 0.5], 3.5),
        ("bump_base", [LONG[:0], 0.5], 0.5),
        ("spaced_clone", [LONG], [1, 2, [1.0, 3.0]]),
    ],
    "linalg": [
        ("products", [A, X, Y, 1.0], [A @ X + Y, Y @ A + X, X @ X + 1]),
        ("gram", [A], A.T @ A),
        ("batched", [CUBE, random(2, 4, 5), np.ones((2, 3, 5))], CUBE @ random(2, 4, 5) + 1),
        ("counts", [[[100, -2], [3, 4]], [[1, 1], [1, 1]]], [[9995, -207], [313, 11]]),
        ("outer", [Y, X, A], A + np.outer(Y, X)),
        ("in_memory", [SQUARE, 0 * SQUARE, np.ones(5), 2.0], [IN_MEMORY, 1 + IN_MEMORY.sum(0)]),
        ("named", [X, A[0]], (np.exp(-(np.maximum(np.tanh(X), A[0]) ** 2)) - X) / A[0]),
        ("rearranged", [CUBE, Y[:2], np.zeros((4, 2, 3))], CUBE.transpose(2, 0, 1) * Y[:2, None]),
        ("totals", [A, X, 1.0], [np.maximum(A.max(0), X), np.exp(A).sum() + 1]),
        ("totals", [A[:0], X, 1.0], [X, 1.0]),
        ("argmax", [A, np.full(3, -np.inf), [0, 0, 0]], [A.max(1), A.argmax(1)]),
        ("both_ways", [A, T, 3.0], [3 * A, A.T + T]),
        ("scatter", [X, Y, np.ones(6)], np.convolve(X, Y) + 1),
        ("cycle", [Y, LONG], Y[(np.arange(8) - 1) % 3]),
        ("softmax", [A, X + 1000], [softmax(A), softmax(X)]),
        ("correlate", [LONG, Y, np.zeros(6)], np.correlate(LONG, Y)),
        ("convolve", [IMAGES, FILTERS, np.zeros((1, 2, 4, 3))], CONVOLVED),
        ("pool", [IMAGES, np.full((1, 5, 3, 1), -9.0)], IMAGES.reshape(1, 5, 3, 1, 4).max(4)),
    ],
    "loops": [
        ("range_sum", [-5, 9, 3], sum(range(-5, 9, 3))),
        ("range_sum", [2**31 - 1, -5, 1], 0),
        ("range_sum", [-(2**31), 2**31 - 1, 2**31 - 1], -3),
        ("halvings", [12.0], [4, 0.75]),
        ("halvings", [0.5], [0, 0.5]),
        ("grid", [A, 3, 4], [A[:, 1::2].sum(), 3]),
        ("pick", [2**32 + 1, 3.0], -3.0),
        ("pick", [1, 3.0], 9.0),
        ("pick", [-1, 3.0], 3.0),
        ("divide", [-7, 2], [-3, 1, 249]),
        ("maps", [-7, 4], [-3, -2, 1, -14, 3]),
        ("flat", [LONG, 1, 0, 3], 5.0),
        ("maps", [7, 9], [2, 3, 1, 5, 14]),
        ("band", [SQUARE, 5], [BAND, SQUARE[::2, 1:3].max()]),
    ],
    "data": [
        ("rename", [POINT, 5.0], [{**POINT, "name": "zoë"}, {"x": 5.0, "y": 2.0, "name": ""}]),
        (
            "turn",
            [[{"Box": [1.0, 2.0]}, {"Cloud": [[3.0, 4.0]]}, {"Dot": []}]],
            [{"Box": [2.0, 1.0]}, {"Disc": [3.0]}, {"Dot": []}],
        ),
        ("mirror", [{"Node": [leaf(1.0), leaf(2.0)]}], {"Node": [leaf(2.0), leaf(1.0)]}),
        ("unwritten", [2], [[leaf(0.0), leaf(0.0)], {"x": 0.0, "y": 0.0, "name": ""}]),
    ],
}

FAULTS = {
    "tiling": [
        ("negate_rows", [A, Y[:2], 0, 1], IndexError),
        ("negate_rows", [A, Y, 0, 0], ValueError),
        ("chunks", [LONG, 3, 3], ValueError),
        ("chunks", [LONG, 3, 4], ValueError),
        ("chunks", [LONG, 3, 0], ValueError),
    ],
    "torch": [
        ("descending", [A, [[1]]], ValueError),
        ("running_sums", [A, X], ValueError),
        ("subtract_rows", [A, [[3]], B[:1]], IndexError),
        ("attend", [CUBE, KEYS, VALUES[:, :4], MASK], ValueError),
    ],
    "tensors": [
        ("chain", [A, T], ValueError),
        ("casts", [[1], [0]], ZeroDivisionError),
        ("table", [-1, 2], ValueError),
        ("table", [2**32, 2**32], MemoryError),
        ("size", [A, 2], IndexError),
        ("set", [A, 0, 4, 0.0], IndexError),
        ("set", [A, -1, 0, 0.0], IndexError),
        ("slice", [LONG, 2, 3, 3], IndexError),
        ("slice", [LONG, 1, 3, -1], IndexError),
        ("slice", [LONG, 0, 5, 2**62], IndexError),
        ("column", [A, 4], IndexError),
        ("shift", [A, 3], IndexError),
        ("beside", [A, T], ValueError),
        ("padded", [A, -1, 0.0], ValueError),
        ("regroup", [A, 5, 2], ValueError),
        ("framed", [5.0, 2, 2.0], ValueError),
        ("triple", [X], ValueError),
        ("repeated", [A, 2**32, 0], MemoryError),
        ("cube", [0, 2**32], MemoryError),
        ("fourfold", [1.0, 2**62], MemoryError),
        ("powers", [[0], [-1]], ZeroDivisionError),
    ],
    "memrefs": [
        ("prime", [4], IndexError),
        ("zeros", [1, -1], ValueError),
        ("move", [LONG, 0, 4, 5, 1], IndexError),
        ("window", [LONG, 7, 4, -3], IndexError),
        ("fold_rows", [A, 5], ValueError),
        ("flatten_part", [A, 2, 3, 1], ValueError),
    ],
    "linalg": [
        ("products", [A, Y, Y, 0.0], ValueError),
        ("scatter", [X, Y, np.ones(5)], IndexError),
        ("cycle", [Y[:2], LONG], IndexError),
        ("correlate", [LONG, Y, np.zeros(7)], IndexError),
    ],
    "loops": [
        ("range_sum", [0, 1, 0], ValueError),
        ("pick", [0, -1.0], AssertionError),
        ("divide", [1, 0], ZeroDivisionError),
        ("divide", [-128, -1], OverflowError),
        ("band", [A, 5], IndexError),
    ],
}


def cases(table):
    return [
        pytest.param(file, *case, id=f"{file}-{case[0]}")
        for file, rows in table.items()
        for case in rows
    ]


def copies(arguments):
    return [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]


@pytest.mark.parametrize(("file", "entry", "arguments", "expected"), cases(RESULTS))
def test_result(program, file, entry, arguments, expected):
    assert_close(program(file)(entry, *copies(arguments)), expected)


@pytest.mark.parametrize(("file", "entry", "arguments", "kind"), cases(FAULTS))
def test_fault(program, file, entry, arguments, kind):
    with pytest.raises(RunError, match=rf"{file}\.mlir:\d+:\d+") as caught:
        program(file)(entry, *copies(arguments))
    assert isinstance(caught.value, kind)
    assert kind is not IndexError or "out of bounds" in str(caught.value)
