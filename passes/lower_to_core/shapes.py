"""Shapes, slices and reshapes, for both tensors and memrefs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self, TypeVar

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    IntegerAttr,
    MemRefType,
    TensorType,
)
from xdsl.ir import Attribute, Operation, SSAValue

from ...diagnostics import CompileError, Fault
from ...dialects import core
from ...dialects.leaves import UnsupportedType, stored_strides
from ..support.emitter import Values
from .arrays import Sizes, Splat, View, row_major
from .indices import FoldingEmitter, Index, fold

Shaped = TensorType | MemRefType
_Sliced = TypeVar("_Sliced", bound=View | Splat)


def shaped(type: Attribute) -> Shaped:
    if not isinstance(type, TensorType | MemRefType):
        raise UnsupportedType(f"values of type {type} cannot be compiled")
    return type


def mixed(static: Iterable[int | None], dynamic: Iterable[Index]) -> Sizes:
    """`static`, with the next of `dynamic` at each place that it leaves open."""
    rest = iter(dynamic)
    return tuple(next(rest) if each is None or each == DYNAMIC_INDEX else each for each in static)


def view_of(emit: FoldingEmitter, type: Shaped, layout: core.Layout, leaves: Values) -> View:
    object, numbers = leaves[0], map(fold, leaves[1:])
    if isinstance(type, TensorType):
        return View.of_all(emit, object, layout, mixed(type.get_shape(), numbers), frozen=True)
    offset = next(numbers)
    sizes = mixed(type.get_shape(), numbers)
    strides = mixed(stored_strides(type), numbers) or row_major(emit, sizes)
    return View(sizes, object, layout, offset, strides, frozen=False)


def leaves_of(emit: FoldingEmitter, view: View, type: Shaped) -> Values:
    """The inverse of `view_of`. It checks whatever the type states about the view."""
    sizes = conform(emit, view.sizes, type)
    numbers = [n for n, size in zip(sizes, type.get_shape(), strict=True) if size == DYNAMIC_INDEX]
    if isinstance(type, MemRefType):
        numbers.insert(0, view.offset)
        stated = stored_strides(type) or row_major(emit, view.sizes)
        for stride, expected, size in zip(view.strides, stated, view.sizes, strict=True):
            if expected is None:
                numbers.append(stride)
            elif stride != expected:
                unused = [emit.test("eq", size, 1), emit.test("eq", emit.product(sizes), 0)]
                agrees = emit.any_of([emit.test("eq", stride, expected), *unused])
                message = "layouts do not match: expected stride {}, found {}"
                emit.require(agrees, Fault.VALUE, message, expected, stride)
    return [view.object, *map(emit.word, numbers)]


def conform(emit: FoldingEmitter, sizes: Sizes, type: Shaped) -> Sizes:
    """Check `sizes` against those that `type` states, and prefer the latter."""
    if len(sizes) != len(shape := type.get_shape()):
        raise CompileError(emit.location, f"expected a type of rank {len(sizes)}, found {type}")
    stated = tuple(
        n if size == DYNAMIC_INDEX else size for n, size in zip(sizes, shape, strict=True)
    )
    emit.check_same_sizes(stated, sizes)
    return stated


def size_at(emit: FoldingEmitter, sizes: Sizes, dimension: Index) -> SSAValue:
    message = f"dimension {{}} is out of bounds for rank {len(sizes)}"
    emit.require(emit.test("ult", dimension, len(sizes)), Fault.INDEX, message, dimension)
    chosen = emit.word(sizes[0] if sizes else 0)
    for position, size in enumerate(sizes[1:], 1):
        if (found := emit.test("eq", dimension, position)) is not False:
            word = emit.word(size)
            chosen = word if found is True else emit.select(found, word, chosen)
    return chosen


class Slice(NamedTuple):
    offsets: Sizes
    sizes: Sizes
    strides: Sizes
    stated_sizes: Sequence[int]

    @classmethod
    def of(cls, op: Any, dynamic: Iterable[Index]) -> Self:
        """From an op with static offsets, sizes and strides, given its index operands."""
        rest = iter(dynamic)
        lists = [
            each.get_values() for each in (op.static_offsets, op.static_sizes, op.static_strides)
        ]
        offsets, sizes, strides = (mixed(each, rest) for each in lists)
        return cls(offsets, sizes, strides, lists[1])

    @property
    def may_repeat(self) -> bool:
        """Whether a stride may be 0, so that the slice may have more elements than its source."""
        return not all(isinstance(stride, int) and stride != 0 for stride in self.strides)

    def apply(self, emit: FoldingEmitter, source: _Sliced, type: Shaped) -> _Sliced:
        """The slice of `source`, without the dimensions of size 1 that `type` drops."""
        if any(len(each) != len(source.sizes) for each in self):
            message = f"expected {len(source.sizes)} offsets, sizes and strides"
            raise CompileError(emit.location, message)
        for dimension in zip(self.offsets, self.sizes, self.strides, source.sizes, strict=True):
            _check_slice(emit, *dimension)
        if self.may_repeat:
            emit.check_count(self.sizes)
        kept = self._kept(emit, type)
        sizes = tuple(self.sizes[d] for d in kept)
        if isinstance(source, View):
            strides = [emit.times(source.strides[d], self.strides[d]) for d in kept]
            return source.part(source.address(emit, self.offsets), sizes, strides)
        return replace(source, sizes=sizes)

    def _kept(self, emit: FoldingEmitter, type: Shaped) -> list[int]:
        shape = type.get_shape()
        kept: list[int] = []
        for position, size in enumerate(self.stated_sizes):
            spare = len(self.sizes) - position > len(shape) - len(kept)
            wanted = len(kept) < len(shape) and shape[len(kept)] == 1
            if size != 1 or wanted or not spare:
                kept.append(position)
        if len(kept) != len(shape):
            raise CompileError(emit.location, f"the sizes of this slice do not give {type}")
        return kept


def _check_slice(
    emit: FoldingEmitter, offset: Index, size: Index, stride: Index, limit: Index
) -> None:
    if stride != 1:
        tests = [emit.test("sge", size, 0), emit.stays_within(offset, [size], [stride], limit)]
    elif size == 1:
        tests = [emit.test("ult", offset, limit)]
    else:
        tests = [emit.test("ule", size, limit), emit.test("ule", offset, emit.minus(limit, size))]
    message = "the slice at {} of size {} and stride {} is out of bounds for size {}"
    emit.require(emit.all_of(tests), Fault.INDEX, message, offset, size, stride, limit)


def groups_of(op: Operation, wide: int, narrow: int) -> list[list[int]]:
    """Which of `wide` dimensions make up each of `narrow` ones, in a reshape."""
    lists: ArrayAttr[ArrayAttr[IntegerAttr]] = op.properties["reassociation"]  # pyright: ignore
    groups = [[each.value.data for each in group] for group in lists]
    listed = [dimension for group in groups for dimension in group]
    if len(groups) != narrow or not all(groups) or (groups and listed != list(range(wide))):
        raise CompileError(op, f"expected {narrow} groups that list {wide} dimensions in order")
    return groups


def collapsed(emit: FoldingEmitter, sizes: Sizes, groups: Sequence[Sequence[int]]) -> Sizes:
    if not groups:
        emit.check_same_sizes([1] * len(sizes), sizes)
    return tuple(emit.product(sizes[d] for d in group) for group in groups)
