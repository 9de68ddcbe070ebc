"""The JIT linker: loads object code into this process."""

import ctypes
import threading
import weakref
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache
from itertools import count

import llvmlite.binding as llvm
from llvmlite.binding.orcjit import LLJIT, ResourceTracker

from ..diagnostics import uninterruptible
from .target import host_target, target_machine


class Loaded:
    """Code in memory, which maps each export to its address. Once dropped, it may be unloaded."""

    def __init__(self, addresses: dict[str, int]) -> None:
        self._addresses = addresses

    def __getitem__(self, name: str) -> int:
        return self._addresses[name]


_serial_numbers = count()
_loading = threading.Lock()
_trackers: dict[weakref.ref[Loaded], ResourceTracker] = {}
_dropped: list[weakref.ref[Loaded]] = []
"""The next `load` unloads these. In a finalizer, an interrupt could strand llvmlite's lock."""


@cache
def _process() -> ctypes.CDLL:
    # LLVM calls the first for some math, and the second for 128-bit division.
    for library in ("libm.so.6", "libgcc_s.so.1"):
        with suppress(OSError):
            ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(None)


@cache
def _linker() -> LLJIT:
    _process()
    return llvm.create_lljit_compiler(target_machine(host_target()), use_jit_link=True)


def process_address(name: str) -> int | None:
    """That of the C function which loaded code would call by this name."""
    try:
        return None if "\0" in name else ctypes.cast(_process()[name], ctypes.c_void_p).value
    except (AttributeError, UnicodeError):
        return None


@uninterruptible
def load(objects: Iterable[bytes], exports: Collection[str], imports: Mapping[str, int]) -> Loaded:
    """Link object files against each other, `imports` and the process."""
    builder = llvm.JITLibraryBuilder().add_current_process()
    for code in objects:
        builder.add_object_img(code)
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    with _loading:
        while _dropped:
            _trackers.pop(_dropped.pop()).close()
        tracker = builder.link(_linker(), f"tanoak{next(_serial_numbers)}")
        loaded = Loaded({name: tracker[name] for name in exports})
        _trackers[weakref.ref(loaded, _dropped.append)] = tracker
    return loaded
