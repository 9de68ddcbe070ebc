"""What an op reads and writes, with all that it calls; and from that, which ops must stay in order.

A *place* is a field of a pool of objects, as the points-to analysis has them. An array that is
filled before it escapes is a place of its own, so that filling it conflicts with no other array.
"""

from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ....dialects.core import Effect
from ...analysis.call_graph import CallGraph
from ...analysis.effects import Field, is_access, is_fresh
from ...differentiate.storage import Storage
from ...support.structure import free_values, walk

Place = tuple[Hashable, Hashable]
"""The owner, which is a pool or an array, and the part of it."""

_FOREIGN = "foreign"
"""The owner of all that callers pass, since any two of their objects may be one."""

_ANY_FIELD, _ALL_FLOATS, _COUNT = "any field", "all floats", "count"


class Footprint(NamedTuple):
    reads: frozenset[Place] = frozenset()
    writes: frozenset[Place] = frozenset()
    effects: Effect = Effect.NONE
    flushes: bool = False

    @property
    def is_barrier(self) -> bool:
        """Whether later ops may rely on it, though they use nothing that it gives or writes."""
        return self.flushes or Effect.TRAP in self.effects

    @property
    def is_external(self) -> bool:
        return Effect.EXTERNAL in self.effects

    def conflicts_with(self, other: "Footprint") -> bool:
        if (self.flushes and other.writes) or (other.flushes and self.writes):
            return True
        pairs = (self.writes, other.reads), (self.reads, other.writes), (self.writes, other.writes)
        return not all(ours.isdisjoint(theirs) for ours, theirs in pairs)

    def joined(self, other: "Footprint") -> "Footprint":
        return Footprint(
            self.reads | other.reads,
            self.writes | other.writes,
            self.effects | other.effects,
            self.flushes or other.flushes,
        )


class _Access(NamedTuple):
    object: SSAValue
    parts: tuple[Hashable, ...]
    is_write: bool = False
    is_deep: bool = False


class Footprints:
    def __init__(self, calls: CallGraph, roots: Sequence[func.FuncOp]) -> None:
        self._calls = calls
        self.storage = Storage(calls, roots)
        self._has_keeps = any(isinstance(op, core.KeepOp) for op in walk(calls.symbols.module))
        self.of = cache(self._of)
        self.inputs = cache(free_values)
        self._of_body = cache(lambda function: self._summarise(function, ()))

    def owners_behind(self, values: Sequence[SSAValue]) -> set[Hashable]:
        """The owners of all the places that some values lead to."""
        return {*values, *map(self._owner, self._pools_behind(values))}

    def of_factors(self, op: core.MatmulOp) -> Footprint:
        """The part of a product's footprint that does not concern its target."""
        reads = [each for each in self._accesses(op) if each.object is not op.target_array]
        return self._with_owners(self._from(reads), None)

    def prerequisites(
        self,
        ops: Sequence[Operation],
        values: Iterable[SSAValue],
        footprint: Footprint,
        passed: Container[Operation] = (),
    ) -> list[Operation]:
        """Those of `ops` that must run before something that follows them and uses `values`.

        Every barrier is among them, unless it may be `passed`.
        """
        wanted, needed = set(values), list[Operation]()
        for op in reversed(ops):
            own = self.of(op)
            is_in_the_way = (own.is_barrier and op not in passed) or own.conflicts_with(footprint)
            if is_in_the_way or not wanted.isdisjoint(op.results):
                needed.append(op)
                wanted.update(self.inputs(op))
                footprint = footprint.joined(own)
        return needed[::-1]

    def _of(self, op: Operation) -> Footprint:
        if core.is_arithmetic(op) and not core.effects_of(op):
            return Footprint()
        inputs = self.inputs(op)
        total = self._summarise(op, inputs)
        for function in self._calls.below(op):
            total = total.joined(self._of_body(function))
        return self._with_owners(total, {*inputs, *self._pools_behind(inputs)})

    def _summarise(self, root: Operation, inputs: Container[SSAValue]) -> Footprint:
        """That of `root` without its callees, by pools. What it makes itself is left out."""
        accesses, effects, flushes = list[_Access](), Effect.NONE, False
        for op in walk(root):
            if op.name != func.CallOp.name:
                effects |= core.effects_of(op)
            flushes |= isinstance(op, core.FlushOp)
            accesses += self._accesses(op)
        outer = (each for each in accesses if each.object in inputs or not _is_own(each))
        return self._from(outer)._replace(effects=effects, flushes=flushes)

    def _accesses(self, op: Operation) -> Iterator[_Access]:
        has_field = isinstance(op, core.AccessOp | core.MatmulOp)
        field = Field.reached_by(op) if has_field else None
        read = (field, _ALL_FLOATS) if field and field.is_float else (field,)
        for object in _objects_read(op):
            yield _Access(object, read if field else (_ANY_FIELD, _ALL_FLOATS))
        for object in core.affected(op, Effect.WRITE | Effect.TAPE):
            yield _Access(object, (field or _ALL_FLOATS, _ANY_FIELD), is_write=True)
        for object in core.affected(op, Effect.READ_ALL | Effect.WRITE_ALL):
            is_write = object in core.affected(op, Effect.WRITE_ALL)
            yield _Access(object, (_ANY_FIELD, _ALL_FLOATS), is_write, is_deep=True)
        for object in core.affected(op, Effect.COUNT | Effect.REUSE) if self._has_keeps else ():
            yield _Access(object, (_COUNT,), is_write=not isinstance(op, core.KeepOp))
        for object in op.operands:
            if self.storage.is_settled(object) and not is_access(op, object):
                yield _Access(object, (_ANY_FIELD, _ALL_FLOATS))

    def _from(self, accesses: Iterable[_Access]) -> Footprint:
        reads, writes = set[Place](), set[Place]()
        for object, parts, is_write, is_deep in accesses:
            owners = [*self.storage.pools(object, is_deep)]
            if self.storage.is_settled(object):
                owners = [object] if is_write and not is_deep else [object, *owners]
            (writes if is_write else reads).update((o, part) for o in owners for part in parts)
        return Footprint(frozenset(reads), frozenset(writes))

    def _with_owners(self, footprint: Footprint, among: Container[Hashable] | None) -> Footprint:
        reads, writes = (
            frozenset((self._owner(o), part) for o, part in places if among is None or o in among)
            for places in footprint[:2]
        )
        return footprint._replace(reads=reads, writes=writes)

    def _pools_behind(self, values: Iterable[SSAValue]) -> Iterator[Hashable]:
        for value in values:
            yield from self.storage.pools(value, True) if core.is_pointer(value.type) else ()

    def _owner(self, pool: Hashable) -> Hashable:
        return _FOREIGN if self.storage.is_foreign(pool) else pool


def _is_own(access: _Access) -> bool:
    return is_fresh(access.object) and not access.is_deep


def _objects_read(op: Operation) -> Iterable[SSAValue]:
    """Those that are frozen do not count, since nothing writes them."""
    if isinstance(op, core.MatmulOp):
        return [
            each for each, frozen in zip(op.factor_arrays, op.frozen, strict=True) if not frozen
        ]
    return () if isinstance(op, core.LoadOp) and op.frozen else core.affected(op, Effect.READ)
