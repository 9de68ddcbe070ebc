"""Makes a power of a square root smooth at zero, as `norm(x) ** 2` and `abs(z) ** 2` are.

    r = sqrt(s);  ...;  y = r * r
    r = sqrt(s);  c = 1 + s if r == 0 else 0;  ...;  y = c - 1 if c == 1 else r * r

The *companion* `c` of a value is 1 plus its square, where that value is a root of zero, and 0
anywhere else. So no value changes, but the derivatives of `y` at zero are those of `s`. A root may
be scaled, chosen, stored and returned before it is squared. Its companion goes with it, as a
tangent would in forward mode, whose sweep is used here.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from xdsl.dialects import arith, func, math
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation, SSAValue

from ...dialects import ad, core
from ..analysis.call_graph import CallGraph, reachable
from ..analysis.effects import Effects
from ..optimize.simplify.repeated_loops import share_loops
from ..optimize.simplify.value_numbering import number_values
from ..support.emitter import Emitter, constant_of, terminator_of
from ..support.structure import is_branch, is_loop, producer, walk
from ..support.terms import Term
from .activity import Activity, Context, Graph, add_op
from .choices import TAKES_FIRST
from .dependences import Dependences, varied_values
from .poles import Nesting
from .singularities import POWERS, is_never_negative, poles_of
from .tables import Table
from .tangents import Tangents
from .twins import zero_twins
from .variants import Mode, Round, Variant

_MOST_FACTORS = 16
_COPIES = *TAKES_FIRST, "arith.extf", "arith.truncf", "core.round"
_SCALINGS = "arith.mulf", "arith.divf", "arith.negf", "math.absf"


class _Monomial(NamedTuple):
    factors: list[SSAValue]
    divisors: list[SSAValue]
    is_negated: bool


def _monomial(value: SSAValue) -> _Monomial:
    pending, factors, divisors, is_negated = [value], list[SSAValue](), list[SSAValue](), False
    for count, each in enumerate(pending):
        op = producer(each, "arith.mulf", "arith.divf", "arith.negf")
        if op is None or count > _MOST_FACTORS:
            factors.append(each)
        else:
            pending += op.operands if op.name == "arith.mulf" else op.operands[:1]
            divisors += op.operands[1:] if op.name == "arith.divf" else ()
            is_negated ^= op.name == "arith.negf"
    return _Monomial(factors, divisors, is_negated)


def _bases(op: Operation) -> list[SSAValue]:
    """What `op` raises to a power that may be over 1. Of a product, the factors of both sides."""
    if op.name in POWERS:
        power = constant_of(op.operands[1])
        return [op.operands[0]] if power is None or power > 1 else []
    if op.name != "arith.mulf":
        return []
    first, second = (_monomial(operand).factors for operand in op.operands)
    return [each for each in dict.fromkeys(first) if each in second]


def _is_root(op: Operation, is_nested: bool) -> bool:
    """The first derivative needs no help where the radicand has no slope at zero."""
    if op.name == "math.absf":
        return is_nested
    is_half_power = op.name == "math.powf" and constant_of(op.operands[1]) == 0.5
    if op.name != "math.sqrt" and not is_half_power:
        return False
    is_flat = is_never_negative(op.operands[0]) and not producer(op.operands[0], "math.absf")
    return bool(poles_of(op)) and (is_nested or not is_flat)


def _add_carrying_op(graph: Graph, op: Operation) -> None:
    if op.name in _COPIES or op.name in _SCALINGS:
        if not _bases(op):
            for operand in op.operands[: 1 if op.name == "arith.divf" else None]:
                graph.pass_on(operand, op.results[0])
    elif is_branch(op) or is_loop(op) or isinstance(op, _MOVES):
        add_op(graph, op)


_MOVES = core.AccessOp, core.RecordOp, core.FreezeOp, core.ThawOp, core.CloneOp


class _Carriers(Activity):
    """The values between a root and a power of it. They stand where active values would."""

    def __init__(self, calls: CallGraph, requests: Sequence[core.SweepOp], is_nested: bool) -> None:
        self._calls, self.is_nested = calls, is_nested
        callees = [calls.callee(request) for request in requests]
        _, varied = varied_values(calls, requests)
        graph = Dependences(calls, callees, _add_carrying_op)
        roots = (op for op in graph.ops if _is_root(op, is_nested) and op.operands[0] in varied)
        self.roots = {op.results[0] for op in roots}
        self._after = graph.downstream(self.roots)
        self._before = graph.upstream(base for op in graph.ops for base in _bases(op))
        self._summed_into = graph.aliases(each for op in graph.ops for each in _sums_of(op))
        powers = (op for op in graph.ops if any(map(self.is_active, _bases(op))))
        self._involved = set(reachable(self._carrying(graph.ops, powers), self._around(graph.ops)))

    def _carrying(
        self, ops: list[Operation], powers: Iterator[Operation]
    ) -> list[Operation | None]:
        uses = (op for op in ops if any(map(self.is_active, (*op.operands, *op.results))))
        return [*powers, *uses]

    def _around(self, ops: list[Operation]) -> Callable[[Operation | None], list[Operation | None]]:
        callers: dict[Operation | None, list[Operation | None]] = {}
        for op in ops:
            if op.name == func.CallOp.name:
                callers.setdefault(self._calls.callee(op), []).append(op)
        return lambda op: [] if op is None else [op.parent_op(), *callers.get(op, ())]

    def is_active(self, value: SSAValue) -> bool:
        return value in self._after and value in self._before and value not in self._summed_into

    def context_of_function(self, function: func.FuncOp) -> Context:
        values = *function.args, *terminator_of(function.body.block).operands
        return tuple(position for position, value in enumerate(values) if self.is_active(value))

    def context_of(self, call: Operation) -> Context:
        return self.context_of_function(self._calls.callee(call))


def _sums_of(op: Operation) -> Sequence[SSAValue]:
    if isinstance(op, core.AccumulateOp):
        return op.targets
    return [op.target.object] if isinstance(op, core.MatmulOp) else []


class _Round(Round):
    def __init__(self, calls: CallGraph, carriers: _Carriers) -> None:
        super().__init__(calls, [], Nesting(False, False), tracks=False)
        self.carriers = carriers

    def activity(self, variant: Variant) -> Activity:
        return self.carriers


def smooth_squares(calls: CallGraph, is_nested: bool) -> bool:
    """Give requests callees with companions, and say whether any needed them."""
    roots = {f: sum(_is_root(op, is_nested) for op in walk(f)) for f in calls.mentions}
    if not any(roots.values()):
        return False
    effects = Effects(calls)
    for function in (each for each, count in roots.items() if count > 1):
        if share_loops(function, effects):  # As in `norm(x) * norm(x)`.
            number_values(function, effects)
    calls = CallGraph(calls.symbols)
    requests = calls.requests()
    carriers = _Carriers(calls, requests, is_nested)
    if not (callees := [f for f in map(calls.callee, requests) if carriers.involves(f)]):
        return False
    round, entries = _Round(calls, carriers), dict[func.FuncOp, func.FuncOp]()
    for callee in dict.fromkeys(callees):
        entries[callee] = _entry(round, callee)
    while round.unwritten:
        variant, (function,) = round.unwritten.popleft()
        emit, count = Emitter(function.body.block, function.location), len(variant.source.args)
        sweep = _Companions(round, variant, emit)
        results, companions = sweep.run(function.args[:count], function.args[count:])
        emit.return_([*results, *companions])
        if ad.CHECKPOINT in variant.source.attributes:
            function.attributes[ad.CHECKPOINT] = variant.source.attributes[ad.CHECKPOINT]
    for op in walk(calls.symbols.module):
        if isinstance(op, core.SweepOp) and calls.callee(op) in entries:
            op.callee = SymbolRefAttr(entries[calls.callee(op)].sym_name)
    return True


def _entry(round: _Round, callee: func.FuncOp) -> func.FuncOp:
    """A wrapper of `callee` for requests, in which no argument is known to be a root."""
    inputs, outputs = callee.function_type.inputs.data, callee.function_type.outputs.data
    entry = round.declare(callee, "smooth", inputs, outputs)
    variant = Variant(callee, Mode.FORWARD, round.carriers.context_of_function(callee), callee)
    emit = Emitter(entry.body.block, callee.location)
    companions = zero_twins(emit, variant.twinned_parameters(entry.args))
    results = emit.call(round.functions(variant)[0], [*entry.args, *companions])
    emit.return_(results[: len(outputs)])
    return entry


_COMPANIONS = Table(Tangents.rows)
_COMPANIONS.row(core.ForwardOp, core.ReverseOp)(Tangents.copy_only)  # A derivative is no root.


class _Companions(Tangents):
    rows = _COMPANIONS

    def __init__(self, round: _Round, variant: Variant, emit: Emitter) -> None:
        super().__init__(round, variant, emit)
        self._carriers = round.carriers

    def call(self, op: Operation) -> None:
        if self._carriers.involves(self.round.calls.callee(op)):
            self.call_variant(op, self.callee_variant(op))
        else:
            self.copy(op)
        self.set_zero_twins(op.results)

    def scalar_op(self, op: Operation) -> None:
        if op.name == "arith.select" and core.is_pointer(op.results[0].type):
            super().scalar_op(op)
            return
        self.copy(op)
        for base in filter(self.twins.__contains__, _bases(op)):
            self.primals[op.results[0]] = self._power(op, base)
        if op.results and core.is_float(op.results[0].type) and self.has_twin(op.results[0]):
            if op.name in _COPIES:
                self.float_op(op)
            else:
                self.set_twins(op.results, [self._companion(op).value])
        self.set_zero_twins(op.results)

    def _term(self, op: Operation, value: SSAValue) -> Term:
        return Term(self.emit, op, lambda: value)

    def _primal(self, op: Operation, value: SSAValue) -> Term:
        return self._term(op, self.primals[value])

    def _companion(self, op: Operation) -> Term:
        x, result = (self._primal(op, each) for each in (op.operands[0], op.results[0]))
        companion = result.lift(0)
        if op.results[0] in self._carriers.roots:
            square = x * x if op.name == "math.absf" else x
            companion = (1 + square).where(result.compare("oeq", 0), 0)
        for position, operand in enumerate(op.operands if op.name in _SCALINGS else ()):
            if operand in self.twins and (op.name, position) != ("arith.divf", 1):
                inner = scaled = self._term(op, self.twins[operand])
                if len(op.operands) == 2:
                    factor = self._primal(op, op.operands[1 - position])
                    scaled = 1 + (inner - 1).apply(op, factor).apply(op, factor)
                companion = scaled.where(inner.compare("oeq", 1), companion)
        return companion

    def _power(self, op: Operation, base: SSAValue) -> SSAValue:
        emit, plain = self.emit, self._primal(op, op.results[0])
        companion = self._term(op, self.twins[base])
        applies = companion.compare("oeq", 1) & plain.compare("oeq", 0)
        square = companion - 1

        def rarely(condition: Term, smooth: Callable[[], Term]) -> SSAValue:
            return emit.if_(condition.value, lambda: [smooth().value], lambda: [plain.value])[0]

        if op.name in POWERS:
            power = self._primal(op, op.operands[1])
            if op.name == "math.fpowi":
                power = power.of(emit.convert(arith.SIToFPOp, power.value, plain.value.type))
            applies &= power.compare("ogt", 1)
            return rarely(applies, lambda: square.apply(math.PowFOp, power * 0.5))
        factors, divisors, is_negated = _monomial(op.results[0])
        count = Counter(factors)[base]

        def scaled(power: Term) -> Term:
            others = (self._primal(op, each) for each in factors if each is not base)
            product = reduce(Term.__mul__, others, -power if is_negated else power)
            return reduce(Term.__truediv__, (self._primal(op, each) for each in divisors), product)

        if count <= 2:
            return scaled(square).where(applies, plain).value if count == 2 else plain.value
        if not self._carriers.is_nested:
            return plain.lift(0).where(applies, plain).value
        return rarely(applies, lambda: scaled(square.apply(math.PowFOp, count / 2)))
