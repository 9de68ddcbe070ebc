"""Steps that several patterns share. Two equal types may be spelt differently, so they cast."""

from collections.abc import Sequence

from xdsl.dialects import func, scf
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from ....dialects import ad, adt, fn
from ...support.emitter import Emitter, Values, terminator_of
from ..monomorphize.uses import respell

_EXITS = func.ReturnOp | fn.YieldOp | adt.YieldOp


def origin(value: SSAValue) -> Operation | Block:
    """What defines `value`, apart from casts."""
    while isinstance(value.owner, ad.CastOp):
        value = value.owner.source
    return value.owner


def read_back(user: Operation, value: SSAValue, stops: bool, type: Attribute) -> SSAValue:
    """`value` as `user` would get it from a field, which `stops` derivatives or not."""
    emit = Emitter.before(user)
    return respell(emit, [emit.value(ad.StopGradientOp(value)) if stops else value], [type])[0]


def splice(rewriter: PatternRewriter, block: Block, arguments: Values, anchor: Operation) -> Values:
    """Move a block's ops before `anchor`, and give what it yields."""
    end, arguments = (
        terminator_of(block),
        respell(Emitter.before(anchor), arguments, block.arg_types),
    )
    rewriter.inline_block(block, InsertPoint.before(anchor), arguments)
    results = tuple(end.operands)
    rewriter.erase(end)
    return results


def replace_by_body(rewriter: PatternRewriter, op: Operation, body: Region, inputs: Values) -> None:
    """Put a region in the place of `op`. One of several blocks goes in an `scf.execute_region`."""
    if body.first_block is body.last_block and isinstance(body.block.last_op, _EXITS):
        results = splice(rewriter, body.block, inputs, op)
        rewriter.replace(op, (), respell(Emitter.before(op), results, op.result_types))
    else:
        region = as_scf_region(rewriter, body, inputs, op, op.result_types)
        rewriter.replace(op, scf.ExecuteRegionOp(op.result_types, region))


def as_scf_region(
    rewriter: PatternRewriter,
    body: Region,
    inputs: Values,
    anchor: Operation,
    types: Sequence[Attribute],
) -> Region:
    """Take a region's blocks for an op before `anchor`: with no arguments, and with `scf.yield`."""
    entry = body.blocks[0]
    inputs = respell(Emitter.before(anchor), inputs, entry.arg_types)
    for parameter, value in zip(entry.args, inputs, strict=True):
        rewriter.replace_all_uses_with(parameter, value)
        rewriter.erase_block_argument(parameter)
    for block in body.blocks:
        if isinstance(end := block.last_op, _EXITS):
            rewriter.replace(end, scf.YieldOp(*respell(Emitter.before(end), end.operands, types)))
    return rewriter.move_region_contents_to_new_regions(body)
