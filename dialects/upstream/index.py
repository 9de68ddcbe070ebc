"""The `index` dialect, which xDSL lacks: integer arithmetic on the type `index`."""

from typing import Self

from xdsl.dialects.arith import CMPI_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import BoolAttr, IndexType, IntegerAttr, IntegerType, i1
from xdsl.ir import Attribute, Data, OpaqueSyntaxAttribute, Operation
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from .syntax import named_op, parse_indices

BINARY = {
    **{name: f"{name}i" for name in ("add", "sub", "mul", "and", "or", "xor", "shl")},
    **{name: f"{name}i" for name in ("divs", "divu", "ceildivs", "ceildivu", "floordivs")},
    **{name: f"{name}i" for name in ("rems", "remu", "maxs", "maxu", "mins", "minu")},
    **{name: f"{name}i" for name in ("shrs", "shru")},
}
"""Each op of two operands, and the `arith` op that does the same."""


@irdl_attr_definition
class PredicateAttr(Data[str], OpaqueSyntaxAttribute):
    name = "index.cmp_predicate"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        return parser.parse_keyword_in(CMPI_COMPARISON_OPERATIONS)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f" {self.data}")


class _BinaryOp(IRDLOperation):
    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(IndexType)

    traits = traits_def(Pure())

    assembly_format = "$lhs `,` $rhs attr-dict"


class _CastOp(IRDLOperation):
    input = operand_def(IndexType | IntegerType)
    output = result_def(IndexType | IntegerType)

    traits = traits_def(Pure())

    assembly_format = "$input attr-dict `:` type($input) `to` type($output)"

    def verify_(self) -> None:
        if isinstance(self.input.type, IndexType) == isinstance(self.output.type, IndexType):
            raise VerifyException("expected a cast between an index and an integer")


@irdl_op_definition
class CmpOp(IRDLOperation):
    name = "index.cmp"

    pred = prop_def(PredicateAttr)
    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(i1)

    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.create(
            properties={"pred": PredicateAttr(PredicateAttr.parse_parameter(parser))},
            operands=parse_indices(parser, parser.Delimiter.PAREN),
            attributes=parser.parse_optional_attr_dict(),
            result_types=[i1],
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.pred.data}")
        printer.print_operands(self.operands)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class ConstantOp(IRDLOperation):
    name = "index.constant"

    value = prop_def(IntegerAttr[IndexType])
    result = result_def(IndexType)

    traits = traits_def(Pure())

    assembly_format = "attr-dict $value"


@irdl_op_definition
class BoolConstantOp(IRDLOperation):
    name = "index.bool.constant"

    value = prop_def(BoolAttr)
    result = result_def(i1)

    traits = traits_def(Pure())

    assembly_format = "attr-dict qualified($value)"


@irdl_op_definition
class SizeOfOp(IRDLOperation):
    """The width of an `index`, in bits."""

    name = "index.sizeof"

    result = result_def(IndexType)

    traits = traits_def(Pure())

    assembly_format = "attr-dict"


OPERATIONS: list[type[Operation]] = [
    *(named_op(f"index.{name}", _BinaryOp) for name in BINARY),
    *(named_op(f"index.{name}", _CastOp) for name in ("casts", "castu")),
    *(CmpOp, ConstantOp, BoolConstantOp, SizeOfOp),
]
ATTRIBUTES: list[type[Attribute]] = [PredicateAttr]
