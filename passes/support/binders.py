"""Reads patterns whose binders have no written types, and finds those types."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from xdsl.context import Context
from xdsl.dialects.builtin import TupleType
from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError
from xdsl.utils.mlir_lexer import MLIRTokenKind

from ...diagnostics import CompileError, Place
from ...dialects import adt, agg, patterns
from ...dialects.patterns import Pattern
from ...dialects.symbols import Symbols


class Row(NamedTuple):
    patterns: tuple[Pattern, ...]
    names: list[str]
    types: list[Attribute]


def parse_row(text: str, types: Sequence[Attribute], symbols: Symbols, place: Place) -> Row:
    """`text` has a pattern for each of `types`, as in `Cons(%x, _), 0 | 1`."""
    positions: dict[str, int] = {}

    def parse_optional_binder() -> int | None:
        binder = parser.parse_optional_unresolved_operand()
        return None if binder is None else positions.setdefault(binder.operand_name, len(positions))

    def bindings(
        parts: Sequence[Pattern], types: Sequence[Attribute | None]
    ) -> Iterator[tuple[int, Attribute]]:
        if len(parts) != len(types) or None in types:
            raise CompileError(place, f"the pattern '{text}' does not fit what it matches")
        for pattern, type in zip(parts, cast(Sequence[Attribute], types), strict=True):
            if isinstance(pattern, patterns.Binder):
                yield pattern.position, type
            yield from bindings(patterns.children(pattern), _child_types(pattern, type, symbols))

    try:
        parser = Parser(Context(), text)
        row = patterns.PatternParser(parser, parse_optional_binder).parse_row()
        parser._parse_token(MLIRTokenKind.EOF, "expected the end of the pattern")
    except ParseError as error:
        raise CompileError(place, f"in the pattern '{text}': {error.msg}") from None
    found = dict(bindings(row, types))
    return Row(row, list(positions), [found[position] for position in positions.values()])


def _child_types(pattern: Pattern, type: Attribute, symbols: Symbols) -> Sequence[Attribute | None]:
    """None stands for a part that `type` does not have."""
    match pattern, type:
        case patterns.Constructor(name), adt.DataType() if symbols.tag(type, name) is not None:
            return symbols.constructor(type, name).types
        case patterns.Tuple(), TupleType():
            return type.types.data
        case patterns.Struct(fields), agg.StructType():
            declared = {field.label.data: field.type for field in symbols.fields(type)}
            return [declared.get(name) for name, _ in fields]
        case patterns.Constructor() | patterns.Tuple() | patterns.Struct(), _:
            return [None]
        case _:
            return [type] * len(patterns.children(pattern))
