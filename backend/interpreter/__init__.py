"""The reference interpreter. It runs a module at any stage, straight from the ops' meanings.

It shares no code generation with the native back end, so it is the oracle for every pass, and it
stops with an `InternalError` at any access that core form forbids. There is a file per dialect;
another package gives its own ops a meaning with `interprets`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from ...diagnostics import CompileError, RunError, TanoakError, UsageError, with_deep_stack
from ...dialects.core import SIGNATURE
from ...dialects.leaves import UnsupportedType
from ...dialects.symbols import Symbols, flat_name
from ...passes.pipeline import run_passes
from ...passes.source.flatten_modules import is_linked_and_flat
from ...passes.source.legalize import needs_conversions
from ...passes.support.source_view import signature_of
from . import (  # noqa: F401
    affine,
    arith,
    complex,
    control,
    core,
    data,
    joins,
    lanes,
    linalg,
    math,
    memref,
    stablehlo,
    tensor,
    tm_tensor,
    vmap,
)
from .boundary import Boundary
from .faults import Raised
from .flattening import Flattening
from .functions import callee_of
from .machine import Call, InternalError, Program, Values, finish, interprets, located

__all__ = ["InternalError", "Interpreter", "interprets"]


class Interpreter:
    """Runs the functions of a module that holds no request for a derivative."""

    @with_deep_stack
    def __init__(self, module: ModuleOp) -> None:
        if not is_linked_and_flat(module) or needs_conversions(module):
            module = module.clone()
            run_passes(module, ["link-prelude", "flatten-modules", "legalize"])
        self._symbols = Symbols(module)
        self._program = Program(self._symbols)

    @with_deep_stack
    def call(self, name: str, arguments: Sequence[Any]) -> list[Any]:
        """Call a function on plain values, as `backend/plain.py` lists them."""
        function = self._symbols.lookup(flat_name(name))
        if not isinstance(function, func.FuncOp):
            raise UsageError(f"there is no function '{name}'")
        self._program.globals.clear()
        self._program.replays.clear()
        try:
            with np.errstate(all="ignore"):
                return self._call(function, arguments)
        except Raised as carrier:
            raise carrier.args[0] from None
        except UnsupportedType as error:
            raise CompileError(function, str(error)) from None
        except TanoakError:
            raise
        except Exception as error:
            raise located(error, function) from error

    def _finish(self, call: Call) -> Values:
        try:
            return finish(call)
        except RunError:
            if self._program.replays:
                replay, self._program.replays = self._program.replays[0], []
                self._finish(replay)
            raise

    def _call(self, function: func.FuncOp, arguments: Values) -> list[Any]:
        signature = signature_of(function)
        inputs, outputs = signature.inputs.data, signature.outputs.data
        callee = callee_of(self._program, function.sym_name.data, function)
        boundary = Boundary(self._symbols)
        values = boundary.enter(arguments, inputs)
        if SIGNATURE in function.attributes:
            flattening = Flattening(self._symbols)
            leaves = self._finish(callee.call(function, flattening.flatten(values, inputs)))
            results = flattening.rebuild(leaves, outputs)
            flattening.write_back()
        else:
            results = self._finish(callee.call(function, values))
        boundary.write_back()
        return boundary.leave(results, outputs)
