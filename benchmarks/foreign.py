"""Compiles the peers: C, JAX, and C++ that calls Enzyme. All get fast math and this CPU."""

import ctypes
import os
import subprocess
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import numpy as np

_CLANG_FLAGS = (
    *("-ffast-math", "-ffp-contract=fast", "-funsafe-math-optimizations", "-fapprox-func"),
    *("-mreassociate", "-freciprocal-math", "-fno-signed-zeros", "-ffinite-math-only"),
    *("-menable-no-infs", "-menable-no-nans", "-vectorize-loops", "-vectorize-slp"),
    "-funroll-loops",
)
"""What `-O3 -ffast-math` means to `clang -cc1`, which is what Enzyme's wheel runs."""

_ENZYME_HEADER = """
extern int enzyme_const, enzyme_dup;
template <class... Arguments> void __enzyme_autodiff(void *, Arguments...);
"""


def c_library(source: Path, **macros: object) -> ctypes.CDLL:
    compiler = os.environ.get("CC", "cc")
    flags = ["-O3", "-march=native", "-ffast-math", "-fPIC", *_definitions(macros)]
    with TemporaryDirectory() as folder:
        compiled, library = f"{folder}/peer.o", f"{folder}/peer.so"
        subprocess.run([compiler, *flags, "-c", source, "-o", compiled], check=True)
        # Linking with -ffast-math would turn subnormals off for the whole process.
        subprocess.run([compiler, "-shared", compiled, "-lm", "-o", library], check=True)
        return ctypes.CDLL(library)


@cache
def configured_jax() -> ModuleType:
    """With 64-bit floats, and computing on the caller's thread."""
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    return jax


def jax_call(function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """The compiled call, which waits for its result. Arguments given to it come last."""
    jax = configured_jax()
    compiled, placed = jax.jit(function), jax.device_put(arguments)
    return lambda *more: jax.block_until_ready(compiled(*placed, *more))


def enzyme_call(
    source: Path, name: str, outputs: Sequence[np.ndarray], *inputs: np.ndarray, **macros: object
) -> Callable[..., Any]:
    """`name` takes pointers to arrays shaped like `outputs`, then pointers to the inputs."""
    jax = configured_jax()
    from enzyme_ad.jax import cpp_call
    from llvmlite.binding import get_host_cpu_name

    entry = f"template <class... T> void f(T &...arrays) {{ {name}((void *)&arrays...); }}"
    settings = {
        "out_shapes": [jax.core.ShapedArray(each.shape, each.dtype) for each in outputs],
        "source": _ENZYME_HEADER + source.read_text() + entry,
        "argv": ("-target-cpu", get_host_cpu_name(), *_CLANG_FLAGS, *_definitions(macros)),
    }
    return jax_call(lambda *arrays: cpp_call(*arrays, **settings), *inputs)


def keep_freed_memory() -> None:
    """Otherwise glibc gives back the tape after each call, which slows Enzyme severalfold."""
    trim_threshold, mmap_max = -1, -4
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_max, 0)


def _definitions(macros: dict[str, object]) -> list[str]:
    return [f"-D{name}={value}" for name, value in macros.items()]
