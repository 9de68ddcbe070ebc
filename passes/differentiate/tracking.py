"""Chain-rule products, which track the kinds of zero only where `poles.py` says to."""

from collections.abc import Callable, Mapping, Sequence
from math import inf

from xdsl.dialects import arith, math
from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects import core
from ...dialects.core import is_arithmetic
from ..support.emitter import Emitter
from ..support.terms import Term
from .partials import RULES, through_kink
from .poles import Poles
from .singularities import (
    FLAT_TAILS,
    MONOTONE,
    POWERS,
    PRODUCTS,
    Pole,
    is_never_negative,
    is_nonlinear,
)
from .zeros import Sum, TrackedTerm, is_dependent

_Tangents = Mapping[SSAValue, SSAValue]
_DEEPEST_LIKENESS = 6


class Tracker:
    """Chooses the products and sums of one sweep. Unless it `tracks`, all of them are plain."""

    def __init__(
        self,
        poles: Poles,
        is_forward: bool,
        is_active: Callable[[SSAValue], bool],
        tracks: bool,
    ) -> None:
        self._poles, self._is_forward, self._is_active = poles, is_forward, is_active
        self._tracks = tracks and bool(poles.sites)

    def is_tracked(self, value: SSAValue) -> bool:
        poles = self._poles
        return self._tracks and value in (
            poles.tracked_tangents if self._is_forward else poles.tracked_cotangents
        )

    def needs_impulse(self, op: Operation) -> bool:
        return self._poles.nesting.has_outer and self._poles.is_kink(op)

    def sum_of_cotangents(self, value: SSAValue) -> Sum:
        if not self.is_tracked(value):
            return Sum.UNTRACKED
        return Sum.VANISHING if value in self._poles.cancelling_cotangents else Sum.STRUCTURAL

    def sum_of_tangents(self, op: Operation) -> Sum:
        """Linear terms that cancel do so at every point.

        So, it is assumed, do two that are computed alike, and the two ends of a distance.
        """
        poles = self._poles
        if isinstance(op, core.MatmulOp):
            return Sum.VANISHING if self.is_tracked(op.target.object) else Sum.UNTRACKED
        if len(op.operands) < 2 or not self.is_tracked(op.results[0]):
            return Sum.UNTRACKED
        is_gap = op.name == arith.SubfOp.name and op.results[0] in poles.before_root
        is_bent = any(each in poles.after_curve for each in op.operands)
        is_bent = is_bent and not is_gap and not _are_alike(op.operands[-2], op.operands[-1])
        return Sum.VANISHING if is_bent or poles.is_curved(op) else Sum.STRUCTURAL

    def factor_can_vanish(self, operand: SSAValue, factor: SSAValue) -> bool:
        """Whether a zero `factor` fails to cancel a pole. See Note [Zeros that cancel a pole]."""
        poles = self._poles
        is_smoother = operand in poles.singular and factor not in poles.singular
        return self._is_active(factor) and (not is_smoother or operand in poles.after_jump)

    def may_be_steep(self, value: SSAValue) -> bool:
        """Whether a pole may have made the tangent of `value` infinite."""
        return self._tracks and (value in self._poles.singular or value in self._poles.infinite)

    def track(self, d: Term, position: int, values: Sequence[Term], tangents: _Tangents) -> Term:
        """`d`, ready to be multiplied by the partial of its op by one operand."""
        if not self._tracks:
            return d
        op, poles = d.op, self._poles
        operand, result = op.operands[position], op.results[0]
        source, target = (operand, result) if self._is_forward else (result, operand)
        pole = poles.between(operand, result)
        meets_pole = self.is_tracked(source) and pole is not None
        is_strict = poles.is_curved(op) and self._is_strict(op, operand)
        if not (self.is_tracked(target) or meets_pole or is_strict):
            return d
        if self._is_forward and pole is Pole.ROOT:
            meets_pole = False

        def vanishes() -> SSAValue:
            test = self._vanishes(op, position, values, tangents)
            return d.emit.boolean(test) if isinstance(test, bool) else test.value

        return TrackedTerm(d.emit, op, d.source, vanishes, (not is_strict, not meets_pole))

    def _is_strict(self, op: Operation, operand: SSAValue) -> bool:
        poles, result = self._poles, op.results[0]
        if self._is_forward:
            return operand in poles.infinite if op.name in MONOTONE else self.may_be_steep(operand)
        if result in poles.before_absorbed_root:
            return True
        return result in poles.before_steep and result not in poles.before_root

    def _vanishes(
        self, op: Operation, position: int, values: Sequence[Term], tangents: _Tangents
    ) -> Term | bool:
        """Whether the partial, if it is zero, is a vanishing zero."""
        poles, x = self._poles, values[position]
        if op.name in PRODUCTS:
            return position < 2 and self._factor_vanishes(op, position, values, tangents)
        if op.name == arith.DivfOp.name:
            return self._is_active(op.operands[1]) and _size(values[1]).compare("oeq", inf)
        if op.name == "math.atan2":
            return (_size(values[0]) + _size(values[1])).compare("oeq", inf)
        if op.name in POWERS:
            unequal = "une" if op.name == "math.powf" else "ne"
            return position == 0 and values[1].compare(unequal, 0)
        if op.name in FLAT_TAILS and op.operands[0] not in poles.logarithmic:
            return op.operands[0] not in poles.infinite or _size(x).compare("olt", inf)
        if op.name == math.AbsFOp.name:
            return poles.is_curved(op) or (poles.nesting.has_inner and poles.is_kink(op))
        return is_nonlinear(op)

    def _factor_vanishes(
        self, op: Operation, position: int, values: Sequence[Term], tangents: _Tangents
    ) -> Term | bool:
        operand, factor, x = op.operands[position], op.operands[1 - position], values[position]
        is_unbounded = op.name in core.SCALES and operand in self._poles.infinite

        def factor_moves() -> Term | None:
            is_known = factor in tangents and self.is_tracked(factor)
            return x.of(is_dependent(x.emit, tangents[factor])) if is_known else None

        if not self._is_active(factor):
            return False
        if isinstance(op, core.TrackedScaleOp):
            test = values[2] if position == 0 else x.of(is_dependent(x.emit, values[0].value))
            if not is_unbounded:
                test &= _size(x).compare("une", inf)
            if position == 0 and op.absorbable[0] and (moves := factor_moves()) is not None:
                test &= moves | _size(x).compare("olt", inf)
            return test
        if not (is_unbounded or self.factor_can_vanish(operand, factor)):
            return False
        if operand is factor or operand in self._poles.after_jump:
            return True
        moves = factor_moves()
        return x.compare("oeq", 0) if moves is None else x.compare("oeq", 0) & moves


def _size(x: Term) -> Term:
    return x.apply(math.AbsFOp)


def _are_alike(a: SSAValue, b: SSAValue, depth: int = _DEEPEST_LIKENESS) -> bool:
    """Whether two values come from one formula, as two elements of an array do."""
    if a is b or depth == 0 or not (isinstance(a, OpResult) and isinstance(b, OpResult)):
        return type(a) is type(b)
    if a.op.name != b.op.name or not is_arithmetic(a.op):
        return a.op.name == b.op.name
    return all(
        _are_alike(x, y, depth - 1) for x, y in zip(a.op.operands, b.op.operands, strict=True)
    )


def terms_of(emit: Emitter, op: Operation, primal: Callable[[SSAValue], SSAValue]) -> list[Term]:
    """The operands and the result of `op`, which `primal` fetches."""
    return [Term(emit, op, lambda v=value: primal(v)) for value in (*op.operands, *op.results)]


def times_partial(
    emit: Emitter,
    op: Operation,
    position: int,
    d: SSAValue,
    primal: Callable[[SSAValue], SSAValue],
    tracker: Tracker,
    tangents: _Tangents,
) -> SSAValue | None:
    """`d` times the partial of `op` by an operand. In forward mode, `tangents` has the others'."""
    scaler = RULES[op.name][position]
    if scaler is None:
        return None
    if op.name == math.AbsFOp.name and is_never_negative(op.operands[0]):
        return d
    if tracker.needs_impulse(op):
        scaler = through_kink
    values = terms_of(emit, op, primal)
    return scaler(
        tracker.track(Term(emit, op, lambda: d), position, values, tangents), *values
    ).value
