"""The op with which a call goes back to its caller half way, and keeps its tape."""

from collections.abc import Sequence

from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, traits_def, var_operand_def, var_result_def

from .effects import Effect, Effects


@irdl_op_definition
class PauseOp(IRDLOperation):
    """Hands values to the caller, and gives those with which the caller resumes the call.

    `tanoak.pullback` waits here for a seed. Under any other caller it is an error at run time.

    Example:
        %seed = core.pause(%y) : (f64) -> f64
    """

    name = "core.pause"

    shown = var_operand_def()
    answers = var_result_def()

    traits = traits_def(Effects(Effect.EXTERNAL | Effect.PINNED, shown=Effect.READ_ALL))

    assembly_format = "`(` $shown `)` attr-dict `:` functional-type($shown, $answers)"

    def __init__(self, shown: Sequence[SSAValue], answer_types: Sequence[Attribute]) -> None:
        super().__init__(operands=[shown], result_types=[answer_types])
