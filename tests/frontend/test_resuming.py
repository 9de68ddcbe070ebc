"""Iterators that are advanced in more than one place."""

from itertools import chain, count, cycle, islice, takewhile

from both_ways import agreeing, check_gradient

FIVE = [3.0, 1.0, 4.0, 1.5, 9.0]


@agreeing((FIVE,), ([2.0],), (FIVE[:0],))
def test_a_loop_goes_on_after_next(xs: list[float]):
    items = iter(xs)
    previous, steps = next(items), []
    for x in items:
        steps.append(x - previous)
        previous = x
    return steps, next(items, None)


@agreeing((FIVE,), (FIVE[:4],))
def test_a_loop_advances_its_own_iterator(xs: list[float]):
    items = iter(xs)
    return [x * next(items, 1.0) for x in items]


@agreeing((FIVE,))
def test_a_second_loop_goes_on_after_a_break(xs: list[float]):
    items = enumerate(xs)
    for _, x in items:
        if x > 3.5:
            break
    return list(items), list(items)


@agreeing((FIVE, 0), (FIVE, 2), (FIVE, 7))
def test_islice_takes_no_more_than_it_gives(xs: list[float], n: int):
    items = iter(xs)
    return list(islice(items, n)), list(islice(items, 1, 2)), list(items)


@agreeing((FIVE,))
def test_takewhile_drops_the_item_that_ends_it(xs: list[float]):
    items = iter(xs)
    return list(takewhile(lambda x: x < 4, items)), list(chain([0.0], items))


@agreeing((FIVE,))
def test_endless_iterators_hand_out_labels(xs: list[float]):
    labels, signs = count(10), cycle([1.0, -1.0])
    return [(next(labels), x * next(signs)) for x in xs if x > 1]


@agreeing((FIVE,))
def test_an_exhausted_iterator_stays_so_when_its_list_grows(xs: list[float]):
    items = iter(xs)
    first = next(items)
    xs.append(7.0)
    rest = sum(items)
    xs.append(8.0)
    return first, rest, next(items, -1.0)


@agreeing((FIVE,), (FIVE[:4],))
def test_zip_takes_from_one_iterator_in_turn(xs: list[float]):
    items = iter(xs)
    return list(zip(items, items, strict=False)), next(items, None)


@agreeing((FIVE, 2), (FIVE, 9))
def test_zip_stops_at_its_first_exhausted_argument(xs: list[float], n: int):
    early, late = iter(xs), iter(xs)
    pairs = list(zip(early, range(n), strict=False)), list(zip(range(n), late, strict=False))
    return pairs, list(early), list(late)


@agreeing((FIVE,))
def test_each_turn_makes_its_own_iterator(xs: list[float]):
    totals = []
    for k in range(3):
        items = (x * x for x in xs[k:])
        totals.append(next(items) - sum(items))
    return totals


def test_a_derivative_follows_a_resumed_iterator():
    def variation(xs: list[float]):
        items = iter(xs)
        first = next(items)
        return sum((x - first) ** 2 * next(items, 2.0) for x in items)

    check_gradient(variation, FIVE[:4])


@agreeing((2.0,))
def test_an_exhausted_generator_gives_nothing_more(x: float):
    terms = (x * i for i in range(3))
    return sum(terms), sum(terms)
