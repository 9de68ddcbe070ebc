"""Indirect calls, calls across nested modules, and the names of parameters."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from .. import ad, formats
from .syntax import print_conversion


class CallOp(func.CallOp):
    """A call whose callee may be a path. `type-check` compares it with the callee."""

    @classmethod
    def parse(cls, parser: Parser) -> "CallOp":
        callee = formats.parse_symbol_path(parser)
        unresolved = parser.parse_op_args_list()
        attributes = parser.parse_optional_attr_dict()
        operands, results = formats.parse_signature(parser, unresolved)
        return cls.create(
            operands=operands,
            result_types=results,
            properties={"callee": callee},
            attributes=attributes,
        )

    def verify_(self) -> None:
        # xDSL's verifier refuses paths, and searches the module once per call.
        if not isinstance(self.properties.get("callee"), SymbolRefAttr):
            raise VerifyException("expected a symbol as the callee")


@irdl_op_definition
class ConstantOp(IRDLOperation):
    """A function as a value."""

    name = "func.constant"

    value = prop_def(SymbolRefAttr)
    result = result_def(FunctionType)

    traits = traits_def(Pure())

    assembly_format = "attr-dict $value `:` type($result)"


@irdl_op_definition
class CallIndirectOp(IRDLOperation):
    name = "func.call_indirect"

    callee = operand_def(FunctionType)
    arguments = var_operand_def()
    outputs = var_result_def()

    def verify_(self) -> None:
        if self.callee.type != FunctionType.from_lists(self.arguments.types, self.result_types):
            raise VerifyException(f"expected the arguments and results of {self.callee.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        callee, unresolved = parser.parse_unresolved_operand(), parser.parse_op_args_list()
        attributes = parser.parse_optional_attr_dict()
        operands, results = formats.parse_signature(parser, unresolved)
        type = FunctionType.from_lists([each.type for each in operands], results)
        return cls.create(
            operands=[parser.resolve_operand(callee, type), *operands],
            result_types=results,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.callee)
        printer.print_operands(self.arguments)
        print_conversion(printer, self, self.callee.type)


def parameter_names(function: func.FuncOp) -> list[str | None]:
    """How the source spelt each parameter, where that is known."""
    names: list[str | None] = []
    for position, attributes in enumerate(_argument_attributes(function)):
        name = attributes.get(ad.NAME)
        if isinstance(name, StringAttr):
            names.append(name.data)
        else:
            names.append(None if function.is_declaration else function.args[position].name_hint)
    return names


def set_parameter_names(function: func.FuncOp, names: Sequence[str | None]) -> None:
    dictionaries = _argument_attributes(function)
    for attributes, name in zip(dictionaries, names, strict=True):
        attributes.pop(ad.NAME, None)
        if name is not None:
            attributes[ad.NAME] = StringAttr(name)
    function.arg_attrs = ArrayAttr(map(DictionaryAttr, dictionaries)) if any(dictionaries) else None


def _argument_attributes(function: func.FuncOp) -> list[dict[str, Attribute]]:
    if function.arg_attrs is None:
        return [{} for _ in function.function_type.inputs]
    return [dict(each.data) for each in function.arg_attrs]


OPERATIONS: list[type[Operation]] = [CallOp, ConstantOp, CallIndirectOp]
