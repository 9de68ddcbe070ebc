"""`tm_tensor`."""

from typing import TYPE_CHECKING

import numpy as np
from xdsl.ir import Operation

from ...dialects.numbers import held_as
from ..plain import dtype_of
from . import arrays
from .arrays import Array
from .machine import Frame, Meaning, Running, Scope, Values, interprets
from .numbers import float_class
from .sorting import sort_along

if TYPE_CHECKING:
    from ...dialects.upstream.tm_tensor import ScanOp, ScatterOp, SortOp


@interprets("tm_tensor.sort")
def _sort(op: "SortOp", scope: Scope) -> Meaning:
    body = scope.region(op.body)

    def run(frame: Frame, *tensors: Array) -> Running:
        def stays_first(*places: Values) -> Running:
            return body(frame, [arrays.load(each, *place) for each in tensors for place in places])

        return (yield from sort_along(tensors, op.dimension.value.data, stays_first))

    return run


@interprets("tm_tensor.scan")
def _scan(op: "ScanOp", scope: Scope) -> Meaning:
    body, axis = scope.region(op.body), op.dimension.value.data

    def run(frame: Frame, source: Array, output: Array, initial: Array) -> Running:
        result, totals = output.copy(), initial.copy()
        terms, target = np.moveaxis(source, axis, -1), np.moveaxis(result, axis, -1)
        arrays.check_shapes(output.shape, source.shape)
        arrays.check_shapes(initial.shape, terms.shape[:-1])
        for *line, at in np.ndindex(terms.shape):
            if at:
                term = arrays.load(terms, *line, at if op.inclusive.value.data else at - 1)
                (total,) = yield from body(frame, (arrays.load(totals, *line), term))
            else:
                total = terms[*line, 0] if op.inclusive.value.data else initial[*line]
            target[*line, at] = totals[*line] = total
        return [result, totals]

    return run


@interprets("tm_tensor.scatter")
def _scatter(op: "ScatterOp", scope: Scope) -> Meaning:
    body = scope.region(op.body)

    def run(frame: Frame, updates: Array, indices: Array, output: Array) -> Running:
        result = output.copy()
        arrays.check_shapes(indices.shape[:1], updates.shape[:1])
        for row, *within in np.ndindex(updates.shape):
            place = [0] * (result.ndim - len(within)) + within
            for axis, start in zip(op.indexed_axes, indices[row].tolist(), strict=True):
                place[axis] += start
            pair = arrays.load(updates, row, *within), arrays.load(result, *place)
            (result[*place],) = yield from body(frame, pair)
        return [result]

    return run


@interprets("tm_tensor.attention")
def _attention(op: Operation, scope: Scope) -> Meaning:
    element_type = arrays.result_type(op).element_type
    narrow = np.vectorize(float_class(element_type), [dtype_of(element_type)])

    def run(*operands: Array) -> Array:
        queries, keys, values = (
            each.astype(dtype_of(held_as(element_type))) for each in operands[:3]
        )
        *masks, output = operands[3:]
        *batch, _, depth = queries.shape
        arrays.check_shapes(keys.shape, [*batch, keys.shape[-2], depth])
        arrays.check_shapes(values.shape[:-1], keys.shape[:-1])
        arrays.check_shapes(output.shape, [*queries.shape[:-1], values.shape[-1]])
        scores = queries @ keys.swapaxes(-1, -2) / depth**0.5
        for mask in masks:
            arrays.check_shapes(mask.shape, scores.shape)
            scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
        powers = np.exp(scores - scores.max(-1, keepdims=True, initial=-np.inf))
        return narrow(powers / powers.sum(-1, keepdims=True) @ values)

    return run
