"""Gives an `ad.rule` both its functions, with spread results and simple types.

A missing function is the transpose of the other, which is linear in its vectors: it is that one's
`ad.vjp` by the vectors, at zero.

If some parameter or result is not simple, the rule moves to a new function in which each such value
is *split* in two: itself, in a box that no derivative enters, and its floats.

    f(x)                    = join(f.split(split(x)))
    f.split(box, floats)    = split(f.body(box.value))

A rule gives no derivative by what a closure has captured. So a value with closures goes in a box
that passes those derivatives on, and `differentiate` refuses a call at which they matter.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, SSAValue

from ....diagnostics import CompileError
from ....dialects import ad, core
from ....dialects.upstream.func import parameter_names
from ...differentiate.zeros import is_dependent
from ...support.emitter import Values
from ..derive_types.checks import parameter_tangents, result_groups
from . import escapes, tangents
from .builder import HIDDEN, Builder
from .kernel_rules import redirect_kernel_rule
from .memory import CallMemory

_Half = Callable[[Values, Values], Values]
"""The body of a jvp or vjp. It takes the arguments and the vectors."""

_Combine = Callable[[Builder, SSAValue, SSAValue], SSAValue]


class Rule:
    """Expands one `ad.rule`."""

    def __init__(self, b: Builder, op: ad.RuleOp) -> None:
        self.b, self.op = b, op
        is_kernel = not b.symbols.function(op.function).function_type.outputs
        self.written = redirect_kernel_rule(b, op) if is_kernel else ()
        self.original = b.symbols.function(op.function)
        signature = self.original.function_type
        self.inputs, self.outputs = signature.inputs.data, signature.outputs.data
        self.by_parameter = parameter_tangents(self.inputs, b.derived)
        self.values, self.by_result = result_groups(self.outputs, b.derived)
        splits = any(map(self._splits, (*self.inputs, *self.outputs)))
        self.function = self._split_function() if splits else self.original

    def expand(self) -> None:
        op, inputs, outputs = self.op, self.by_parameter.types, self.by_result.types
        results = [*self.function.function_type.outputs, *outputs]
        self.jvp = self._half("jvp", op.jvp, inputs, results, self._given_jvp, self._derived_jvp)
        self.vjp = self._half("vjp", op.vjp, outputs, inputs, self._given_vjp, self._derived_vjp)
        jvp = self.jvp if op.jvp is None else self._keeping_zeros("jvp", self.jvp, inputs, outputs)
        vjp = self.vjp if op.vjp is None else self._keeping_zeros("vjp", self.vjp, outputs, inputs)
        op.function, op.jvp, op.vjp = (
            SymbolRefAttr(each.sym_name) for each in (self.function, jvp, vjp)
        )
        op.attributes[ad.EXPANDED] = UnitAttr()
        origins = [k for k, type in enumerate(self.inputs) for _ in self._split_types([type])]
        parameters, given = enumerate(self.function.function_type.inputs), ad.stopped_parameters(op)
        ad.mark_stopped(
            op, [k for k, type in parameters if self._stops(type) or origins[k] in given]
        )

    def _stops(self, type: Attribute) -> bool:
        """Whether no derivative can enter a value, as it can the captures of a closure."""
        return not (self.b.derived.is_differentiable(type) or self.b.holds_closure(type))

    def _half(
        self,
        mode: str,
        symbol: SymbolRefAttr | None,
        vectors: Sequence[Attribute],
        results: Sequence[Attribute],
        given: Callable[[func.FuncOp, Values, Values], Values],
        derived: _Half,
    ) -> func.FuncOp:
        if symbol is None:
            return self._define(mode, vectors, results, derived)
        rule = self.b.symbols.function(symbol)
        signature = rule.function_type
        fits = signature.inputs.data == (*self.function.function_type.inputs, *vectors)
        fits &= signature.outputs.data == tuple(results)
        if fits and all(map(self.b.has_one_shape, results)):
            return rule
        return self._define(mode, vectors, results, lambda *operands: given(rule, *operands))

    def _define(
        self, suffix: str, vectors: Sequence[Attribute], results: Sequence[Attribute], half: _Half
    ) -> func.FuncOp:
        inputs = self.function.function_type.inputs.data
        return self.b.function(
            f"{self.original.sym_name.data}.{suffix}",
            [*inputs, *vectors],
            results,
            lambda *parameters: half(parameters[: len(inputs)], parameters[len(inputs) :]),
            names=parameter_names(self.function),
        )

    def _keeping_zeros(
        self, mode: str, half: func.FuncOp, taken: Sequence[Attribute], given: Sequence[Attribute]
    ) -> func.FuncOp:
        """A rule on floats that keeps structural zeros, even where its partials are not finite."""
        if not all(map(core.is_float, (*taken, *given))):
            return half
        b, zero = self.b, partial(self.b.constant, 0)
        owners = [k for k, type in enumerate(self.inputs) if b.derived.is_differentiable(type)]
        stopped = ad.stopped_parameters(self.op) if mode == "jvp" else ()
        ignored = {position for position, k in enumerate(owners) if k in stopped}

        def body(parameters: Values, vectors: Values) -> Values:
            results = b.call(half, [*parameters, *vectors])
            zeros = [
                b.apply(arith.XOrIOp, is_dependent(b, each), b.boolean(True))
                for position, each in enumerate(vectors)
                if position not in ignored
            ]

            def mended(slope: SSAValue) -> SSAValue:
                # Any other slope stays, for the sake of its own derivative.
                is_nan = b.compare("uno", slope, slope)
                is_stray = reduce(partial(b.apply, arith.AndIOp), zeros, is_nan)
                return b.select(is_stray, zero(slope.type), slope)

            return [*results[: -len(given)], *map(mended, results[-len(given) :])]

        return self._define(f"{mode}.zeros", taken, half.function_type.outputs.data, body)

    def _given_jvp(self, rule: func.FuncOp, parameters: Values, vectors: Values) -> Values:
        b, arguments = self.b, self._arguments(parameters)
        vectors = b.gather([vectors], [self.by_parameter], _vector_types(rule, arguments))
        results = b.call(rule, [*arguments, *vectors])
        values, slopes = b.spread(results, [self.values, self.by_result])
        self._check_shapes(values, slopes, "tangent")
        return [*self._split(values), *slopes]

    def _given_vjp(self, rule: func.FuncOp, parameters: Values, seeds: Values) -> Values:
        b, arguments = self.b, self._arguments(parameters)
        seeds = b.gather([seeds], [self.by_result], _vector_types(rule, arguments))
        (cotangents,) = b.spread(b.call(rule, [*arguments, *seeds]), [self.by_parameter])
        self._check_shapes(parameters, cotangents, "cotangent")
        return cotangents

    def _derived_jvp(self, parameters: Values, vectors: Values) -> Values:
        before = CallMemory(self.b, self.function, parameters).scratch()
        values = self.b.call(self.function, parameters)
        return [*values, *self._transpose(self.vjp, before, values, vectors)]

    def _derived_vjp(self, parameters: Values, seeds: Values) -> Values:
        count = len(self.by_result.types)

        def slopes(arguments: Values, vectors: Values) -> Values:
            return self.b.call(self.jvp, [*arguments, *vectors])[-count:]

        linear = self._define("linear", self.by_parameter.types, self.by_result.types, slopes)
        scratch = CallMemory(self.b, self.function, parameters).scratch()
        return self._transpose(linear, scratch, parameters, seeds)

    def _transpose(
        self, linear: func.FuncOp, parameters: Values, domain: Values, seeds: Values
    ) -> Values:
        """`linear` takes the parameters, then the tangents of `domain`."""
        b = self.b
        zeros = [tangents.zero(b, value) for value in b.differentiable(domain)]
        wrt = range(len(parameters), len(parameters) + len(zeros))
        return b.sweep(ad.VjpOp, linear, [*parameters, *zeros], wrt, seeds)[1]

    def _check_shapes(self, values: Values, vectors: Values, what: str) -> None:
        for value, vector in zip(self.b.differentiable(values), vectors, strict=True):
            tangents.check_shape(self.b, value, vector, f"{what} that the rule returns")

    def _arguments(self, parameters: Values) -> Values:
        """What the user's functions take. Memory in them is a copy."""
        return self._join(parameters, self.inputs, tangents.with_floats)

    def _split_function(self) -> func.FuncOp:
        b, original = self.b, self.original
        name = original.sym_name.data
        body = b.move_body(original)
        split = b.function(
            f"{name}.split",
            self._split_types(self.inputs),
            self._split_types(self.outputs),
            lambda *parameters: self._split(b.call(body, self._unboxed(parameters))),
        )
        with b.at(original.body.block):
            b.return_(self._call_split(split, body, original.args))
        return split

    def _unboxed(self, parameters: Values) -> Values:
        arguments = self._join(parameters, self.inputs, lambda _, value, floats: value)
        for position in self.written:
            _mark_refilled(arguments[position])
        return arguments

    def _call_split(self, split: func.FuncOp, body: func.FuncOp, arguments: Values) -> Values:
        b = self.b

        def ruled() -> Values:
            halves = b.call(split, self._split(arguments))
            results = self._join(halves, self.outputs, _refilled)
            return escapes.refusing_overlap(b, self.original, results)

        if self.written or not any(map(b.shows_memory, self.inputs)):
            return ruled()
        return b.if_(
            escapes.exposes_memory(b, body, arguments),
            lambda: b.call(body, escapes.refusing_exposure(b, self.original, arguments)),
            ruled,
        )

    def _splits(self, type: Attribute) -> bool:
        return self.b.derived.is_differentiable(type) and not self.b.is_simple(type)

    def _box_type(self, type: Attribute) -> Attribute:
        b = self.b
        if not b.holds_closure(type):
            return b.derived.opaque(type)
        if b.shows_memory(type):
            message = "a function with a rule must keep closures and differentiable memrefs apart"
            raise CompileError(self.op, f"{message}, in different parameters and results")
        return b.hidden(type)

    def _split_types(self, types: Sequence[Attribute]) -> list[Attribute]:
        tangent = self.b.derived.tangent
        pairs = ([self._box_type(t), tangent(t)] if self._splits(t) else [t] for t in types)
        return [type for pair in pairs for type in pair]

    def _split(self, values: Values) -> Values:
        b, split = self.b, list[SSAValue]()
        for value in values:
            if not self._splits(value.type):
                split.append(value)
                continue
            floats, type = tangents.floats_of(b, value), self._box_type(value.type)
            if b.holds_closure(value.type):
                held = tangents.with_floats(b, value, b.value(ad.StopGradientOp(floats)))
                split += b.construct(type, HIDDEN, [held]), floats
            else:
                split += b.make(type, [b.value(ad.StopGradientOp(value))]), floats
        return split

    def _join(self, split: Values, types: Sequence[Attribute], combine: _Combine) -> Values:
        """The inverse of `_split`. `combine` takes what a box holds, and the floats."""
        remaining, values = iter(split), list[SSAValue]()
        for type in types:
            value = next(remaining)
            if self._splits(type):
                value = combine(self.b, self._unbox(value), next(remaining))
            values.append(value)
        return values

    def _unbox(self, box: SSAValue) -> SSAValue:
        b = self.b
        if b.symbols.is_closure(box.type):
            return b.switch(b.symbols, box, {HIDDEN: lambda held: [held]})[0]
        return b.value(ad.StopGradientOp(b.get(b.symbols, box, 0)))


def _refilled(b: Builder, unboxed: SSAValue, floats: SSAValue) -> SSAValue:
    """A result, whose memory gets back its own floats, and with them their derivatives."""
    _mark_refilled(unboxed)
    return tangents.overwritten(b, unboxed, floats)


def _mark_refilled(unboxed: SSAValue) -> None:
    if isinstance(unboxed.owner, ad.StopGradientOp):
        unboxed.owner.attributes[ad.REFILLED] = UnitAttr()


def _vector_types(rule: func.FuncOp, arguments: Values) -> Sequence[Attribute]:
    return rule.function_type.inputs.data[len(arguments) :]
