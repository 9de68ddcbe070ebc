"""Routines of the library reach outside code through `call_external`."""

import numpy as np
import tanoak
from running import run
from tanoak.frontend.externals import External
from tanoak.frontend.registry import builtin
from tanoak.library.externals import call_external

SCALE = External("dscal_", "scipy.linalg.cython_blas.dscal", writes=(2,), is_fortran=True)
COPY = External("copy", python="numpy:copyto", writes=(0,))


def scale(count, factor, x, step): ...
def copy(target, source): ...


builtin(scale)(lambda b, *arguments: call_external(b, SCALE, *arguments))
builtin(copy)(lambda b, *arguments: call_external(b, COPY, *arguments))


def reversed_and_scaled(x, factor):
    y = np.zeros(len(x))
    copy(y, x[::-1])
    before = y + 1
    scale(len(y), factor, y, 1)
    return before + y


def test_a_routine_sees_what_an_external_function_writes():
    compiled, x = tanoak.jit(reversed_and_scaled), np.array([1.0, 2.0])
    assert compiled(x, 10.0).tolist() == [23, 12]
    assert run(compiled.ir(x, 10.0), "reversed_and_scaled", x, 10.0, []).tolist() == [23, 12]
