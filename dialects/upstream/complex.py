"""The `complex` op that xDSL lacks."""

from typing import ClassVar

from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.dialects.builtin import IntegerType
from xdsl.dialects.complex import ComplexTypeConstr
from xdsl.ir import Operation
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure


@irdl_op_definition
class PowiOp(IRDLOperation):
    """A complex number to a signed integer power."""

    name = "complex.powi"

    T: ClassVar = VarConstraint("T", ComplexTypeConstr)

    base = operand_def(T)
    exponent = operand_def(IntegerType)
    fastmath = opt_prop_def(FastMathFlagsAttr)
    result = result_def(T)

    traits = traits_def(Pure())

    assembly_format = (
        "$base `,` $exponent (`fastmath` `` $fastmath^)? attr-dict "
        "`:` type($result) `,` type($exponent)"
    )


OPERATIONS: list[type[Operation]] = [PowiOp]
