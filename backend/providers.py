"""Finds the Cython and Python functions that stand for external ones in this process."""

import ctypes
import pkgutil
import re
import struct
import traceback
from collections.abc import Callable
from functools import cache
from itertools import accumulate
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ..diagnostics import uninterruptible
from . import blas_threads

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


class PythonFunction(NamedTuple):
    """A function such as `scipy.fft:dct`, which takes numbers and NumPy arrays."""

    name: str
    parameters: tuple[ArrayParameter | str, ...]
    results: str

    def address(self) -> int:
        """That of a Python object which is called with a frame, and is never freed."""
        return id(self.on_frame())

    @cache  # noqa: B019  (Compiled code holds the result's address.)
    def on_frame(self) -> Callable[[memoryview], None]:
        """A *frame* is a C struct of the arguments, expanded. The results replace them."""
        function, results = _resolve(self.name), struct.Struct(self.results)
        words = [
            2 * ADDRESS + (1 + 2 * each.rank) * "q" if isinstance(each, ArrayParameter) else each
            for each in self.parameters
        ]
        unpack = struct.Struct("".join(words)).unpack_from
        readers = list(map(_reader, self.parameters, accumulate(map(len, words), initial=0)))

        def call(frame: memoryview) -> None:
            words = unpack(frame)
            try:
                returned = function(*[read(words) for read in readers])
            except BaseException as error:
                traceback.clear_frames(error.__traceback__)  # They may hold views of freed memory.
                raise
            if self.results:
                results.pack_into(frame, 0, *([returned] if len(self.results) == 1 else returned))

        return call


_MEMORY = memoryview((ctypes.c_char * 2**62).from_address(1)).cast("B")
"""All addresses but 0, which NumPy takes for no buffer. A view of it is the cheapest to make."""


def _reader(parameter: ArrayParameter | str, first: int) -> Callable[[tuple[int, ...]], Any]:
    """What makes an argument of the words of a frame, from the `first` on."""
    if not isinstance(parameter, ArrayParameter):
        return itemgetter(first)
    dtype, rank, is_written = parameter
    size, memory = dtype.itemsize, _MEMORY if is_written else _MEMORY.toreadonly()
    sizes, strides = (slice(start, start + rank) for start in (first + 3, first + 3 + rank))

    def view(words: tuple[int, ...]) -> Any:
        address = words[first + 1] + words[first + 2] * size
        steps = [stride * size for stride in words[strides]]
        return np.ndarray(words[sizes], dtype, memory, (address or 1) - 1, steps)

    return view


@uninterruptible
def _resolve(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise LookupError(f"cannot import '{name}': {error}") from None


Provider = Capsule | PythonFunction

FIND_GEMM = "tanoak.find_gemm"
"""The symbol by which the runtime calls `find_gemm`."""


def find_gemm(frame: memoryview) -> None:
    """Replace the size of a float, in a frame, by the address of BLAS's product for that type."""
    name = f"scipy.linalg.cython_blas.{'s' if frame.cast('q')[0] == 4 else 'd'}gemm"
    frame.cast("Q")[0] = Capsule(name, 13 * ADDRESS, "").address()
