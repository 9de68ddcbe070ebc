"""Translates core form, with its reference counts in place, to LLVM text."""

from ...diagnostics import CompileError
from ...dialects.symbols import is_private
from . import control, externals, joins, lanes, objects, pausing, scalars  # noqa: F401  (Rules.)
from .function import define_function
from .program import Program
from .words import Unsupported

__all__ = ["Program", "translate"]


def translate(program: Program) -> Program:
    """Define the functions and entry points of a new program, and give it back."""
    for op in program.functions.values():
        try:
            define_function(program, op)
            if not is_private(op):
                program.define_entry(op)
        except Unsupported as error:
            raise CompileError(op, str(error)) from None
    return program
