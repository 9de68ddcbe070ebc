"""Control flow, scopes and numbers, each run under CPython and compiled."""

import cmath
import functools
import itertools
import math
import operator

from both_ways import agreeing

NAN = float("nan")


@agreeing(
    (7, 2, 7.5, 2.0), (-7, 2, -7.5, 2.0), (7, -2, 7.5, -2.0), (-6, -3, 6.0, -3.0), (1, 0, 1.0, 1.0)
)
def test_arithmetic(m: int, n: int, x: float, y: float):
    whole = m // n, m % n, m / n, m**3, -m, abs(m), m << 2, m >> 1, m & n, m | n, m ^ n, ~m
    real = x // y, x % y, x**2, y**-1, abs(x) ** 0.3, divmod(x, y), m * x, round(x), int(x)
    truths = (m > 0) + (n > 0), m < n < 3, not m, m and n, x or y, True * x, m == x
    return whole, real, truths, round(x / 7, 2), pow(m, 5, 11), 2 ** abs(m)


@agreeing((1.0, 1.0), (NAN, 1.0), (1.0, NAN), (2.0, -3.0))
def test_min_and_max(x: float, y: float):
    pairs = [(x, 0), (y, 1)]
    return min(x, y), max(x, y), max([x, y]), min(pairs, key=lambda p: p[0])[1], max([], default=x)


@agreeing((0.3,), (2.6,), (-4.7,))
def test_math(x: float):
    p = abs(x)
    return (
        (
            math.sin(x),
            math.exp(x),
            math.log(p),
            math.log(p, 3),
            math.sqrt(p),
            math.erf(x),
            math.erfc(x),
        ),
        (math.atan2(x, 2), math.hypot(x, 2, 3), math.floor(x), math.ceil(x), math.fmod(x, 2)),
        (math.gamma(x), math.lgamma(x), math.frexp(x), math.modf(x), math.remainder(x, 2.0)),
        (math.fsum([1e16, x, -1e16]), math.ulp(x) * 1e16, math.isclose(x, 0.3), math.pi * x),
        (
            math.comb(int(p) + 9, 3),
            math.factorial(int(p)),
            math.gcd(12, int(x)),
            math.isqrt(int(p)),
        ),
    )


@agreeing((1.5 - 2j, 0.5), (-0.3 + 0.2j, 2.0))
def test_complex(z: complex, x: float):
    plain = z * z + x, 1 / z, z**3, z**x, abs(z), z.conjugate(), -z / x, z == x, 1j * x
    return (
        plain,
        cmath.exp(z),
        cmath.sqrt(z),
        cmath.log(z),
        cmath.tanh(z),
        cmath.asin(z),
        cmath.polar(z),
    )


@agreeing(([1.5, -2.0, 3.0, 9.5, 4.0], 9.0), ([0.5], 9.0), ([2.0, 1.0, 0.0], 1.5))
def test_loops(xs: list[float], limit: float):
    total = 0
    for i, x in enumerate(xs):  # noqa: B007
        if x < 0:
            continue
        if x > limit:
            break
        total += x
    else:
        i = -1
    steps = 0
    while (gap := limit - steps) > 2:
        steps += 2
        for k in range(steps, 0, -1):
            if k * gap == 15:
                return total + 0.0, i, -k
    return total + 0.0, i, steps


@agreeing((3,), (0,), (-1,), (7,), (11,))
def test_errors(n: int):
    if n < 0:
        raise ValueError(f"{n} is negative")
    assert n != 7, "unlucky"
    for i in range(n):
        last = i
    return [1, 2, 3][last]


def _affine(x, scale=2.0, *more, shift=0.0, **named):
    return x * scale + shift + sum(more) + sum(named.values())


def _counter():
    count = 0

    def bump(by=1):
        nonlocal count
        count += by
        return count

    return bump


@agreeing((2.0, 3), (0.5, 0))
def test_closures(x: float, n: int):
    late = [lambda: i for i in range(n)]  # noqa: B023
    early = [lambda i=i: i for i in range(n)]
    k = 1.0
    scaled = lambda y: k * y  # noqa: E731
    lazy = (k * j for j in range(3))
    k = x
    bump = _counter()

    def is_even(m):
        return m == 0 or is_odd(m - 1)

    def is_odd(m):
        return m != 0 and is_even(m - 1)

    chosen = math.sin if n else scaled
    calls = _affine(x), _affine(x, 3, *(1, 2), shift=n, a=1), functools.partial(_affine, shift=x)(1)
    order = bump(), bump(5) * bump(), bump()
    return (
        [f() for f in late],
        [f() for f in early],
        scaled(2),
        sum(lazy),
        order,
        is_even(n),
        chosen(x),
        calls,
    )


def _evens(limit):
    for i in itertools.count():
        if i >= limit:
            return
        yield 2 * i


@agreeing(([3.0, 1.0, 2.0, 1.0], 3), ([1.0], 0))
def test_iterators(xs: list[float], n: int):
    first, *rest = xs
    return (
        (first, rest, sorted(xs), sorted(range(len(xs)), key=lambda i: xs[i], reverse=True)),
        (
            list(zip(xs, _evens(n), strict=False)),
            list(reversed(xs)),
            list(map(operator.mul, xs, xs)),
        ),
        (
            any(x > 2 for x in xs),
            all(x > 2 for x in xs),
            [(i, j) for i in range(n) for j in range(i) if j],
        ),
        (
            list(itertools.accumulate(xs)),
            list(itertools.pairwise(xs)),
            list(itertools.chain(xs, rest)),
        ),
        (list(itertools.combinations(xs, 2)), list(itertools.product(range(n), xs))),
        (
            list(itertools.islice(_evens(9), n)),
            functools.reduce(operator.mul, xs),
            list(itertools.permutations(range(n))),
        ),
    )


def _halves(low, high):
    if high - low > 1:
        yield from _halves(low, (low + high) // 2)
        yield from _halves((low + high) // 2, high)
    else:
        yield low


@agreeing((5, [(1, 2.5), (3, 4.5)]))
def test_unbounded_nesting(n: int, pairs: list[tuple[int, float]]):
    def compose(f, g):
        return lambda x: f(g(x))

    chain, readers = math.sin, []
    for i in range(n):
        readers.append(lambda: i)  # noqa: B023
        chain = compose(chain, math.cos)
    ids, weights = zip(*pairs)  # noqa: B905
    return chain(0.5), [read() for read in readers], list(_halves(0, n)), ids, max(*weights)


@agreeing((0,), (65,), (-1203,), (955,), strict=False)
def test_strings_from_numbers(n: int):
    return str(n), chr(abs(n) + 1)


START = 0


@agreeing((0,), (1,), (1000,))
def test_a_small_int_is_compared_by_identity(label):
    return label is START, label - 1 is not START
