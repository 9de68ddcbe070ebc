"""Decides which arguments a derivative call restores, and which keep its writes as state."""

import copy
from enum import IntEnum
from types import CellType

from .marshallers import (
    Array,
    Box,
    Constant,
    Float,
    Marshaller,
    Parameters,
    Union,
    marshallers_within,
)


class Restores(IntEnum):
    """What a call leaves as it found it."""

    NOTHING = 0
    FLOAT_HOLDERS = 1
    """Each argument, captured value and global that holds a float. The others are state."""
    FLOAT_PRIMALS = 2
    """As `FLOAT_HOLDERS`, for `jvp` and `vjp`, whose first argument is a tuple of primals."""
    EVERYTHING = 3
    ON_RETRY = 4
    """Nothing, unless the call must be made again. So all that it writes is state."""


def state_among(parameters: Parameters, restores: Restores) -> Marshaller | None:
    """A marshaller that reads only the state that a derivative call may write, if there is any."""
    if restores is Restores.ON_RETRY:
        return parameters
    if restores in (Restores.NOTHING, Restores.EVERYTHING):
        return None
    rows = [parameters, *parameters.children[: restores is Restores.FLOAT_PRIMALS]]
    return _state_in(parameters, {row for row in rows if row.form is parameters.form})


def _state_in(
    marshaller: Marshaller, rows: set[Marshaller], outer: tuple[Marshaller, ...] = ()
) -> Marshaller | None:
    """The state within a value. Each item of `rows`, and each captured value, is judged alone."""
    within = marshallers_within([marshaller])
    if marshaller in outer or not any(each.writes for each in within):
        return None
    if not any(map(_is_float, within)):
        return marshaller
    if _is_closure(marshaller) or (isinstance(marshaller, Box) and marshaller in rows):
        rows = rows | {*marshaller.children}
    elif marshaller not in rows and marshaller.cls is not CellType:
        return None
    parts = [_state_in(child, rows, (*outer, marshaller)) for child in marshaller.children]
    if not any(parts):
        return None
    narrowed = copy.copy(marshaller)
    narrowed.children = [part or Constant("anything") for part in parts]
    return narrowed


def _is_closure(marshaller: Marshaller) -> bool:
    is_boxed = isinstance(marshaller, Union) and len(marshaller.children) == 1
    return (marshaller.children[0] if is_boxed else marshaller).is_closure


def _is_float(marshaller: Marshaller) -> bool:
    return isinstance(marshaller, Float) or (
        isinstance(marshaller, Array) and marshaller.cls.kind in "fc"
    )
