"""Compiles the output of `lower-to-native` to machine code."""

from xdsl.dialects.builtin import ModuleOp

from ..diagnostics import with_deep_stack
from .background import in_background
from .library import Library
from .llvm import Program
from .target import Target, host_target, object_code
from .units import Cache, compile_units, units_called_by

__all__ = ["Library", "compile_module", "llvm_text", "standalone_object"]


@with_deep_stack
def compile_module(
    module: ModuleOp, fast_math: bool = False, cached: Cache | None = None
) -> Library:
    """Compile for this process. Each public function gets an entry point.

    The runtime's units are compiled meanwhile, unless they are `cached`.
    """
    target = host_target()
    program = Program(module, target, fast_math, standalone=False)
    text, units = program.unit.text(), units_called_by(program.unit)
    runtime = in_background(lambda: compile_units(units, cached))
    code = object_code(text, 3, target)
    return Library(code, runtime(), program.entries, (*program.sites,), text)


@with_deep_stack
def llvm_text(module: ModuleOp, fast_math: bool = False, target: Target | None = None) -> str:
    """The module as LLVM text, with all of the runtime that it needs."""
    return Program(module, target or host_target(), fast_math, standalone=True).unit.text()


def standalone_object(
    module: ModuleOp, fast_math: bool = False, target: Target | None = None
) -> bytes:
    """An object file, for any target, that needs only the C library."""
    return object_code(llvm_text(module, fast_math, target), 3, target)
