"""What crosses to CPython and back, and what a derivative makes of it."""

import datetime
import heapq
import io
import json
import math
import random
import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import tanoak
from both_ways import agree, check_gradient, slope_by_differences
from scipy import stats

X = np.array([0.3, 0.5, 0.9])


@dataclass
class Probe:
    depth: float
    tags: list[str]


def test_any_value_can_be_shown(capsys):
    def f(x, probe):
        print(x, x[0], [x[1], 2], {"a": probe}, None, 1j * x[2], (True, "é"), sep="|")
        print(f"{x[0]:10.3e} {probe!r} {x}", "%5.2f %d" % (x[1], 2.5), "{}".format(x[2]))  # noqa: UP031, UP032
        return x @ x

    f(X, Probe(1.0, ["a"]))
    printed = capsys.readouterr().out
    np.testing.assert_allclose(tanoak.grad(f)(X, Probe(1.0, ["a"])), 2 * X)
    assert capsys.readouterr().out == printed


def test_results_come_back_in_their_own_types():
    def f(text):
        words = text.upper().split(",")
        words.append("last")
        found = re.findall(r"(\d)(\w)", text)
        parsed = json.loads('{"a": [1, 2.5], "b": null}')
        numbers = np.fromstring("1 2", np.uint8, sep=" "), np.sinc(np.float32(0)), complex("1+2j")
        return words, found, parsed, numbers, Fraction(1, 3) * 2, 2 * parsed["a"][1], b"x".hex()

    agree(f, ("1a,2ß",), ("",), strict=False)


def test_text_dates_and_frames_are_data():
    frame = pd.DataFrame({"day": [3, 9], "rate": ["r=1.5", "none"], "size": [2.0, 4.0]})

    def f(x, start):
        total = np.sum(frame["size"].to_numpy() * x[:2] ** 2)
        flows = {start + datetime.timedelta(row.day): row.rate for row in frame.itertuples()}
        for day, rate in flows.items():
            if match := re.match(r"r=(.*)", rate):
                total += float(match.group(1)) * math.exp(-x[2] * (day - start).days)
        return total

    check_gradient(f, X, datetime.date(2024, 2, 27))


def test_writes_to_an_array_or_a_list_come_back():
    def f(numbers, order):
        np.place(numbers, numbers > 0.4, [7.0])
        heapq.heappushpop(order, 5)
        return numbers.sum(), order

    agree(f, (X, [1, 2, 3]), strict=False)


calls = []


def counted(probe):
    class Local:
        pass

    calls.append(1)
    probe.depth += 1


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda probe: counted(probe), "has changed an argument"),
        (lambda probe: heapq.heappushpop([probe][1:], probe).depth, "this Probe cannot come back"),
        (
            lambda probe: (calls.append(2), counted(probe)),
            "would not see what compiled code writes",
        ),
    ],
)
def test_a_change_that_one_side_could_not_see_is_an_error(function, message):
    with pytest.raises(tanoak.CompileError, match=message):
        tanoak.jit(function)(Probe(1.0, []))


WEIGHTS = np.ones(3)


def weight():
    class Local:
        pass

    return WEIGHTS[0]


def test_a_global_array_is_shared_unless_a_write_may_reach_it():
    def fill(rows):
        rows[0][0] = 5.0

    def apart():
        fill([WEIGHTS.copy()])
        return weight()

    def through_a_list():
        rows = []
        rows.append(WEIGHTS)
        fill(rows)
        return weight()

    assert tanoak.jit(apart)() == 1
    with pytest.raises(tanoak.CompileError, match="writes to 'WEIGHTS'"):
        tanoak.jit(through_a_list)()


class Node:
    def __init__(self):
        self.length = 1.0


def test_an_instance_is_not_looked_up_by_its_copy():
    node = Node()
    with pytest.raises(tanoak.CompileError, match="on a copy of each Node"):
        tanoak.jit(lambda seen, node: node in seen)({node: 1}.keys(), node)


def test_data_beside_a_logged_call_back_stays_constant():
    def f(x, data):
        return x @ x * stats.iqr(data) + x[0] * stats.hmean(2 * data)

    check_gradient(f, X, np.array([1.0, 2.0, 7.0]))


def draws(x, rng, own):
    total = rng.normal(x[0], x[1]) ** 2 + np.sum(rng.normal(x, 2 * x, size=(2, 3)) ** 2)
    total += rng.uniform(x[0], x[2], 4).sum() + rng.exponential(x).sum() + rng.gamma(2.0, x[0])
    total += rng.lognormal(x[0], x[1]) + rng.choice(x) + rng.permutation(x)[0]
    total += rng.multivariate_normal(x, np.eye(3))[1] + rng.poisson(x[0]) * x[1]
    shuffled = list(x)
    own.shuffle(shuffled)
    return total + own.gauss(x[0], x[1]) * own.uniform(x[1], x[2]) + shuffled[0] * own.choice(x)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_a_draw_has_the_generators_value_and_the_slope_of_its_location_and_scale(make):
    def seeded(x):
        return draws(x, make(7), random.Random(7))

    ours, theirs = (make(7), random.Random(7)), (make(7), random.Random(7))
    value, slope = tanoak.value_and_grad(draws)(X, *ours)
    assert value == pytest.approx(draws(X, *theirs), rel=1e-14)
    assert [each.random() for each in ours] == [each.random() for each in theirs]
    np.testing.assert_allclose(slope, slope_by_differences(seeded, X), rtol=1e-6)


def test_the_global_generators_advance_as_in_cpython():
    def f(x):
        np.random.seed(3)
        random.seed(3)
        return np.random.normal(x[0], x[1]) * np.random.rand() + random.gauss(x[2], 1.0)

    check_gradient(f, X)


def through_a_call(x):
    return stats.iqr(x)


def through_text(x):
    return float(repr(float(x[0])))


def through_an_object(x):
    series = pd.array([0.0])
    series[0] = x[0]
    return series[0]


@pytest.mark.parametrize(
    ("function", "line"), [(through_a_call, 1), (through_text, 1), (through_an_object, 2)]
)
def test_a_derivative_through_cpython_is_an_error_at_its_line(function, line):
    line += function.__code__.co_firstlineno
    with pytest.raises(tanoak.CompileError, match=rf"test_operands.py:{line}:.*@tanoak.rule"):
        tanoak.grad(function)(X)


def test_floats_that_cpython_keeps_do_not_spoil_data_that_they_cannot_reach():
    frame = pd.DataFrame({"a": [1.0, 2.0, 3.0]})

    def f(x, data, file):
        total = stats.iqr(data) * np.loadtxt(io.StringIO("1 2"))[1] * x[0]
        for i in range(3):
            total += frame["a"][i] * x[i] ** 2
            print(f"so far {total}")
            np.savetxt("/dev/null", [total])
        return total * float(file)

    check_gradient(f, X, np.array([1.0, 2.0, 7.0]), "2.5")


def test_a_constant_that_shares_an_array_with_a_variable_may_go_through_cpython():
    def f(x, start):
        held = np.array([x[0], 2.0, 3.0])
        return x[1] * stats.hmean(held[start:])

    slope = tanoak.grad(f)
    np.testing.assert_allclose(slope(X, 1)[:2], [0, 2.4])
    with pytest.raises(tanoak.CompileError, match="must flow through"):
        slope(X, 0)
