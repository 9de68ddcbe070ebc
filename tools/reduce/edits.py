"""The edits that shrink a module. Each says whether it applied; none need leave it valid."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from xdsl.dialects import cf, func, ub
from xdsl.dialects.builtin import ArrayAttr, FunctionType, ModuleOp
from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsolatedFromAbove, IsTerminator

from ...dialects.numbers import is_number
from ...dialects.walking import walk
from ...passes.support.emitter import Emitter


def _declarations(module: ModuleOp) -> list[Operation]:
    return [op for op in walk(module) if isinstance(op.parent_op(), ModuleOp)]


def _inner_ops(module: ModuleOp) -> list[Operation]:
    ops = (op for op in walk(module) if not isinstance(op.parent_op(), ModuleOp | None))
    return [op for op in ops if not op.has_trait(IsTerminator, value_if_unregistered=False)]


def _bodies(module: ModuleOp) -> list[Block]:
    regions = (region for op in _inner_ops(module) for region in op.regions)
    return [region.block for region in regions if len(region.blocks) == 1]


def _branches(module: ModuleOp) -> list[tuple[Operation, int]]:
    return [(op, side) for op in walk(module) if op.name == "cf.cond_br" for side in (0, 1)]


def _blocks(module: ModuleOp) -> list[Block]:
    return [block for op in walk(module) for region in op.regions for block in [*region.blocks][1:]]


def _parameters(module: ModuleOp) -> list[BlockArgument]:
    functions = (op for op in walk(module) if isinstance(op, func.FuncOp) and op.body.blocks)
    return [parameter for function in functions for parameter in function.args]


def _visible_at(op: Operation | None) -> Iterator[SSAValue]:
    """Some of the values that `op` may use, nearest first."""
    while op is not None and op.parent is not None:
        if op.has_trait(IsolatedFromAbove, value_if_unregistered=False):
            return
        earlier = op
        while (earlier := earlier.prev_op) is not None:
            yield from earlier.results
        yield from op.parent.args
        op = op.parent_op()


def _redirect(values: Sequence[SSAValue], preferred: Sequence[SSAValue], op: Operation) -> bool:
    """Give the uses of `values` others of their types, which are made before `op` if need be."""
    for value in (value for value in values if value.first_use is not None):
        choices = (each for some in (preferred, _visible_at(op)) for each in some)
        other = next((each for each in choices if each.type == value.type), None)
        if other is None:
            if not (op.operands or op.regions):
                return False  # A constant would be no simpler.
            emit, type = Emitter.before(op), value.type
            other = emit.constant(1, type) if is_number(type) else emit.value(ub.PoisonOp(type))
        name = other.name_hint
        value.replace_all_uses_with(other)
        other.name_hint = name
    return True


def _erase(op: Operation) -> bool:
    if applies := _redirect(op.results, op.operands, op):
        Rewriter.erase_op(op)
    return applies


def _hoist(body: Block) -> bool:
    """Put one of an op's regions in its place."""
    op, end = body.parent_op(), body.last_op
    if op is None or op.parent is None or end is None:
        return False
    _redirect(body.args, op.operands, op)
    given = [*end.operands]
    Rewriter.erase_op(end, safe_erase=False)
    Rewriter.inline_block(body, InsertPoint.before(op))
    _redirect(op.results, given, op)
    Rewriter.erase_op(op)
    return True


def _take_branch(place: tuple[Operation, int]) -> bool:
    op, side = place
    if not isinstance(op, cf.ConditionalBranchOp) or op.parent is None:
        return False
    arguments = (op.then_arguments, op.else_arguments)[side]
    Rewriter.replace_op(op, cf.BranchOp(op.successors[side], *arguments))
    return True


def _erase_unreachable(block: Block) -> bool:
    if (region := block.parent) is None or block.first_use is not None:
        return False
    values = [*block.args, *(result for op in block.ops for result in op.results)]
    if any(not block.is_ancestor(use.operation) for value in values for use in value.uses):
        return False
    region.erase_block(block, safe_erase=False)
    return True


def _drop_parameter(parameter: BlockArgument) -> bool:
    function, at = parameter.block.parent_op(), parameter.index
    if parameter.first_use is not None or not isinstance(function, func.FuncOp):
        return False
    parameter.block.erase_arg(parameter)
    outputs = function.function_type.outputs.data
    function.function_type = FunctionType.from_lists(parameter.block.arg_types, outputs)
    if (attributes := function.arg_attrs) is not None:
        function.arg_attrs = ArrayAttr([*attributes.data[:at], *attributes.data[at + 1 :]])
    for op in walk(function.parent_op() or function):
        if isinstance(op, func.CallOp) and op.callee.string_value() == function.sym_name.data:
            op.operands = [*op.operands[:at], *op.operands[at + 1 :]]
    return True


EDITS: list[tuple[Callable[[ModuleOp], Sequence[Any]], Callable[[Any], bool]]] = [
    (_declarations, _erase),
    (_inner_ops, _erase),
    (_bodies, _hoist),
    (_branches, _take_branch),
    (_blocks, _erase_unreachable),
    (_parameters, _drop_parameter),
]
"""The places of a module at which an edit may apply, and the edit, coarsest first."""
