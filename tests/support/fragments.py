"""Parses a piece of IR that stands in no module."""

import re

from tanoak.dialects.text import new_context
from tanoak.dialects.text.parser import SourceParser
from xdsl.parser import ParserState
from xdsl.utils.mlir_lexer import MLIRTokenKind


def parse_fragment(text):
    """Its ops, or its types and attributes. Values may be undefined, and `!Alias` is a struct."""
    text = re.sub(r"!([A-Z]\w*)", r"!agg.struct<@\1>", text)
    parser = SourceParser(new_context(), text, "<fragment>", 1)
    parser._resume_from(ParserState(parser._lexer))
    parse = parser.parse_attribute if text.startswith(("!", "#")) else parser.parse_operation
    parsed = []
    while parser._current_token.kind != MLIRTokenKind.EOF:
        parsed.append(parse())
    return parsed
