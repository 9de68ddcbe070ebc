"""Points-to analysis of overwritten objects. Reverse mode reloads the rest, with no tape.

This is Steensgaard's points-to analysis with fields, over all that some root functions call. A
*pool* is a set of objects that one pointer may point to. Calls are not told apart.

Writes to an array before its pointer first escapes are judged where they stand, and do not mark
its pool. So an array that is filled and then only read is stable, however it was filled.
"""

from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto

from xdsl.dialects import func
from xdsl.ir import Block, Operation, SSAValue

from ...dialects import ad, core
from ...dialects.symbols import is_private
from ..analysis.call_graph import CallGraph, reachable
from ..analysis.effects import EVERY_FLOAT, Field, fields_accessed, is_access, written_objects
from ..support.emitter import terminator_of
from ..support.structure import Loop, block_of, is_branch, is_loop, walk
from .tables import WITHOUT_DERIVATIVE, Table, is_looked_up


class _Mark(Flag):
    NONE = 0
    FILLED = auto()
    """Written by `first` stores."""
    THAWED = auto()
    ACCUMULATED = auto()
    CLONED = auto()
    ALLOCATED = auto()
    """Made by the functions analysed, so the reverse sweep reads its shadow."""
    RESHADOWED = auto()
    """The reverse sweep reads its shadow, and those of all the objects that it leads to."""
    FOREIGN = auto()
    """Made where the analysis cannot see, so it may be any other foreign object."""


_INHERITED = _Mark.ACCUMULATED | _Mark.CLONED | _Mark.RESHADOWED | _Mark.FOREIGN


@dataclass(eq=False)
class _Pool:
    merged_into: "_Pool | None" = None
    children: dict[Field, "_Pool"] = field(default_factory=dict)
    overwritten: set[Field] = field(default_factory=set)
    watched: set[Field] = field(default_factory=set)
    """Read by loads that are not frozen."""
    marks: _Mark = _Mark.NONE


POOLS = Table()
POOLS.skip(*WITHOUT_DERIVATIVE, core.NullOp, core.NewTapeOp, core.RetainOp, core.ReleaseOp)
POOLS.skip(core.SplatOp, core.LaneOp, core.WithLaneOp, core.LanewiseOp)
POOLS.skip(core.JoinOp, core.TakeJoinsOp)


class Storage:
    def __init__(
        self, calls: CallGraph, roots: Iterable[func.FuncOp], apart: Container[SSAValue] = ()
    ) -> None:
        """No write through another parameter of a root can reach those that are `apart`."""
        self._calls = calls
        self._pools: dict[Hashable, _Pool] = {}
        self._order: dict[Operation, int] = {}
        self._settled: dict[SSAValue, int] = {}
        """For an array whose writes all come before it escapes: where the last of them ends."""
        self._only_filled: set[SSAValue] = set()
        """Those of them whose writes are all `first` stores."""
        self._copied: list[SSAValue] = []
        roots = list(roots)
        for function in reachable(roots, calls.callees):
            ops = list(walk(function))
            self._order.update((op, position) for position, op in enumerate(ops))
            for op in ops:
                self._add(op, function)
        for function in roots:
            self._mark((each for each in function.args if each not in apart), _Mark.FOREIGN)
        self._spread_marks()

    def is_stable(self, read: Operation, object: SSAValue, field: Field) -> bool:
        """Whether what `read` finds in a field that is not frozen is never overwritten later."""
        pool = self._pool(object)
        if self._is_unsettled(object, read) or field in pool.overwritten:
            return False
        return not (field.is_float and EVERY_FLOAT in pool.overwritten)

    def is_thawed(self, object: SSAValue) -> bool:
        """Whether keeping `object` alive might turn an update in place into a copy."""
        return _Mark.THAWED in self._pool(object).marks

    def leads_to_thawed(self, pointer: SSAValue) -> bool:
        return any(_Mark.THAWED in pool.marks for pool in self._below(pointer))

    def keeps_first_stores(self, array: SSAValue) -> bool:
        """Whether `array` was allocated here, and nothing overwrites its `first` stores."""
        return array in self._only_filled and not self._pool(array).overwritten

    def overwritten(self, pointer: SSAValue, since: Operation | None = None) -> set[Field]:
        """The fields that may be overwritten in all that `pointer` leads to."""
        fields = {field for pool in self._below(pointer) for field in pool.overwritten}
        if since is not None and self._is_unsettled(pointer, since):
            fields.add(EVERY_FLOAT)
        return fields

    def is_written(self, pointer: SSAValue) -> bool:
        """Whether something is written through `pointer` itself, rather than through an alias."""
        return any(pool in self._written for pool in self._below(pointer))

    def writes_among(
        self, ops: Iterable[Operation], pointers: Iterable[SSAValue]
    ) -> list[Operation]:
        """Those of `ops` that make `is_written` true of any of `pointers`."""

        def targets(op: Operation) -> Iterable[_Pool]:
            yield from (
                self._pool(each) for each in written_objects(op) if each not in self._settled
            )
            for pointer in core.affected(op, core.Effect.WRITE_ALL):
                yield from self._below(pointer)

        pools = {pool for each in pointers for pool in self._below(each)} & self._written
        return [op for op in ops if not pools.isdisjoint(targets(op))] if pools else []

    def is_copied(self, pointer: SSAValue) -> bool:
        """Whether `pointer` leads to memory that is marked `core.copied`."""
        return not set(map(self._pool, self._copied)).isdisjoint(self._below(pointer))

    def is_memory(self, pointer: SSAValue) -> bool:
        return any(pool.watched or pool.overwritten for pool in self._below(pointer))

    def is_only_read(self, pointer: SSAValue, since: Operation) -> bool:
        """Whether the shadows of all that `pointer` leads to only ever receive sums."""
        busy = _Mark.FILLED | _Mark.THAWED | _Mark.CLONED
        if pointer.type == core.tape or self.overwritten(pointer, since):
            return False
        return not any(pool.marks & busy for pool in self._below(pointer))

    def is_given(self, array: SSAValue) -> bool:
        """Whether nothing reads the shadow of `array` before the reverse sweep has ended."""
        pool = self._pool(array)
        return not pool.overwritten and not pool.marks & ~_Mark.FOREIGN

    def pools(self, pointer: SSAValue, is_deep: bool) -> Sequence[Hashable]:
        """That of a pointer and, if `is_deep`, those of all that it leads to."""
        return self._below(pointer) if is_deep else [self._pool(pointer)]

    def is_foreign(self, pool: Hashable) -> bool:
        return isinstance(pool, _Pool) and _Mark.FOREIGN in pool.marks

    def is_settled(self, array: SSAValue, by: Operation | None = None) -> bool:
        """Whether the writes to an array all come before it escapes, and before the op `by`."""
        return array in self._settled and not (by and self._is_unsettled(array, by))

    def _is_unsettled(self, object: SSAValue, op: Operation) -> bool:
        return self._order[op] <= self._settled.get(object, -1)

    def _below(self, pointer: SSAValue) -> list[_Pool]:
        return reachable([self._pool(pointer)], lambda pool: map(_find, pool.children.values()))

    def _pool(self, key: Hashable) -> _Pool:
        if (pool := self._pools.get(key)) is None:
            pool = self._pools[key] = _Pool()
        return _find(pool)

    def _child(self, object: SSAValue, field: Field) -> _Pool:
        return self._pool(object).children.setdefault(field, _Pool())

    def _join(self, values: Iterable[SSAValue], keys: Iterable[Hashable]) -> None:
        for value, key in zip(values, keys, strict=False):
            if core.is_pointer(value.type):
                _merge(self._pool(value), self._pool(key))

    def _mark(self, values: Iterable[SSAValue], mark: _Mark) -> None:
        for value in values:
            if core.is_pointer(value.type):
                self._pool(value).marks |= mark

    def _add(self, op: Operation, function: func.FuncOp) -> None:
        if is_branch(op):
            for region in op.regions:
                self._join(op.results, terminator_of(region.block).operands)
        elif is_loop(op):
            for values in (Loop(op).initial, Loop(op).carried, Loop(op).following):
                self._join(op.results, values)
        elif op.name == "arith.select":
            self._join(op.operands[1:], [op.results[0]] * 2)
        elif op.name == ad.StopGradientOp.name:
            self._join(op.results, op.operands)
        elif op.name == func.ReturnOp.name:
            self._join(op.operands, ((function, k) for k in range(len(op.operands))))
        elif op.name == func.CallOp.name:
            self._call(op)
        elif is_looked_up(op):
            POOLS.apply(self, op)

    @POOLS.row(core.ForwardOp, core.ReverseOp, core.TraceOp)
    def _call(self, op: Operation) -> None:
        callee = self._calls.callee(op)
        count = len(callee.function_type.outputs)
        self._join(op.operands, callee.args)
        self._join(op.results, ((callee, k) for k in range(count)))
        self._mark(op.results[count:], _Mark.FOREIGN)
        if callee in self._calls.rules or ad.CHECKPOINT in (op.attributes | callee.attributes):
            self._mark(op.results, _Mark.RESHADOWED)

    @POOLS.row(core.AllocOp)
    def _alloc(self, op: core.AllocOp) -> None:
        self._settle(op.result)

    @POOLS.row(core.RecordOp)
    def _record(self, op: core.RecordOp) -> None:
        for position, value in enumerate(op.values):
            self._hold(op.result, Field.of(op.layout, position), value)

    @POOLS.row(core.LoadOp, core.PeekOp)
    def _load(self, op: core.LoadOp | core.PeekOp) -> None:
        self._hold(op.object, Field.reached_by(op), op.result)
        if not (isinstance(op, core.LoadOp) and op.frozen):
            self._pool(op.object).watched.add(Field.reached_by(op))

    @POOLS.row(core.StoreOp)
    def _store(self, op: core.StoreOp) -> None:
        self._hold(op.object, Field.reached_by(op), op.value)
        self._write(op.object, None if op.first else Field.reached_by(op))

    @POOLS.row(core.MatmulOp)
    def _matmul(self, op: core.MatmulOp) -> None:
        self._write(op.target_array, Field.reached_by(op))
        for factor, frozen in zip(op.factor_arrays, op.frozen, strict=True):
            if not frozen:
                self._pool(factor).watched.add(Field.reached_by(op))

    @POOLS.row(*core.CALLS_OUT)
    def _call_out(self, op: core.ExternalCallOp) -> None:
        for array, reached in fields_accessed(op, core.Effect.WRITE):
            self._write(array, reached)
        for array, reached in fields_accessed(op, core.Effect.READ):
            self._pool(array).watched.add(reached)

    @POOLS.row(core.PauseOp)
    def _pause(self, op: core.PauseOp) -> None:
        self._mark(op.shown, _Mark.CLONED)  # The caller reads all that they lead to.
        self._mark(op.answers, _Mark.FOREIGN)

    @POOLS.row(core.KeepOp)
    def _keep(self, op: core.KeepOp) -> None:
        if core.COPIED in op.attributes:
            self._copied.append(op.pointer)

    @POOLS.row(core.FreezeOp)
    def _freeze(self, op: core.FreezeOp) -> None:
        self._join([op.result], [op.object])

    @POOLS.row(core.ThawOp)
    def _thaw(self, op: core.ThawOp) -> None:
        self._mark([op.object], _Mark.THAWED)
        self._settle(op.result)
        for position, slot in enumerate(op.layout.data):
            if core.is_pointer(slot.type):
                field = Field.of(op.layout, position)
                _merge(self._child(op.object, field), self._child(op.result, field))

    @POOLS.row(core.CloneOp)
    def _clone(self, op: core.CloneOp) -> None:
        self._mark(op.sources, _Mark.CLONED)
        self._mark(op.copies, _Mark.FOREIGN | _Mark.RESHADOWED)

    @POOLS.row(core.SharedZerosOp)
    def _shared_zeros(self, op: core.SharedZerosOp) -> None:
        self._mark(op.copies, _Mark.FOREIGN | _Mark.RESHADOWED)

    @POOLS.row(core.ZerosOp)
    def _zeros(self, op: core.ZerosOp) -> None:
        self._mark(op.copies, _Mark.RESHADOWED)

    @POOLS.row(core.AccumulateOp)
    def _accumulate(self, op: core.AccumulateOp) -> None:
        self._mark(op.targets, _Mark.ACCUMULATED)

    @POOLS.row(core.JoinIntoOp)
    def _join_into(self, op: core.JoinIntoOp) -> None:
        self._mark([op.target], _Mark.ACCUMULATED)

    @POOLS.row(core.PushOp, core.PopOp)
    def _tape(self, op: core.PushOp | core.PopOp) -> None:
        self._join(op.values, ((op.site.data, k) for k in range(len(op.values))))

    def _hold(self, object: SSAValue, field: Field, value: SSAValue) -> None:
        if core.is_pointer(value.type):
            _merge(self._child(object, field), self._pool(value))

    def _write(self, object: SSAValue, field: Field | None) -> None:
        if object in self._settled:
            return
        if field is None:
            self._pool(object).marks |= _Mark.FILLED
        else:
            self._pool(object).overwritten.add(field)

    def _settle(self, array: SSAValue) -> None:
        self._mark([array], _Mark.ALLOCATED)
        block = block_of(array)
        assert block is not None
        last_write: Operation | None = None
        first_escape = len(self._order)
        for use in array.uses:
            outermost = _ancestor_in(block, use.operation)
            if not is_access(use.operation, array):
                first_escape = min(first_escape, self._order[outermost])
            elif array in written_objects(use.operation) and (
                last_write is None or self._order[outermost] > self._order[last_write]
            ):
                last_write = outermost
        if last_write is not None and self._order[last_write] < first_escape:
            assert last_write.next_op is not None
            self._settled[array] = self._order[last_write.next_op] - 1
            writes = (
                use.operation for use in array.uses if array in written_objects(use.operation)
            )
            if all(isinstance(write, core.StoreOp) and write.first for write in writes):
                self._only_filled.add(array)

    def _spread_marks(self) -> None:
        def children(pool: _Pool) -> Iterable[_Pool]:
            return map(_find, pool.children.values())

        pools = reachable(map(_find, self._pools.values()), children)
        for mark in _INHERITED:
            for pool in reachable((pool for pool in pools if mark in pool.marks), children):
                pool.marks |= mark
        for pool in pools:
            if _Mark.ACCUMULATED in pool.marks:
                pool.overwritten.add(EVERY_FLOAT)
        self._written = {pool for pool in pools if pool.overwritten}
        foreign = [pool for pool in pools if _Mark.FOREIGN in pool.marks]
        written = {field for pool in foreign for field in pool.overwritten}
        for pool in foreign:
            pool.overwritten |= written & pool.watched
            if EVERY_FLOAT in written and pool.watched:
                pool.overwritten.add(EVERY_FLOAT)


def writes_to_arguments(calls: CallGraph, ops: Iterable[Operation]) -> list[Operation]:
    """Those of `ops` that may write memory which the caller of a public function has passed."""
    entries = [each for each in calls.mentions if not is_private(each)]
    return Storage(calls, entries).writes_among(ops, (p for each in entries for p in each.args))


def _ancestor_in(block: Block, op: Operation) -> Operation:
    ancestor = block.find_ancestor_op_in_block(op)
    assert ancestor is not None
    return ancestor


def _find(pool: _Pool) -> _Pool:
    while (parent := pool.merged_into) is not None:
        pool.merged_into = parent.merged_into or parent
        pool = parent
    return pool


def _merge(a: _Pool, b: _Pool) -> None:
    pending = [(a, b)]
    while pending:
        a, b = map(_find, pending.pop())
        if a is b:
            continue
        a.merged_into = b
        b.overwritten |= a.overwritten
        b.watched |= a.watched
        b.marks |= a.marks
        pending += [(child, b.children.setdefault(key, child)) for key, child in a.children.items()]
