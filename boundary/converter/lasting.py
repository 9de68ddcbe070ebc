"""Which of a call's writes its caller sees."""

import copy
from enum import IntEnum
from types import CellType

from .shapes import Array, Box, Constant, Float, Parameters, Shape, Union, shapes_within


class Restores(IntEnum):
    """What a call leaves as it found it."""

    NOTHING = 0
    FLOAT_HOLDERS = 1
    """Each argument, captured value and global that holds a float. The others are state."""
    FLOAT_PRIMALS = 2
    """The same, where the first argument is a tuple of the function's own."""
    EVERYTHING = 3


def state_among(parameters: Parameters, restores: Restores) -> Shape | None:
    """A shape that reads only the state that a derivative call may write, if there is any."""
    if restores in (Restores.NOTHING, Restores.EVERYTHING):
        return None
    rows = [parameters, *parameters.children[: restores is Restores.FLOAT_PRIMALS]]
    return _state_in(parameters, {row for row in rows if row.form is parameters.form})


def _state_in(shape: Shape, rows: set[Shape], outer: tuple[Shape, ...] = ()) -> Shape | None:
    """Each part of one of `rows` is judged alone, and so is each value that a closure captures."""
    within = shapes_within([shape])
    if shape in outer or not any(each.writes for each in within):
        return None
    if not any(map(_is_float, within)):
        return shape
    if _is_closure(shape) or (isinstance(shape, Box) and shape in rows):
        rows = rows | {*shape.children}
    elif shape not in rows and shape.cls is not CellType:
        return None
    parts = [_state_in(child, rows, (*outer, shape)) for child in shape.children]
    if not any(parts):
        return None
    narrowed = copy.copy(shape)
    narrowed.children = [part or Constant("anything") for part in parts]
    return narrowed


def _is_closure(shape: Shape) -> bool:
    is_boxed = isinstance(shape, Union) and len(shape.children) == 1
    return (shape.children[0] if is_boxed else shape).is_closure


def _is_float(shape: Shape) -> bool:
    return isinstance(shape, Float) or (isinstance(shape, Array) and shape.cls.kind in "fc")
