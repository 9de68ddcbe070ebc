"""Lets handlers and routines call LAPACK, SciPy and other code outside the program."""

from collections.abc import Sequence

import numpy as np

from ..frontend import steps
from ..frontend.externals import External
from ..frontend.inference.builder import Builder, constant
from ..frontend.inference.coercion import convert, fitted
from ..frontend.registry import builtin
from ..frontend.tree import Value
from ..frontend.types import INT, Array, Scalar, String
from .numpy.routines import arrays


def call_external(b: Builder, function: External, *arguments: Value) -> Value:
    """It gives None, a number or a tuple. The arrays that it writes must be the caller's own.

    A complex number goes as two floats, and a letter as a byte.
    """
    words = [word for each in arguments for word in _words(b, function, each)]
    step = b.perform(steps.CallExternal(function, words))
    step.results = [Value(Scalar(dtype), step=step) for dtype in function.results]
    for target in (words[position] for position in function.writes):
        if target.fresh:
            b.writes += 1
        else:
            b.record_write(target)
    if len(step.results) > 1:
        return b.tuple(step.results)
    return step.results[0] if step.results else constant(None)


@builtin(arrays.fill_in_python)
def _(b: Builder, name: Value, *arguments: Value) -> None:
    types = (each.type for each in arguments if isinstance(each.type, Array))
    symbol = "_".join(["tanoak", name.constant, *(f"{t.rank}d_{t.dtype.name}" for t in types)])
    callee = f"tanoak.library.callees:{name.constant}"
    call_external(b, External(symbol, python=callee, writes=(0,)), *arguments)


def _words(b: Builder, function: External, argument: Value) -> Sequence[Value]:
    if isinstance(argument.type, String):
        code = constant(ord(argument.constant)) if argument.is_constant else b.call(ord, argument)
        return [convert(b, code, Scalar(np.dtype(np.int8)))]
    if argument.type == INT and function.is_fortran:
        return [fitted(b, argument, Scalar(np.dtype(np.int32)))]
    if isinstance(argument.type, Scalar) and argument.type.kind == "c":
        return [b.emit(steps.Get(argument, at), argument.type.real) for at in (0, 1)]
    return [argument]
