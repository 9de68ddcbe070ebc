"""The ops around a group of iterations that `batch-calls` runs side by side."""

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)

from .effects import Effect, Effects
from .layout import index, ref


@irdl_op_definition
class BeginGroupOp(IRDLOperation):
    """Opens a stretch of code whose checks do not run in the program's own order.

    If one fails before `core.end_group`, the callee first runs on `captures`. It does the same work
    in order, and so stops at the error that comes first. An inner group's callee is ignored.

    Example:
        %mark = core.begin_group @replay(%captures)
    """

    name = "core.begin_group"

    callee = prop_def(SymbolRefAttr)
    captures = operand_def(ref)
    mark = result_def(index)

    traits = traits_def(Effects(Effect.EXTERNAL | Effect.PINNED, captures=Effect.READ_ALL))

    assembly_format = "$callee `(` $captures `)` attr-dict"

    def __init__(self, callee: str, captures: SSAValue) -> None:
        super().__init__(
            operands=[captures], properties={"callee": SymbolRefAttr(callee)}, result_types=[index]
        )


@irdl_op_definition
class EndGroupOp(IRDLOperation):
    """Closes a group, and gives the bytes of arrays that it made and of tape that it left.

    Example:
        %bytes = core.end_group %mark, %captures
    """

    name = "core.end_group"

    mark = operand_def(index)
    captures = operand_def(ref)
    bytes = result_def(index)

    traits = traits_def(Effects(Effect.EXTERNAL | Effect.PINNED, captures=Effect.INSPECT))

    assembly_format = "$mark `,` $captures attr-dict"

    def __init__(self, mark: SSAValue, captures: SSAValue) -> None:
        super().__init__(operands=[mark, captures], result_types=[index])
