"""Tells whose code is being inferred, since the library's kernels need none of Python's checks."""

from typing import Any

from ...frontend.inference.builder import Builder
from ...frontend.inference.frames import Closure
from ...frontend.registry import holds_routines


def _owner(b: Builder) -> Any:
    key = b.owner[0] if isinstance(b.owner, tuple) else None
    return key.function if isinstance(key, Closure) else None


def _running_module(b: Builder) -> str:
    inlined = (each.function for each in reversed(b.inlined) if isinstance(each, Closure))
    return getattr(next(inlined, _owner(b)), "__module__", None) or ""


def is_in_routine(b: Builder) -> bool:
    return holds_routines(_running_module(b))


def is_in_kernel(b: Builder) -> bool:
    """In a kernel's own code, or in a helper from its module."""
    owner = _owner(b)
    return getattr(owner, "is_kernel", False) and owner.__module__ == _running_module(b)
