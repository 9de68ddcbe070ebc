"""Lowers derivative requests and rules to leaves, by the law in `dialects/leaves.py`."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    SymbolRefAttr,
    TensorType,
    TupleType,
    UnitAttr,
)
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects import ad, core
from ...dialects.core import Role
from ...dialects.leaves import Leaf, Leaves
from ...dialects.upstream.func import CallOp
from ..support.emitter import Emitter, Values, constant_of, new_function
from ..support.source_view import signature_of
from .core import clone_memory
from .lowering import Lowering, cannot_lower
from .table import to_core


def stop_gradient(
    lowering: Lowering, leaf: Leaf, value: SSAValue, marks: Mapping[str, Attribute] | None = None
) -> SSAValue:
    stopped = not leaf.memory and isinstance(value.owner, ad.StopGradientOp)
    if stopped or not leaf.slot.differentiable or constant_of(value) is not None:
        return value
    stop = lowering.insert(ad.StopGradientOp(value))
    stop.attributes.update(marks if marks and leaf.memory else {})
    return stop.results[0]


@to_core(ad.StopGradientOp)
def lower_stop_gradient(lowering: Lowering, op: ad.StopGradientOp) -> Values:
    pairs = zip(lowering.leaves.of(op.source.type), lowering.lowered(op.source), strict=True)
    return [stop_gradient(lowering, *pair, op.attributes) for pair in pairs]


_SWEEPS = {ad.JvpOp: core.ForwardOp, ad.VjpOp: core.ReverseOp, ad.TraceOp: core.TraceOp}


@to_core(*_SWEEPS)
def lower_sweep(lowering: Lowering, op: ad.JvpOp | ad.VjpOp | ad.TraceOp) -> Values:
    entries = [entry for entry in op.entries if isinstance(entry, int)]
    if op.callee is None or ad.EXPANDED not in op.attributes:
        raise cannot_lower(op)
    signature = signature_of(lowering.symbols.function(op.callee))
    inputs = _Tangent(lowering.leaves, signature.inputs.data, entries)
    outputs = _Tangent(lowering.leaves, signature.outputs.data)
    forward, is_trace = not isinstance(op, ad.VjpOp), isinstance(op, ad.TraceOp)
    given, wanted = (inputs, outputs) if forward else (outputs, inputs)

    arguments, types = lowering.all_lowered(op.arguments), lowering.leaf_types(signature.outputs)
    sweep = _SWEEPS[type(op)](
        op.callee,
        arguments,
        inputs.positions,
        outputs.positions,
        given.values_of(lowering.all_lowered(op.vectors)),
        [*types, *wanted.types, *[core.ref] * is_trace],
    )
    sweep.attributes = {name: each for name, each in op.attributes.items() if name != ad.EXPANDED}
    lowering.insert(sweep)
    results, derivatives = sweep.values[: len(types)], sweep.values[len(types) :]
    joins = [derivatives[-1], lowering.value(core.LengthOp(derivatives[-1]))] if is_trace else []
    return [*results, *wanted.complete(results if forward else arguments, derivatives), *joins]


def lower_rule(leaves: Leaves, op: ad.RuleOp) -> list[Operation]:
    """A `core.rule`, after the functions that adapt the user's two to it, if any are needed."""
    if op.jvp is None or op.vjp is None or ad.EXPANDED not in op.attributes:
        raise cannot_lower(op)
    signature = signature_of(leaves.symbols.function(op.function))
    inputs, outputs = (
        _Tangent(leaves, signature.inputs.data),
        _Tangent(leaves, signature.outputs.data),
    )
    lowered: list[Operation] = []

    def adapt(
        rule: SymbolRefAttr, given: _Tangent, wanted: _Tangent, results: list[Attribute]
    ) -> str:
        name = rule.root_reference.data
        if not (given.has_shape or wanted.has_shape):
            return name
        function = new_function(
            leaves.symbols.fresh_name(f"{name}_on_values"),
            [*inputs.primal_types, *given.types],
            [*results, *wanted.types],
            op.location,
        )
        emit = Emitter(function.body.block, op.location)
        count = len(inputs.primal_types)
        arguments, values = function.args[:count], function.args[count:]
        if given is inputs:
            tangent = inputs.complete(arguments, values)
        elif (tangent := outputs.complete_vectors(emit, values)) is None:
            # The seed has the sizes and tags of the result, which only a call can tell.
            scratch = clone_memory(emit, inputs.primal_leaves, arguments)
            tangent = outputs.complete(
                _call(emit, op.function, scratch, outputs.primal_types), values
            )
        answer = _call(emit, rule, [*arguments, *tangent], [*results, *wanted.tangent_types])
        emit.return_([*answer[: len(results)], *wanted.values_of(answer[len(results) :])])
        lowered.append(function)
        return function.sym_name.data

    jvp, vjp = (
        adapt(op.jvp, inputs, outputs, outputs.primal_types),
        adapt(op.vjp, outputs, inputs, []),
    )
    rule = core.RuleOp(
        op.function.root_reference.data, inputs.positions, outputs.positions, jvp, vjp
    )
    rule.location = op.location
    layouts = [each for type in signature.outputs for each in _flat_layouts(leaves, type)]
    if any(isinstance(each, core.Layout) for each in layouts):
        rule.layouts = ArrayAttr(layouts)
    owners = [k for k, type in enumerate(signature.inputs) for _ in leaves.of(type)]
    stopped = ad.stopped_parameters(op)
    ad.mark_stopped(rule, [position for position, k in enumerate(owners) if k in stopped])
    return [*lowered, rule]


def _flat_layouts(leaves: Leaves, type: Attribute) -> list[Attribute]:
    """For each leaf, its layout if it is always an array of floats, or else `unit`."""
    if isinstance(type, TupleType):
        return [each for part in type.types for each in _flat_layouts(leaves, part)]
    layouts: list[Attribute] = [UnitAttr() for _ in leaves.of(type)]
    if isinstance(type, TensorType) and (layout := leaves.element_layout(type)).has_only_floats:
        layouts[0] = layout
    return layouts


def _call(
    emit: Emitter, callee: SymbolRefAttr, arguments: Values, types: Sequence[Attribute]
) -> Values:
    return emit.insert(CallOp(callee, arguments, types)).results


class _Tangent:
    """How the tangents of the `chosen` ones among some values relate to the leaves of all."""

    def __init__(
        self, leaves: Leaves, types: Sequence[Attribute], chosen: Iterable[int] | None = None
    ) -> None:
        starts = [0, *accumulate(len(leaves.of(type)) for type in types)]
        self._leaves = [
            (position, leaf)
            for each in (range(len(types)) if chosen is None else chosen)
            for position, leaf in enumerate(leaves.of(types[each]), starts[each])
            if leaf.role in (Role.VALUE, Role.SHAPE)
        ]
        self._vector_sizes = {
            start + 1
            for start, type in zip(starts, types, strict=False)
            if isinstance(type, TensorType) and type.get_shape() == (DYNAMIC_INDEX,)
        }
        self.primal_leaves = [leaf for type in types for leaf in leaves.of(type)]
        self.primal_types = [leaf.type for leaf in self.primal_leaves]
        self.tangent_types = [leaf.type for _, leaf in self._leaves]
        self.positions = [position for position, leaf in self._leaves if leaf.role == Role.VALUE]
        self.types = [self.primal_types[position] for position in self.positions]
        self.has_shape = len(self.positions) < len(self._leaves)

    def values_of(self, tangent: Values) -> Values:
        """A tangent's leaves, less its sizes and tags."""
        pairs = zip(self._leaves, tangent, strict=True)
        return [value for (_, leaf), value in pairs if leaf.role == Role.VALUE]

    def complete(self, primal: Values, values: Values) -> Values:
        """The inverse of `values_of`: sizes and tags are the primal's."""
        rest = iter(values)
        return [next(rest) if leaf.role == Role.VALUE else primal[at] for at, leaf in self._leaves]

    def complete_vectors(self, emit: Emitter, values: Values) -> Values | None:
        """As `complete` with no primal, if each size is that of a vector: its object's length."""
        if any(
            leaf.role == Role.SHAPE and at not in self._vector_sizes for at, leaf in self._leaves
        ):
            return None
        rest, tangent = iter(values), list[SSAValue]()
        for _, leaf in self._leaves:
            is_value = leaf.role == Role.VALUE
            tangent.append(next(rest) if is_value else emit.value(core.LengthOp(tangent[-1])))
        return tangent
