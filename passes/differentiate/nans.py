"""Finds the op at which a value or a derivative first became NaN or infinite.

A value is checked where it is made. A derivative cannot be, since sweeps make harmless infinities:
the tangent of an operand that is not chosen, or a pole that a later zero cancels. So a derivative
that is not finite is replaced by a *label*, which is a NaN whose payload names the op. A sweep is
linear, so it drops a label wherever it would have dropped the original, and hardware carries the
payload through the rest. Only a label that reaches the result of a request is reported.
"""

from dataclasses import dataclass
from functools import reduce
from typing import cast

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import ArrayAttr, LocationAttr, StringAttr, f64, i64
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ...diagnostics.nans import DERIVATIVE_MESSAGES, KIND, VALUE_MESSAGES
from ...dialects import ad, core
from ...dialects.reachability import reachable
from ...dialects.symbols import Symbols, is_private
from ..analysis.call_graph import CallGraph
from ..manager import CorePass, core_pass
from ..support.emitter import Emitter, Values, new_function
from ..support.structure import erase, walk
from .choices import CHOICES

_INFINITY = 0x7FF << 52
_LABEL = 0x7FFF << 48
"""No other NaN has bits as great as a label's."""
_CODE_SHIFT, _CODES = 29, 1 << 19
"""A code lies in the bits that an `f32` keeps."""

_PENDING = "a derivative has the bits {}"
"""The message of a check whose labels are not all known yet."""

_ONLY_MOVE = {*CHOICES, "arith.negf", "arith.extf", "math.absf", "ad.stop_gradient"}


@dataclass(frozen=True)
class FindNans(CorePass):
    """Adds checks that raise `FloatingPointError` where a NaN or an infinity arises.

    A value fails if it is NaN and no operand is, or infinite and all of them are finite. A
    derivative fails if it leaves a request so, at the op that `label-nans` has traced it to.
    Without `values`, their checks are left to the producer, which knows what its users wrote.
    """

    name = "find-nans"

    values: bool = True

    def run(self, symbols: Symbols) -> None:
        calls = CallGraph(symbols)
        for op in list(walk(symbols.module)) if self.values else ():
            _check_value(op)
        public = [each for each in calls.mentions if not is_private(each)]
        outside_rules = set(reachable(public, calls.callees))
        for function in calls.mentions:
            for op in list(walk(function)):
                if function not in outside_rules:
                    _blame_derivative(op)
                elif isinstance(op, core.SweepOp):
                    _check_request(op, len(calls.callee(op).function_type.outputs))
        if calls.requests():
            symbols.module.attributes[core.NAN_SITES] = ArrayAttr([])


def _after(op: Operation) -> Emitter:
    assert op.next_op is not None
    return Emitter(InsertPoint.before(op.next_op), op.location)


def _bits(emit: Emitter, value: SSAValue) -> SSAValue:
    """The bits of a float's magnitude, or of the greatest in an object."""
    if core.is_pointer(value.type):
        return emit.value(core.MagnitudeOp(value))
    wide = emit.resize_float(emit.value(ad.StopGradientOp(value)), f64)
    bits = emit.convert(arith.BitcastOp, wide, i64)
    return emit.apply(arith.AndIOp, bits, emit.constant(2**63 - 1, i64))


def _greatest(emit: Emitter, values: Values) -> SSAValue:
    bits = [_bits(emit, each) for each in values]
    return reduce(lambda a, b: emit.apply(arith.MaxSIOp, a, b), bits)


def _is(emit: Emitter, bits: SSAValue, predicate: str, limit: int) -> SSAValue:
    return emit.compare(predicate, bits, emit.constant(limit, i64))


def _either(emit: Emitter, a: SSAValue, b: SSAValue) -> SSAValue:
    return emit.apply(arith.OrIOp, a, b)


def _check_value(op: Operation) -> None:
    if isinstance(op, core.MatmulOp):
        inputs, outputs = [*op.factor_arrays, op.target_array], [op.target_array]
    elif (core.is_arithmetic(op) and op.name not in _ONLY_MOVE) or isinstance(op, core.CALLS_OUT):
        inputs = [each for each in op.operands if core.is_float(each.type)]
        outputs = [each for each in op.results if core.is_float(each.type)]
    else:
        return
    if inputs and outputs:
        given, emit = _greatest(Emitter.before(op), inputs), _after(op)
        made = _greatest(emit, outputs)
        for message, (fine, excused) in zip(
            VALUE_MESSAGES, [("ne", "sge"), ("sle", "sgt")], strict=True
        ):
            tests = _is(emit, made, fine, _INFINITY), _is(emit, given, excused, _INFINITY)
            emit.check(_either(emit, *tests), KIND, message)


def _blame_derivative(op: Operation) -> None:
    """What is a value to a rule is a derivative to its user."""
    if isinstance(op, core.CheckOp) and op.message.data in VALUE_MESSAGES:
        op.message = StringAttr(DERIVATIVE_MESSAGES[VALUE_MESSAGES.index(op.message.data)])


def _check_request(request: core.SweepOp, values: int) -> None:
    if used := [each for each in request.results[values:] if each.first_use is not None]:
        emit = _after(request)
        bits = _greatest(emit, used)
        emit.check(_is(emit, bits, "slt", _INFINITY), KIND, _PENDING, bits)


@core_pass
def label_nans(symbols: Symbols) -> None:
    """After `find-nans` and a round of differentiation, makes each NaN derivative name its op.

    A further round relies on the form of the chain rule's products, so those wait for the last one.
    """
    state = symbols.module.attributes
    if core.NAN_SITES not in state:
        return
    calls = CallGraph(symbols)
    labels = _Labels([*cast("ArrayAttr[LocationAttr]", state.pop(core.NAN_SITES))])
    values_given: dict[func.FuncOp, int] = {}
    for function in calls.rules:
        jvp, vjp = calls.rule_functions(function)
        values_given |= {jvp: len(function.function_type.outputs), vjp: 0}
    is_last = not any(
        isinstance(op, core.SweepOp) for f in calls.needed() for op in calls.mentions[f]
    )
    for op in list(walk(symbols.module)):
        if op.name == func.CallOp.name and calls.callee(op) in values_given:
            labels.of_results(op, op.results[values_given[calls.callee(op)] :])
        elif is_last and op.name in core.SCALES:
            labels.of_results(op, op.results)
        elif is_last and isinstance(op, core.MatmulOp) and op.strong:
            labels.of_product(op)
    if is_last:
        labels.report(symbols)
    else:
        state[core.NAN_SITES] = ArrayAttr([*labels.sites])


class _Labels:
    def __init__(self, sites: list[LocationAttr]) -> None:
        self.sites = {site: number for number, site in enumerate(sites)}

    def _label(self, site: LocationAttr, is_nan: bool) -> int:
        """An earlier site has greater bits, so it is the one reported if there are several."""
        number = self.sites.setdefault(site, len(self.sites))
        return _LABEL | (_CODES - 1 - 2 * number - is_nan) << _CODE_SHIFT

    def _is_settled(self, emit: Emitter, bits: SSAValue) -> SSAValue:
        return _either(emit, _is(emit, bits, "slt", _INFINITY), _is(emit, bits, "sge", _LABEL))

    def _labelled(self, emit: Emitter, x: SSAValue) -> SSAValue:
        bits = _bits(emit, x)
        infinite, nan = (emit.constant(self._label(emit.location, k), i64) for k in (False, True))
        label = emit.select(_is(emit, bits, "eq", _INFINITY), infinite, nan)
        label = emit.resize_float(emit.convert(arith.BitcastOp, label, f64), x.type)
        return emit.select(self._is_settled(emit, bits), x, label)

    def of_results(self, op: Operation, results: Values) -> None:
        """An object from a rule may be shared, so it is checked at once, and not changed."""
        for result in results:
            uses, emit = list(result.uses), _after(op)
            if uses and core.is_pointer(result.type):
                bits = _bits(emit, result)
                emit.check(self._is_settled(emit, bits), KIND, _PENDING, bits)
            elif uses:
                labelled = self._labelled(emit, result)
                for use in uses:
                    use.operation.operands[use.index] = labelled

    def of_product(self, op: core.MatmulOp) -> None:
        op.attributes.pop(core.DEFERRED, None)
        emit, target, layout = _after(op), op.target, core.Layout.scalar(op.element_type)

        def label(i: SSAValue, j: SSAValue) -> Values:
            steps = emit.add(emit.mul(i, target.row_stride), emit.mul(j, target.column_stride))
            place = target.object, emit.add(target.offset, steps), layout
            emit.insert(core.StoreOp(self._labelled(emit, emit.value(core.LoadOp(*place))), *place))
            return []

        emit.for_(op.sizes[0], [], lambda i: emit.for_(op.sizes[1], [], lambda j: label(i, j)))

    def report(self, symbols: Symbols) -> None:
        """Complete the pending checks. Bits that are no label are blamed on the check's own op."""
        name = symbols.fresh_name("report_label")
        function = symbols.add(new_function(name, [i64], [], symbols.module.location))
        emit = Emitter(function.body.block)
        for emit.location in self.sites:
            for is_nan, message in enumerate(DERIVATIVE_MESSAGES):
                label = self._label(emit.location, bool(is_nan))
                emit.check(_is(emit, function.args[0], "ne", label), KIND, message)
        emit.return_([])
        for op in list(walk(symbols.module)):
            if isinstance(op, core.CheckOp) and op.message.data == _PENDING:
                _complete(op, function)


def _complete(check: core.CheckOp, report: func.FuncOp) -> None:
    emit, (bits,) = Emitter.before(check), check.values

    def fail() -> Values:
        emit.call(report, [bits])
        for predicate, message in zip(("ne", "sle"), DERIVATIVE_MESSAGES, strict=True):
            emit.check(_is(emit, bits, predicate, _INFINITY), KIND, message)
        return []

    emit.if_(check.condition, tuple, fail)
    erase(check)
