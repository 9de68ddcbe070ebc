"""The op that concatenates the arrays behind strings."""

from xdsl.dialects.builtin import IndexType
from xdsl.ir import SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def, traits_def
from xdsl.traits import Pure

from .effects import Effect, Effects
from .layout import ref


@irdl_op_definition
class AppendOp(IRDLOperation):
    """A frozen array of `i32` that starts with the first elements of one, then of another.

    It may have more elements, which must not be read. It may be the first array itself, if that has
    room which no other append has used, so a chain of appends takes linear time.

    Example:
        %longer = core.append %text[%length], %tail[%added]
    """

    name = "core.append"

    head = operand_def(ref)
    head_length = operand_def(IndexType)
    tail = operand_def(ref)
    tail_length = operand_def(IndexType)
    result = result_def(ref)

    traits = traits_def(Pure(), Effects(head=Effect.READ | Effect.REUSE, tail=Effect.READ))

    assembly_format = "$head `[` $head_length `]` `,` $tail `[` $tail_length `]` attr-dict"

    def __init__(
        self, head: SSAValue, head_length: SSAValue, tail: SSAValue, tail_length: SSAValue
    ) -> None:
        super().__init__(operands=[head, head_length, tail, tail_length], result_types=[ref])
