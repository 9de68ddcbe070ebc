"""The iteration space of a structured op, and its operands as arrays over that space."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from xdsl.ir.affine import AffineDimExpr, AffineMap

from ...diagnostics import Fault
from ..support.emitter import Values
from .arrays import Array, Indexed, Sizes, Splat, View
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

    @classmethod
    def of(cls, emit: FoldingEmitter, maps: Sequence[AffineMap], shapes: Sequence[Sizes]) -> Self:
        """All the loops. Every operand that a loop indexes directly must agree on its count."""
        counts: dict[int, Index] = {}
        for map, shape in zip(maps, shapes, strict=True):
            for result, size in zip(map.results, shape, strict=True):
                if isinstance(result, AffineDimExpr):
                    emit.check_same_sizes([counts.setdefault(result.position, size)], [size])
                    if isinstance(size, int):
                        counts[result.position] = size
        loops = range(len(counts))
        return cls(loops, tuple(counts[loop] for loop in loops))

    def select(self, loops: Sequence[int]) -> "Space":
        return Space(loops, tuple(self.sizes[self.loops.index(loop)] for loop in loops))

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
            if not isinstance(result, AffineDimExpr):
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
        if isinstance(source, Splat) and listed_loops(map) is not None:
            return replace(source, sizes=self.sizes)
        view = self.view(emit, source, map) if isinstance(source, View) else None
        return view or Indexed(self.sizes, emit.here(element), reads_memory=not source.stable)
