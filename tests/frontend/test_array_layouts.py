"""The order of new arrays in memory, which decides what is a view, is NumPy's wherever it shows."""

import copy
import itertools
from dataclasses import dataclass

import numpy as np
import pytest
import tanoak
from both_ways import agree, agreeing, check_gradient

MATRIX = np.arange(6.0).reshape(2, 3)
CUBE = np.arange(24.0).reshape(2, 3, 4)
MATRICES = (MATRIX,), (MATRIX.T,), (MATRIX[:1],)


@agreeing(*MATRICES)
def test_ravel_of_an_array_stored_by_columns_is_a_copy(a):
    b, c = a.T * 2, np.exp(a.T) + 1
    b.ravel()[0] = -1.0
    c.T.reshape(-1)[1] = -1.0
    return b.tolist(), c.tolist()


@agreeing(*MATRICES)
def test_a_view_sees_later_writes_only_if_numpys_does(a):
    picked, copied = a[:, [1, 0]], copy.copy(a)
    views = picked.ravel(), picked[0].ravel(), np.ascontiguousarray(copied)
    picked += 10
    copied += 10
    return [each.tolist() for each in views]


@dataclass
class Layer:
    weights: np.ndarray


def cleared(layers):
    for layer in layers:
        layer.weights.reshape(-1)[:] = 0


@agreeing(*MATRICES)
def test_a_layout_is_traced_through_calls_and_containers(a):
    layers = [Layer(np.zeros_like(a.T) + 1) for _ in range(2)]
    layers.append(Layer(layers[0].weights * 2))
    cleared(layers)
    return [layer.weights.sum() for layer in layers]


@agreeing(*MATRICES)
def test_flat_reaches_the_array_in_any_layout(a):
    b = a.T * 2
    flat, part = b.flat, b.flat[:2]
    flat[1] = -1.0
    flat[::2] = [7.0, 8.0]
    b[0, 0] += 1
    part += 100
    return b, flat[0], flat[-1]


def order_of(array):
    return [k for k in np.argsort(array.strides, kind="stable") if array.shape[k] > 1]


def test_results_have_numpys_strides():
    def make(t, u):
        return (
            *(t * 2, t + u, t * u[0], t.astype(np.float32), t.copy(), t.sum(0), t[:, [1, 0]]),
            *(np.concatenate((t, t), 1), np.stack((t[0], t[1]), 1), np.sort(t), np.pad(t, 1)),
        )

    compiled = tanoak.jit(make)
    orders = list(itertools.permutations(range(3)))
    arrays = [CUBE.transpose(order).copy().transpose(np.argsort(order)) for order in orders]
    for t, u in itertools.product(arrays[1:], repeat=2):
        for found, expected in zip(compiled(t, u), make(t, u), strict=True):
            np.testing.assert_array_equal(found, expected)
            assert order_of(found) == order_of(expected)


def test_a_gradient_follows_the_views_that_numpy_gives():
    def loss(a):
        b = a.T * 2
        b.ravel()[0] = 0.0
        b.T.ravel()[1] *= 3
        return np.sum(b * b)

    check_gradient(loss, MATRIX + 1)


def test_an_array_whose_layout_cannot_be_seen_stays_in_rows():
    def loss(a):
        out = np.zeros(6)
        out += (a.T * 2).ravel()
        return out

    assert "scf.if" not in tanoak.jit(loss).ir(MATRIX)
    agree(loss, (MATRIX,))


def test_overlapping_vectors_are_assigned_in_numpys_order():
    def assign(a, start, step, source, source_step):
        a[start::step][:4] = a[source::source_step][:4]

    steps = -2, -1, 1, 3
    cases = itertools.product((10, 12), steps, (9, 10, 13), steps)
    agree(assign, *((np.arange(30.0), *case) for case in cases))


@agreeing((np.arange(3.0),))
def test_an_ellipsis_gives_a_view_of_one_element(a):
    first, last = a[..., 0], a[2:].reshape(())
    first += 5
    a[2] = 9
    return first * last


@agreeing((np.arange(3.0) + 1,))
def test_a_view_of_one_element_serves_as_a_number(a):
    x, items = a[..., 1], [1.0]
    items.append(x)
    arrays = np.array([[x, 0], [1.5, -x]]), np.array(items), np.linspace(0, stop=x, num=3)
    return arrays, a.max(initial=x)


def test_a_view_of_one_element_has_a_derivative():
    check_gradient(lambda a: (a * a)[..., 1], np.arange(3.0))
    check_gradient(lambda a: np.squeeze(a[:1] * a[2:]), np.arange(3.0))


@agreeing((2,), (0,), (1,))
def test_an_empty_list_of_rows_makes_a_vector(n: int):
    rows = [np.ones(3) * k for k in range(n)]
    return np.array(rows), np.ndim(rows), np.exp(rows).shape, np.cumsum(rows, -1)


@agreeing((2, np.zeros(3)), (0, np.zeros(3)))
def test_code_that_tests_for_no_rows_still_runs(n: int, out):
    points = np.array([[k, 2.0 * k] for k in range(n)])
    out[0] += len(points)
    return points[:, 1].sum() if len(points) else 0.0


@agreeing((2,), (0,))
def test_a_column_of_no_rows_is_an_index_error(n: int):
    return np.array([[k, 2.0] for k in range(n)])[:, 0]


def test_no_rows_raise_where_both_ranks_cannot_be_compiled():
    def blank(n: int):
        shape = np.array([[k, 2.0] for k in range(n)]).shape
        return np.zeros(shape)

    agree(blank, (2,))
    with pytest.raises(ValueError, match="empty list"):
        tanoak.jit(blank, strict=True)(0)
