"""Custom assembly directives that several dialects share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, Self, runtime_checkable

from xdsl.dialects.builtin import ArrayAttr, LocationAttr, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Block, Operation, ParametrizedAttribute, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import AttrParser, Parser, UnresolvedOperand
from xdsl.printer import Printer

MAX_NESTING = 1000
"""How deep regions, types, attributes and patterns may nest in textual IR."""


@runtime_checkable
class LocatingParser(Protocol):
    """A parser that knows where it is. xDSL's own does not."""

    def location_at(self, offset: int) -> LocationAttr: ...

    def operation_location(self) -> LocationAttr: ...


def decimal(number: float) -> str:
    """The shortest literal that reads back as `number`. MLIR wants a point in it."""
    digits, e, exponent = repr(number).replace("inf", "1e999").partition("e")
    return f"{digits if '.' in digits else digits + '.0'}{e}{exponent}"


def parse_symbol_path(parser: AttrParser) -> SymbolRefAttr:
    """`@name` or `@module::@name`."""
    start = parser.pos
    path = parser.parse_optional_attribute()
    if not isinstance(path, SymbolRefAttr):
        parser.raise_error("expected a symbol, such as @name", start)
    return path


def parse_type_parameters(parser: AttrParser) -> list[str]:
    """`<a, b>`, or nothing."""
    names = parser.parse_optional_comma_separated_list(
        parser.Delimiter.ANGLE, parser.parse_identifier_or_str_literal
    )
    return names or []


def print_type_parameters(printer: Printer, names: ArrayAttr[StringAttr]) -> None:
    if names:
        with printer.in_angle_brackets():
            printer.print_list(names, printer.print_identifier_or_string_literal)


def parse_result_types(parser: Parser) -> list[Attribute]:
    """`-> T`, `-> (T, U)`, or nothing."""
    if parser.parse_optional_punctuation("->") is None:
        return []
    types = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    return [parser.parse_type()] if types is None else [*types]


def print_result_types(printer: Printer, types: Sequence[Attribute]) -> None:
    if len(types) == 1:
        printer.print_string(" -> ")
        printer.print_attribute(types[0])
    elif types:
        printer.print_string(" -> ")
        with printer.in_parens():
            printer.print_list(types, printer.print_attribute)


def parse_signature(
    parser: Parser, operands: Sequence[UnresolvedOperand]
) -> tuple[Sequence[SSAValue], Sequence[Attribute]]:
    """`: (operand types) -> result types`. Gives the resolved operands and the result types."""
    parser.parse_punctuation(":")
    start = parser.pos
    signature = parser.parse_function_type()
    return parser.resolve_operands(operands, signature.inputs.data, start), signature.outputs.data


def print_signature(printer: Printer, op: Operation) -> None:
    printer.print_op_attributes(op.attributes)
    printer.print_string(" : ")
    printer.print_function_type(op.operand_types, op.result_types)


def parse_arguments(parser: Parser) -> list[Parser.Argument]:
    """`(%x: T, %y: U)`, or nothing."""
    arguments = parser.parse_optional_comma_separated_list(
        parser.Delimiter.PAREN, lambda: parse_argument(parser)
    )
    return arguments or []


def parse_argument(parser: Parser) -> Parser.Argument:
    argument = parser.parse_argument()
    argument.location = parser.parse_optional_location()
    return argument


def print_arguments(printer: Printer, block: Block) -> None:
    with printer.in_parens():
        printer.print_list(block.args, printer.print_block_argument)


def print_body(printer: Printer, region: Region) -> None:
    """A region whose arguments have been printed already."""
    printer.print_string(" ")
    printer.print_region(region, print_entry_block_args=False, print_empty_block=False)


def parse_keyword_attributes(parser: Parser) -> dict[str, Attribute]:
    """`attributes {name = value}`, or nothing."""
    attributes = parser.parse_optional_attr_dict_with_keyword()
    return dict(attributes.data) if attributes else {}


def print_braced(printer: Printer, items: Iterable[Attribute], each: Callable[..., None]) -> None:
    """` { a, b }`."""
    items = list(items)
    printer.print_string(" { " if items else " {")
    printer.print_list(items, each)
    printer.print_string(" }" if items else "}")


class BareSyntax(ParametrizedAttribute):
    """An attribute that a declaration lists without its name and brackets."""

    @classmethod
    @abstractmethod
    def parse_bare(cls, parser: AttrParser) -> "BareSyntax": ...

    @abstractmethod
    def print_bare(self, printer: Printer) -> None: ...

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            return cls.parse_bare(parser).parameters

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            self.print_bare(printer)


class CallLikeSyntax(IRDLOperation):
    """An op written `(%a, %b) : (A, B) -> R`."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        unresolved = parser.parse_op_args_list()
        attributes = parser.parse_optional_attr_dict()
        operands, results = parse_signature(parser, unresolved)
        return cls.create(operands=operands, result_types=results, attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_operands(self.operands)
        print_signature(printer, self)
