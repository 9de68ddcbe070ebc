"""Variables and containers that change while a closure or an iterator still reads them."""

import itertools

import pytest
import tanoak
from both_ways import agreeing

CALLS = ([1.0, 2.0, 4.0], 0.5), ([], 0.5)


@agreeing(*CALLS)
def test_generator_sees_what_its_consumer_assigns(xs: list[float], y: float):
    def produce():
        for x in xs:
            yield x + y

    for y in produce():  # noqa: B007
        pass
    return y


@agreeing(*CALLS)
def test_mapped_closure_sees_what_the_loop_assigns(xs: list[float], y: float):
    for _, scaled in enumerate(v for v in map(lambda x: x * y, xs)):  # noqa: C417
        y += scaled
    return y


@agreeing(*CALLS)
def test_kept_iterator_sees_a_later_assignment(xs: list[float], y: float):
    kept = itertools.chain(filter(lambda x: x > y, xs), xs)
    y = 3.0
    return list(kept)


@agreeing(*CALLS)
def test_loop_over_closures(xs: list[float], y: float):
    for function in (lambda: y + 1.0, lambda: y * 3.0):  # noqa: B023
        y = function()
    return y


@agreeing(*CALLS)
def test_closure_assigned_along_with_its_variable(xs: list[float], y: float):
    y, function = 3.0, lambda: y
    return function()


@agreeing(*CALLS)
def test_assignment_in_a_later_argument(xs: list[float], y: float):
    return (lambda x: x + y)(y := 3.0)


@agreeing(*CALLS)
def test_assignment_in_a_comprehension(xs: list[float], y: float):
    sums = [y := y + x for x in xs]
    return sums, sum(y := y * x for x in xs if x > 1.0), y


@agreeing(*CALLS)
def test_generator_expression_sees_what_its_consumer_assigns(xs: list[float], y: float):
    for y in (x + y for x in xs):  # noqa: B007
        pass
    return y


@agreeing((5, 0, 2), (5, -2, -1), (4, 1, 1), (6, 4, -3), (0, 0, 2), (3, 7, 2))
def test_deleting_an_extended_slice(count: int, start: int, step: int):
    items = list(range(count))
    del items[start::step]
    return items


@agreeing(*CALLS)
def test_zip_leaves_a_generator_alone_once_an_earlier_one_ends(xs: list[float], y: float):
    pairs = list(zip(xs[1:], (y := y + x for x in xs if x > 0), strict=False))
    return pairs, y


@agreeing(*CALLS)
def test_zip_of_generators_with_unrelated_writes(xs: list[float], y: float):
    products = []
    for a, b in zip(itertools.accumulate(xs), (x for x in xs if x > 1), strict=False):
        y += a
        products.append(a * b)
    return products, y


@agreeing(*CALLS, ([1.0, -2.0], 0.5))
def test_strict_zip_of_a_generator(xs: list[float], y: float):
    return [a * b for a, b in zip((x * y for x in xs if x > 0), xs, strict=True)]


@agreeing(*CALLS)
def test_pairwise_reads_each_item_once(xs: list[float], y: float):
    for a, b in itertools.pairwise(xs):
        xs[1] += 1.0
        y += a * b
    return y


def assigns_under_zip(xs, y):
    for _, b in zip(filter(None, xs), (x * y for x in xs if x > 0), strict=False):
        y += b
    return y


def writes_under_zip(xs, y):
    for a, b in zip(filter(None, xs), itertools.accumulate(xs), strict=False):
        xs[-1] += a * b


def assigns_under_strict_zip(xs, y):
    for a, _ in zip((x * y for x in xs if x > 0), xs, strict=True):
        y += a
    return y


@pytest.mark.parametrize(
    "function", [assigns_under_zip, writes_under_zip, assigns_under_strict_zip]
)
def test_generator_is_not_run_ahead_of_a_change(function):
    with pytest.raises(tanoak.CompileError, match="must be run ahead"):
        tanoak.jit(function)([1.0, 2.0], 0.5)


@agreeing(*CALLS)
def test_a_spent_iterator_does_not_trouble_a_later_loop(xs: list[float], y: float):
    large = filter(lambda x: x > y, xs)
    total = sum(large)
    for x in xs:
        y = x
    return total + y


@agreeing(*CALLS)
def test_kept_iterator_sees_what_a_loop_assigns(xs: list[float], y: float):
    large = filter(lambda x: x > y, xs)
    for x in xs:
        y = x / 2
    return sum(large)
