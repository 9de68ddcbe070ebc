"""Calls hand-written core form as machine code, word by word, and fails on any leak."""

import ctypes
import signal
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest
from running import module_of
from tanoak.backend import layout
from tanoak.backend.native import compile_module
from tanoak.backend.state import acquire_state, release_state
from tanoak.diagnostics.stack import with_deep_stack
from tanoak.dialects import core
from tanoak.passes.pipeline import run_passes
from xdsl.dialects.builtin import Float80Type, f32, f64, i64

DTYPES = {"f32": np.float32, "f64": np.float64, "f80": np.longdouble, "i1": np.bool_}
DTYPES |= {"i7": np.int8, "i8": np.int8, "i32": np.int32}
_ELEMENTS = {"f": f32, "d": f64, "g": Float80Type(), "l": i64}


@with_deep_stack
def library_of(source, fast_math=False):
    module = module_of(source)
    run_passes(module, ["place-refcounts"])
    module.verify()
    return compile_module(module, fast_math)


@contextmanager
def interrupted_soon():
    """Act as Ctrl-C would once the body is under way, and expect the body to stop."""
    former = signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, former)


@cache
def _descriptor(words):
    """The cache keeps it alive."""
    return np.array(words, np.int64)


def _immortal(array):
    words = layout.descriptor_words(
        core.Layout.scalar(_ELEMENTS[array.dtype.char]), layout.Kind.ARRAY
    )
    return np.array([0, _descriptor(words).ctypes.data, array.size, array.ctypes.data])


def call(library, name, *arguments):
    """A NumPy array stands for a ref. Only numbers come back."""
    entry, state = library.entries[name], acquire_state()
    frame = ctypes.create_string_buffer(entry.frame_size + 8)
    types = (*entry.inputs, *entry.outputs)
    cells = [
        np.frombuffer(frame, DTYPES.get(type, np.int64), 1, offset)
        for type, offset in zip(types, entry.offsets, strict=True)
    ]
    objects = {n: _immortal(a) for n, a in enumerate(arguments) if isinstance(a, np.ndarray)}
    assert len(arguments) == len(entry.inputs)
    for n, argument in enumerate(arguments):
        cells[n][0] = objects[n].ctypes.data if n in objects else argument
    try:
        if library.function(name)(state.address, ctypes.addressof(frame)):
            raise library.error(state)
    finally:
        library.check_for_leaks(name, state)
        release_state(state)
    results = [cell[0] for cell in cells[len(arguments) :]]
    return results[0] if len(results) == 1 else results
