"""Two more ops, generic constants, and comparisons, selects and casts that take tensors."""

import re
from io import StringIO
from typing import Any, ClassVar, Self, cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    TensorType,
    VectorType,
    f64,
    i1,
)
from xdsl.ir import Attribute, Block, Operation
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import ParseError, VerifyException

from .. import fn
from ..numbers import scalar_of
from ..types import with_scalar
from .syntax import truth_like

_HINTS = {"fastmath": arith.FastMathFlagsAttr, "overflow": arith.IntegerOverflowAttr}
_HINT_PROPERTIES = ("fastmath", "overflowFlags", "isExact")
"""They only allow optimisations, so an op for which xDSL has no such property does without."""

_LITERAL = re.compile(r"(dense<[^>]*>|[-+.\w]+)\s*:")


class ConstantOp(arith.ConstantOp):
    """Its type may also be a type variable, or a tensor of one."""

    def verify_(self) -> None:
        if not isinstance(literal := self.properties.get("value"), fn.LiteralAttr):
            super().verify_()
        elif self.operands or [with_scalar(type, f64) for type in self.result_types] != [
            literal.value.get_type()
        ]:
            raise VerifyException(f"expected a result like {literal.value.get_type()}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        try:
            return super().parse(parser)
        except ParseError:
            parser._resume_from(start)
            attributes = parser.parse_optional_attr_dict()
            if (generic := _parse_generic_literal(parser)) is None:
                raise
        value, type = generic
        return cls.create(properties={"value": value}, result_types=[type], attributes=attributes)

    def print(self, printer: Printer) -> None:
        if not isinstance(literal := self.properties["value"], fn.LiteralAttr):
            super().print(printer)
            return
        type(printer)(text := StringIO()).print_attribute(literal.value)
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" {text.getvalue().rpartition(' : ')[0]} : ")
        printer.print_attribute(self.result.type)


def _parse_generic_literal(parser: Parser) -> tuple[fn.LiteralAttr, Attribute] | None:
    """The type follows the literal, and says how to read it."""
    if (literal := _LITERAL.match(parser.lexer.input.content, parser.pos)) is None:
        return None
    parser._resume_from(literal.end())
    type, end = parser.parse_type(), parser.pos
    if not isinstance(scalar_of(type), fn.VarType):
        return None
    parser._resume_from(literal.start())
    if isinstance(type, TensorType) and type.has_static_shape():
        parser.parse_keyword("dense")
        value = parser.parse_dense_int_or_fp_elements_attr(cast(Any, with_scalar(type, f64)))
    elif literal[1].startswith("0x"):
        value = FloatAttr.unpack(f64, parser.parse_integer().to_bytes(8, "little"), 1)[0]
    else:
        value = FloatAttr(float(parser.parse_number()), f64)
    parser._resume_from(end)
    return fn.LiteralAttr(value), type


@irdl_op_definition
class RemfOp(arith.FloatingPointLikeBinaryOperation):
    """The remainder with the dividend's sign, as C's `fmod`."""

    name = "arith.remf"

    traits = traits_def(Pure())


@irdl_op_definition
class _ScalarIndexCastUIOp(IRDLOperation):
    name = "arith.index_castui"

    input = operand_def(IntegerType | IndexType)
    result = result_def(IntegerType | IndexType)

    traits = traits_def(Pure())

    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"


class Elementwise(IRDLOperation):
    """Goes before a scalar op among the bases, and lets its operands be tensors of one shape."""

    def verify_(self) -> None:
        types = (*self.operand_types[self.first_shaped() :], *self.result_types)
        shapes = {
            each.get_shape() if isinstance(each, TensorType | VectorType) else None
            for each in types
        }
        if len(shapes) > 1:
            raise VerifyException("expected the operands and results to have the same shape")
        known = self.get_irdl_definition().properties
        hints = [name for name in _HINT_PROPERTIES if name in self.properties and name not in known]
        scalar = self
        if shapes != {None} or hints:
            scalar = self.create(
                operands=Block(arg_types=map(scalar_of, self.operand_types)).args,
                result_types=list(map(scalar_of, self.result_types)),
                properties={k: v for k, v in self.properties.items() if k not in hints},
            )
        super(Elementwise, scalar).verify_()

    def first_shaped(self) -> int:
        """How many leading operands may stay scalars."""
        return 0

    @classmethod
    def parse_tail(cls, parser: Parser) -> tuple[dict[str, Attribute], dict[str, Attribute]]:
        """From the operands' end up to the types. Gives properties and attributes."""
        parser.parse_optional_keyword("exact")
        properties: dict[str, Attribute] = {}
        while hint := parser.parse_optional_keyword_in(list(_HINTS)):
            properties[hint] = _HINTS[hint].new(_HINTS[hint].parse_parameter(parser))
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        known = cls.get_irdl_definition().properties
        return {name: each for name, each in properties.items() if name in known}, attributes

    @classmethod
    def parse_operands(cls, parser: Parser) -> list:
        return parser.parse_comma_separated_list(
            parser.Delimiter.NONE, parser.parse_unresolved_operand
        )


class _Cast(Elementwise):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operand = parser.parse_unresolved_operand()
        _, attributes = cls.parse_tail(parser)
        source = parser.resolve_operand(operand, parser.parse_type())
        parser.parse_keyword("to")
        return cls.create(
            operands=[source], result_types=[parser.parse_type()], attributes=attributes
        )


class _MayBeExact(Elementwise):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, unresolved = parser.pos, cls.parse_operands(parser)
        _, attributes = cls.parse_tail(parser)
        type = parser.parse_type()
        operands = parser.resolve_operands(unresolved, [type, type], start)
        return cls.create(operands=operands, result_types=[type], attributes=attributes)


class _Comparison(Elementwise):
    PREDICATES: ClassVar[list[str]]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        predicate = parser.parse_identifier_or_str_literal()
        if predicate not in cls.PREDICATES:
            parser.raise_error(f"expected one of {', '.join(cls.PREDICATES)}", start)
        parser.parse_punctuation(",")
        unresolved = cls.parse_operands(parser)
        properties, attributes = cls.parse_tail(parser)
        type = parser.parse_type()
        return cls.create(
            operands=parser.resolve_operands(unresolved, [type, type], start),
            result_types=[truth_like(type)],
            properties={
                "predicate": IntegerAttr(cls.PREDICATES.index(predicate), 64),
                **properties,
            },
            attributes=attributes,
        )


class CmpiOp(_Comparison, arith.CmpiOp):
    PREDICATES = arith.CMPI_COMPARISON_OPERATIONS


class CmpfOp(_Comparison, arith.CmpfOp):
    PREDICATES = arith.CMPF_COMPARISON_OPERATIONS


class SelectOp(Elementwise, arith.SelectOp):
    def first_shaped(self) -> int:
        return int(self.operand_types[:1] == (i1,))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, unresolved = parser.pos, cls.parse_operands(parser)
        _, attributes = cls.parse_tail(parser)
        condition, type = i1, parser.parse_type()
        if parser.parse_optional_punctuation(","):
            condition, type = type, parser.parse_type()
        operands = parser.resolve_operands(unresolved, [condition, type, type], start)
        return cls.create(operands=operands, result_types=[type], attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_operand)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_list(self.operand_types[self.first_shaped() : 2], printer.print_attribute)


class IndexCastUIOp(_Cast, _ScalarIndexCastUIOp):
    """As `arith.index_cast`, but it extends with zeros."""


_CASTS = (
    *(arith.ExtFOp, arith.TruncFOp, arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp, arith.BitcastOp),
    *(arith.SIToFPOp, arith.UIToFPOp, arith.FPToSIOp, arith.FPToUIOp, arith.IndexCastOp),
)
_EXACT = (arith.DivSIOp, arith.DivUIOp, arith.ShRSIOp, arith.ShRUIOp)

OPERATIONS: list[type[Operation]] = [
    *(ConstantOp, RemfOp, IndexCastUIOp, CmpiOp, CmpfOp, SelectOp),
    *(type(stock.__name__, (_Cast, stock), {}) for stock in _CASTS),
    *(type(stock.__name__, (_MayBeExact, stock), {}) for stock in _EXACT),
]
