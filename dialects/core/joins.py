"""Ops on *labels*: the words that stand for sets of inputs, in the sweep that `ad.trace` asks for.

    0         the empty set
    2 j + 1   input j alone
    2 k + 2   the k-th *join* on a tape: the union of two earlier labels

If the tape is null, a join is a hash of its two labels and nothing is recorded. Equal hashes then
mean equal sets, but for a chance of one in 2⁶².

A label travels in the bits of a tangent. Its two highest are clear, so that float is finite.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.utils.exceptions import VerifyException

from .effects import Effect, Effects
from .layout import ref, tape

HASH_FACTORS = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D
"""The hash of a and b is `(h ^ h >> 32) * second >> 2`, with `h = a * first + b`."""

NARROW_SHIFT = 32
"""A hash loses so many of its low bits to fit an `f32`."""


def _verify_members(members: Sequence[SSAValue]) -> None:
    if any(member.type not in (i64, ref) for member in members):
        raise VerifyException("expected labels of type i64, or refs")


@irdl_op_definition
class JoinOp(IRDLOperation):
    """The union of some labels. A ref stands for those in all the floats that it leads to.

    Example:
        %both = core.join %joins (%a, %d_tree : i64, !core.ref)
    """

    name = "core.join"

    tape = operand_def(tape)
    members = var_operand_def()
    result = result_def(i64)

    traits = traits_def(Effects(tape=Effect.TAPE, objects=Effect.READ_ALL))

    assembly_format = "$tape `(` $members `:` type($members) `)` attr-dict"

    def __init__(self, tape: SSAValue, members: Sequence[SSAValue]) -> None:
        super().__init__(operands=[tape, members], result_types=[i64])

    @property
    def objects(self) -> list[SSAValue]:
        return [member for member in self.members if member.type == ref]

    def verify_(self) -> None:
        _verify_members(self.members)


@irdl_op_definition
class JoinIntoOp(IRDLOperation):
    """Joins to each label that a target leads to the one at its place in a source of that shape.

    A source that is one label stands at every place.

    Example:
        core.join_into %joins (%d_total, %d_term : !core.ref)
    """

    name = "core.join_into"

    tape = operand_def(tape)
    target = operand_def(ref)
    source = operand_def()

    traits = traits_def(
        Effects(
            tape=Effect.TAPE, target=Effect.READ_ALL | Effect.WRITE_ALL, objects=Effect.READ_ALL
        )
    )

    assembly_format = "$tape `(` $target `,` $source `:` type($source) `)` attr-dict"

    def __init__(self, tape: SSAValue, target: SSAValue, source: SSAValue) -> None:
        super().__init__(operands=[tape, target, source])

    @property
    def objects(self) -> list[SSAValue]:
        return [self.source] if self.source.type == ref else []

    def verify_(self) -> None:
        _verify_members([self.source])


@irdl_op_definition
class TakeJoinsOp(IRDLOperation):
    """Empties a tape of joins into a new array of `i64`, which has the two labels of each in turn.

    Example:
        %pairs = core.take_joins %joins
    """

    name = "core.take_joins"

    tape = operand_def(tape)
    result = result_def(ref)

    traits = traits_def(Effects(tape=Effect.TAPE, result=Effect.ALLOCATE))

    assembly_format = "$tape attr-dict"

    def __init__(self, tape: SSAValue) -> None:
        super().__init__(operands=[tape], result_types=[ref])
