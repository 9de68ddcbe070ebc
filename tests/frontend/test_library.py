"""The less common parts of the library agree with CPython's and NumPy's."""

import heapq
import itertools
import statistics
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pytest
import tanoak
from both_ways import agreeing, check_gradient

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

MATRIX = np.arange(6.0).reshape(2, 3) ** 2


@agreeing(("  a b\t\u2003c, ",), ("",), ("Ab,,1",), strict=False)
def test_cutting_strings(s):
    words = s.split(), s.split(None, 1), s.split(",", 1), s.partition(",")
    return words, s.strip(), s.rstrip(", "), s.replace(",", "--"), s.replace("", "."), s.isspace()


@agreeing(([5, 1, 4, 1, 3, 9, 2],), ([],))
def test_heaps(heap):
    heapq.heapify(heap)
    least = heapq.heappop(heap)
    heapq.heappush(heap, 0)
    return least, heapq.heapreplace(heap, 6), heapq.nlargest(2, heap), heapq.nsmallest(9, heap)


@agreeing(([1, 3, 2, 4, 4, 5],), ([],))
def test_groups(xs):
    return [(key, sum(group)) for key, group in itertools.groupby(xs, lambda x: x % 2)]


@agreeing(({"a": 1, "b": 2}, {"b": 3, "a": 4}), ({"a": 1}, {"b": 1}))
def test_keys_compare_as_sets(first, second):
    return first.keys() == second.keys(), first.keys() != second.keys(), sorted(second.keys())


@agreeing(({"a": -1.0, "b": -1.0, "c": 1.0},), ({"a": 1.0, "b": -1.0},), ({"a": 1.0},))
def test_a_dict_may_not_change_size_while_it_is_walked(prices):
    for name, price in prices.items():
        if price < 0:
            del prices[name]


def line(x, slope, offset=0.5):
    return slope * x + offset


@agreeing(({"slope": 2.0},), ({"offset": 1.0, "slope": 3.0},))
def test_keywords_from_dicts_of_like_values(options):
    own = {"slope": options["slope"], "x": 4.0}
    return line(2.0, **options), line(**own)


@agreeing(({"x": 1.0, "layers": [{"name": "first", "line": {"slope": 2.0}}]},))
def test_keywords_from_nested_dicts(model):
    return [line(model["x"], **layer["line"]) for layer in model["layers"]]


@agreeing((MATRIX,))
def test_grids(m):
    square = np.block([[m, np.eye(2)], [np.ones((3, 1)), np.tri(3, 4)]])
    square[np.diag_indices_from(square)] += 1
    square[np.ix_([0, 2], square[0] > 1)] *= 2
    return square, np.logaddexp.reduce(m), np.unique(square)


@agreeing((MATRIX,))
def test_padding(m):
    row = m[1]
    folded = np.pad(row, 5, "reflect"), np.pad(row, 5, "symmetric"), np.pad(row, (4, 0), "wrap")
    return folded, np.pad(m, ((1, 0), (1, 2)), constant_values=(7, 8)), np.pad(m, 1, mode="edge")


@agreeing((np.array([25, -3, 0, 35]),))
def test_integer_arrays_keep_their_dtype(a):
    found = np.round(a), np.round(a, -1), np.diff(a > 0)
    a.sort()
    return found


@agreeing((np.array([[1, np.nan, 4], [2, np.nan, np.nan]], np.float32),))
def test_summaries_skip_nan(m):
    spread = np.nanstd(m, axis=0), np.nanmax(m, 0), np.nanmin(m)
    return np.nansum(m), np.nanmean(m, 1), spread, m.sum(1, where=m < 3)


@agreeing((MATRIX,))
def test_summaries(m):
    return (
        np.ptp(m, 0),
        np.percentile(m, [0, 33, 100]),
        np.quantile(m, 0.9),
        np.cov(m, rowvar=False),
    )


@agreeing((MATRIX,))
def test_walking_grids(m):
    slopes = np.gradient(m, 0.5), np.gradient(m[1], np.array([0, 1, 3]))
    return slopes, np.mgrid[-1:2, :2], np.mgrid[0:1:3j], list(np.ndenumerate(m))


@agreeing((MATRIX,), (MATRIX.astype(np.float32),))
def test_joining_and_choosing(m):
    chosen = np.select([m < 2, m < 10], [0.5, -m], 7), np.fromiter(iter(m[0]), float, count=2)
    return np.r_[0, m[0], 1.5], np.r_[1:4, [9]], np.c_[m, m[:, 0]], np.ediff1d(m), chosen


@agreeing(([1.0, 2.0],), ([1.0, 2.0, 3.0],))
def test_starred_arguments_leave_defaults(xs):
    return line(*xs), line(*xs[1:], 4.0)


@agreeing(([(0.5, 3), (2.5, 1), (1.5, 2)],), strict=False)
def test_lists_made_at_one_place_keep_their_own_types(rows):
    weights, counts = map(list, zip(*rows))  # noqa: B905
    stacked = np.vstack([weight * np.ones(2) for weight in weights])
    return str(counts[0]), str(sorted(counts, key=lambda n: 1 / n)[0]), stacked


def test_the_gradient_of_a_padding():
    check_gradient(lambda m: np.sum(np.pad(m, 1) * np.pad(m[::-1], (0, 2), "wrap")), MATRIX)


def test_a_gradient_serves_as_a_tangent():
    @dataclass
    class Spring:
        stiffness: float
        length: Annotated[float, tanoak.nodiff]

    def energy(spring: Spring) -> float:
        return spring.stiffness * spring.length**2

    spring = Spring(2.0, 3.0)
    assert tanoak.jvp(energy, [spring], [tanoak.grad(energy)(spring)]) == pytest.approx((18, 81))


@agreeing((3, np.ones(2)))
def test_ranges_and_slices_keep_their_classes(n: int, v: np.ndarray):
    steps = range(n, 20, 3)
    made = steps, steps[::-2], slice(n), steps[1:] == (6, 9, 12, 15, 18), steps == range(3, 19, 3)
    return made, (n > 1).real, v != None  # noqa: E711


STANDARD_CDF = statistics.NormalDist().cdf


@agreeing((0.3,), (-1.0,))
def test_distributions_and_polynomials_as_objects(x: float):
    normal, cubic = statistics.NormalDist(1, x), np.polynomial.Polynomial([1, x, 0, 2])
    of_normal = STANDARD_CDF(x), normal.pdf(x), normal.inv_cdf(x), normal.variance
    return of_normal, cubic(x), cubic.deriv().coef, cubic.integ().coef, cubic.degree()


COMPLEMENT = str.maketrans("AT", "TA", "-")


@agreeing(("GA-T", [1.0, 2.0, 4.0]), strict=False)
def test_translation_correlation_and_a_set_in_a_display(text: str, xs: list[float]):
    translated = text.translate(COMPLEMENT).translate(str.maketrans("G", "C"))
    return translated, statistics.correlation(xs, xs[::-1]), sorted({2.5, *set(xs)})


@agreeing(({"a": 1.0, "b": 2.0, "c": 3.0},), ({"a": 1.0},))
def test_popitem_takes_the_latest(stock: dict[str, float]):
    return stock.popitem(), stock.popitem()


@agreeing((["b", "A", "c1"], [np.ones(2), np.arange(3.0)]), strict=False)
def test_a_method_is_named_on_its_builtin_class(names: list[str], rows: list[np.ndarray]):
    list.append(names, "Z")
    letters = list(map(str.upper, filter(str.isalpha, names)))
    return letters, sorted(names, key=str.lower), max(map(np.ndarray.sum, rows))
