"""Writes a contraction of two operands as `core.matmul`, inside its batch loops."""

from collections.abc import Sequence

from ...dialects import core
from ..support.emitter import Values
from .arrays import View
from .indices import FoldingEmitter, Index


def add_product(
    emit: FoldingEmitter, roles: Sequence[set[int]], target: View, lhs: View, rhs: View
) -> None:
    """Each view has an axis for every loop. `roles` are the loops of rows, columns and depth."""
    views, sizes = (target, lhs, rhs), target.sizes
    rows, columns, depth = groups = [_merged_loops(emit, loops, views) for loops in roles]
    batch = [loop for loop in range(len(sizes)) if loop not in (*rows, *columns, *depth)]
    counts = [emit.word(emit.product(sizes[loop] for loop in group)) for group in groups]

    def matrix(view: View, indices: Sequence[Index], *sides: list[int]) -> core.Matrix:
        offset = emit.dot(view.offset, indices, (view.strides[loop] for loop in batch))
        strides = (view.strides[side[-1]] if side else 1 for side in sides)
        return core.Matrix(view.object, *map(emit.word, (offset, *strides)))

    def multiply(indices: Sequence[Index], _: Values) -> Values:
        product = core.MatmulOp(
            target.layout.data[0].type,
            counts,
            matrix(target, indices, rows, columns),
            matrix(lhs, indices, rows, depth),
            matrix(rhs, indices, depth, columns),
            (lhs.frozen, rhs.frozen),
        )
        emit.insert(product)
        return ()

    emit.nest([sizes[loop] for loop in batch], (), multiply, independent=False)


def _merged_loops(emit: FoldingEmitter, loops: set[int], views: Sequence[View]) -> list[int]:
    """The most of `loops` that one stride steps through in every view, outermost first."""
    sizes = views[0].sizes
    candidates = [loop for loop in sorted(loops) if sizes[loop] != 1]

    def extended(chain: list[int]) -> list[int]:
        for outer in (loop for loop in candidates if loop not in chain):
            steps = ((view.strides[outer], view.strides[chain[0]]) for view in views)
            if all(emit.is_product(long, short, sizes[chain[0]]) for long, short in steps):
                return extended([outer, *chain])
        return chain

    def merit(chain: list[int]) -> tuple[bool, int, bool, int]:
        is_unit = [view.strides[chain[-1]] == 1 for view in views]
        return is_unit[0], len(chain), any(is_unit), chain[-1]

    return max((extended([loop]) for loop in candidates), key=merit, default=[])
