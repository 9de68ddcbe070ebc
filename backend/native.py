"""Compiles the output of `lower-to-native` to machine code."""

from functools import cache

from xdsl.dialects.builtin import ModuleOp

from ..diagnostics import with_deep_stack
from .assembler import ROUTINES_BY_HOME, Unit
from .library import Library, RuntimeUnit
from .llvm import Program
from .target import Target, host_target, object_code

__all__ = ["Library", "compile_module", "llvm_text", "standalone_object"]


@with_deep_stack
def compile_module(module: ModuleOp, fast_math: bool = False) -> Library:
    """Compile for this process. Each public function gets an entry point."""
    target = host_target()
    program = Program(module, target, fast_math, standalone=False)
    text = program.unit.text()
    runtime = _runtime_of(program.unit)
    return Library(object_code(text, 3, target), runtime, program.entries, (*program.sites,), text)


@with_deep_stack
def llvm_text(module: ModuleOp, fast_math: bool = False, target: Target | None = None) -> str:
    """The module as LLVM text, with all of the runtime that it needs."""
    return Program(module, target or host_target(), fast_math, standalone=True).unit.text()


def standalone_object(
    module: ModuleOp, fast_math: bool = False, target: Target | None = None
) -> bytes:
    """An object file, for any target, that needs only the C library."""
    return object_code(llvm_text(module, fast_math, target), 3, target)


def _runtime_of(unit: Unit) -> tuple[RuntimeUnit, ...]:
    needed = (each for name in unit.needs for each in _compile_runtime(name, unit.target))
    return tuple({each.name: each for each in needed}.values())


@cache
def _compile_runtime(name: str, target: Target) -> tuple[RuntimeUnit, ...]:
    """A unit of the runtime, after those that it needs."""
    unit, routines = Unit(name, target), ROUTINES_BY_HOME[name]
    for routine in routines:
        unit.require(routine)
    exports = tuple(routine.name for routine in routines)
    return *_runtime_of(unit), RuntimeUnit(name, object_code(unit.text(), 1, target), exports)
