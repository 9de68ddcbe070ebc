"""Finds the structured ops that are matrix products, and writes them as `core.matmul`."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from xdsl.dialects import arith
from xdsl.ir import Block
from xdsl.ir.affine import AffineMap

from ...dialects import core
from ..support.emitter import Values
from .arrays import View
from .expressions import linear_form
from .indices import FoldingEmitter, Index
from .spaces import Space, listed_loops


def _multiplies_and_adds(body: Block) -> bool:
    match list(body.ops):
        case [arith.MulfOp() as product, arith.AddfOp() as total, end] if len(body.args) == 3:
            a, b, sum_so_far = body.args
            return (
                set(product.operands) == {a, b}
                and set(total.operands) == {sum_so_far, product.result}
                and tuple(end.operands) == (total.result,)
            )
        case _:
            return False


class Contraction(NamedTuple):
    """The loops that `core.matmul` runs. One that is None has a count of 1."""

    row: int | None
    column: int | None
    depth: int | None

    @classmethod
    def find(cls, body: Block, maps: Sequence[AffineMap]) -> Self | None:
        if not _multiplies_and_adds(body) or listed_loops(maps[-1]) is None:
            return None
        if not all(linear_form(result, map.num_dims) for map in maps for result in map.results):
            return None
        lhs, rhs, target = ({d for each in map.results for d in each.used_dims()} for map in maps)
        roles = (lhs & target - rhs, rhs & target - lhs, lhs & rhs - target)
        found = cls(*(max(loops, default=None) for loops in roles))
        if (found.row, found.column) == (None, None) or found.count(None) > 1:
            return None  # A dot product or a scaling is better off as a plain loop.
        return found

    def add_onto(
        self, emit: FoldingEmitter, space: Space, target: View, lhs: View, rhs: View
    ) -> None:
        """The views are indexed by all the loops. Those that have no role here go around it."""
        others = space.select([loop for loop in space.loops if loop not in self])

        def matrix(view: View, indices: Sequence[Index], *loops: int | None) -> core.Matrix:
            offset = emit.dot(view.offset, indices, (view.strides[loop] for loop in others.loops))
            strides = (1 if loop is None else view.strides[loop] for loop in loops)
            return core.Matrix(view.object, *map(emit.word, (offset, *strides)))

        def multiply(indices: Sequence[Index], _: Values) -> Values:
            product = core.MatmulOp(
                target.layout.data[0].type,
                [emit.word(1 if loop is None else space.sizes[loop]) for loop in self],
                matrix(target, indices, self.row, self.column),
                matrix(lhs, indices, self.row, self.depth),
                matrix(rhs, indices, self.depth, self.column),
                (lhs.frozen, rhs.frozen),
            )
            emit.insert(product)
            return ()

        emit.nest(others.sizes, (), multiply, independent=False)
