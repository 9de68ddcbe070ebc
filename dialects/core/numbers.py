"""Run-time checks, and the arithmetic ops that upstream dialects lack."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from xdsl.dialects.builtin import (
    AnyFloat,
    BFloat16Type,
    Float16Type,
    IndexType,
    IntegerType,
    StringAttr,
    UnitAttr,
    f32,
    f64,
    i1,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    AttrSizedOperandSegments,
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from .effects import Arithmetic, Effect, Effects
from .layout import flag, index, ref


@irdl_op_definition
class CheckOp(IRDLOperation):
    """Stops the program with an error at this op's location unless the condition holds.

    `kind` names the built-in Python exception. Each `{}` in the message stands for the next
    value, which is a number; `{{` and `}}` stand for braces. It may be used in any form of IR.

    Example:
        core.check %ok, "IndexError", "index {} is out of bounds" (%i : index)
    """

    name = "core.check"

    condition = operand_def(i1)
    kind = prop_def(StringAttr)
    message = prop_def(StringAttr)
    values = var_operand_def()

    traits = traits_def(Effects(Effect.TRAP))

    assembly_format = (
        "$condition `,` $kind `,` $message (` ` `(` $values^ `:` type($values) `)`)? attr-dict"
    )

    def __init__(
        self, condition: SSAValue, kind: str, message: str, values: Sequence[SSAValue] = ()
    ) -> None:
        super().__init__(
            operands=[condition, values],
            properties={"kind": StringAttr(str(kind)), "message": StringAttr(message)},
        )

    def verify_(self) -> None:
        bare = self.message.data.replace("{{", "").replace("}}", "")
        holes = bare.count("{}")
        if not holes == len(self.values) == bare.count("{") == bare.count("}"):
            raise VerifyException("the message must have one '{}' per value, and no other braces")


def literal_message(text: str) -> str:
    """`text` as a message of `core.check` that takes no values."""
    return text.replace("{", "{{").replace("}", "}}")


_NUMBER = VarConstraint("T", AnyAttr())


@irdl_op_definition
class ScaleOp(IRDLOperation):
    """A product that is zero whenever a factor is, even if the other is infinite or NaN.

    Derivatives multiply by partials with this, so what contributes nothing stays nothing.

    Example:
        %d_x = core.scale %d_y, %partial : f64
    """

    name = "core.scale"

    lhs = operand_def(_NUMBER)
    rhs = operand_def(_NUMBER)
    result = result_def(_NUMBER)

    traits = traits_def(Pure(), Arithmetic())

    assembly_format = "$lhs `,` $rhs attr-dict `:` type($result)"

    def __init__(self, lhs: SSAValue, rhs: SSAValue) -> None:
        super().__init__(operands=[lhs, rhs], result_types=[lhs.type])


@irdl_op_definition
class TrackedScaleOp(IRDLOperation):
    """A derivative times a partial, where the sign of a zero tells which kind of zero it is.

    +0 is *structural*: nothing depends on anything there. -0 is *vanishing*: a slope that is zero
    at this point only. A zero partial is of the second kind if `vanishes` holds. A structural
    factor gives +0, whatever the other is. Any other zero product is -0. A vanishing factor times
    one that is not finite is NaN, or -0 if that other factor is marked `absorbable`.

    Example:
        %d_x = core.scale_tracked %d_y, %partial absorbable, %vanishes : f64
    """

    name = "core.scale_tracked"

    derivative = operand_def(_NUMBER)
    partial = operand_def(_NUMBER)
    vanishes = operand_def(i1)
    absorbable_derivative = opt_prop_def(UnitAttr)
    absorbable_partial = opt_prop_def(UnitAttr)
    result = result_def(_NUMBER)

    traits = traits_def(Pure(), Arithmetic())

    assembly_format = (
        "$derivative (`absorbable` $absorbable_derivative^)? `,` "
        "$partial (`absorbable` $absorbable_partial^)? `,` $vanishes attr-dict `:` type($result)"
    )

    def __init__(
        self,
        derivative: SSAValue,
        partial: SSAValue,
        vanishes: SSAValue,
        absorbable: tuple[bool, bool] = (False, False),
    ) -> None:
        super().__init__(
            operands=[derivative, partial, vanishes],
            properties={
                "absorbable_derivative": flag(absorbable[0]),
                "absorbable_partial": flag(absorbable[1]),
            },
            result_types=[derivative.type],
        )

    @property
    def absorbable(self) -> tuple[bool, bool]:
        return self.absorbable_derivative is not None, self.absorbable_partial is not None


@irdl_op_definition
class StraightThroughOp(IRDLOperation):
    """Has the value of its first operand and the derivative of its second.

    It exists only until the last round of differentiation has ended.

    Example:
        %best = core.straight_through %max, %mean : f64
    """

    name = "core.straight_through"

    value = operand_def(_NUMBER)
    surrogate = operand_def(_NUMBER)
    result = result_def(_NUMBER)

    traits = traits_def(Pure(), Arithmetic())

    assembly_format = "$value `,` $surrogate attr-dict `:` type($result)"

    def __init__(self, value: SSAValue, surrogate: SSAValue) -> None:
        super().__init__(operands=[value, surrogate], result_types=[value.type])


@irdl_op_definition
class RoundOp(IRDLOperation):
    """The nearest `f16` or `bf16`, ties to even, held in the operand's own type. Its slope is 1.

    Example:
        %nearest = core.round %x to bf16 : f32
    """

    name = "core.round"

    source = operand_def(_NUMBER)
    format = prop_def(Float16Type | BFloat16Type)
    result = result_def(_NUMBER)

    traits = traits_def(Pure(), Arithmetic())

    assembly_format = "$source `to` $format attr-dict `:` type($result)"

    def __init__(self, source: SSAValue, format: Attribute) -> None:
        super().__init__(
            operands=[source], properties={"format": format}, result_types=[source.type]
        )

    def verify_(self) -> None:
        if self.source.type not in (f32, f64):
            raise VerifyException(f"expected an f32 or an f64, found {self.source.type}")


SCALES = ScaleOp.name, TrackedScaleOp.name

FLOAT_FUNCTIONS = *SCALES, RoundOp.name, StraightThroughOp.name
"""The only `core` ops that compute a float from floats."""


@irdl_op_definition
class FitsOp(IRDLOperation):
    """Whether a signed sum ("add"), difference ("sub") or product ("mul") fits its operands' type.

    Example:
        %ok = core.fits "mul" %rows, %columns : i64
    """

    name = "core.fits"

    operation = prop_def(StringAttr)
    lhs = operand_def(_NUMBER)
    rhs = operand_def(_NUMBER)
    result = result_def(i1)

    traits = traits_def(Pure(), Arithmetic())

    assembly_format = "$operation $lhs `,` $rhs attr-dict `:` type($lhs)"

    def __init__(self, operation: str, lhs: SSAValue, rhs: SSAValue) -> None:
        super().__init__(
            operands=[lhs, rhs], properties={"operation": StringAttr(operation)}, result_types=[i1]
        )

    def verify_(self) -> None:
        if self.operation.data not in ("add", "sub", "mul"):
            raise VerifyException('expected "add", "sub" or "mul"')
        if not isinstance(self.lhs.type, IntegerType | IndexType):
            raise VerifyException(f"expected integers, found {self.lhs.type}")


@irdl_op_definition
class ThreadsOp(IRDLOperation):
    """How many threads a `core.parallel` loop may use here: at least one.

    Example:
        %threads = core.threads
    """

    name = "core.threads"

    result = result_def(index)

    traits = traits_def(Pure(), Effects(Effect.PINNED))

    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__(result_types=[index])


@irdl_op_definition
class WorkshareOp(IRDLOperation):
    """First in a loop's body, lets threads share the loop if it has enough `work` in all.

    Several iterations may add to one cell of the `sums`. Only `auto-parallelize` emits it.

    Example:
        core.workshare %work sums(%d_bias : !core.ref)
    """

    name = "core.workshare"

    work = operand_def(IndexType)
    sums = var_operand_def(ref)

    traits = traits_def(Effects(Effect.PINNED, sums=Effect.INSPECT))

    assembly_format = "$work (`sums` `(` $sums^ `:` type($sums) `)`)? attr-dict"

    def __init__(self, work: SSAValue, sums: Sequence[SSAValue]) -> None:
        super().__init__(operands=[work, sums])


class Matrix(NamedTuple):
    """Element (i, j) is element `offset + i * row_stride + j * column_stride` of an array."""

    object: SSAValue
    offset: SSAValue
    row_stride: SSAValue
    column_stride: SSAValue

    def transposed(self) -> "Matrix":
        return Matrix(self.object, self.offset, self.column_stride, self.row_stride)


@irdl_op_definition
class MatmulOp(IRDLOperation):
    """Adds a matrix product, summed in any order, onto a target that overlaps neither factor.

    The sizes are rows, columns and depth; a vector is a matrix with one row or column. With
    `strong`, each product is a `core.scale`. `frozen` is as for `core.load`. In an array of lanes,
    each lane counts as an element.

    Example:
        core.matmul [%m, %n, %k] (%c, %0, %n, %1) (%a, %0, %k, %1) frozen (%b, %0, %n, %1) : f64
    """

    name = "core.matmul"

    element_type = prop_def(AnyFloat)
    sizes = var_operand_def(IndexType)
    matrices = var_operand_def()
    lhs_frozen = opt_prop_def(UnitAttr)
    rhs_frozen = opt_prop_def(UnitAttr)
    strong = opt_prop_def(UnitAttr)

    traits = traits_def(Effects(target_array=Effect.READ | Effect.WRITE, factor_arrays=Effect.READ))

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self,
        element_type: Attribute,
        sizes: Sequence[SSAValue],
        target: Matrix,
        lhs: Matrix,
        rhs: Matrix,
        frozen: tuple[bool, bool] = (False, False),
        strong: bool = False,
    ) -> None:
        super().__init__(
            operands=[sizes, [*target, *lhs, *rhs]],
            properties={
                "element_type": element_type,
                "lhs_frozen": flag(frozen[0]),
                "rhs_frozen": flag(frozen[1]),
                "strong": flag(strong),
            },
        )

    @property
    def target(self) -> Matrix:
        return Matrix(*self.operands[3:7])

    @property
    def lhs(self) -> Matrix:
        return Matrix(*self.operands[7:11])

    @property
    def rhs(self) -> Matrix:
        return Matrix(*self.operands[11:15])

    @property
    def target_array(self) -> SSAValue:
        return self.target.object

    @property
    def factor_arrays(self) -> tuple[SSAValue, SSAValue]:
        return self.lhs.object, self.rhs.object

    @property
    def frozen(self) -> tuple[bool, bool]:
        return self.lhs_frozen is not None, self.rhs_frozen is not None

    def verify_(self) -> None:
        if list(self.operand_types) != [index] * 3 + [ref, index, index, index] * 3:
            raise VerifyException("expected three sizes, then three times a ref and three indices")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_matrix() -> tuple[Matrix, bool]:
            operands = parser.parse_op_args_list()
            values = parser.resolve_operands(operands, [ref, index, index, index], parser.pos)
            return Matrix(*values), parser.parse_optional_keyword("frozen") is not None

        strong = parser.parse_optional_keyword("strong") is not None
        sizes = parser.parse_comma_separated_list(
            parser.Delimiter.SQUARE,
            lambda: parser.resolve_operand(parser.parse_unresolved_operand(), index),
        )
        (target, _), (lhs, lhs_frozen), (rhs, rhs_frozen) = (parse_matrix() for _ in range(3))
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        op = cls(parser.parse_type(), sizes, target, lhs, rhs, (lhs_frozen, rhs_frozen), strong)
        op.attributes = attributes
        return op

    def print(self, printer: Printer) -> None:
        with printer.delimited(" strong [" if self.strong else " [", "]"):
            printer.print_list(self.sizes, printer.print_operand)
        matrices = (self.target, self.lhs, self.rhs)
        for matrix, frozen in zip(matrices, (False, *self.frozen), strict=True):
            printer.print_string(" ")
            printer.print_operands(matrix)
            printer.print_string(" frozen" if frozen else "")
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" : {self.element_type}")


@irdl_op_definition
class FlushOp(IRDLOperation):
    """Finishes every `core.matmul` of this thread that is marked `core.deferred`.

    Example:
        core.flush
    """

    name = "core.flush"

    traits = traits_def(Effects(Effect.WRITE_ALL))

    assembly_format = "attr-dict"
