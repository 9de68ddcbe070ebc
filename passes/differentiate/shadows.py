"""The forward sweep of reverse mode: the function itself, making a shadow for each active object.

A shadow holds the cotangent of its object's present contents. All its floats are zero until the
reverse sweep begins, so this sweep only keeps its pointers and sizes in step with the object's.
It pushes nothing either: the reverse sweep, written afterwards, adds the pushes that it needs.

Note [Reusing a shadow]. An array that `core.thaw` reuses has no later reader, so nothing else will
add to its shadow, which is reused too. That stops holding if a later reader is deleted because only
its derivative matters. So each reader of what may be thawed has a `core.keep`.
"""

from collections.abc import Iterable

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ...diagnostics import warn
from ...dialects import ad, core
from ...dialects.externals import REPLAYS
from ..analysis.effects import Field
from ..analysis.sums import additions_to
from ..optimize.parallelize import is_pure_reduction
from ..support.emitter import Emitter, Values
from ..support.structure import Loop, free_values
from .tables import Table
from .twins import TWINS, TwinSweep
from .undo import plan_undo
from .variants import Round, Variant

SHADOWS = Table(TWINS)
SHADOWS.row(core.KeepOp)(TwinSweep.copy_only)


class Shadows(TwinSweep):
    rows = SHADOWS

    def __init__(self, round: Round, variant: Variant, emit: Emitter, tape: SSAValue) -> None:
        super().__init__(round, variant, emit)
        self.tape = tape
        self.repeatable: set[Operation] = set()
        """The reads that would give the same answer in the reverse sweep."""
        self.blank: set[Operation] = set()
        """The allocations of shadows."""
        self.outputs: dict[SSAValue, core.StoreOp] = {}
        """For a float, a store that leaves it in an array for good."""
        self.replaced: dict[Operation, SSAValue] = {}
        """For a store that is not of a float, what the shadow held before."""
        self.undo = plan_undo(variant.source, round.storage, self.activity.is_active)
        self.overwritten: dict[Operation, SSAValue] = {}
        """For a store that is to be undone, what the array held before."""
        self.factors: dict[Operation, list[tuple[core.Matrix, bool]]] = {}
        """For a matrix product, factors that keep their contents, and whether each is frozen."""
        self.snapshots: dict[Operation, Values] = {}
        """For a call with a checkpoint or a rule, the arguments as they were before it."""
        self.replayed: set[Operation] = set()
        """The parallel sums. They run as they are, and again with their reverse."""

    def copy_loop(self, loop: Loop) -> Operation:
        if self._is_parallel(loop) and self._can_replay(loop):
            self.replayed.add(loop.op)
            return self.copy(loop.op)
        return super().copy_loop(loop)

    def replay(self, loop: Loop) -> None:
        self.copies[loop.op] = super().copy_loop(loop)

    def _is_parallel(self, loop: Loop) -> bool:
        if core.MAYBE_PARALLEL in loop.op.attributes:
            return is_pure_reduction(loop, self.round.calls)
        return core.PARALLEL in loop.op.attributes

    def _can_replay(self, loop: Loop) -> bool:
        active = (k for k, value in enumerate(loop.carried) if self.activity.is_active(value))
        pointers = (value for value in free_values(loop.op) if core.is_pointer(value.type))
        return all(additions_to(loop, k) is not None for k in active) and all(
            self.round.storage.is_only_read(pointer, loop.op) for pointer in pointers
        )

    def copy(self, op: Operation) -> Operation:
        copy, storage = super().copy(op), self.round.storage
        match op:
            case core.LoadOp() if self._is_repeatable(op):
                self.repeatable.add(copy)
            case core.TagOp() | core.LengthOp() if not storage.is_thawed(op.object):
                self.repeatable.add(copy)
            case core.StoreOp() if op.first and not storage.is_thawed(op.object):
                assert isinstance(copy, core.StoreOp)
                if core.is_float(op.value.type) and storage.keeps_first_stores(op.object):
                    self.outputs[copy.value] = copy
            case core.CloneOp():
                self.keep(op.sources)
        return copy

    def _is_repeatable(self, op: core.LoadOp) -> bool:
        storage = self.round.storage
        if storage.is_thawed(op.object):
            return False
        if op.frozen or op in self.undo.loads:
            return True
        return storage.is_stable(op, op.object, Field.reached_by(op))

    def keep(self, pointers: Iterable[SSAValue]) -> None:
        """See Note [Reusing a shadow]."""
        for pointer in pointers:
            if self.has_twin(pointer) and self.round.storage.leads_to_thawed(pointer):
                self.emit.insert(core.KeepOp(self.primals[pointer]))

    def float_op(self, op: Operation) -> None:
        pass

    @SHADOWS.row(core.AllocOp)
    def _alloc(self, op: core.AllocOp) -> None:
        shadow = self.emit.insert(core.AllocOp(self.copy(op).operands[0], op.layout.twin))
        self.blank.add(shadow)
        self.set_twins(op.results, shadow.results)

    @SHADOWS.row(core.LoadOp)
    def _load(self, op: core.LoadOp) -> None:
        self.copy(op)
        if self.activity.is_active(op.result) and self.round.storage.is_thawed(op.object):
            self.keep([op.object])
        if op.slot.differentiable and self.has_twin(op.result):
            repeatable = self._is_repeatable(op)
            shadow = self.load_twin(op, frozen=repeatable and bool(op.frozen))
            self.set_twins(op.results, [shadow])
            if repeatable and isinstance(shadow.owner, Operation):
                self.repeatable.add(shadow.owner)

    @SHADOWS.row(core.AccumulateOp)
    def _accumulate(self, op: core.AccumulateOp) -> None:
        self.copy(op)
        self.keep(op.sources)

    @SHADOWS.row(core.StoreOp)
    def _store(self, op: core.StoreOp) -> None:
        if op in self.undo.stores:
            place = self.primals[op.object], self.index_of(op), op.layout, op.position
            self.overwritten[op] = self.emit.value(core.LoadOp(*place), "old")
        self.copy(op)
        if self.has_twin(op.object) and _links(Field.reached_by(op)):
            if not op.first:
                self.replaced[op] = self.load_twin(op)
            self.store_twin(op)

    @SHADOWS.row(core.FreezeOp)
    def _freeze(self, op: core.FreezeOp) -> None:
        self.copy(op)
        self.twins[op.result] = self.twin(op.object)

    @SHADOWS.row(core.MatmulOp)
    def _matmul(self, op: core.MatmulOp) -> None:
        copy = self.copy(op)
        if self.has_twin(op.target_array):
            assert isinstance(copy, core.MatmulOp)
            self._save_factors(op, copy)
            self.keep(op.factor_arrays)

    @SHADOWS.row(core.ThawOp)
    def _thaw(self, op: core.ThawOp) -> None:
        """See Note [Reusing a shadow]."""
        self.copy(op)
        emit, layout = self.emit, op.layout.twin
        old, array = self.twin(op.object), self.primals[op.result]
        linked = [k for k, slot in enumerate(layout.data) if not core.is_float(slot.type)]

        def separate() -> Values:
            length = emit.value(core.LengthOp(array))
            new = emit.value(core.AllocOp(length, layout))

            def share_links(index: SSAValue) -> Values:
                for slot in linked:
                    link = emit.value(core.LoadOp(old, index, layout, slot))
                    emit.insert(core.StoreOp(link, new, index, layout, slot, first=True))
                return []

            if linked:
                emit.for_(length, [], share_links)
            return [new]

        self.set_twins([op.result], emit.if_(self.primals[op.reused], lambda: [old], separate))

    def _save_factors(self, op: core.MatmulOp, copy: core.MatmulOp) -> None:
        rows, columns, depth = copy.sizes
        sides = [
            (op.lhs, op.rhs, copy.lhs, (rows, depth)),
            (op.rhs, op.lhs, copy.rhs, (depth, columns)),
        ]
        self.factors[op] = []
        for (source, other, matrix, shape), frozen in zip(sides, op.frozen, strict=True):
            stable = self.round.storage.is_stable(op, source.object, Field.reached_by(op))
            if not (frozen or stable) and self.has_twin(other.object):
                matrix, frozen = (
                    self._snapshot(matrix, core.Layout.scalar(op.element_type), *shape),
                    True,
                )
            self.factors[op].append((matrix, frozen))

    def _snapshot(
        self, matrix: core.Matrix, layout: core.Layout, rows: SSAValue, columns: SSAValue
    ) -> core.Matrix:
        emit = self.emit
        array = emit.value(core.AllocOp(emit.mul(rows, columns), layout, uninitialized=True))

        def copy_row(i: SSAValue) -> Values:
            def copy_element(j: SSAValue) -> Values:
                index = emit.add(start, emit.mul(j, matrix.column_stride))
                element = emit.value(core.LoadOp(matrix.object, index, layout))
                place = emit.add(emit.mul(i, columns), j)
                emit.insert(core.StoreOp(element, array, place, layout, first=True))
                return []

            start = emit.add(matrix.offset, emit.mul(i, matrix.row_stride))
            return emit.for_(columns, [], copy_element, independent=True)

        emit.for_(rows, [], copy_row, independent=True)
        return core.Matrix(emit.value(core.FreezeOp(array)), emit.index(0), columns, emit.index(1))

    def call_rule(self, op: Operation, rule: core.RuleOp) -> None:
        self._remember_arguments(op)
        self.copy(op)
        self.keep(op.operands)
        layouts = {op.results[at]: layout for at, layout in rule.flat_results.items()}
        self._shadow_each_occurrence([each for each in op.results if each not in layouts])
        for array in filter(self.has_twin, layouts):
            length = self.emit.value(core.LengthOp(self.primals[array]))
            self.blank.add(shadow := self.emit.insert(core.AllocOp(length, layouts[array])))
            self.set_twins([array], shadow.results)

    def _shadow_each_occurrence(self, values: Values) -> None:
        for value in filter(self.has_twin, values):
            self.set_twins([value], self.emit.insert(core.ZerosOp([self.primals[value]])).copies)

    def call_variant(self, op: Operation, callee: Variant) -> None:
        is_checkpoint = ad.CHECKPOINT in (op.attributes | callee.source.attributes)
        if is_checkpoint and self._can_rerun(op, callee):
            self._checkpoint(op)
            return
        forward, _ = self.round.functions(callee)
        shadows = self.twins_of(callee.twinned_parameters(op.operands))
        values = self.emit.call(forward, [*self.primals_of(op.operands), *shadows, self.tape])
        self.bind_results(op, callee.twinned_results(op.results), values)

    def _can_rerun(self, op: Operation, callee: Variant) -> bool:
        """A second run works on the arguments' own shadows, so it must leave their links alone."""
        storage, written = self.round.storage, self.round.effects.of_function(callee.source)
        given = callee.twinned_parameters(op.operands)
        relinks = any(_links(f) for each in given for f in written & storage.overwritten(each))
        returned = filter(self.has_twin, self.round.analysis.returned_parts(op))
        is_automatic = callee.source.attributes.get(ad.CHECKPOINT) == core.AUTOMATIC
        # A further round would not keep the second run muted.
        is_muted = is_automatic and not self.round.poles.nesting.has_outer
        if relinks or any(map(storage.overwritten, returned)):
            reason = "it returns or restructures memory that it is given"
        elif external := self._external_callee(callee.source, is_muted):
            reason = f"'@{external}' may not answer alike twice"
        else:
            return True
        if not is_automatic:
            warn(op, f"this checkpoint is taped: {reason}")
        return False

    def _external_callee(self, function: func.FuncOp, is_muted: bool) -> str | None:
        """A C function that a call may reach. One with a rule is assumed to be pure."""
        calls = self.round.calls
        effects = calls.side_effects(function)
        opaque = (op for f, op in effects if f not in calls.rules and REPLAYS not in op.attributes)
        names = (
            op.external.symbol.data if isinstance(op, core.CallOutOp) else "printf"
            for op in opaque
            if isinstance(op, core.CallOutOp) or not is_muted
        )
        return next(names, None)

    def _remember_arguments(self, op: Operation) -> None:
        arguments = self.primals_of(op.operands)
        changing = [
            position
            for position, argument in enumerate(op.operands)
            if core.is_pointer(argument.type) and self.round.storage.overwritten(argument)
        ]
        if changing:
            clones = self.emit.insert(core.CloneOp([arguments[k] for k in changing])).copies
            for position, clone in zip(changing, clones, strict=True):
                arguments[position] = clone
        self.snapshots[op] = arguments

    def _checkpoint(self, op: Operation) -> None:
        self._remember_arguments(op)
        self.copy(op)
        # One object may have two shadows among the arguments, so it needs two among the results.
        self._shadow_each_occurrence(list(self.round.analysis.returned_parts(op)))
        self.set_zero_twins(op.results)


def _links(field: Field) -> bool:
    """Whether a shadow keeps a pointer or a size there."""
    return field.has_twin and not field.is_float
