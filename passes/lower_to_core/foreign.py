"""Ops that are lowered by writing other ops in their place, as those of other packages are.

A foreign op on numbers passes through `lower-to-core` as it is, and an `Elementwise` one on tensors
becomes such an op in a loop. So `differentiate` can use its derivative rule, which may emit the op
again, and `apply_lowerings` removes it afterwards. Any other op is replaced by `lower-to-core`.
"""

from collections.abc import Container, Sequence

from xdsl.dialects import func
from xdsl.ir import Attribute, Block, Operation

from ...diagnostics import CompileError
from ...dialects import core
from ...dialects.leaves import Leaves
from ...dialects.numbers import is_number, scalar_of
from ...dialects.symbols import Symbols
from ...dialects.traits import Elementwise
from ..analysis.call_graph import callee_name
from ..manager import core_pass
from ..support.emitter import Values, terminator_of
from ..support.plugins import (
    LOWERINGS,
    MAX_LOWERING_DEPTH,
    endless_lowering,
    lowered_block,
    require_results,
)
from ..support.structure import like, move_before, replace, walk
from .elementwise import lower_elementwise
from .half_floats import expand_round
from .lowering import Lowering, is_on_numbers
from .names import LeafNames
from .table import DIALECTS, FALLBACKS, Row, load_rules

LOWERINGS[core.RoundOp.name] = expand_round


def foreign_row(op: Operation) -> Row | None:
    if is_on_numbers(op):
        return None
    types = (*op.operand_types, *op.result_types)
    if op.has_trait(Elementwise) and all(is_number(scalar_of(type)) for type in types):
        return Row(lower_elementwise, reads_arrays=True)
    return Row(_lower_in_place, reads_arrays=False) if op.name in LOWERINGS else None


FALLBACKS.append(foreign_row)


def lower_on_scalars(
    lowering: Lowering, op: Operation, operands: Values, types: Sequence[Attribute]
) -> Values:
    """What the lowering of `op` writes for one element, given as values of core form."""
    block = Block(arg_types=[operand.type for operand in operands])
    block.add_op(scalar := like(op, block.args, types))
    lowering.define_all(block.args, operands)
    return _lower_in_place(lowering, scalar)


def apply_lowerings(symbols: Symbols, keep: Container[str] = ()) -> bool:
    """Lower the foreign ops in core form, except those named in `keep`. Says if there were any."""

    def due(root: Operation) -> list[Operation]:
        return [op for op in walk(root) if op.name in LOWERINGS and op.name not in keep]

    load_rules("math")  # A derivative rule may have emitted one of its ops that has a lowering.
    pending = [(op, 0) for op in due(symbols.module)]
    if not pending:
        return False
    names = LeafNames(leaves := Leaves(symbols))
    while pending:
        op, depth = pending.pop()
        if depth > MAX_LOWERING_DEPTH:
            raise endless_lowering(op)
        lowering = Lowering(leaves, names, Block(), op.location)
        results = lower_on_scalars(lowering, op, op.operands, op.result_types)
        written = [*lowering.prologue.ops, *lowering.entry.ops]
        move_before(written, op)
        replace(op, results)
        pending += [(each, depth + 1) for root in written for each in due(root)]
    return True


@core_pass
def lower_foreign_ops(symbols: Symbols) -> bool:
    """Replaces the ops of other packages by what their registered lowerings emit."""
    return apply_lowerings(symbols)


@core_pass
def reject_foreign_ops(symbols: Symbols) -> None:
    """Reports an error at any op that is left of a dialect which the back ends do not know."""
    for op in walk(symbols.module):
        if op.dialect_name() not in DIALECTS:
            raise CompileError(op, f"'{op.name}' has no lowering, so Tanoak cannot compile it")


def _lower_in_place(lowering: Lowering, op: Operation) -> Values:
    block = lowered_block(lowering.symbols, op)
    require_results(op, terminator_of(block).operands)
    for each in block.walk():
        if each.name == op.name and each.operand_types == op.operand_types and _same(each, op):
            raise CompileError(op, f"the lowering of '{op.name}' emits that op again")
        if each.name == func.CallOp.name:
            _check_callee(lowering.symbols, each)
    leaves = lowering.lower_block(block)
    block.drop_all_references()
    return leaves


def _same(a: Operation, b: Operation) -> bool:
    return (a.properties, a.attributes) == (b.properties, b.attributes)


def _check_callee(symbols: Symbols, call: Operation) -> None:
    if (callee := symbols.lookup(name := callee_name(call) or "")) is None:
        return
    if not isinstance(callee, func.FuncOp) or (
        (callee.function_type.inputs.data, callee.function_type.outputs.data)
        != (tuple(call.operand_types), tuple(call.result_types))
    ):
        raise CompileError(call, f"a lowering calls @{name}, which has another type in this module")
