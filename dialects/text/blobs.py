"""Reads `dense_resource` attributes, and the sections of a file that hold their bytes."""

import re
from typing import Any, cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    BytesAttr,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    TensorType,
)
from xdsl.ir import Attribute
from xdsl.parser import Parser

from ..resources import Blob

_METADATA = re.compile(r"\{-#\s*(?:dialect|external)_resources\b")


class BlobParser(Parser):
    def __init__(self, context: Context, text: str, name: str) -> None:
        super().__init__(context, text, name)
        self._blobs: dict[str, Blob] | None = None
        self._sections: dict[int, tuple[dict[str, Blob], int]] = {}
        """By the start of each section that has been read: its blobs and its end."""

    def _parse_builtin_dense_resource_attr(self) -> Any:
        return self.parse_resource_elements(None)

    def parse_resource_elements(
        self, type: Attribute | None
    ) -> DenseIntOrFPElementsAttr | DenseResourceAttr:
        """`<name>`, and then `: type` unless that is given."""
        start = self.pos
        with self.in_angle_brackets():
            name = self.parse_identifier_or_str_literal()
        if type is None:
            self.parse_punctuation(":")
            type = self.parse_type()
        if not (isinstance(type, TensorType) and type.has_static_shape()):
            self.raise_error(f"a resource must be a tensor of static shape, found {type}", start)
        tensor = cast(Any, type)
        if (blob := self._all_blobs().get(name)) is None:
            return DenseResourceAttr.from_params(name, tensor)
        size = tensor.element_count() * tensor.element_type.compile_time_size
        if len(blob) != size:
            self.raise_error(f"{type} needs {size} bytes, and '{name}' has {len(blob)}", start)
        return DenseIntOrFPElementsAttr(tensor, BytesAttr(blob))

    def _all_blobs(self) -> dict[str, Blob]:
        """MLIR prints them after the ops that use them."""
        if self._blobs is None:
            self._blobs, resume, text = {}, self.pos, self.lexer.input.content
            for section in _METADATA.finditer(text):
                if "//" not in text[text.rfind("\n", 0, section.start()) + 1 : section.start()]:
                    self._resume_from(section.start())
                    self._blobs |= self._parse_blobs()
            self._resume_from(resume)
        return self._blobs

    def _parse_blobs(self) -> dict[str, Blob]:
        """`{-# ... #-}`. Only the builtin dialect's resources are kept."""
        if (section := self.pos) in self._sections:
            blobs, end = self._sections[section]
            self._resume_from(end)
            return blobs
        blobs: dict[str, Blob] = {}

        def parse_entry(*path: str) -> None:
            start, key = self.pos, self.parse_identifier_or_str_literal()
            self.parse_punctuation(":")
            if len(path) < 2:
                braces = self.Delimiter.BRACES
                self.parse_comma_separated_list(braces, lambda: parse_entry(*path, key))
            elif path != ("dialect_resources", "builtin"):
                self._consume_token()
            else:
                try:
                    blobs[key] = Blob.from_text(key, self.parse_str_literal())
                except ValueError:
                    self.raise_error("expected a 32-bit alignment and bytes, in hexadecimal", start)

        self.parse_comma_separated_list(self.Delimiter.METADATA_TOKEN, parse_entry)
        self._sections[section] = blobs, self.pos
        return blobs
