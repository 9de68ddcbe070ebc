"""Finds the outermost loops and calls that are worth batching."""

from collections.abc import Iterator

from xdsl.dialects import func
from xdsl.ir import Block, Operation

from ....dialects import core
from ...analysis.call_graph import CallGraph
from ...analysis.components import components
from ...support.emitter import constant_of
from ...support.structure import Loop, body_ops
from ..simplify.inlining import is_plain_call
from .estimates import FEWEST_ITERATIONS
from .plans import Plan, Planner

_LEFT_ALONE = frozenset(
    [core.BATCHING_DONE, core.PARALLEL, core.MAYBE_PARALLEL, core.SEEDS, core.COLD]
)


class Roots:
    def __init__(self, calls: CallGraph) -> None:
        self._calls, self._planner = calls, Planner(calls)
        self._taken: set[func.FuncOp] = set()
        """The functions that run under a root, or under a loop that is left alone."""

    def find(self) -> dict[Operation, Plan]:
        """Each comes with a plan for the whole of its body."""
        found: dict[Operation, Plan] = {}
        for group in reversed(list(components(self._calls.needed(), self._calls.callees))):
            for function in (each for each in group if each not in self._taken):
                found.update(self._in_block(function.body.block, set(group)))
        return found

    def _in_block(self, block: Block, group: set[func.FuncOp]) -> Iterator[tuple[Operation, Plan]]:
        for op in (op for op in body_ops(block) if op.regions or "callee" in op.properties):
            below = self._calls.below(op)
            if isinstance(op, core.BeginGroupOp) or not _LEFT_ALONE.isdisjoint(op.attributes):
                self._taken.update(below)
            elif group.isdisjoint(below) and (plan := self._plan(op)):
                self._taken.update(below)
                yield op, plan
            else:
                for region in op.regions:
                    yield from self._in_block(region.block, group)

    def _plan(self, op: Operation) -> Plan | None:
        if not self._planner.search.finds_one(op):
            return None
        if op.name == "scf.for":
            return self._plan_of_loop(Loop(op))
        if op.regions or not is_plain_call(op, self._calls):
            return None
        return self._plan_of_call(op) if self._calls.is_recursive(self._calls.callee(op)) else None

    def _plan_of_loop(self, loop: Loop) -> Plan | None:
        unit = self._planner.block_unit(loop.body)
        plan = self._planner.plan(unit, frozenset(unit.inputs) - set(loop.body.args))
        is_short = (constant_of(loop.count) or FEWEST_ITERATIONS) < FEWEST_ITERATIONS
        is_worthy = plan.products and (plan.widens or not is_short)
        return plan if is_worthy and self._planner.fission(loop).is_legal else None

    def _plan_of_call(self, call: Operation) -> Plan | None:
        unit, footprint = self._planner.unit([call], [], []), self._planner.footprints.of(call)
        plan = self._planner.plan(unit, frozenset(unit.inputs))
        return None if footprint.writes or footprint.is_external or not plan.widens else plan
