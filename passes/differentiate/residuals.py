"""Residuals: forward values that the reverse sweep needs, either taped or recomputed.

Each reverse block mirrors one forward block. While it is being written, it uses a *stand-in* for
each value of that block. Closing it replaces the stand-ins: the forward block ends by pushing what
must be saved, and the reverse block starts by popping that and recomputing the rest.

A *joint* block holds both sweeps, so its values are simply used.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce

from xdsl.dialects import arith
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects import core
from ...dialects.core import is_arithmetic
from ..analysis.call_graph import reachable
from ..support.emitter import Emitter, Values, name_value, terminator_of
from ..support.structure import Loop, add_results, block_of, copy_op, offsets_from_counter
from .shadows import Shadows

_CHEAP_MATH = {"math.absf", "math.copysign", "math.fma", "math.sqrt", "math.absi"}

_Table = dict[SSAValue, SSAValue]


class Residuals:
    def __init__(self, forward: Shadows, emit: Emitter, tape: SSAValue) -> None:
        self._forward = forward
        self._emit = emit
        self._tape = tape
        self._stand_ins: dict[Block | None, _Table] = {}
        self.pops = 0
        """How many blocks have used the tape so far."""

    def recall(self, value: SSAValue) -> SSAValue:
        """A value of the forward sweep, for use in the reverse sweep."""
        if isinstance(value, OpResult) and value.op.name in ("arith.constant", "core.null"):
            return self._emit.value(copy_op(value.op, {}))
        block = block_of(value)
        if block is None or (stand_ins := self._stand_ins.get(block)) is None:
            return value
        if value not in stand_ins:
            stand_ins[value] = BlockArgument(value.type, block, -1)
        return stand_ins[value]

    def open(self, forward: Block) -> None:
        self._stand_ins[forward] = {}

    def rename(self, successors: _Table) -> None:
        """Follow forward values whose op was replaced."""
        for old, new in successors.items():
            stand_ins = self._stand_ins.get(block_of(new), {})
            if old in stand_ins:
                stand_ins[new] = stand_ins.pop(old)

    def close(
        self,
        forward: Block,
        reverse: Block,
        given: _Table | None = None,
        elementwise: Loop | None = None,
        yielded: _Table | None = None,
    ) -> None:
        """`given` holds values that the reverse block has already.

        An `elementwise` loop saves its values in arrays, so that it stays independent. If there
        is a table `yielded`, the values are only listed there, for `yield_from`.
        """
        known = dict(given or {})
        stand_ins = self._stand_ins.pop(forward)
        saved, redone = self._plan(forward, [v for v in stand_ins if v not in known], set(known))
        with self._at_start(reverse):
            if yielded is not None:
                yielded.update((value, BlockArgument(value.type, forward, -1)) for value in saved)
                known.update(yielded)
            elif elementwise is None or any(core.is_pointer(value.type) for value in saved):
                known.update(zip(saved, self._through_tape(forward, saved), strict=True))
            else:
                known.update(self._through_arrays(elementwise, saved, known[elementwise.counter]))
            for op in redone:
                for operand in op.operands:
                    if operand not in known:
                        known[operand] = self.recall(operand)
                self._emit.insert(copy_op(op, known))
        for value, stand_in in stand_ins.items():
            stand_in.replace_all_uses_with(name_value(known[value], value.name_hint))

    def relayed(self, loop: Loop, given: _Table) -> list[int]:
        """The positions of the floats that the reverse of a loop should carry.

        What an iteration passes on is what the next starts with. If the reverse of that next one
        has popped it, there is no need to compute or save it again.
        """
        needed = [value for value in self._stand_ins[loop.body] if value not in given]
        saved, redone = self._plan(loop.body, needed, set(given))
        fetched = {*saved, *(result for op in redone for result in op.results)}
        positions = {
            following: k
            for k, (carried, following) in enumerate(zip(loop.carried, loop.following, strict=True))
            if core.is_float(carried.type) and isinstance(following, OpResult)
            if carried in fetched and following in fetched
        }
        return list(positions.values())

    def yield_from(self, branch: Operation, yielded: _Table) -> Operation:
        """Give a forward branch one more result for each value that its arms have listed."""
        yields: list[Values] = []
        for region in branch.regions:
            emit = Emitter.before(terminator_of(region.block))
            yields.append(
                [v if block_of(v) is region.block else emit.placeholder(v.type) for v in yielded]
            )
        first, branch = len(branch.results), add_results(branch, yields)
        for stand_in, result in zip(yielded.values(), branch.results[first:], strict=True):
            stand_in.replace_all_uses_with(self.recall(result))
        return branch

    @contextmanager
    def _at_start(self, block: Block) -> Iterator[None]:
        with self._emit.at(InsertPoint.at_start(block)):
            yield

    def _plan(
        self, block: Block, needed: list[SSAValue], given: set[SSAValue]
    ) -> tuple[Values, list[Operation]]:
        """The values to save, and the ops to run again, in order."""

        def inputs(value: SSAValue) -> list[SSAValue]:
            if not self._can_redo(value):
                return []
            assert isinstance(value, OpResult)
            return [v for v in value.op.operands if block_of(v) is block and v not in given]

        involved = set(reachable(needed, inputs))
        ordered = [
            v for v in (*block.args, *(r for op in block.ops for r in op.results)) if v in involved
        ]
        # Of two cuts between what cannot be redone and what is needed, take the narrower.
        earliest = [value for value in ordered if not self._can_redo(value)]
        latest: list[SSAValue] = []
        at_hand: set[SSAValue] = set()
        blanks = (value for value in needed if value.owner in self._forward.blank)
        wanted = {*needed, *(size for blank in blanks for size in inputs(blank))}
        for value in ordered:
            if self._can_redo(value) and at_hand.issuperset(inputs(value)):
                at_hand.add(value)
            elif value in wanted:
                latest.append(value)
                at_hand.add(value)
        saved = earliest if len(earliest) < len(latest) else latest
        cut = set(saved)
        computed = set(reachable(needed, lambda v: () if v in cut else inputs(v))) - cut
        return saved, list(
            dict.fromkeys(v.op for v in ordered if v in computed and isinstance(v, OpResult))
        )

    def _can_redo(self, value: SSAValue) -> bool:
        if not isinstance(value, OpResult):
            return False
        op = value.op
        if is_arithmetic(op):
            costly = op.name.startswith("math.") and op.name not in _CHEAP_MATH
            return not costly and op.name != "arith.remf"
        # A shadow that the forward sweep never uses need not exist until the reverse sweep.
        return op in self._forward.repeatable or (op in self._forward.blank and not value.first_use)

    def _through_tape(self, forward: Block, values: Values) -> Values:
        if not values:
            return []
        self.pops += 1
        site = self._forward.round.new_site(self._forward.variant.source.sym_name.data)
        Emitter.before(terminator_of(forward)).insert(core.PushOp(self._forward.tape, site, values))
        return self._emit.insert(core.PopOp(self._tape, site, [v.type for v in values])).values

    def _through_arrays(self, loop: Loop, values: Values, counter: SSAValue) -> _Table:
        loaded: _Table = {}
        by_type: defaultdict[Attribute, list[SSAValue]] = defaultdict(list)
        for value in values:
            store = self._forward.outputs.get(value)
            if store is not None and (starts := _run_filled_by(store, loop)) is not None:
                index = reduce(self._emit.add, map(self.recall, starts), counter)
                place = self.recall(store.object), index, store.layout, store.position
                loaded[value] = self._emit.value(core.LoadOp(*place))
            else:
                by_type[value.type].append(value)
        for rows in by_type.values():
            loaded.update(zip(rows, self._through_rows(loop, rows, counter), strict=True))
        return loaded

    def _nest_around(self, loop: Loop) -> list[Loop]:
        """The rectangular nest of independent loops that ends with this one, outermost first."""
        nest = [loop]
        while (parent := nest[0].op.parent_op()) and core.INDEPENDENT in parent.attributes:
            outer = Loop(parent)
            is_rectangular = all(not parent.is_ancestor(each.count.owner) for each in nest)
            if not (is_rectangular and outer.body in self._stand_ins):
                break
            nest.insert(0, outer)
        return nest

    def _through_rows(self, loop: Loop, values: Values, counter: SSAValue) -> Values:
        """Save values of one type in one array, which has a row for each.

        The array serves a whole nest, so that the loops around need no tape and keep no order.
        """
        nest = self._nest_around(loop)

        def indices(emit: Emitter, get: Callable[[SSAValue], SSAValue], last: SSAValue) -> Values:
            count, row = get(loop.count), None
            for each in nest[:-1]:
                position = get(each.counter)
                row = emit.add(emit.mul(row, get(each.count)), position) if row else position
            if row is not None:
                last = emit.add(emit.mul(emit.mul(row, emit.index(len(values))), count), last)
            return [emit.add(emit.mul(count, emit.index(k)), last) for k in range(len(values))]

        layout, emit = core.Layout.scalar(values[0].type), Emitter.before(nest[0].op)
        size = _size(emit, [each.count for each in nest], len(values))
        array = emit.value(core.AllocOp(size, layout, uninitialized=True))
        with emit.at(InsertPoint.before(terminator_of(loop.body))):
            places = indices(emit, lambda value: value, loop.counter)
            for value, index in zip(values, places, strict=True):
                emit.insert(core.StoreOp(value, array, index, layout, first=True))
        with emit.at(InsertPoint.after(nest[0].op)):
            saved = self.recall(emit.value(core.FreezeOp(array), "saved"))
        places = indices(self._emit, self.recall, counter)
        return [self._emit.value(core.LoadOp(saved, at, layout, frozen=True)) for at in places]


def _size(emit: Emitter, counts: Values, rows: int) -> SSAValue:
    """The product of them all. One too large to multiply is also too large to allocate."""
    size, *others = (emit.apply(arith.MaxSIOp, count, emit.index(0)) for count in counts)
    for count in others:
        fits = emit.value(core.FitsOp("mul", size, count))
        size = emit.select(fits, emit.mul(size, count), emit.index(2**62))
    if rows > 1:
        size = emit.apply(arith.MinSIOp, size, emit.index(2**62 // rows))
    return emit.mul(size, emit.index(rows))


def _run_filled_by(store: core.StoreOp, loop: Loop) -> Values | None:
    """What is added to the counter, if the loop fills a run of an array from outside it."""
    is_outer = store.parent is loop.body and block_of(store.object) is not loop.body
    return offsets_from_counter(store.index, loop) if is_outer else None
