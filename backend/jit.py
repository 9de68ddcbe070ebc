"""Loads object code into this process."""

import ctypes
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from itertools import count

import llvmlite.binding as llvm
from llvmlite.binding.orcjit import LLJIT, ResourceTracker

from .target import host_target, target_machine

_serial_numbers = count()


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


def process_defines(name: str) -> bool:
    """Whether loaded code could call a C function of this name."""
    try:
        return "\0" not in name and _process()[name] is not None
    except (AttributeError, UnicodeError):
        return False


def load(code: bytes, exports: Iterable[str], imports: Mapping[str, int]) -> ResourceTracker:
    """Link against `imports` and the process. The result maps each export to its address.

    The code is unloaded when the result is dropped.
    """
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    return builder.link(_linker(), f"tanoak{next(_serial_numbers)}")
