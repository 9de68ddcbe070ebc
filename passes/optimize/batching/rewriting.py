"""Writes the batched copy of a loop's body, and of each function in which something varies.

A varying number becomes a `!core.lanes`, and a varying object gets the layout `in_lanes`.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache
from itertools import groupby

from xdsl.dialects import func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ....dialects import core
from ....dialects.reachability import reachable
from ....dialects.symbols import Symbols
from ...differentiate.tables import Table
from ...support.emitter import Emitter, Values, new_function, terminator_of
from ...support.structure import (
    Loop,
    body_ops,
    forwarding_region,
    is_branch,
    is_loop,
    like,
    pair_up,
    walk,
)
from .reuse import Reuse
from .serial import for_each_lane, once_per_lane
from .variation import Frame, Variation


class Batcher:
    """Frames that vary alike share one copy of their function."""

    def __init__(self, variation: Variation, symbols: Symbols) -> None:
        self.variation, self._symbols = variation, symbols
        self._copies: dict[Hashable, func.FuncOp] = {}
        self._pattern = cache(self._find_pattern)

    def write_body(
        self, emit: Emitter, counters: SSAValue, reuse: Reuse, is_first: SSAValue, carried: Values
    ) -> Values:
        """One batch. It takes and gives the values that `reuse` carries."""
        writer = _Writer(self, self.variation.root, emit)
        return writer.write_batch(counters, reuse, is_first, carried)

    def function_for(self, frame: Frame) -> func.FuncOp:
        original = frame.block.parent_op()
        assert isinstance(original, func.FuncOp)
        frames = reachable([frame], lambda each: each.callees.values())
        if not any(map(self._pattern, frames)):
            return original
        numbers = {each: number for number, each in enumerate(frames)}
        key = tuple(
            (each.block, self._pattern(each), *map(numbers.get, each.callees.values()))
            for each in frames
        )
        if key not in self._copies:
            self._write_function(frame, original, key)
        return self._copies[key]

    def _find_pattern(self, frame: Frame) -> frozenset[Hashable]:
        """All that decides how a frame's copy differs from its function."""
        variation, pattern = self.variation, set[Hashable]()
        values: list[SSAValue] = [*frame.block.args]
        for op in (inner for outer in frame.block.ops for inner in walk(outer)):
            values += op.results
            if variation.varies(frame, op):
                pattern.add(op)
            if isinstance(op, core.PushOp | core.PopOp) and any(variation.cells_vary(op)):
                pattern.add(op)
        varying = (value for value in values if variation.varies(frame, value))
        pattern.update((each, variation.is_accessed_by_lane(frame, each)) for each in varying)
        return frozenset(pattern)

    def _write_function(self, frame: Frame, original: func.FuncOp, key: Hashable) -> None:
        writer = _Writer(self, frame, Emitter(Block(), original.location))
        inputs, outputs = original.args, terminator_of(frame.block).operands
        name = self._symbols.fresh_name(f"{original.sym_name.data}_batched")
        function = new_function(
            name, writer.types(inputs), writer.types(outputs), original.location
        )
        self._copies[key] = self._symbols.add(function, after=original)
        with writer.emit.at(function.body.block):
            writer.emit.return_(writer.write_block(frame.block, function.args))


BATCHES = Table()
"""Each row writes an op that runs once for all lanes. `Variation` has refused those with none."""


class _Writer:
    def __init__(self, batcher: Batcher, frame: Frame, emit: Emitter) -> None:
        self._batcher, self._variation, self._frame, self.emit = (
            batcher,
            batcher.variation,
            frame,
            emit,
        )
        self._copies: dict[SSAValue, SSAValue] = {}

    def types(self, values: Iterable[SSAValue]) -> list[Attribute]:
        return [core.LanesType(v.type) if self._is_in_lanes(v) else v.type for v in values]

    def write_block(self, block: Block, arguments: Values) -> Values:
        """Gives the operands of its terminator."""
        pair_up(block.args, arguments, self._copies)
        self._write_all(body_ops(block))
        return self._values(terminator_of(block).operands)

    def write_batch(
        self, counters: SSAValue, reuse: Reuse, is_first: SSAValue, carried: Values
    ) -> Values:
        pair_up(self._frame.block.args, [counters], self._copies)
        earlier = dict(zip(reuse.carried, carried, strict=True))
        for runs_once, ops in groupby(body_ops(self._frame.block), reuse.ops.__contains__):
            if runs_once:
                self._write_once(list(ops), is_first, earlier)
            else:
                self._write_all(ops)
        return self._values(reuse.carried)

    def _write_once(
        self, ops: Sequence[Operation], is_first: SSAValue, earlier: Mapping[SSAValue, SSAValue]
    ) -> None:
        results = [result for op in ops for result in op.results]

        def compute() -> Values:
            self._write_all(ops)
            return self._values(results)

        def recall() -> Values:
            return [earlier.get(each) or self.emit.placeholder(each.type) for each in results]

        pair_up(results, self.emit.if_(is_first, compute, recall), self._copies)

    def _write_all(self, ops: Iterable[Operation]) -> None:
        for op in ops:
            self.emit.location = op.location
            self._write(op)

    def _varies(self, subject: SSAValue | Operation) -> bool:
        return self._variation.varies(self._frame, subject)

    def _is_in_lanes(self, value: SSAValue) -> bool:
        return not core.is_pointer(value.type) and self._varies(value)

    def _values(self, values: Iterable[SSAValue]) -> list[SSAValue]:
        return [self._copies.get(value, value) for value in values]

    def _as(self, values: Values, types: Iterable[Attribute]) -> list[SSAValue]:
        """Copies, of which those that are uniform may be wanted in lanes."""
        pairs = zip(values, types, strict=True)
        return [v if v.type == type else self.emit.value(core.SplatOp(v)) for v, type in pairs]

    def _layout(self, object: SSAValue, layout: core.Layout) -> core.Layout:
        return layout.in_lanes if self._varies(object) else layout

    def _define(self, op: Operation, copy: Operation) -> Operation:
        pair_up(op.results, self.emit.insert(copy).results, self._copies)
        return copy

    def _write(self, op: Operation) -> None:
        if self._varies(op):
            self._serial(op)
        elif is_branch(op) or is_loop(op):
            self._control_flow(op)
        elif op.name == func.CallOp.name:
            callee = self._batcher.function_for(self._frame.callees[op])
            arguments = self._as(self._values(op.operands), callee.function_type.inputs)
            pair_up(op.results, self.emit.call(callee, arguments), self._copies)
        elif type(op) not in BATCHES.rows and core.is_arithmetic(op):
            self._arithmetic(op)
        else:
            BATCHES.apply(self, op)

    def _serial(self, op: Operation) -> None:
        results = once_per_lane(self.emit, op, self._copies, self._varies)
        pair_up(op.results, results, self._copies)

    def _control_flow(self, op: Operation) -> None:
        types = self.types(op.results)

        def region(source: Block) -> Region:
            block, end = Block(arg_types=self.types(source.args)), terminator_of(source)
            with self.emit.at(block):
                passed = self.write_block(source, block.args)
                split = len(passed) - len(types)  # A do-while passes its condition first.
                self.emit.insert(like(end, [*passed[:split], *self._as(passed[split:], types)], []))
            return Region(block)

        if is_branch(op):
            operands, regions = self._values(op.operands), [region(r.block) for r in op.regions]
        else:
            loop = Loop(op)
            operands = self._values(loop.controls) + self._as(self._values(loop.initial), types)
            regions = [region(loop.body), *([] if loop.is_counted else [forwarding_region(types)])]
        self._define(op, like(op, operands, types, regions)).attributes.pop(core.SEEDS, None)

    @BATCHES.row(core.NullOp, core.ConstantOp, core.NewTapeOp, core.FreezeOp, core.AppendOp)
    @BATCHES.row(core.TagOp, core.LengthOp, core.SameOp, core.AddressOp, core.WriteableOp)
    @BATCHES.row(core.KeepOp, core.RetainOp, core.ReleaseOp, core.FlushOp, core.ThreadsOp)
    @BATCHES.row(core.CloneOp, core.AccumulateOp, core.PureCallOutOp, core.WorkshareOp)
    def _unchanged(self, op: Operation) -> None:
        self._copy(op)

    def _copy(self, op: Operation) -> Operation:
        return self._define(op, like(op, self._values(op.operands), self.types(op.results)))

    @BATCHES.row(core.ScaleOp, core.TrackedScaleOp, core.RoundOp, core.StraightThroughOp)
    @BATCHES.row(core.FitsOp, core.CheckOp, core.ScalarCallOutOp)
    def _arithmetic(self, op: Operation) -> None:
        if not any(map(self._is_in_lanes, op.operands)):
            self._copy(op)
        elif op.name in core.LANEWISE:
            self._define(op, core.LanewiseOp(op, self._values(op.operands)))
        else:
            self._serial(op)

    @BATCHES.row(core.NumericOp, core.ReachesOp)
    def _search(self, op: Operation) -> None:
        found = self.emit.insert(like(op, self._values(op.operands), op.result_types)).results
        pair_up(op.results, self._as(found, self.types(op.results)), self._copies)

    @BATCHES.row(core.AllocOp)
    def _alloc(self, op: core.AllocOp) -> None:
        copy = self._copy(op)
        copy.properties["layout"] = self._layout(op.result, op.layout)
        if self._variation.is_accessed_by_lane(self._frame, op.result):
            copy.properties.pop("uninitialized", None)

    @BATCHES.row(core.RecordOp)
    def _record(self, op: core.RecordOp) -> None:
        layout = self._layout(op.result, op.layout)
        values = self._as(self._values(op.values), (slot.type for slot in layout.data))
        self._define(op, core.RecordOp(op.tag.value.data, values, layout))

    @BATCHES.row(core.LoadOp, core.PeekOp, core.ThawOp)
    def _read(self, op: core.LoadOp | core.PeekOp | core.ThawOp) -> None:
        self._copy(op).properties["layout"] = self._layout(op.object, op.layout)

    @BATCHES.row(core.StoreOp)
    def _store(self, op: core.StoreOp) -> None:
        layout = self._layout(op.object, op.layout)
        (value,) = self._as(self._values([op.value]), [layout.data[op.position].type])
        (object,), index = self._values([op.object]), op.index and self._values([op.index])[0]
        first = bool(op.first) and not self._variation.is_accessed_by_lane(self._frame, op.object)
        self.emit.insert(core.StoreOp(value, object, index, layout, op.position, first))

    @BATCHES.row(core.ZerosOp, core.SharedZerosOp)
    def _zeros(self, op: core.ZerosOp | core.SharedZerosOp) -> None:
        copy = self._copy(op)
        if any(map(self._varies, op.copies)):
            copy.attributes[core.IN_LANES] = UnitAttr()

    @BATCHES.row(core.PushOp, core.PopOp)
    def _tape(self, op: core.PushOp | core.PopOp) -> None:
        """The site gets a name of its own, since other loops may use it with other types."""
        in_lanes = self._variation.cells_vary(op)
        pairs = zip(op.values, in_lanes, strict=True)
        types = [core.LanesType(v.type) if varies else v.type for v, varies in pairs]
        site = op.site.data + "".join(f".lanes{k}" for k, varies in enumerate(in_lanes) if varies)
        (tape,) = self._values([op.tape])
        if isinstance(op, core.PushOp):
            self.emit.insert(core.PushOp(tape, site, self._as(self._values(op.values), types)))
        else:
            self._define(op, core.PopOp(tape, site, types))

    @BATCHES.row(core.MatmulOp)
    def _matmul(self, op: core.MatmulOp) -> None:
        if not self._varies(op.target_array):
            self._copy(op)
            return
        matrices = [core.Matrix(*self._values(each)) for each in (op.target, op.lhs, op.rhs)]
        in_lanes = [self._varies(each.object) for each in (op.target, op.lhs, op.rhs)]
        _multiply_lanes(self.emit, op, self._values(op.sizes), matrices, in_lanes)


def _multiply_lanes(
    emit: Emitter,
    op: core.MatmulOp,
    sizes: Values,
    matrices: Sequence[core.Matrix],
    in_lanes: Sequence[bool],
) -> None:
    """A uniform matrix times a varying column is one product, with a column per lane."""
    width, one, frozen = emit.index(core.LANES), emit.index(1), op.frozen
    target, lhs, rhs = (
        core.Matrix(each.object, *(emit.mul(n, width) for n in each[1:])) if varies else each
        for each, varies in zip(matrices, in_lanes, strict=True)
    )
    rows, columns, depth = sizes

    def multiply(columns: SSAValue, *three: core.Matrix) -> Values:
        product = (rows, columns, depth), *three
        emit.insert(core.MatmulOp(op.element_type, *product, frozen=frozen, strong=bool(op.strong)))
        return ()

    def in_lane(lane: SSAValue) -> Values:
        pairs = zip((target, lhs, rhs), in_lanes, strict=True)
        moved = (
            m._replace(offset=emit.add(m.offset, lane)) if varies else m for m, varies in pairs
        )
        return multiply(columns, *moved)

    def lanes_of(matrix: core.Matrix, column: SSAValue) -> core.Matrix:
        offset = emit.add(matrix.offset, emit.mul(column, matrix.column_stride))
        return core.Matrix(matrix.object, offset, matrix.row_stride, one)

    if in_lanes[1] == in_lanes[2]:
        for_each_lane(emit, [], in_lane)
        return
    if in_lanes[1]:
        target, lhs, rhs = target.transposed(), rhs.transposed(), lhs.transposed()
        rows, columns, frozen = columns, rows, (frozen[1], frozen[0])
    emit.for_(columns, [], lambda j: multiply(width, lanes_of(target, j), lhs, lanes_of(rhs, j)))
