"""The addresses of NumPy's C functions in this process."""

import ctypes

import numpy as np

POSITIONS = {"PyArray_NewFromDescr": 94, "PyArray_SetBaseObject": 282}
"""In NumPy's table of C functions."""


def address_of(name: str) -> int:
    unwrap = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_void_p)
    capsule = getattr(np, "_core").multiarray._ARRAY_API  # noqa: B009
    return unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, None)[POSITIONS[name]]
