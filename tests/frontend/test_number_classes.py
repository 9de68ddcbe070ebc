"""Numbers of different classes that meet in one place each keep their own."""

import functools
import itertools
import math
import re
from dataclasses import dataclass

import numpy as np
import pytest
import tanoak
from both_ways import agree, agreeing, check_gradient

PIXELS = np.array([200, 100], np.uint8)


@agreeing((PIXELS,), (PIXELS[::-1],))
def test_an_int_beside_a_narrow_integer_does_not_wrap(a):
    entries = {i: a[i] for i in range(len(a))}
    size = a[0] if len(a) > 5 else 2**20
    return min(a[0], 150) * 2, max(150, a[0]) + 50, entries.get(7, 0) - 1, size * size


@agreeing((np.array([1.0, 2.0]),), (np.array([1.0]),))
def test_pythons_truth_values_add_as_ints_and_numpys_do_not(a):
    flag = len(a) > 1 or a[0] > 0
    return flag + flag, flag * 2, -(flag + 0), flag is True, not flag


@agreeing(([],), ([1, 2],), ([1, 2.5],), ([True, True],), ([1.5, np.float64(2)],), (np.ones(0),))
def test_a_total_has_the_class_of_its_terms(xs):
    total = 0
    for x in xs:
        total += x
    return total, sum(xs), isinstance(total, int), type(total) is float, math.prod(xs)


@agreeing((np.ones(0, np.float32),), (np.full(3, 0.1, np.float32),))
def test_a_python_float_stays_one_until_it_meets_a_float32(a):
    total = 0.1
    for x in a:
        total += x
    return total, total * 3, total * np.float64(3)


@agreeing((np.array([3.0, 4.0]),), (np.array([30.0, 40.0]),))
def test_only_pythons_numbers_raise_on_division_by_zero(a):
    xs = [x for x in a if x > 10]
    try:
        return sum(xs) / (len(xs) // 3)
    except ZeroDivisionError:
        return -1


def pick(flag, x, y):
    return x if flag else y


EITHER = [(p, q) for p in (0, 1) for q in (0, 1)]


@agreeing(*[(p, q, n) for p, q in EITHER for n in (-3, 0, 2)])
def test_arithmetic_on_ints_or_floats(p, q, n):
    x, y = pick(p, 7, 7.5), pick(q, n, float(n))
    signs = math.copysign(1, -x * y), math.copysign(1, -y)
    return x + y, x - y, x * y, abs(y), +y, x**y, x**2, x**-1, x < y, x == 7, signs, divmod(y, x)


@agreeing(*itertools.product(range(3), repeat=2))
def test_arithmetic_on_numbers_that_may_be_float32(p, q):
    x, y = [7, 7.1, np.float32(7.1)][p], [-3, 0.3, np.float32(0.3)][q]
    return x + y, x - y, x * y, x / y, -y, abs(y), x**2, y * 0.1, 2 - y, x // y, x % y, x < y


@agreeing(*EITHER)
def test_a_list_or_a_field_holds_each_number_as_it_was_given(p, q):
    xs = [pick(p, 1, 1.0), 2.5]
    xs.append(pick(q, True, np.int64(4)))
    xs[1] = 3
    return xs, [isinstance(x, float) for x in xs], sorted(xs), "abcd"[xs[1]]


@functools.singledispatch
def is_count(_):
    return False


is_count.register(int, lambda _: True)


@agreeing((0.5,), (-0.5,))
def test_a_program_can_ask_for_the_class(x):
    items = [1, x]
    counts = [is_count(item) for item in items]
    return counts, [t is int for t in map(type, items)], f"{x > 0 or 2}"


@dataclass
class Body:
    mass: float
    steps: int


@agreeing(
    (Body(2, 3),),
    (Body(2.5, np.int64(3)),),
    (Body(np.float64(2), True),),
    (Body(np.float32(2), 1),),
)
def test_an_annotation_converts_nothing(body: Body):
    before = body.mass
    body.mass *= 2
    return before, body.mass // 3, body.steps + 1, Body(1, 2)


@dataclass(frozen=True)
class Sum:
    left: "Sum | float"
    right: "Sum | float"


def total_of(e: "Sum | float") -> float:
    if isinstance(e, int | float):
        return e
    return total_of(e.left) + total_of(e.right)


def test_the_leaves_of_a_tree_keep_their_classes():
    agree(total_of, (Sum(1, Sum(2, 3)),), (Sum(1, Sum(2.5, np.float64(3))),))


def test_an_int_for_a_float_has_a_derivative():
    def squared(e: Sum):
        return total_of(e) ** 2

    assert tanoak.grad(squared)(Sum(1, Sum(2.0, 3))) == Sum(12.0, Sum(12.0, 12.0))
    assert tanoak.grad(lambda xs: xs[0] * xs[0] * xs[1])([3, 2.0]) == [12.0, 9.0]
    assert tanoak.grad(lambda b: b.mass * b.mass * b.steps)(Body(3, 2)) == Body(12.0, None)


def test_descent_in_compiled_code_may_start_from_an_int():
    def descend(steps):
        body, x = Body(3, 1), 1 if steps else 1.0
        for _ in range(steps):
            body = tanoak.move(body, tanoak.grad(lambda b: b.mass * b.mass)(body), -0.25)
            x = x - 0.25 * tanoak.grad(lambda x: x * x)(x)
        return body.mass, x

    assert tanoak.jit(descend)(2) == (0.75, 0.25)


def test_derivatives_of_a_result_that_may_be_an_int():
    def positive(xs):
        return sum(x * x for x in xs if x > 0)

    check_gradient(positive, [1.0, -2.0, 3.0])
    assert tanoak.grad(positive)([-1.0]) == [0.0]
    assert tanoak.jvp(positive, ([2.0],), ([1.0],)) == (4.0, 4.0)
    assert tanoak.jacobian(lambda xs: [0, positive(xs)])([2.0]) == [[0.0], [4.0]]
    assert tanoak.hessian(positive)([2.0]) == [[2.0]]


def elapsed(start: float, end: float):
    return end - start


@pytest.mark.parametrize("transform", [tanoak.jit, tanoak.value_and_grad])
def test_the_lost_digits_of_a_large_int_for_a_float_are_an_error(transform):
    with pytest.raises(OverflowError, match=r"past 2\*\*53"):
        transform(elapsed)(1700000000000000001, 1700000000000000101)


@pytest.mark.parametrize(
    "use", [lambda x: x, lambda x: x % 10, lambda x: x == 2.0**60, lambda x: float(x - 2**60)]
)
def test_whatever_needs_the_last_digits_of_a_rounded_int_raises(use):
    with pytest.raises(OverflowError, match=r"past 2\*\*53"):
        tanoak.jit(lambda flag, n: use(pick(flag, n, 0.5)))(1, 2**60 + 1)


@agreeing((2 * 10**30, 299792458, 1000))
def test_a_large_int_for_a_float_meets_floats_as_in_cpython(mass: float, c: float, v: float):
    return 6.674e-11 * mass / c**2, math.sqrt(c**2 - v**2), mass > c, isinstance(mass, int)


@agreeing(([1.0, -1.0],), ([-1.0, -2.0],), ([3.0],))
def test_an_array_has_the_dtype_of_the_items_that_it_is_given(xs):
    kept = [x if x > 0 else 0 for x in xs]
    return np.array(kept), np.array([kept[0], 1]), np.cumsum(kept), np.array(kept, dtype=float)


@agreeing((0,), (1,))
def test_numpy_sees_the_class_that_a_number_has(flag):
    x, narrow = pick(flag, 0.1, np.float64(0.1)), np.ones(2, np.float32)
    n = pick(flag, 2, 2.5)
    return narrow * x, narrow * n, np.arange(2) * n, np.exp(n), np.maximum(n, 1), np.full(2, n)


def test_a_total_that_starts_as_an_int_is_one_addition_a_turn():
    def total(xs):
        result = 0
        for x in xs:
            result += x
        return result

    body = re.search(r"scf\.for.*?scf\.yield", tanoak.jit(total).ir([1.0]), re.DOTALL)[0]
    assert re.findall(r"arith\.\w+|scf\.if|adt\.match", body) == ["arith.addf"]


@agreeing(([1e100, 1.0, -1e100],), ([0.1] * 10,), ([math.inf, 1.0],), ([1, 1e16, 1.0, -1e16],))
def test_sum_rounds_as_this_python_does(xs):
    return sum(xs), sum(xs) == 1.0, sum((xs[0], 1.0, -xs[0]), 0.0)


@agreeing(*[(x,) for x in (-1.0, 0.0, 2.0, np.float64(0), np.float32(3), np.int64(0), True)])
def test_min_and_max_give_one_of_their_operands(x):
    return max(0, x), min(x, 1), max(x, 0.0, 1), min([1, x, 1.0]), max(np.int64(0), x)


@pytest.mark.parametrize("zero", [0, 0.0, False, np.int64(0)])
def test_a_tie_with_an_integer_splits_evenly(zero):
    def identity(x, zero):
        return (np.ones(1) * max(zero, x)).sum() + math.sin(min(x, zero))

    assert tanoak.grad(identity)(0.0, zero) == 1.0
    assert tanoak.jvp(lambda x: max(0, x) // 1 + max(0, x), (0.0,), (1.0,)) == (0.0, 0.5)


def test_a_list_of_ints_and_floats_that_a_derivative_is_taken_by_can_be_written():
    def scaled(xs, a):
        xs[0] *= a[0]
        return xs[0] * xs[1]

    assert tanoak.grad(scaled)([3, 2.0], np.array([5.0])) == [10.0, 15.0]


@agreeing(
    (np.array([2**60 + 1, 2**63 + 5, 0], np.uint64), np.array([2**60, -1, 0]), np.uint64(2**64 - 1))
)
def test_uint64_meets_signed_integers_exactly(a, b, largest):
    return a == b, a > b, b <= a, a != 2**60, a > -1, ~a, largest, largest > b[1]


@agreeing((np.array([1.0, 2.0]),))
def test_a_derivative_takes_numbers_of_any_class(a):
    slopes, slope = tanoak.zero([1.0, 2.0]), tanoak.zero(Body(1.0, 1))
    slopes[0] += a[0]
    slopes[1] = 2
    slope.mass += a[1]
    return float(slopes[0] + slopes[1] + slope.mass)


@agreeing(*[(flag, np.array([1.0, 2.0, 3.0])) for flag in (0, 1)])
def test_the_library_takes_numbers_of_either_class(flag, a):
    t, u, n = pick(flag, 1.5, a[1]), pick(flag, 2, 2.5), pick(flag, 1, np.int64(1))
    of_math = math.lgamma(t), math.comb(n + 2, n), math.hypot(u, t), round(u), divmod(u, t)
    of_numpy = np.clip(a, u, t), a @ [u, t, 1], np.zeros((n, n)), a[n:], np.linalg.norm([u, t])
    return of_math, of_numpy, (u, t) < (t, u), next(itertools.count(u, n)), [u, t][n], 2**n


def test_a_first_result_that_would_truncate_the_others_is_an_error():
    def rectified(m):
        return np.apply_along_axis(lambda row: max(0, row.sum()), 1, m)

    agree(rectified, (np.array([[1.5], [-1.0]]),))
    with pytest.raises(ValueError, match="first one's dtype"):
        tanoak.jit(rectified)(np.array([[-1.0], [1.5]]))


@pytest.mark.parametrize(
    "n, direction",
    [(2, 1.0), ([2, 3], [0.0, 1.0]), ((1.0, 2), (0.0, 1.0)), (np.arange(2), np.ones(2))],
)
def test_a_direction_that_moves_an_integer_is_an_error(n, direction):
    def scaled(x, n):
        return x * np.sum(n)

    with pytest.raises(ValueError, match="an integer has no derivative"):
        tanoak.jvp(scaled, (1.0, n), (1.0, direction))


def test_a_direction_moves_an_integer_that_is_given_for_a_float():
    assert tanoak.jvp(elapsed, (np.int64(1), 4), (1.0, 3.0)) == (3.0, 2.0)
    assert tanoak.jvp(lambda x, n: x * n, (1.0, 4), (1.0, 0.0)) == (4.0, 4.0)


@agreeing(*(([n, 0.5],) for n in (0, -1, 2**32, -(2**32), 2**53 - 1, 1 - 2**53)))
def test_ints_among_floats_pass_whole_in_both_directions(xs):
    xs.append(-xs[0])
    return xs[::-1]


@pytest.mark.parametrize("n", [2**53, -(2**53), 2**63 - 1, -(2**63), 2**70])
def test_a_large_int_among_floats_is_read_but_not_returned(n):
    assert tanoak.jit(lambda xs: xs[0] * xs[1])([n, 0.5]) == n * 0.5
    with pytest.raises(OverflowError):
        tanoak.jit(lambda xs: xs[0])([n, 0.5])


@agreeing((0, np.zeros(2)), (1, np.zeros(2)))
def test_a_call_that_writes_is_not_repeated_for_another_dtype(flag, out):
    out += 1
    return np.array([pick(flag, 1, 1.5), 2])


@agreeing((0, []), (1, []))
def test_a_call_that_is_repeated_for_another_dtype_appends_once(flag, log):
    log.append(flag)
    return np.array([pick(flag, 1, 1.5), 2])


def shortest_route(roads, far):
    towns = range(len(roads))
    lengths = [[road if road else far for road in row] for row in roads]
    for via, i, j in itertools.product(towns, towns, towns):
        lengths[i][j] = min(lengths[i][j], lengths[i][via] + lengths[via][j])
    return lengths[0][2]


@pytest.mark.parametrize("far", [10**18, 2**60 + 1, 2**63 - 1])
def test_a_large_int_may_stand_for_infinity_in_min(far):
    roads = [[0.0, 1.5, 4.0, 0.0], [0.0, 0.0, 1.0, 0.0], [0.0] * 4, [0.0] * 4]
    assert tanoak.jit(shortest_route)(roads, far) == 2.5
    slopes = tanoak.grad(shortest_route)(roads, far)
    assert slopes == [[0, 1, 0, 0], [0, 0, 1, 0], [0] * 4, [0] * 4]


@pytest.mark.parametrize(
    "items", [[2**60 + 1, 2.0**60], [2.0**60, 2**60 + 1], [2**60, 2**60 + 1, 0.5]]
)
def test_a_rounded_int_that_may_be_the_greatest_is_not_returned(items):
    with pytest.raises(OverflowError, match=r"past 2\*\*53"):
        tanoak.jit(lambda xs: max(xs))(items)
