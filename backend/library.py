"""Compiled code, ready to call or to pickle. Loading it imports neither xDSL nor the compiler."""

import ctypes
import struct
import threading
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from ..diagnostics import Diagnostic, Note, Position, run_error, uninterruptible
from . import blas_threads
from .jit import Loaded, load
from .providers import FIND_GEMM, FIND_GEMM_SYMBOL, Provider
from .state import State, Status, poll_with

_ENTRY_POINT = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p)

MOST_REPEATS = 1 << 23
TOO_SHARED = (
    "shared parts of a value occur millions of times, and each occurrence needs its own derivative"
)

FAULTS = {
    Status.OUT_OF_MEMORY: ("MemoryError", "out of memory"),
    Status.NEGATIVE_LENGTH: ("ValueError", "a size is negative"),
    Status.SHAPES_DIFFER: (
        "ValueError",
        "a direction or seed has other constructors or sizes than its value",
    ),
    Status.TOO_SHARED: ("MemoryError", TOO_SHARED),
    Status.PAUSED: ("ValueError", "the call has paused, and only 'pullback' can resume one"),
}


class EntryPoint(NamedTuple):
    """How to call a public function. Types are spelt as in the IR."""

    symbol: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    offsets: tuple[int, ...]
    """Where the frame holds each input, then each output."""
    frame_size: int
    signature: str


class Site(NamedTuple):
    """A place at which a call may fail, and for a check, what to say."""

    positions: tuple[Position, ...] = ()
    """The op's position, then those of the calls that it was inlined through."""
    kind: str = ""
    message: str = ""
    floats: tuple[bool, ...] = ()
    """For each value in the message, whether it is a float."""


class RuntimeUnit(NamedTuple):
    """A part of the runtime. A process loads it once, and keeps it."""

    name: str
    object_code: bytes
    exports: tuple[str, ...]


_loading_runtime = threading.Lock()
_runtime: dict[str, Loaded] = {}
_runtime_symbols = {
    FIND_GEMM_SYMBOL: FIND_GEMM.address(),
    blas_threads.SYMBOL: ctypes.addressof(blas_threads.setting),
}


@uninterruptible
def _load_runtime(units: Iterable[RuntimeUnit]) -> dict[str, int]:
    """Each link has a fixed cost, so the units that are new to the process go in one."""
    with _loading_runtime:
        if new := [unit for unit in units if unit.name not in _runtime]:
            exports = [name for unit in new for name in unit.exports]
            loaded = load([unit.object_code for unit in new], exports, _runtime_symbols)
            _runtime_symbols.update((name, loaded[name]) for name in exports)
            _runtime.update((unit.name, loaded) for unit in new)
            poll_with(_runtime_symbols["tanoak.run_signal_handlers"])
        return dict(_runtime_symbols)


@dataclass(frozen=True, eq=False)
class Library:
    """A compiled module. Its code is loaded on first use, and unloaded after it is dropped."""

    object_code: bytes = field(repr=False)
    runtime: tuple[RuntimeUnit, ...] = field(repr=False)
    """The units that it calls, each after those that it calls in turn."""
    providers: dict[Provider, str]
    """The symbol by which it calls each function of a Python package."""
    entries: dict[str, EntryPoint]
    sites: tuple[Site, ...] = field(repr=False)
    llvm: str = field(repr=False)
    """The text that it was compiled from, before optimisation."""
    memory_guess: str = ""
    """If given, the kind of fault for want of memory, in a call that can still be made again."""

    def __reduce__(self) -> tuple[object, ...]:
        return Library, tuple(getattr(self, each.name) for each in fields(self))

    def _loaded(self) -> Loaded:
        if "_code" not in vars(self):
            symbols = [entry.symbol for entry in self.entries.values()]
            provided = {symbol: each.address() for each, symbol in self.providers.items()}
            loaded = load([self.object_code], symbols, _load_runtime(self.runtime) | provided)
            vars(self).setdefault("_code", loaded)
        return vars(self)["_code"]

    def runtime_address(self, routine: str) -> int:
        self._loaded()
        return _runtime_symbols[f"tanoak.{routine}"]

    def address(self, name: str) -> int:
        """Where a function's entry point lies, for as long as this library is kept."""
        return self._loaded()[self.entries[name].symbol]

    def function(self, name: str) -> Callable[[int, int], int]:
        """Takes the addresses of a state and a frame, and gives a `Status`."""
        function: Any = _ENTRY_POINT(self.address(name))
        function.library = self
        return function

    def error(self, state: State) -> BaseException:
        """The exception for a call that failed."""
        if state.status in (Status.INTERRUPTED, Status.RAISED):
            return _take_exception(state)
        site = self.sites[state.site]
        if state.status == Status.CHECK_FAILED:
            formats = "".join("d" if is_float else "q" for is_float in site.floats)
            kind, message = (
                site.kind,
                site.message.format(*struct.unpack_from(formats, state.values)),
            )
        else:
            kind, message = FAULTS[Status(state.status)]
            if state.status == Status.OUT_OF_MEMORY and not state.committed:
                kind = self.memory_guess or kind
        place, *callers = site.positions or [None]
        error = run_error(kind, place, message)
        error.printed = max(state.prints, state.printed)
        notes = (Note(caller, "called from here") for caller in callers)
        error.diagnostics = (Diagnostic.at(place, message, *notes),)
        return error

    def live_allocations(self, name: str, state: State, frame: int) -> int:
        """Release the results of a call that succeeded, and count what is still allocated."""
        entry = self.entries[name]
        address = self.runtime_address("release_result")
        release = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(address)
        for offset, type in zip(entry.offsets[len(entry.inputs) :], entry.outputs, strict=True):
            if type.startswith("!core."):
                release(state.address, ctypes.c_void_p.from_address(frame + offset))
        if state.suspects:
            collect = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)
            collect(self.runtime_address("collect"))(state.address, 0)
        return state.live_allocations()

    def check_for_leaks(self, name: str, state: State) -> None:
        """Raise unless the call that just ended, and whose results are read, leaves nothing."""
        if state.status or state.hides_counts():
            # What these calls leave is never counted down, but taken back at once.
            state.return_memory()
            leaked = state.held_bytes and f"{state.held_bytes} bytes"
        else:
            count = self.live_allocations(name, state, state.frame)
            leaked = count and f"{count} objects"
        if leaked:
            raise AssertionError(f"a call of '@{name}' leaked {leaked}")


def _take_exception(state: State) -> BaseException:
    """What a signal handler or an external Python function raised during the call."""
    restore = ctypes.PYFUNCTYPE(None, *3 * [ctypes.c_void_p])(("PyErr_Restore", ctypes.pythonapi))
    try:
        restore(*state.exception)
    except BaseException as exception:
        traceback.clear_frames(exception.__traceback__)  # They may hold views of freed memory.
        return exception
    return KeyboardInterrupt()
