"""Gives an external function a body, where a rule or a request needs one to name."""

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block

from ...dialects import externals
from ...dialects.symbols import Symbols
from .emitter import Emitter


def wrap_external(symbols: Symbols, function: func.FuncOp) -> None:
    """Make a declaration call a new one, which has its symbol and attributes."""
    declaration = function.clone()
    declaration.sym_name = StringAttr(symbols.fresh_name(f"{function.sym_name.data}.external"))
    declaration.attributes[externals.SYMBOL] = StringAttr(externals.Declaration.of(function).symbol)
    symbols.add(declaration, after=function)
    for key in externals.ATTRIBUTES:
        function.attributes.pop(key, None)
    function.sym_visibility = StringAttr("private")
    function.body.add_block(Block(arg_types=function.function_type.inputs.data))
    emit = Emitter(function.body.block, function.location)
    emit.return_(emit.call(declaration, function.args))
