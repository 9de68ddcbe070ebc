"""Scalar replacement (SROA) of small arrays, after fully unrolling the loops over them."""

from collections import defaultdict
from collections.abc import Collection

from xdsl.dialects import func
from xdsl.ir import Block, Operation, SSAValue

from ....dialects import core
from ...analysis.effects import is_access
from ...support.emitter import Emitter, Values, constant_of, name_value, terminator_of
from ...support.structure import (
    Loop,
    add_results,
    block_of,
    body_ops,
    copy_block,
    definition,
    erase,
    is_loop,
    like,
    replace,
    walk,
)
from ..simplify.control_flow import awaits_sizes
from ..simplify.folding import unfrozen

MOST_SLOTS = 18
MOST_UNROLLED_OPS = 320
ALWAYS_UNROLLED = 4
"""A loop with no loop or call inside is unrolled up to this count, whatever it reads."""
_LONGEST_TABLE = 4

_Slot = tuple[SSAValue, int, int]
"""An array, an index and a position in the layout."""


def _small_length(array: SSAValue) -> int | None:
    allocation = definition(array, core.AllocOp)
    length = None if allocation is None else constant_of(allocation.length)
    if allocation is None or length is None:
        return None
    return int(length) if 0 <= length * max(len(allocation.layout.data), 1) <= MOST_SLOTS else None


def unroll_short_loops(function: func.FuncOp) -> bool:
    loops = [Loop(op) for op in walk(function) if op.name == "scf.for"]
    return sum(_unroll(loop) for loop in reversed(loops)) > 0


def _unroll(loop: Loop) -> bool:
    count = constant_of(loop.count)
    wants_threads = loop.op.attributes.keys() & {core.PARALLEL, core.MAYBE_PARALLEL}
    if count is None or not 0 <= count <= MOST_SLOTS or wants_threads or awaits_sizes(loop):
        return False
    ops = list(walk(loop.op))[1:]
    is_leaf = not any(is_loop(op) or "callee" in op.properties for op in ops)
    if core.SEEDS in loop.op.attributes and not is_leaf:
        return False  # `batch-seeds` does better.
    indexes_small_array = any(
        isinstance(op, core.AccessOp)
        and _small_length(unfrozen(op.object)) is not None
        and op.index is not None
        and constant_of(op.index) is None
        for op in ops
    )
    worthwhile = indexes_small_array or (is_leaf and count <= ALWAYS_UNROLLED)
    if not worthwhile or count * len(ops) > MOST_UNROLLED_OPS:
        return False
    emit, carried = Emitter.before(loop.op), loop.initial
    for step in range(int(count)):
        carried = copy_block(emit, loop.body, [emit.index(step), *carried], {})
    replace(loop.op, carried)
    return True


def select_from_tables(function: func.FuncOp) -> bool:
    """Make `(a, b)[i]` a choice between `a` and `b`, with no array."""
    slots: dict[Operation, _Slot] = {}
    for op in [op for op in walk(function) if isinstance(op, core.AllocOp)]:
        length = constant_of(op.length)
        if length is None or not 0 < length <= _LONGEST_TABLE:
            continue
        if lookups := _lookups(op.result, int(length)):
            for load in lookups:
                _select_element(load, int(length))
            slots.update(_slots(op.result, int(length)) or {})
    if slots:
        _Promoter(slots).visit(function.body.block, {})
    return bool(slots)


def _lookups(array: SSAValue, length: int) -> list[core.LoadOp]:
    """The loads at unknown indices, if nothing else keeps the array out of registers."""
    loads = [
        op
        for op in _users(array)
        if isinstance(op, core.LoadOp) and op.index is not None and constant_of(op.index) is None
    ]
    has_numbers = not any(core.is_pointer(op.result.type) for op in loads)
    return loads if has_numbers and _slots(array, length, apart_from=loads) else []


def _select_element(load: core.LoadOp, length: int) -> None:
    emit, index = Emitter.before(load), load.operands[1]

    def element(k: int) -> SSAValue:
        return emit.value(like(load, [load.object, emit.index(k)], load.result_types))

    chosen = element(0)
    for k in range(1, length):
        chosen = emit.select(emit.compare("eq", index, emit.index(k)), element(k), chosen)
    replace(load, [chosen])


def promote_small_arrays(function: func.FuncOp) -> bool:
    arrays = [op.result for op in walk(function) if isinstance(op, core.AllocOp)]
    slots: dict[Operation, _Slot] = {}
    for array in arrays:
        if (length := _small_length(array)) is not None:
            slots.update(_slots(array, length) or {})
    if slots:
        _Promoter(slots).visit(function.body.block, {})
    return bool(slots)


def _users(array: SSAValue) -> list[Operation]:
    """Those of an array and of its frozen names, but for the freezes themselves."""
    users = [use.operation for use in array.uses]
    for op in users:
        if isinstance(op, core.FreezeOp):
            users += (use.operation for use in op.result.uses)
    return [op for op in users if not isinstance(op, core.FreezeOp)]


def _slots(
    array: SSAValue, length: int, apart_from: Collection[Operation] = ()
) -> dict[Operation, _Slot] | None:
    """The slot that each use reaches, if all are loads and stores at constant indices."""
    slots: dict[Operation, _Slot] = {}
    for op in _users(array):
        if op in apart_from:
            continue
        if not isinstance(op, core.LoadOp | core.StoreOp) or unfrozen(op.object) is not array:
            return None
        if not is_access(op, op.object):
            return None
        index = 0 if op.index is None else constant_of(op.index)
        if index is None or not 0 <= index < length:
            return None
        slots[op] = (array, int(index), op.position)
    return slots


class _Promoter:
    def __init__(self, slots: dict[Operation, _Slot]) -> None:
        self._slots = slots
        self._assigned: defaultdict[Operation, dict[_Slot, None]] = defaultdict(dict)
        """For a branch or loop, the slots of arrays from outside it that it stores to."""
        self._visited: set[Operation] = set()
        for op, slot in slots.items():
            is_store, outside_array = isinstance(op, core.StoreOp), False
            while (parent := op.parent_op()) is not None:
                outside_array = outside_array or op.parent is block_of(slot[0])
                self._visited.add(op := parent)
                if is_store and not outside_array:
                    self._assigned[op][slot] = None

    def visit(self, block: Block, contents: dict[_Slot, SSAValue]) -> None:
        for op in body_ops(block):
            if isinstance(op, core.StoreOp) and op in self._slots:
                contents[self._slots[op]] = name_value(op.value, op.object.name_hint)
                erase(op)
            elif op in self._slots:
                replace(op, _read(Emitter.before(op), contents, [self._slots[op]]))
            elif op in self._visited:
                assigned = list(self._assigned[op])
                visit = self._visit_loop if is_loop(op) else self._visit_branch
                contents.update(zip(assigned, visit(op, assigned, contents), strict=True))

    def _visit_loop(
        self, op: Operation, assigned: list[_Slot], contents: dict[_Slot, SSAValue]
    ) -> Values:
        loop, initial = Loop(op), _read(Emitter.before(op), contents, assigned)
        inside = contents | {
            slot: name_value(loop.add_argument(value.type), slot[0].name_hint)
            for slot, value in zip(assigned, initial, strict=True)
        }
        self.visit(loop.body, inside)
        first = len(op.results)
        return loop.carry_more(initial, [inside[slot] for slot in assigned]).op.results[first:]

    def _visit_branch(
        self, op: Operation, assigned: list[_Slot], contents: dict[_Slot, SSAValue]
    ) -> Values:
        yields: list[Values] = []
        for region in op.regions:
            self.visit(region.block, inside := dict(contents))
            yields.append(_read(Emitter.before(terminator_of(region.block)), inside, assigned))
        first = len(op.results)
        return add_results(op, yields).results[first:]


def _read(emit: Emitter, contents: dict[_Slot, SSAValue], slots: list[_Slot]) -> Values:
    def unwritten(array: SSAValue, _: int, position: int) -> SSAValue:
        allocation = definition(array, core.AllocOp)
        assert allocation is not None
        return emit.placeholder(allocation.layout.data[position].type)

    return [contents.get(slot) or unwritten(*slot) for slot in slots]
