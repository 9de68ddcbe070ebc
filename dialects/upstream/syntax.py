"""Pieces of custom syntax, and of verifiers, that several of MLIR's ops share."""

from collections.abc import Sequence
from typing import Any, ClassVar

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IndexType,
    TensorType,
    VectorType,
    i1,
    i64,
)
from xdsl.dialects.utils import parse_dynamic_index_list_without_types
from xdsl.ir import Attribute, Block, Data, Operation, Region, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr
from xdsl.irdl import IRDLOperation, irdl_attr_definition, irdl_op_definition
from xdsl.parser import AffineParser, AttrParser, Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.mlir_lexer import MLIRToken


class SemiAffineParser(AffineParser):
    """Also multiplies and divides by symbols, as the indices of flattened C arrays do."""

    def _create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken) -> AffineExpr:
        try:
            return super()._create_binop_expr(lhs, rhs, binop)
        except NotImplementedError:
            if rhs.used_dims() and (binop.text != "*" or lhs.used_dims()):
                self.raise_error(f"'{binop.text}' needs a constant or a symbol here", binop.span)
            kinds = {kind.get_token(): kind for kind in AffineBinaryOpKind}
            return AffineBinaryOpExpr(kinds[binop.text], lhs, rhs)


def parse_conversion(parser: Parser) -> tuple[dict[str, Attribute], Attribute, Attribute]:
    """`{attributes} : type to type`."""
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    before = parser.parse_type()
    parser.parse_keyword("to")
    return attributes, before, parser.parse_type()


def print_conversion(printer: Printer, op: Operation, *types: Attribute) -> None:
    printer.print_op_attributes(op.attributes)
    printer.print_string(" : ")
    printer.print_list(types, printer.print_attribute, " to ")


def parse_indices(parser: Parser, delimiter: Parser.Delimiter) -> list[SSAValue]:
    """A list of operands of type `index`, which may be left out."""
    indices = parser.parse_optional_comma_separated_list(
        delimiter, lambda: parser.resolve_operand(parser.parse_unresolved_operand(), IndexType())
    )
    return [*(indices or ())]


def parse_mixed_indices(
    parser: Parser, delimiter: Parser.Delimiter
) -> tuple[Sequence[SSAValue], DenseArrayBase]:
    """A list such as `[%n, 4]`: its operands, and its numbers with a mark for each operand."""
    unresolved, numbers = parse_dynamic_index_list_without_types(
        parser, DYNAMIC_INDEX, delimiter=delimiter
    )
    operands = [parser.resolve_operand(each, IndexType()) for each in unresolved]
    return operands, DenseArrayBase.from_list(i64, numbers)


def parse_counters(parser: Parser) -> list[Parser.Argument]:
    """`(%i, %j) =`, before the bounds of a parallel loop."""
    counters = parser.parse_comma_separated_list(
        parser.Delimiter.PAREN, lambda: parser.parse_argument(expect_type=False)
    )
    parser.parse_punctuation("=")
    return [counter.resolve(IndexType()) for counter in counters]


def print_counters(printer: Printer, body: Region) -> None:
    with printer.delimited(" (", ") = "):
        printer.print_list(body.block.args, lambda each: printer.print_block_argument(each, False))


def parse_body(
    parser: Parser, terminator: type[Operation], arguments: Sequence[Parser.Argument] = ()
) -> Region:
    """A region whose terminator may be left out."""
    region = parser.parse_region(arguments)
    if region.first_block is None:
        region.add_block(Block())
    block = region.blocks[-1]
    if block.last_op is None or block.last_op.name != terminator.name:
        block.add_op(terminator.create())
    return region


def parse_branches(parser: Parser, terminator: type[Operation]) -> list[Region]:
    """`{ ... }`, and perhaps `else { ... }`."""
    then = parse_body(parser, terminator)
    has_else = parser.parse_optional_keyword("else")
    return [then, parse_body(parser, terminator) if has_else else Region()]


def truth_like(type: Attribute) -> Attribute:
    """The type of a test on a value of `type`."""
    if isinstance(type, VectorType):
        return VectorType(i1, type.shape, type.scalable_dims)
    return TensorType(i1, type.shape, type.encoding) if isinstance(type, TensorType) else i1


def named_op(name: str, base: type[IRDLOperation]) -> type[IRDLOperation]:
    """One of a family of ops that differ only in their names."""
    return irdl_op_definition(type(name.title().replace(".", "") + "Op", (base,), {"name": name}))


def with_hints(kind: Any) -> type[Operation]:
    """`kind`, made to allow properties that it does not define, such as `alignment`."""

    def verify_(self: IRDLOperation) -> None:
        given, known = self.properties, kind.get_irdl_definition().properties
        self.properties = {name: value for name, value in given.items() if name in known}
        try:
            kind.verify_(self)
        finally:
            self.properties = given | self.properties

    return type(kind.__name__, (kind,), {"verify_": verify_})


class KeywordAttr(Data[str]):
    """One of some keywords, in angle brackets."""

    KEYWORDS: ClassVar[tuple[str, ...]]

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_keyword_in(cls.KEYWORDS)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


def keyword_attribute(name: str, keywords: tuple[str, ...]) -> type[KeywordAttr]:
    return irdl_attr_definition(
        type("Keyword", (KeywordAttr,), {"name": name, "KEYWORDS": keywords})
    )


def verify_axis(axis: int, tensors: Sequence[SSAValue]) -> None:
    ranks = {each.type.get_num_dims() for each in tensors if isinstance(each.type, TensorType)}
    if len(ranks) != 1 or not 0 <= axis < min(ranks):
        raise VerifyException(f"expected tensors of one rank that have a dimension {axis}")


def verify_body(
    body: Region,
    takes: Sequence[Attribute],
    terminator: type[Operation],
    gives: Sequence[Attribute],
) -> None:
    if list(body.block.arg_types) != list(takes):
        raise VerifyException(f"the body must take ({', '.join(map(str, takes))})")
    end = body.block.last_op
    if not isinstance(end, terminator) or list(end.operand_types) != list(gives):
        types = ", ".join(map(str, gives))
        raise VerifyException(f"the body must end in a {terminator.name} of ({types})")
