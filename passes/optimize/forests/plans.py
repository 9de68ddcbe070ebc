"""Decides how a batch runs a piece of code: what its lanes share, and where they meet.

Lanes *meet* at a product with a shared matrix, and at each call, branch or loop that leads to one.
From one meeting to the next they run one after another, each just as the plain code does.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.ir import Block, Operation, SSAValue

from ....dialects import ad, core
from ....dialects.core import Effect
from ...analysis.call_graph import CallGraph, reachable
from ...support.emitter import terminator_of
from ...support.structure import Loop, body_ops, is_branch, is_loop, walk
from ..simplify.folding import checked_equal
from ..simplify.inlining import is_plain_call
from .columns import is_literal
from .fission import Fission, Halves
from .footprints import Footprints
from .products import Product, ProductSearch, readings
from .recursions import Recursion


class Unit(NamedTuple):
    """Some ops of one block, seen as a function."""

    ops: tuple[Operation, ...]
    inputs: tuple[SSAValue, ...]
    outputs: tuple[SSAValue, ...]
    is_head: bool = False
    """Whether it is that of a loop, which may give it any number of lanes."""


class Request(NamedTuple):
    """A plan, and what is passed for each input of its unit."""

    plan: "Plan"
    arguments: tuple[SSAValue, ...]


class Call(NamedTuple):
    op: Operation
    request: Request


class Branch(NamedTuple):
    """The lanes that take an arm form a batch, if the arm has a request."""

    op: Operation
    arms: Sequence[Request | None]


class Flattened(NamedTuple):
    """Each iteration of each lane's loop is a lane of one batch."""

    op: Operation
    request: Request
    halves: Halves


class Lockstep(NamedTuple):
    """The lanes whose loops are still going run their next iteration as a batch."""

    op: Operation
    request: Request


Meeting = Product | Call | Branch | Flattened | Lockstep


def requests_of(meeting: Meeting) -> Sequence[Request]:
    match meeting:
        case Product():
            return ()
        case Branch():
            return [each for each in meeting.arms if each]
        case _:
            return [meeting.request]


class Planner:
    """For the code that some `roots` may run: by default, all of the module."""

    def __init__(self, calls: CallGraph, roots: Sequence[func.FuncOp] = ()) -> None:
        self.calls, self.search, self._roots = calls, ProductSearch(calls), roots
        self.plan = cache(lambda unit, shared: Plan(self, unit, shared))
        self.recursion = cache(self._recursion)

    @cached_property
    def footprints(self) -> Footprints:
        pinned = self.calls.pinned(unless=(func.CallOp, core.SweepOp))
        return Footprints(
            self.calls, self._roots or [f for f in self.calls.mentions if f in pinned]
        )

    def _recursion(self, entry: func.FuncOp) -> Recursion | None:
        is_recursive = self.calls.is_recursive(entry)
        return Recursion(self.calls, self.footprints, entry) if is_recursive else None

    def unit(
        self, ops: Sequence[Operation], given: Sequence[SSAValue], outputs: Sequence[SSAValue]
    ) -> Unit:
        """Its inputs are those `given`, and then whatever else it uses but for literals."""
        own = {*given, *(result for op in ops for result in op.results)}
        used = dict.fromkeys([*(v for op in ops for v in self.footprints.inputs(op)), *outputs])
        free = (value for value in used if value not in own and not is_literal(value))
        return Unit(tuple(ops), (*given, *free), tuple(outputs))

    def block_unit(self, block: Block) -> Unit:
        return self.unit(body_ops(block), block.args, terminator_of(block).operands)

    def head_unit(self, loop: Loop, halves: Halves) -> Unit:
        return self.unit(halves.head, [loop.counter], halves.crossing)._replace(is_head=True)

    def fission(self, loop: Loop) -> Fission:
        return Fission(loop, self.footprints, self.search.finds_one)


class Plan:
    """For a unit, given which of its inputs are the same in all lanes."""

    def __init__(self, planner: Planner, unit: Unit, shared: frozenset[SSAValue]) -> None:
        self.planner, self.unit, self.shared = planner, unit, set(shared)
        self.hoisted: set[Operation] = set()
        """The ops that run once for all lanes."""
        self._position = {op: position for position, op in enumerate(unit.ops)}
        self._equals: dict[SSAValue, tuple[SSAValue, int]] = {}
        """For a size that a check finds equal to a shared one: that one, and where."""
        for op in unit.ops:
            self._share(op)

    def seen_by(self, op: Operation | None, value: SSAValue) -> SSAValue:
        """`value`, or a shared one that equals it by the time of `op`, or at the end."""
        equal, since = self._equals.get(value, (value, 0))
        return equal if op is None or self._position[op] > since else value

    def is_shared(self, value: SSAValue) -> bool:
        return value in self.shared or is_literal(value)

    @cached_property
    def products(self) -> dict[Operation, Product]:
        """All that batching this unit would gather."""

        def successors(plan: Plan) -> Iterator[Plan]:
            return (each.plan for found in plan._candidates.values() for each in requests_of(found))

        found = (
            each for plan in reachable([self], successors) for each in plan._candidates.values()
        )
        return {each.op: each for each in found if isinstance(each, Product)}

    @cached_property
    def meetings(self) -> dict[Operation, Meeting]:
        meetings: dict[Operation, Meeting] = {}
        for op, found in self._candidates.items():
            if isinstance(found, Branch):
                found = Branch(
                    op, [arm if arm and arm.plan.products else None for arm in found.arms]
                )
            if isinstance(found, Product) or any(r.plan.products for r in requests_of(found)):
                meetings[op] = self._flattened(found) if isinstance(found, Lockstep) else found
        return meetings

    @cached_property
    def recursion(self) -> Recursion | None:
        """The one that starts here, if the unit is the body of a recursive function."""
        owner = self.unit.ops[0].parent_op()
        is_body = isinstance(owner, func.FuncOp) and self.unit.inputs == owner.args
        return self.planner.recursion(owner) if is_body else None

    @cached_property
    def widens(self) -> bool:
        """Whether one lane may lead to a batch of several."""

        def successors(plan: Plan) -> Iterator[Plan]:
            return (each.plan for found in plan.meetings.values() for each in requests_of(found))

        return any(
            any(isinstance(each, Flattened) for each in plan.meetings.values())
            or (plan.recursion is not None and plan.recursion.forks)
            for plan in reachable([self], successors)
            if plan.meetings
        )

    def _share(self, op: Operation) -> None:
        sizes = sorted((self.seen_by(op, each) for each in checked_equal(op)), key=self.is_shared)
        if isinstance(op, core.FreezeOp) and (makers := self._shared_makers(op)):
            self._hoist([*makers, op])
        elif self._takes_only_shared(op) and self._can_run_once(op):
            self._hoist([op])
        elif sizes and self.is_shared(sizes[1]) and not self.is_shared(sizes[0]):
            self._equals[sizes[0]] = sizes[1], self._position[op]

    def _can_run_once(self, op: Operation) -> bool:
        """A new object must be each lane's own. A call may lead to a batch of its own calls."""
        footprint = self.planner.footprints.of(op)
        allocates = footprint.effects & (Effect.ALLOCATE | Effect.COPY)
        gives_new = allocates and any(map(core.is_pointer, op.result_types))
        may_widen = op.name == func.CallOp.name and self.planner.search.finds_one(op)
        return not (footprint.writes or footprint.flushes or gives_new or may_widen)

    def _takes_only_shared(self, op: Operation, but: SSAValue | None = None) -> bool:
        inputs = self.planner.footprints.inputs(op)
        return all(each is but or self.is_shared(self.seen_by(op, each)) for each in inputs)

    def _shared_makers(self, freeze: core.FreezeOp) -> Collection[Operation]:
        """The ops that make a tensor, if they make it of shared values and do nothing else."""
        array, block = freeze.object, freeze.parent
        if not isinstance(array.owner, core.AllocOp) or block is None:
            return ()
        users = (block.find_ancestor_op_in_block(use.operation) for use in array.uses)
        makers = {array.owner, *users} - {freeze}
        return (
            [op for op in makers if op]
            if all(self._only_fills(op, freeze) for op in makers)
            else ()
        )

    def _only_fills(self, op: Operation | None, freeze: core.FreezeOp) -> bool:
        if op is None or self._position.get(op, len(self._position)) > self._position[freeze]:
            return False
        owners = {owner for owner, _ in self.planner.footprints.of(op).writes}
        gives_objects = op is not freeze.object.owner and any(map(core.is_pointer, op.result_types))
        is_plain = owners <= {freeze.object} and not gives_objects
        return is_plain and self._takes_only_shared(op, but=freeze.object)

    def _hoist(self, ops: Collection[Operation]) -> None:
        self.hoisted.update(ops)
        self.shared.update(result for op in ops for result in op.results)

    @cached_property
    def _candidates(self) -> dict[Operation, Meeting]:
        """The ops that are meetings if they lead to a product with a shared matrix."""
        ops = (op for op in self.unit.ops if op not in self.hoisted)
        found = ((op, self._candidate(op)) for op in ops if self.planner.search.finds_one(op))
        return {op: meeting for op, meeting in found if meeting}

    def _candidate(self, op: Operation) -> Meeting | None:
        if is_branch(op):
            units = (self.planner.block_unit(region.block) for region in op.regions)
            return Branch(op, [self._request(op, unit) for unit in units])
        if is_loop(op):
            return self._lockstep(Loop(op))
        if op.name == func.CallOp.name:
            return self._call(op) if is_plain_call(op, self.planner.calls) else None
        for product in readings(op):
            words = product.width, product.depth, *product.matrix
            width, depth, *matrix = seen = [self.seen_by(op, each) for each in words]
            if all(map(self.is_shared, seen)):
                return product._replace(width=width, depth=depth, matrix=core.Matrix(*matrix))
        return None

    def _call(self, op: Operation) -> Call:
        """A recursion shares only what it passes on, so that one plan serves all its levels."""
        callee = self.planner.calls.callee(op)
        unit, recursion = self.planner.block_unit(callee.body.block), self.planner.recursion(callee)
        arguments = tuple(self.seen_by(op, each) for each in op.operands)
        shared = {
            v for v, given in zip(callee.args, arguments, strict=True) if self.is_shared(given)
        }
        shared &= recursion.origins.keys() if recursion else shared
        return Call(op, Request(self.planner.plan(unit, frozenset(shared)), arguments))

    def _request(self, op: Operation, unit: Unit, shared: Collection[SSAValue] = ()) -> Request:
        """For a unit inside `op`. It has the `shared` ones among its block's arguments."""
        arguments = tuple(self.seen_by(op, each) for each in unit.inputs)
        pairs = zip(unit.inputs, arguments, strict=True)
        inherited = (own for own, given in pairs if self.is_shared(given))
        return Request(self.planner.plan(unit, frozenset([*shared, *inherited])), arguments)

    def _lockstep(self, loop: Loop) -> Lockstep | None:
        """The counter is shared, and so is each carried integer that starts and stays so."""
        if any(map(_needs_plain_carrying, loop.carried)):
            return None
        unit, counter = self.planner.block_unit(loop.body), loop.body.args[: loop.is_counted]
        following = {
            carried: end
            for initial, carried, end in zip(
                loop.initial, loop.carried, loop.following, strict=True
            )
            if carried.type == core.index and self.is_shared(self.seen_by(loop.op, initial))
        }
        while True:
            request = self._request(loop.op, unit, [*counter, *following])
            plan = request.plan
            kept = {
                v: end for v, end in following.items() if plan.is_shared(plan.seen_by(None, end))
            }
            if kept == following:
                return Lockstep(loop.op, request)
            following = kept

    def _flattened(self, lockstep: Lockstep) -> Flattened | Lockstep:
        loop = Loop(lockstep.op)
        if loop.is_counted and (halves := self.planner.fission(loop).halves()):
            request = self._request(loop.op, self.planner.head_unit(loop, halves))
            if request.plan.products.keys() == lockstep.request.plan.products.keys():
                return Flattened(loop.op, request, halves)
        return lockstep


def _needs_plain_carrying(carried: SSAValue) -> bool:
    """In a column, an extremum would lose count of ties, and a tensor be copied when written."""
    users = (inner for use in carried.uses for inner in walk(use.operation))
    return any(ad.REDUCTION in op.attributes or isinstance(op, core.ThawOp) for op in users)
