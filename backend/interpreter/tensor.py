"""Interprets `tensor`. A tensor is a NumPy array that is never written once it is made."""

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np
from xdsl.dialects import tensor
from xdsl.ir import Operation

from . import arrays
from .arrays import Array
from .control import points, steps
from .defaults import blank
from .faults import Trap
from .machine import Frame, Meaning, Running, Scope, define, interprets, located

if TYPE_CHECKING:
    from ...dialects.upstream.scf import ForallOp


def _insert(value: Any, source: Array, *indices: int) -> Array:
    copy = source.copy()
    arrays.store(value, copy, *indices)
    return copy


def _reshape(source: Array, shape: Array) -> Array:
    arrays.check_element_count(shape.tolist(), source.size)
    return source.reshape(shape.tolist())


define(
    {
        "tensor.dim": arrays.dimension,
        "tensor.extract": arrays.load,
        "tensor.insert": _insert,
        "tensor.rank": np.ndim,
        "tensor.reshape": _reshape,
    }
)


def _of_type(op: Operation, array: Array) -> Array:
    arrays.check_shapes(array.shape, arrays.result_type(op).get_shape())
    return array


@interprets("tensor.cast")
def _cast(op: Operation, scope: Scope) -> Meaning:
    return lambda source: _of_type(op, source)


@interprets("tensor.empty")
def _empty(op: Operation, scope: Scope) -> Meaning:
    return lambda *sizes: blank(scope.symbols, op, sizes)


@interprets("tensor.splat")
def _splat(op: Operation, scope: Scope) -> Meaning:
    def run(value: Any, *sizes: int) -> Array:
        shape = arrays.shape_from(op, sizes)
        return arrays.from_elements(repeat(value), shape, arrays.result_type(op).element_type)

    return run


@interprets("tensor.from_elements")
def _from_elements(op: Operation, scope: Scope) -> Meaning:
    type = arrays.result_type(op)
    return lambda *elements: arrays.from_elements(elements, type.get_shape(), type.element_type)


@interprets("tensor.generate")
def _generate(op: Operation, scope: Scope) -> Meaning:
    body = scope.region(op.regions[0])

    def run(frame: Frame, *sizes: int) -> Running:
        result = arrays.zeros(arrays.shape_from(op, sizes), arrays.result_type(op).element_type)
        for point in points([*map(range, result.shape)]):
            (result[point],) = yield from body(frame, point)
        return [result]

    return run


@interprets("tensor.pad")
def _pad(op: Operation, scope: Scope) -> Meaning:
    body = scope.region(op.regions[0])
    static = [arrays.integers(op, name) for name in ("static_low", "static_high")]

    def run(frame: Frame, source: Array, *operands: int) -> Running:
        dynamic = iter(operands)
        low, high = (arrays.filled_in(each, dynamic) for each in static)
        arrays.check_not_negative([*low, *high], "padding")
        shape = [sum(parts) for parts in zip(low, source.shape, high, strict=True)]
        result = arrays.zeros(shape, arrays.result_type(op).element_type)
        for point in points([*map(range, shape)]):
            inner = tuple(index - before for index, before in zip(point, low, strict=True))
            if all(0 <= index < size for index, size in zip(inner, source.shape, strict=True)):
                result[point] = arrays.load(source, *inner)
            else:
                (result[point],) = yield from body(frame, point)
        return [_of_type(op, result)]

    return run


@interprets("tensor.concat")
def _concat(op: tensor.ConcatOp, scope: Scope) -> Meaning:
    axis = op.dim.value.data

    def run(*parts: Array) -> Array:
        for part in parts:
            arrays.check_shapes(
                *(np.delete(each.shape, axis).tolist() for each in (part, parts[0]))
            )
        return _of_type(op, np.concatenate(parts, axis))

    return run


@interprets("tensor.collapse_shape")
def _collapse_shape(op: Operation, scope: Scope) -> Meaning:
    groups = arrays.reassociation(op)
    return lambda source: source.reshape(arrays.collapsed_shape(source.shape, groups))


@interprets("tensor.expand_shape")
def _expand_shape(op: Operation, scope: Scope) -> Meaning:
    expand = arrays.expander(op)
    return lambda source, *sizes: source.reshape(expand(source.shape, sizes))


def _selection(array: Array, window: Sequence[Sequence[int]]) -> tuple[Any, ...]:
    arrays.check_window(array.shape, *window)
    arrays.check_allocation(window[1])
    axes = (offset + stride * np.arange(size) for offset, size, stride in zip(*window, strict=True))
    return (*np.ix_(*axes), ...)


@interprets("tensor.extract_slice")
def _extract_slice(op: Operation, scope: Scope) -> Meaning:
    read, kept = arrays.window_reader(op), arrays.kept_axes(op, op.results[0].type)

    def run(source: Array, *operands: int) -> Array:
        piece = source[_selection(source, read(operands))]
        return piece.reshape([piece.shape[axis] for axis in kept])

    return run


@interprets("tensor.insert_slice")
def _insert_slice(op: Operation, scope: Scope) -> Meaning:
    write = _slice_writer(op)

    def run(piece: Array, destination: Array, *operands: int) -> Array:
        write(piece, result := destination.copy(), *operands)
        return result

    return run


def _slice_writer(op: Operation) -> Callable[..., None]:
    read, kept = arrays.window_reader(op), arrays.kept_axes(op, op.operands[0].type)

    def write(piece: Array, destination: Array, *operands: int) -> None:
        _, sizes, _ = window = read(operands)
        selection = _selection(destination, window)
        arrays.check_shapes(piece.shape, [sizes[axis] for axis in kept])
        destination[selection] = piece.reshape(sizes)

    return write


@interprets("scf.forall")
def _forall(op: "ForallOp", scope: Scope) -> Meaning:
    body, bounds = scope.region(op.body), [static for static, _ in op.bounds]
    insertions = [
        (each, op.shared.index(each.dest), scope.reader(each.operands), _slice_writer(each))
        for each in op.insertions
    ]

    def run(frame: Frame, *operands: Any) -> Running:
        rest = iter(operands)
        ranges = list(map(steps, *(arrays.filled_in(static, rest) for static in bounds)))
        outputs = list(rest)
        results = [output.copy() for output in outputs]
        for point in points(ranges):
            yield from body(frame, (*point, *outputs))
            for insertion, position, read, write in insertions:
                piece, _, *window = read(frame)
                try:
                    write(piece, results[position], *window)
                except Trap as trap:
                    raise located(trap, insertion) from None
        return results

    return run
