"""Conversions between tensors and memrefs that may have any layout."""

from typing import Self

from xdsl.dialects import bufferization
from xdsl.dialects.builtin import MemRefType, TensorType, UnitAttr
from xdsl.ir import Attribute, Operation
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from . import syntax


def _verify_alike(tensors: tuple[Attribute, ...], memrefs: tuple[Attribute, ...]) -> None:
    match tensors, memrefs:
        case [TensorType() as a], [MemRefType() as b] if a.parameters[:2] == b.parameters[:2]:
            return
    raise VerifyException("expected a tensor and a memref of the same shape and elements")


class _Conversion(IRDLOperation):
    """A conversion op whose properties are all flags."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source, flags = parser.parse_unresolved_operand(), dict[str, Attribute]()
        while flag := parser.parse_optional_keyword_in(list(cls.get_irdl_definition().properties)):
            flags[flag] = UnitAttr()
        attributes, before, after = syntax.parse_conversion(parser)
        return cls.create(
            operands=[parser.resolve_operand(source, before)],
            result_types=[after],
            properties=flags,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.operands[0])
        flags = (flag for flag in self.get_irdl_definition().properties if flag in self.properties)
        printer.print_string("".join(f" {flag}" for flag in sorted(flags)))
        syntax.print_conversion(printer, self, *self.operand_types, *self.result_types)


class ToTensorOp(_Conversion, bufferization.ToTensorOp):
    def verify_(self) -> None:
        _verify_alike(tuple(self.result_types), tuple(self.operand_types))


class ToBufferOp(_Conversion, bufferization.ToBufferOp):
    def verify_(self) -> None:
        _verify_alike(tuple(self.operand_types), tuple(self.result_types))


OPERATIONS: list[type[Operation]] = [ToTensorOp, ToBufferOp]
