"""Forward mode in the algebra of sets, which finds the inputs on which each float depends.

The tangent of a float is a *label*, as `dialects/core/joins.py` defines them. Where forward mode
scales a tangent by a partial, the label stays; where it adds two, they are joined:

    y = a * b         d_y = d_a * b + d_b * a         d_y = join(d_a, d_b)

All else is forward mode's: activity, twins, calls, branches and loops. So the labels follow the
branches and the indices of this run, but no value: a slope that happens to be zero still counts.
"""

from collections.abc import Callable
from functools import partial, reduce

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import f32, f64, i32, i64
from xdsl.ir import Attribute, Operation, SSAValue

from ...diagnostics import CompileError, Fault
from ...dialects import ad, core
from ...dialects.reachability import reachable
from ...dialects.symbols import Symbols
from ..analysis.call_graph import CallGraph
from ..analysis.extrema import extremum_kind
from ..manager import core_pass
from ..support.emitter import Emitter, Values, name_value
from ..support.structure import Loop, replace, walk
from .opacity import is_opaque
from .partials import varying_operands
from .poles import Nesting, is_on_floats
from .rounds import through_forwarder, variant_of
from .tables import Table
from .tangents import TANGENTS, Tangents, answer_forward
from .variants import Mode, Round, Variant

_LABELS = core.Layout.scalar(i64)

_MOST_RECORDED = 1 << 30
"""A label must fit an `f32`."""

_PROMISES = core.INDEPENDENT, core.PARALLEL, core.MAYBE_PARALLEL


@core_pass
def trace_dependences(symbols: Symbols) -> None:
    """Answers each `core.trace` with a forward sweep whose tangents stand for sets of inputs.

    It follows the last round of differentiation, so a gradient is traced as any other code is.
    """
    symbols.module.attributes.pop(core.TRACED, None)
    for request in CallGraph(symbols).requests():
        if isinstance(request, core.TraceOp):
            through_forwarder(CallGraph(symbols), request)
            _answer(Round(CallGraph(symbols), [request], Nesting(False, False), False), request)


def _answer(round: Round, request: core.TraceOp) -> None:
    emit, is_hashed = Emitter.before(request), ad.HASHED in request.attributes
    tape = emit.value(core.NullOp(core.tape) if is_hashed else core.NewTapeOp(), "joins")
    values = answer_forward(round, variant_of(round, request, Mode.FORWARD), request)
    tapes: dict[func.FuncOp, SSAValue] = {}
    while round.unwritten:
        variant, (function,) = round.unwritten.popleft()
        given, count = function.args, len(variant.source.args)
        tapes[function] = name_value(function.body.block.insert_arg(core.tape, len(given)), "joins")
        body = Emitter(function.body.block, function.location)
        sweep = Labels(round, variant, body, tapes[function], is_hashed)
        results, labels = sweep.run(given[:count], given[count:])
        body.return_([*results, *labels])
    round.raise_refusals()
    _pass_tapes(round.calls, tapes, request, tape)
    if is_hashed:
        joins = emit.value(core.AllocOp(emit.index(0), _LABELS))
    else:
        joins = emit.value(core.TakeJoinsOp(tape))
        fits = emit.compare("slt", emit.value(core.LengthOp(joins)), emit.index(_MOST_RECORDED))
        emit.check(fits, Fault.MEMORY, "the function takes too many steps to find its pattern")
    replace(request, [*values, emit.value(core.FreezeOp(joins))])


def _pass_tapes(
    calls: CallGraph, tapes: dict[func.FuncOp, SSAValue], request: Operation, own: SSAValue
) -> None:
    """Each new function has taken a tape as its last parameter. Make its callers pass theirs."""
    assert request.parent is not None
    callers = [([*request.parent.ops], own), *((walk(f), tape) for f, tape in tapes.items())]
    for ops, tape in callers:
        for op in ops:
            if op.name == func.CallOp.name and calls.callee(op) in tapes:
                op.operands = [*op.operands, tape]
    for function in tapes:
        function.update_function_type()


LABELS = Table(TANGENTS)


class Labels(Tangents):
    rows = LABELS

    def __init__(
        self, round: Round, variant: Variant, emit: Emitter, tape: SSAValue, is_hashed: bool
    ) -> None:
        super().__init__(round, variant, emit)
        self.tape, self.is_hashed = tape, is_hashed

    # Labels, and the floats that carry them

    def _label_in(self, twin: SSAValue) -> SSAValue:
        emit = self.emit
        if twin.type == f32:
            return emit.convert(arith.ExtUIOp, emit.convert(arith.BitcastOp, twin, i32), i64)
        return emit.convert(arith.BitcastOp, emit.resize_float(twin, f64), i64)

    def _carrier(self, label: SSAValue, type: Attribute) -> SSAValue:
        """If it is hashed, `label` must be the result of a join."""
        emit = self.emit
        if type != f32:
            return emit.resize_float(emit.convert(arith.BitcastOp, label, f64), type)
        label = self._shifted(label, core.NARROW_SHIFT) if self.is_hashed else label
        return emit.convert(arith.BitcastOp, emit.convert(arith.TruncIOp, label, i32), f32)

    def _shifted(self, word: SSAValue, bits: int) -> SSAValue:
        return self.emit.apply(arith.ShRUIOp, word, self.emit.constant(bits, i64))

    def _join(self, a: SSAValue, b: SSAValue) -> SSAValue:
        """A hash is plain arithmetic, so that its loops fuse and vectorise."""
        emit = self.emit
        if not self.is_hashed:
            return emit.value(core.JoinOp(self.tape, [a, b]))
        first, second = (emit.constant(factor, i64) for factor in core.HASH_FACTORS)
        mixed = emit.add(emit.mul(a, first), b)
        mixed = emit.apply(arith.XOrIOp, mixed, self._shifted(mixed, 32))
        return self._shifted(emit.mul(mixed, second), 2)

    def _union(self, labels: Values, type: Attribute) -> SSAValue:
        if len(labels) == 1 and self.is_hashed and type == f32:
            labels = [*labels, self.emit.constant(0, i64)]  # The high bits must tell labels apart.
        return self._carrier(reduce(self._join, labels), type)

    # Scalar ops and loops

    def float_op(self, op: Operation) -> None:
        (result,) = op.results
        if op.name == arith.SelectOp.name and self._is_branch(op):
            arms = self.twins_of(op.operands[1:])
            self.set_twins([result], [self.emit.select(self.primals[op.operands[0]], *arms)])
            return
        twins = [*dict.fromkeys(filter(None, map(self.twins.get, varying_operands(op))))]
        if op.name in core.SCALES and op.operands[1] in self.twins:
            self.set_twins([result], [self._scaled(op.operands[0], twins)])
            return
        if [twin.type for twin in twins] == [result.type]:
            self.twins[result] = twins[0]
        elif twins:
            self.set_twins([result], [self._union([*map(self._label_in, twins)], result.type)])

    def _scaled(self, derivative: SSAValue, twins: Values) -> SSAValue:
        """An inner derivative times a partial depends on nothing if it is a constant zero.

        That is what a branch which was not taken passes back. Without this, the Hessian of
        `if d * d < cutoff: total += ...` would have an entry for every pair that was tested.
        """
        emit, type = self.emit, derivative.type
        label, zero = self._label_in(self.twin(derivative)), emit.constant(0, type)
        is_empty = emit.compare("eq", label, emit.constant(0, i64))
        is_zero = emit.compare("oeq", self.primals[derivative], zero)
        labels = [*map(self._label_in, twins)]
        is_nothing = emit.apply(arith.AndIOp, is_empty, is_zero)
        return emit.select(is_nothing, zero, self._union(labels, type))

    def _is_branch(self, select: Operation) -> bool:
        """Whether to keep only the chosen operand. Both are kept if the inputs make the choice."""

        def sources(value: SSAValue) -> Values:
            op = None if core.is_float(value.type) else value.owner
            return op.operands if isinstance(op, Operation) and core.is_arithmetic(op) else ()

        if extremum_kind(select) is not None:
            return False
        return not any(map(self.activity.is_active, reachable(select.operands[:1], sources)))

    def copy_loop(self, loop: Loop) -> Operation:
        """A join is no sum that may be regrouped, and threads cannot share the tape."""
        copy = super().copy_loop(loop)
        if not self.is_hashed or any(map(self.has_twin, loop.carried)):
            for promise in _PROMISES:
                copy.attributes.pop(promise, None)
        return copy

    # Whole objects

    @LABELS.row(core.AccumulateOp)
    def _accumulate(self, op: core.AccumulateOp) -> None:
        self.copy(op)
        for pair in zip(op.targets, op.sources, strict=True):
            if self._flows(*pair):
                self.emit.insert(core.JoinIntoOp(self.tape, *self.twins_of(pair)))

    @LABELS.row(core.MatmulOp)
    def _matmul(self, op: core.MatmulOp) -> None:
        """An element depends on a row and a column, each of which is joined only once."""
        copy, emit = self.copy(op), self.emit
        assert isinstance(copy, core.MatmulOp)
        if not self.has_twin(op.target.object):
            return
        (rows, columns, depth), layout = copy.sizes, core.Layout.scalar(op.element_type)

        def place(source: core.Matrix, at: core.Matrix, i: SSAValue, j: SSAValue) -> Values:
            steps = emit.add(emit.mul(i, at.row_stride), emit.mul(j, at.column_stride))
            return self.twin(source.object), emit.add(at.offset, steps)

        def label_at(object: SSAValue, index: SSAValue) -> SSAValue:
            return self._label_in(emit.value(core.LoadOp(object, index, layout)))

        def of_rows(
            source: core.Matrix, at: core.Matrix, count: SSAValue
        ) -> Callable[[SSAValue], Values]:
            """Join each row of a factor, and give the function that looks one up."""
            if not self.has_twin(source.object):
                return lambda i: []
            unions = emit.value(core.AllocOp(count, _LABELS, uninitialized=True))

            def join_row(i: SSAValue) -> Values:
                def step(k: SSAValue, union: SSAValue) -> Values:
                    return [self._join(union, label_at(*place(source, at, i, k)))]

                (union,) = emit.for_(depth, [emit.constant(0, i64)], step)
                emit.insert(core.StoreOp(union, unions, i, _LABELS, first=True))
                return []

            emit.for_(count, [], join_row)
            return lambda i: [emit.value(core.LoadOp(unions, i, _LABELS))]

        def join_element(i: SSAValue, j: SSAValue) -> Values:
            object, index = place(op.target, copy.target, i, j)
            union = self._union([*left(i), *right(j), label_at(object, index)], op.element_type)
            emit.insert(core.StoreOp(union, object, index, layout))
            return []

        left = of_rows(op.lhs, copy.lhs, rows)
        right = of_rows(op.rhs, copy.rhs.transposed(), columns)
        emit.for_(rows, [], lambda i: emit.for_(columns, [], partial(join_element, i)))

    @LABELS.row(core.TraceOp)
    def _trace(self, op: core.TraceOp) -> None:
        raise CompileError(op, "a trace cannot be traced")

    # Rules

    def call_rule(self, op: Operation, rule: core.RuleOp) -> None:
        if is_on_floats(op, rule) or is_opaque(self.round.analysis, self.round.calls.callee(op)):
            self._join_all(op, rule)
        else:
            self._trace_jvp(op, rule)
        self.set_zero_twins(op.results)

    def _join_all(self, op: Operation, rule: core.RuleOp) -> None:
        """Make every result of the call depend on every argument."""
        self.copy(op)
        emit, stopped = self.emit, ad.stopped_parameters(rule)
        given = (op.operands[position] for position in rule.inputs if position not in stopped)
        twins = [*dict.fromkeys(filter(None, map(self.twins.get, given)))]
        labels = [self._label_in(twin) for twin in twins if core.is_float(twin.type)]
        if objects := [twin for twin in twins if core.is_pointer(twin.type)]:
            labels.append(emit.value(core.JoinOp(self.tape, objects)))
        union = reduce(self._join, labels or [emit.constant(0, i64)])
        for result in filter(self.has_twin, (op.results[position] for position in rule.outputs)):
            if core.is_float(result.type):
                self.set_twins([result], [self._union([union], result.type)])
            else:
                twin = emit.value(core.ZerosOp([self.primals[result]]))
                emit.insert(core.JoinIntoOp(self.tape, twin, union))
                self.set_twins([result], [twin])

    def _trace_jvp(self, op: Operation, rule: core.RuleOp) -> None:
        """Trace the rule's tangents by its directions. It is linear in them, so zeros will do."""
        round, jvp = self.round, self.round.symbols.function(rule.jvp)
        arguments, count = self.primals_of(op.operands), len(op.results)
        labels = self.twins_of(op.operands[position] for position in rule.inputs)
        zeros = [
            self.emit.value(core.ZerosOp([label]))
            if core.is_pointer(label.type)
            else self.emit.constant(0, label.type)
            for label in labels
        ]
        types = jvp.function_type.outputs.data
        wrt, of = range(len(arguments), len(jvp.args)), range(count, len(types))
        request = core.ForwardOp(
            rule.jvp, [*arguments, *zeros], wrt, of, labels, [*types, *types[count:]]
        )
        context = round.analysis.context_of_request(self.emit.insert(request), [])
        values = answer_forward(
            round, Variant(jvp, Mode.FORWARD, context, op, self.variant), request
        )
        replace(request, values)
        twinned = [op.results[position] for position in rule.outputs]
        self.bind_results(op, twinned, [*values[:count], *values[len(types) :]])
        for result in twinned:
            if not self.has_twin(result):
                del self.twins[result]
