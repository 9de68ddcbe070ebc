"""Parts a loop's body into what all iterations can run side by side, and what must run in order.

An op is *serial* if it uses what the loop carries, has an effect outside its iteration, or touches
memory that a serial op writes. The *head* is the products and all that they need. The *tail* is the
rest, which runs afterwards, one iteration at a time.

    for s in sequences:                    for s in sequences:
        for x in s:                            for i, x in enumerate(s):    # head
            h = tanh(U @ h + x)                    h = terms[i] = tanh(U @ h + x)
            total += h[0]                      for term in terms:           # tail
                                                   total += term[0]

As here, an inner loop or branch may hold both kinds. `distribute` first makes two ops of it.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ...support.emitter import Emitter, Values, terminator_of
from ...support.structure import (
    Loop,
    add_results,
    block_of,
    body_ops,
    copy_op,
    drop_results,
    erase,
    free_values,
    is_branch,
    is_loop,
)
from .columns import Column
from .footprints import Footprint, Footprints, Place
from .guards import guards_others


class Halves(NamedTuple):
    head: list[Operation]
    tail: list[Operation]
    crossing: list[SSAValue]
    """The head's values that the tail uses or yields."""


class Fission:
    """`has_product` tells the ops that belong in the head."""

    def __init__(
        self, loop: Loop, footprints: Footprints, has_product: Callable[[Operation], bool]
    ) -> None:
        self._loop, self._footprints, self._has_product = loop, footprints, has_product
        self._outside = footprints.owners_behind(footprints.inputs(loop.op))
        self._serial: set[Operation] = set()
        self._tainted: set[SSAValue] = set(loop.carried)
        """The values that serial ops give."""
        self._written: set[Place] = set()
        known = None
        while known != (known := (len(self._serial), len(self._tainted))):
            self._taint(loop.body)

    @property
    def is_legal(self) -> bool:
        """Whether no product is serial, and no serial op would come too late for what it reads."""
        if any(self._has_product(op) or self._guards_product(op) for op in self._serial):
            return False
        leaves = [op for op in self._leaves(self._loop.body) if op not in self._serial]
        written = {place for op in leaves for place in self._footprints.of(op).writes}
        is_final = self._footprints.storage.is_settled
        return all(
            isinstance(owner, SSAValue) and is_final(owner, op)
            for op in self._serial
            if op.parent is not self._loop.body
            for owner, _ in self._footprints.of(op).reads & written
        )

    def halves(self) -> Halves | None:
        """None if the head would need a serial op, or one that is still to be distributed."""
        ops, footprints = body_ops(self._loop.body), self._footprints
        if not self.is_legal or not (products := list(filter(self._has_product, ops))):
            return None
        ops_so_far, last = ops[: ops.index(products[-1])], products[-1]
        values = [*footprints.inputs(last), *(v for op in products for v in op.results)]
        touched = Footprint()
        for op in products:
            touched = touched.joined(footprints.of(op))
        head = [*footprints.prerequisites(ops_so_far, values, touched, self._serial), last]
        if any(op in self._serial or self._is_mixed(op) for op in head):
            return None
        tail = [op for op in ops if op not in head]
        used = (v for op in (*tail, terminator_of(self._loop.body)) for v in free_values(op))
        return Halves(head, tail, [v for v in dict.fromkeys(used) if v.owner in head])

    def distribute(self, block: Block | None = None) -> None:
        """Follow each inner loop or branch that holds both kinds by a copy with the serial ones."""
        for op in filter(self._is_mixed, body_ops(block or self._loop.body)):
            for region in op.regions:
                self.distribute(region.block)
            self._split(op)

    def _guards_product(self, op: Operation) -> bool:
        place = self._loop.body.find_ancestor_op_in_block(op)
        ops = body_ops(self._loop.body)
        return guards_others(op, self._tainted) and any(
            map(self._has_product, ops[ops.index(place or op) :])
        )

    def _is_open(self, op: Operation) -> bool:
        """Whether the ops inside `op` are judged one by one."""
        is_kind = is_branch(op) or (is_loop(op) and Loop(op).is_counted)
        return is_kind and op not in self._serial and self._has_product(op)

    def _is_mixed(self, op: Operation) -> bool:
        if not self._is_open(op):
            return False
        inner = (each for region in op.regions for each in self._leaves(region.block))
        return not (self._tainted.isdisjoint(op.results) and self._serial.isdisjoint(inner))

    def _leaves(self, block: Block) -> Iterator[Operation]:
        for op in body_ops(block):
            if self._is_open(op):
                yield from (each for region in op.regions for each in self._leaves(region.block))
            else:
                yield op

    def _taint(self, block: Block) -> None:
        for op in body_ops(block):
            if self._is_open(op) and self._tainted.isdisjoint(_controls(op)):
                for region in op.regions:
                    self._taint(region.block)
                for flow in _flows(op):
                    if not self._tainted.isdisjoint(flow.sources):
                        self._tainted.update(flow.targets)
            elif op not in self._serial and self._must_wait(op):
                writes = self._footprints.of(op).writes
                self._serial.add(op)
                self._written |= writes
                self._tainted.update(op.results)
                arrays = (owner for owner, _ in writes if isinstance(owner, SSAValue))
                self._tainted.update(each for each in arrays if each not in self._outside)

    def _must_wait(self, op: Operation) -> bool:
        footprint = self._footprints.of(op)
        return (
            footprint.is_external
            or not self._tainted.isdisjoint((*self._footprints.inputs(op), *op.results))
            or any(owner in self._outside for owner, _ in footprint.writes)
            or not self._written.isdisjoint(footprint.reads | footprint.writes)
        )

    def _split(self, op: Operation) -> None:
        copies: dict[SSAValue, SSAValue] = {}
        twin = Emitter(InsertPoint.after(op), op.location).insert(copy_op(op, copies))
        serial = {result.index for result in op.results if result in self._tainted}
        others = {result.index for result in op.results} - serial
        crossing = [self._crossing(region.block, serial) for region in op.regions]
        for position in serial:
            op.results[position].replace_all_uses_with(twin.results[position])
        for region, twin_region in zip(op.regions, twin.regions, strict=True):
            for each, copy in zip(body_ops(region.block), body_ops(twin_region.block), strict=True):
                erase(each if each in self._serial else copy)
        if is_branch(op):
            _pass_by_results(drop_results(op, serial), crossing, copies)
            twin = drop_results(twin, others)
        else:
            _pass_by_arrays(Loop(op), Loop(twin), crossing[0], copies)
            Loop(op).carry_less(serial)
            twin = Loop(twin).carry_less(others).op
        self._serial.add(twin)
        self._tainted.update(twin.results)

    def _crossing(self, block: Block, serial_results: set[int]) -> list[SSAValue]:
        ends = terminator_of(block).operands
        used = [v for op in body_ops(block) if op in self._serial for v in free_values(op)]
        used += (ends[position] for position in sorted(serial_results))
        own = (v for v in dict.fromkeys(used) if block_of(v) is block and v not in block.args[:1])
        return [value for value in own if value not in self._tainted]


class _Flow(NamedTuple):
    sources: Values
    targets: Values


def _controls(op: Operation) -> Values:
    return op.operands if is_branch(op) else Loop(op).controls


def _flows(op: Operation) -> Iterator[_Flow]:
    """For each result of a branch or loop, what it may be set to, and the values that hold it."""
    for k, result in enumerate(op.results):
        ends = [terminator_of(region.block).operands[k] for region in op.regions]
        if is_branch(op):
            yield _Flow(ends, [result])
        else:
            yield _Flow([Loop(op).initial[k], *ends], [result, Loop(op).carried[k]])


def _pass_by_results(
    branch: Operation, crossing: Sequence[Values], copies: dict[SSAValue, SSAValue]
) -> None:
    values = [value for each in crossing for value in each]
    yields: list[Values] = []
    for region, own in zip(branch.regions, crossing, strict=True):
        emit = Emitter.before(terminator_of(region.block))
        yields.append([v if v in own else emit.placeholder(v.type) for v in values])
    first = len(branch.results)
    for value, result in zip(values, add_results(branch, yields).results[first:], strict=True):
        copies[value].replace_all_uses_with(result)


def _pass_by_arrays(
    loop: Loop, twin: Loop, crossing: Values, copies: dict[SSAValue, SSAValue]
) -> None:
    for value in crossing:
        column = Column.filled_by(loop, value)
        reader = Emitter(InsertPoint.at_start(twin.body), twin.op.location)
        copies[value].replace_all_uses_with(column.load(reader, twin.counter))
