"""The ops that write for the user: to standard output, and an error that waits until it matters."""

from collections.abc import Sequence

from xdsl.dialects.builtin import Float64Type, IndexType, IntegerType, StringAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    opt_operand_def,
    prop_def,
    traits_def,
    var_operand_def,
    var_result_def,
)

from .effects import Effect, Effects


@irdl_op_definition
class PrintOp(IRDLOperation):
    """Writes a number, if there is one, and then some text to standard output.

    A float has six digits, as with C's `%g`. An `index` and an `i1` are unsigned.

    Example:
        core.print %x : f64 then ", "
    """

    name = "core.print"

    number = opt_operand_def(Float64Type | IntegerType | IndexType)
    text = prop_def(StringAttr)

    traits = traits_def(Effects(Effect.EXTERNAL | Effect.PINNED))

    assembly_format = "($number^ `:` type($number) `then`)? $text attr-dict"

    def __init__(self, text: str, number: SSAValue | None = None) -> None:
        super().__init__(operands=[number], properties={"text": StringAttr(text)})


@irdl_op_definition
class UnsupportedOp(IRDLOperation):
    """Stands for an op that could not be converted. To compile its function is an error.

    Example:
        %n = core.unsupported "'llvm.ptrtoint' cannot be compiled"(%p) : (memref<?xf64>) -> i64
    """

    name = "core.unsupported"

    message = prop_def(StringAttr)
    inputs = var_operand_def()
    outputs = var_result_def()

    traits = traits_def(Effects(Effect.ANYTHING))

    assembly_format = "$message `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)"

    def __init__(
        self, message: str, inputs: Sequence[SSAValue], result_types: Sequence[Attribute]
    ) -> None:
        super().__init__(
            operands=[inputs],
            properties={"message": StringAttr(message)},
            result_types=[result_types],
        )
