"""Delayed arrays: sizes and a way to read each element, from which fused loops are written.

A tensor is stored only when something needs its leaves. Until then a slice is a `View` of its
source, a fill is a `Splat`, and an op that `fuse-elementwise` has marked is `Computed` or
`Reduced` inside its reader's loop.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self, TypeVar

from xdsl.ir import SSAValue

from ...dialects import core
from ..support.emitter import Values, constant_of
from .indices import FoldingEmitter, Index

_Array = TypeVar("_Array", bound="Array")

Sizes = tuple[Index, ...]
Axes = Sequence[int | None]
"""For each axis of an array, the new axis that indexes it, or None to read it at 0."""


@dataclass(frozen=True)
class Array(ABC):
    sizes: Sizes

    @abstractmethod
    def read(self, emit: FoldingEmitter, indices: Sequence[Index]) -> Values:
        """The leaves of one element. The indices are not checked."""

    @abstractmethod
    def reindexed(self, emit: FoldingEmitter, axes: Axes, sizes: Sizes) -> Self:
        """Transposed or broadcast to `sizes`."""

    @abstractmethod
    def access_strides(self) -> list[Sizes] | None:
        """The strides of each view that a read loads from, unless it has other uses for indices."""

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

    def reindexed(self, emit: FoldingEmitter, axes: Axes, sizes: Sizes) -> Self:
        return replace(self, sizes=sizes)

    def access_strides(self) -> list[Sizes]:
        return []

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

    def reindexed(self, emit: FoldingEmitter, axes: Axes, sizes: Sizes) -> Self:
        strides: list[Index] = [0] * len(sizes)
        for axis, stride in zip(axes, self.strides, strict=True):
            if axis is not None:
                strides[axis] = emit.plus(strides[axis], stride)
        return self.part(self.offset, sizes, strides)

    def access_strides(self) -> list[Sizes]:
        return [self.strides]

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

    def reindexed(self, emit: FoldingEmitter, axes: Axes, sizes: Sizes) -> Self:
        return replace(self, sizes=sizes, operands=_reindex_all(emit, self.operands, axes, sizes))

    def access_strides(self) -> list[Sizes] | None:
        return strides_of_all(self.operands)

    @property
    def depth(self) -> int:
        return 1 + sum(each.depth for each in _distinct(self.operands))

    @property
    def stable(self) -> bool:
        return not self.reads_memory and all(each.stable for each in _distinct(self.operands))


@dataclass(frozen=True)
class Reduced(Array):
    """At each index, a fold over some `inner` axes, which the `terms` have after its own."""

    inner: Sizes
    terms: Sequence[Array]
    initial: Sequence[Array]
    step: Callable[[Sequence[Values], Values], Values]
    """Takes an element of each term, and the leaves of the totals."""
    independent: bool
    reads_memory: bool

    def read(self, emit: FoldingEmitter, indices: Sequence[Index]) -> Values:
        def step(rest: Sequence[Index], totals: Values) -> Values:
            return self.step(read_all(emit, self.terms, [*indices, *rest]), totals)

        start = [leaf for each in read_all(emit, self.initial, indices) for leaf in each]
        return emit.nest(self.inner, start, step, self.independent)

    def reindexed(self, emit: FoldingEmitter, axes: Axes, sizes: Sizes) -> Self:
        all_sizes = (*sizes, *self.inner)
        all_axes = [*axes, *range(len(sizes), len(all_sizes))]
        terms = _reindex_all(emit, self.terms, all_axes, all_sizes)
        initial = _reindex_all(emit, self.initial, axes, sizes)
        return replace(self, sizes=sizes, terms=terms, initial=initial)

    def access_strides(self) -> list[Sizes] | None:
        found = strides_of_all([*self.terms, *self.initial])
        return found and [strides[: len(self.sizes)] for strides in found]

    @property
    def depth(self) -> int:
        return 1

    @property
    def stable(self) -> bool:
        return not self.reads_memory and all(each.stable for each in (*self.terms, *self.initial))


@dataclass(frozen=True)
class Indexed(Array):
    """A function of the indices."""

    function: Callable[[Sequence[Index]], Values]
    reads_memory: bool = False

    def read(self, emit: FoldingEmitter, indices: Sequence[Index]) -> Values:
        return self.function(indices)

    def reindexed(self, emit: FoldingEmitter, axes: Axes, sizes: Sizes) -> Self:
        def element(indices: Sequence[Index]) -> Values:
            return self.function([0 if axis is None else indices[axis] for axis in axes])

        return replace(self, sizes=sizes, function=element)

    def access_strides(self) -> None:
        return None

    @property
    def depth(self) -> int:
        return 1

    @property
    def stable(self) -> bool:
        return not self.reads_memory


def row_major(emit: FoldingEmitter, sizes: Sequence[Index]) -> Sizes:
    return tuple(emit.product(sizes[after:]) for after in range(1, len(sizes) + 1))


def _distinct(arrays: Sequence[_Array]) -> list[_Array]:
    return list({id(array): array for array in arrays}.values())


def read_all(
    emit: FoldingEmitter, arrays: Sequence[Array], indices: Sequence[Index]
) -> list[Values]:
    """An element of each array. One that is listed twice is read once."""
    elements = {id(array): array.read(emit, indices) for array in _distinct(arrays)}
    return [elements[id(array)] for array in arrays]


def _reindex_all(
    emit: FoldingEmitter, arrays: Sequence[_Array], axes: Axes, sizes: Sizes
) -> list[_Array]:
    new = {id(array): array.reindexed(emit, axes, sizes) for array in _distinct(arrays)}
    return [new[id(array)] for array in arrays]


def strides_of_all(arrays: Sequence[Array]) -> list[Sizes] | None:
    found: list[Sizes] = []
    for array in _distinct(arrays):
        if (strides := array.access_strides()) is None:
            return None
        found += strides
    return found


def coalesced(
    emit: FoldingEmitter, arrays: Sequence[_Array], sizes: Sizes, start: int = 0
) -> tuple[list[_Array], Sizes]:
    """Arrays of one shape, with neighbouring axes from `start` on merged where strides allow."""
    if len(sizes) - start < 2 or (accesses := strides_of_all(arrays)) is None:
        return list(arrays), sizes
    merged = {axis: sizes[axis] for axis in range(start)}
    """The sizes of the new axes, each by the innermost old axis in it."""
    outer = None
    for axis in (axis for axis in range(start, len(sizes)) if sizes[axis] != 1):
        merged[axis] = size = sizes[axis]
        if outer is not None and all(emit.is_product(s[outer], s[axis], size) for s in accesses):
            merged[axis] = emit.times(merged.pop(outer), size)
        outer = axis
    if len(merged) == len(sizes):
        return list(arrays), sizes
    places = {old: new for new, old in enumerate(merged)}
    axes, sizes = [places.get(axis) for axis in range(len(sizes))], (*merged.values(),)
    return _reindex_all(emit, arrays, axes, sizes), sizes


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
    (source, *views), sizes = coalesced(emit, [source, *targets], source.sizes)
    targets = [view for view in views if isinstance(view, View)]

    def store(indices: Sequence[Index], _: Values) -> Values:
        leaves = iter(source.read(emit, indices))
        for target in targets:
            target.write(emit, indices, list(islice(leaves, len(target.layout.data))), first)
        return ()

    emit.nest(sizes, (), store, independent)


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
