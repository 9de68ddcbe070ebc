"""The iteration space of a structured op, and its operands as arrays over that space."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from xdsl.ir.affine import AffineDimExpr, AffineMap

from ...diagnostics import Fault
from ..analysis.structured import axes_of
from ..support.emitter import Values
from .arrays import Array, Axes, Indexed, Sizes, View
from .expressions import evaluate_map, linear_form
from .indices import FoldingEmitter, Index


def listed_loops(map: AffineMap) -> list[int] | None:
    """The loops that a map lists, if it only selects and reorders them."""
    loops = [each.position for each in map.results if isinstance(each, AffineDimExpr)]
    return loops if len(set(loops)) == len(map.results) else None


class Space(NamedTuple):
    """Some of an op's loops, outermost first."""

    loops: Sequence[int]
    sizes: Sizes
    in_bounds: bool = False
    """Whether the op's producer has checked the sizes of its operands."""

    @classmethod
    def of(
        cls,
        emit: FoldingEmitter,
        maps: Sequence[AffineMap],
        shapes: Sequence[Sizes],
        in_bounds: bool,
    ) -> Self:
        """All the loops. Every operand that a loop indexes directly must agree on its count."""
        counts: dict[int, Index] = {}
        for map, shape in zip(maps, shapes, strict=True):
            for result, size in zip(map.results, shape, strict=True):
                if isinstance(result, AffineDimExpr):
                    count = counts.setdefault(result.position, size)
                    if in_bounds:
                        emit.assume_equal(count, size)
                    else:
                        emit.check_same_sizes([count], [size])
                    if isinstance(size, int):
                        counts[result.position] = size
        loops = range(len(counts))
        return cls(loops, tuple(counts[loop] for loop in loops), in_bounds)

    def select(self, loops: Sequence[int]) -> Self:
        sizes = tuple(self.sizes[self.loops.index(loop)] for loop in loops)
        return self._replace(loops=loops, sizes=sizes)

    def plain_axes(self, source: Array, map: AffineMap) -> Axes | None:
        """How these loops index `source`, if that needs neither arithmetic nor a check."""
        axes: list[int | None] = []
        for axis, size in zip(axes_of(map), source.sizes, strict=True):
            if isinstance(axis, int):
                axes.append(self.loops.index(axis))
            elif axis is None and (self.in_bounds or size == 1):
                axes.append(None)
            else:
                return None
        return axes

    def is_identity(self, map: AffineMap) -> bool:
        return listed_loops(map) == list(self.loops)

    def view(self, emit: FoldingEmitter, source: View, map: AffineMap) -> View | None:
        """`source` as seen through `map`, if strides can express that."""
        if self.is_identity(map):
            return source
        offset, strides = source.offset, [0] * len(self.loops)
        for result, size, stride in zip(map.results, source.sizes, source.strides, strict=True):
            if (form := linear_form(result, map.num_dims)) is None:
                return None
            start, steps = form[0], [form[1][loop] for loop in self.loops]
            if not (self.in_bounds or isinstance(result, AffineDimExpr)):
                message = f"index {result} is out of bounds for size {{}}"
                within = emit.stays_within(start, self.sizes, steps, size)
                emit.require(within, Fault.INDEX, message, size)
            offset = emit.dot(offset, [start], [stride])
            strides = [emit.dot(old, [n], [stride]) for old, n in zip(strides, steps, strict=True)]
        return source.part(offset, self.sizes, strides)

    def array(self, emit: FoldingEmitter, source: Array, map: AffineMap) -> Array:
        """`source` as seen through `map`, which must use no other loops."""

        def element(indices: Sequence[Index]) -> Values:
            counters = dict(zip(self.loops, indices, strict=True))
            place = evaluate_map(emit, map, [counters.get(d, 0) for d in range(map.num_dims)])
            emit.check_indices(place, source.sizes)
            return source.read(emit, place)

        if self.is_identity(map):
            return source
        if (axes := self.plain_axes(source, map)) is not None:
            return source.reindexed(emit, axes, self.sizes)
        view = self.view(emit, source, map) if isinstance(source, View) else None
        return view or Indexed(self.sizes, emit.here(element), reads_memory=not source.stable)
