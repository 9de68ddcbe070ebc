"""Compiles the converter, or finds it in the cache, and links it to this process."""

import ctypes
import sys
import sysconfig
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...backend import jit, numpy_api, prebuilt
from ...backend.background import in_background
from ...backend.cache import cached
from ...backend.target import host_target, tidied_object_code
from ...diagnostics import uninterruptible
from ...frontend.markers import unbound
from .marshallers import ALREADY_WRITTEN, GRAPH_WRITTEN, Cycle, Mismatch
from .stand_ins import StandIns, require_apart

KEY = ("converter",)

FAULTED = object()
"""What `call_function` gives when the function ends with an error."""

_OBJECTS: dict[str, object] = {
    "ALREADY_WRITTEN": ALREADY_WRITTEN,
    "GRAPH_WRITTEN": GRAPH_WRITTEN,
    "FAULTED": FAULTED,
    "NONE": None,
    "UNBOUND": unbound,
    "NO_ARGUMENTS": (),
    "RESOLVE": "resolve",
    "RESTORE": "restore",
    "ABANDONS": "abandons",
    "KEEP_APART": "keep_apart",
    "ORIGINAL_OF": "original_of",
    "INSTANCE_DICT": sys.intern("__dict__"),
    "TO_BYTES": sys.intern("tobytes"),
    "ELLIPSIS": ...,
    "REQUIRE_APART": require_apart,
    "AttributeError": AttributeError,
    "Cycle": Cycle,
    "Mismatch": Mismatch,
    "StandIns": StandIns,
    "NumpyArray": np.ndarray,
    "NumpyFloat64": np.float64,
}
_CONSTRUCTORS = {"object_new": object, "tuple_new": tuple}
_TP_NEW = 65
_FAST_CALL = 0x80

_Address, _Object = ctypes.c_void_p, ctypes.py_object


_ALLOCATORS = ("handler_malloc", "handler_calloc", "handler_realloc", "handler_free")


class _MemoryHandler(ctypes.Structure):
    """NumPy's `PyDataMem_Handler`, for the routines of `handover.py`."""

    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        ("context", _Address),
        ("allocators", _Address * len(_ALLOCATORS)),
        ("capsule_name", ctypes.c_char * 16),
    )

    def capsule(self) -> object:
        ctypes.pythonapi.Py_IncRef(_Object(self))  # At exit, arrays may outlive this module.
        new_capsule = ctypes.PYFUNCTYPE(_Object, _Address, _Address, _Address)
        start = ctypes.addressof(self)
        name = start + _MemoryHandler.capsule_name.offset
        return new_capsule(("PyCapsule_New", ctypes.pythonapi))(start, name, None)


_handler = _MemoryHandler(b"tanoak", 1, capsule_name=b"mem_handler")
_OBJECTS["MEMORY_HANDLER"] = _handler.capsule()


class _MethodDefinition(ctypes.Structure):
    """CPython's `PyMethodDef`. A built-in function is called in a tenth of the time of `ctypes`."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", _Address),
        ("flags", ctypes.c_int),
        ("docstring", ctypes.c_char_p),
    )

    def bound_to(self, first: object) -> Callable[..., Any]:
        """A built-in function, whose routine gets `first`, its arguments and their number."""
        new = ctypes.PYFUNCTYPE(_Object, _Address, _Object, _Address)
        return new(("PyCFunction_NewEx", ctypes.pythonapi))(ctypes.addressof(self), first, None)


class Converter(NamedTuple):
    """The routines of `calling.py` and `shortcuts.py`."""

    call_function: _MethodDefinition
    hold_value: _MethodDefinition
    build_value: _MethodDefinition
    give_expected: _MethodDefinition
    bytes_of: _MethodDefinition
    copy_elements: _MethodDefinition
    code: object


_ENTRY_POINTS = Converter._fields[:-1]


_linking = threading.Lock()


def converter() -> Converter:
    with _linking:
        return _link()


def prepare_converter() -> None:
    """Start compiling the converter in the background, since LLVM needs no GIL."""
    if not _link.cache_info().currsize:
        in_background(converter)  # If it fails, the call that needs it will say why.


@cache
@uninterruptible
def _link() -> Converter:
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise RuntimeError("Tanoak does not support free-threaded builds of Python")
    code, imports = prebuilt.entries(host_target()).get(KEY) or cached(KEY, compile_converter)
    addresses = {name: _address_of(name) for name in imports}
    loaded = jit.load([code], [*_ENTRY_POINTS, *_ALLOCATORS], addresses)
    _handler.allocators[:] = [loaded[name] for name in _ALLOCATORS]
    methods = [_MethodDefinition(name.encode(), loaded[name], _FAST_CALL) for name in _ENTRY_POINTS]
    ctypes.pythonapi.Py_IncRef(_Object(methods))  # At exit, functions may outlive this module.
    return Converter._make([*methods, loaded])


def compile_converter() -> tuple[bytes, list[str]]:
    from . import handover
    from .assembling import assemble
    from .calling import build_value, call_function, hold_value
    from .shortcuts import bytes_of, copy_elements, give_expected

    allocators = (getattr(handover, name) for name in _ALLOCATORS)
    entry_points = call_function, hold_value, build_value, give_expected, bytes_of, copy_elements
    text, imports = assemble([*entry_points, *allocators])
    return tidied_object_code(text), imports


def _address_of(name: str) -> int:
    if name in _OBJECTS:
        return id(_OBJECTS[name])
    if name in _CONSTRUCTORS:
        get_slot = ctypes.PYFUNCTYPE(_Address, _Object, ctypes.c_int)
        return get_slot(("PyType_GetSlot", ctypes.pythonapi))(_CONSTRUCTORS[name], _TP_NEW)
    if name in numpy_api.POSITIONS:
        return numpy_api.address_of(name)
    return ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, name))
