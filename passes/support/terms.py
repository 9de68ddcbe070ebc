"""Floats of the IR that can be written as formulas."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn, TypeAlias

from xdsl.dialects import arith
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation, SSAValue

from ...diagnostics import CompileError
from ...dialects import core
from ...dialects.upstream.math import APPROXIMATE
from .emitter import Emitter
from .structure import like

Number: TypeAlias = "Term | float"


def has_flags(op: Operation, *wanted: FastMathFlag) -> bool:
    flags = op.properties.get("fastmath")
    return isinstance(flags, arith.FastMathFlagsAttr) and flags.data.issuperset(wanted)


@dataclass(frozen=True)
class Term:
    """A value whose operators emit ops. A Python number beside it becomes a constant."""

    emit: Emitter
    op: Operation
    """The op that the formula is about."""
    source: Callable[[], SSAValue]
    """Called only if a formula uses the value, since reverse mode must then keep it."""

    @property
    def value(self) -> SSAValue:
        return self.source()

    def of(self, value: SSAValue) -> "Term":
        return Term(self.emit, self.op, lambda: value)

    def lift(self, number: Number) -> "Term":
        """`number` in this term's type."""
        if isinstance(number, Term):
            return number
        return self.of(self.emit.constant(number, self.value.type))

    def apply(self, kind: type[Operation] | Operation, *others: Number) -> "Term":
        """An op such as `math.CosOp` on this term and `others`. A given op lends its attributes."""
        operands = [self.value, *(self.lift(other).value for other in others)]
        if isinstance(kind, Operation):
            return self.of(self.emit.value(like(kind, operands, [operands[0].type])))
        return self.of(self.emit.apply(kind, *operands))

    def function(self, kind: type[Operation], *others: Number) -> "Term":
        """As `apply`, for an elementary function. It may be approximate if the formula's op is."""
        result = self.apply(kind, *others)
        if has_flags(self.op, FastMathFlag.APPROX_FUNC):
            assert isinstance(result.value.owner, Operation)
            result.value.owner.properties["fastmath"] = APPROXIMATE
        return result

    def scale(self, factor: Number) -> "Term":
        """A product that is zero if either factor is, whatever the other."""
        return self.apply(core.ScaleOp, factor)

    def compare(self, predicate: str, other: Number) -> "Term":
        """`predicate` is spelt as in `arith.cmpf`."""
        return self.of(self.emit.compare(predicate, self.value, self.lift(other).value))

    def where(self, condition: "Term", otherwise: Number) -> "Term":
        """This term if `condition` holds."""
        return self.of(self.emit.select(condition.value, self.value, self.lift(otherwise).value))

    def __bool__(self) -> NoReturn:
        raise CompileError(self.op, "a partial cannot branch on a Term; use 'compare' and 'where'")

    def __or__(self, other: "Term") -> "Term":
        return self.apply(arith.OrIOp, other)

    def __and__(self, other: "Term") -> "Term":
        return self.apply(arith.AndIOp, other)

    def __neg__(self) -> "Term":
        return self.apply(arith.NegfOp)

    def __add__(self, other: Number) -> "Term":
        return self.apply(arith.AddfOp, other)

    def __sub__(self, other: Number) -> "Term":
        return self.apply(arith.SubfOp, other)

    def __mul__(self, other: Number) -> "Term":
        return self.apply(arith.MulfOp, other)

    def __truediv__(self, other: Number) -> "Term":
        return self.apply(arith.DivfOp, other)

    def __radd__(self, other: float) -> "Term":
        return self.lift(other) + self

    def __rsub__(self, other: float) -> "Term":
        return self.lift(other) - self

    def __rmul__(self, other: float) -> "Term":
        return self.lift(other) * self

    def __rtruediv__(self, other: float) -> "Term":
        return self.lift(other) / self
