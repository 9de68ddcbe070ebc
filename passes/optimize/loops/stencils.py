"""Predictive commoning of derivative sums, so that the reverse of a stencil vectorises.

The reverse of a stencil adds to neighbouring elements, so each iteration reads what the last wrote.
Carrying the unfinished sums in registers leaves one addition per element:

    for j in 0..n { d[j] += a(j); d[j + 1] += b(j) }
    rest = for j in 0..n, rest = 0 { d[j] += rest + a(j); yield b(j) };  d[n] += rest

Note [Delaying a sum]. The loop touches the array only by additions whose order is unspecified, and
it neither calls nor faults, so nothing can see that some come late. A test before the loop shows
that its other arrays are other objects, and that it is long enough to touch every element between
its first and last. Otherwise the old loop runs.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import islice
from typing import NamedTuple

from xdsl.dialects import arith, func
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ....dialects import core
from ....dialects.core import is_arithmetic
from ...analysis.effects import Field, may_alias
from ...analysis.sums import SUMMABLE, is_derivative_sum
from ...support.emitter import Emitter, terminator_of
from ...support.structure import Loop, definition, erase, is_fixed, version, walk
from .polynomials import Expansion, Polynomial

_WIDEST = 12
"""The most sums that one row of a stencil may carry."""
_DEEPEST_INDEX = 8
_PLAIN = core.LoadOp, core.StoreOp, core.PushOp, core.PopOp


class _Addition(NamedTuple):
    """`array[index] += term`, or `-=`. It has no load if it goes on from an earlier one's total."""

    load: core.LoadOp | None
    total: Operation
    store: core.StoreOp


class _Row(NamedTuple):
    """Additions to neighbouring elements, each by how many iterations it is ahead of the rest."""

    direction: int
    by_lead: dict[int, list[_Addition]]

    @property
    def width(self) -> int:
        return max(self.by_lead)


def gather_stencils(function: func.FuncOp) -> bool:
    loops = list(_innermost_loops(function.body.block))
    return sum(map(_gather, loops)) > 0


def _innermost_loops(block: Block) -> Iterator[Loop]:
    for op in block.ops:
        if not op.regions or core.COLD in op.attributes:
            continue
        if op.name == "scf.for" and all(map(_is_plain, islice(walk(op), 1, None))):
            yield from () if core.PARALLEL in op.attributes else [Loop(op)]
        else:
            for region in op.regions:
                yield from _innermost_loops(region.block)


def _is_plain(op: Operation) -> bool:
    return is_arithmetic(op) or isinstance(op, _PLAIN) or op.name in ("scf.if", "scf.yield")


def _gather(loop: Loop) -> bool:
    by_array: defaultdict[SSAValue, list[core.AccessOp]] = defaultdict(list)
    for op in walk(loop.op):
        if isinstance(op, core.StoreOp) or (isinstance(op, core.LoadOp) and not op.frozen):
            by_array[op.object].append(op)
    rows: list[_Row] = []
    pairs: list[tuple[SSAValue, SSAValue]] = []
    for array, accesses in by_array.items():
        found = list(_rows(_additions(accesses, loop), loop)) if len(accesses) > 3 else []
        if not any(row.width for row in found):
            continue
        field = Field.reached_by(accesses[0])
        rivals = [
            other
            for other, ops in by_array.items()
            if other is not array and may_alias(array, other)
            if field in map(Field.reached_by, ops)
        ]
        if all(is_fixed(each, loop) for each in (array, *rivals)):
            rows += found
            pairs += ((array, other) for other in rivals)
    if not rows:
        return False
    emit = Emitter.before(loop.op)
    tests = [emit.compare("sge", loop.count, emit.index(max(row.width for row in rows)))]
    for pair in pairs:
        tests.append(emit.compare("eq", emit.value(core.SameOp(*pair)), emit.boolean(False)))
    version(loop.op, reduce(lambda a, b: emit.apply(arith.AndIOp, a, b), tests))
    loop.op.attributes.pop(core.INDEPENDENT, None)
    for row in rows:
        loop = _carry(loop, row)
    return True


def _additions(accesses: list[core.AccessOp], loop: Loop) -> list[_Addition]:
    """The accesses to one array as additions, or none if some access is anything else."""
    additions: list[_Addition] = []
    for position, store in enumerate(accesses):
        if store.parent is not loop.body or store.index is None or len(store.layout.data) > 1:
            return []
        if not isinstance(store, core.StoreOp):
            continue
        total, previous = store.value.owner, accesses[position - 1]
        if not (position and isinstance(total, Operation) and is_derivative_sum(total)):
            return []
        old = previous.value if isinstance(previous, core.StoreOp) else previous.results[0]
        is_in_place = previous.index is store.index and total.operands[0] is old
        if not (is_in_place and core.is_float(old.type)) or core.TRACKED_SUM in total.attributes:
            return []
        additions.append(_Addition(definition(old, core.LoadOp), total, store))
    ops = {op for each in additions for op in each if op is not None}
    terms = {each.total.operands[1].owner for each in additions}
    users = {use.operation for op in ops for result in op.results for use in result.uses}
    return additions if ops.issuperset([*accesses, *users]) and ops.isdisjoint(terms) else []


def _rows(additions: list[_Addition], loop: Loop) -> Iterator[_Row]:
    """Group the additions whose indices move by 1 and differ by small constants."""
    expansion = Expansion()
    counter = expansion.of(loop.counter)
    lines: defaultdict[tuple[int, Polynomial], list[tuple[int, _Addition]]] = defaultdict(list)
    for addition in additions:
        assert addition.store.index is not None
        index = expansion.of(addition.store.index, _DEEPEST_INDEX)
        offset = dict(index.terms).get((), 0)
        for direction in (1, -1):
            start = index - counter * Polynomial.constant(direction) - Polynomial.constant(offset)
            if all(is_fixed(each, loop) for each in expansion.values_in(start)):
                lines[direction, start].append((direction * offset, addition))
    for (direction, _), line in lines.items():
        line.sort(key=lambda each: each[0])
        while line:
            first = line[0][0]
            near = [(lead - first, addition) for lead, addition in line if lead - first <= _WIDEST]
            del line[: len(near)]
            if len(near) > 1:
                leads = dict.fromkeys(lead for lead, _ in near)
                yield _Row(direction, {k: [a for lead, a in near if lead == k] for k in leads})


def _carry(loop: Loop, row: _Row) -> Loop:
    hindmost = row.by_lead[0][0].store
    array, index, layout = hindmost.object, hindmost.index, hindmost.layout
    assert index is not None
    emit = Emitter(InsertPoint.before(terminator_of(loop.body)), hindmost.location)

    def add(a: SSAValue, b: SSAValue, kind: type[Operation] = arith.AddfOp) -> SSAValue:
        flags = {"fastmath": SUMMABLE}
        return emit.value(kind.create(operands=[a, b], result_types=[a.type], properties=flags))

    def add_into(at: SSAValue, term: SSAValue) -> None:
        total = add(emit.value(core.LoadOp(array, at, layout)), term)
        emit.insert(core.StoreOp(total, array, at, layout))

    before = Emitter.before(loop.op)
    zero = before.constant(0, hindmost.slot.type)
    sums = [*(loop.add_argument(zero.type) for _ in range(row.width)), zero]
    for lead, additions in row.by_lead.items():
        for addition in additions:
            sums[lead] = add(sums[lead], addition.total.operands[1], type(addition.total))
    add_into(index, sums[0])
    for op in (op for each in row.by_lead.values() for addition in each for op in addition):
        if op is not None:
            erase(op)
    if not row.width:
        return loop
    loop.add_argument(core.index)
    initial = [*[zero] * row.width, before.index(0)]
    loop = loop.carry_more(initial, [*sums[1:], index])
    *rest, last = loop.op.results[-len(initial) :]
    with emit.at(InsertPoint.after(loop.op)):
        for lead, term in enumerate(rest, 1):
            add_into(emit.add(last, emit.index(lead * row.direction)), term)
    return loop
