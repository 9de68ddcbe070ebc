"""The source signature of a function in core form, and wrappers that have it."""

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, FunctionType, StringAttr, UnrealizedConversionCastOp

from ...dialects import core
from ...dialects.symbols import Symbols
from ...dialects.upstream.func import parameter_names, set_parameter_names
from .emitter import Emitter, new_function

NAMES = "core.names"
"""Beside `core.signature`, where leaves are named otherwise: the names of its parameters."""


def signature_of(function: func.FuncOp) -> FunctionType:
    """The type by which callers know a function, at any stage."""
    signature = function.attributes.get(core.SIGNATURE, function.function_type)
    assert isinstance(signature, FunctionType)
    return signature


def source_names(function: func.FuncOp) -> list[str | None]:
    """The names of the parameters of `signature_of(function)`."""
    names, inputs = function.attributes.get(NAMES), signature_of(function).inputs
    if isinstance(names, ArrayAttr) and len(names) == len(inputs):
        return [(name.data or None) if isinstance(name, StringAttr) else None for name in names]
    leaf_names = parameter_names(function)
    return leaf_names if len(leaf_names) == len(inputs) else [None] * len(inputs)


def source_view(symbols: Symbols, function: func.FuncOp) -> func.FuncOp:
    """`function`, or if it takes or gives leaves, a new one that calls it on whole values."""
    signature = signature_of(function)
    if signature == function.function_type:
        return function
    name = symbols.fresh_name(f"{function.sym_name.data}.source")
    view = new_function(name, signature.inputs.data, signature.outputs.data, function.location)
    set_parameter_names(view, source_names(function))
    emit = Emitter(view.body.block, function.location)
    leaves = UnrealizedConversionCastOp.get(view.args, function.function_type.inputs.data)
    results = emit.call(function, emit.insert(leaves).results)
    values = UnrealizedConversionCastOp.get(results, signature.outputs.data)
    emit.return_(emit.insert(values).results)
    return symbols.add(view)
