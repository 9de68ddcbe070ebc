"""What compiled code needs to hold SciPy's BLAS to one thread while it calls it.

BLAS's own workers would spin beside ours after each call, and change its rounding by their number.
That number is one setting for the whole process, so the first caller lowers it and the last one
restores it.
"""

import ctypes
import os
from ctypes import c_int32, c_int64, c_void_p

SYMBOL = "tanoak.blas_threads"
MODULES = ("scipy.linalg.cython_blas", "scipy.linalg.cython_lapack")

_ACCESSORS = (
    *(
        (f"{prefix}_get_num_threads", f"{prefix}_set_num_threads")
        for prefix in ("scipy_openblas", "openblas", "flexiblas")
    ),
    ("MKL_Get_Max_Threads", "MKL_Set_Num_Threads"),
)


class BlasThreads(ctypes.Structure):
    _fields_ = (
        ("get", c_void_p),  # `int get(void)`, or null for a BLAS that has no such setting.
        ("set", c_void_p),  # `void set(int)`.
        ("lock", c_int64),
        ("callers", c_int64),
        ("former", c_int32),
    )


setting = BlasThreads()


def find_accessors(extension: str) -> None:
    """Look for them in the libraries that an extension module of SciPy is linked with."""
    library = ctypes.CDLL(extension)
    for getter, setter in _ACCESSORS:
        if hasattr(library, getter) and not setting.get:
            setting.set = ctypes.cast(library[setter], c_void_p)
            setting.get = ctypes.cast(library[getter], c_void_p)


def _forget_callers() -> None:
    """The threads that were in BLAS do not exist in the child of a fork."""
    if setting.callers and setting.former > 1:
        ctypes.CFUNCTYPE(None, c_int32)(setting.set)(setting.former)
    setting.lock = setting.callers = 0


os.register_at_fork(after_in_child=_forget_callers)
