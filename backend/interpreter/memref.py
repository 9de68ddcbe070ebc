"""Interprets `memref` and `bufferization`."""

from collections.abc import Sequence
from functools import partial
from operator import mul
from typing import Any

import numpy as np
from xdsl.dialects import memref
from xdsl.dialects.builtin import AffineMapAttr, DenseIntOrFPElementsAttr, MemRefType
from xdsl.ir import Attribute, Operation

from ...diagnostics import Fault
from . import arrays
from .arrays import Array
from .data import Data
from .defaults import blank
from .faults import Trap
from .machine import Meaning, Scope, Values, define, interprets
from .numbers import dense_elements
from .views import Memref, row_major


def _memref_type(op: Operation) -> MemRefType[Attribute]:
    type = arrays.result_type(op)
    assert isinstance(type, MemRefType)
    return type


def _source_type(op: Operation) -> MemRefType[Attribute]:
    type = op.operand_types[0]
    assert isinstance(type, MemRefType)
    return type


def with_own_memory(values: Values) -> Values:
    """Copies of `values` in new memory, which they share as the originals do."""
    buffers: dict[int, Array] = {}
    copies = list(values)
    pending: list[Any] = [copies]
    while pending:
        parts = pending.pop()
        for position, part in enumerate(parts):
            if isinstance(part, Memref):
                if id(part.buffer) not in buffers:
                    buffers[id(part.buffer)] = buffer = part.buffer.copy()
                    pending += [buffer] if buffer.dtype == object else []
                buffer = buffers[id(part.buffer)]
                parts[position] = Memref(buffer, part.offset, part.sizes, part.strides)
            elif isinstance(part, Data):
                pending.append(list(part.fields))
                parts[position] = Data(part.constructor, pending[-1])
            elif isinstance(part, list | tuple):
                parts[position] = list(part)
                pending.append(parts[position])
            elif isinstance(part, np.ndarray) and part.dtype == object:
                parts[position] = part.copy()
                pending.append(parts[position].reshape(-1))
    return copies


def _copy(source: Array, target: Memref) -> None:
    arrays.check_shapes(source.shape, target.sizes)
    target.array[...] = source.copy()


define(
    {
        "memref.load": lambda source, *indices: arrays.load(source.array, *indices),
        "memref.store": lambda value, target, *indices: arrays.store(value, target.array, *indices),
        "memref.copy": lambda source, target: _copy(source.array, target),
        "memref.dim": lambda source, axis: arrays.dimension(source.array, axis),
        "memref.rank": lambda source: len(source.sizes),
        "memref.dealloc": lambda source: None,
        "bufferization.to_tensor": lambda source: source.array.copy(),
    }
)


@interprets("memref.assume_alignment")
def _same(op: Operation, scope: Scope) -> Meaning:
    return lambda source: source if op.results else None


@interprets("memref.alloc", "memref.alloca")
def _alloc(op: Operation, scope: Scope) -> Meaning:
    type = _memref_type(op)
    return lambda *sizes: Memref.holding(blank(scope.symbols, op, sizes), type)


@interprets("memref.realloc")
def _realloc(op: Operation, scope: Scope) -> Meaning:
    allocate = _alloc(op, scope)

    def run(source: Memref, *sizes: int) -> Memref:
        result = allocate(*sizes)
        kept = min(*source.sizes, *result.sizes)
        result.array[:kept] = source.array[:kept]
        return result

    return run


@interprets("memref.get_global")
def _get_global(op: memref.GetGlobalOp, scope: Scope) -> Meaning:
    type, declaration = _memref_type(op), scope.symbols.lookup(op.name_)
    assert isinstance(declaration, memref.GlobalOp)
    contents = arrays.zeros(type.get_shape(), type.element_type)
    if isinstance(declaration.initial_value, DenseIntOrFPElementsAttr):
        contents.flat[:] = dense_elements(declaration.initial_value)
    name, globals = declaration.sym_name.data, scope.program.globals
    return lambda: globals.get(name) or globals.setdefault(name, Memref.holding(contents, type))


@interprets("memref.cast")
def _cast(op: Operation, scope: Scope) -> Meaning:
    type = _memref_type(op)

    def run(source: Memref) -> Memref:
        arrays.check_shapes(source.sizes, type.get_shape())
        if not source.has_strides_of(type):
            raise Trap(Fault.VALUE, f"layouts do not match: {type} has other strides")
        return source

    return run


@interprets("memref.subview")
def _subview(op: Operation, scope: Scope) -> Meaning:
    read, kept = arrays.window_reader(op), arrays.kept_axes(op, op.results[0].type)

    def run(source: Memref, *operands: int) -> Memref:
        offsets, sizes, steps = read(operands)
        arrays.check_window(source.sizes, offsets, sizes, steps)
        return Memref(
            source.buffer,
            source.offset + sum(map(mul, offsets, source.strides)),
            [sizes[axis] for axis in kept],
            [steps[axis] * source.strides[axis] for axis in kept],
        )

    return run


@interprets("memref.reinterpret_cast")
def _reinterpret_cast(op: Operation, scope: Scope) -> Meaning:
    read, type = arrays.window_reader(op), _source_type(op)

    def run(source: Memref, *operands: int) -> Memref:
        (offset,), sizes, strides = read(operands)
        return Memref(source.buffer, source.start(type) + offset, sizes, strides)

    return run


@interprets("memref.transpose")
def _transpose(op: Operation, scope: Scope) -> Meaning:
    permutation = op.properties["permutation"]
    assert isinstance(permutation, AffineMapAttr)
    permute = partial(permutation.data.eval, symbols=())
    return lambda view: Memref(view.buffer, view.offset, permute(view.sizes), permute(view.strides))


@interprets("memref.extract_strided_metadata", returns_list=True)
def _extract_strided_metadata(op: Operation, scope: Scope) -> Meaning:
    type, users = _source_type(op), {use.operation.name for use in op.results[0].uses}

    def run(source: Memref) -> Values:
        start = source.start(type)
        if users <= {"memref.reinterpret_cast", "memref.dealloc"}:  # These need no element.
            base = Memref(source.buffer, start, (0,), (1,))
        elif all(source.sizes) or 0 <= start < len(source.buffer):
            base = Memref(source.buffer, start, (), ())
        else:
            base = Memref.holding(blank(scope.symbols, op, ()), _memref_type(op))
        return [base, source.offset - start, *source.sizes, *source.strides_as(type)]

    return run


@interprets("memref.collapse_shape")
def _collapse_shape(op: Operation, scope: Scope) -> Meaning:
    groups = arrays.reassociation(op)

    def stride_of(source: Memref, group: Sequence[int]) -> int:
        axes = [axis for axis in group if source.sizes[axis] != 1] or group[-1:]
        unit = source.strides[axes[-1]]
        expected = [unit * step for step in row_major([source.sizes[axis] for axis in axes])]
        if all(source.sizes) and [source.strides[axis] for axis in axes] != expected:
            raise Trap(Fault.VALUE, "the dimensions to collapse are not contiguous")
        return unit

    return lambda source: Memref(
        source.buffer,
        source.offset,
        arrays.collapsed_shape(source.sizes, groups),
        [stride_of(source, group) for group in groups],
    )


@interprets("memref.expand_shape")
def _expand_shape(op: Operation, scope: Scope) -> Meaning:
    expand, groups = arrays.expander(op), arrays.reassociation(op)

    def run(source: Memref, *dynamic_sizes: int) -> Memref:
        sizes = expand(source.sizes, dynamic_sizes)
        strides = [
            unit * step
            for unit, group in zip(source.strides, groups, strict=True)
            for step in row_major([sizes[axis] for axis in group])
        ]
        return Memref(source.buffer, source.offset, sizes, strides or row_major(sizes))

    return run


@interprets("bufferization.to_buffer")
def _to_buffer(op: Operation, scope: Scope) -> Meaning:
    return lambda tensor: Memref.holding(tensor, _memref_type(op))


@interprets("bufferization.clone")
def _clone(op: Operation, scope: Scope) -> Meaning:
    return lambda source: Memref.holding(source.array, _memref_type(op))


@interprets("bufferization.alloc_tensor")
def _alloc_tensor(op: Operation, scope: Scope) -> Meaning:
    type = arrays.result_type(op)
    if op.operands and op.operands[0].type == type:
        return lambda copied, *size_hint: copied
    return lambda *sizes: blank(scope.symbols, op, sizes)


@interprets("bufferization.materialize_in_destination")
def _materialize_in_destination(op: Operation, scope: Scope) -> Meaning:
    def in_tensor(source: Array, destination: Array) -> Array:
        arrays.check_shapes(source.shape, destination.shape)
        return source

    return in_tensor if op.results else _copy
