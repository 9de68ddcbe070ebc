"""Computes, before a loop, the values that no iteration changes and conditions on them."""

from collections.abc import Callable, Iterable, Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import LocationAttr, i64
from xdsl.ir import Block, Operation, SSAValue

from ....dialects import core
from ....dialects.numbers import as_signed
from ...lower_to_core.indices import FoldingEmitter, Index, Truth, fold
from ...support.structure import erase, like, move_before, producer
from ..loops.polynomials import OPERATIONS, Polynomial

ZERO, ONE = Polynomial.constant(0), Polynomial.constant(1)

INTEGERS = (core.index, i64)


def number_of(polynomial: Polynomial) -> int | None:
    return None if polynomial.variables else sum(factor for _, factor in polynomial.terms)


class Invariants:
    """An invariant is a polynomial in words that exist before the loop.

    One that is not an integer of 64 bits, such as a pointer, is a lone variable.
    """

    def __init__(self, location: LocationAttr) -> None:
        self.emit = FoldingEmitter(Block(), location)
        self._variables: dict[SSAValue, int] = {}
        self._words: list[SSAValue] = []
        self._fits: list[Truth] = []

    def insert_before(self, loop: Operation) -> None:
        move_before([*self.emit.prologue.ops, *self.emit.entry.ops], loop)

    def take_ops_for(self, truth: Truth) -> list[Operation]:
        """The ops that a condition needs, in order. The rest are erased."""
        needed, ops = {truth}, list[Operation]()
        for op in reversed([*self.emit.prologue.ops, *self.emit.entry.ops]):
            if needed.isdisjoint(op.results):
                erase(op)
            else:
                needed.update(op.operands)
                ops.append(op)
        return ops[::-1]

    def of(self, word: Index) -> Polynomial:
        if isinstance(word, SSAValue) and word.type in INTEGERS:
            word = fold(word)
        if isinstance(word, int):
            return Polynomial.constant(word)
        if word.type == i64:
            word = self._cast(word, to_index=True)
        if word not in self._variables:
            self._variables[word] = len(self._words)
            self._words.append(word)
        return Polynomial.variable(self._variables[word])

    def word(self, invariant: Polynomial) -> SSAValue:
        """Its value as the loop computes it, which may wrap."""
        return self.emit.word(self._evaluate(invariant, exact=False))

    def repeat(self, op: Operation, operands: Sequence[Polynomial]) -> Polynomial:
        """What an op with no effects gives for invariant operands. A load becomes a peek."""
        words = [
            self._cast(word, to_index=False) if operand.type == i64 else word
            for operand, word in zip(op.operands, map(self.word, operands), strict=True)
        ]

        def make() -> SSAValue:
            if isinstance(op, core.LoadOp):
                index = None if op.index is None else words[1]
                return self.emit.value(core.PeekOp(words[0], index, op.layout, op.position))
            return self.emit.value(like(op, words, op.result_types))

        key = op.name, *words, *op.result_types, *op.properties.values()
        return self.of(self.emit.once(key, make))

    def select(self, condition: Truth, a: Polynomial, b: Polynomial) -> Polynomial:
        if isinstance(condition, bool) or a == b:
            return b if condition is False else a
        words = condition, self.word(a), self.word(b)
        return self.of(self.emit.once((arith.SelectOp, *words), lambda: self.emit.select(*words)))

    def expander(
        self, positives: Iterable[Polynomial]
    ) -> Callable[[Polynomial], Polynomial | None]:
        """Rewrites an invariant in variables that are never negative, if it is made of `positives`.

        Each of those that is a lone variable becomes 1 more than a new one.
        """
        lone = (v for each in positives for v in each.variables if each == Polynomial.variable(v))
        shifted = {self._words[v]: Polynomial.variable(v) + ONE for v in lone}

        def of_word(word: SSAValue, depth: int = 4) -> Polynomial | None:
            if isinstance(number := fold(word), int):
                return Polynomial.constant(number)
            if word in shifted or not (depth and (op := producer(word, *OPERATIONS))):
                return shifted.get(word)
            a, b = (of_word(each, depth - 1) for each in op.operands)
            return None if a is None or b is None else OPERATIONS[op.name](a, b)

        def expand(invariant: Polynomial) -> Polynomial | None:
            total = ZERO
            for monomial, factor in invariant.terms:
                term = Polynomial.constant(factor)
                for variable in monomial:
                    if (part := of_word(self._words[variable])) is None:
                        return None
                    term *= part
                total += term
            return total

        return expand

    # The rest treats polynomials as true integers, and so holds only if `nothing_overflows`.

    def exact(self, invariant: Polynomial) -> Index:
        return self._evaluate(invariant, exact=True)

    def nothing_overflows(self) -> Truth:
        return self.emit.all_of(dict.fromkeys(self._fits))

    def is_less(self, a: Polynomial, b: Polynomial) -> Truth:
        if (difference := number_of(a - b)) is not None:
            return difference < 0
        left = Polynomial(tuple(term for term in (a - b).terms if term[1] > 0))
        return self.emit.test("slt", self.exact(left), self.exact(left - (a - b)))

    def least(self, a: Polynomial, b: Polynomial) -> Polynomial:
        if (difference := number_of(a - b)) is not None:
            return a if difference < 0 else b
        return self.of(self.emit.least(self.exact(a), self.exact(b)))

    def greatest(self, a: Polynomial, b: Polynomial) -> Polynomial:
        if (difference := number_of(a - b)) is not None:
            return b if difference < 0 else a
        return self.of(self.emit.greatest(self.exact(a), self.exact(b)))

    def magnitude(self, a: Polynomial) -> Polynomial:
        return self.greatest(a, -a)

    def remainder(self, a: Polynomial, modulus: Polynomial) -> Polynomial:
        """The number nearest zero that differs from `a` by a multiple of a positive modulus."""
        if a == ZERO:
            return ZERO
        emit, divisor = self.emit, self.exact(modulus)
        half = self.of(emit.quotient(divisor, 2))
        words = emit.word(self.exact(a + half)), emit.word(divisor)
        rest = self.of(emit.once(("remsi", *words), lambda: emit.apply(arith.RemSIOp, *words)))
        return self.select(self.is_less(rest, ZERO), rest + modulus, rest) - half

    def extent(
        self, base: Polynomial, terms: Iterable[tuple[Polynomial, Polynomial]]
    ) -> tuple[Polynomial, Polynomial]:
        """The least and greatest of a sum. Each term is a stride times a number in 0..last."""
        low = high = base
        for stride, last in terms:
            low += self.least(stride, ZERO) * last
            high += self.greatest(stride, ZERO) * last
        return low, high

    def _evaluate(self, polynomial: Polynomial, exact: bool) -> Index:
        emit = self.emit

        def combine(operation: str, a: Index, b: Index) -> Index:
            result = {"add": emit.plus, "sub": emit.minus, "mul": emit.times}[operation](a, b)
            if exact and isinstance(result, SSAValue) and result not in (a, b):
                words = emit.word(a), emit.word(b)
                test = emit.once(
                    (operation, *words), lambda: emit.value(core.FitsOp(operation, *words))
                )
                self._fits.append(test)
            return result

        total: Index = 0
        for monomial, factor in sorted(polynomial.terms, key=lambda term: term[1] < 0):
            term: Index = as_signed(abs(factor), core.index)
            if exact and term != abs(factor):
                self._fits.append(False)
            for variable in monomial:
                term = combine("mul", term, self._words[variable])
            total = combine("add" if factor > 0 else "sub", total, term)
        return total

    def _cast(self, word: SSAValue, to_index: bool) -> SSAValue:
        type = core.index if to_index else i64
        return self.emit.once(
            (word, type), lambda: self.emit.convert(arith.IndexCastOp, word, type)
        )
