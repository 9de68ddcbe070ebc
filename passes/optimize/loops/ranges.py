"""Range check elimination in nests of counted loops: bounds, overflow and negative indices.

An index is written as a polynomial in the nest's counters and in values from outside it. Putting
each counter at its worst extreme, innermost first, turns a test inside the nest into a *premise*
about the outside values alone. The nest is then compiled twice:

    if every premise holds { the nest without those tests } else { the nest as it was }

So a program that fails still fails at the same iteration, having done the same things. The outside
values are also required to lie in 0..limit, with a limit so small that nothing can overflow.
"""

from functools import reduce

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import i64
from xdsl.ir import Block, Operation, OpResult, SSAValue

from ....dialects import core
from ...support.emitter import Emitter, constant_of
from ...support.structure import Loop, block_of, producer, replace, version, walk
from ..simplify.folding import predicate_of
from .polynomials import OPERATIONS, Polynomial

_LIMITS = (1 << 40, 1 << 29, 1 << 19, 1 << 14)
_MOST_TERMS = 12
_MOST_OPS = 1200
"""A larger nest is not copied; its inner nests are tried instead."""

_ONE = Polynomial.constant(1)


def remove_range_checks(function: func.FuncOp) -> bool:
    pending, changed = [function.body.block], False
    while pending:
        for op in list(pending.pop().ops):
            if core.COLD in op.attributes:
                continue
            if op.name == "scf.for" and sum(1 for _ in walk(op)) <= _MOST_OPS:
                changed |= _Nest(op).specialise()
            pending.extend(region.block for region in op.regions)
    return changed


class _Nest:
    def __init__(self, root: Operation) -> None:
        self._root = root
        self._ops = list(walk(root))
        self._blocks: set[Block | None] = {r.block for op in self._ops for r in op.regions}
        self._variables: list[SSAValue] = []
        self._last_values: dict[int, Polynomial] = {}
        """For the variable of each counter. Outer counters have lower numbers."""
        self._polynomials: dict[SSAValue, Polynomial | None] = {}
        self._answers: dict[SSAValue, bool] = {}
        self._premises: set[Polynomial] = set()
        """Each says that a polynomial is not negative."""
        self._bounded: set[int] = set()
        """The outside variables that must be below the limit."""
        self._tops: set[Polynomial] = set()
        """The greatest values of counters, which must be below it too."""
        self._limit = _LIMITS[0]

    def specialise(self) -> bool:
        for op in self._ops:
            self._visit(op)
        if not self._answers:
            return False
        version(self._root, self._test_premises(Emitter.before(self._root)))
        emit = Emitter.before(self._root)
        for test, answer in self._answers.items():
            assert isinstance(test, OpResult)
            replace(test.op, [emit.boolean(answer)])
        return True

    def _visit(self, op: Operation) -> None:
        """Ops come in order, so the polynomials of their operands are known."""
        if op.name == "scf.for":
            loop = Loop(op)
            if (count := self._polynomial(loop.count)) is not None:
                self._polynomials[loop.counter] = self._new_variable(loop.counter)
                self._last_values[len(self._variables) - 1] = count - _ONE
        elif op.name == "arith.cmpi":
            self._compare(op)
        elif isinstance(op, core.FitsOp):
            exact = self._combine(f"arith.{op.operation.data}i", op)
            operands = [each for each in map(self._polynomial, op.operands) if each is not None]
            if exact is not None and self._assume(op, [exact, *operands], []):
                self._answers[op.result] = True
        elif len(op.results) == 1 and op.results[0].type in (core.index, i64):
            self._polynomials[op.results[0]] = self._evaluate(op)

    def _evaluate(self, op: Operation) -> Polynomial | None:
        if op.name in OPERATIONS:
            return self._combine(op.name, op)
        if op.name == "arith.index_cast":
            return self._polynomial(op.operands[0])
        if op.name == "arith.select" and op.operands[0] in self._answers:
            return self._polynomial(op.operands[1 if self._answers[op.operands[0]] else 2])
        if op.name == "arith.constant":
            return Polynomial.constant(int(constant_of(op.results[0]) or 0))
        return None

    def _combine(self, operation: str, op: Operation) -> Polynomial | None:
        a, b = map(self._polynomial, op.operands)
        result = None if a is None or b is None else OPERATIONS[operation](a, b)
        return result if result is not None and len(result.terms) <= _MOST_TERMS else None

    def _polynomial(self, value: SSAValue, depth: int = 0) -> Polynomial | None:
        if value not in self._polynomials:
            known = None
            if block_of(value) not in self._blocks and value.type in (core.index, i64):
                known = self._outside_polynomial(value, depth)
            self._polynomials[value] = known
        return self._polynomials[value]

    def _outside_polynomial(self, value: SSAValue, depth: int) -> Polynomial:
        """Looking a little way into a value lets `n - 1` cancel against `n`, and be negative."""
        if (
            isinstance(value, OpResult)
            and (depth < 3 or not value.op.operands)
            and not value.op.regions
        ):
            for operand in value.op.operands:
                self._polynomial(operand, depth + 1)
            if (known := self._evaluate(value.op)) is not None:
                return known
        return self._new_variable(value)

    def _new_variable(self, value: SSAValue) -> Polynomial:
        self._variables.append(value)
        return Polynomial.variable(len(self._variables) - 1)

    def _compare(self, op: Operation) -> None:
        (result,), predicate = op.results, predicate_of(op)
        is_sign_test = (
            predicate in ("slt", "sge")
            and constant_of(op.operands[1]) == 0
            and _picks_an_index(result)
        )
        if not (is_sign_test or _is_checked(result)) or predicate in ("eq", "ne"):
            return
        a, b = map(self._polynomial, op.operands)
        if a is None or b is None:
            return
        answer = predicate == "sge" if is_sign_test else True
        if is_sign_test:
            claims = [a]
        else:
            low, high = (a, b) if predicate[1] == "l" else (b, a)
            claims = [high - low - _ONE if predicate[2] == "t" else high - low]
            claims += [low] if predicate[0] == "u" else []
        if self._assume(op, [a, b], claims):
            self._answers[result] = answer

    def _assume(self, test: Operation, exact: list[Polynomial], claims: list[Polynomial]) -> bool:
        """Add premises under which no claim is negative and nothing overflows, if any can hold."""
        involved = list(exact)
        variables = set().union(*(each.variables for each in involved))
        # A counter is bounded by its count, which then matters as the claims do.
        for counter in sorted(self._last_values, reverse=True):
            if counter in variables:
                involved.append(self._last_values[counter])
                variables |= involved[-1].variables
        premises = [self._least(claim) for claim in claims]
        tops = [-self._least(-self._last_values[v]) for v in variables & self._last_values.keys()]
        sizes = [*involved, *premises, *tops]
        limit = next((n for n in _LIMITS if all(p.magnitude(n) < 1 << 62 for p in sizes)), None)
        if limit is None or any(premise.is_always_negative for premise in premises):
            return False
        premises = [premise for premise in premises if not premise.is_never_negative]
        if premises and self._may_skip_extremes(test):
            return False
        self._limit = min(self._limit, limit)
        self._bounded |= variables - self._last_values.keys()
        self._tops.update(tops)
        self._premises.update(premises)
        return True

    def _may_skip_extremes(self, op: Operation) -> bool:
        """Whether a test on integers guards `op`, so that a premise would often be false."""
        while (op := op.parent_op() or self._root) is not self._root:
            if op.name == "scf.if" and not producer(op.operands[0], "arith.cmpf"):
                return True
        return False

    def _least(self, polynomial: Polynomial) -> Polynomial:
        for counter in sorted(self._last_values, reverse=True):
            if counter in polynomial.variables:
                polynomial = polynomial.least(counter, self._last_values[counter])
        return polynomial

    def _test_premises(self, emit: Emitter) -> SSAValue:
        def as_index(value: SSAValue) -> SSAValue:
            return (
                value
                if value.type == core.index
                else emit.convert(arith.IndexCastOp, value, core.index)
            )

        def evaluate(polynomial: Polynomial) -> SSAValue:
            terms = (
                reduce(emit.mul, (values[v] for v in monomial), emit.index(factor))
                for monomial, factor in polynomial.terms
            )
            return reduce(emit.add, terms, emit.index(0))

        values = {v: as_index(self._variables[v]) for v in sorted(self._bounded)}
        limit = emit.index(self._limit)
        bits = reduce(lambda a, b: emit.apply(arith.OrIOp, a, b), values.values(), emit.index(0))
        tests = [emit.compare("ult", bits, limit)]
        tests += [emit.compare("slt", evaluate(top), limit) for top in sorted(self._tops)]
        tests += [emit.compare("sge", evaluate(p), emit.index(0)) for p in sorted(self._premises)]
        return reduce(lambda a, b: emit.apply(arith.AndIOp, a, b), tests)


def _is_checked(condition: SSAValue) -> bool:
    """Whether the program stops unless `condition` holds."""
    return any(
        (use.operation.name == core.CheckOp.name and use.index == 0)
        or (use.operation.name == "arith.andi" and _is_checked(use.operation.results[0]))
        for use in condition.uses
    )


def _picks_an_index(condition: SSAValue) -> bool:
    selects = (use.operation for use in condition.uses if use.operation.name == "arith.select")
    return any(select.results[0].type in (core.index, i64) for select in selects)
