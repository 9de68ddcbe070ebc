"""xDSL's lexer, extended to names and strings that are not ASCII."""

import re

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Position, Span, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind, StringLiteral

# Possessive, since backtracking over an unclosed string would take exponential time.
_STRING_START = re.compile(r'"(?:[^"\\\n]++|\\["nt\\]|\\[0-9A-Fa-f]{2})*+')


class SourceLexer(MLIRLexer):
    bare_identifier_suffix_regex = re.compile(r"[\w$.]*")
    _suffix_id = re.compile(r"[0-9]+|[\w$.-]+")

    def _lex_string_literal(self, start_pos: Position) -> MLIRToken:
        start = _STRING_START.match(self.input.content, start_pos)
        assert start is not None
        end = start.end()
        if self.input.at(end) == "\\":
            message = r"unknown escape; a string may hold \n, \t, \", \\ and hex bytes such as \0D"
            raise ParseError(Span(end, end + 1, self.input), message)
        if self.input.at(end) != '"':
            raise ParseError(Span(start_pos, end, self.input), "this string is never closed")
        self.pos = end + 1
        literal = StringLiteral(start_pos, self.pos, self.input)
        try:
            literal.bytes_contents.decode()
        except UnicodeDecodeError:
            return Token(MLIRTokenKind.BYTES_LIT, literal)
        return Token(MLIRTokenKind.STRING_LIT, literal)
