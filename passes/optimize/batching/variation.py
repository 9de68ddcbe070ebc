"""Uniformity analysis: finds what depends on a loop's counter, across calls, objects and tapes.

It builds a graph in which an edge says "if this varies, so does that", and searches it from the
counter. The nodes are

    a number     varies if it may differ between iterations
    a pool       the objects that one pointer may point to, as Steensgaard finds them. If it varies,
                 they all have the layout `in_lanes`. A pointer itself is the same in every lane
    an op        varies if it must run once per lane, as a branch on a varying condition must
    a tape cell  is one value of all the pushes and pops of a site

Each call has its own `Frame`, so a function may serve both the primal and a derivative. The loop
can be batched if no node that is *required* to be uniform varies.

An *outer* object is one that exists before the loop. It keeps its layout, so it must be uniform.
The loop may store numbers in one that it never reads: that is how its results leave.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import Float80Type
from xdsl.ir import Block, Operation, SSAValue

from ....dialects import core
from ....dialects.reachability import reachable
from ...analysis.call_graph import CallGraph
from ...differentiate.tables import Table
from ...support.emitter import terminator_of
from ...support.structure import Loop, body_ops, definition, free_values, is_branch, is_loop

_MOST_OPS = 20_000
"""Once so many are analysed, all further calls of a function share a frame."""

Node = Hashable


@dataclass(eq=False)
class Frame:
    """The body of the loop, or of a function for one chain of calls that is not recursive."""

    block: Block
    caller: "Frame | None" = None
    callees: dict[Operation, "Frame"] = field(default_factory=dict)


class _Pools:
    """Union-find over pointers. Merging two pools merges what their slots point to."""

    def __init__(self) -> None:
        self._parents: dict[Node, Node] = {}
        self._children: defaultdict[Node, dict[Hashable, Node]] = defaultdict(dict)

    def find(self, node: Node) -> Node:
        root = node
        while root in self._parents:
            root = self._parents[root]
        while node in self._parents:
            self._parents[node], node = root, self._parents[node]
        return root

    def merge(self, a: Node, b: Node) -> None:
        pending = [(a, b)]
        while pending:
            a, b = map(self.find, pending.pop())
            if a != b:
                self._parents[a], kept = b, self._children[b]
                moved = self._children.pop(a, {}).items()
                pending += [(child, kept.setdefault(slot, child)) for slot, child in moved]

    def child(self, node: Node, layout: core.Layout, position: int) -> Node:
        return self._children[self.find(node)].setdefault((layout, position), object())

    def below(self, nodes: Iterable[Node]) -> list[Node]:
        """The pools of `nodes`, and all that they lead to."""
        roots = map(self.find, nodes)
        return reachable(roots, lambda pool: map(self.find, self._children[pool].values()))


VARIES = Table()
"""Each row adds the edges and the requirements of one op."""

VARIES.skip(core.NullOp, core.NewTapeOp, core.KeepOp, core.RetainOp, core.ReleaseOp)
VARIES.skip(core.FlushOp, core.ThreadsOp, core.WorkshareOp, core.CheckOp)
VARIES.skip(core.TagOp, core.LengthOp, core.SameOp, core.AddressOp, core.WriteableOp)


class Variation:
    def __init__(self, loop: Loop, calls: CallGraph) -> None:
        self._calls, self._pools = calls, _Pools()
        self.root = self._frame = Frame(loop.body)
        self._control: Node = loop.op
        """The branch or loop around the op being visited."""
        self._edges: list[tuple[Node, Node]] = []
        self._moves: defaultdict[Node, list[Node]] = defaultdict(list)
        """Where each pointer goes, other than through objects."""
        self._held: list[tuple[Node, Node]] = []
        """Each pointer that is put in an object, and the pool of that slot."""
        self._loaded: list[tuple[Node, Node]] = []
        """The pool of each slot from which a pointer is loaded, and that pointer."""
        self._outer = self._pointers(free_values(loop.op))
        self._required: list[Node] = []
        self._is_refused = False
        self._stores: list[tuple[Frame, core.StoreOp]] = []
        self._written: list[Node] = []
        """The objects and tapes that anything but a store of a number writes."""
        self._read: list[Node] = []
        self._walked: list[Node] = []
        """The objects that are read with all that they lead to."""
        self._accumulated: list[Node] = []
        """The objects that are written with all that they lead to."""
        self._deep: list[tuple[list[Node], list[Node]]] = []
        """If anything below the first nodes varies, everything below the second does."""
        self._calls_out: list[tuple[Frame, core.ExternalCallOp]] = []
        self._shared: dict[func.FuncOp, Frame] = {}
        self.size = 0
        """The ops of an iteration, with those of a function counted for each of its frames."""

        self._visit(loop.body)
        self._outer_pointers = self._find_outer()
        self._add_deferred_edges()
        successors: defaultdict[Node, list[Node]] = defaultdict(list)
        for source, target in self._edges:
            successors[self._pools.find(source)].append(self._pools.find(target))
        self._varying = set(reachable([(self.root, loop.counter)], successors.__getitem__))
        self._by_lane = self._find_by_lane()
        self.is_batchable = not (self._is_refused or any(map(self._varies, self._required)))

    # Answers

    def varies(self, frame: Frame, subject: SSAValue | Operation) -> bool:
        """Whether a number is held in lanes, an object has lanes, or an op runs once per lane."""
        return self._varies((frame, subject))

    def cells_vary(self, op: core.PushOp | core.PopOp) -> list[bool]:
        """For each value, whether the tape holds it in lanes."""
        pairs = zip(op.values, _cells(op), strict=True)
        return [not core.is_pointer(value.type) and self._varies(cell) for value, cell in pairs]

    def is_accessed_by_lane(self, frame: Frame, object: SSAValue) -> bool:
        """Whether a write of one lane, or a copy for a call, may read slots before their time."""
        return self._pools.find((frame, object)) in self._by_lane

    def pools(self, frame: Frame, values: Iterable[SSAValue], deep: bool) -> set[Node]:
        """Those of the pointers among `values` and, if `deep`, all that they lead to."""
        found = {self._pools.find((frame, value)) for value in values if _is_object(value)}
        return self.below(found) if deep else found

    def below(self, pools: Iterable[Node]) -> set[Node]:
        return set(self._pools.below(pools))

    def _varies(self, node: Node) -> bool:
        return self._pools.find(node) in self._varying

    # After the visit, when the pools are complete

    def _find_outer(self) -> set[Node]:
        """The pointers that may point to an outer object."""
        moves, find = self._moves, self._pools.find
        for pointer, pool in self._held:
            moves[pointer].append(("slot", find(pool)))
        for pool, pointer in self._loaded:
            moves["slot", find(pool)].append(pointer)
        return set(reachable(self._outer, moves.__getitem__))

    def _add_deferred_edges(self) -> None:
        pools, outer = self._pools, self._outer_pointers
        self._required += outer
        self._is_refused |= not outer.isdisjoint(self._written)
        outer_pools = set(map(pools.find, outer))
        self._is_refused |= not outer_pools.isdisjoint(pools.below(self._accumulated))
        read = {*map(pools.find, self._read), *pools.below(self._walked)}
        for frame, op in self._stores:
            target, value, serial = (frame, op.object), (frame, op.value), (frame, op)
            if target in outer:
                self._is_refused |= pools.find(target) in read
                self._edges.append((value, serial))
            elif op.slot.takes_lanes:
                self._edges += [(value, target), (serial, target)]
            else:
                self._required += value, serial
        for sources, targets in self._deep:
            hub = object()
            self._edges += ((pool, hub) for pool in pools.below(sources))
            self._edges += ((hub, pool) for pool in pools.below(targets))
        for frame, op in self._calls_out:
            # Each array is copied on its own, so what is written must overlap no other.
            for a, b in combinations([*op.written_arrays, *op.read_arrays], 2):
                if a in op.written_arrays and pools.find((frame, a)) == pools.find((frame, b)):
                    self._required.append((frame, op))

    def _find_by_lane(self) -> set[Node]:
        accesses: list[tuple[Frame, Operation]] = [*self._stores, *self._calls_out]
        serial = ((frame, op) for frame, op in accesses if self.varies(frame, op))
        return {
            self._pools.find((frame, object))
            for frame, op in serial
            for object in core.affected(op, core.Effect.READ | core.Effect.WRITE)
        }

    # Building the graph

    def _node(self, subject: SSAValue | Operation) -> Node:
        return self._frame, subject

    def _pointers(self, values: Iterable[SSAValue]) -> list[Node]:
        return [self._node(value) for value in values if _is_object(value)]

    def _numbers(self, values: Iterable[SSAValue]) -> list[Node]:
        return [self._node(value) for value in values if not core.is_pointer(value.type)]

    def _depend(self, sources: Iterable[Node], targets: Sequence[Node]) -> None:
        self._edges += ((source, target) for source in sources for target in targets)

    def _pass(self, values: Iterable[SSAValue], targets: Iterable[Node]) -> None:
        """Each value becomes its target."""
        for value, target in zip(values, targets, strict=True):
            if _is_object(value):
                self._move(self._node(value), target)
            elif not core.is_pointer(value.type):
                self._edges.append((self._node(value), target))

    def _receive(self, sources: Iterable[Node], values: Iterable[SSAValue]) -> None:
        """Each source becomes its value."""
        for source, value in zip(sources, values, strict=True):
            if core.is_pointer(value.type):
                self._move(source, self._node(value))
            else:
                self._edges.append((source, self._node(value)))

    def _move(self, pointer: Node, target: Node) -> None:
        self._pools.merge(pointer, target)
        self._moves[pointer].append(target)

    def _hold(self, object: SSAValue, layout: core.Layout, position: int, value: SSAValue) -> None:
        if _is_object(value):
            slot = self._pools.child(self._node(object), layout, position)
            self._pools.merge(self._node(value), slot)
            self._held.append((self._node(value), slot))

    def _require_all_lanes_at_once(self, op: Operation) -> None:
        """`op` has no form for one lane, nor for numbers that vary."""
        self._required += self._control, *self._numbers(op.operands)

    def _visit(self, block: Block) -> None:
        for op in body_ops(block):
            self.size += 1
            types = (*op.operand_types, *op.result_types)
            if any(isinstance(type, Float80Type | core.LanesType) for type in types):
                self._refuse(op)
            elif is_branch(op) or is_loop(op):
                self._control_flow(op)
            elif op.name == func.CallOp.name:
                self._call(op)
            elif type(op) in VARIES.rows:
                VARIES.apply(self, op)
            elif core.is_arithmetic(op):
                self._arithmetic(op)
            else:
                self._refuse(op)  # An op of another package.

    def _control_flow(self, op: Operation) -> None:
        outer, control, results = self._control, self._node(op), [*map(self._node, op.results)]
        if is_branch(op):
            blocks, selector = [region.block for region in op.regions], op.operands[0]
            for block in blocks:
                self._pass(terminator_of(block).operands, results)
        else:
            loop = Loop(op)
            blocks = [loop.body]
            selector = loop.count if loop.is_counted else terminator_of(loop.body).operands[0]
            self._pass(loop.initial, results)
            self._pass(loop.following, results)
            self._receive(results, loop.carried)
        self._depend([outer, self._node(selector)], [control])
        self._depend([control], self._numbers(op.results))
        if any(map(core.is_pointer, op.result_types)):
            self._required.append(control)
        self._control = control
        for block in blocks:
            self._visit(block)
        self._control = outer

    def _call(self, op: Operation) -> None:
        """For one lane, only a function of numbers can be called: it serves as it is."""
        if any(map(core.is_pointer, (*op.operand_types, *op.result_types))):
            self._required.append(self._control)
        callee = self._frame.callees[op] = self._enter(self._calls.callee(op))
        self._pass(op.operands, ((callee, parameter) for parameter in callee.block.args))
        self._receive(((callee, "result", k) for k in range(len(op.results))), op.results)

    def _enter(self, function: func.FuncOp) -> Frame:
        block, caller, control = function.body.block, self._frame, self._control
        recursive: Frame | None = caller
        while recursive is not None and recursive.block is not block:
            recursive = recursive.caller
        if known := recursive or (self.size > _MOST_OPS and self._shared.get(function)):
            return known
        callee = self._frame = self._shared[function] = Frame(block, caller)
        self._control = function
        self._visit(block)
        results = terminator_of(block).operands
        self._pass(results, ((callee, "result", k) for k in range(len(results))))
        self._frame, self._control = caller, control
        return callee

    @VARIES.row(core.ScaleOp, core.TrackedScaleOp, core.RoundOp, core.StraightThroughOp)
    @VARIES.row(core.FitsOp, core.ScalarCallOutOp, core.FreezeOp)
    def _arithmetic(self, op: Operation) -> None:
        if not any(map(core.is_pointer, op.result_types)):
            self._depend(self._numbers(op.operands), self._numbers(op.results))
            return
        choices = op.operands[1:] if op.name == arith.SelectOp.name else op.operands
        self._pass(choices, [self._node(op.results[0])] * len(choices))
        self._required += self._numbers(op.operands)

    @VARIES.row(core.CallOutOp, core.PrintOp, core.PauseOp, core.UnsupportedOp, core.WritesOp)
    @VARIES.row(core.ForwardOp, core.ReverseOp, core.RuleOp, core.MagnitudeOp)
    @VARIES.row(core.TraceOp, core.JoinOp, core.JoinIntoOp, core.TakeJoinsOp)
    @VARIES.row(core.BeginGroupOp, core.EndGroupOp)
    @VARIES.row(core.SplatOp, core.LaneOp, core.WithLaneOp, core.LanewiseOp)
    def _refuse(self, op: Operation) -> None:
        """A side effect must happen once per iteration, and in order."""
        self._is_refused = True

    @VARIES.row(core.ConstantOp)
    def _constant(self, op: core.ConstantOp) -> None:
        self._outer.append(self._node(op.result))

    @VARIES.row(core.AllocOp)
    def _alloc(self, op: core.AllocOp) -> None:
        self._required.append(self._node(op.length))

    @VARIES.row(core.RecordOp)
    def _record(self, op: core.RecordOp) -> None:
        self._required.append(self._control)
        for position, (value, slot) in enumerate(zip(op.values, op.layout.data, strict=True)):
            self._hold(op.result, op.layout, position, value)
            if slot.takes_lanes:
                self._edges.append((self._node(value), self._node(op.result)))
            else:
                self._required += self._numbers([value])

    @VARIES.row(core.LoadOp, core.PeekOp)
    def _load(self, op: core.LoadOp | core.PeekOp) -> None:
        object, result, index = (
            self._node(op.object),
            self._node(op.result),
            self._numbers(op.operands),
        )
        self._read.append(object)
        if core.is_pointer(op.result.type):
            slot = self._pools.child(object, op.layout, op.position)
            self._pools.merge(slot, result)
            self._loaded.append((slot, result))
            self._moves[object].append(result)
            self._required += index
        else:
            self._depend(index, [self._node(op), result])
            self._depend([object] * op.slot.takes_lanes, [result])

    @VARIES.row(core.StoreOp)
    def _store(self, op: core.StoreOp) -> None:
        if core.is_pointer(op.value.type):
            self._hold(op.object, op.layout, op.position, op.value)
            self._written.append(self._node(op.object))
            self._require_all_lanes_at_once(op)
        else:
            index = [] if op.index is None else [self._node(op.index)]
            self._depend([self._control, *index], [self._node(op)])
            self._stores.append((self._frame, op))

    @VARIES.row(core.ThawOp)
    def _thaw(self, op: core.ThawOp) -> None:
        old, new = self._node(op.object), self._node(op.result)
        self._edges += (old, new), (new, old)
        self._read.append(old)
        self._require_all_lanes_at_once(op)
        for position, slot in enumerate(op.layout.data):
            if core.is_pointer(slot.type):
                slots = [self._pools.child(each, op.layout, position) for each in (old, new)]
                self._pools.merge(*slots)
                self._held.append((old, slots[0]))

    @VARIES.row(core.AppendOp)
    def _append(self, op: core.AppendOp) -> None:
        self._require_all_lanes_at_once(op)
        self._required += self._pointers([*op.operands, op.result])
        self._read += self._pointers(op.operands)

    @VARIES.row(core.MatmulOp)
    def _matmul(self, op: core.MatmulOp) -> None:
        target, factors = self._node(op.target_array), self._pointers(op.factor_arrays)
        self._depend(factors, [target])
        self._read += factors
        self._written.append(target)
        self._require_all_lanes_at_once(op)

    @VARIES.row(core.PureCallOutOp)
    def _call_out(self, op: core.PureCallOutOp) -> None:
        written = self._pointers(op.written_arrays)
        self._depend([self._control, *map(self._node, op.operands)], [self._node(op)])
        self._depend([self._node(op)], [*written, *map(self._node, op.results)])
        self._read += self._pointers(op.read_arrays)
        self._written += written
        self._calls_out.append((self._frame, op))

    @VARIES.row(core.PushOp, core.PopOp)
    def _tape(self, op: core.PushOp | core.PopOp) -> None:
        self._required.append(self._control)
        self._written.append(self._node(op.tape))
        if isinstance(op, core.PushOp):
            self._pass(op.values, _cells(op))
        else:
            self._receive(_cells(op), op.values)

    # The runtime walks a graph whose objects all have lanes, or none.

    def _walk(self, op: Operation, sources: Iterable[SSAValue], alike: Iterable[SSAValue]) -> None:
        """All below `alike` varies if any of it does, or anything below `sources`."""
        read, group = self._pointers(sources), self._pointers(alike)
        self._deep.append(([*read, *group], group))
        self._walked += read
        self._require_all_lanes_at_once(op)

    @VARIES.row(core.ZerosOp, core.SharedZerosOp)
    def _zeros(self, op: core.ZerosOp | core.SharedZerosOp) -> None:
        self._walk(op, op.sources, op.copies)

    @VARIES.row(core.CloneOp)
    def _clone(self, op: core.CloneOp) -> None:
        self._walk(op, op.sources, [*op.sources, *op.copies])

    @VARIES.row(core.AccumulateOp)
    def _accumulate(self, op: core.AccumulateOp) -> None:
        self._walk(op, op.objects, op.objects)
        self._accumulated += self._pointers(op.targets)

    @VARIES.row(core.NumericOp, core.ReachesOp)
    def _search(self, op: Operation) -> None:
        """All lanes get one answer. A NaN in any would have failed the whole loop's guard."""
        self._walk(op, op.operands, ())
        self._deep.append((self._pointers(op.operands), self._numbers(op.results)))


def _is_object(value: SSAValue) -> bool:
    """Null is in no pool, or it would join the primal's to the derivative's."""
    return core.is_pointer(value.type) and definition(value, core.NullOp) is None


def _cells(op: core.PushOp | core.PopOp) -> list[Node]:
    return [(op.site.data, position) for position in range(len(op.values))]
