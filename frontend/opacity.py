"""Decides whether an object that compiled code cannot hold is compiled in, or is `Opaque`."""

import logging
import types

import numpy as np

from .registry import FUNCTIONS, look_up
from .types import Opaque, Static, Type

_COMPILED_IN = (
    *(types.ModuleType, types.SimpleNamespace, types.UnionType, types.EllipsisType),
    *(types.NotImplementedType, types.NoneType, range, slice, logging.Logger),
    *(np.dtype, np.finfo, np.iinfo),
)
_SYNTAX_MODULES = "argparse", "dataclasses", "typing", "numpy._globals", "numpy.lib._index_tricks"


def type_of_unknown(value: object) -> Type:
    """Code, settings and sentinels are known by their identity. Any other object is passed in."""
    cls = type(value)
    is_syntax = cls.__module__.startswith(_SYNTAX_MODULES) or cls is object
    is_static = callable(value) or is_syntax or isinstance(value, _COMPILED_IN)
    has_routines = any(look_up(FUNCTIONS, each) for each in vars(cls).values() if callable(each))
    return Static(value) if is_static or has_routines else Opaque(cls, value)
