"""Recognises the products of a matrix and a few vectors."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ...analysis.call_graph import CallGraph, reachable
from ...analysis.work import BATCHED_MATRIX
from ...support.emitter import constant_of
from ...support.structure import walk

MOST_VECTORS = 16
"""A product with more is large enough as it is."""

_SHORTEST_SIDE = 8


class Product(NamedTuple):
    """A `core.matmul`, turned so that it is `target += vectors @ matrix`."""

    op: core.MatmulOp
    rows: SSAValue
    width: SSAValue
    depth: SSAValue
    target: core.Matrix
    vectors: core.Matrix
    matrix: core.Matrix
    is_matrix_frozen: bool

    @property
    def is_ragged(self) -> bool:
        """Whether the number of vectors is known only at run time, as with an `(n, 1)` array."""
        return constant_of(self.rows) is None


def readings(op: Operation) -> Iterator[Product]:
    """The ways to read `op` as such a product."""
    if not isinstance(op, core.MatmulOp) or core.DEFERRED in op.attributes:
        return
    m, n, depth = op.sizes
    target, lhs, rhs = (each.transposed() for each in (op.target, op.lhs, op.rhs))
    as_it_is = Product(op, m, n, depth, op.target, op.lhs, op.rhs, op.frozen[1])
    for each in as_it_is, Product(op, n, m, depth, target, rhs, lhs, op.frozen[0]):
        rows, *sides = map(constant_of, (each.rows, each.width, depth))
        if (rows is None or 0 < rows <= MOST_VECTORS) and not _is_small(*sides):
            yield each


def _is_small(width: float | None, depth: float | None) -> bool:
    if width is None or depth is None:
        return any(side is not None and side < _SHORTEST_SIDE for side in (width, depth))
    return min(width, depth) < _SHORTEST_SIDE or width * depth < BATCHED_MATRIX


class ProductSearch:
    """Tells which ops may run a product, in their regions or their callees."""

    def __init__(self, calls: CallGraph) -> None:
        self._calls = calls
        self._has_own = cache(lambda root: any(any(readings(op)) for op in walk(root)))
        self.finds_one = cache(self._finds_one)

    def _finds_one(self, root: Operation) -> bool:
        def callees(owner: Operation) -> Iterator[func.FuncOp]:
            ops = self._calls.mentions[owner] if isinstance(owner, func.FuncOp) else walk(owner)
            return (self._calls.callee(op) for op in ops if op.name == func.CallOp.name)

        return any(map(self._has_own, reachable([root], callees)))
