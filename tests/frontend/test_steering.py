"""Rules, checkpoints, `stop_gradient` and `prange`, where they meet writes and faults."""

import numpy as np
import pytest
import tanoak
from both_ways import check_gradient


@tanoak.rule(vjp=lambda z, n, seed: seed * n[0])
def by_vjp(z: float, n: np.ndarray) -> float:
    return z * n[0]


@tanoak.rule(jvp=lambda z, n, dz: (z * n[0], dz * n[0]))
def by_jvp(z: float, n: np.ndarray) -> float:
    return z * n[0]


@pytest.mark.parametrize("times", [by_vjp, by_jvp])
def test_a_rule_sees_its_arguments_as_they_were(times):
    def square(x: float):
        n = np.array([3])
        first = times(x, n)
        n[0] = 5
        return first * times(x, n)

    assert tanoak.grad(square)(2.0) == 60
    assert tanoak.hessian(square)(2.0) == 30


def test_a_rule_sees_what_it_captured_as_it_was():
    def total(x: float):
        k = 3.0
        times = tanoak.rule(vjp=lambda z, seed: seed * k)(lambda z: z * k)
        first = times(x)
        k = 5.0
        return first + times(x)

    assert tanoak.grad(total)(1.0) == 8


@tanoak.rule(vjp=lambda a, seed: seed * np.exp(a))
def exp(a: np.ndarray):
    return np.exp(a)


def test_a_rule_takes_its_own_result():
    check_gradient(lambda x: exp(exp(x)).sum(), np.array([0.1, 0.2]))


def test_memory_that_was_stopped_and_then_written_is_stopped_again():
    def f(x: float, room: np.ndarray):
        stopped = tanoak.stop_gradient(room)
        stopped[0] = x
        return x * tanoak.stop_gradient(stopped)[0]

    assert tanoak.grad(f)(3.0, np.zeros(1)) == 3


def positive(x: float) -> float:
    if x < 0:
        raise ValueError("negative")
    return x * x


@pytest.mark.parametrize("wrap", [tanoak.checkpoint, tanoak.rule(vjp=lambda x, s: 2 * x * s)])
def test_a_fault_inside_is_caught(wrap):
    wrapped = wrap(positive)

    def guarded(x: float):
        try:
            return wrapped(x)
        except ValueError:
            return -x

    assert [tanoak.value_and_grad(guarded)(x) for x in (3.0, -3.0)] == [(9, 6), (3, -1)]


def test_a_checkpoint_that_writes_is_refused_inside_try():
    def guarded(xs: list[float]):
        try:
            return tanoak.checkpoint(lambda: xs.pop())()
        except IndexError:
            return 0.0

    with pytest.raises(tanoak.CompileError, match="side effects inside 'try'"):
        tanoak.jit(guarded)([1.0])


@tanoak.rule(vjp=lambda x, split, seed: np.concatenate([seed[0], seed[1][-1:]]))
def ends(x: np.ndarray, split: int):
    y = x.copy()
    return y[:2], y[split:]


@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_a_rule_has_no_derivative_where_its_results_overlap(mode):
    def f(x: np.ndarray, split: int):
        head, tail = ends(x, split)
        head[1] *= head[0]
        return tail[0] * head[1]

    slope, x = tanoak.jacobian(f, mode=mode), np.array([2.0, 3.0, 5.0])
    assert slope(x, 2).tolist() == [15, 10, 6]
    with pytest.raises(ValueError, match="must not return arrays that overlap"):
        slope(x, 1)


@tanoak.rule(jvp=lambda x, dx: tanoak.jvp(circular, (x,), (dx,)))
def circular(x: float) -> float:
    return x * x


def test_a_rule_that_asks_for_itself_has_no_derivative():
    with pytest.raises(RecursionError):
        tanoak.grad(circular)(2.0)


def test_an_argument_that_overlaps_itself_is_not_written():
    def f(x: np.ndarray):
        x[0] *= x[1]
        return x @ x

    slope = tanoak.grad(f)
    assert slope(np.array([3.0, 0.0, 2.0])[::2]).tolist() == [24, 40]
    with pytest.raises(ValueError, match="overlaps"):
        slope(np.lib.stride_tricks.as_strided(np.array([3.0]), (2,), (0,)))


@tanoak.rule(jvp=lambda a, da: (cube(a), 3 * a * a * da), vjp=lambda a, seed: 3 * a * a * seed)
def cube(a: np.ndarray):
    return a * a * a


def test_a_second_derivative_through_a_rule_whose_array_is_taped():
    def f(x: np.ndarray):
        return np.sum((x + cube(np.zeros((2, 1)) + x).sum(1)) ** 2) if x[0] > 0 else x @ x

    assert tanoak.hessian(f)(np.array([1.0, 2.0])).tolist() == [[302, 174], [174, 1130]]


def test_what_is_stopped_is_still_the_same_object():
    def f(x: np.ndarray):
        y, terms = x * x, [x[0]]
        target, stopped = tanoak.stop_gradient(y), tanoak.stop_gradient(terms)
        y += x
        terms.append(x[1])
        return (target * x).sum() * len(stopped)

    x = np.array([1.0, 2.0])
    value, slope = tanoak.value_and_grad(f)(x)
    assert (value, slope.tolist()) == (f(x), [4, 12])
