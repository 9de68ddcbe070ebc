"""The dependence test: when two accesses made by different iterations cannot meet.

Let iteration i touch `a + s * i + u` and iteration j touch `b + s * j + v`, where u and v are sums
of bounded unknowns. If the second access has another stride, the difference times j is part of v.
They meet if `s * (i - j)` equals the *gap* `b + v - a - u`. That cannot be if

- the gap is always smaller than s, as for the elements of a vector or the rows of a matrix; or
- that is so modulo some stride m, and no iterations are as far apart as m, as for columns.

Accesses to different objects, or to ranges of one that do not overlap, never meet either.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain

from xdsl.ir import SSAValue

from ....dialects import core
from ...analysis import effects
from ...lower_to_core.indices import Truth
from ..loops.polynomials import Polynomial
from .affine import Affine, Unknown
from .footprints import Access, Footprint
from .invariants import ONE, ZERO, Invariants, number_of

MayAlias = Callable[[SSAValue | None, SSAValue], bool]

_MOST_PAIRS = 1000

_LONG_STRIDE = 1 << 16
"""A loop that crosses all of 64 bits in shorter steps would not end in days."""


def independence(
    footprint: Footprint,
    known: Invariants,
    sums: Collection[SSAValue] = (),
    may_alias: MayAlias = effects.may_alias,
    is_thorough: bool = True,
) -> Truth:
    """Whether no iteration touches a slot that another writes.

    Each thread has its own copy of the `sums`, so no access by another name may reach them at all.
    If not thorough, the test is far shorter, but fails for columns and for views of one array.
    """
    accesses = [each for each in footprint.accesses if each.object not in sums]
    writes = [each for each in accesses if each.writes]
    reads = [each for each in accesses if not each.writes]
    pairs = [
        (write, other)
        for position, write in enumerate(writes)
        for other in chain(writes[position:], reads)
        if other.field in (None, write.field)
    ]
    wholes = {each.object: replace(each, index=None) for each in footprint.accesses}
    pairs += [(wholes[each], other) for each in sums for other in accesses]
    if len(pairs) > _MOST_PAIRS or any(write.object is None for write in writes):
        return False
    test = _Test(known, footprint.iteration, may_alias, is_thorough)
    holds = known.emit.all_of(dict.fromkeys(test.never_meet(*pair) for pair in pairs))
    return holds is True or known.emit.all_of([holds, known.nothing_overflows()])


class _Test:
    def __init__(
        self, known: Invariants, iteration: Unknown, may_alias: MayAlias, is_thorough: bool
    ) -> None:
        self._may_alias = may_alias
        self._is_thorough = is_thorough
        self._known = known
        self._emit = known.emit
        self._iteration = iteration

    def never_meet(self, write: Access, other: Access) -> Truth:
        emit, target = self._emit, write.object
        assert target is not None
        if not self._may_alias(other.object, target):
            return True
        if other.object is None:
            roots = sorted(other.origins, key=self._known.of)
            return emit.all_of(self._is_false(core.ReachesOp, root, target) for root in roots)
        differ = other.object is not target and self._is_false(core.SameOp, other.object, target)
        if write.index is None or other.index is None:
            return differ
        if other.object is not target and not self._is_thorough:
            return differ
        ways = self._ways_apart(write.index, other.index)
        apart = emit.all_of([*write.index.premises, *other.index.premises, self._any_of(ways)])
        return emit.any_of([differ, apart])

    def _any_of(self, truths: Iterable[Truth]) -> Truth:
        """The disjunction of some conditions. It stops at the first that is known to hold."""
        unsure: list[Truth] = []
        for truth in truths:
            if truth is True:
                return True
            unsure.append(truth)
        return self._emit.any_of(unsure)

    def _is_false(self, kind: type[core.SameOp | core.ReachesOp], *objects: SSAValue) -> Truth:
        emit = self._emit
        return emit.once(
            (kind, *objects),
            lambda: emit.compare("eq", emit.value(kind(*objects)), emit.boolean(False)),
        )

    def _ways_apart(self, a: Affine, b: Affine) -> Iterator[Truth]:
        known, emit, iteration = self._known, self._emit, self._iteration
        if (stride := a.stride(iteration)) != ZERO:
            yield _are_rows_of_a_nest(a, b, iteration, known)
            step = known.magnitude(stride)
            travel = step * iteration.last
            is_short = (number_of(step) or _LONG_STRIDE) < _LONG_STRIDE
            never_wraps = is_short or known.is_less(-ONE, travel)
            terms = [
                (sign * each, unknown.last)
                for sign, index in ((-ONE, a), (ONE, b))
                for unknown, each in index.strides.items()
                if unknown is not iteration
            ]
            periods = dict.fromkeys(max(each, -each) for each, _ in terms)
            terms.append((b.stride(iteration) - stride, iteration.last))
            gap = b.base - a.base
            yield emit.all_of([never_wraps, self._is_within(known.extent(gap, terms), step)])
            for period in (each for each in periods if each != ONE and self._is_thorough):
                modulus = known.greatest(known.magnitude(period), ONE)
                rest = self._extent_modulo(gap, terms, period, modulus)
                limit = known.least(step, modulus - travel)
                yield emit.all_of([never_wraps, self._is_within(rest, limit)])
        if a is not b:
            (a_low, a_high), (b_low, b_high) = a.extent(known), b.extent(known)
            yield emit.any_of([known.is_less(a_high, b_low), known.is_less(b_high, a_low)])

    def _is_within(self, extent: tuple[Polynomial, Polynomial], limit: Polynomial) -> Truth:
        low, high = extent
        return self._emit.all_of(self._known.is_less(each, limit) for each in (-low, high))

    def _extent_modulo(
        self,
        base: Polynomial,
        terms: list[tuple[Polynomial, Polynomial]],
        period: Polynomial,
        modulus: Polynomial,
    ) -> tuple[Polynomial, Polynomial]:
        """`modulus` is the magnitude of `period`, or 1 if that is 0."""

        def reduce(each: Polynomial) -> Polynomial:
            return ZERO if each in (period, -period) else self._known.remainder(each, modulus)

        return self._known.extent(reduce(base), [(reduce(each), last) for each, last in terms])


def _are_rows_of_a_nest(a: Affine, b: Affine, iteration: Unknown, known: Invariants) -> bool:
    """Whether the gap is below the stride whatever the sizes, as in `(i * m + j) * n + k`.

    The inner counts are positive, or else the accesses would not run. A stride that is made of
    them could wrap only in a nest that would not end in years.
    """
    if a.stride(iteration) != b.stride(iteration):
        return False
    inner = [each for each in a.unknowns_with(b) if each is not iteration]
    expand = known.expander(each.last + ONE for each in inner)

    def magnitude(stride: Polynomial) -> Polynomial | None:
        expanded = expand(stride)
        signs = () if expanded is None else (expanded, -expanded)
        return next((each for each in signs if each.is_never_negative), None)

    low = high = expand(b.base - a.base)
    if low is None or high is None or (step := magnitude(a.stride(iteration))) is None:
        return False
    for sign, index in ((-ONE, a), (ONE, b)):
        for unknown in (each for each in inner if each in index.strides):
            stride, last = sign * index.strides[unknown], expand(unknown.last)
            if (size := magnitude(stride)) is None or last is None:
                return False
            if size == expand(stride):
                high += size * last
            else:
                low -= size * last
    return (step - high - ONE).is_never_negative and (step + low - ONE).is_never_negative
