"""Arithmetic on derivatives that distinguishes structural from vanishing zeros.

A *structural* zero, +0, says that nothing depends on anything: an operand was not chosen, a factor
is a constant zero, or the seed is zero. It cancels an infinite slope. A *vanishing* zero, -0, is a
slope that is zero at this point only. Times an infinite slope it could be anything, so that is NaN.

Products are `core.scale_tracked`, and sums are marked `core.tracked_sum`. `poles.py` finds the
derivatives that need any of this.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from functools import reduce

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue

from ...dialects import core
from ..analysis.sums import SUMMABLE
from ..support.emitter import Emitter, Values
from ..support.terms import Number, Term


class Sum(Enum):
    """Which kind of zero a sum of derivatives is, when its terms cancel."""

    UNTRACKED = None
    STRUCTURAL = core.STRUCTURAL
    VANISHING = core.VANISHING


def add_derivatives(
    emit: Emitter, a: SSAValue | None, b: SSAValue, kind: Sum = Sum.UNTRACKED
) -> SSAValue:
    """None stands for a zero that is known at compile time."""
    if a is None:
        return b
    properties = {"fastmath": SUMMABLE}
    op = arith.AddfOp.create(operands=[a, b], result_types=[a.type], properties=properties)
    if kind.value is not None:
        op.attributes[core.TRACKED_SUM] = kind.value
    return emit.value(op)


@dataclass(frozen=True)
class TrackedTerm(Term):
    """A derivative, to be multiplied by one partial. The fields are `core.scale_tracked`'s."""

    vanishes: Callable[[], SSAValue]
    absorbable: tuple[bool, bool]

    def scale(self, factor: Number) -> "TrackedTerm":
        operands = self.value, self.lift(factor).value, self.vanishes()
        product = self.emit.value(core.TrackedScaleOp(*operands, self.absorbable))
        return replace(self, source=lambda: product)

    def __neg__(self) -> "TrackedTerm":
        return self.scale(-1)


def is_dependent(emit: Emitter, derivative: SSAValue) -> SSAValue:
    """Whether a derivative is anything but a structural zero."""
    zero, one = (emit.constant(number, derivative.type) for number in (0, 1))
    sign = math.CopySignOp.create(
        operands=[one, derivative],
        result_types=[one.type],
        attributes={core.SIGNED_ZEROS: UnitAttr()},
    )
    tests = emit.compare("une", derivative, zero), emit.compare("olt", emit.value(sign), zero)
    return emit.apply(arith.OrIOp, *tests)


def track_slopes(emit: Emitter, vectors: Values, slopes: Values) -> Values:
    """A user's rule has made `slopes` of `vectors`. Give each zero among them its kind."""
    tests = (is_dependent(emit, vector) for vector in vectors)
    vanishes = reduce(lambda a, b: emit.apply(arith.OrIOp, a, b), tests)
    return [
        emit.value(core.TrackedScaleOp(emit.constant(1, slope.type), slope, vanishes))
        for slope in slopes
    ]
