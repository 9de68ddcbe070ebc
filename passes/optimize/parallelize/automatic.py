"""Picks the loops that threads share without being asked, and marks them with `core.workshare`.

Note [Worksharing is safe]. No mark on a loop is taken as proof that its iterations may run
at once. A loop is shared only if all of this holds:

1. It is *flat*: it uses the objects from outside only to load, store and multiply numbers. So it
   changes no shared count or tape, and nothing that it allocates outlives an iteration.
2. The dependence test shows that no iteration touches a slot that another writes. The *sums* are
   exempt: arrays whose cells are only added to, in an order that the program leaves open. Each
   chunk adds to a copy of its own, so the test shows instead that no other access reaches them.
   What depends on sizes or aliases is tested before the loop, which otherwise runs whole.
3. It carries only reductions that are exact in any order, or whose order the program leaves open.
4. If a check in it may fail, it writes only objects that the caller cannot have seen yet. So the
   iterations that ran ahead of the earliest fault leave no trace.

The pass runs last but for `place-refcounts`, so no rewrite can undo what it has proved.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from xdsl.dialects import func
from xdsl.dialects.builtin import f32, f64
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ....dialects import core
from ....dialects.reachability import reachable
from ....dialects.symbols import Symbols
from ...analysis import work
from ...analysis.aliases import Aliases, is_new
from ...analysis.call_graph import CallGraph
from ...analysis.components import components
from ...analysis.effects import is_access, written_objects
from ...analysis.reductions import reduction_of
from ...manager import CorePass
from ...support.emitter import Emitter, Values, constant_of
from ...support.structure import (
    Loop,
    block_of,
    free_values,
    is_branch,
    is_loop,
    move_before,
    producer,
    walk,
)
from .dependence import independence
from .estimates import Estimates
from .footprints import Footprint, footprint_of
from .invariants import Invariants, number_of
from .sharing import Sharing

_MOST_LOOPS_AROUND = 2
_COPYING = {"core.load", "core.store", "arith.addi", "arith.muli", "scf.for", "scf.yield"}


@dataclass(frozen=True)
class AutoParallelize(CorePass):
    """Lets threads share the outermost loops whose iterations are proven independent.

    Each gets a `core.workshare`, with an estimate of its work and the arrays that it only adds to.
    """

    name = "auto-parallelize"
    undoes = "lower-to-core"

    def run(self, symbols: Symbols) -> None:
        graph = CallGraph(symbols)
        estimates, nested = Estimates(graph), _nested_functions(graph)
        for function in graph.needed():
            if function not in nested:
                _Chooser(Aliases(function), graph, estimates).visit(function.body.block, 0)


def _nested_functions(graph: CallGraph) -> set[func.FuncOp]:
    """Those that run inside a recursion or a parallel loop, where loops are seldom large."""
    groups = components(graph.mentions, graph.callees)
    roots = [each for group in groups for each in group if set(group) & set(graph.callees(each))]
    for call in (call for calls in graph.mentions.values() for call in calls):
        if any(core.PARALLEL in each.attributes for each in _ancestors(call)):
            roots.append(graph.callee(call))
    return set(reachable(roots, graph.callees))


def _ancestors(op: Operation | None) -> Iterator[Operation]:
    while op is not None:
        yield op
        op = op.parent_op()


@dataclass
class _Chooser:
    aliases: Aliases
    graph: CallGraph
    estimates: Estimates

    def visit(self, block: Block, depth: int) -> None:
        for op in list(block.ops):
            if not op.regions or op.attributes.keys() & {core.COLD, core.PARALLEL}:
                continue
            if op.name == "scf.for" and _may_be_large(op, depth) and self._try_to_share(Loop(op)):
                continue
            for region in op.regions:
                self.visit(region.block, depth + is_loop(op))

    def _try_to_share(self, loop: Loop) -> bool:
        """See Note [Worksharing is safe]."""
        if not all(_may_regroup(loop, position) for position in range(len(loop.carried))):
            return False
        uses = _flat_uses(loop)
        if uses is None or (estimate := self.estimates.of_loop(loop)) is None:
            return False
        if (steps := number_of(estimate.steps)) is not None and steps < 2 * work.GRAIN:
            return False
        written = [each for each in uses if any(each in written_objects(op) for op in uses[each])]
        if estimate.may_fail and not all(self._is_unseen(each, loop.op) for each in written):
            return False
        # A commit is recorded in the state of the thread that makes it.
        if any(core.COMMITS in op.attributes for op in islice(walk(loop.op), 1, None)):
            return False
        if not (sharing := Sharing(loop, self.graph)).is_complete:
            return False
        known = Invariants(loop.op.location)
        footprint = footprint_of(loop, sharing, known)
        sums = [
            each
            for each in written
            if _iterations_may_collide(footprint, each)
            and _is_only_added_to(each, uses[each], loop)
        ]
        holds = independence(footprint, known, sums, self.aliases.may_alias, is_thorough=False)
        proof = known.take_ops_for(holds)
        if holds is False:
            return False
        amount = estimate.known.word(estimate.steps)
        estimate.known.insert_before(loop.op)
        if holds is not True:
            amount = _if_proven(Emitter.before(loop.op), amount, proof, holds)
        emit = Emitter(InsertPoint.at_start(loop.body), loop.op.location)
        emit.insert(core.WorkshareOp(amount, sums))
        return True

    def _is_unseen(self, object: SSAValue, loop: Operation) -> bool:
        """Whether an object is new, and is handed to nothing until after the loop."""
        if not is_new(object):
            return False
        order = self.aliases.order
        around = next(each for each in _ancestors(loop) if each.parent is block_of(object))
        return all(
            is_access(op, object)
            or isinstance(op, core.WorkshareOp | core.SameOp)
            or (order[op] > order[around] and not around.is_ancestor(op))
            for op in (use.operation for use in object.uses)
        )


def _may_be_large(loop: Operation, depth: int) -> bool:
    """Sharing a loop costs a call and some compile time, so the least promising ones are left.

    Those are the inner loops of scalar code, the copies that only an odd layout calls for, and
    the loops over a slice such as `x[:1]`.
    """
    ops = list(islice(walk(loop), 1, None))
    parent, bounded = loop.parent_op(), producer(Loop(loop).count, "arith.minsi")
    if bounded is not None and 1 in map(constant_of, bounded.operands):
        return False
    if parent is not None and is_branch(parent) and all(op.name in _COPYING for op in ops):
        return False
    is_nest = any(is_loop(op) or isinstance(op, core.MatmulOp) for op in ops)
    is_array_op = is_nest or core.INDEPENDENT in loop.attributes
    return depth == 0 or (is_array_op and depth <= _MOST_LOOPS_AROUND)


def _if_proven(
    emit: Emitter, amount: SSAValue, proof: list[Operation], holds: SSAValue
) -> SSAValue:
    """The amount of work, or 0 if the proof fails. A small loop does not pay for the proof."""
    none = emit.index(0)
    is_large = emit.compare("sge", amount, emit.index(2 * work.GRAIN))

    def prove() -> Values:
        result = emit.select(holds, amount, none)
        move_before(proof, emit.last_op)
        return [result]

    return emit.if_(is_large, prove, lambda: [none])[0]


def _flat_uses(loop: Loop) -> dict[SSAValue, list[Operation]] | None:
    """The ops that use each pointer from outside, if the loop is flat."""
    outside = (each for each in free_values(loop.op) if core.is_pointer(each.type))
    uses: dict[SSAValue, list[Operation]] = {
        each: [] for each in outside if not isinstance(each.owner, core.NullOp)
    }
    for op in walk(loop.op):
        for pointer in uses.keys() & op.operands:
            is_of_number = isinstance(op, core.AccessOp) and not core.is_pointer(op.slot.type)
            if not (is_of_number or isinstance(op, core.MatmulOp | core.LengthOp)):
                return None
            uses[pointer].append(op)
    # A product reaches lanes as single numbers, which the dependence test would not see.
    ops = [op for each in uses.values() for op in each]
    slots = (op.slot.type for op in ops if isinstance(op, core.AccessOp))
    has_lanes = any(isinstance(type, core.LanesType) for type in slots)
    return None if has_lanes and any(isinstance(op, core.MatmulOp) for op in ops) else uses


def _may_regroup(loop: Loop, position: int) -> bool:
    reduction = reduction_of(loop, position)
    if reduction is None or reduction.overflow_check is not None:
        return False
    rounded = ("arith.addf", "arith.subf", "arith.mulf")
    steps = map(_in_one_lane, reduction.steps)
    return all(_has_open_order(op, loop) for op in steps if op.name in rounded)


def _in_one_lane(op: Operation) -> Operation:
    return op.scalar_op() if isinstance(op, core.LanewiseOp) else op


def _has_open_order(op: Operation, loop: Loop) -> bool:
    if op.attributes.keys() & {core.EXACT, core.TRACKED_SUM}:
        return False
    flags = getattr(op.properties.get("fastmath"), "data", ())
    return FastMathFlag.REASSOC in flags or core.INDEPENDENT in loop.op.attributes


def _iterations_may_collide(footprint: Footprint, array: SSAValue) -> bool:
    """Whether the dependence test has no hope of keeping the accesses to an array apart."""
    indices = (each.index for each in footprint.accesses if each.object is array)
    return any(index is None or footprint.iteration not in index.strides for index in indices)


def _is_only_added_to(array: SSAValue, uses: list[Operation], loop: Loop) -> bool:
    """Whether all that is stored in a cell is what was loaded from it, plus other terms."""
    types = {each for op in uses for each in _element_types(op)}
    if types not in ({f32}, {f64}):
        return False
    stores: set[Operation] = set()
    for op in uses:
        if isinstance(op, core.MatmulOp) and array in (op.lhs.object, op.rhs.object):
            return False
        if isinstance(op, core.AccessOp) and op.index is None:
            return False
        if isinstance(op, core.LoadOp):
            # A store that two loads lead to would double the cell.
            if (found := _stores_of_sum(op, loop)) is None or not stores.isdisjoint(found):
                return False
            stores.update(found)
    return stores.issuperset(op for op in uses if isinstance(op, core.StoreOp))


def _element_types(op: Operation) -> Iterator[object]:
    if isinstance(op, core.MatmulOp):
        yield op.element_type
    elif isinstance(op, core.AccessOp):
        yield from (core.lane_type(slot.type) for slot in op.layout.data)


def _stores_of_sum(load: core.LoadOp, loop: Loop) -> list[Operation] | None:
    """The stores that put a loaded value back, if nothing else but additions uses it."""
    partials: list[SSAValue] = [load.result]
    stores: list[Operation] = []
    for partial in partials:
        for use in partial.uses:
            op, step = use.operation, _in_one_lane(use.operation)
            is_addition = step.name == "arith.addf" or (step.name, use.index) == ("arith.subf", 0)
            if isinstance(op, core.StoreOp):
                if (op.object, op.index, op.position) != (load.object, load.index, load.position):
                    return None
                stores.append(op)
            elif is_addition and _has_open_order(step, loop) and op.results[0] not in partials:
                partials.append(op.results[0])
            else:
                return None
    return stores
