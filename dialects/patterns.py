"""The patterns of `adt.match`, and their syntax.

    _                     anything
    %x: f64               anything, bound to %x
    Cons(_, Nil)          a constructor; one with no fields needs no parentheses
    (p, q)                a tuple
    {real: p}             a struct; fields left out match anything
    3   1.5   true   "a"  a literal
    p | q                 either; both must bind the same names
    p as %x: T            what p matches, also bound to %x

A pattern refers to a binder by its position among the arguments of the arm's block.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from .formats import MAX_NESTING, decimal


@dataclass(frozen=True)
class Wildcard:
    pass


@dataclass(frozen=True)
class Binder:
    position: int
    pattern: "Pattern" = Wildcard()


@dataclass(frozen=True)
class Constructor:
    name: str
    fields: tuple["Pattern", ...] = ()


@dataclass(frozen=True)
class Tuple:
    fields: tuple["Pattern", ...]


@dataclass(frozen=True)
class Struct:
    fields: tuple[tuple[str, "Pattern"], ...]


@dataclass(frozen=True)
class Literal:
    value: bool | int | float | str


@dataclass(frozen=True)
class Alternatives:
    options: tuple["Pattern", ...]


Pattern = Wildcard | Binder | Constructor | Tuple | Struct | Literal | Alternatives

_RESERVED = {"_", "as", "if", "true", "false"}


def children(pattern: Pattern) -> Sequence[Pattern]:
    match pattern:
        case Binder(_, inner):
            return (inner,)
        case Constructor(_, parts) | Tuple(parts) | Alternatives(parts):
            return parts
        case Struct(fields):
            return [field for _, field in fields]
        case _:
            return ()


def binders(pattern: Pattern) -> Iterator[int]:
    """The position of every binder in `pattern`, once for each time that it is written."""
    if isinstance(pattern, Binder):
        yield pattern.position
    for child in children(pattern):
        yield from binders(child)


@dataclass
class PatternParser:
    parser: AttrParser
    parse_optional_binder: Callable[[], int | None]
    _depth: int = 0

    def parse_row(self) -> tuple[Pattern, ...]:
        """One pattern per scrutinee."""
        return tuple(self.parser.parse_comma_separated_list(self.parser.Delimiter.NONE, self.parse))

    def parse(self) -> Pattern:
        self._depth += 1
        if self._depth > MAX_NESTING:
            self.parser.raise_error(f"this pattern is nested more than {MAX_NESTING} deep")
        options = [self._parse_primary()]
        while self.parser.parse_optional_punctuation("|"):
            options.append(self._parse_primary())
        pattern = options[0] if len(options) == 1 else Alternatives(tuple(options))
        while self.parser.parse_optional_keyword("as"):
            position = self.parser.expect(self.parse_optional_binder, "expected a binder")
            pattern = Binder(position, pattern)
        self._depth -= 1
        return pattern

    def _parse_primary(self) -> Pattern:
        parser = self.parser
        if (position := self.parse_optional_binder()) is not None:
            return Binder(position)
        if parser.parse_optional_keyword("_"):
            return Wildcard()
        if (value := parser.parse_optional_number(allow_boolean=False)) is not None:
            return Literal(value)
        if (truth := parser.parse_optional_boolean()) is not None:
            return Literal(truth)
        if parser.parse_optional_punctuation("("):
            return self._parse_parenthesised()
        fields = parser.parse_optional_comma_separated_list(parser.Delimiter.BRACES, self._field)
        if fields is not None:
            return Struct(tuple(fields))
        text = parser.parse_optional_str_literal()
        name = text if text is not None else parser.parse_optional_identifier()
        if name is None:
            parser.raise_error("expected a pattern")
        parts = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, self.parse)
        if text is not None and parts is None:
            return Literal(text)
        return Constructor(name, tuple(parts or ()))

    def _parse_parenthesised(self) -> Pattern:
        """As in Python, `(p)` only groups and `(p,)` is a tuple."""
        parts: list[Pattern] = []
        while not self.parser.parse_optional_punctuation(")"):
            parts.append(self.parse())
            if not self.parser.parse_optional_punctuation(","):
                self.parser.parse_punctuation(")", " or ',' in a tuple pattern")
                return parts[0] if len(parts) == 1 else Tuple(tuple(parts))
        return Tuple(tuple(parts))

    def _field(self) -> tuple[str, Pattern]:
        name = self.parser.parse_identifier_or_str_literal(" as a field name")
        self.parser.parse_punctuation(":")
        return name, self.parse()


@dataclass
class PatternPrinter:
    printer: Printer
    print_binder: Callable[[int], object]

    def print(self, pattern: Pattern) -> None:
        printer = self.printer
        match pattern:
            case Wildcard():
                printer.print_string("_")
            case Binder(position, inner):
                if inner != Wildcard():
                    self.print(inner)
                    printer.print_string(" as ")
                self.print_binder(position)
            case Constructor(name, fields):
                quoted = name in _RESERVED or not (name.isascii() and name.isidentifier())
                (printer.print_string_literal if quoted else printer.print_string)(name)
                if fields or quoted:
                    with printer.in_parens():
                        printer.print_list(fields, self.print)
            case Tuple(fields):
                with printer.delimited("(", ",)" if len(fields) == 1 else ")"):
                    printer.print_list(fields, self.print)
            case Struct(fields):
                with printer.in_braces():
                    printer.print_list(fields, self._print_field)
            case Literal(str(text)):
                printer.print_string_literal(text)
            case Literal(float(number)):
                printer.print_string(decimal(number))
            case Literal(value):
                printer.print_string(str(value).lower())
            case Alternatives(options):
                printer.print_list(options, self._print_option, " | ")

    def _print_field(self, field: tuple[str, Pattern]) -> None:
        self.printer.print_identifier_or_string_literal(field[0])
        self.printer.print_string(": ")
        self.print(field[1])

    def _print_option(self, option: Pattern) -> None:
        if isinstance(option, Binder | Alternatives) and children(option) != (Wildcard(),):
            with self.printer.in_parens():
                self.print(option)
        else:
            self.print(option)


@irdl_attr_definition
class PatternsAttr(Data[tuple[Pattern, ...]]):
    """An arm's patterns, one per scrutinee. `?n` stands for the arm's nth binder.

    Example:
        #adt.patterns<Cons(?0, _), Nil>
    """

    name = "adt.patterns"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Pattern, ...]:
        def parse_optional_binder() -> int | None:
            if parser.parse_optional_punctuation("?"):
                return parser.parse_integer(allow_boolean=False, allow_negative=False)
            return None

        with parser.in_angle_brackets():
            return PatternParser(parser, parse_optional_binder).parse_row()

    def print_parameter(self, printer: Printer) -> None:
        patterns = PatternPrinter(printer, lambda position: printer.print_string(f"?{position}"))
        with printer.in_angle_brackets():
            printer.print_list(self.data, patterns.print)
