"""Puts off the error for an unknown op until the function that holds it is compiled."""

from xdsl.dialects import func
from xdsl.dialects.builtin import LocationAttr, ModuleOp

from ...diagnostics import CompileError
from .. import core
from ..walking import walk


def refuse_when_compiled(function: func.FuncOp, message: str, location: LocationAttr) -> None:
    """Replace the function's body by a `core.unsupported`."""
    entry, *others = function.body.blocks
    for block in others:
        function.body.erase_block(block, safe_erase=False)
    for op in reversed(list(entry.ops)):
        entry.erase_op(op, safe_erase=False)
    refusal = core.UnsupportedOp(message, entry.args, function.function_type.outputs.data)
    for op in (refusal, func.ReturnOp(*refusal.results)):
        op.location = location
        entry.add_op(op)


def require_usable_function(module: ModuleOp) -> None:
    """If every function was refused, there is no reason to wait."""
    first: core.UnsupportedOp | None = None
    for function in walk(module):
        if function.name.endswith(".func") and (entry := function.regions[0].first_block):
            if not isinstance(entry.first_op, core.UnsupportedOp):
                return
            first = first or entry.first_op
    if first is not None:
        raise CompileError(first, first.message.data)
