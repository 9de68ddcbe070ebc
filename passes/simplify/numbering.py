"""One walk over a function that folds each op, then looks for an earlier op that equals it."""

from xdsl.dialects import func
from xdsl.ir import Block, Operation, SSAValue

from ...dialects import core
from ..effects import Effects, Field, Write
from ..emitter import constant_of
from ..structure import erase, is_arithmetic, is_loop, move_before, replace
from .control_flow import fold_on_entry, fold_on_exit
from .folding import FOLDS, checked_equal, unfrozen

_REMEMBERED_SLOTS = 48
"""Each write is compared with every remembered slot, so there are few."""

_Address = tuple[SSAValue, SSAValue | None, Field]
_Memory = dict[_Address, SSAValue]


def number_values(function: func.FuncOp, effects: Effects) -> None:
    _Numbering(function.body.block, effects).visit_block(function.body.block, {})


class _Numbering:
    def __init__(self, entry: Block, effects: Effects) -> None:
        self._entry = entry
        self._effects = effects
        self._constants: dict[tuple[object, ...], Operation] = {}
        self._last_constant: Operation | None = None
        # These hold what dominates the op being visited.
        self._available: dict[tuple[object, ...], list[Operation]] = {}
        self._truths: dict[SSAValue, bool] = {}
        self._equals: dict[SSAValue, SSAValue] = {}

    def visit_block(self, block: Block, memory: _Memory) -> None:
        """`memory` holds the known contents of slots."""
        shared: list[list[Operation]] = []
        truths, equals = len(self._truths), len(self._equals)
        done: Operation | None = None
        # A rewrite inserts before its op, so going on from the last finished op sees what is new.
        while (op := block.first_op if done is None else done.next_op) is not None:
            if op.name == "arith.constant":
                done = self._gather_constant(op, done)
            elif self._visit(op, memory, shared):
                done = op
        for candidates in shared:
            candidates.pop()
        while len(self._truths) > truths:
            self._truths.popitem()
        while len(self._equals) > equals:
            self._equals.popitem()

    def _gather_constant(self, op: Operation, done: Operation | None) -> Operation | None:
        """Keep one of each constant, at the top of the function. Give the last finished op."""
        (result,) = op.results
        number = constant_of(result)
        key = (result.type, repr(number) if number == number else op)
        if (earlier := self._constants.setdefault(key, op)) is not op:
            result.name_hint = None
            replace(op, earlier.results)
            return done
        was_in_place = op.parent is self._entry and done is self._last_constant
        if not was_in_place:
            anchor = self._last_constant.next_op if self._last_constant else self._entry.first_op
            assert anchor is not None
            move_before([op], anchor)
        self._last_constant = op
        return op if was_in_place else done

    def _visit(self, op: Operation, memory: _Memory, shared: list[list[Operation]]) -> bool:
        """Whether `op` is still there."""
        if self._equals and not self._equals.keys().isdisjoint(op.operands):
            op.operands = [self._representative(operand) for operand in op.operands]
        if op.regions:
            return self._visit_regions(op, memory)
        fold = FOLDS.get(op.name)
        if fold is not None and (values := fold(op)) is not None:
            replace(op, values)
            return False
        if is_arithmetic(op) or op.name in ("core.tag", "core.length"):
            if (
                op.name == "arith.select"
                and (truth := self._truths.get(op.operands[0])) is not None
            ):
                replace(op, [op.operands[1 if truth else 2]])
                return False
            return self._share(op, shared)
        match op:
            case core.LoadOp():
                return self._load(op, memory) and (not op.frozen or self._share(op, shared))
            case core.CheckOp() if self._truths.get(op.condition):
                erase(op)
                return False
            case core.CheckOp():
                self._learn(op)
            case _:
                self._forget(op, memory)
                if isinstance(op, core.StoreOp):
                    _remember(memory, _address(op), op.value)
        return True

    def _learn(self, check: core.CheckOp) -> None:
        """Note what holds from here on. Sizes found equal let loops be fused."""
        self._truths.setdefault(check.condition, True)
        if sizes := checked_equal(check):
            kept, other = map(self._representative, sizes)
            if constant_of(other) is not None:
                kept, other = other, kept
            if kept is not other and constant_of(other) is None:
                self._equals[other] = kept

    def _representative(self, value: SSAValue) -> SSAValue:
        while value in self._equals:
            value = self._equals[value]
        return value

    def _visit_regions(self, op: Operation, memory: _Memory) -> bool:
        selector = None if is_loop(op) else op.operands[0]
        known = None if selector is None else self._truths.get(selector, constant_of(selector))
        if fold_on_entry(op, known):
            return False
        if selector is None:
            self._forget(op, memory)
            self.visit_block(op.regions[0].block, dict(memory))
        else:
            for position, region in enumerate(op.regions):
                if op.name == "scf.if":
                    self._truths[selector] = position == 0
                self.visit_block(region.block, dict(memory))
                self._truths.pop(selector, None)
            self._forget(op, memory)
        fold_on_exit(op)
        return True

    def _share(self, op: Operation, shared: list[list[Operation]]) -> bool:
        candidates = self._available.setdefault((op.name, *op.operands), [])
        for earlier in candidates:
            if earlier.properties == op.properties and earlier.result_types == op.result_types:
                replace(op, earlier.results)
                return False
        candidates.append(op)
        shared.append(candidates)
        return True

    def _load(self, op: core.LoadOp, memory: _Memory) -> bool:
        address = _address(op)
        if (known := memory.get(address)) is not None:
            replace(op, [known])
        elif not op.frozen:
            _remember(memory, address, op.result)
        return known is None

    def _forget(self, op: Operation, memory: _Memory) -> None:
        """Drop what `op` may overwrite."""
        if not memory:
            return
        own_index = op.index if isinstance(op, core.StoreOp) else None
        for write in set(self._effects.writes(op)):
            for address in [each for each in memory if _may_hit(write, own_index, each)]:
                del memory[address]


def _address(op: core.AccessOp) -> _Address:
    return unfrozen(op.object), op.index, Field.reached_by(op)


def _remember(memory: _Memory, address: _Address, value: SSAValue) -> None:
    memory[address] = value
    if len(memory) > _REMEMBERED_SLOTS:
        del memory[next(iter(memory))]


def _may_hit(write: Write, index: SSAValue | None, address: _Address) -> bool:
    object, other_index, field = address
    if index is not None and other_index is not None:
        i, j = constant_of(index), constant_of(other_index)
        if i is not None and j is not None and i != j:
            return False
    return write.may_change(object, field)
