"""Native derivatives of programs over structs and algebraic data types.

Each name is imported when it is first used, so `import tanoak` costs little.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .diagnostics import uninterruptible

if TYPE_CHECKING:
    from .api.controls import Derivative, Tangent, checkpoint, prange, rule, stop_gradient
    from .api.layers import to_jax, to_torch
    from .api.loading import load
    from .api.mapping import vmap
    from .api.transforms import (
        grad,
        hessian,
        jacobian,
        jit,
        jvp,
        pack,
        pullback,
        value_and_grad,
        vjp,
    )
    from .api.trees import move, ravel, tree_map, zero
    from .diagnostics import CompileError, find_nans, report_passes
    from .frontend.markers import nodiff
    from .frontend.registry import replaces

__all__ = [
    "CompileError",
    "Derivative",
    "Tangent",
    "checkpoint",
    "find_nans",
    "grad",
    "hessian",
    "jacobian",
    "jit",
    "jvp",
    "load",
    "move",
    "nodiff",
    "pack",
    "prange",
    "pullback",
    "ravel",
    "replaces",
    "report_passes",
    "rule",
    "stop_gradient",
    "to_jax",
    "to_torch",
    "tree_map",
    "value_and_grad",
    "vjp",
    "vmap",
    "zero",
]

_HOMES = (
    "frontend.markers",
    "api.layers",
    "api.controls",
    "api.transforms",
    "api.mapping",
    "api.trees",
    "diagnostics",
    "frontend.registry",
    "api.loading",
)
"""Where the public names are defined, the cheapest to import first."""


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, _definition_of(name))


@uninterruptible
def _definition_of(name: str) -> Any:
    homes = (vars(import_module(f".{home}", __name__)) for home in _HOMES)
    return next(names[name] for names in homes if name in names)


def __dir__() -> list[str]:
    return __all__
