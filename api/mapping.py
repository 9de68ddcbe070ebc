"""The public `vmap`."""

from collections.abc import Callable
from functools import partial
from typing import Any, overload

from ..diagnostics import UsageError
from ..frontend.mapping import Vmap
from ..frontend.markers import intrinsic
from .dispatch import apply_transform
from .wrappers import Compiled, IrFunction


@overload
def vmap(
    f: Callable[..., Any],
    in_axes: Any = 0,
    out_axes: Any = 0,
    fastmath: bool = False,
    strict: bool = False,
) -> Compiled[..., Any]: ...
@overload
def vmap(
    *, in_axes: Any = 0, out_axes: Any = 0, fastmath: bool = False, strict: bool = False
) -> Callable[[Callable[..., Any]], Compiled[..., Any]]: ...
@intrinsic
def vmap(
    f: Callable[..., Any] | None = None,
    in_axes: Any = 0,
    out_axes: Any = 0,
    fastmath: bool = False,
    strict: bool = False,
) -> Any:
    """A function that calls `f` on each example of a batch, and stacks the results.

    A batch is an array, a list, or a tuple, dict or record of those. `in_axes` and `out_axes` say
    which axis counts the examples: an int, None for none, or a tuple, dict or record of those.
    """
    transform = Vmap.of(in_axes, out_axes, strict)
    mapped = partial(_mapped, transform, fastmath)
    return mapped if f is None else mapped(f)


def _mapped(transform: Vmap, fastmath: bool, f: Callable[..., Any]) -> Any:
    if isinstance(f, IrFunction):
        raise UsageError("vmap takes a Python function; to map a loaded one, write a fn.vmap")
    return apply_transform(transform, f, fastmath=fastmath)
