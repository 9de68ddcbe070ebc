"""IR functions, with derivative rules, that stand for the ops which NumPy computes.

Each is written for the types of one op, and named after them. `backend/spectral.py` has
the Python functions that they call.
"""

from importlib.resources import files
from math import prod
from string import Template
from typing import Any, NamedTuple

from xdsl.dialects.builtin import TensorType, i32


class Routine(NamedTuple):
    name: str
    text: str


def _fill(file: str, **parts: object) -> str:
    return Template(files(str(__package__)).joinpath(file).read_text("utf-8")).substitute(parts)


def _inner(type: TensorType[Any]) -> str:
    """Such as `2x3xf64`."""
    return str(type).removeprefix("tensor<").removesuffix(">")


def _name(*parts: object) -> str:
    return ".".join(map(str, parts)).replace("<", "_").replace(">", "")


def fourier(kind: str, count: int, source: TensorType[Any], target: TensorType[Any]) -> Routine:
    """A transform and its adjoint, each of which is the other's `vjp`."""
    callees, types = (kind, f"{kind}_adjoint"), (_inner(source), _inner(target))
    names = [_name("numpy", callee, count, *types) for callee in callees]
    texts = (
        _fill(
            "linear.mlir",
            name=names[own],
            adjoint=names[other],
            callee=callees[own],
            count=count,
            source=types[own],
            target=types[other],
        )
        for own, other in ((0, 1), (1, 0))
    )
    return Routine(names[0], "".join(texts))


def eigh(triangle: str, matrices: TensorType[Any]) -> Routine:
    """LAPACK's `syevd`, which reads only the triangle `L` or `U`."""
    (*batch, size, _), element = matrices.get_shape(), matrices.element_type
    flat, row = [prod(batch), size, size], [*batch, size]
    text = _fill(
        "eigh.mlir",
        name=(name := _name("numpy.eigh", triangle, _inner(matrices))),
        float=element,
        in_triangle="uge" if triangle == "L" else "ule",
        given_matrices=matrices,
        given_values=TensorType(element, row),
        info=TensorType(i32, batch),
        matrices=_inner(TensorType(element, flat)),
        values=_inner(TensorType(element, flat[:2])),
        flat_shape=flat,
        shape=[*row, size],
        shape_type=f"tensor<{len(row) + 1}xindex>",
        row_shape=row,
        row_shape_type=f"tensor<{len(row)}xindex>",
    )
    return Routine(name, text)
