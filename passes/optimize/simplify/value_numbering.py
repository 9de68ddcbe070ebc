"""Dominator-based value numbering, with folding and store-to-load forwarding."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.ir import Block, Operation, SSAValue

from ....dialects import ad, core
from ....dialects.core import is_arithmetic
from ...analysis.effects import Effects, Field, Write
from ...support.emitter import constant_of
from ...support.structure import (
    Loop,
    are_alike,
    erase,
    is_branch,
    is_loop,
    move_before,
    producer,
    replace,
)
from .control_flow import fold_on_entry, fold_on_exit
from .folding import FOLDS, predicate_of, sizes_equal_if, unfrozen

_REMEMBERED_SLOTS = 48
"""Each write is compared with every remembered slot, so there are few."""
_MOST_FACTS = 64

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
        self._if_it_runs: dict[SSAValue, list[SSAValue]] = {}
        """For a loop's count, what checks that were hoisted from such loops have shown."""
        self._ages: dict[Operation | Block, int] = {}
        self._branch_writes: dict[Operation, set[Write]] = {}
        """Kept for finished branches, so that an `elif` chain is not walked again at each arm."""

    def visit_block(self, block: Block, memory: _Memory, facts: Sequence[SSAValue] = ()) -> None:
        """`memory` holds the known contents of slots, and `facts` the conditions that hold."""
        shared: list[list[Operation]] = []
        truths, equals = len(self._truths), len(self._equals)
        self._ages[block] = len(self._ages)
        for fact in facts:
            self._learn(fact)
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
        self._ages[op] = len(self._ages)
        if self._equals and not self._equals.keys().isdisjoint(op.operands) and not _ends_arm(op):
            op.operands = [self._representative(operand) for operand in op.operands]
        if op.regions:
            return self._visit_regions(op, memory)
        fold = FOLDS.get(op.name)
        if fold is not None and (values := fold(op)) is not None:
            replace(op, values)
            return False
        if is_arithmetic(op) or core.effects_of(op) is core.Effect.INSPECT:
            if (
                op.name == "arith.select"
                and ad.EXTREMUM not in op.attributes
                and (truth := self._truths.get(op.operands[0])) is not None
            ):
                replace(op, [op.operands[1 if truth else 2]])
                return False
            return self._share(op, shared)
        match op:
            case core.ScalarCallOutOp():
                return self._share(op, shared)
            case core.LoadOp():
                return self._load(op, memory) and (not op.frozen or self._share(op, shared))
            case core.CheckOp() if self._truths.get(op.condition):
                erase(op)
                return False
            case core.CheckOp():
                self._learn(op.condition)
            case _:
                self._forget(op, memory)
                if isinstance(op, core.StoreOp):
                    _remember(memory, _address(op), op.value)
        return True

    def _learn(self, condition: SSAValue) -> None:
        """Note what holds from here on. Of two equal sizes the older stands for both."""
        self._truths.setdefault(condition, True)
        if sizes := sizes_equal_if(condition):
            kept, other = sorted(map(self._representative, sizes), key=self._age)
            if kept is not other and constant_of(other) is None:
                self._equals[other] = kept
        elif (count := _count_unless(condition)) is not None:
            self._if_it_runs.setdefault(count, []).append(condition)

    def _age(self, value: SSAValue) -> int:
        return self._ages.get(value.owner, -1)

    def _facts_inside(self, loop: Loop) -> list[SSAValue]:
        hoisted = self._if_it_runs.get(loop.count, ()) if loop.is_counted else ()
        eithers = (each.owner for each in hoisted[-_MOST_FACTS:] if self._truths.get(each))
        return [either.operands[1] for either in eithers if isinstance(either, Operation)]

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
            self.visit_block(op.regions[0].block, dict(memory), self._facts_inside(Loop(op)))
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
            if are_alike(earlier, op):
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
        at = constant_of(op.index) if isinstance(op, core.StoreOp) and op.index else None
        for write in self._writes(op):
            hits: dict[tuple[SSAValue, int], bool] = {}  # Most slots share their object and field.
            for address in [*memory]:
                object, index, field = address
                if (hit := hits.get(key := (object, id(field)))) is None:
                    hit = hits[key] = write.may_change(object, field)
                if hit and (at is None or index is None or constant_of(index) in (None, at)):
                    del memory[address]

    def _writes(self, op: Operation) -> set[Write]:
        if not is_branch(op):
            return set(self._effects.writes(op))
        if op not in self._branch_writes:
            inner = (self._writes(each) for region in op.regions for each in region.block.ops)
            self._branch_writes[op] = set[Write]().union(*inner)
        return self._branch_writes[op]


def _ends_arm(op: Operation) -> bool:
    """What one arm of a branch knows must not make it yield another value than the others do."""
    return op.next_op is None and (parent := op.parent_op()) is not None and is_branch(parent)


def _count_unless(condition: SSAValue) -> SSAValue | None:
    """`n`, if the condition is `n <= 0 or ...`."""
    either = producer(condition, "arith.ori")
    idle = either and producer(either.operands[0], "arith.cmpi")
    is_idle = idle and predicate_of(idle) == "sle" and constant_of(idle.operands[1]) == 0
    return idle.operands[0] if idle and is_idle else None


def _address(op: core.AccessOp) -> _Address:
    return unfrozen(op.object), op.index, Field.reached_by(op)


def _remember(memory: _Memory, address: _Address, value: SSAValue) -> None:
    memory[address] = value
    if len(memory) > _REMEMBERED_SLOTS:
        del memory[next(iter(memory))]
