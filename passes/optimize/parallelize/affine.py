"""Writes the integers inside a loop as affine functions of its counter and of bounded unknowns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from xdsl.ir import Operation, OpResult, SSAValue

from ....dialects import core
from ....dialects.core import is_arithmetic
from ...analysis.effects import is_alias
from ...lower_to_core.indices import Truth
from ...support.emitter import constant_of, terminator_of
from ...support.structure import is_speculatable, producer
from ..loops.polynomials import Polynomial
from ..simplify.folding import predicate_of
from .invariants import INTEGERS, ONE, ZERO, Invariants

_DEEPEST = 24
_MOST_TERMS = 16


@dataclass(frozen=True, eq=False)
class Unknown:
    """An integer from 0 to `last`, such as a counter or an index that has passed its check."""

    last: Polynomial


@dataclass(frozen=True)
class Affine:
    """`base` plus each unknown times its stride, provided that the premises hold."""

    base: Polynomial
    strides: Mapping[Unknown, Polynomial] = field(default_factory=dict)
    premises: tuple[Truth, ...] = ()

    @property
    def is_invariant(self) -> bool:
        return not (self.strides or self.premises)

    def __add__(self, other: "Affine") -> "Affine":
        sums = {each: self.stride(each) + other.stride(each) for each in self.unknowns_with(other)}
        strides = {each: stride for each, stride in sums.items() if stride != ZERO}
        return Affine(self.base + other.base, strides, self.premises).given(*other.premises)

    def __sub__(self, other: "Affine") -> "Affine":
        return self + other.times(-ONE)

    def times(self, factor: Polynomial) -> "Affine":
        strides = {each: stride * factor for each, stride in self.strides.items()}
        return Affine(self.base * factor, strides, self.premises)

    def given(self, *premises: Truth) -> "Affine":
        unsure = (each for each in (*self.premises, *premises) if each is not True)
        return Affine(self.base, self.strides, tuple(dict.fromkeys(unsure)))

    def stride(self, unknown: Unknown) -> Polynomial:
        return self.strides.get(unknown, ZERO)

    def unknowns_with(self, other: "Affine") -> list[Unknown]:
        return list({**self.strides, **other.strides})

    def extent(self, known: Invariants) -> tuple[Polynomial, Polynomial]:
        return known.extent(self.base, ((s, each.last) for each, s in self.strides.items()))


def below(limit: Affine) -> Affine:
    """A new unknown that is less than an invariant."""
    return Affine(ZERO, {Unknown(limit.base - ONE): ONE}, limit.premises)


class Scope:
    """What is known of the values at one place in a loop, or in a function that it calls."""

    def __init__(self, known: Invariants, facts: Mapping[SSAValue, Affine]) -> None:
        self.known = known
        self.facts = dict(facts)
        self._forms: dict[SSAValue, Affine | None] = {}

    def learn(self, value: SSAValue, form: Affine) -> None:
        self.facts[value] = form
        self._forms.clear()

    def invariant(self, value: SSAValue) -> Polynomial | None:
        form = self.form(value)
        return form.base if form is not None and form.is_invariant else None

    def form(self, value: SSAValue, depth: int = 0) -> Affine | None:
        if value in self.facts:
            return self.facts[value]
        if value not in self._forms:
            form = None
            if isinstance(value, OpResult) and depth < _DEEPEST:
                form = self._evaluate(value, depth + 1)
            parts = (form.base, *form.strides.values()) if form else ()
            is_short = sum(len(each.terms) for each in parts) <= _MOST_TERMS
            self._forms[value] = form if is_short else None
        return self._forms[value]

    def ceiling(self, value: SSAValue, less: Affine | None = None, depth: int = 0) -> Affine | None:
        """An invariant that `value - less` never exceeds."""
        less, known = less or Affine(ZERO), self.known
        names = ("arith.minsi", "arith.maxsi", "arith.subi", "arith.select", "arith.index_cast")
        op = producer(value, *names)
        if op is not None and depth < 6 and self.invariant(value) is None:
            if op.name == "arith.subi":
                if (subtracted := self.form(op.operands[1])) is not None:
                    return self.ceiling(op.operands[0], less + subtracted, depth + 1)
            elif op.operands[-1].type in INTEGERS:
                each = [self.ceiling(one, less, depth + 1) for one in op.operands[-2:]]
                found = [one for one in each if one is not None]
                is_minimum = _is_minimum(op)
                if found and (is_minimum or len(found) == len(each)):
                    choose = known.least if is_minimum else known.greatest
                    bound = choose(found[0].base, found[-1].base)
                    return Affine(bound).given(*found[0].premises, *found[-1].premises)
        if (form := self.form(value)) is None:
            return None
        low, high = (form := form - less).extent(known)
        known.exact(low)  # A value that wraps downward comes out large.
        return Affine(known.of(known.exact(high)), premises=form.premises)

    def _evaluate(self, value: OpResult, depth: int) -> Affine | None:
        op = value.op
        if op.name == "scf.if":
            arms = [terminator_of(region.block).operands[value.index] for region in op.regions]
            return self._select(*(self.form(each, depth) for each in (op.operands[0], *arms)))
        if not (is_arithmetic(op) or isinstance(op, core.LoadOp | core.FreezeOp)):
            return None
        if value.type in INTEGERS and (number := constant_of(value)) is not None:
            return Affine(Polynomial.constant(int(number)))
        forms = [form for each in op.operands if (form := self.form(each, depth)) is not None]
        if len(forms) < len(op.operands) or len(op.results) > 1:
            return None
        if is_alias(op):
            return forms[0]
        if op.name == "arith.select":
            return self._select(*forms)
        on_integers = all(type in INTEGERS for type in op.operand_types)
        if on_integers and (form := self._integer_op(op, forms)) is not None:
            return form
        if all(form.is_invariant for form in forms) and _may_repeat(op):
            return Affine(self.known.repeat(op, [form.base for form in forms]))
        return None

    def _integer_op(self, op: Operation, forms: list[Affine]) -> Affine | None:
        varies = not all(form.is_invariant for form in forms)
        match op.name, *forms:
            case "arith.index_cast", a if op.results[0].type in INTEGERS:
                return a
            case "arith.addi", a, b:
                return a + b
            case "arith.subi", a, b:
                return a - b
            case "arith.muli", a, b if not (a.strides and b.strides):
                a, b = (a, b) if a.strides else (b, a)
                return a.times(b.base).given(*b.premises)
            case "arith.minsi", a, b if varies:
                return self._select(self._is_less(a, b, ties=bool(a.strides)), a, b)
            case "arith.maxsi", a, b if varies:
                return self._select(self._is_less(b, a, ties=bool(a.strides)), a, b)
            case "arith.cmpi", a, b if varies and (predicate := predicate_of(op))[0] == "s":
                a, b = (a, b) if predicate[1] == "l" else (b, a)
                return self._is_less(a, b, ties=predicate[2] == "e")
            case _:
                return None

    def _is_less(self, a: Affine, b: Affine, ties: bool) -> Affine:
        """The outcome of a comparison, on the premise that it is the same in every iteration.

        That is how negative indices and the clamped ends of slices become affine.
        """
        known, gap = self.known, b - a + Affine(ONE if ties else ZERO)
        for end in (*a.extent(known), *b.extent(known)):
            known.exact(end)
        low, high = gap.extent(known)
        always = known.is_less(ZERO, low)
        is_uniform = known.emit.any_of([always, known.is_less(high, ONE)])
        return Affine(known.of(known.emit.word(always))).given(*gap.premises, is_uniform)

    def _select(self, test: Affine | None, a: Affine | None, b: Affine | None) -> Affine | None:
        if test is None or a is None or b is None:
            return None
        known, word = self.known, self.known.word(test.base)
        holds = word if (number := constant_of(word)) is None else bool(number)
        strides = {u: known.select(holds, a.stride(u), b.stride(u)) for u in a.unknowns_with(b)}
        chosen = Affine(known.select(holds, a.base, b.base), strides)
        return chosen.given(*test.premises, *a.premises, *b.premises)


def _is_minimum(op: Operation) -> bool:
    test = producer(op.operands[0], "arith.cmpi") if op.name == "arith.select" else None
    if test is None or predicate_of(test)[0] != "s":
        return op.name == "arith.minsi"
    lesser_first = test.operands if predicate_of(test)[1] == "l" else test.operands[::-1]
    return tuple(lesser_first) == tuple(op.operands[1:])


def _may_repeat(op: Operation) -> bool:
    """Whether `op` may run before the loop. A division may, by a positive constant."""
    if is_speculatable(op) or isinstance(op, core.LoadOp):
        return True
    return op.name != "math.ipowi" and (constant_of(op.operands[1]) or 0) > 0
