"""Tells whether a routine or a kernel is being inferred, since kernels skip Python's checks."""

from typing import Any

from ...frontend.inference.builder import Builder
from ...frontend.inference.frames import Closure
from ...frontend.registry import holds_routines


def _owner(b: Builder) -> Any:
    key = b.owner[0] if isinstance(b.owner, tuple) else None
    return key.function if isinstance(key, Closure) else None


def running_function(b: Builder) -> Any:
    inlined = (each.function for each in reversed(b.inlined) if isinstance(each, Closure))
    return next(inlined, _owner(b))


def _running_module(b: Builder) -> str:
    return getattr(running_function(b), "__module__", None) or ""


def is_in_routine(b: Builder) -> bool:
    return holds_routines(_running_module(b))


def is_in_kernel(b: Builder) -> bool:
    """Whether the present code is a kernel's own, or that of a helper from its module."""
    owner = _owner(b)
    return getattr(owner, "is_kernel", False) and owner.__module__ == _running_module(b)
