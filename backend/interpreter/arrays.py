"""Shape and slice helpers for tensors and memrefs, both held in NumPy arrays."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import prod
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DenseArrayBase,
    IntegerAttr,
    MemRefType,
    TensorType,
)
from xdsl.ir import Attribute, Operation

from ...diagnostics import Fault
from ..plain import dtype_of
from .faults import Trap

Array = NDArray[Any]
ArrayType = TensorType[Attribute] | MemRefType[Attribute]

_MOST_ELEMENTS = 1 << 28
_MOST_VIEWED = 1 << 58
"""NumPy refuses a larger shape, even for an array that is empty or repeats one element."""


def is_array(type: Attribute) -> bool:
    return isinstance(type, TensorType | MemRefType)


def element_type(type: Attribute) -> Attribute:
    assert isinstance(type, TensorType | MemRefType)
    return type.element_type


def result_type(op: Operation) -> ArrayType:
    type = op.results[0].type
    assert isinstance(type, TensorType | MemRefType)
    return type


def check_not_negative(numbers: Sequence[int], what: str) -> None:
    for number in numbers:
        if number < 0:
            raise Trap(Fault.VALUE, f"{what} {number} is negative")


def check_sizes(sizes: Sequence[int]) -> None:
    check_not_negative(sizes, "size")
    if prod(filter(None, sizes)) > _MOST_VIEWED:
        raise Trap(Fault.MEMORY, f"an array of shape {list(sizes)} is too large for memory")


def check_allocation(sizes: Sequence[int]) -> None:
    check_sizes(sizes)
    if prod(sizes) > _MOST_ELEMENTS:
        raise Trap(Fault.MEMORY, "out of memory")


def zeros(shape: Sequence[int], element_type: Attribute) -> Array:
    check_allocation(shape)
    return np.zeros(shape, dtype_of(element_type))


def shape_from(op: Operation, dynamic_sizes: Iterable[int]) -> list[int]:
    return filled_in(result_type(op).get_shape(), iter(dynamic_sizes))


def from_elements(elements: Iterable[Any], shape: Sequence[int], element_type: Attribute) -> Array:
    check_allocation(shape)
    return np.fromiter(elements, dtype_of(element_type), prod(shape)).reshape(shape)


def elements(array: Array) -> list[Any]:
    """The elements in row-major order, each held as a value of its type is."""
    return list(array.flat) if array.dtype.kind in "fc" else array.ravel().tolist()


def filled_in(static: Iterable[int], dynamic: Iterator[int]) -> list[int]:
    """`static`, with the next of `dynamic` at each place that it leaves open."""
    return [next(dynamic) if each == DYNAMIC_INDEX else each for each in static]


def integers(op: Operation, name: str) -> list[int]:
    array = op.get_attr_or_prop(name)
    assert isinstance(array, DenseArrayBase)
    return [int(each) for each in array.iter_values()]


def _check_indices(array: Array, indices: Sequence[int]) -> None:
    for index, size in zip(indices, array.shape, strict=True):
        if not 0 <= index < size:
            raise Trap(Fault.INDEX, f"index {index} is out of bounds for size {size}")


def load(array: Array, *indices: int) -> Any:
    _check_indices(array, indices)
    return array[indices] if array.dtype.kind in "fc" else array.item(indices)


def store(value: Any, array: Array, *indices: int) -> None:
    _check_indices(array, indices)
    array[indices] = value


def dimension(array: Array, axis: int) -> int:
    if not 0 <= axis < array.ndim:
        raise Trap(Fault.INDEX, f"dimension {axis} is out of bounds for rank {array.ndim}")
    return array.shape[axis]


def check_shapes(found: Sequence[int], expected: Sequence[int]) -> None:
    for size, wanted in zip(found, expected, strict=True):
        if wanted not in (size, DYNAMIC_INDEX):
            raise Trap(Fault.VALUE, f"shapes do not match: expected size {wanted}, found {size}")


def check_element_count(shape: Sequence[int], count: int) -> None:
    if min(shape, default=0) < 0 or prod(shape) != count:
        raise Trap(Fault.VALUE, f"shapes do not match: {count} elements cannot fill {list(shape)}")
    check_sizes(shape)


def reassociation(op: Operation) -> list[list[int]]:
    """For each axis of the lower rank, the axes of the higher rank that it stands for."""
    groups = cast(ArrayAttr[ArrayAttr[IntegerAttr]], op.get_attr_or_prop("reassociation"))
    return [[axis.value.data for axis in group] for group in groups]


def collapsed_shape(shape: Sequence[int], groups: Sequence[Sequence[int]]) -> list[int]:
    return [prod(shape[axis] for axis in group) for group in groups]


def expander(op: Operation) -> Callable[[Sequence[int], Sequence[int]], list[int]]:
    """Gives the result's shape of an `expand_shape`, from its source's and its dynamic sizes."""
    static, groups = integers(op, "static_output_shape"), reassociation(op)

    def expand(source: Sequence[int], sizes: Sequence[int]) -> list[int]:
        shape = filled_in(static, iter(sizes))
        for size, group in zip(source, groups, strict=True):
            check_element_count([shape[axis] for axis in group], size)
        return shape

    return expand


def window_reader(op: Operation) -> Callable[[Sequence[int]], list[list[int]]]:
    """Gives the offsets, sizes and strides of a slicing op, from its dynamic operands."""
    static = [integers(op, f"static_{name}") for name in ("offsets", "sizes", "strides")]

    def read(operands: Sequence[int]) -> list[list[int]]:
        dynamic = iter(operands)
        return [filled_in(each, dynamic) for each in static]

    return read


def check_window(
    shape: Sequence[int], offsets: Sequence[int], sizes: Sequence[int], strides: Sequence[int]
) -> None:
    for offset, size, stride, length in zip(offsets, sizes, strides, shape, strict=True):
        if size == 0:
            fits = stride != 1 or 0 <= offset <= length
        else:
            fits = size > 0 and 0 <= offset < length and 0 <= offset + (size - 1) * stride < length
        if not fits:
            window = f"the slice at {offset} of size {size} and stride {stride}"
            raise Trap(Fault.INDEX, f"{window} is out of bounds for size {length}")


def kept_axes(op: Operation, type: Attribute) -> list[int]:
    """The axes of a slicing op's window that `type` has. It may leave out some of size 1."""
    assert isinstance(type, TensorType | MemRefType)
    kept: list[int] = []
    wanted = type.get_shape()
    sizes = integers(op, "static_sizes")
    for axis, size in enumerate(sizes):
        is_needed = size != 1 or len(sizes) - axis == len(wanted) - len(kept)
        if len(kept) < len(wanted) and (is_needed or wanted[len(kept)] == 1):
            kept.append(axis)
    return kept
