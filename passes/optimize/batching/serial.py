"""Runs an op that has no batched form once per lane, in a loop.

Such an op is a branch or a loop whose condition varies, an access at an index that varies, a call
out of the program, or rare arithmetic. Inside the loop every number is a scalar. Objects keep their
layouts, so each access to one that has lanes picks out the current lane.
"""

from collections.abc import Callable, Mapping, Sequence

from xdsl.dialects import arith
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ....dialects import core
from ...support.emitter import Emitter, Values, name_value
from ...support.structure import Loop, copy_op, free_values, like, replace, walk


def for_each_lane(
    emit: Emitter, types: Sequence[Attribute], body: Callable[[SSAValue], Values]
) -> Values:
    """The lanes of what `body` gives for each lane's index, which are numbers of `types`."""

    def step(lane: SSAValue, *so_far: SSAValue) -> Values:
        pairs = zip(so_far, body(name_value(lane, "lane")), strict=True)
        return [emit.value(core.WithLaneOp(lanes, lane, number)) for lanes, number in pairs]

    empty = [emit.placeholder(core.LanesType(type)) for type in types]
    return emit.for_(emit.index(core.LANES), empty, step)


def once_per_lane(
    emit: Emitter,
    op: Operation,
    batched: Mapping[SSAValue, SSAValue],
    has_lanes: Callable[[SSAValue], bool],
) -> Values:
    """`batched` has what stands for the values that `op` uses, and `has_lanes` judges objects."""

    def run(lane: SSAValue) -> Values:
        copies = {each: emit.lane(batched.get(each, each), lane) for each in free_values(op)}
        return emit.insert(copy_op(op, copies)).results

    results = for_each_lane(emit, op.result_types, run)
    loop = Loop(emit.last_op)
    copy = next(each for each in loop.body.ops if each.name == op.name)
    for original, inner in list(zip(walk(op), walk(copy), strict=True)):
        inner.attributes.pop(core.SEEDS, None)
        _pick_lane(original, inner, loop.counter, has_lanes)
    return results


def _pick_lane(
    original: Operation, op: Operation, lane: SSAValue, has_lanes: Callable[[SSAValue], bool]
) -> None:
    """Make `op`, a copy of `original`, work on one lane of the objects that have them."""
    if isinstance(op, core.StoreOp):
        op.first = None  # Several lanes may write one slot.
    if isinstance(op, core.AllocOp) and has_lanes(original.results[0]):
        op.layout, op.uninitialized = op.layout.in_lanes, None
    elif isinstance(original, core.AccessOp) and has_lanes(original.object):
        assert isinstance(op, core.AccessOp)
        _access_lane(op, lane)
    elif isinstance(op, core.ExternalCallOp):
        _call_on_lane(op, [has_lanes(word) for word in original.operands], lane)


def _access_lane(op: core.AccessOp, lane: SSAValue) -> None:
    emit, layout = Emitter.before(op), op.layout.in_lanes
    if isinstance(op, core.StoreOp):
        _store_lane(emit, op.value, op.object, op.index, layout, op.position, lane)
        replace(op, [])
    else:
        load = emit.insert(like(op, op.operands, [layout.data[op.position].type]))
        load.properties["layout"] = layout
        replace(op, [emit.lane(load.results[0], lane)])


def _store_lane(
    emit: Emitter,
    number: SSAValue,
    object: SSAValue,
    index: SSAValue | None,
    layout: core.Layout,
    slot: int,
    lane: SSAValue,
) -> None:
    old = emit.value(core.LoadOp(object, index, layout, slot))
    new = emit.value(core.WithLaneOp(old, lane, number))
    emit.insert(core.StoreOp(new, object, index, layout, slot))


def _call_on_lane(op: core.ExternalCallOp, have_lanes: Sequence[bool], lane: SSAValue) -> None:
    """Pass a copy of one lane of each array that has lanes, and copy back what is written."""
    for parameter, (first, *rest) in op.external.grouped(range(len(op.operands))):
        if parameter.is_array and have_lanes[first]:
            words = [op.operands[position] for position in (first, *rest)]
            op.operands[first], op.operands[rest[0]] = _lane_of_array(op, parameter, words, lane)


def _lane_of_array(
    call: Operation, parameter: core.Parameter, words: Values, lane: SSAValue
) -> tuple[SSAValue, SSAValue]:
    """The object and the start of a copy of the elements that a view spans."""
    array, start, offset, *shape = words
    emit, layout, rank = Emitter.before(call), parameter.layout, parameter.rank.data
    zero, one = emit.index(0), emit.index(1)
    low = high = emit.add(start, offset)
    is_empty = emit.boolean(False)
    for size, stride in zip(shape[:rank], shape[rank:], strict=True):
        reach = emit.mul(emit.sub(size, one), stride)
        low = emit.add(low, emit.apply(arith.MinSIOp, reach, zero))
        high = emit.add(high, emit.apply(arith.MaxSIOp, reach, zero))
        is_empty = emit.apply(arith.OrIOp, is_empty, emit.compare("sle", size, zero))
    length = emit.select(is_empty, zero, emit.add(emit.sub(high, low), one))
    copy = emit.value(core.AllocOp(length, layout, uninitialized=True))

    def copy_in(i: SSAValue) -> Values:
        for slot in range(len(layout.data)):
            lanes = emit.value(core.LoadOp(array, emit.add(low, i), layout.in_lanes, slot))
            emit.insert(core.StoreOp(emit.lane(lanes, lane), copy, i, layout, slot, first=True))
        return ()

    def copy_back(i: SSAValue) -> Values:
        for slot in range(len(layout.data)):
            number = emit.value(core.LoadOp(copy, i, layout, slot))
            _store_lane(emit, number, array, emit.add(low, i), layout.in_lanes, slot, lane)
        return ()

    emit.for_(length, [], copy_in)
    if parameter.is_written:
        with emit.at(InsertPoint.after(call)):
            emit.for_(length, [], copy_back)
    return copy, emit.sub(start, low)
