"""`stablehlo`. Its custom calls go to LAPACK itself, through SciPy, which jaxlib requires."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ...diagnostics import CompileError, Fault
from . import arrays
from .arrays import Array
from .faults import Trap
from .machine import Body, Frame, Meaning, Running, Scope, Values, interprets
from .sorting import sort_along

if TYPE_CHECKING:
    from ...dialects.upstream.stablehlo import CustomCallOp, ScatterOp, SortOp


def _element(array: Array, indices: Values) -> Array:
    """As a tensor of rank 0."""
    return array[(*indices, ...)].copy()


@interprets("stablehlo.sort")
def _sort(op: "SortOp", scope: Scope) -> Meaning:
    is_less: Body = scope.region(op.comparator)

    def run(frame: Frame, *tensors: Array) -> Running:
        def stays_first(earlier: Values, later: Values) -> Running:
            pairs = [_element(each, place) for each in tensors for place in (later, earlier)]
            return [not (yield from is_less(frame, pairs))[0]]

        return (yield from sort_along(tensors, op.axis, stays_first))

    return run


@interprets("stablehlo.scatter")
def _scatter(op: "ScatterOp", scope: Scope) -> Meaning:
    combine, count = scope.region(op.update_computation), len(op.results)
    windows, _, batches, index_batches, scattered, vector = op.dimensions

    def run(frame: Frame, *operands: Array) -> Running:
        results, indices = [each.copy() for each in operands[:count]], operands[count]
        shape, updates = results[0].shape, operands[count + 1 :]
        for first, *others in (results, updates):
            for other in others:
                arrays.check_shapes(other.shape, first.shape)
        indices = indices[..., None] if vector == indices.ndim else np.moveaxis(indices, vector, -1)
        updates = [np.moveaxis(each, windows, range(-len(windows), 0)) for each in updates]
        counts = indices.shape[:-1]
        arrays.check_shapes(updates[0].shape[: len(counts)], counts)
        window, extents = updates[0].shape[len(counts) :], np.ones(len(shape), int)
        extents[op.window_axes] = window
        for extent, size in zip(extents, shape, strict=True):
            if extent > size > 0:
                raise Trap(Fault.VALUE, f"a window of {extent} exceeds the size {size}")
        for point in np.ndindex(counts):
            start = np.zeros(len(shape), object)
            start[list(scattered)] = indices[point].tolist()
            start[list(batches)] = [point[axis - (axis > vector)] for axis in index_batches]
            if (start < 0).any() or (start + extents > shape).any():
                continue
            for within in np.ndindex(window):
                place = start.copy()
                place[op.window_axes] += within
                old = [_element(each, list(place)) for each in results]
                new = [_element(each, (*point, *within)) for each in updates]
                for result, element in zip(
                    results, (yield from combine(frame, old + new)), strict=True
                ):
                    result[tuple(place)] = element
        return results

    return run


@interprets("stablehlo.custom_call", returns_list=True)
def _custom_call(op: "CustomCallOp", scope: Scope) -> Meaning:
    if (name := op.routine) is None:
        raise CompileError(op, op.describe_unknown())
    from scipy.linalg import get_blas_funcs, get_lapack_funcs

    def potrf(matrix: Array) -> Values:
        arrays.check_shapes(matrix.shape, matrix.shape[::-1])
        routine = cast(Any, get_lapack_funcs("potrf", [matrix]))
        factor, info = routine(matrix, lower=op.option("uplo") == "L", clean=False)
        return factor * np.nan if info else factor, info

    def getrf(matrix: Array) -> Values:
        factors, pivots, info = cast(Any, get_lapack_funcs("getrf", [matrix]))(matrix)
        return factors, pivots + 1, info

    def trsm(triangle: Array, sides: Array) -> Values:
        is_right = op.option("side") == "R"
        arrays.check_shapes(triangle.shape, [sides.shape[is_right]] * 2)
        options = {"lower": op.option("uplo") == "L", "diag": op.option("diag") == "U"}
        options |= {"side": is_right, "trans_a": op.option("trans_x") != "N"}
        return [cast(Any, get_blas_funcs("trsm", [sides]))(1.0, triangle, sides, **options)]

    routine: Any = {"potrf": potrf, "getrf": getrf, "trsm": trsm}[name]

    def run(*operands: Array) -> Values:
        *batch, rows, columns = operands[-1].shape
        arrays.check_shapes(operands[0].shape[:-2], batch)
        pivots, info = np.zeros([*batch, min(rows, columns)], np.int32), np.zeros(batch, np.int32)
        results = [operands[-1].copy(), *{"potrf": [info], "getrf": [pivots, info]}.get(name, [])]
        for place in np.ndindex(*batch) if rows and columns else ():
            parts = routine(*(each[place] for each in operands))
            for result, part in zip(results, parts, strict=True):
                result[place] = part
        return results

    return run
