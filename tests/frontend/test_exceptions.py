"""`try`, and the messages of exceptions, agree with CPython's."""

import math
from enum import Enum

import numpy as np
import pytest
import tanoak
from both_ways import agree, agreeing, check_gradient


class Singular(ArithmeticError):
    pass


def descend(depth: int, x: float, trail: list[float]) -> float:
    trail.append(x)
    if x < 0:
        raise Singular(f"{x} is negative")
    return x if depth == 0 else x * descend(depth - 1, x - 1, trail)


def recovers(x: float, depth: int, table: dict[str, float]):
    trail, stage = [], 0
    for key in ("a", "b"):
        try:
            stage += 1
            x += descend(depth, x, trail) * table[key] + trail[2]
            stage += 10
        except KeyError:
            continue
        except (IndexError, ArithmeticError) as error:
            if depth > 5:
                raise error
            x *= 2
        else:
            break
    return x * stage + sum(trail)


@agreeing(*[(x, n, {"b": 2.0}) for x, n in ((4.5, 2), (0.5, 3), (4.5, 0), (0.5, 6))])
def test_faults_reach_their_handlers_through_calls(x: float, depth: int, table: dict[str, float]):
    return recovers(x, depth, table)


def test_a_gradient_passes_through_a_handler():
    check_gradient(recovers, 0.3, 3, {"b": 2.0})


@agreeing(*zip([0.0, -1.0, 1000.0, 2.0]))
def test_arithmetic_raises_if_it_is_caught(x: float):
    def terms():
        try:
            yield math.exp(x)
        except (OverflowError, ValueError):
            yield -1.0

    try:
        for term in terms():
            x = 1 / x + math.log(x) * term
    except ZeroDivisionError:
        return 1.5
    except ValueError:
        return 2.5
    return x


class Phase(Enum):
    GAS = 1
    SOLID = 2


def complains(case: int, x: float, name: str, phase: Phase, a: np.ndarray):
    if case == 0:
        message = f"{name!r} is {x:.2f} at {case:03d}, {x > 0}, {phase} in {a.shape}"
        raise ValueError(message)
    try:
        return case * case
    except Exception:
        return 0


def test_messages_are_formatted_and_overflow_is_never_caught():
    rest = math.pi, "liquid nitrogen", Phase.SOLID, np.ones(3)
    with pytest.raises(ValueError, match=r"is 3\.14") as theirs:
        complains(0, *rest)
    with pytest.raises(ValueError, match=r"is 3\.14") as ours:
        tanoak.jit(complains)(0, *rest)
    assert ours.value.args == theirs.value.args
    with pytest.raises(OverflowError):
        tanoak.jit(complains)(2**40, *rest)


@agreeing(([1.0, 2.0], [3.0]), ([1.0], [3.0]))
def test_a_handler_sees_the_turns_before_a_strict_zip_fails(xs: list[float], ys: list[float]):
    total = 0.0
    try:
        for x, y in zip(xs, ys, strict=True):
            total += x * y
        total += float("none")
    except ValueError:
        return total


class Stalled(RuntimeError):
    def __init__(self, gap):
        super().__init__(f"stalled at {gap:g}")
        self.gap = gap


def settle(x):
    try:
        if x > 1:
            raise Stalled(x * x)
    except Stalled:
        raise
    return x


def settled(x: float):
    try:
        return settle(x)
    except RuntimeError as error:
        return 3 * error.gap


def test_a_handler_reads_the_attributes_of_an_exception():
    agree(settled, (0.5,), (2.0,))
    assert tanoak.grad(settled)(2.0) == 12.0


@agreeing(([1.0, -1.0],), ([0.0],), ([2.0],))
def test_a_function_that_is_passed_on_raises_to_its_handler(xs: list[float]):
    try:
        return sum(map(math.sqrt, xs)) + max(xs, key=math.log)
    except ValueError:
        return -1.0


def at_least(x: float, limit: int):
    if x < limit:
        raise ValueError(f"{x:.1f} is below {limit}")
    return x


def test_an_exception_that_is_raised_again_keeps_its_message():
    def checked(x, xs, log):
        try:
            try:
                return at_least(x, 0) + at_least(x, 5) + xs[int(x)]
            except (ValueError, IndexError):
                log.append(1)
                raise
        except Exception as error:
            log.append(2 if isinstance(error, ValueError) else 3)
            raise error

    compiled, log = tanoak.jit(checked), [0]
    for x, message in [(-1.0, "-1.0 is below 0"), (2.5, "2.5 is below 5")]:
        with pytest.raises(ValueError, match="below") as caught:
            compiled(x, [1.0], log)
        assert caught.value.args == (message,)
    with pytest.raises(IndexError, match="7 is out of range"):
        compiled(7.0, [1.0], log)
    assert log == [0, 1, 2, 1, 2, 1, 3]


@pytest.mark.parametrize("choices", [[3, 2.0, True, 1e22], [2**60 + 1, False, np.uint8(7)]])
def test_a_message_shows_a_number_of_any_class(choices):
    def fail(numbers, at):
        raise ValueError(f"bad {numbers[at]}, or {numbers[at]:.1f}")

    for at, number in enumerate(choices):
        with pytest.raises(ValueError) as caught:
            tanoak.jit(fail)(choices, at)
        assert caught.value.args == (f"bad {number}, or {number:.1f}",)
