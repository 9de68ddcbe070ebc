"""A write to a read-only array raises before anything is written."""

import copy
from dataclasses import dataclass

import numpy as np
import pytest
import tanoak


def frozen(array):
    view = array.view()
    view.flags.writeable = False
    return view


def undone(a):
    a[0] += 4.0
    a[0] -= 4.0


def same_value(a):
    a[0] = a[0]


def through_a_view_in_a_list(a):
    rows = [np.zeros(2), a.reshape(1, 2).T[:, 0]]
    for row in rows:
        row.fill(1.0)


def as_output(a):
    np.multiply(a, 1.0, out=a)


def to_no_element(a):
    a[:0] = 1.0


@pytest.mark.parametrize(
    "f", [undone, same_value, through_a_view_in_a_list, as_output, to_no_element]
)
def test_a_write_raises(f):
    a, compiled = np.ones(2), tanoak.jit(f)
    compiled(a)
    for function in (f, compiled):
        with pytest.raises(ValueError, match="read-only"):
            function(frozen(a))
    assert a.tolist() == [1, 1]


def test_the_error_is_caught_and_a_write_that_is_not_reached_raises_nothing():
    def f(a, writes, log):
        try:
            log[0] += 1
            if writes:
                a[0] = 5.0
            log[0] += 10
        except ValueError:
            a = copy.deepcopy([a])[0]
            a[0] = 7.0
        return a[0]

    a, log = frozen(np.ones(2)), [0]
    assert (tanoak.jit(f)(a, False, log), tanoak.jit(f)(a, True, log), log) == (1, 7, [12])


@dataclass
class Signal:
    samples: np.ndarray
    window: np.ndarray


def test_only_the_read_only_one_of_two_views_refuses():
    def f(signal):
        signal.samples[0] = 2.0
        signal.samples[1] = signal.window[0] + 1.0
        signal.window[2] = 4.0

    a = np.zeros(3)
    with pytest.raises(ValueError, match="read-only"):
        tanoak.jit(f)(Signal(a, frozen(a)))
    assert a.tolist() == [2, 3, 0]


def test_a_derivative_raises_as_the_function_would():
    def f(a, writes):
        if writes:
            a[0] = 2.0
        return a @ a

    assert tanoak.grad(f)(frozen(np.ones(2)), False).tolist() == [2, 2]
    with pytest.raises(ValueError, match="read-only"):
        tanoak.grad(f)(frozen(np.ones(2)), True)
