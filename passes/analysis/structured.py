"""The operands of structured `linalg` ops, and which of those ops are contractions."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self, TypeGuard

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr, AffineMap

from ..support.emitter import terminator_of
from ..support.structure import block_of, producer

if TYPE_CHECKING:
    from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation

Axis = int | AffineExpr | None
"""What indexes one axis of an operand: a loop, an expression of loops, or None for the index 0."""


class Operand(NamedTuple):
    value: SSAValue
    axes: tuple[Axis, ...]

    @property
    def loops(self) -> list[int]:
        """The loops that it varies with, each once, in the order of its axes."""
        return list(dict.fromkeys(loop for axis in self.axes for loop in _loops_in(axis)))

    @property
    def is_plain(self) -> bool:
        """Whether its map only selects and reorders loops."""
        return [axis for axis in self.axes if axis is not None] == self.loops


def _loops_in(axis: Axis) -> Iterable[int]:
    if isinstance(axis, AffineExpr):
        return sorted(axis.used_dims())
    return () if axis is None else (axis,)


def is_structured(op: Operation) -> "TypeGuard[LinalgStructuredOperation]":
    """The test spares a program with no `linalg` the import of that dialect."""
    return hasattr(op, "get_indexing_maps")


def axes_of(map: AffineMap) -> tuple[Axis, ...]:
    def axis(result: AffineExpr) -> Axis:
        if isinstance(result, AffineDimExpr):
            return result.position
        return None if isinstance(result, AffineConstantExpr) and result.value == 0 else result

    return tuple(axis(result) for result in map.results)


def operands_of(op: "LinalgStructuredOperation") -> list[Operand]:
    """The inputs, and then the outputs."""
    pairs = zip(op.operands, op.get_indexing_maps(), strict=True)
    return [Operand(value, axes_of(map.data)) for value, map in pairs]


def loops_of(operands: Iterable[Operand]) -> set[int]:
    return {loop for each in operands for loop in each.loops}


def factors_of(product: SSAValue, inputs: Sequence[Operand]) -> list[Operand] | None:
    """The inputs whose elements a body multiplies to give `product`, if it does nothing else."""

    def leaves(value: SSAValue) -> Iterator[SSAValue]:
        if (op := producer(value, arith.MulfOp.name)) and value.has_one_use():
            for operand in op.operands:
                yield from leaves(operand)
        else:
            yield value

    body = block_of(product)
    assert body is not None
    elements: dict[SSAValue, Operand] = dict(zip(body.args, inputs, strict=False))
    found = list(leaves(product))
    return [elements[each] for each in found] if set(found) == set(elements) else None


class Contraction(NamedTuple):
    """A sum of products of floats: `target += factors[0] * factors[1] * ...`."""

    factors: Sequence[Operand]
    target: Operand
    is_widened: bool = False
    """Whether each product is extended to a wider type before it is added."""

    @classmethod
    def of(cls, op: Operation) -> Self | None:
        if not is_structured(op) or len(op.outputs) != 1:
            return None
        body = op.body.block
        total = producer(terminator_of(body).operands[0], arith.AddfOp.name)
        if total is None or body.args[-1] not in total.operands:
            return None
        term = total.operands[total.operands[0] is body.args[-1]]
        if extension := producer(term, arith.ExtFOp.name):
            term = extension.operands[0]
        *inputs, target = operands_of(op)
        factors = factors_of(term, inputs) if body.is_ancestor(term.owner) else None
        if not factors or len(body.ops) != len(factors) + 1 + bool(extension):
            return None
        return cls(factors, target, bool(extension)) if target.is_plain else None

    @property
    def rows(self) -> set[int]:
        """The target's loops that only the first of two factors varies with."""
        lhs, rhs = self.factors
        return {*self.target.loops} & {*lhs.loops} - {*rhs.loops}

    @property
    def columns(self) -> set[int]:
        """The target's loops that only the second of two factors varies with."""
        lhs, rhs = self.factors
        return {*self.target.loops} & {*rhs.loops} - {*lhs.loops}

    @property
    def depth(self) -> set[int]:
        """The summed loops that both factors vary with."""
        lhs, rhs = self.factors
        return {*lhs.loops} & {*rhs.loops} - {*self.target.loops}

    @property
    def multiplies_matrices(self) -> bool:
        """Whether it reads each element of both factors many times."""
        return len(self.factors) == 2 and all((self.rows, self.columns, self.depth))

    @property
    def suits_matmul(self) -> bool:
        """Dot products, scalings and products batched along the last axis are faster as loops."""
        if len(self.factors) != 2 or self.is_widened:
            return False
        rows, columns = self.rows, self.columns
        is_matvec = self.depth and not (rows | columns).isdisjoint(self.target.loops[-1:])
        return bool((rows and columns) or is_matvec)
