"""Rewrites each `core.lanewise` as scalar ops, and holds lanes in an `!llvm.array`.

Every access then has a constant position, or gets one when LLVM unrolls a loop over the lanes.
"""

from xdsl.dialects import llvm
from xdsl.dialects.builtin import DenseArrayBase, ModuleOp, i64
from xdsl.ir import SSAValue

from ....dialects import core
from ....dialects.walking import walk
from ...support.emitter import Emitter, Values, constant_of
from ...support.structure import replace_keeping_names
from .heap import HeapEmitter, upstream_type


def unroll_lanewise(module: ModuleOp) -> None:
    for op in [each for each in walk(module) if isinstance(each, core.LanewiseOp)]:
        emit = Emitter.before(op)
        result = emit.placeholder(op.result.type)
        for lane in map(emit.index, range(core.LANES)):
            number = emit.value(op.scalar_op([emit.lane(each, lane) for each in op.inputs]))
            result = emit.value(core.WithLaneOp(result, lane, number))
        replace_keeping_names(op, [result])


def splat(emit: HeapEmitter, op: core.SplatOp) -> Values:
    array = emit.value(llvm.ZeroOp.create(result_types=[upstream_type(op.result.type)]))
    for position in range(core.LANES):
        array = _insert(emit, array, position, emit.to_stored(op.number))
    return [array]


def lane(emit: HeapEmitter, op: core.LaneOp) -> Values:
    first, *others = _candidates(op.index)
    number = _extract(emit, op.lanes, first)
    for position in others:
        is_chosen = emit.compare("eq", op.index, emit.index(position))
        number = emit.select(is_chosen, _extract(emit, op.lanes, position), number)
    return [emit.from_stored(number, op.result.type)]


def with_lane(emit: HeapEmitter, op: core.WithLaneOp) -> Values:
    array, candidates = op.lanes, _candidates(op.index)
    for position in candidates:
        number = emit.to_stored(op.number)
        if len(candidates) > 1:
            is_chosen = emit.compare("eq", op.index, emit.index(position))
            number = emit.select(is_chosen, number, _extract(emit, array, position))
        array = _insert(emit, array, position, number)
    return [array]


def _candidates(index: SSAValue) -> range:
    known = constant_of(index)
    return range(core.LANES) if known is None else range(int(known), int(known) + 1)


def _extract(emit: Emitter, array: SSAValue, position: int) -> SSAValue:
    type = upstream_type(array.type)
    assert isinstance(type, llvm.LLVMArrayType)
    path = DenseArrayBase.from_list(i64, [position])
    return emit.value(llvm.ExtractValueOp(path, array, type.type))


def _insert(emit: Emitter, array: SSAValue, position: int, number: SSAValue) -> SSAValue:
    return emit.value(llvm.InsertValueOp(DenseArrayBase.from_list(i64, [position]), array, number))
