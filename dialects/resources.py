"""Constants whose bytes stand apart from the ops, in a file's `dialect_resources` section.

Such a constant is read as an ordinary `dense` one whose bytes are a `Blob`, so only the parser and
the printer tell them apart. One whose bytes the file lacks stays a `DenseResourceAttr`.
"""

from typing import Protocol, Self, runtime_checkable

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, DenseResourceAttr
from xdsl.ir import Attribute

_HEADER_SIZE = 4


class Blob(bytes):
    """The bytes of a resource. In text, a header that holds the alignment comes before them."""

    name: str
    header: bytes

    @classmethod
    def from_text(cls, name: str, text: str) -> Self:
        data = bytes.fromhex(text.removeprefix("0x"))
        if not text.startswith("0x") or len(data) < _HEADER_SIZE:
            raise ValueError("a blob must start with 0x and its alignment")
        blob = cls(memoryview(data)[_HEADER_SIZE:])
        blob.name, blob.header = name, data[:_HEADER_SIZE]
        return blob

    def text(self) -> str:
        return f"0x{(self.header + self).hex().upper()}"


@runtime_checkable
class ResourceParser(Protocol):
    """A parser that finds the bytes of resources. xDSL's own does not."""

    def parse_resource_elements(
        self, type: Attribute | None
    ) -> DenseIntOrFPElementsAttr | DenseResourceAttr: ...


def describe_missing(resource: DenseResourceAttr) -> str:
    if (name := resource.resource_handle.data) == "__elided__":
        return "the elements of this constant were elided; print the module again with them"
    return f"the file has no 'dialect_resources' entry for the resource '{name}'"
