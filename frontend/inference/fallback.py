"""Leaves to CPython each operation in the user's code that turns out not to compile."""

import builtins
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial

from ...diagnostics import CompileError
from ..registry import HOOKS, Hook
from ..tree import Value
from .builder import Builder
from .program import Final, NeedsInlining, Outdated, PythonError


def compile_or_call_back(
    b: Builder,
    place: Hashable,
    compile: Callable[[], Value],
    callee: Value,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Value:
    """`compile()`, or else the call in CPython. `place` tells it from all others in its function.

    What a failure has recorded is hard to undo, so the instance is inferred again.
    """
    program, key = b.program, (b.owner, b.inlined, place)
    if program.uncompiled and (error := program.uncompiled.get(key)):
        return HOOKS[Hook.CALL_BACK](b, callee, arguments, keywords, error)
    try:
        return compile()
    except Final:
        raise
    except CompileError as error:
        if isinstance(error, NeedsInlining) and place not in program.never_inlined:
            error.place = error.place or place
            raise
        if isinstance(error, PythonError):
            # CPython decides if the library may be mistaken, or the program expects the error.
            is_expected = issubclass(getattr(builtins, error.kind, Exception), b.catches.handled)
            if not (is_expected or HOOKS[Hook.CPYTHON_ACCEPTS](callee, arguments, keywords)):
                raise
        if program.is_strict or not HOOKS[Hook.CAN_CALL_BACK](b, callee, arguments, keywords):
            raise
        program.uncompiled[key] = CompileError.of(error.diagnostics)
        raise Outdated(b.owner) from None


def call_anyhow(b: Builder, place: Hashable, callee: Value, *arguments: Value) -> Value:
    compile = partial(b.call, callee, *arguments)
    return compile_or_call_back(b, place, compile, callee, arguments, {})
