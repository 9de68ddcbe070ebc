"""Finds the matrix products that are written as a broadcast product and a sum.

    (a[:, :, None] * b).sum(axis=1)    becomes    einsum("ij,jk->ik", a, b)

A product that is not of two matrices stays as it is, since it is faster fused with its neighbours.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ..analysis.structured import (
    Contraction,
    Operand,
    factors_of,
    is_structured,
    loops_of,
    operands_of,
)
from ..pipeline import FIRST_ORDER
from ..support.emitter import terminator_of
from ..support.structure import erase
from .rewriting import ContractionWriter, contractions_in


@dataclass(frozen=True)
class RaiseContractions(ModulePass):
    """Makes one matrix product of a `linalg` product and the sum that reads it."""

    name = "raise-contractions"
    needs = FIRST_ORDER

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for total, contraction in contractions_in(op):
            if len(contraction.factors) == 1:
                _absorb_product(total, contraction)


def _absorb_product(total: Operation, contraction: Contraction) -> None:
    (terms,) = contraction.factors
    product = terms.value.owner
    if not (isinstance(product, Operation) and product.parent is total.parent):
        return
    if not terms.value.has_one_use() or (factors := _factors(product, terms)) is None:
        return
    merged = contraction._replace(factors=factors)
    if merged.multiplies_matrices and loops_of(factors) == loops_of([terms, merged.target]):
        # The factors may be memrefs, which must be read where the product read them.
        writer = ContractionWriter(total, merged, before=product)
        writer.finish(writer.contract(factors, merged.target.loops))
        erase(product)


def _factors(product: Operation, terms: Operand) -> list[Operand] | None:
    """The two operands that an elementwise op multiplies, in the loops of its reader."""
    if not is_structured(product) or len(product.outputs) != 1 or len(product.body.ops) != 2:
        return None
    *inputs, output = operands = operands_of(product)
    result = terminator_of(body := product.body.block).operands[0]
    if not all(each.is_plain for each in (*operands, terms)) or result.owner is not body.first_op:
        return None
    if None in (*output.axes, *terms.axes) or loops_of(operands) != set(output.loops):
        return None
    renamed = {None: None, **dict(zip(output.axes, terms.axes, strict=True))}
    factors = factors_of(result, inputs)
    return factors and [Operand(value, tuple(map(renamed.get, axes))) for value, axes in factors]
