"""Lowers the `core` ops that still have operands of source types, and copies the rest."""

from collections.abc import Sequence
from itertools import islice

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Operation, SSAValue

from ...diagnostics import CompileError
from ...dialects import core
from ...dialects.leaves import Leaf
from ..support.emitter import Emitter, Values
from .lowering import Lowering
from .table import to_core


@to_core(*(kind for kind in core.Core.operations if kind is not core.RuleOp))
def keep(lowering: Lowering, op: Operation) -> Values:
    return lowering.repeat(op, lowering.all_lowered(op.operands), op.result_types)


@to_core(core.RetainOp, core.ReleaseOp, core.WorkshareOp)
def drop(lowering: Lowering, op: Operation) -> Values:
    return ()


@to_core(core.UnsupportedOp)
def refuse(lowering: Lowering, op: core.UnsupportedOp) -> Values:
    raise CompileError(op, op.message.data)


@to_core(core.PauseOp)
def lower_pause(lowering: Lowering, op: core.PauseOp) -> Values:
    pause = core.PauseOp(lowering.all_lowered(op.shown), lowering.leaf_types(op.result_types))
    signature = FunctionType.from_lists(op.operand_types, op.result_types)
    pause.attributes[core.SIGNATURE] = op.attributes.get(core.SIGNATURE, signature)
    return lowering.insert(pause).answers


@to_core(core.SameOp)
def lower_same(lowering: Lowering, op: core.SameOp) -> Values:
    return [lowering.value(core.SameOp(*(lowering.lowered(each)[0] for each in op.operands)))]


@to_core(core.AddressOp)
def lower_address(lowering: Lowering, op: core.AddressOp) -> Values:
    return [lowering.convert(core.AddressOp, lowering.lowered(op.array)[0], core.index)]


@to_core(core.WriteableOp)
def lower_writeable(lowering: Lowering, op: core.WriteableOp) -> Values:
    return [is_writeable(lowering, lowering.lowered(op.array)[0])]


def is_writeable(emit: Emitter, array: SSAValue) -> SSAValue:
    return emit.compare("ne", emit.value(core.TagOp(array)), emit.index(core.READ_ONLY_TAG))


@to_core(core.CloneOp)
def lower_clone(lowering: Lowering, op: core.CloneOp) -> Values:
    kinds = [leaf for type in op.operand_types for leaf in lowering.leaves.of(type)]
    return clone_memory(lowering, kinds, lowering.all_lowered(op.sources))


def clone_memory(emit: Emitter, kinds: Sequence[Leaf], values: Values) -> Values:
    """Deep-copy the leaves that lead to mutable memory, and share the rest."""
    pairs = list(zip(kinds, values, strict=True))
    objects = [value for leaf, value in pairs if leaf.memory]
    copies = iter(emit.insert(core.CloneOp(objects)).copies if objects else ())
    return [next(copies) if leaf.memory else value for leaf, value in pairs]


@to_core(core.WritesOp)
def lower_writes(lowering: Lowering, op: core.WritesOp) -> Values:
    answers = iter(
        lowering.insert(core.WritesOp(op.callee, lowering.all_lowered(op.arguments))).answers
    )
    written: list[Values] = []
    for type in op.operand_types:
        kinds = lowering.leaves.of(type)
        pairs = zip(kinds, list(islice(answers, len(kinds))), strict=True)
        written.append([answer for leaf, answer in pairs if leaf.memory])
    return [lowering.word(lowering.any_of(each)) for each in written]
