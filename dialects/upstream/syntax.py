"""Pieces of MLIR's custom syntax that several ops share."""

from collections.abc import Sequence

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IndexType, TensorType, i1, i64
from xdsl.dialects.utils import parse_dynamic_index_list_without_types
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr
from xdsl.parser import AffineParser, Parser
from xdsl.printer import Printer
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
) -> tuple[list[SSAValue], DenseArrayBase]:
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
    return TensorType(i1, type.shape, type.encoding) if isinstance(type, TensorType) else i1
