"""Reads the numbers, dense constants and affine maps that xDSL misreads or refuses."""

import math
import re
import sys
from typing import Any, cast

from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    Float80Type,
    FloatAttr,
    IntegerAttr,
    i1,
)
from xdsl.ir.affine import AffineMap
from xdsl.parser import AttrParser, Parser
from xdsl.utils.mlir_lexer import MLIRTokenKind

from ..upstream.syntax import SemiAffineParser
from .floats import float_from_bits

MAX_DENSE_ELEMENTS = 1 << 25

_HEXADECIMAL = re.compile(r'<"0x(?:[0-9A-Fa-f]{2})*+">(\s*:\s*tensor<[0-9x]*i1>)?')


class LiteralParser(Parser):
    def parse_affine_map(self) -> AffineMap:
        return SemiAffineParser(self._parser_state).parse_affine_map()

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> DenseIntOrFPElementsAttr:
        """In hexadecimal, MLIR packs eight `i1` into a byte, which xDSL does not expect."""
        start, found = self.pos, _HEXADECIMAL.match(self.lexer.input.content, self.pos)
        if not (found and (found[1] if type is None else type.element_type == i1)):
            return super().parse_dense_int_or_fp_elements_attr(type)
        self.parse_punctuation("<")
        data = bytes.fromhex(self.parse_str_literal()[2:])
        self.parse_punctuation(">")
        if type is None:
            self.parse_punctuation(":")
            type = self._parse_dense_literal_type()
        count = math.prod(type.get_shape())
        size = -(-count // 8)
        data = data * size if data in (b"\x00", b"\xff") else data
        if len(data) != size:
            self.raise_error(f"expected {size} bytes for {count} bits, found {len(data)}", start)
        bits = [data[at // 8] >> at % 8 & 1 for at in range(count)]
        return DenseIntOrFPElementsAttr.from_list(type, bits)

    def _parse_dense_literal_type(self) -> Any:
        start = self.pos
        type = super()._parse_dense_literal_type()
        if math.prod(type.get_shape()) > MAX_DENSE_ELEMENTS:
            self.raise_error(
                f"a dense constant may have at most {MAX_DENSE_ELEMENTS} elements", start
            )
        if isinstance(type.element_type, Float80Type):
            self.raise_error(
                "a dense constant cannot hold f80; use arith.extf on one of f64", start
            )
        return type

    class _TensorLiteralElement(AttrParser._TensorLiteralElement):  # pyright: ignore
        def to_type(self, parser: AttrParser, type: Any) -> Any:
            """xDSL would read the bits of an infinity as an integer."""
            if isinstance(type, AnyFloat) and "0x" in self.span.text:
                return float_from_bits(cast(int, self.value), type)
            return super().to_type(parser, type)

    def parse_optional_builtin_int_or_float_attr(self) -> IntegerAttr | FloatAttr | None:
        token = self._current_token
        if token.kind == MLIRTokenKind.INTEGER_LIT and token.text.startswith("0x"):
            bits = self.parse_integer()
            if self.parse_optional_punctuation(":") and self.parse_optional_keyword("f80"):
                return FloatAttr(float_from_bits(bits, Float80Type()), Float80Type())
            self._resume_from(token.span.start)
        number = super().parse_optional_builtin_int_or_float_attr()
        if isinstance(number, FloatAttr) and isinstance(number.type, Float80Type):
            text = self.lexer.input.content[token.span.start : self.pos].partition(":")[0]
            is_zero = not text.lower().partition("e")[0].strip("-0. \t\n")
            if not (is_zero or sys.float_info.min <= abs(number.value.data) < math.inf):
                self.raise_error("an f80 literal must lie in the range of f64", token.span.start)
        return number
