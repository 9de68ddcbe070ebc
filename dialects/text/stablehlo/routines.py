"""IR functions, with derivative rules, that stand for the ops which NumPy computes.

Each is written for the types of one op, and named after them. `library/stablehlo.py` has
the Python functions that they call.
"""

from collections.abc import Sequence
from importlib.resources import files
from math import prod
from string import Template
from typing import Any, NamedTuple

from xdsl.dialects.builtin import TensorType, f32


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
    """The vectors and the values. As LAPACK's `syevd`, it reads only the triangle `L` or `U`."""
    callee, predicate = ("eigh_lower", "uge") if triangle == "L" else ("eigh_upper", "ule")
    results = ("Matrices", "Values")
    return _factorization(callee, matrices, results, "eigh.mlir", in_triangle=predicate)


def svd(matrices: TensorType[Any]) -> Routine:
    """The values, then as many left and right vectors."""
    rows, columns = matrices.get_shape()[-2:]
    flags = {"is_tall": str(rows > columns).lower(), "is_wide": str(rows < columns).lower()}
    return _factorization("svd", matrices, ("Values", "Left", "Right"), "svd.mlir", **flags)


def qr(matrices: TensorType[Any]) -> Routine:
    """The two results of LAPACK's `geqrf`, then the thin Q."""
    trsm = f"lapack_{'s' if matrices.element_type == f32 else 'd'}trsm_ffi"
    return _factorization("qr", matrices, ("Matrices", "Values", "Left"), "qr.mlir", trsm=trsm)


def _factorization(
    callee: str, matrices: TensorType[Any], results: Sequence[str], rule: str, **parts: str
) -> Routine:
    """`rule` has the `jvp` of `@name.flat`, which takes a stack with one batch axis.

    The `results` are aliases of the types of such stacks, which the rule may use too.
    """
    (*batch, rows, columns), element = matrices.get_shape(), matrices.element_type
    name, count = _name("numpy", callee, _inner(matrices)), min(rows, columns)
    sizes = {
        "Matrices": [rows, columns],
        "Values": [count],
        "Left": [rows, count],
        "Right": [count, columns],
        "Square": [count, count],
    }
    flat = {alias: TensorType(element, [prod(batch), *each]) for alias, each in sizes.items()}
    given = [TensorType(element, [*batch, *sizes[alias]]) for alias in results]
    tensors = [flat[alias] for alias in results]
    buffers = [f"memref<{_inner(type)}>" for type in tensors]

    def for_each_result(text: str, separator: str = "\n  ") -> str:
        rows = enumerate(zip(tensors, buffers, given, strict=True))
        return separator.join(
            text.format(i=i, tensor=tensor, buffer=buffer, given=type, **_shape_constant(type))
            for i, (tensor, buffer, type) in rows
        )

    text = _fill(
        "factorization.mlir",
        name=name,
        callee=callee,
        aliases="\n".join(f"!{alias} = {type}" for alias, type in flat.items()),
        given=matrices,
        source=f"memref<{_inner(flat['Matrices'])}>",
        flat_shape=list(flat["Matrices"].get_shape()),
        results=for_each_result("%result{i}", ", "),
        targets=for_each_result("%target{i}", ", "),
        tensor_types=for_each_result("{tensor}", ", "),
        buffer_types=for_each_result("{buffer}", ", "),
        given_types=for_each_result("{given}", ", "),
        allocate=for_each_result("%target{i} = memref.alloc() : {buffer}"),
        freeze=for_each_result(
            "%result{i} = bufferization.to_tensor %target{i} : {buffer} to {tensor}"
        ),
        unflatten=for_each_result(
            "%flat{i} = agg.get %all[{i}] : !Result -> {tensor}\n"
            "%shape{i} = arith.constant dense<{shape}> : {shape_type}\n"
            "%result{i} = tensor.reshape %flat{i}(%shape{i}) : ({tensor}, {shape_type}) -> {given}"
        ),
    )
    shapes = {f"{alias.lower()}_shape": list(type.get_shape()) for alias, type in flat.items()}
    return Routine(name, text + _fill(rule, name=name, float=element, **shapes, **parts))


def _shape_constant(type: TensorType[Any]) -> dict[str, object]:
    return {"shape": list(type.get_shape()), "shape_type": f"tensor<{type.get_num_dims()}xindex>"}
