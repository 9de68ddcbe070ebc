"""The `math` ops that xDSL lacks."""

from typing import ClassVar, Self

from xdsl.dialects import math
from xdsl.dialects.arith import FastMathFlagsAttr, floatingPointLike
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from .syntax import truth_like

APPROXIMATE = FastMathFlagsAttr([FastMathFlag.APPROX_FUNC])
"""Lets a function be within 2 units in the last place, in a form that vectorises."""

_FLAGS = "(`fastmath` `` $fastmath^)? attr-dict"


@irdl_op_definition
class ErfcOp(math.FloatingPointLikeUnaryMathOperation):
    """One less the error function, accurate where that is tiny."""

    name = "math.erfc"

    traits = traits_def(Pure())


class _FloatOp(IRDLOperation):
    T: ClassVar = VarConstraint("T", floatingPointLike)

    fastmath = prop_def(FastMathFlagsAttr, default_value=FastMathFlagsAttr("none"))

    traits = traits_def(Pure())


@irdl_op_definition
class SincosOp(_FloatOp):
    name = "math.sincos"

    operand = operand_def(_FloatOp.T)
    sin = result_def(_FloatOp.T)
    cos = result_def(_FloatOp.T)

    assembly_format = f"$operand {_FLAGS} `:` type($operand)"


@irdl_op_definition
class ClampFOp(_FloatOp):
    name = "math.clampf"

    operand = operand_def(_FloatOp.T)
    min = operand_def(_FloatOp.T)
    max = operand_def(_FloatOp.T)
    result = result_def(_FloatOp.T)

    assembly_format = f"$operand `to` ` ` `[` $min `,` $max `]` {_FLAGS} `:` type($result)"


class _ClassifyOp(_FloatOp):
    operand = operand_def(_FloatOp.T)
    result = result_def()

    def __init__(self, operand: SSAValue) -> None:
        super().__init__(operands=[operand], result_types=[truth_like(operand.type)])

    def verify_(self) -> None:
        if self.result.type != truth_like(self.operand.type):
            raise VerifyException(f"expected a result of type {truth_like(self.operand.type)}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operand = parser.parse_unresolved_operand()
        if parser.parse_optional_keyword("fastmath"):
            FastMathFlagsAttr.parse_parameter(parser)
        parser.parse_punctuation(":")
        return cls(parser.resolve_operand(operand, parser.parse_type()))

    def print(self, printer: Printer) -> None:
        with printer.delimited(" ", f" : {self.operand.type}"):
            printer.print_operand(self.operand)


@irdl_op_definition
class IsNanOp(_ClassifyOp):
    name = "math.isnan"


@irdl_op_definition
class IsInfOp(_ClassifyOp):
    name = "math.isinf"


@irdl_op_definition
class IsFiniteOp(_ClassifyOp):
    name = "math.isfinite"


OPERATIONS: list[type[Operation]] = [ErfcOp, SincosOp, ClampFOp, IsNanOp, IsInfOp, IsFiniteOp]
