"""The reverse-mode rules of straight-line ops.

The cotangent of a float is an SSA value, and that of an object's contents lies in its shadow:

    read       y = a[i]       d_a[i] += d_y
    write      a[i] = x       d_x += d_a[i];  d_a[i] = 0
    construct  r = (x, y)     d_x += d_r.x;  d_y += d_r.y
    push, pop                 each does the other, with cotangents, on the tape's shadow
"""

from collections.abc import Iterable

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation, SSAValue

from ...dialects import ad, core
from ..support.emitter import Emitter, Values, constant_of
from ..support.terms import Term
from .divisors import grows
from .poles import is_on_floats
from .residuals import Residuals
from .shadows import Shadows
from .tables import WITHOUT_DERIVATIVE, Table, is_looked_up
from .tracked_matmul import add_tracked_product
from .tracking import terms_of, times_partial
from .twins import name_derivative
from .variants import Variant
from .zeros import Sum, add_derivatives, track_slopes

COTANGENTS = Table()
COTANGENTS.skip(*WITHOUT_DERIVATIVE)
# These move no float, so only the forward sweep need follow them.
COTANGENTS.skip(core.AllocOp, core.NullOp, core.NewTapeOp, core.ZerosOp, core.SharedZerosOp)
COTANGENTS.skip(core.FreezeOp, core.KeepOp)
# The forward sweep refuses those through which a derivative passes.
COTANGENTS.skip(*core.CALLS_OUT)


class Cotangents:
    def __init__(self, forward: Shadows, emit: Emitter, tape: SSAValue) -> None:
        self.forward = forward
        self.emit = emit
        self.tape = tape
        self.residuals = Residuals(forward, emit, tape)
        self.is_active = forward.activity.is_active
        self.tracker = forward.tracker
        self.cotangents: dict[SSAValue, SSAValue] = {}
        """What the block being reversed has summed so far for each float. Absent means zero."""

    def add(self, value: SSAValue, term: SSAValue) -> None:
        if self.is_active(value):
            kind = self.tracker.sum_of_cotangents(value)
            total = add_derivatives(self.emit, self.cotangents.get(value), term, kind)
            self.cotangents[value] = name_derivative(total, value)

    def add_all(self, values: Iterable[SSAValue], terms: Iterable[SSAValue]) -> None:
        for value, term in zip(values, terms, strict=True):
            self.add(value, term)

    def take(self, values: Iterable[SSAValue]) -> list[SSAValue]:
        """The finished cotangents of some floats."""
        return [self.cotangents.pop(v, None) or self.emit.constant(0, v.type) for v in values]

    def primal(self, value: SSAValue) -> SSAValue:
        return self.residuals.recall(self.forward.primals[value])

    def shadow(self, value: SSAValue) -> SSAValue:
        return self.residuals.recall(self.forward.twins[value])

    def reverse_op(self, op: Operation) -> None:
        if op.name == func.CallOp.name:
            self._call(op)
        elif is_looked_up(op):
            COTANGENTS.apply(self, op)
        elif op.results and (cotangent := self.cotangents.pop(op.results[0], None)) is not None:
            for position, operand in enumerate(op.operands):
                if (op.name, position) == (arith.DivfOp.name, 1) and self._grows(operand, op):
                    self._growing_divisor(op, cotangent)
                elif (term := self._times_partial(op, position, cotangent)) is not None:
                    self.add(operand, term)

    def _times_partial(self, op: Operation, position: int, d: SSAValue) -> SSAValue | None:
        if not self.is_active(operand := op.operands[position]):
            return None
        term = times_partial(self.emit, op, position, d, self.primal, self.tracker, {})
        return None if term is None else self.emit.resize_float(term, operand.type)

    def _grows(self, value: SSAValue, user: Operation) -> bool:
        return grows(value, user, self.is_active)

    def _growing_divisor(self, quotient: Operation, cotangent: SSAValue) -> None:
        """`divisors.py` says why the quotient's own factor comes last."""
        _, divisor, result = values = terms_of(self.emit, quotient, self.primal)

        def derivative(d: SSAValue) -> Term:
            return self.tracker.track(result.of(d), 1, values, {})

        def pass_back(value: SSAValue, user: Operation, d: SSAValue) -> None:
            if not self._grows(value, user):
                self.add(value, derivative(d).scale(result).value)
                return
            op = value.owner
            assert isinstance(op, Operation)
            terms: dict[SSAValue, SSAValue] = {}
            for position, operand in enumerate(op.operands):
                if (term := self._times_partial(op, position, d)) is not None:
                    kind = self.tracker.sum_of_cotangents(operand)
                    terms[operand] = add_derivatives(self.emit, terms.get(operand), term, kind)
            for operand, term in terms.items():
                pass_back(operand, op, term)

        pass_back(quotient.operands[1], quotient, (-derivative(cotangent).scale(1 / divisor)).value)

    @COTANGENTS.row(core.LoadOp)
    def _load(self, op: core.LoadOp) -> None:
        if (cotangent := self.cotangents.pop(op.result, None)) is not None:
            self._add_into(op.object, self._place(op), cotangent)

    @COTANGENTS.row(core.RecordOp)
    def _record(self, op: core.RecordOp) -> None:
        for position, value in enumerate(op.values if self.is_active(op.result) else ()):
            if op.layout.data[position].differentiable and self._is_active_float(value):
                slot = op.layout.twin_slot(position)
                load = core.LoadOp(self.shadow(op.result), None, op.layout.twin, slot)
                self.add(value, self.emit.value(load))

    @COTANGENTS.row(core.CloneOp)
    def _clone(self, op: core.CloneOp) -> None:
        self._accumulate(op.sources, op.copies, shared=True)

    @COTANGENTS.row(core.AccumulateOp)
    def _accumulation(self, op: core.AccumulateOp) -> None:
        self._accumulate(op.sources, op.targets, bool(op.shared))

    def _is_active_float(self, value: SSAValue) -> bool:
        return core.is_float(value.type) and self.is_active(value)

    def _place(self, op: core.AccessOp) -> tuple[SSAValue, SSAValue | None, core.Layout, int]:
        index = None if op.index is None else self.primal(op.index)
        return self.shadow(op.object), index, op.layout.twin, op.layout.twin_slot(op.position)

    def _add_into(
        self,
        object: SSAValue,
        place: tuple[SSAValue, SSAValue | None, core.Layout, int],
        term: SSAValue,
    ) -> None:
        """`place` is in the shadow of `object`."""
        kind = self.tracker.sum_of_cotangents(object)
        total = add_derivatives(self.emit, self.emit.value(core.LoadOp(*place)), term, kind)
        self.emit.insert(core.StoreOp(total, *place))

    @COTANGENTS.row(core.StoreOp)
    def _store(self, op: core.StoreOp) -> None:
        if not self.is_active(op.object):
            return
        if (old := self.forward.overwritten.get(op)) is not None:
            index = None if op.index is None else self.primal(op.index)
            place = self.primal(op.object), index, op.layout, op.position
            self.emit.insert(core.StoreOp(self.residuals.recall(old), *place))
        if (replaced := self.forward.replaced.get(op)) is not None:
            self.emit.insert(core.StoreOp(self.residuals.recall(replaced), *self._place(op)))
        elif op.slot.differentiable and core.is_float(op.value.type):
            if self.is_active(op.value):
                self.add(op.value, self.emit.value(core.LoadOp(*self._place(op))))
            if not op.first:
                self.emit.insert(
                    core.StoreOp(self.emit.constant(0, op.value.type), *self._place(op))
                )

    @COTANGENTS.row(core.ThawOp)
    def _thaw(self, op: core.ThawOp) -> None:
        emit, layout = self.emit, op.layout.twin
        old, new = self.shadow(op.object), self.shadow(op.result)

        def add_element(index: SSAValue) -> Values:
            for position, slot in enumerate(layout.data):
                if core.is_float(slot.type):
                    term = emit.value(core.LoadOp(new, index, layout, position))
                    self._add_into(op.object, (old, index, layout, position), term)
            return []

        def add_back() -> Values:
            return emit.for_(emit.value(core.LengthOp(new)), [], add_element, independent=True)

        emit.if_(self.primal(op.reused), tuple, add_back)

    @COTANGENTS.row(core.MatmulOp)
    def _matmul(self, op: core.MatmulOp) -> None:
        if not self.is_active(op.target_array):
            return

        def shadow_of(matrix: core.Matrix) -> core.Matrix:
            return core.Matrix(self.shadow(matrix.object), *map(self.primal, matrix[1:]))

        def factor(side: int) -> tuple[core.Matrix, bool]:
            matrix, frozen = self.forward.factors[op][side]
            return core.Matrix(*map(self.residuals.recall, matrix)).transposed(), frozen

        def add_product(side: int, sizes: Values, *factors: tuple[core.Matrix, bool]) -> None:
            onto, other = (op.rhs, op.lhs) if side else (op.lhs, op.rhs)
            (lhs, rhs), frozen = zip(*factors, strict=True)
            product = core.MatmulOp(op.element_type, sizes, shadow_of(onto), lhs, rhs, frozen, True)
            if (kind := self.tracker.sum_of_cotangents(onto.object)) is not Sum.UNTRACKED:
                vanishes = self.tracker.factor_can_vanish(onto.object, other.object)
                add_tracked_product(self.emit, product, side, kind, vanishes, is_strict=False)
                return
            is_outer = [constant_of(size) == 1 for size in sizes] == [False, False, True]
            is_shallow = is_outer or (side == 1 and core.FEW_ROWS in op.attributes)
            if is_shallow and self.forward.round.storage.is_given(onto.object):
                product.attributes[core.DEFERRED] = UnitAttr()
            self.emit.insert(product)

        rows, columns, depth = map(self.primal, op.sizes)
        seed = shadow_of(op.target), False
        if self.is_active(op.lhs.object):
            add_product(0, (rows, depth, columns), seed, factor(1))
        if self.is_active(op.rhs.object):
            add_product(1, (depth, columns, rows), factor(0), seed)

    def _accumulate(self, onto: Values, sources: Values, shared: bool) -> None:
        """Add the shadows of `sources` to those of `onto`, where both are active."""
        pairs = [pair for pair in zip(onto, sources, strict=True) if all(map(self.is_active, pair))]
        if pairs:
            targets, addends = ([*map(self.shadow, side)] for side in zip(*pairs, strict=True))
            self.emit.insert(core.AccumulateOp(targets, addends, shared))

    @COTANGENTS.row(core.PushOp, core.PopOp)
    def _tape_op(self, op: core.PushOp | core.PopOp) -> None:
        floats = [value for value in op.values if core.is_float(value.type)]
        if not (floats and self.is_active(op.tape)):
            return
        tape, site = self.shadow(op.tape), self.forward.round.derived_site(op.site.data, "d")
        if isinstance(op, core.PopOp):
            self.emit.insert(core.PushOp(tape, site, self.take(floats)))
        else:
            pop = self.emit.insert(core.PopOp(tape, site, [value.type for value in floats]))
            self.add_all(floats, pop.values)

    def _call(self, op: Operation) -> None:
        callee = self.forward.callee_variant(op)
        if (rule := self.forward.round.calls.rules.get(callee.source)) is not None:
            if callee.results:
                self._call_rule(op, rule)
        elif callee.context:
            self._call_variant(op, callee)

    def _call_variant(self, op: Operation, callee: Variant) -> None:
        emit, snapshot = self.emit, self.forward.snapshots.get(op)
        forward, reverse = self.forward.round.functions(callee)
        arguments = [*map(self.residuals.recall, snapshot or self.forward.primals_of(op.operands))]
        given = [*arguments, *map(self.shadow, callee.twinned_parameters(op.operands)), self.tape]
        if snapshot is None:
            self.residuals.pops += 1
        else:
            values = emit.call(forward, given)
            effects = self.forward.round.calls.side_effects(callee.source)
            if any(isinstance(each, core.PrintOp) for _, each in effects):
                emit.last_op.attributes[ad.MUTED] = UnitAttr()
            results, shadows = values[: len(op.results)], values[len(op.results) :]
            # These have readers outside the second run. See Note [Reusing a shadow].
            for pointer in (
                *callee.twinned_parameters(arguments),
                *callee.twinned_results(results),
            ):
                emit.insert(core.KeepOp(pointer))
            # A widened context also has results that this call leaves inactive.
            pairs = zip(shadows, callee.twinned_results(op.results), strict=True)
            if seeds := {new: self.shadow(old) for new, old in pairs if self.is_active(old)}:
                emit.insert(core.AccumulateOp([*seeds], [*seeds.values()], shared=True))
        cotangents = emit.call(reverse, [*given, *self.take(callee.float_results(op.results))])
        self.add_all(callee.float_parameters(op.operands), cotangents)

    def _call_rule(self, op: Operation, rule: core.RuleOp) -> None:
        emit = self.emit

        def seed(result: SSAValue) -> SSAValue:
            if core.is_float(result.type):
                return self.take([result])[0]
            if not self.is_active(result):
                return emit.value(core.SharedZerosOp([self.primal(result)]))
            return emit.value(core.FreezeOp(self.shadow(result)))

        seeds = [seed(op.results[position]) for position in rule.outputs]
        vjp = self.forward.round.symbols.function(rule.vjp)
        arguments = map(self.residuals.recall, self.forward.snapshots[op])
        cotangents = emit.call(vjp, [*arguments, *seeds])
        if is_on_floats(op, rule) and any(map(self.tracker.is_tracked, op.operands)):
            cotangents = track_slopes(emit, seeds, cotangents)
        for position, cotangent in zip(rule.inputs, cotangents, strict=True):
            argument = op.operands[position]
            if core.is_float(argument.type):
                self.add(argument, cotangent)
            elif self.is_active(argument):
                emit.insert(core.AccumulateOp([self.shadow(argument)], [cotangent]))
