"""Sees the CPU arrays of PyTorch and JAX as NumPy arrays, without a copy.

Neither package is imported here. If one of its arrays is at hand, the user has imported it.
"""

import sys
from functools import lru_cache
from typing import Any

import numpy as np

from ..diagnostics import UsageError
from .types import DTYPES

_BASES = ("torch", "Tensor"), ("jax", "Array"), ("jax.core", "Tracer")


@lru_cache(maxsize=1024)
def framework_of(cls: type) -> str | None:
    """The package whose array class this is, or None."""
    for module, name in _BASES:
        base = getattr(sys.modules.get(module), name, None)
        if isinstance(base, type) and issubclass(cls, base):
            return module.partition(".")[0]
    return None


def as_numpy(value: Any) -> Any:
    """A view of a framework's array, and any other value itself. Raises `UsageError`."""
    if (framework := framework_of(type(value))) is None:
        return value
    return _view_of_tensor(value) if framework == "torch" else _view_of_jax_array(value)


def note_write(value: Any) -> None:
    """Tell autograd that a tensor has changed, so that it refuses to use what it saved of it."""
    if framework_of(type(value)) == "torch" and not value.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(value)


def _view_of_tensor(tensor: Any) -> np.ndarray:
    torch = sys.modules["torch"]
    if not tensor.is_cpu:
        raise UsageError(f"this tensor is on the device '{tensor.device}'; move it with .cpu()")
    if tensor.layout is not torch.strided:
        raise UsageError(f"this tensor is {tensor.layout}; convert it with .to_dense()")
    is_dual = torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
    if is_dual or (tensor.requires_grad and torch.is_grad_enabled()):
        raise UsageError(
            f"this tensor {'has a tangent' if is_dual else 'requires grad'}, and PyTorch cannot "
            "follow it into compiled code; make it an argument of tanoak.to_torch(f), or detach it"
        )
    try:
        view = tensor.numpy(force=True)
    except TypeError:  # NumPy has no such dtype.
        view = None
    except RuntimeError:
        raise UsageError(
            "this tensor has no memory of its own, as under torch.func; use tanoak.to_torch(f)"
        ) from None
    if view is None or view.dtype not in DTYPES:
        raise UsageError(f"a tensor of {tensor.dtype} cannot be compiled; convert it with .float()")
    if tensor.is_conj() or tensor.is_neg():
        view.flags.writeable = False  # It is a copy, so a write would be lost.
    return view


def _view_of_jax_array(array: Any) -> np.ndarray:
    if isinstance(array, sys.modules["jax"].core.Tracer):
        raise UsageError("JAX is tracing this array; make it an argument of tanoak.to_jax(f)")
    if not isinstance(array.dtype, np.dtype) or array.dtype not in DTYPES:
        raise UsageError(
            f"a JAX array of {array.dtype} cannot be compiled; convert it with .astype(float)"
        )
    if array.is_deleted():
        raise UsageError("this JAX array has been deleted or donated")
    if others := {device.platform for device in array.devices()} - {"cpu"}:
        raise UsageError(f"this JAX array is on a {min(others)}; copy it with jax.device_get")
    return np.asarray(array)  # It is read-only.
