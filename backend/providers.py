"""Finds the Cython and Python functions that stand for external ones in this process."""

import ctypes
import pkgutil
import re
import struct
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ..diagnostics import uninterruptible
from . import blas_threads, numpy_api

ADDRESS = "P"
"""Other words are spelt as in `struct`, too."""

_C_TYPES = {
    "void": "",
    "char": "b",
    "short": "h",
    "int": "i",
    "long": "l",
    "Py_ssize_t": "l",
    "float": "f",
    "double": "d",
    "long double": "g",
    "__pyx_t_double_complex": "dd",
}


class Capsule(NamedTuple):
    """A function that a Cython module exports, such as `scipy.linalg.cython_lapack.dgetrf`."""

    name: str
    arguments: str
    results: str

    @property
    def uses_blas(self) -> bool:
        return self.name.rpartition(".")[0] in blas_threads.MODULES

    def address(self) -> int:
        """That of the overload with this signature. Raises `LookupError` if there is none."""
        module, _, function = self.name.rpartition(".")
        overload = re.compile(rf"(__pyx_fuse_[0-9_]+)?{re.escape(function)}")
        exports = getattr(_resolve(module), "__pyx_capi__", {})
        if self.uses_blas:
            blas_threads.find_accessors(_resolve(module).__file__)
        capsules = [each for key, each in exports.items() if overload.fullmatch(key)]
        for capsule in capsules:
            if _words_of(signature := _capsule_name(capsule)) == (self.results, self.arguments):
                return _capsule_pointer(capsule, signature)
        if not capsules:
            raise LookupError(f"'{module}' exports no C function '{function}'")
        signatures = " or ".join(f"'{_capsule_name(each).decode()}'" for each in capsules)
        raise LookupError(f"these types do not fit '{self.name}', which is {signatures}")


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _words_of(signature: bytes) -> tuple[str, str]:
    """The results and the arguments of a C signature such as `double (int *, double)`."""

    def words(type: str) -> str:
        if "*" in type:
            return ADDRESS
        type = type.strip().removesuffix(" __pyx_skip_dispatch")
        # SciPy's BLAS and LAPACK have their own names for `float` and `double`.
        if alias := re.fullmatch(r"__pyx_t_\w+cython_(blas|lapack)_([sd])", type):
            return {"s": "f", "d": "d"}[alias[2]]
        return _C_TYPES.get(type, "?")

    result, _, parameters = signature.decode().removesuffix(")").partition("(")
    return words(result), "".join(map(words, parameters.split(",")))


class ArrayParameter(NamedTuple):
    dtype: np.dtype[Any]
    rank: int
    is_written: bool


class Link(IntEnum):
    """The positions in the table of addresses by which compiled code calls a Python function."""

    CALLABLE = 0
    ARRAY_CLASS = 1
    NEW_ARRAY = 2
    PACK = 3
    DTYPES = 4
    """From here on there is one for each parameter, of which those of arrays are used."""


class PythonFunction(NamedTuple):
    """A function such as `scipy.fft:dct`, which takes numbers and NumPy arrays."""

    name: str
    parameters: tuple[ArrayParameter | str, ...]
    results: str

    @property
    def result_size(self) -> int:
        return struct.calcsize(self.results)

    def address(self) -> int:
        """That of its table of `Link`s, which is never freed."""
        return ctypes.addressof(_tables.get(self) or _tables.setdefault(self, self._table()))

    def resolved(self) -> Callable[..., Any]:
        """The function. If it has results, this gives the bytes of a C struct of them."""
        function, pack = _resolve(self.name), struct.Struct(self.results).pack
        if len(self.results) == 1:
            return lambda *arguments: pack(function(*arguments))
        return (lambda *arguments: pack(*function(*arguments))) if self.results else function

    def _table(self) -> "ctypes.Array[ctypes.py_object[Any]]":
        dtypes = [getattr(each, "dtype", None) for each in self.parameters]
        objects = [_resolve(self.name), np.ndarray, None, struct.Struct(self.results).pack, *dtypes]
        table = (ctypes.py_object * len(objects))(*objects)
        words = (ctypes.c_void_p * len(objects)).from_buffer(table)
        words[Link.NEW_ARRAY] = numpy_api.address_of("PyArray_NewFromDescr")
        return table


_tables: "dict[PythonFunction, ctypes.Array[ctypes.py_object[Any]]]" = {}


@uninterruptible
def _resolve(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise LookupError(f"cannot import '{name}': {error}") from None


Provider = Capsule | PythonFunction

FIND_GEMM = PythonFunction(f"{__name__}:find_gemm", ("q",), "Q")
FIND_GEMM_SYMBOL = "tanoak.find_gemm"


def find_gemm(float_size: int) -> int:
    """The address of BLAS's product for floats of this size."""
    name = f"scipy.linalg.cython_blas.{'s' if float_size == 4 else 'd'}gemm"
    return Capsule(name, 13 * ADDRESS, "").address()
