"""Dual numbers that nest. Each derivative has a tag, and a later tag wraps the earlier ones."""

import math
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from typing import NamedTuple


class Precision(NamedTuple):
    """Where the oracle's doubles can speak for the program's floats, and how closely."""

    largest: float
    tie: float
    tolerance: float


DOUBLE, SINGLE = Precision(1e5, 1e-6, 1e-7), Precision(50, 1e-3, 1e-3)
_precision = ContextVar("precision", default=DOUBLE)


@contextmanager
def within(precision):
    token = _precision.set(precision)
    try:
        yield
    finally:
        _precision.reset(token)


class Unsuitable(Exception):
    """At this point rounding could decide the answer, or the oracle would take too long."""


class Tag:
    _serials = count(1)

    def __init__(self):
        self.order = next(self._serials)
        self.is_open = True


class Dual:
    """`partials` maps each variable of the tag to the slope by it."""

    __slots__ = ("partials", "primal", "tag")

    work = 0
    """How many partials have been computed, by anyone."""

    def __init__(self, tag, primal, partials):
        Dual.work += len(partials) + 4
        self.tag, self.primal, self.partials = tag, primal, partials

    def __add__(self, other):
        tag, (a, da), (b, db) = align(self, other)
        return Dual(tag, a + b, _merge(da, db))

    def __mul__(self, other):
        tag, (a, da), (b, db) = align(self, other)
        return Dual(tag, a * b, _merge(_scale(da, b), _scale(db, a)))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self):
        return self * -1.0

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other


def _scale(partials, factor):
    return {key: slope * factor for key, slope in partials.items()}


def _merge(a, b):
    return a | {key: a[key] + slope if key in a else slope for key, slope in b.items()}


def align(*numbers):
    """The latest tag of any number, then each number's primal and partials under it."""
    tag = None
    for x in numbers:
        if isinstance(x, Dual) and (tag is None or x.tag.order > tag.order):
            tag = x.tag
    return tag, *(split(x, tag) for x in numbers)


def split(x, tag):
    return (x.primal, x.partials) if isinstance(x, Dual) and x.tag is tag else (x, {})


def settle(x):
    """Drop the perturbations of finished derivatives, which memory may have kept."""
    while isinstance(x, Dual) and not x.tag.is_open:
        x = x.primal
    return x


def value_of(x):
    while isinstance(x, Dual):
        x = x.primal
    return x


def bounded(x):
    if not abs(value_of(x)) < _precision.get().largest:
        raise Unsuitable
    return x


def less(a, b):
    if a is not b and abs(value_of(a) - value_of(b)) < _precision.get().tie:
        raise Unsuitable
    return value_of(a) < value_of(b)


def smooth(function, *slopes):
    """Extend a function of floats to duals, given its slope by each argument."""

    def extended(*numbers):
        tag, *parts = align(*numbers)
        if tag is None:
            try:
                return function(*numbers)
            except ValueError:  # It is outside the domain.
                raise Unsuitable from None
        primals, total = [primal for primal, _ in parts], {}
        for slope, (_, partials) in zip(slopes, parts, strict=True):
            if partials:
                total = _merge(total, _scale(partials, slope(*primals)))
        return Dual(tag, extended(*primals), total)

    return extended


inverse = smooth(lambda x: 1 / x, lambda x: -inverse(x * x))
sin = smooth(math.sin, lambda x: cos(x))
cos = smooth(math.cos, lambda x: -sin(x))
exp = smooth(math.exp, lambda x: exp(x))
log = smooth(math.log, inverse)
sqrt = smooth(math.sqrt, lambda x: 0.5 * inverse(sqrt(x)))
tanh = smooth(math.tanh, lambda x: 1.0 - tanh(x) * tanh(x))
atan = smooth(math.atan, lambda x: inverse(1.0 + x * x))
erf = smooth(math.erf, lambda x: 2 / math.sqrt(math.pi) * exp(-(x * x)))
