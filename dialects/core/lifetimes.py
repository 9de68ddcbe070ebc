"""Ops for reference counts and tapes."""

from collections.abc import Sequence

from xdsl.dialects.builtin import (
    StringAttr,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)

from .effects import Effect, Effects
from .layout import RefType, TapeType, tape


class _PointerOp(IRDLOperation):
    pointer = operand_def(RefType | TapeType)

    traits = traits_def(Effects(pointer=Effect.COUNT))

    assembly_format = "$pointer attr-dict `:` type($pointer)"

    def __init__(self, pointer: SSAValue) -> None:
        super().__init__(operands=[pointer])


@irdl_op_definition
class KeepOp(_PointerOp):
    """Keeps a reference alive up to here, so that an earlier `core.thaw` of it must copy.

    Example:
        core.keep %t : !core.ref
    """

    name = "core.keep"


@irdl_op_definition
class RetainOp(_PointerOp):
    """Counts one more reference. Only `place-refcounts` emits it.

    Example:
        core.retain %t : !core.ref
    """

    name = "core.retain"


@irdl_op_definition
class ReleaseOp(_PointerOp):
    """Counts one reference less, and frees what has none left. Only `place-refcounts` emits it.

    Example:
        core.release %t : !core.ref
    """

    name = "core.release"


@irdl_op_definition
class NewTapeOp(IRDLOperation):
    """Makes an empty tape. It is empty again by the time that it is freed.

    Example:
        %tape = core.new_tape
    """

    name = "core.new_tape"

    result = result_def(tape)

    traits = traits_def(Effects(result=Effect.ALLOCATE))

    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__(result_types=[tape])


@irdl_op_definition
class PushOp(IRDLOperation):
    """Leaves values on a tape. They are taken off by a `core.pop` with the same site.

    Example:
        core.push %tape "eval" (%u, %v : f64, f64)
    """

    name = "core.push"

    tape = operand_def(tape)
    site = prop_def(StringAttr)
    values = var_operand_def()

    traits = traits_def(Effects(tape=Effect.TAPE, values=Effect.CAPTURE))

    assembly_format = "$tape $site (` ` `(` $values^ `:` type($values) `)`)? attr-dict"

    def __init__(self, tape: SSAValue, site: str, values: Sequence[SSAValue]) -> None:
        super().__init__(operands=[tape, values], properties={"site": StringAttr(site)})


@irdl_op_definition
class PopOp(IRDLOperation):
    """Takes off a tape the values of its latest `core.push`, in the order that they were listed.

    Example:
        %u, %v = core.pop %tape "eval" : f64, f64
    """

    name = "core.pop"

    tape = operand_def(tape)
    site = prop_def(StringAttr)
    values = var_result_def()

    traits = traits_def(Effects(tape=Effect.TAPE))

    assembly_format = "$tape $site attr-dict (`:` type($values)^)?"

    def __init__(self, tape: SSAValue, site: str, types: Sequence[Attribute]) -> None:
        super().__init__(
            operands=[tape], properties={"site": StringAttr(site)}, result_types=[types]
        )
