"""Compiled functions as layers of PyTorch and JAX. Each package is imported only on demand."""

from collections.abc import Callable
from typing import Any


def to_torch(f: Callable[..., Any]) -> Callable[..., Any]:
    """The compiled `f` as a function of tensors, which autograd and `torch.func` can follow."""
    from .torch_layer import layer

    return layer(f)


def to_jax(f: Callable[..., Any], shapes: Any = None) -> Callable[..., Any]:
    """The compiled `f` as a function of JAX arrays, also under `jit`, `vmap` and derivatives.

    `shapes` is like the result, with a `jax.ShapeDtypeStruct` for each array, or is a function
    from the arguments to that. Without it, JAX's tracing may cost a trial call of `f`.
    """
    from .jax_layer import layer

    return layer(f, shapes)
