"""Forward mode: each op is followed by the op that carries its tangent."""

from xdsl.dialects import func
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation, SSAValue

from ...dialects import ad, core
from ..support.emitter import Emitter, Values
from ..support.structure import like
from .poles import is_on_floats
from .tables import Table
from .tracked_matmul import add_tracked_product
from .tracking import times_partial
from .twins import TWINS, TwinSweep, zero_twins
from .variants import Round, Variant
from .zeros import Sum, add_derivatives, track_slopes


def write_jvp(round: Round, variant: Variant, function: func.FuncOp) -> None:
    emit, count = Emitter(function.body.block, function.location), len(variant.source.args)
    results, tangents = Tangents(round, variant, emit).run(
        function.args[:count], function.args[count:]
    )
    emit.return_([*results, *tangents])
    if ad.CHECKPOINT in variant.source.attributes:
        function.attributes[ad.CHECKPOINT] = variant.source.attributes[ad.CHECKPOINT]


def answer_forward(round: Round, variant: Variant, request: core.SweepOp) -> Values:
    """Emit, before `request`, the ops that give its results."""
    emit, arguments = Emitter.before(request), request.arguments
    given = dict(zip(request.inputs, request.vectors, strict=True))
    others = [position for position in variant.parameters if position not in given]
    given.update(zip(others, zero_twins(emit, [arguments[k] for k in others]), strict=True))
    (jvp,) = round.functions(variant)
    values = emit.call(jvp, [*arguments, *(given[k] for k in variant.parameters)])
    results = values[: len(values) - len(variant.results)]
    tangents = dict(zip(variant.results, values[len(results) :], strict=True))
    for position in request.outputs:
        if position not in tangents:
            tangents[position] = zero_twins(emit, [results[position]])[0]
    return [*results, *(tangents[position] for position in request.outputs)]


TANGENTS = Table(TWINS)


class Tangents(TwinSweep):
    rows = TANGENTS

    def float_op(self, op: Operation) -> None:
        (result,), total = op.results, None
        primal, kind = self.primals.__getitem__, self.tracker.sum_of_tangents(op)
        for position, operand in enumerate(op.operands):
            if (tangent := self.twins.get(operand)) is not None:
                term = times_partial(
                    self.emit, op, position, tangent, primal, self.tracker, self.twins
                )
                if term is not None:
                    term = self.emit.resize_float(term, result.type)
                    total = add_derivatives(self.emit, total, term, kind)
        if total is not None:
            self.set_twins([result], [total])

    @TANGENTS.row(core.AllocOp)
    def _alloc(self, op: core.AllocOp) -> None:
        twin = core.AllocOp(self.copy(op).operands[0], op.layout.twin, bool(op.uninitialized))
        self.set_twins(op.results, [self.emit.value(twin)])

    @TANGENTS.row(core.LoadOp)
    def _load(self, op: core.LoadOp) -> None:
        self.copy(op)
        if op.slot.differentiable and self._flows(op.object, op.result):
            self.set_twins(op.results, [self.load_twin(op, bool(op.frozen))])

    @TANGENTS.row(core.StoreOp)
    def _store(self, op: core.StoreOp) -> None:
        self.copy(op)
        if self.has_twin(op.object) and op.slot.role != core.Role.CONSTANT:
            self.store_twin(op)

    @TANGENTS.row(core.FreezeOp, core.KeepOp)
    def _same_on_twin(self, op: Operation) -> None:
        self.copy(op)
        twin = self.emit.insert(like(op, self.twins_of(op.operands), op.result_types))
        self.set_twins(op.results, twin.results)

    @TANGENTS.row(core.ThawOp)
    def _thaw(self, op: core.ThawOp) -> None:
        self.copy(op)
        twin = core.ThawOp(self.twin(op.object), op.layout.twin)
        self.set_twins([op.result], [self.emit.value(twin)])

    @TANGENTS.row(core.AccumulateOp)
    def _accumulate(self, op: core.AccumulateOp) -> None:
        self.copy(op)
        pairs = [pair for pair in zip(op.targets, op.sources, strict=True) if self._flows(*pair)]
        if pairs:
            targets, sources = map(self.twins_of, zip(*pairs, strict=True))
            self.emit.insert(core.AccumulateOp(targets, sources, bool(op.shared)))

    def _flows(self, a: SSAValue, b: SSAValue) -> bool:
        return self.has_twin(a) and self.has_twin(b)

    @TANGENTS.row(core.MatmulOp)
    def _matmul(self, op: core.MatmulOp) -> None:
        copy = self.copy(op)
        assert isinstance(copy, core.MatmulOp)
        for side, factor in enumerate((op.lhs, op.rhs)):
            if self._flows(factor.object, op.target.object):
                factors = [copy.lhs, copy.rhs]
                factors[side] = factors[side]._replace(object=self.twin(factor.object))
                target = copy.target._replace(object=self.twin(op.target.object))
                lhs, rhs = factors
                product = core.MatmulOp(
                    op.element_type, copy.sizes, target, lhs, rhs, op.frozen, True
                )
                tracker, other = self.tracker, (op.rhs, op.lhs)[side].object
                kind, vanishes = (
                    tracker.sum_of_tangents(op),
                    tracker.factor_can_vanish(factor.object, other),
                )
                is_strict = vanishes and tracker.may_be_steep(factor.object)
                if kind is Sum.UNTRACKED and not is_strict:
                    self.emit.insert(product)
                else:
                    add_tracked_product(self.emit, product, side, kind, vanishes, is_strict)

    def call_rule(self, op: Operation, rule: core.RuleOp) -> None:
        tangents = self.twins_of(op.operands[position] for position in rule.inputs)
        jvp = self.round.symbols.function(rule.jvp)
        values = self.emit.call(jvp, [*self.primals_of(op.operands), *tangents])
        if is_on_floats(op, rule) and any(map(self.tracker.is_tracked, op.results)):
            count = len(op.results)
            values = [*values[:count], *track_slopes(self.emit, tangents, values[count:])]
        self.bind_results(op, [op.results[position] for position in rule.outputs], values)
        for result in op.results:
            if not self.has_twin(result):
                self.twins.pop(result, None)
        self.set_zero_twins(op.results)

    def call_variant(self, op: Operation, callee: Variant) -> None:
        (jvp,) = self.round.functions(callee)
        tangents = self.twins_of(callee.twinned_parameters(op.operands))
        call = self.emit.insert(
            op.create(
                operands=[*self.primals_of(op.operands), *tangents],
                result_types=jvp.function_type.outputs.data,
                properties={"callee": SymbolRefAttr(jvp.sym_name)},
                attributes=op.attributes,
            )
        )
        self.bind_results(op, callee.twinned_results(op.results), call.results)
