"""Calls across nested modules, and the names of parameters."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.utils.exceptions import VerifyException

from .. import ad, formats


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


OPERATIONS: list[type[Operation]] = [CallOp]
