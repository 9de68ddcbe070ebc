"""Delayed arrays: sizes and a way to read each element, so that elementwise ops fuse.

A tensor is stored only when something needs its leaves. Until then a slice is a `View` of its
source, a fill is a `Splat`, and an elementwise op is `Computed` inside its reader's loop.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

from xdsl.ir import SSAValue

from ...dialects import core
from ..support.emitter import Values, constant_of
from .indices import FoldingEmitter, Index

Sizes = tuple[Index, ...]


@dataclass(frozen=True)
class Array(ABC):
    sizes: Sizes

    @abstractmethod
    def read(self, emit: FoldingEmitter, indices: Sequence[Index]) -> Values:
        """The leaves of one element. The indices are not checked."""

    def flattened(self, emit: FoldingEmitter) -> Self | None:
        """The same elements in one dimension, if they can be read so at no cost."""
        return None

    @property
    def depth(self) -> int:
        """How many ops of the source a read computes. At 0, it costs no more than a load."""
        return 0

    @property
    def stable(self) -> bool:
        """Whether a read gives the same whatever is written to memory before it."""
        return True


@dataclass(frozen=True)
class Splat(Array):
    element: Values

    def read(self, emit: FoldingEmitter, indices: Sequence[Index]) -> Values:
        return self.element

    def flattened(self, emit: FoldingEmitter) -> Self:
        return replace(self, sizes=(emit.product(self.sizes),))

    @property
    def is_zero(self) -> bool:
        """Whether every bit is zero, which rules out -0.0."""
        return all(repr(constant_of(leaf)) in ("0", "0.0") for leaf in self.element)


@dataclass(frozen=True)
class View(Array):
    """Elements of an object, at an offset and strides."""

    object: SSAValue
    layout: core.Layout
    offset: Index
    strides: Sizes
    frozen: bool
    whole: bool = False
    """Whether it is known to be all of its object, in order."""

    @classmethod
    def of_all(
        cls, emit: FoldingEmitter, object: SSAValue, layout: core.Layout, sizes: Sizes, frozen: bool
    ) -> Self:
        return cls(sizes, object, layout, 0, row_major(emit, sizes), frozen, whole=True)

    def part(self, offset: Index, sizes: Sequence[Index], strides: Sequence[Index]) -> Self:
        return replace(self, offset=offset, sizes=tuple(sizes), strides=tuple(strides), whole=False)

    def at(self, emit: FoldingEmitter, leading: Sequence[Index]) -> Self:
        """The elements whose indices start with `leading`."""
        rest = slice(len(leading), None)
        return self.part(self.address(emit, leading), self.sizes[rest], self.strides[rest])

    def line(self, emit: FoldingEmitter, axis: int, others: Sequence[Index]) -> Self:
        """The elements along one axis, at these indices of the others."""
        start = self.address(emit, [*others[:axis], 0, *others[axis:]])
        return self.part(start, [self.sizes[axis]], [self.strides[axis]])

    def transposed(self) -> Self:
        """With the last two axes exchanged."""
        sizes, strides = ((*x[:-2], x[-1], x[-2]) for x in (self.sizes, self.strides))
        return self.part(self.offset, sizes, strides)

    def address(self, emit: FoldingEmitter, indices: Sequence[Index]) -> Index:
        return emit.dot(self.offset, indices, self.strides)

    def read(
        self, emit: FoldingEmitter, indices: Sequence[Index], slots: Iterable[int] | None = None
    ) -> Values:
        address = emit.word(self.address(emit, indices))
        return [
            emit.value(core.LoadOp(self.object, address, self.layout, slot, self.frozen))
            for slot in (range(len(self.layout.data)) if slots is None else slots)
        ]

    def write(
        self,
        emit: FoldingEmitter,
        indices: Sequence[Index],
        element: Values,
        first: bool = False,
        start: int = 0,
    ) -> None:
        """`element` fills the slots from `start` on."""
        address = emit.word(self.address(emit, indices))
        for slot, leaf in enumerate(element, start):
            emit.insert(core.StoreOp(leaf, self.object, address, self.layout, slot, first))

    def flattened(self, emit: FoldingEmitter) -> Self | None:
        steps = zip(self.sizes, self.strides, row_major(emit, self.sizes), strict=True)
        if all(size == 1 or stride == dense for size, stride, dense in steps):
            return replace(self, sizes=(emit.product(self.sizes),), strides=(1,))
        return None

    @property
    def stable(self) -> bool:
        return self.frozen

    @property
    def is_tensor(self) -> bool:
        return self.frozen and self.whole


@dataclass(frozen=True)
class Computed(Array):
    """A function of the elements that other arrays have at the same indices."""

    operands: Sequence[Array]
    function: Callable[[Sequence[Values]], Values]
    reads_memory: bool = False

    def read(self, emit: FoldingEmitter, indices: Sequence[Index]) -> Values:
        return self.function(read_all(emit, self.operands, indices))

    def flattened(self, emit: FoldingEmitter) -> Self | None:
        if (operands := flatten_all(emit, self.operands)) is None:
            return None
        return replace(self, sizes=(emit.product(self.sizes),), operands=operands)

    @property
    def depth(self) -> int:
        return 1 + sum(each.depth for each in _distinct(self.operands))

    @property
    def stable(self) -> bool:
        return not self.reads_memory and all(each.stable for each in _distinct(self.operands))


@dataclass(frozen=True)
class Indexed(Array):
    """A function of the indices."""

    function: Callable[[Sequence[Index]], Values]
    reads_memory: bool = False

    def read(self, emit: FoldingEmitter, indices: Sequence[Index]) -> Values:
        return self.function(indices)

    @property
    def depth(self) -> int:
        return 1

    @property
    def stable(self) -> bool:
        return not self.reads_memory


def row_major(emit: FoldingEmitter, sizes: Sequence[Index]) -> Sizes:
    return tuple(emit.product(sizes[after:]) for after in range(1, len(sizes) + 1))


def _distinct(arrays: Sequence[Array]) -> list[Array]:
    return list({id(array): array for array in arrays}.values())


def read_all(
    emit: FoldingEmitter, arrays: Sequence[Array], indices: Sequence[Index]
) -> list[Values]:
    """An element of each array. One that is listed twice is read once."""
    elements = {id(array): array.read(emit, indices) for array in _distinct(arrays)}
    return [elements[id(array)] for array in arrays]


def flatten_all(emit: FoldingEmitter, arrays: Sequence[Array]) -> list[Array] | None:
    flat: dict[int, Array] = {}
    for array in _distinct(arrays):
        if (flattened := array.flattened(emit)) is None:
            return None
        flat[id(array)] = flattened
    return [flat[id(array)] for array in arrays]


def allocate(
    emit: FoldingEmitter, layout: core.Layout, sizes: Sizes, uninitialized: bool = False
) -> View:
    object = emit.value(core.AllocOp(emit.word(emit.product(sizes)), layout, uninitialized))
    return View.of_all(emit, object, layout, sizes, frozen=False)


def freeze(emit: FoldingEmitter, view: View) -> View:
    return replace(view, object=emit.value(core.FreezeOp(view.object)), frozen=True)


def write_all(
    emit: FoldingEmitter,
    source: Array,
    targets: Sequence[View],
    first: bool = False,
    independent: bool = True,
) -> None:
    """Store each element of `source`, whose leaves are those of the targets' elements in turn."""
    if len(source.sizes) > 1 and (flat := source.flattened(emit)) is not None:
        flat_targets = [view for target in targets if (view := target.flattened(emit))]
        if len(flat_targets) == len(targets):
            source, targets = flat, flat_targets

    def store(indices: Sequence[Index], _: Values) -> Values:
        leaves = iter(source.read(emit, indices))
        for target in targets:
            target.write(emit, indices, list(islice(leaves, len(target.layout.data))), first)
        return ()

    emit.nest(source.sizes, (), store, independent)


def writable(emit: FoldingEmitter, source: Array, layout: core.Layout) -> View:
    """As `fresh_copy`, but a tensor that is not used again gives up its object."""
    if isinstance(source, View) and source.is_tensor:
        return replace(source, object=emit.value(core.ThawOp(source.object, layout)), frozen=False)
    return fresh_copy(emit, source, layout)


def fresh_copy(
    emit: FoldingEmitter, source: Array, layout: core.Layout, independent: bool = True
) -> View:
    """A new object with the elements of `source`."""
    if isinstance(source, Splat) and source.is_zero:
        return allocate(emit, layout, source.sizes)
    target = allocate(emit, layout, source.sizes, uninitialized=True)
    write_all(emit, source, [target], first=True, independent=independent)
    return target


def stored(emit: FoldingEmitter, source: Array, layout: core.Layout) -> View:
    """`source` as a tensor: all of a frozen object."""
    if isinstance(source, View) and source.is_tensor:
        return source
    return freeze(emit, fresh_copy(emit, source, layout))
