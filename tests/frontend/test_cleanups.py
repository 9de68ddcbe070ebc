"""`finally` and `with` run what CPython runs, in the same order, however their body is left."""

import contextlib
import json
import math
import threading
from contextlib import contextmanager

import numpy as np
import pytest
import tanoak
from both_ways import agree, check_gradient


class Diverges(ArithmeticError):
    def __init__(self, size):
        super().__init__(size)
        self.size = size


def checked_log(x):
    if x > 50:
        raise Diverges(f"{x} is too large")
    return math.log(x)


def leaves_in_every_way(x, how, trail):
    total = 0.0
    for i in range(3):
        try:
            try:
                trail.append(i)
                if how == 0 and i == 1:
                    return total + x
                if how == 1:
                    break
                if how == 2:
                    continue
                total += checked_log(x) * x
            except ValueError:
                trail.append(-1)
                if how == 3:
                    raise
            else:
                trail.append(-2)
            finally:
                trail.append(10 + i)
                total += x * x
                if how == 4:
                    continue  # noqa: B012
        finally:
            trail.append(20 + i)
    return total


def same_trail(function, calls):
    """Unlike `agree`, this compares what was written before an exception, and its message."""

    def outcome(run, arguments):
        trail = []
        try:
            return pytest.approx(run(*arguments, trail)), trail
        except Exception as error:
            return isinstance(error, ArithmeticError), "too large" in error.args[0], trail

    for arguments in calls:
        assert outcome(tanoak.jit(function), arguments) == outcome(function, arguments), arguments


def test_finally_runs_on_every_way_out():
    same_trail(leaves_in_every_way, [(x, how) for x in (2.0, -1.0, 60.0) for how in range(6)])


def test_a_gradient_passes_through_finally():
    for how in (0, 1, 5):
        check_gradient(leaves_in_every_way, 1.5, how, [0])


class Scaled:
    """Scales a model inside the block, and forgives one class of error."""

    def __init__(self, model, trail, forgiven):
        self.model, self.trail, self.forgiven = model, trail, forgiven

    def __enter__(self):
        self.model[0] *= 2
        return self.model[0], 1

    def __exit__(self, cls, error, traceback):
        self.model[0] /= 2
        self.trail.append(0 if error is None else 1 if cls is ValueError else 2)
        return cls is not None and issubclass(cls, self.forgiven)


@contextmanager
def shifted(model, trail, by=1.0):
    model[0] += by
    try:
        yield model[0]
        trail.append(3)
    except IndexError:
        trail.append(4)
    finally:
        model[0] -= by
    trail.append(5)


def managed(x, how, trail):
    model, total = [x], 0.0
    for i in range(2):
        with Scaled(model, trail, ValueError) as (a, b), shifted(model, trail, by=x) as c:
            if how == 0:
                return a * c
            if how == 1:
                break
            if how == 2:
                continue
            total += model[how - 3] * checked_log(c) + b
        with contextlib.suppress(KeyError, ZeroDivisionError), contextlib.nullcontext(x) as y:
            total += y / i
    return total + model[0]


def test_context_managers_see_every_way_out():
    same_trail(managed, [(x, how) for x in (2.0, -1.0, 60.0) for how in range(5)])


def test_derivatives_pass_through_context_managers():
    check_gradient(managed, 1.5, 0, [0])
    check_gradient(managed, 1.5, 3, [0])
    second = 2 * 3 / 1.5  # The terms that curve are twice 3x log(3x).
    assert tanoak.hessian(managed)(1.5, 3, [0]) == pytest.approx(second)


def test_a_generator_cleans_up_when_its_loop_is_left():
    def first_above(limit, xs):
        depth = [0]

        def walk():
            depth[0] += 1
            try:
                yield from xs
            finally:
                depth[0] -= 1

        for x in walk():
            if x > limit:
                break
        return x, depth[0]

    agree(first_above, (1.5, np.arange(4.0)), (9.0, np.arange(4.0)))


def test_a_generator_that_would_be_cleaned_up_later_is_refused():
    def f(x):
        def values():
            try:
                yield x
            finally:
                seen.append(x)

        seen = []
        held = values()
        return next(held) + len(seen)

    with pytest.raises(tanoak.CompileError, match="may be left unfinished"):
        tanoak.jit(f)(1.0)


def test_a_manager_must_yield_once():
    def f(count, divisor):
        def forgiving():
            with contextlib.suppress(ZeroDivisionError):
                yield from range(count)

        @contextmanager
        def repeated():
            yield from forgiving()

        with repeated() as i:
            return i // divisor
        return -1

    agree(f, (0, 1), (1, 1), (2, 1), (1, 0))


def test_a_manager_of_cpythons_is_left_whatever_goes_wrong(tmp_path):
    lock, path = threading.Lock(), str(tmp_path / "rate.json")

    def f(x, how):
        with lock, open(path) as file:
            return x[how] * json.load(file) * ((2**62 + how * 2**61) >> 62)

    (tmp_path / "rate.json").write_text("2.5")
    slope = tanoak.grad(f)
    assert [*slope(np.ones(3), 0)] == [2.5, 0, 0] and not lock.locked()
    for how, error in ((2, OverflowError), (3, IndexError)):
        with pytest.raises(error):
            slope(np.ones(3), how)
        assert not lock.locked()


def test_errstate_makes_numpys_floats_raise_also_in_callees_and_under_a_derivative():
    def logarithm(x):
        return np.log(x)

    def f(x):
        with np.errstate(all="raise"):
            try:
                total = logarithm(x[0])
            except FloatingPointError:
                total = 5 * x[0]
            x *= x
            with np.errstate(divide="ignore"):
                total += min(1 / x[1], 1.0)
        return total + min(1 / x[1], 1.0)

    both = tanoak.value_and_grad(f)
    for first, value, slope in ((2.0, np.log(2) + 2, 0.5), (0.0, 2, 5)):
        found = both(np.array([first, 0.0]))
        assert (found[0], found[1][0]) == pytest.approx((value, slope))
    with pytest.raises(FloatingPointError, match="underflow"):
        both(np.array([1.0, 1e-200]))
