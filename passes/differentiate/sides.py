"""One-sided derivatives of `abs`, `min` and `max`, where a test has chosen the side.

Alone, `abs(x)`, `min(x, y)` and `max(x, y)` have the mean of their two slopes where they bend.
That would be wrong for the stable sigmoid, whose test has already put 0 on the positive side:

    e = exp(-abs(x));  y = 1 / (1 + e) if x >= 0 else e / (1 + e)

So the arm that takes the tie gets its own copy of `e`, in which `abs(x)` has the slope of `x`.
The same goes for what is added to `x if x >= 0 else 0`, whose kink it may cancel. And
`sign(x) * g(abs(x))` gets the mean of the slopes of `g(x)` and `-g(-x)`. No value changes, and the
copies merge with their originals once every derivative has been written.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator

from xdsl.dialects import arith, math
from xdsl.ir import Operation, OpResult, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects import ad
from ...dialects.core import StraightThroughOp, is_arithmetic
from ...dialects.symbols import Symbols
from ..analysis.call_graph import CallGraph, reachable
from ..analysis.extrema import extremum_kind
from ..manager import core_pass
from ..support.emitter import Emitter, constant_of, terminator_of
from ..support.structure import copy_op, producer, walk
from .singularities import is_never_negative

_REACH = 16
"""How many ops may lie between a kink and the choice that it leads to."""

_SUMS = "arith.addf", "arith.subf"
_PRODUCTS = "arith.mulf", "arith.divf"
_CONVERSIONS = "arith.sitofp", "arith.uitofp", "arith.extui", "arith.index_cast", "arith.extf"

_PREDICATES = {
    arith.CMPF_COMPARISON_OPERATIONS.index(nan + order): order
    for nan in "ou"
    for order in ("gt", "ge", "lt", "le")
}

_Tie = frozenset[Hashable]
"""The two values or constants at whose equality a kink bends."""


@core_pass
def choose_kink_sides(symbols: Symbols) -> None:
    """Gives `abs`, `min` and `max` a one-sided derivative where a test has chosen the side."""
    calls = CallGraph(symbols)
    for function in reachable(map(calls.callee, calls.requests()), calls.callees):
        ops = list(walk(function))
        ties = set(filter(None, map(tie_of, ops)))
        orders = (order_of(op.results[0]) for op in ops if op.name == arith.CmpfOp.name)
        tested = ties.intersection(tie_between(order[:2]) for order in orders if order)
        for op in ops if ties else ():
            if op.name in (arith.SelectOp.name, "scf.if") and not extremum_kind(op):
                _follow_test(op, ties)
            elif op.name in _PRODUCTS:
                _follow_terms(op, ties, _steps)
            elif op.name in _SUMS and tested:
                _follow_terms(op, tested, _pieces)
            if op.name in (arith.MulfOp.name, math.CopySignOp.name):
                _follow_sign(op, ties)


def _number(value: SSAValue) -> Hashable:
    return value if (number := constant_of(value)) is None else number


def tie_between(values: Iterable[SSAValue]) -> _Tie:
    return frozenset(map(_number, values))


def tie_of(op: Operation) -> _Tie | None:
    if op.name == math.AbsFOp.name:
        return frozenset([op.operands[0], 0])
    is_pairwise = extremum_kind(op) and ad.REDUCTION not in op.attributes
    return tie_between(op.operands[-2:]) if is_pairwise else None


def order_of(condition: SSAValue) -> tuple[SSAValue, SSAValue, bool] | None:
    """The greater and the lesser operand where a comparison holds, and whether it does at a tie."""
    test = condition.owner
    if not isinstance(test, arith.CmpfOp):
        return None
    if (order := _PREDICATES.get(test.predicate.value.data)) is None:
        return None
    high, low = (test.lhs, test.rhs) if order[0] == "g" else (test.rhs, test.lhs)
    return high, low, order[1] == "e"


class _Side:
    """Copies formulas, with each kink at `tie` differentiated as if `high` were the greater."""

    def __init__(self, emit: Emitter, tie: _Tie, high: Hashable) -> None:
        self._emit, self._tie, self._high = emit, tie, high
        self.copies: dict[SSAValue, SSAValue] = {}

    def of(self, value: SSAValue, reach: int = _REACH) -> SSAValue:
        if value in self.copies or not (reach and isinstance(value, OpResult)):
            return self.copies.get(value, value)
        self.copies[value] = value
        if tie_of(op := value.op) == self._tie:
            self.copies[value] = one_sided(self._emit, op, _number(op.operands[-1]) == self._high)
        elif is_arithmetic(op):
            operands = {each: self.of(each, reach - 1) for each in op.operands}
            if any(old is not new for old, new in operands.items()):
                self.copies[value] = self._emit.insert(copy_op(op, operands)).results[value.index]
        return self.copies[value]


def one_sided(emit: Emitter, kink: Operation, is_high: bool) -> SSAValue:
    """`kink`, differentiated at its tie as if its last operand were the greater, or the lesser."""
    (result,), last = kink.results, kink.operands[-1]
    if kink.name == math.AbsFOp.name:
        other = emit.constant(0, last.type)
        slope = last if is_high else emit.apply(arith.NegfOp, last)
    else:
        other = kink.operands[-2]
        slope = last if is_high == (extremum_kind(kink) == "max") else other
    at_tie = emit.value(StraightThroughOp(result, slope))
    return emit.select(emit.compare("oeq", last, other), at_tie, result)


def _follow_test(choice: Operation, ties: set[_Tie]) -> None:
    if (order := order_of(choice.operands[0])) is None:
        return
    high, low, holds_at_tie = order
    if (tie := tie_between([high, low])) not in ties:
        return
    arm, greater = (0, _number(high)) if holds_at_tie else (1, _number(low))
    before = _Side(Emitter.before(choice), tie, greater)
    if not choice.regions:
        choice.operands[1 + arm] = before.of(choice.operands[1 + arm])
        return
    inside = _ops_in(choice.regions[arm])
    for op in inside:
        for position, operand in enumerate(op.operands):
            if not isinstance(operand, OpResult):
                continue
            if operand.op not in inside:
                op.operands[position] = before.of(operand)
            elif tie_of(operand.op) == tie:
                op.operands[position] = _Side(Emitter.before(op), tie, greater).of(operand)


def _ops_in(region: Region) -> dict[Operation, None]:
    return dict.fromkeys(op for block in region.blocks for top in block.ops for op in walk(top))


def _factors(value: SSAValue, reach: int = 3) -> Iterator[SSAValue]:
    if reach and (op := producer(value, *_PRODUCTS, "arith.negf")):
        for each in op.operands[:1] if op.name == "arith.divf" else op.operands:
            yield from _factors(each, reach - 1)
    else:
        yield value


def _steps(value: SSAValue) -> Iterator[SSAValue]:
    """The tests behind factors such as `1 if x >= 0 else -1`, or the mask `x >= 0`."""
    for factor in _factors(value):
        while op := producer(factor, *_CONVERSIONS):
            factor = op.operands[0]
        op = producer(factor, arith.SelectOp.name)
        yield op.operands[0] if op and None not in map(constant_of, op.operands[1:]) else factor


def _pieces(value: SSAValue, reach: int = 3) -> Iterator[SSAValue]:
    """The tests that switch a term of `value` off, as in `x * (x > 0)`."""
    yield from _steps(value)
    for factor in _factors(value):
        if reach and (op := producer(factor, *_SUMS)):
            for each in op.operands:
                yield from _pieces(each, reach - 1)
        elif (op := producer(factor, arith.SelectOp.name, "scf.if")) and not extremum_kind(op):
            position = op.results.index(factor)
            yielded = [terminator_of(each.block).operands[position] for each in op.regions]
            if [constant_of(arm) for arm in yielded or op.operands[1:]].count(None) == 1:
                yield op.operands[0]


def _follow_terms(
    op: Operation, ties: set[_Tie], tests_of: Callable[[SSAValue], Iterator[SSAValue]]
) -> None:
    """A test in one operand of a product or a sum chooses the side for the other."""
    for position, operand in enumerate(op.operands):
        for high, low, holds_at_tie in filter(None, map(order_of, tests_of(operand))):
            if (tie := tie_between([high, low])) in ties:
                side = _Side(Emitter.before(op), tie, _number(high if holds_at_tie else low))
                op.operands[1 - position] = side.of(op.operands[1 - position])
                return


def _signed_by(value: SSAValue) -> SSAValue | None:
    """`x`, if `value` is `copysign(1, x)` or `1 if x > 0 else -1 if x < 0 else ...`."""
    if op := producer(value, math.CopySignOp.name):
        return op.operands[1] if constant_of(op.operands[0]) == 1 else None
    outer = producer(value, arith.SelectOp.name)
    inner = outer and producer(outer.operands[2], arith.SelectOp.name)
    if not (outer and inner) or [constant_of(op.operands[1]) for op in (outer, inner)] != [1, -1]:
        return None
    above, below = order_of(outer.operands[0]), order_of(inner.operands[0])
    if above and below and above[0] is below[1]:
        return above[0] if tie_between([above[1], below[0]]) == {0} else None
    return None


def _follow_sign(op: Operation, ties: set[_Tie]) -> None:
    """`op` may give a size the sign of `x`, by a product or by `copysign`."""
    (result,), (first, second) = op.results, op.operands
    if op.name == math.CopySignOp.name:
        found = [(None, second, first)] if is_never_negative(first) else []
    else:
        pairs = (first, second), (second, first)
        factors = ((factor, size) for each, size in pairs for factor in _factors(each))
        found = [(sign, x, size) for sign, size in factors if (x := _signed_by(sign)) is not None]
    for sign, x, size in found[:1]:
        if (tie := frozenset([x, 0])) in ties:
            uses, emit = list(result.uses), Emitter(InsertPoint.after(op), op.location)
            sides = {1: _Side(emit, tie, x), -1: _Side(emit, tie, 0)}
            if all(side.of(size) is size for side in sides.values()):
                return
            halves = [_half(emit, side, unit, result, sign, size) for unit, side in sides.items()]
            tested = [sign] if sign and producer(sign, arith.SelectOp.name) else [x, size]
            zeros = [emit.compare("oeq", each, emit.constant(0, each.type)) for each in tested]
            at_zero = emit.apply(arith.AndIOp, zeros[0], zeros[-1])
            mean = emit.value(StraightThroughOp(result, emit.add(*halves)))
            chosen = emit.select(at_zero, mean, result)
            for use in uses:
                use.operation.operands[use.index] = chosen


def _half(
    emit: Emitter, side: _Side, unit: int, result: SSAValue, sign: SSAValue | None, size: SSAValue
) -> SSAValue:
    """Half of `result`, on the side of zero where the sign is `unit`."""
    if sign is None:
        return emit.mul(side.of(size), emit.constant(unit / 2, size.type))
    side.copies = {size: side.of(size), sign: emit.constant(unit / 2, sign.type)}
    return side.of(result)
