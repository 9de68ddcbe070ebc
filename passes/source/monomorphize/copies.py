"""Copies a generic function at some type arguments."""

from collections.abc import Mapping

from xdsl.dialects import func
from xdsl.ir import Attribute

from ....dialects import fn
from ....dialects.types import convert_attributes, defined_values, substitute, type_variables
from ....dialects.walking import walk
from ...support.emitter import Emitter
from ...support.structure import replace_keeping_names
from ..derive_types import DerivedTypes
from .dropped import DroppedMembers
from .floats import settle_arithmetic


def specialized(
    function: func.FuncOp, bindings: Mapping[str, Attribute], derived: DerivedTypes
) -> func.FuncOp:
    """A copy that is in no module. The type arguments may have variables of their own."""
    copy = function.clone()
    if not all(map(derived.is_differentiable, bindings.values())):
        DroppedMembers(derived, bindings).adapt(copy)
    fill_in(copy, bindings)
    settle_arithmetic(copy)
    return copy


def fill_in(function: func.FuncOp, bindings: Mapping[str, Attribute]) -> None:
    """Substitute for type variables. A generic callee's types must then be inferred."""
    for op in list(walk(function)):
        types = (*op.operand_types, *op.result_types) if isinstance(op, func.CallOp) else ()
        if isinstance(op, func.CallOp) and any(map(type_variables, types)):
            call = fn.CallOp(op.callee, op.operands, op.result_types)
            call.attributes = op.attributes
            replace_keeping_names(op, Emitter.before(op).insert(call).results)
    for op in walk(function):
        convert_attributes(op, lambda type: substitute(type, bindings))
        for value in defined_values(op):
            value._type = substitute(value.type, bindings)
