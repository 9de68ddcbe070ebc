"""Sets, `collections` and views of dicts agree with CPython's."""

import itertools
from collections import Counter, defaultdict, deque

import pytest
import tanoak
from both_ways import agreeing


@agreeing(([3, 1, 3, 2],), ([],))
def test_sets(xs: list[int]):
    seen = alias = {x for x in xs if x > 1}
    seen |= {7}
    seen -= {2}
    return sorted(alias), 3 in seen, len(seen & {7, 8}), seen == {3, 7}, isinstance(seen, set)


@agreeing(([3, 1, 3, 2],), ([],))
def test_collections(xs: list[int]):
    places, last = defaultdict(list), deque(maxlen=2)
    for i, x in enumerate(xs):
        places[x].append(i)
        last.append(x)
    counts = Counter(xs)
    return dict(places), list(last), counts[9], counts[3], len(counts)


@agreeing(({1: 1.0}, 0), ({1: 1.0}, 1))
def test_a_dict_must_keep_its_size_under_a_view(d: dict[int, float], more: int):
    for value in d.values():
        d[1 + more] = value + 1
    return dict.fromkeys(d, 0)


@agreeing(([1, 2], [5]), ([], [4]))
def test_zip_longest_sees_changes(xs: list[int], ys: list[int]):
    total = 0
    for x, y in itertools.zip_longest(xs, ys, fillvalue=0):
        total += x + y
        if xs:
            xs[-1] += 10
    return total


@agreeing(([1, 2, 3],), ([],))
def test_any_number_of_starred_arguments(xs: list[int]):
    def label(name, *parts, end=""):
        return f"{name}{len(parts)}:{sum(parts)}{end}"

    return label("n", 4, *xs, end="!")


def test_a_stand_in_is_never_returned():
    with pytest.raises(tanoak.CompileError, match="a set cannot leave compiled code"):
        tanoak.jit(lambda x: [{x}])(1)
