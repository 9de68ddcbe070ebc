"""Parts a recursion into the way down, which finds its calls, and the way up, which uses them.

    def f(tree):                      def down(tree): return tree.is_node, tree.left, tree.right
        if tree.is_leaf: ...          def up(tree, results, a, b):
        g(f(tree.left), f(tree.right))    ... g(results[a], results[b])

Then all the calls of one level can join one batch, whichever arm or function makes them. It takes
calls whose arguments and conditions do not depend on the results of other calls.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from xdsl.dialects import func
from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ....dialects import core
from ....dialects.core import Effect
from ...analysis.call_graph import CallGraph, reachable
from ...support.emitter import Emitter, Values, new_function
from ...support.structure import body_ops, copy_op, is_branch, like, pair_up, replace, walk
from ..simplify.folding import checked_equal
from ..simplify.inlining import is_plain_call
from .columns import Column
from .footprints import Footprint, Footprints
from .guards import guards_others


class Recursion:
    """The functions that call each other, starting with the one that is called from outside."""

    def __init__(self, calls: CallGraph, footprints: Footprints, entry: func.FuncOp) -> None:
        self.calls, self._footprints = calls, footprints
        below = reachable([entry], calls.callees)
        self.members = [each for each in below if entry in reachable([each], calls.callees)]
        self.sites = {
            each: [op for op in calls.mentions[each] if calls.callee(op) in self.members]
            for each in self.members
        }
        self.origins = self._origins()
        """For each parameter that is only ever passed on, the entry's that it equals."""
        self._late: set[Operation] = set()
        """The ops that must wait for the results of a call."""
        self.can_be_parted = all(map(self._can_part, self.members))

    @property
    def forks(self) -> bool:
        return self.can_be_parted and any(len(each) > 1 for each in self.sites.values())

    def _origins(self) -> dict[SSAValue, SSAValue]:
        entry = self.members[0]
        equals: dict[SSAValue, set[SSAValue]] = {
            p: {*entry.args} for each in self.members for p in each.args
        }
        equals |= {parameter: {parameter} for parameter in entry.args}
        flows = [
            (parameter, _known_equal(argument, call))
            for sites in self.sites.values()
            for call in sites
            for parameter, argument in zip(
                self.calls.callee(call).args, call.operands, strict=False
            )
        ]
        place: dict[SSAValue, int] = {p: p.index for each in self.members for p in each.args}
        size = None
        while size != (size := sum(map(len, equals.values()))):
            for parameter, sources in flows:
                equals[parameter] &= {each for source in sources for each in equals.get(source, ())}
        return {
            own: min(
                found,
                key=lambda p: (p.name_hint != own.name_hint, abs(place[p] - place[own]), place[p]),
            )
            for own, found in equals.items()
            if found
        }

    def _can_part(self, function: func.FuncOp) -> bool:
        sites, of = self.sites[function], self._footprints.of
        ops = [op for op in walk(function) if not op.regions]
        changed = {
            place for op in ops for place in of(op).writes if not isinstance(place[0], SSAValue)
        }
        if any(of(op).writes or of(op).reads & changed for op in sites):
            return False
        if not all(is_plain_call(op, self.calls) for op in sites):
            return False
        # The way down makes its own copies of objects, which a test of identity could tell.
        has_test = any(isinstance(op, core.SameOp) for op in ops)
        is_ready = self._mark_late(function.body.block, sites, set(), Footprint())
        early = (op for op in self._early(function.body.block, sites) if not op.regions)
        return is_ready and not (
            has_test and any(Effect.ALLOCATE in of(op).effects for op in early)
        )

    def _mark_late(
        self, block: Block, sites: Sequence[Operation], late: set[SSAValue], touched: Footprint
    ) -> bool:
        """Whether each call in a block, and all that guards it, can do without the late values."""
        for op in self._ahead_of_calls(block, sites):
            footprint, holds_site = self._footprints.of(op), any(map(op.is_ancestor, sites))
            if holds_site:
                if not late.isdisjoint(op.operands) or footprint.conflicts_with(touched):
                    return False
                arms = (self._mark_late(each.block, sites, late, touched) for each in op.regions)
                if op not in sites and not (is_branch(op) and all(arms)):
                    return False
            elif late.isdisjoint(self._footprints.inputs(op)) and not footprint.conflicts_with(
                touched
            ):
                continue
            elif guards_others(op, late):
                return False
            self._late.add(op)
            late.update(op.results)
            touched = touched.joined(Footprint(writes=footprint.writes))
        return True

    def _ahead_of_calls(self, block: Block, sites: Sequence[Operation]) -> list[Operation]:
        """The ops of a block that are calls, or come before one in the text."""
        ops, last = body_ops(block), sites[-1]
        end = block.find_ancestor_op_in_block(last)
        if end is not None:
            return ops[: ops.index(end) + 1]
        branch = block.parent_op()
        return (
            []
            if branch and branch.is_ancestor(last) and not any(map(block.is_ancestor, sites))
            else ops
        )

    def _early(self, block: Block, sites: Sequence[Operation]) -> Iterator[Operation]:
        for op in self._ahead_of_calls(block, sites):
            if op not in self._late:
                yield from walk(op)
            elif any(map(op.is_ancestor, sites)):
                yield from (e for region in op.regions for e in self._early(region.block, sites))

    def way_down(self, function: func.FuncOp, shared: set[SSAValue]) -> func.FuncOp:
        """It gives, for each call, whether it is made and its arguments that are not `shared`."""
        sites = self.sites[function]

        def wanted(site: Operation) -> Values:
            pairs = zip(self.calls.callee(site).args, site.operands, strict=True)
            return [argument for parameter, argument in pairs if parameter not in shared]

        def find(block: Block, among: Sequence[Operation]) -> Values:
            found: dict[Operation, Values] = {}
            for op in self._ahead_of_calls(block, sites):
                if op not in self._late:
                    emit.insert(copy_op(op, copies))
                elif op in sites:
                    found[op] = [emit.boolean(True), *(copies[each] for each in wanted(op))]
                elif inner := [site for site in sites if op.is_ancestor(site)]:
                    arms = [
                        emit.region([], partial(find, each.block, inner)) for each in op.regions
                    ]
                    results = iter(
                        emit.insert(like(op, [copies[op.operands[0]]], types(inner), arms)).results
                    )
                    found |= {site: [next(results) for _ in types([site])] for site in inner}
            rows = (found.get(site) or [*map(emit.placeholder, types([site]))] for site in among)
            return [value for row in rows for value in row]

        def types(some: Sequence[Operation]) -> list[Attribute]:
            return [type for site in some for type in (i1, *(v.type for v in wanted(site)))]

        down, copies = self._declare(function, [], types(sites))
        emit = Emitter(down.body.block, function.location)
        emit.return_(find(function.body.block, sites))
        return down

    def way_up(self, function: func.FuncOp) -> func.FuncOp:
        """It also takes the columns of all the members' results, and each call's row in them."""
        sites = self.sites[function]
        outputs = [(each, type) for each in self.members for type in each.function_type.outputs]
        more = [*[core.ref] * len(outputs), *[core.index] * len(sites)]
        up, copies = self._declare(function, more, function.function_type.outputs.data)
        up.body.block.add_ops(copy_op(op, copies) for op in function.body.block.ops)
        arrays, rows = up.args[len(function.args) :], up.args[-len(sites) :]
        pairs = zip(walk(function), walk(up), strict=True)
        calls = [(self.calls.callee(op), copy) for op, copy in pairs if op in sites]
        for (callee, call), row in zip(calls, rows, strict=True):
            columns = (
                Column(a, type)
                for a, (owner, type) in zip(arrays, outputs, strict=False)
                if owner is callee
            )
            replace(call, [column.load(Emitter.before(call), row) for column in columns])
        return up

    def _declare(
        self, function: func.FuncOp, more: Sequence[Attribute], outputs: Sequence[Attribute]
    ) -> tuple[func.FuncOp, dict[SSAValue, SSAValue]]:
        symbols, copies = self.calls.symbols, dict[SSAValue, SSAValue]()
        name, inputs = (
            symbols.fresh_name(function.sym_name.data),
            function.function_type.inputs.data,
        )
        half = symbols.add(new_function(name, [*inputs, *more], outputs, function.location))
        pair_up(function.args, half.args, copies)
        return half, copies


def _known_equal(value: SSAValue, op: Operation) -> Values:
    """A value, and the sizes that the checks before `op` have found equal to it."""
    pairs, place = list[Values](), op
    while value.type == core.index and (place := place.prev_op or place.parent_op()):
        if isinstance(place, func.FuncOp):
            break
        pairs.append(checked_equal(place))
    return reachable([value], lambda size: (v for pair in pairs if size in pair for v in pair))
