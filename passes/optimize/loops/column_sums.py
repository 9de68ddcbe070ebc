"""Loop interchange for derivative sums that go down columns, so that rows are added to by vectors.

The reverse of a product that reads a column adds to a column. The outer loop is split in three:
what feeds the inner loop, the nest turned inside out, and what uses the inner loop's results.

    for j in 0..m { s = pop; r = for i in 0..n { d[i * m + j] += s * x[i]; ... }; use(r) }

    for j in 0..m { saved[j] = pop }
    for i in 0..n { for j in 0..m { d[i * m + j] += saved[j] * x[i]; ... totals[j] ... } }
    for j in 0..m { use(totals[j]) }

Note [Postponing additions]. The ops that move neither fault nor use the tape. Whatever they store
to, the whole outer loop touches only by additions whose order is unspecified, and whatever else
they load, it never writes. So nothing can see that they come late, or in another order.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import f64
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ....dialects.core import is_arithmetic
from ....dialects.reachability import reachable
from ....dialects.symbols import Symbols
from ...analysis.effects import Field, is_made_after, may_alias
from ...analysis.sums import is_derivative_sum
from ...manager import core_pass
from ...support.emitter import Emitter, Values, constant_of, terminator_of
from ...support.structure import (
    Loop,
    body_ops,
    copy_op,
    definition,
    erase,
    free_values,
    is_fixed,
    is_speculatable,
    replace,
    walk,
)
from ..simplify import tidy
from .interchange import FEWEST_COLUMNS, FEWEST_ROWS, stride_of

_Copies = dict[SSAValue, SSAValue]
_Access = core.LoadOp | core.StoreOp
_STRUCTURE = "scf.for", "scf.if", "scf.yield"


class _Addition(NamedTuple):
    load: core.LoadOp
    total: Operation
    store: core.StoreOp


@core_pass
def interchange_column_sums(symbols: Symbols) -> None:
    """Turns a loop that adds derivatives down each column in turn into one that goes by rows."""
    done: set[Operation] = set()
    for op in [op for op in walk(symbols.module) if op.name == "scf.for"]:
        if (parent := op.parent_op()) is None or parent.name != op.name or parent in done:
            continue
        outer, inner = Loop(parent), Loop(op)
        if direction := _direction_of_rows(outer, inner):
            _drop_idle_stores(inner)
            if (late := _postponed(outer, inner)) is not None:
                _Interchange(outer, inner, late, direction).replace_loop()
                done.add(parent)
    if done:
        tidy(symbols)


def _accesses(ops: Iterable[Operation]) -> list[_Access]:
    return [each for op in ops for each in walk(op) if isinstance(each, _Access)]


def _addition(store: Operation) -> _Addition | None:
    """`array[index] += term`, if that is all that `store` and its load do."""
    if not (isinstance(store, core.StoreOp) and isinstance(total := store.value.owner, Operation)):
        return None
    if not is_derivative_sum(total) or core.TRACKED_SUM in total.attributes:
        return None
    load = definition(total.operands[0], core.LoadOp)
    if load is None or load.parent is not store.parent or not _is_same_element(load, store):
        return None
    between = load.next_op
    while between is not None and is_arithmetic(between):
        between = between.next_op
    is_alone = load.result.has_one_use() and store.value.has_one_use()
    return _Addition(load, total, store) if is_alone and between is store else None


def _is_same_element(a: _Access, b: _Access) -> bool:
    return (a.object, a.index, a.position) == (b.object, b.index, b.position)


def _recipe(value: SSAValue, outer: Loop) -> list[SSAValue] | None:
    """The values in the outer loop that make `value`, if arithmetic on counters alone does."""

    def operands(each: SSAValue) -> Iterator[SSAValue]:
        op = each.owner
        sources = op.operands if isinstance(op, Operation) else ()
        return (source for source in sources if outer.op.is_ancestor(source.owner))

    def is_known(each: SSAValue) -> bool:
        owner = each.owner
        return is_speculatable(owner) if isinstance(owner, Operation) else each is owner.args[0]

    found = list(reachable([value], operands)) if outer.op.is_ancestor(value.owner) else []
    return found if all(map(is_known, found)) else None


def _direction_of_rows(outer: Loop, inner: Loop) -> int:
    """1 or -1, if the outer loop moves along rows whose columns the inner one adds to; or 0."""
    if outer.op.attributes or inner.op.attributes.keys() - {core.INDEPENDENT}:
        return 0
    ops = body_ops(inner.body)
    if not all(is_speculatable(op) or isinstance(op, _Access) for op in ops):
        return 0
    if outer.op.is_ancestor(inner.count.owner):
        return 0
    # A sum of narrower floats is widened only while a loop carries it.
    if any(each.type != f64 for each in inner.carried):
        return 0
    for loop, fewest in ((outer, FEWEST_COLUMNS), (inner, FEWEST_ROWS)):
        if (count := constant_of(loop.count)) is not None and count < fewest:
            return 0
    directions, adds_down = set[int | None](), False
    for op in _accesses(ops):
        if op.index is None or _recipe(op.index, outer) is None:
            return 0
        if outer.counter in (_recipe(op.index, outer) or ()):
            directions.add(stride_of(op.index, outer, outer))
            is_column = stride_of(op.index, inner, outer) not in (0, 1, -1)
            adds_down |= is_column and _addition(op) is not None
    return next((each for each in (1, -1) if adds_down and directions == {each}), 0)


def _drop_idle_stores(loop: Loop) -> None:
    """The reverse of `a[i] += x` clears the shadow of `a[i]`, and then puts back what it held."""
    accesses = _accesses([loop.op])
    for load, clear, restore in zip(accesses, accesses[1:], accesses[2:], strict=False):
        if (
            isinstance(clear, core.StoreOp)
            and isinstance(restore, core.StoreOp)
            and restore.value.owner is load
            and _is_same_element(load, clear)
            and _is_same_element(load, restore)
        ):
            erase(clear)
            erase(restore)


def _postponed(outer: Loop, inner: Loop) -> list[Operation] | None:
    """The inner loop and all that depends on it, in order, if they may all be postponed."""
    late = {inner.op}
    for op in body_ops(outer.body):
        if any(value.owner in late for value in free_values(op)):
            late.update(_addition(op) or [op])
    for carried, following in zip(outer.carried, outer.following, strict=True):
        users = {outer.body.find_ancestor_op_in_block(use.operation) for use in carried.uses}
        if following.owner in late and not users <= late - {inner.op}:
            return None
    moved = [each for op in late for each in walk(op)]
    can_move = all(
        is_speculatable(op) or isinstance(op, _Access) or op.name in _STRUCTURE for op in moved
    )
    can_stay = all(
        is_arithmetic(op)
        or isinstance(op, _Access | core.PopOp | core.CheckOp | core.LengthOp)
        or op.name in _STRUCTURE
        for op in walk(outer.op)
    )
    pointers = (value for op in moved for value in op.operands if core.is_pointer(value.type))
    if not (can_move and can_stay and all(is_fixed(each, outer) for each in pointers)):
        return None
    everything = _accesses([outer.op])
    summed = {op for store in everything for op in _addition(store) or ()}
    pairs = ((a, b) for a in _accesses(late) for b in everything if _may_conflict(a, b))
    if not all(summed.issuperset(pair) for pair in pairs):
        return None
    return [op for op in outer.body.ops if op in late]


def _may_conflict(a: _Access, b: _Access) -> bool:
    loads = [op for op in (a, b) if isinstance(op, core.LoadOp)]
    if len(loads) == 2 or any(op.frozen for op in loads):
        return False
    are_apart = is_made_after(a.object, b.object) or is_made_after(b.object, a.object)
    is_alike = Field.reached_by(a) == Field.reached_by(b)
    return is_alike and not are_apart and may_alias(a.object, b.object)


class _Interchange:
    """Writes the three loops. A *column* counts the outer iterations in the order of memory."""

    def __init__(self, outer: Loop, inner: Loop, late: Sequence[Operation], direction: int) -> None:
        self.outer, self.inner, self.late, self.direction = outer, inner, late, direction
        self.emit = Emitter.before(outer.op)
        self.late_positions = [k for k, v in enumerate(outer.following) if v.owner in late]
        own = {outer.carried[k] for k in self.late_positions}
        used = dict.fromkeys(value for op in late for value in free_values(op))
        inputs = [value for value in used if value not in own and value.owner not in late]
        self.saved = [value for value in inputs if _recipe(value, outer) is None]
        self.computed = {each for value in inputs for each in _recipe(value, outer) or ()}
        self.arrays: _Copies = {}
        """For a value of the outer loop, the array that holds it for each column."""

    def replace_loop(self) -> None:
        emit, old = self.emit, self.outer.op
        is_wide = emit.compare("sge", self.outer.count, emit.index(FEWEST_COLUMNS))
        replace(old, emit.if_(is_wide, self._split, lambda: emit.insert(copy_op(old, {})).results))

    def _split(self) -> Values:
        emit, outer, inner = self.emit, self.outer, self.inner
        for value in (*self.saved, *inner.op.results):
            array = core.AllocOp(outer.count, core.Layout.scalar(value.type), uninitialized=True)
            self.arrays[value] = emit.value(array, "by_column")
        early = [k for k in range(len(outer.carried)) if k not in self.late_positions]
        results = self._pass_over(early, is_late=False)
        emit.for_(inner.count, (), self._add_row)
        results |= self._pass_over(self.late_positions, is_late=True)
        return [results[k] for k in sorted(results)]

    def _pass_over(self, positions: Sequence[int], is_late: bool) -> dict[int, SSAValue]:
        """The first or last loop, which carries those `positions` of the outer one."""
        emit, outer, inner = self.emit, self.outer, self.inner

        def body(counter: SSAValue, *carried: SSAValue) -> Values:
            column = self._turned(counter)
            copies = self._at(column) if is_late else {outer.counter: counter}
            copies.update(zip((outer.carried[k] for k in positions), carried, strict=True))
            for op in body_ops(outer.body):
                if op is not inner.op and (op in self.late) == is_late:
                    emit.insert(copy_op(op, copies))
            if not is_late:
                values = (copies.get(value, value) for value in (*self.saved, *inner.initial))
                self._store(column, zip(self.arrays, values, strict=True), first=True)
            return [copies.get(outer.following[k], outer.following[k]) for k in positions]

        results = emit.for_(outer.count, [outer.initial[k] for k in positions], body)
        return dict(zip(positions, results, strict=True))

    def _add_row(self, row: SSAValue) -> Values:
        """An element to which the whole row adds is summed in a register."""
        emit, outer, inner = self.emit, self.outer, self.inner
        additions = list(filter(None, map(_addition, inner.body.ops)))
        still = [each for each in additions if outer.counter not in self._recipe_of(each.store)]
        moving = [each.store for each in additions if each not in still]
        skipped = {op for each in still for op in (each.load, each.store)}

        def add(column: SSAValue, *sums: SSAValue) -> Values:
            copies = self._at(column) | {inner.counter: row}
            copies.update(zip(inner.carried, [copies[v] for v in inner.op.results], strict=True))
            copies.update(zip((each.load.result for each in still), sums, strict=True))
            for op in body_ops(inner.body):
                if op not in skipped:
                    emit.insert(copy_op(op, copies))
            totals = (copies.get(each, each) for each in terminator_of(inner.body).operands)
            self._store(column, zip(inner.op.results, totals, strict=True))
            return [copies[each.store.value] for each in still]

        zeros = [emit.constant(0, each.store.value.type) for each in still]
        is_independent = not any(_may_conflict(*pair) for pair in combinations(moving, 2))
        sums = emit.for_(outer.count, zeros, add, is_independent)
        for (load, total, store), term in zip(still, sums, strict=True):
            copies, recipe = {inner.counter: row}, self._recipe_of(store)
            for op in walk(outer.op):
                if op is load or any(result in recipe for result in op.results):
                    emit.insert(copy_op(op, copies))
            operands = [copies[load.result], term]
            new = arith.AddfOp.create(
                operands=operands, result_types=[term.type], properties=dict(total.properties)
            )
            emit.insert(copy_op(store, copies | {store.value: emit.value(new)}))
        return ()

    def _recipe_of(self, access: _Access) -> list[SSAValue]:
        assert access.index is not None
        return _recipe(access.index, self.outer) or []

    def _turned(self, position: SSAValue) -> SSAValue:
        """The column of a counter, or the counter of a column."""
        emit = self.emit
        last = emit.sub(self.outer.count, emit.index(1))
        return position if self.direction > 0 else emit.sub(last, position)

    def _at(self, column: SSAValue) -> _Copies:
        """What the postponed ops use of the outer loop's values, loaded or computed again."""
        emit, copies = self.emit, {self.outer.counter: self._turned(column)}
        for op in self.outer.body.ops:
            if not self.computed.isdisjoint(op.results):
                emit.insert(copy_op(op, copies))
        for value, array in self.arrays.items():
            copies[value] = emit.value(core.LoadOp(array, column, core.Layout.scalar(value.type)))
        return copies

    def _store(
        self, column: SSAValue, pairs: Iterable[tuple[SSAValue, SSAValue]], first: bool = False
    ) -> None:
        for key, value in pairs:
            layout = core.Layout.scalar(value.type)
            self.emit.insert(core.StoreOp(value, self.arrays[key], column, layout, first=first))
