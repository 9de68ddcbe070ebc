"""Ops on whole object graphs, such as deep copies, zero twins and accumulation."""

from collections.abc import Sequence

from xdsl.dialects.builtin import UnitAttr, i1, i64
from xdsl.ir import SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.utils.exceptions import VerifyException

from .. import formats
from .effects import Effect, Effects
from .layout import flag, ref


class _CopyOp(formats.CallLikeSyntax):
    sources = var_operand_def()
    copies = var_result_def()

    def __init__(self, sources: Sequence[SSAValue]) -> None:
        super().__init__(operands=[sources], result_types=[[source.type for source in sources]])

    def verify_(self) -> None:
        if self.operand_types != self.result_types:
            raise VerifyException("expected one result per operand, of the same type")


@irdl_op_definition
class ZerosOp(_CopyOp):
    """Makes the twins of objects and of all that they lead to, with zero at every float.

    An object that is reached twice gets two twins.

    Example:
        %d_tree = core.zeros(%tree) : (!core.ref) -> !core.ref
    """

    name = "core.zeros"

    traits = traits_def(Effects(sources=Effect.READ_ALL, copies=Effect.ALLOCATE))


@irdl_op_definition
class SharedZerosOp(_CopyOp):
    """As `core.zeros`, but an object gets one twin however often the operands reach it.

    Example:
        %d_a, %d_b = core.shared_zeros(%a, %b) : (!core.ref, !core.ref) -> (!core.ref, !core.ref)
    """

    name = "core.shared_zeros"

    traits = traits_def(Effects(sources=Effect.READ_ALL, copies=Effect.COPY))


@irdl_op_definition
class CloneOp(_CopyOp):
    """Copies objects and all that they lead to. The copies alias each other as the originals do.

    Before `lower-to-core` it takes values of any type.

    Example:
        %scratch = core.clone(%m) : (memref<?xf64>) -> memref<?xf64>
    """

    name = "core.clone"

    traits = traits_def(Effects(sources=Effect.READ_ALL, copies=Effect.COPY))


@irdl_op_definition
class AccumulateOp(IRDLOperation):
    """Adds each float that a source leads to onto its place in the target of the same layout.

    The operands are targets, then as many sources. A pair of objects reached twice is added twice,
    unless `shared`. A difference in tags, lengths or `shape` slots is an error at run time.
    A sum is `-(-a - b)`, which is +0 only if both terms are: see `core.scale_tracked`.

    Example:
        core.accumulate %d_result, %seed : !core.ref, !core.ref
    """

    name = "core.accumulate"

    objects = var_operand_def(ref)
    shared = opt_prop_def(UnitAttr)

    traits = traits_def(
        Effects(Effect.TRAP, targets=Effect.READ_ALL | Effect.WRITE_ALL, sources=Effect.READ_ALL)
    )

    assembly_format = "(`shared` $shared^)? $objects attr-dict `:` type($objects)"

    def __init__(
        self, targets: Sequence[SSAValue], sources: Sequence[SSAValue], shared: bool = False
    ) -> None:
        super().__init__(operands=[[*targets, *sources]], properties={"shared": flag(shared)})

    @property
    def targets(self) -> Sequence[SSAValue]:
        return self.objects[: len(self.objects) // 2]

    @property
    def sources(self) -> Sequence[SSAValue]:
        return self.objects[len(self.objects) // 2 :]

    def verify_(self) -> None:
        if len(self.objects) % 2:
            raise VerifyException("expected as many sources as targets")


@irdl_op_definition
class NumericOp(IRDLOperation):
    """Whether none of the floats that an object leads to is NaN.

    Example:
        %ok = core.numeric %d_tree
    """

    name = "core.numeric"

    object = operand_def(ref)
    result = result_def(i1)

    traits = traits_def(Effects(object=Effect.READ_ALL))

    assembly_format = "$object attr-dict"

    def __init__(self, object: SSAValue) -> None:
        super().__init__(operands=[object], result_types=[i1])


@irdl_op_definition
class MagnitudeOp(IRDLOperation):
    """The greatest bits, as an `f64` with no sign, of the floats that an object leads to.

    By their bits, an infinity is greater than any number, and a NaN is greater still.

    Example:
        %bits = core.magnitude %d_tree
    """

    name = "core.magnitude"

    object = operand_def(ref)
    result = result_def(i64)

    traits = traits_def(Effects(object=Effect.READ_ALL))

    assembly_format = "$object attr-dict"

    def __init__(self, object: SSAValue) -> None:
        super().__init__(operands=[object], result_types=[i64])


@irdl_op_definition
class ReachesOp(IRDLOperation):
    """Whether `target` is `root`, or one of the objects that it leads to.

    Example:
        %holds_it = core.reaches %trees, %out
    """

    name = "core.reaches"

    root = operand_def(ref)
    target = operand_def(ref)
    result = result_def(i1)

    traits = traits_def(Effects(root=Effect.READ_ALL, target=Effect.INSPECT))

    assembly_format = "$root `,` $target attr-dict"

    def __init__(self, root: SSAValue, target: SSAValue) -> None:
        super().__init__(operands=[root, target], result_types=[i1])
