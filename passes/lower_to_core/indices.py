"""Index arithmetic and bounds checks, constant-folded as they are emitted.

What is known at compile time is a Python `int` or `bool`, and costs no op. What is not is
computed once per region that needs it.
"""

import operator
import struct
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import reduce
from math import prod
from typing import TypeVar

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerType, LocationAttr, Signedness
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ...diagnostics import Fault
from ...dialects import core
from ...dialects.numbers import as_signed, as_unsigned, compare_integers
from ...dialects.upstream.arith import IndexCastUIOp
from ..support.emitter import Emitter, Values, constant_of
from ..support.structure import producer

Index = int | SSAValue
Truth = bool | SSAValue

_In = TypeVar("_In")

_MAX_ELEMENTS = 1 << 60
_DEEPEST_PRODUCT = 6
_EQUALS = object()


def fold(value: SSAValue) -> Index:
    """An integer value as an `int`, if it is a constant."""
    number = constant_of(value)
    return number if isinstance(number, int) else value


def _monomial(factors: Sequence[Index]) -> tuple[int, Counter[Index]]:
    """A product in a form that is equal for any order of its factors."""
    coefficient = prod(each for each in factors if isinstance(each, int))
    return coefficient, Counter(x for x in factors if coefficient and not isinstance(x, int))


class FoldingEmitter(Emitter):
    """Writes one function's body, with its constants set aside in `prologue`."""

    def __init__(self, entry: Block, location: LocationAttr) -> None:
        super().__init__(entry, location)
        self.entry = entry
        self.prologue = Block()
        self._constants: dict[Hashable, SSAValue] = {}
        self._known: dict[Hashable, SSAValue] = {}
        """The ops and checks that dominate the insertion point, oldest first."""
        self._counts: dict[SSAValue, Index] = {}
        """What each loop's counter stays below."""

    def constant(self, number: float, type: Attribute) -> SSAValue:
        key = (struct.pack("d", number) if core.is_float(type) else int(number), type)
        if (known := self._constants.get(key)) is None:
            with self.at(self.prologue):
                known = self._constants[key] = super().constant(number, type)
        return known

    def region(
        self,
        argument_types: Sequence[Attribute],
        body: Callable[..., Values],
        terminator: type[Operation] = scf.YieldOp,
    ) -> Region:
        outer = len(self._known)
        region = super().region(argument_types, body, terminator)
        while len(self._known) > outer:
            self._known.popitem()
        return region

    def once(self, key: Hashable, make: Callable[[], SSAValue]) -> SSAValue:
        """`make()`, unless it was made under the same key at a place that dominates this one."""
        if (known := self._known.get(key)) is None:
            known = self._known[key] = make()
        return known

    def here(self, function: Callable[[_In], Values]) -> Callable[[_In], Values]:
        """`function`, writing at the present location however much later it is called."""
        location = self.location

        def located(argument: _In) -> Values:
            with self.at(self.point):
                self.location = location
                return function(argument)

        return located

    def word(self, value: Index | Truth) -> SSAValue:
        if isinstance(value, bool):
            return self.boolean(value)
        return self.index(value) if isinstance(value, int) else value

    def to_index(self, integer: SSAValue) -> Index:
        """An integer of any type, read as unsigned only if its type says so."""
        type = integer.type
        assert isinstance(type, IntegerType)
        if (signedness := type.signedness.data) != Signedness.SIGNLESS:
            integer = self.convert(arith.BitcastOp, integer, IntegerType(type.bitwidth))
        kind = IndexCastUIOp if signedness == Signedness.UNSIGNED else arith.IndexCastOp
        return self.convert(kind, integer, core.index)

    # Arithmetic

    def combine(
        self, kind: type[Operation], compute: Callable[[int, int], int], a: Index, b: Index
    ) -> Index:
        """An op on two indices, which `compute` performs if both are known."""
        if isinstance(a, int) and isinstance(b, int):
            return as_signed(compute(a, b), core.index)
        return self.once((kind, a, b), lambda: self.apply(kind, self.word(a), self.word(b)))

    def plus(self, a: Index, b: Index) -> Index:
        if a == 0 or b == 0:
            return b if a == 0 else a
        return self.combine(arith.AddiOp, operator.add, a, b)

    def minus(self, a: Index, b: Index) -> Index:
        if b == 0 or a == b:
            return a if b == 0 else 0
        return self.combine(arith.SubiOp, operator.sub, a, b)

    def times(self, a: Index, b: Index) -> Index:
        if a == 0 or b == 0:
            return 0
        if a == 1 or b == 1:
            return b if a == 1 else a
        return self.combine(arith.MuliOp, operator.mul, a, b)

    def quotient(self, a: Index, b: Index) -> Index:
        """Unsigned division by a positive `b`."""
        if b == 1:
            return a
        return self.combine(arith.DivUIOp, lambda a, b: as_unsigned(a, core.index) // b, a, b)

    def least(self, a: Index, b: Index) -> Index:
        return a if a == b else self.combine(arith.MinSIOp, min, a, b)

    def greatest(self, a: Index, b: Index) -> Index:
        return a if a == b else self.combine(arith.MaxSIOp, max, a, b)

    def product(self, factors: Iterable[Index]) -> Index:
        return reduce(self.times, factors, 1)

    def dot(self, start: Index, indices: Iterable[Index], strides: Iterable[Index]) -> Index:
        return reduce(self.plus, map(self.times, indices, strides), start)

    def assume_equal(self, a: Index, b: Index) -> None:
        """Note, for `is_product`, that two sizes are equal from here on."""
        a, b = self._representative(a), self._representative(b)
        kept, other = (b, a) if isinstance(b, int) else (a, b)
        if kept != other and not isinstance(other, int):
            self._known[_EQUALS, other] = self.word(kept)

    def is_product(self, total: Index, a: Index, b: Index) -> bool:
        """Whether `total` is known to be `a * b`."""
        return _monomial(self._factors(total)) == _monomial([*self._factors(a), *self._factors(b)])

    def _representative(self, size: Index) -> Index:
        while (equal := self._known.get((_EQUALS, size))) is not None:
            size = fold(equal)
        return size

    def _factors(self, size: Index, depth: int = _DEEPEST_PRODUCT) -> list[Index]:
        size = self._representative(size)
        if isinstance(size, int) or not depth or not (op := producer(size, arith.MuliOp.name)):
            return [size]
        return [factor for each in op.operands for factor in self._factors(fold(each), depth - 1)]

    # Tests

    def test(self, predicate: str, a: Index, b: Index) -> Truth:
        if isinstance(a, int) and isinstance(b, int):
            return compare_integers(predicate, a, b, core.index)
        if a == b:
            return compare_integers(predicate, 0, 0, core.index)
        if (predicate == "ule" and a == 0) or (predicate == "ult" and self._counts_below(a, b)):
            return True
        return self.once(
            (predicate, a, b), lambda: self.compare(predicate, self.word(a), self.word(b))
        )

    def all_of(self, truths: Iterable[Truth]) -> Truth:
        return self._join(arith.AndIOp, True, truths)

    def any_of(self, truths: Iterable[Truth]) -> Truth:
        return self._join(arith.OrIOp, False, truths)

    def _join(self, kind: type[Operation], neutral: bool, truths: Iterable[Truth]) -> Truth:
        def join(a: SSAValue, b: SSAValue) -> SSAValue:
            return self.once((kind, a, b), lambda: self.apply(kind, a, b))

        unknown: list[SSAValue] = []
        for truth in truths:
            if not isinstance(truth, bool):
                unknown.append(truth)
            elif truth != neutral:
                return truth
        return reduce(join, unknown) if unknown else neutral

    def _counts_below(self, counter: Index, limit: Index) -> bool:
        count = None if isinstance(counter, int) else self._counts.get(counter)
        if isinstance(count, int) and isinstance(limit, int):
            return count <= limit
        return count == limit

    def product_fits(self, a: Index, b: Index) -> Truth:
        """Whether the product of two indices that are not negative could count elements."""
        a, b = (b, a) if isinstance(a, int) else (a, b)
        if b in (0, 1):
            return True
        if isinstance(b, int):
            return self.test("ule", a, _MAX_ELEMENTS // abs(b))
        fits = self.once(
            (core.FitsOp, a, b), lambda: self.value(core.FitsOp("mul", self.word(a), b))
        )
        return self.all_of([fits, self.test("ule", self.times(a, b), _MAX_ELEMENTS)])

    # Checks

    def require(self, truth: Truth, kind: Fault, message: str, *values: Index) -> None:
        """A `core.check`, unless it is known to pass. Known values go straight into the message."""

        def check() -> SSAValue:
            text = message.format(*(each if isinstance(each, int) else "{}" for each in values))
            unknown = (each for each in values if not isinstance(each, int))
            self.check(condition := self.word(truth), kind, text, *unknown)
            return condition

        if truth is not True:
            self.once((core.CheckOp, truth), check)

    def check_indices(self, indices: Sequence[Index], sizes: Sequence[Index]) -> None:
        for index, size in zip(indices, sizes, strict=True):
            message = "index {} is out of bounds for size {}"
            self.require(self.test("ult", index, size), Fault.INDEX, message, index, size)

    def check_same_sizes(self, expected: Sequence[Index], found: Sequence[Index]) -> None:
        for a, b in zip(expected, found, strict=True):
            message = "shapes do not match: expected size {}, found {}"
            self.require(self.test("eq", a, b), Fault.VALUE, message, a, b)
            self.assume_equal(a, b)

    def check_new_sizes(self, sizes: Sequence[Index]) -> None:
        """Sizes that the program chose must not be negative, nor overflow when multiplied."""
        for size in sizes:
            self.require(self.test("sge", size, 0), Fault.VALUE, "size {} is negative", size)
        self.check_count(sizes)

    def check_count(self, sizes: Sequence[Index]) -> None:
        if len(sizes) > 2:  # A size of 0 must not hide that the product of the others overflows.
            sizes = [self.greatest(size, 1) for size in sizes]
        count = 1
        for size in sizes:
            message = "an array of {} by {} elements is too large for memory"
            self.require(self.product_fits(count, size), Fault.MEMORY, message, count, size)
            count = self.times(count, size)

    def total_size(self, sizes: Iterable[Index]) -> Index:
        """The checked sum of sizes that are not negative."""
        total = 0
        for size in sizes:
            if (total := self.plus(total, size)) is not size:
                message = "the sum of the sizes is too large for memory"
                self.require(self.test("sge", total, 0), Fault.MEMORY, message)
        return total

    def stays_within(
        self, start: Index, sizes: Sequence[Index], steps: Sequence[Index], limit: Index
    ) -> Truth:
        """Whether every `start + sum(i * step)`, each `i` below its size, is in [0, limit)."""
        lowest = highest = start
        fits: list[Truth] = []
        for size, step in zip(sizes, steps, strict=True):
            if step == 0:
                continue
            last = self.minus(size, 1)
            span = self.times(last, step)
            if isinstance(step, int):
                down, up = (0, span) if step > 0 else (span, 0)
            else:
                down, up = self.least(span, 0), self.greatest(span, 0)
            lowest, highest = self.plus(lowest, down), self.plus(highest, up)
            fits.append(self.product_fits(last, self.greatest(step, self.minus(0, step))))
        ends = [self.test("ult", end, limit) for end in (lowest, highest)]
        return self.any_of([*(self.test("eq", n, 0) for n in sizes), self.all_of([*fits, *ends])])

    # Control flow

    def branch(
        self, truth: Truth, then: Callable[[], Values], otherwise: Callable[[], Values]
    ) -> Values:
        known = truth if isinstance(truth, bool) else constant_of(truth)
        if known is None:
            return self.if_(self.word(truth), then, otherwise)
        return then() if known else otherwise()

    def loop(
        self, count: Index, initial: Values, body: Callable[..., Values], independent: bool = False
    ) -> Values:
        """As `for_`, and indexing by the counter needs no check against `count`."""

        def counted(counter: SSAValue, *carried: SSAValue) -> Values:
            self._counts[counter] = count
            return body(counter, *carried)

        return self.for_(self.word(count), initial, counted, independent)

    def nest(
        self,
        sizes: Sequence[Index],
        initial: Values,
        body: Callable[[Sequence[Index], Values], Values],
        independent: bool,
    ) -> Values:
        """A loop per size, the last innermost. `body` takes the indices and the carried values."""

        def level(indices: Sequence[Index], carried: Values) -> Values:
            if len(indices) == len(sizes):
                return body(indices, carried)
            if (size := sizes[len(indices)]) == 1:
                return level([*indices, 0], carried)
            return self.loop(
                size, carried, lambda i, *rest: level([*indices, i], rest), independent
            )

        return initial if 0 in sizes else level([], initial)
