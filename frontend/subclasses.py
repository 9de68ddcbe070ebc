"""Tells which subclasses of built-in types can be compiled as their base."""

import enum
from functools import lru_cache

import numpy as np

from .classes import is_library, is_named_tuple

_SCALARS = (np.generic, int, float, complex, str)
_BASES = (*_SCALARS, list, dict, tuple, set, frozenset, np.ndarray)
_UNSEEN = frozenset([
    "__doc__", "__module__", "__new__", "__init__", "__init_subclass__", "__class_getitem__",
    "__getnewargs__", "__reduce__", "__reduce_ex__", "__getstate__", "__repr__", "__dict__",
    "__weakref__",
])  # fmt: skip
"""What a subclass may define without changing how an existing instance computes."""


@lru_cache(maxsize=1024)
def overridden_in(cls: type) -> str | None:
    """A member by which instances of `cls` behave unlike those of its built-in base."""
    base = next((each for each in _BASES if issubclass(cls, each)), None)
    own = (name for each in cls.__mro__ if not is_library(each) for name in vars(each))
    # A special method that the base lacks, such as `__iadd__` or `__missing__`, counts too.
    changed = (n for n in own if hasattr(base, n) or (_is_special(n) and callable(getattr(cls, n))))
    unseen = _UNSEEN - {"__repr__"} if base is int else _UNSEEN  # `str` of an int would show it.
    return next((name for name in changed if name not in unseen), None) if base else None


def passes_for(cls: object, base: type) -> bool:
    """Whether it is a user's subclass of `base`, whose instances compiled code takes as that."""
    return (
        isinstance(cls, type) and cls is not base and base in _SCALARS and plain_base(cls) is base
    )


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def plain_base(cls: type) -> type | None:
    """The library's class that `cls` is, or extends with no change in behaviour."""
    if overridden_in(cls) or issubclass(cls, enum.Enum):
        return None
    bases = (each for each in cls.__mro__ if is_library(each) and issubclass(each, _BASES))
    return next(bases, None)


def unsupported_subclass(value: object) -> str | None:
    """Why compiled code, which would treat it as its built-in base, cannot take `value`."""
    cls = type(value)
    if isinstance(value, enum.Enum) or is_named_tuple(cls) or is_library(cls):
        return None
    if (base := next((each for each in _BASES if isinstance(value, each)), None)) is None:
        return None
    name = overridden_in(cls)
    if name is None and issubclass(base, _SCALARS):
        return None
    reason = f"overrides '{name}'" if name else f"extends {base.__name__}"
    return (
        f"a {cls.__name__} cannot be compiled, since it {reason}; "
        f"pass a plain {base.__name__}, or hold one in a field of a dataclass"
    )
