"""Compiles the output of `lower-to-native` to machine code."""

from itertools import islice

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ..diagnostics import with_deep_stack
from ..diagnostics.reports import timed
from ..passes.support.structure import Loop, is_fixed, is_loop, walk
from .library import Library
from .llvm import Program, translate
from .target import Target, host_target, object_code, tidied_object_code
from .units import Cache, start_runtime

__all__ = ["Library", "compile_module", "llvm_text", "standalone_object"]

_CHOICES = ("scf.if", "scf.index_switch", "arith.select", "core.check")


@with_deep_stack
def compile_module(
    module: ModuleOp, fast_math: bool = False, cached: Cache | None = None, is_draft: bool = False
) -> Library:
    """Compile for this process. Each public function gets an entry point.

    The runtime's units are compiled meanwhile, unless they are prebuilt or `cached`. A draft is
    code that will soon be replaced, so LLVM hardly optimises it.
    """
    target = host_target()
    with timed("(write LLVM)"):
        program = translate(Program(module, target, fast_math, standalone=False))
        text, runtime = program.unit.text(), start_runtime(program.unit, cached)
    with timed("(run LLVM)"):
        code = (
            tidied_object_code(text) if is_draft else object_code(text, _level_for(module), target)
        )
        return Library(code, runtime(), program.providers, program.entries, (*program.sites,), text)


@with_deep_stack
def llvm_text(
    module: ModuleOp,
    fast_math: bool = False,
    target: Target | None = None,
    line_tables: bool = False,
) -> str:
    """The module as LLVM text, with all of the runtime that it needs."""
    target = target or host_target()
    program = Program(module, target, fast_math, standalone=True, line_tables=line_tables)
    return translate(program).unit.text()


def standalone_object(
    module: ModuleOp, fast_math: bool = False, target: Target | None = None
) -> bytes:
    """An object file, for any target, that needs only the C library."""
    return object_code(llvm_text(module, fast_math, target), 3, target)


def _level_for(module: ModuleOp) -> int:
    """Level 3 copies a loop for each outcome of a test that is the same in all its iterations.

    That is slow to compile, and pays only in an innermost loop.
    """
    return 3 if any(map(_is_worth_copying, filter(is_loop, walk(module)))) else 2


def _is_worth_copying(loop: Operation) -> bool:
    if any(map(is_loop, islice(walk(loop), 1, None))):
        return False
    return any(op.name in _CHOICES and is_fixed(op.operands[0], Loop(loop)) for op in walk(loop))
