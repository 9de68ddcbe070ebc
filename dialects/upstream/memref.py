"""The `memref` ops that xDSL lacks, and the custom syntax of others."""

from collections.abc import Sequence
from typing import Any, Self

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    AffineMapAttr,
    AnyFloat,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    FunctionType,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure
from xdsl.utils.exceptions import VerifyException

from .. import formats
from ..resources import ResourceParser, describe_missing
from .syntax import parse_conversion, parse_indices, print_conversion


@irdl_op_definition
class ReallocOp(IRDLOperation):
    """A new buffer of one dimension that starts with the elements of another.

    Example:
        %grown = memref.realloc %items(%n) : memref<?xf64> to memref<?xf64>
    """

    name = "memref.realloc"

    source = operand_def(MemRefType)
    size = opt_operand_def(IndexType)
    alignment = opt_prop_def(IntegerAttr[I64])
    result = result_def(MemRefType)

    irdl_options = (ParsePropInAttrDict(),)

    assembly_format = "$source (`(` $size^ `)`)? attr-dict `:` type($source) `to` type($result)"

    def verify_(self) -> None:
        source, result = self.source.type, self.result.type
        assert isinstance(source, MemRefType)
        ranks = (source.get_num_dims(), result.get_num_dims())
        if ranks != (1, 1) or source.element_type != result.element_type:
            raise VerifyException("expected two memrefs of one dimension and the same elements")


@irdl_op_definition
class TransposeOp(IRDLOperation):
    """A view of a memref with its dimensions in another order.

    Example:
        %t = memref.transpose %m (i, j) -> (j, i)
            : memref<2x3xf64> to memref<3x2xf64, strided<[1, 3]>>
    """

    name = "memref.transpose"

    source = operand_def(MemRefType)
    permutation = prop_def(AffineMapAttr)
    result = result_def(MemRefType)

    traits = traits_def(Pure())

    def verify_(self) -> None:
        assert isinstance(self.source.type, MemRefType)
        dimensions = AffineMap.identity(self.source.type.get_num_dims()).results
        listed = self.permutation.data.results
        if len(listed) != len(dimensions) or set(listed) != set(dimensions):
            raise VerifyException(f"expected a permutation of {len(dimensions)} dimensions")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parser.parse_unresolved_operand()
        permutation = AffineMapAttr(parser.parse_affine_map())
        attributes, before, after = parse_conversion(parser)
        return cls.create(
            operands=[parser.resolve_operand(source, before)],
            result_types=[after],
            properties={"permutation": permutation},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        with printer.delimited(" ", f" {self.permutation.data}"):
            printer.print_operand(self.source)
        print_conversion(printer, self, self.source.type, self.result.type)


def _verify_compatible(op: IRDLOperation) -> None:
    op.get_irdl_definition().verify(op)
    a, b = (*op.operand_types, *op.result_types)
    if isinstance(a, MemRefType) and isinstance(b, MemRefType):
        pairs = zip(a.get_shape(), b.get_shape(), strict=False)
        clash = any(m != n and DYNAMIC_INDEX not in (m, n) for m, n in pairs)
        if clash or (a.element_type, len(a.shape)) != (b.element_type, len(b.shape)):
            raise VerifyException(f"{a} and {b} must have the same shape and elements")


class CastOp(memref.CastOp):
    def verify_(self) -> None:
        _verify_compatible(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parser.parse_unresolved_operand()
        attributes, before, after = parse_conversion(parser)
        operand = parser.resolve_operand(source, before)
        return cls.create(operands=[operand], result_types=[after], attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.source)
        print_conversion(printer, self, self.source.type, self.dest.type)


class CopyOp(memref.CopyOp):
    def verify_(self) -> None:
        _verify_compatible(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        unresolved = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, parser.parse_unresolved_operand
        )
        attributes, *types = parse_conversion(parser)
        operands = parser.resolve_operands(unresolved, types, start)
        return cls.create(operands=operands, attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_operand)
        print_conversion(printer, self, *self.operand_types)


class RankOp(memref.RankOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source, attributes = parser.parse_unresolved_operand(), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operand = parser.resolve_operand(source, parser.parse_type())
        return cls.create(operands=[operand], result_types=[IndexType()], attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.source)
        print_conversion(printer, self, self.source.type)


def _parse_initial_value(parser: Parser, type: TensorType[Any]) -> Attribute:
    start = parser.pos
    if isinstance(parser, ResourceParser) and parser.parse_optional_keyword("dense_resource"):
        if isinstance(elements := parser.parse_resource_elements(type), DenseResourceAttr):
            parser.raise_error(describe_missing(elements), start)
        return elements
    if parser.parse_keyword_in(("dense", "uninitialized")) == "dense":
        return parser.parse_dense_int_or_fp_elements_attr(type)
    return UnitAttr()


class GlobalOp(memref.GlobalOp):
    def verify_(self) -> None:
        # MLIR leaves out a public global's visibility, and an external one's value.
        defaults = {"sym_visibility": StringAttr("public"), "initial_value": UnitAttr()}
        memref.GlobalOp.create(properties=defaults | self.properties).verify_()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, Attribute] = {}
        properties["sym_visibility"] = StringAttr(parser.parse_optional_str_literal() or "public")
        if parser.parse_optional_keyword("constant"):
            properties["constant"] = UnitAttr()
        properties["sym_name"] = parser.parse_symbol_name()
        parser.parse_punctuation(":")
        type = properties["type"] = parser.parse_type()
        if not isinstance(type, MemRefType):
            parser.raise_error("expected a memref type")
        if parser.parse_optional_punctuation("="):
            table = TensorType(type.element_type, type.shape)
            properties["initial_value"] = _parse_initial_value(parser, table)
        attributes = parser.parse_optional_attr_dict()
        if "alignment" in attributes:
            properties["alignment"] = attributes.pop("alignment")
        return cls.create(properties=properties, attributes=attributes)

    def print(self, printer: Printer) -> None:
        if (visibility := self.properties.get("sym_visibility")) is not None:
            printer.print_string(f" {visibility}")
        printer.print_string(" " if self.constant is None else " constant ")
        printer.print_symbol_name(self.sym_name.data)
        printer.print_string(f" : {self.type}")
        if isinstance(value := self.properties.get("initial_value"), DenseIntOrFPElementsAttr):
            printer.print_string(" = ")
            value.print_without_type(printer)
        elif value is not None:
            printer.print_string(" = uninitialized")
        alignment = {} if self.alignment is None else {"alignment": self.alignment}
        printer.print_op_attributes(alignment | self.attributes)


ATOMIC_KINDS = {
    "addf": "arith.addf",
    "addi": "arith.addi",
    "andi": "arith.andi",
    "assign": None,
    "maximumf": "arith.maximumf",
    "maxnumf": "arith.maxnumf",
    "maxs": "arith.maxsi",
    "maxu": "arith.maxui",
    "minimumf": "arith.minimumf",
    "minnumf": "arith.minnumf",
    "mins": "arith.minsi",
    "minu": "arith.minui",
    "mulf": "arith.mulf",
    "muli": "arith.muli",
    "ori": "arith.ori",
    "xori": "arith.xori",
}
"""In the order of MLIR's numbers for them, each with the op that combines the two values."""


def _print_element(printer: Printer, array: SSAValue, indices: Sequence[SSAValue]) -> None:
    printer.print_operand(array)
    with printer.in_square_brackets():
        printer.print_list(indices, printer.print_operand)


class AtomicRMWOp(memref.AtomicRMWOp):
    @property
    def kind_name(self) -> str:
        return [*ATOMIC_KINDS][self.kind.value.data]

    def verify_(self) -> None:
        super().verify_()
        is_on_floats = self.kind_name.endswith("f")
        if self.kind_name != "assign" and is_on_floats != isinstance(self.value.type, AnyFloat):
            raise VerifyException(f"'{self.kind_name}' does not apply to {self.value.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, kind = parser.pos, parser.parse_identifier_or_str_literal()
        if kind not in ATOMIC_KINDS:
            parser.raise_error(f"expected one of {', '.join(ATOMIC_KINDS)}", start)
        value = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        array = parser.parse_unresolved_operand()
        indices = parse_indices(parser, parser.Delimiter.SQUARE)
        attributes = parser.parse_optional_attr_dict()
        operands, results = formats.parse_signature(parser, [value, array])
        return cls.create(
            operands=[*operands, *indices],
            result_types=results,
            properties={"kind": IntegerAttr([*ATOMIC_KINDS].index(kind), 64)},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        with printer.delimited(f" {self.kind_name} ", ", "):
            printer.print_operand(self.value)
        _print_element(printer, self.memref, self.indices)
        print_conversion(
            printer, self, FunctionType.from_lists(self.operand_types[:2], self.result_types)
        )


@irdl_op_definition
class AtomicYieldOp(IRDLOperation):
    name = "memref.atomic_yield"

    value = operand_def()

    traits = traits_def(IsTerminator(), Pure())

    assembly_format = "$value attr-dict `:` type($value)"


@irdl_op_definition
class GenericAtomicRMWOp(IRDLOperation):
    """Replaces an element by what the region computes from it."""

    name = "memref.generic_atomic_rmw"

    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    result = result_def()
    body = region_def("single_block")

    def verify_(self) -> None:
        array, block = self.memref.type, self.body.block
        assert isinstance(array, MemRefType) and isinstance(block.last_op, AtomicYieldOp)
        types = [*block.arg_types, block.last_op.value.type, self.result.type]
        if types != [array.element_type] * 3:
            raise VerifyException(f"expected the region to take and give {array.element_type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        array = parser.parse_unresolved_operand()
        indices = parse_indices(parser, parser.Delimiter.SQUARE)
        parser.parse_punctuation(":")
        if not isinstance(type := parser.parse_type(), MemRefType):
            parser.raise_error("expected a memref type")
        return cls.create(
            operands=[parser.resolve_operand(array, type), *indices],
            result_types=[type.element_type],
            regions=[parser.parse_region()],
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        with printer.delimited(" ", f" : {self.memref.type} "):
            _print_element(printer, self.memref, self.indices)
        printer.print_region(self.body)
        printer.print_op_attributes(self.attributes)


OPERATIONS: list[type[Operation]] = [
    AtomicRMWOp,
    AtomicYieldOp,
    GenericAtomicRMWOp,
    ReallocOp,
    TransposeOp,
    CastOp,
    CopyOp,
    RankOp,
    GlobalOp,
]
