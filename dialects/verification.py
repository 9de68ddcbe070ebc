"""Runs one op's own verifier, for `type-check`.

xDSL's `verify` stops at the first failure, gives no position and prints the whole module.
"""

import re

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.traits import IsTerminator, NoTerminator
from xdsl.utils.exceptions import VerifyException

from ..diagnostics import CompileError
from . import fn
from .representations import WRITTEN_TYPES


def flaw_of(op: Operation) -> str | None:
    """What is wrong with `op` itself, if anything."""
    try:
        _verify_blocks(op)
        if WRITTEN_TYPES not in op.attributes:  # It was verified at those.
            op.verify_()
    except VerifyException as error:
        return f"'{op.name}': " + re.sub(r"\s*\n\s*", " ", str(error).strip())
    except (
        AssertionError,
        AttributeError,
        LookupError,
        NotImplementedError,
        TypeError,
        ValueError,
    ):
        # Some verifiers take for granted what only the custom syntax guarantees.
        operands = ", ".join(map(str, op.operand_types))
        return f"'{op.name}' is malformed, or does not apply to ({operands})"
    return None


def check_modules(module: ModuleOp) -> None:
    """Check the structure of modules and imports, on which all other checks rely."""
    if len(module.regions) != 1 or len(module.body.blocks) != 1:
        raise CompileError(module, "a module must have one region of one block")
    for op in module.ops:
        if isinstance(op, ModuleOp):
            check_modules(op)
        elif isinstance(op, fn.ImportOp) and (flaw := flaw_of(op)):
            raise CompileError(op, flaw)


def _verify_blocks(op: Operation) -> None:
    for successor in op.successors:
        if op.next_op is not None:
            raise VerifyException("a branch must be the last op of its block")
        if successor.parent is not op.parent_region():
            raise VerifyException("cannot branch to a block of another region")
        if successor.prev_block is None:
            raise VerifyException("cannot branch to the entry block")
    if op.regions and not op.has_trait(NoTerminator):
        for block in (block for region in op.regions for block in region.blocks):
            if block.last_op is None or not block.last_op.has_trait(IsTerminator):
                example = ", such as func.return" if isinstance(op, func.FuncOp) else ""
                raise VerifyException(f"every block must end in a terminator{example}")
