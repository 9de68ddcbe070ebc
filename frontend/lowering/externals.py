"""Declares an external function for each list of types with which the program calls it."""

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, MemRefType, StringAttr, UnitAttr
from xdsl.ir import Attribute

from ...dialects import externals
from ..externals import External


def declaration(
    external: External, name: str, inputs: list[Attribute], outputs: list[Attribute]
) -> func.FuncOp:
    def attributes(position: int, type: Attribute) -> DictionaryAttr:
        if not isinstance(type, MemRefType):
            return DictionaryAttr(
                {externals.BY_REFERENCE: UnitAttr()} if external.is_fortran else {}
            )
        access = "read-write" if position in external.writes else "read"
        return DictionaryAttr({externals.ACCESS: StringAttr(access)})

    function = func.FuncOp.external(name, inputs, outputs)
    function.arg_attrs = ArrayAttr(attributes(*each) for each in enumerate(inputs))
    function.attributes[externals.SYMBOL] = StringAttr(external.symbol)
    promise = externals.REPLAYS if external.continues_call_back else externals.PURE
    function.attributes[promise] = UnitAttr()
    if external.refusal:
        function.attributes[externals.REFUSAL] = StringAttr(external.refusal)
    if external.python:
        function.attributes[externals.PYTHON] = StringAttr(external.python)
    else:
        function.attributes[externals.CAPSULE] = StringAttr(external.capsule)
        function.attributes[externals.BARE_POINTERS] = UnitAttr()
    return function
