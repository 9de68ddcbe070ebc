"""The reverse sweep of blocks, branches and loops.

    forward                          reverse
    y = if c { A } else { B }        d_free = if c { reverse A } else { reverse B }
    y = for i in 0..n { A }          d_y0, d_free = for i in n..0 { reverse A }
    y = do { A } while c             the same, with the iterations counted

`d_free` are the cotangents of the floats that a region uses from outside.

A loop that only adds to what it carries is a *sum*: each iteration gets the same cotangent. Its
reverse can then run in any order, and if that cotangent is known before the loop starts, each
iteration is reversed as soon as it has run, so that nothing is kept from one to the next.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xdsl.dialects import scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, BlockArgument, Operation, OpResult, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects import core
from ...dialects.core import Effect
from ..analysis.components import components
from ..analysis.effects import may_alias
from ..analysis.sums import SUMMABLE, additions_to, keeps_cotangent
from ..support.emitter import Emitter, Values, name_value, terminator_of
from ..support.structure import (
    Loop,
    body_ops,
    follows_counter,
    free_values,
    is_branch,
    is_loop,
    is_speculatable,
    like,
    move_before,
    replace,
    walk,
)
from .carried_shadows import carry_shadows
from .cotangents import Cotangents
from .parallel import share_out
from .shadows import Shadows
from .zeros import add_derivatives

_Table = dict[SSAValue, SSAValue]

_DEEPEST_YIELD = 3
"""In a joint block, branches up to this deep yield what their reverse needs, and use no tape."""

_ORDERED = Effect.TAPE | Effect.WRITE_ALL | Effect.ALLOCATE | Effect.COPY
"""With these, as with a matrix product, an iteration's reverse may need another's."""


class Reversal(Cotangents):
    def __init__(self, forward: Shadows, emit: Emitter, tape: SSAValue) -> None:
        super().__init__(forward, emit, tape)
        self._joint: dict[Block | None, dict[Operation, float]] = {}
        """The joint blocks, with the order of their forward ops."""
        self._yielding: dict[Block | None, int] = {}
        """The arms of branches that run once per joint block, and how deep in it each lies."""

    def join(self, block: Block) -> None:
        """Note that `block` of the forward sweep is to hold its own reverse."""
        self._joint[block] = {op: position for position, op in enumerate(block.ops)}

    def reverse_block(self, source: Block) -> None:
        for op in reversed(body_ops(source)):
            if self.forward.activity.involves(op):
                self.emit.location = op.location
                if is_branch(op):
                    self._branch(op)
                elif is_loop(op):
                    self._loop(Loop(op))
                else:
                    self.reverse_op(op)

    @contextmanager
    def _region(self, point: Block | InsertPoint) -> Iterator[_Table]:
        """Write a region, whose cotangents start from zero."""
        outer, self.cotangents = self.cotangents, {}
        with self.emit.at(point):
            yield self.cotangents
        self.cotangents = outer

    def _branch(self, op: Operation) -> None:
        copy = self.forward.copies[op]
        seeds = {r.index: self.cotangents.pop(r) for r in op.results if r in self.cotangents}
        arms: list[tuple[Block, _Table]] = []
        depth = 0 if copy.parent in self._joint else self._yielding.get(copy.parent, _DEEPEST_YIELD)
        yielded: _Table | None = {} if depth < _DEEPEST_YIELD else None
        for source, forward in zip(op.regions, copy.regions, strict=True):
            block, ends = Block(), terminator_of(source.block).operands
            self.residuals.open(forward.block)
            if depth < _DEEPEST_YIELD:
                self._yielding[forward.block] = depth + 1
            with self._region(block) as sums:
                self.add_all((ends[position] for position in seeds), seeds.values())
                self.reverse_block(source.block)
            self.residuals.close(forward.block, block, yielded=yielded)
            arms.append((block, sums))
        if yielded:
            self._follow(op, copy, self.residuals.yield_from(copy, yielded))
        free = list(dict.fromkeys(value for _, sums in arms for value in sums))
        if not free and all(block.is_empty for block, _ in arms):
            return
        for block, sums in arms:
            with self.emit.at(block):
                yields = [sums.get(value) or self.emit.constant(0, value.type) for value in free]
                self.emit.insert(scf.YieldOp.create(operands=yields))
        regions = [Region(block) for block, _ in arms]
        reverse = like(op, [self.primal(op.operands[0])], [value.type for value in free], regions)
        self.add_all(free, self.emit.insert(reverse).results)

    def _loop(self, loop: Loop) -> None:
        active = [k for k, value in enumerate(loop.carried) if self.is_active(value)]
        floats = [k for k in active if core.is_float(loop.carried[k].type)]
        seeds = dict(zip(floats, self.take(loop.op.results[k] for k in floats), strict=True))
        sums = {k: seeds[k] for k in floats if keeps_cotangent(loop, k, self.is_active)}
        varying = {k: seeds[k] for k in floats if k not in sums}
        if loop.op in self.forward.replayed:
            self._replay(loop, sums)
        elif len(sums) == len(active) and self._can_fuse(loop, list(sums.values())):
            self._add_last_results(*self.fuse(loop, sums))
        else:
            self._separate_loop(loop, sums, varying)
        self.add_all((loop.initial[k] for k in sums), sums.values())

    def _reverse_body(
        self, loop: Loop, seeds: dict[int, SSAValue], varying: Sequence[int]
    ) -> Values:
        """Give the cotangents of the `varying` carried values. Those of free values are left."""
        self.add_all((loop.following[k] for k in seeds), seeds.values())
        self.reverse_block(loop.body)
        following = self.take(loop.carried[k] for k in varying)
        for carried in loop.carried:
            self.cotangents.pop(carried, None)
        return following

    def _carry_sums(self, body: Block, terms: _Table) -> Values:
        """Add an argument to `body` for each free value, and give its sum with this iteration's."""
        return [
            add_derivatives(
                self.emit,
                body.insert_arg(term.type, len(body.args)),
                term,
                self.tracker.sum_of_cotangents(value),
            )
            for value, term in terms.items()
        ]

    def _separate_loop(
        self, loop: Loop, sums: dict[int, SSAValue], varying: dict[int, SSAValue]
    ) -> None:
        emit, residuals = self.emit, self.residuals
        forward, count = self._counted_copy(loop)
        body = Block(arg_types=[core.index, *(seed.type for seed in varying.values())])
        step, pops = body.args[0], residuals.pops
        carried = carry_shadows(self.forward, residuals, loop, forward)
        residuals.open(forward.body)
        with self._region(body) as free:
            seeds = sums | dict(zip(varying, body.args[1:], strict=True))
            following = self._reverse_body(loop, seeds, list(varying))
            totals = self._carry_sums(body, free)
            given: _Table = {
                each.following: body.insert_arg(core.ref, len(body.args)) for each in carried
            }
            passed = [residuals.recall(each.carried) for each in carried]
            counter = BlockArgument(core.index, body, -1)
            if loop.is_counted:
                given[forward.counter] = counter
            relayed = residuals.relayed(forward, given) if varying else []
            for k in relayed:
                given[forward.following[k]] = body.insert_arg(
                    forward.carried[k].type, len(body.args)
                )
                passed.append(residuals.recall(forward.carried[k]))
            emit.insert(scf.YieldOp.create(operands=[*following, *totals, *passed]))
        any_order = loop.is_counted and not varying and not carried and self._is_unordered(loop)
        is_leaf = not any(op.regions and not is_branch(op) for op in loop.body.ops)
        is_array_op = is_leaf or core.INDEPENDENT in loop.op.attributes
        elementwise = forward if any_order and is_array_op and residuals.pops == pops else None
        residuals.close(forward.body, body, given, elementwise)
        count = residuals.recall(count)
        if residuals.pops > pops:
            _forget_independence(forward)
        if any_order and residuals.pops == pops:
            counter.replace_all_uses_with(step)
        elif counter.first_use is not None:
            last = emit.sub(count, emit.index(1))
            with emit.at(InsertPoint.at_start(body)):
                counter.replace_all_uses_with(emit.sub(last, step))
        initial = [
            *varying.values(),
            *self.take(free),
            *(residuals.recall(each.result) for each in carried),
            *(residuals.recall(forward.op.results[k]) for k in relayed),
        ]
        reverse = scf.ForOp.create(
            operands=[emit.index(0), count, emit.index(1), *initial],
            result_types=[value.type for value in initial],
            regions=[Region(body)],
        )
        if elementwise and residuals.pops == pops:
            reverse.attributes[core.INDEPENDENT] = UnitAttr()
        if core.COLD in loop.op.attributes:
            reverse.attributes[core.COLD] = UnitAttr()
        results = iter(emit.insert(reverse).results)
        for value in (*(loop.initial[k] for k in varying), *free):
            self.add(value, next(results))
        if carried:
            targets = [residuals.recall(each.initial) for each in carried]
            emit.insert(core.AccumulateOp(targets, list(results)[: len(carried)]))

    def _counted_copy(self, loop: Loop) -> tuple[Loop, SSAValue]:
        """The loop's copy in the forward sweep, and how often that ran."""
        forward = Loop(self.forward.copies[loop.op])
        if loop.is_counted:
            return forward, forward.count
        emit = Emitter.before(forward.op)
        zero, one = emit.index(0), emit.index(1)
        with emit.at(InsertPoint.before(terminator_of(forward.body))):
            following = emit.add(forward.add_argument(core.index), one)
        forward = self._carry_more(loop, forward, [zero], [following])
        return forward, name_value(forward.op.results[-1], "steps")

    def _carry_more(self, loop: Loop, forward: Loop, initial: Values, following: Values) -> Loop:
        new = forward.carry_more(initial, following)
        self._follow(loop.op, forward.op, new.op)
        return new

    def _follow(self, source: Operation, old: Operation, new: Operation) -> None:
        """Note that the copy of `source` has been replaced by one with more results."""
        successors: _Table = dict(zip(old.results, new.results, strict=False))
        self.residuals.rename(successors)
        for table in (self.forward.primals, self.forward.twins):
            table.update({r: successors[table[r]] for r in source.results if r in table})
        if (order := self._joint.get(new.parent)) is not None:
            order[new] = order[old]

    def _is_unordered(self, loop: Loop) -> bool:
        """Whether the reverse of one iteration never needs what the reverse of another writes."""
        ops = [op for op in walk(loop.op) if self.forward.activity.involves(op)]
        if core.INDEPENDENT in loop.op.attributes and self.forward.undo.stores.isdisjoint(ops):
            return not any(self.is_active(v) and core.is_pointer(v.type) for v in loop.carried)
        if any(core.effects_of(op) & _ORDERED or isinstance(op, core.MatmulOp) for op in ops):
            return False
        accesses = [op for op in ops if isinstance(op, core.AccessOp)]
        accesses = [op for op in accesses if not (isinstance(op, core.LoadOp) and op.frozen)]
        return all(
            follows_counter(store.index, loop)
            and all(
                other.index is store.index and other.object is store.object
                for other in accesses
                if may_alias(other.object, store.object)
            )
            for store in accesses
            if isinstance(store, core.StoreOp)
        )

    def _can_fuse(self, loop: Loop, seeds: Values) -> bool:
        """Whether both sweeps can share one loop. If so, this moves the seeds before it."""
        forward = self.forward.copies[loop.op]
        order = self._joint.get(forward.parent)
        if order is None:
            return False
        shared = (v for v in free_values(loop.op) if core.is_pointer(v.type) and self.is_active(v))
        if not all(self.forward.round.storage.is_only_read(value, loop.op) for value in shared):
            return False

        def late(values: Values) -> list[Operation]:
            ops = (
                v.op for v in values if isinstance(v, OpResult) and v.op.parent is forward.parent
            )
            return [op for op in ops if order.get(op, math.inf) >= order[forward]]

        needed = [op for (op,) in components(late(seeds), lambda op: late(op.operands))]
        if not all(map(is_speculatable, needed)):
            return False
        move_before(needed, forward)
        order.update(dict.fromkeys(needed, order[forward] - 0.5))
        return True

    def fuse(self, loop: Loop, seeds: dict[int, SSAValue]) -> tuple[Loop, Values]:
        """Give the joint loop, and the free floats whose cotangents are its last results."""
        forward = Loop(self.forward.copies[loop.op])
        _forget_independence(forward)
        self.join(forward.body)
        with self._region(InsertPoint.before(terminator_of(forward.body))) as free:
            self._reverse_body(loop, seeds, [])
            totals = self._carry_sums(forward.body, free)
        zeros = [Emitter.before(forward.op).constant(0, value.type) for value in free]
        return self._carry_more(loop, forward, zeros, totals), list(free)

    def _add_last_results(self, loop: Loop, free: Values) -> None:
        self.add_all(free, loop.op.results[len(loop.op.results) - len(free) :])

    def _replay(self, loop: Loop, seeds: dict[int, SSAValue]) -> None:
        """Run a parallel sum with its reverse: in place of its first run, if the seeds allow."""
        emit, plain = self.emit, self.forward.copies[loop.op]
        early = self._can_fuse(loop, list(seeds.values()))
        with emit.at(InsertPoint.before(plain) if early else emit.point):
            tape = emit.insert(core.NewTapeOp())
            sweep = Shadows(self.forward.round, self.forward.variant, emit, tape.result)
            used = free_values(loop.op)
            sweep.primals.update((value, self.primal(value)) for value in used)
            shadows = {value: self.shadow(value) for value in used if sweep.has_twin(value)}
            sweep.twins.update(shadows)
            sweep.replay(loop)
            joint, free = Reversal(sweep, emit, tape.result).fuse(loop, seeds)
        joint = share_out(joint, list(dict.fromkeys(shadows.values())), tape)
        if early:
            self.forward.primals.update(zip(loop.op.results, joint.op.results, strict=False))
            self._joint[plain.parent][joint.op] = self._joint[plain.parent][plain]
            replace(plain, joint.op.results[: len(plain.results)])
        self._add_last_results(joint, free)


def _forget_independence(loop: Loop) -> None:
    """The loop's iterations now have an order, but its sums may still be regrouped."""
    loop.op.attributes.pop(core.PARALLEL, None)
    marks = [loop.op.attributes.pop(each, None) for each in (core.INDEPENDENT, core.MAYBE_PARALLEL)]
    if any(mark is not None for mark in marks):
        for position in range(len(loop.initial)):
            for addition in additions_to(loop, position) or ():
                addition.properties["fastmath"] = SUMMABLE
