"""Interprets `fn.vmap`: takes each batch apart, runs the body, and stacks a list of results."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType

from ...diagnostics import CompileError, Fault
from ...dialects import fn, mapping
from ...dialects.mapping import Elements, Fields, Items, Pairing, Slices
from . import arrays
from .data import Data
from .faults import Trap
from .machine import Frame, Meaning, Running, Scope, interprets
from .views import Memref


@interprets("fn.vmap")
def _vmap(op: fn.VmapOp, scope: Scope) -> Meaning:
    try:
        operands, results = mapping.pairings(op, scope.symbols)
    except mapping.Mismatch as error:
        raise CompileError(op, str(error)) from None
    body, (operand_names, result_names) = scope.region(op.body), op.names

    def run(frame: Frame, *batches: Any) -> Running:
        given = list(zip(operands, batches, strict=True))
        rows: list[list[Any]] = []
        for number in range(_common_length(given, operand_names)):
            yielded = yield from body(frame, [_example(*each, number) for each in given])
            rows.append(list(map(_snapshot, results, yielded)))
            for pairing, name, first, last in zip(
                results, result_names, rows[0], rows[-1], strict=True
            ):
                _check_alike(pairing, name, first, last, number)
        return [
            _stacked(pairing, name, [row[at] for row in rows])
            for at, (pairing, name) in enumerate(zip(results, result_names, strict=True))
        ]

    return run


def _contents(array: Any) -> arrays.Array:
    return array.array if isinstance(array, Memref) else array


def _items(linked: Data) -> Iterator[Any]:
    while linked.fields:
        item, linked = linked.fields
        yield item


def _parts(pairing: Pairing, value: Any) -> list[tuple[Pairing, Any]]:
    if isinstance(pairing, Elements):
        return [(pairing.part, element) for element in arrays.elements(value)]
    return list(zip(pairing.parts, value, strict=True)) if isinstance(pairing, Fields) else []


def _joined(pairing: Pairing, parts: Sequence[Any], is_batch: bool) -> Any:
    if not isinstance(pairing, Elements):
        return tuple(parts)
    element = pairing.part.batch if is_batch else pairing.part.example
    return arrays.from_elements(parts, [len(parts)], element)


def _lengths(pairing: Pairing, batch: Any) -> list[int]:
    match pairing:
        case Slices():
            return [_contents(batch).shape[pairing.axis]]
        case Items():
            return [len(list(_items(batch)))]
    return [length for part in _parts(pairing, batch) for length in _lengths(*part)]


def _common_length(given: Sequence[tuple[Pairing, Any]], names: Sequence[str]) -> int:
    found = [(name, n) for name, each in zip(names, given, strict=True) for n in _lengths(*each)]
    if not found:
        raise Trap(Fault.VALUE, mapping.NO_AXIS)
    first, count = found[0]
    for name, length in found:
        if length != count:
            raise Trap(Fault.VALUE, mapping.unequal_lengths(first, name).format(count, length))
    return count


def _example(pairing: Pairing, batch: Any, number: int) -> Any:
    match pairing:
        case Slices(is_vector=True):
            return arrays.load(_contents(batch), number)
        case Slices(axis=axis) if isinstance(batch, Memref):
            sizes, strides = ([*x[:axis], *x[axis + 1 :]] for x in (batch.sizes, batch.strides))
            return Memref(batch.buffer, batch.offset + number * batch.strides[axis], sizes, strides)
        case Slices(axis=axis):
            return batch.take(number, axis)
        case Items():
            return list(_items(batch))[number]
        case Fields() | Elements():
            parts = [_example(*part, number) for part in _parts(pairing, batch)]
            return _joined(pairing, parts, False)
    return batch


def _snapshot(pairing: Pairing, result: Any) -> Any:
    """A later example may write the memory that this one has yielded."""
    match pairing:
        case Slices(is_vector=False):
            return _contents(result).copy()
        case Fields() | Elements():
            return _joined(pairing, [_snapshot(*part) for part in _parts(pairing, result)], False)
    return result


def _check_alike(pairing: Pairing, name: str, first: Any, last: Any, number: int) -> None:
    if isinstance(pairing, Elements) or (isinstance(pairing, Slices) and not pairing.is_vector):
        for axis, (wanted, found) in enumerate(zip(first.shape, last.shape, strict=True)):
            if wanted != found:
                message = mapping.unequal_sizes(name, axis if isinstance(pairing, Slices) else None)
                raise Trap(Fault.VALUE, message.format(wanted, number, found))
    for (part, a), (_, b) in zip(_parts(pairing, first), _parts(pairing, last), strict=True):
        _check_alike(part, name, a, b, number)


def _stacked(pairing: Pairing, name: str, results: Sequence[Any]) -> Any:
    match pairing:
        case Slices(batch=type, axis=axis):
            shape = list(type.get_shape())
            arrays.check_shapes([len(results)], [shape[axis]])
            shape[axis] = len(results)
            if pairing.is_vector:
                stack = arrays.from_elements(results, shape, type.element_type)
            elif results:
                stack = np.stack(results, axis)
            elif DYNAMIC_INDEX in shape:
                raise Trap(Fault.VALUE, mapping.unknown_shape(name).format())
            else:
                stack = arrays.zeros(shape, type.element_type)
            return Memref.holding(stack, type) if isinstance(type, MemRefType) else stack
        case Items():
            linked = Data(pairing.end, ())
            for item in reversed(results):
                linked = Data(pairing.link, (item, linked))
            return linked
        case Fields():
            parts = pairing.parts
        case _:
            assert isinstance(pairing, Elements)
            if not results:
                raise Trap(Fault.VALUE, mapping.unknown_shape(name).format())
            parts = [pairing.part] * len(results[0])
    columns = [[row[at] for row in results] for at in range(len(parts))]
    return _joined(pairing, list(map(_stacked, parts, [name] * len(parts), columns)), True)
