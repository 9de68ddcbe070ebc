"""Checks the operands, results and `wrt` lists of `ad` ops, and the signatures of rules.

Wherever a function has several results, they and their tangents may be spread or in one tuple.
"""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    FunctionType,
    MemRefType,
    SymbolRefAttr,
    TensorType,
    TupleType,
    i64,
)
from xdsl.ir import Attribute, Operation, OpResult

from ....diagnostics import CompileError, Note, did_you_mean
from ....dialects import ad, agg, core, fn
from ....dialects.symbols import Symbols
from ....dialects.types import substitute, type_variables
from ....dialects.upstream.func import parameter_names
from ....dialects.wrt import root_of
from ...support.members import counted
from .derived import DerivedTypes, located
from .paths import Path, resolve_path


class Group(NamedTuple):
    """Consecutive operands or results that belong together."""

    what: str
    types: Sequence[Attribute]
    packs: bool = False
    """Whether one tuple may stand for them all."""

    def is_packed(self, found: Sequence[Attribute], derived: DerivedTypes) -> bool:
        """Whether the types `found` start with this group as a tuple."""
        return self.packs and bool(found) and derived.equal(found[0], agg.tuple_of(self.types))

    def stacked(self, height: int) -> "Group":
        """The group for several sweeps at once."""
        types = [stacked(type, height) for type in self.types]
        return self._replace(what=f"{self.what}, with a leading dimension", types=types)


JOINS = Group("joins", [TensorType(i64, [DYNAMIC_INDEX])])
"""The last result of an `ad.trace`."""


def stacked(type: Attribute, height: int) -> TensorType:
    """The type of `height` values of `type`. A tensor gains a leading dimension."""
    if isinstance(type, TensorType):
        return TensorType(type.element_type, [height, *type.get_shape()])
    return TensorType(type, [height])


def stack_height(op: ad.JvpOp | ad.VjpOp, tangents: Group, derived: DerivedTypes) -> int | None:
    """The leading dimension of a request's vectors, if it has several directions or seeds.

    `tangents` are those of the function's results.
    """
    if isinstance(op, ad.JvpOp):
        single = derived.tangent(request_paths(op, derived)[0].type)
    else:
        single = tangents.types[0]
    candidates = [derived.spelling(type) for type in op.vectors.types[:1]]
    if isinstance(op, ad.VjpOp) and tangents.packs:
        candidates += [m for t in candidates if isinstance(t, TupleType) for m in t.types.data[:1]]
    for type in candidates:
        shape = type.get_shape() if isinstance(type, TensorType) else ()
        if shape and derived.equal(type, stacked(derived.spelling(single), shape[0])):
            return shape[0]
    return None


def result_type(outputs: Sequence[Attribute]) -> Attribute:
    """What a function counts as returning."""
    return outputs[0] if len(outputs) == 1 else agg.tuple_of(outputs)


def result_groups(outputs: Sequence[Attribute], derived: DerivedTypes) -> tuple[Group, Group]:
    """A function's results, and the tangents of those that are differentiable."""
    several = len(outputs) > 1
    tangents = [derived.tangent(each) for each in outputs if derived.is_differentiable(each)]
    return Group("result", outputs, several), Group("tangent of the result", tangents, several)


def holds_float_memory(type: Attribute, derived: DerivedTypes) -> bool:
    """Whether some differentiable leaf of `type` is in a memref."""
    return any(isinstance(part, MemRefType) for part in derived.differentiable_parts(type))


def parameter_tangents(inputs: Sequence[Attribute], derived: DerivedTypes) -> Group:
    """One tangent per differentiable parameter, as in a rule."""
    tangents = [derived.tangent(each) for each in inputs if derived.is_differentiable(each)]
    return Group("tangent of a parameter", tangents, len(inputs) > 1)


def callee_names(op: ad.RequestOp, symbols: Symbols) -> list[str | None]:
    """The names of the callee's parameters, as far as they are known before `defunctionalize`."""
    target: Attribute | None = op.callee
    if isinstance(op.closure, OpResult):
        source = op.closure.op
        if isinstance(source, fn.LambdaOp):
            return source.parameter_names
        target = source.target if isinstance(source, fn.RefOp) else None
    callee = symbols.lookup(target) if isinstance(target, SymbolRefAttr) else None
    if isinstance(callee, func.FuncOp):
        return parameter_names(callee)
    return [None] * len(op.arguments)


def awaits_names(op: ad.RequestOp, symbols: Symbols) -> bool:
    """Whether `op` names a parameter of a closure that only `defunctionalize` can trace."""
    untraced = op.closure is not None and not any(callee_names(op, symbols))
    return untraced and any(isinstance(root_of(entry), str) for entry in op.entries)


def request_paths(op: ad.RequestOp, derived: DerivedTypes) -> list[Path]:
    names = callee_names(op, derived.symbols)
    with located(op):
        return [resolve_path(entry, op.arguments.types, names, derived) for entry in op.entries]


def check_derivative_op(
    op: Operation, derived: DerivedTypes, signature: FunctionType | None = None
) -> None:
    """Raise a `CompileError` if `op` is an ill-typed `ad` op.

    A request on a generic function is checked only given that function's `signature`, with its
    type arguments filled in.
    """
    with located(op):
        match op:
            case ad.RequestOp():
                signature = signature or _known_signature(op, derived.symbols)
                if signature is not None:
                    _check_request(op, signature, derived)
            case ad.RuleOp():
                _check_rule(op, derived)
            case ad.DeclareOp():
                derived.normal(op.type)
            case ad.CastOp() if not derived.equal(op.source.type, op.result.type):
                message = f"cannot cast {op.source.type} to {op.result.type}: they are not equal"
                raise CompileError(op, message)
            case ad.ZeroOp():
                tangent = Group("tangent", [derived.tangent(op.primal.type)])
                _expect(op, "result", op.result_types, [tangent], derived)
            case ad.MoveOp():
                _check_move(op, derived)
            case ad.StopGradientOp():
                _expect(op, "result", op.result_types, [Group("value", op.operand_types)], derived)
            case _:
                pass


def _known_signature(op: ad.RequestOp, symbols: Symbols) -> FunctionType | None:
    if op.closure is not None:
        if not isinstance(op.closure.type, fn.ClosureType):
            raise CompileError(op, f"expected a closure to differentiate, found {op.closure.type}")
        return op.closure.type.signature
    assert op.callee is not None
    signature = _function(op, op.callee, symbols).function_type
    return None if type_variables(signature) else signature


def _check_request(op: ad.RequestOp, signature: FunctionType, derived: DerivedTypes) -> None:
    inputs, outputs = signature.inputs.data, signature.outputs.data
    _expect(op, "argument", op.arguments.types, [Group("parameter", inputs)], derived)
    if awaits_names(op, derived.symbols):
        return
    request_paths(op, derived)
    if not outputs and any(_may_hold_memory(type, derived) for type in inputs):
        return  # A kernel's outputs are not known before `expand-requests`.
    if not derived.is_differentiable(result := result_type(outputs)):
        with_floats = "only a result with a float outside its closures and 'nodiff' fields can be"
        message = f"cannot differentiate a function that returns {result}: {with_floats}"
        raise CompileError(op, message)
    check_derivatives_of(op, outputs, *result_groups(outputs, derived), derived)


def _may_hold_memory(type: Attribute, derived: DerivedTypes) -> bool:
    return bool(type_variables(type)) or holds_float_memory(type, derived)


def check_derivatives_of(
    op: ad.RequestOp,
    outputs: Sequence[Attribute],
    values: Group,
    tangents: Group,
    derived: DerivedTypes,
    *notes: Note,
) -> None:
    """Check the vectors and results of a request that differentiates these `outputs`."""
    paths, result = request_paths(op, derived), result_type(outputs)
    if isinstance(op, ad.TraceOp):
        labels = [Group(f"labels of '{p.text}'", [derived.tangent(p.type)]) for p in paths]
        _expect(op, "label", op.vectors.types, labels, derived, *notes)
        _expect(op, "result", op.result_types, [values, tangents, JOINS], derived, *notes)
    elif isinstance(op, ad.JvpOp | ad.VjpOp):
        by_entry = [Group(f"tangent of '{p.text}'", [derived.tangent(p.type)]) for p in paths]
        if (height := stack_height(op, tangents, derived)) is not None:
            by_entry, tangents = [g.stacked(height) for g in by_entry], tangents.stacked(height)
        given, taken = (
            (by_entry, [tangents]) if isinstance(op, ad.JvpOp) else ([tangents], by_entry)
        )
        noun = "direction" if isinstance(op, ad.JvpOp) else "seed"
        _expect(op, noun, op.vectors.types, given, derived, *notes)
        _expect(op, "result", op.result_types, [values, *taken], derived, *notes)
    else:
        wholes = [
            Group(f"derivative by '{p.text}'", [derived.derivative(result, p.type)]) for p in paths
        ]
        _expect(op, "result", op.result_types, wholes, derived, *notes)


def _check_move(op: ad.MoveOp, derived: DerivedTypes) -> None:
    primal, direction = op.primal.type, op.direction.type
    widths = derived.widths(direction)
    is_gradient = len(widths) == 1 and any(
        core.is_float(width) and derived.equal(direction, ad.DerivativeType(width, primal))
        for width in widths
    )
    if not is_gradient:
        _expect(
            op, "direction", [direction], [Group("tangent", [derived.tangent(primal)])], derived
        )
    if not core.is_float(op.scale.type):
        raise CompileError(op, f"the scale must be a float, found {op.scale.type}")
    _expect(op, "result", op.result_types, [Group("value", [primal])], derived)


def _check_rule(op: ad.RuleOp, derived: DerivedTypes) -> None:
    function = _function(op, op.function, derived.symbols)
    inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
    if not outputs and any(_may_hold_memory(type, derived) for type in inputs):
        for symbol in filter(None, (op.jvp, op.vjp)):
            _function(op, symbol, derived.symbols)
        return  # A kernel's outputs are not known before `expand-requests`.
    for side in (inputs, outputs):
        derived.require_differentiable(result_type(side))
    check_rule_of(op, *result_groups(outputs, derived), derived)


def check_rule_of(op: ad.RuleOp, values: Group, tangents: Group, derived: DerivedTypes) -> None:
    """Check the functions of a rule, whose `jvp` must give `values` and `tangents`."""
    function = _function(op, op.function, derived.symbols)
    inputs = function.function_type.inputs.data
    arguments, by_parameter = Group("parameter", inputs), parameter_tangents(inputs, derived)
    for mode, symbol, takes, gives in (
        ("jvp", op.jvp, [arguments, by_parameter], [values, tangents]),
        ("vjp", op.vjp, [arguments, tangents], [by_parameter]),
    ):
        if symbol is not None:
            rule = _function(op, symbol, derived.symbols)
            found = _with_variables_of(function.function_type, rule.function_type)
            note = Note(rule, f"{symbol} is declared here")
            _expect(op, f"{mode} parameter", found.inputs.data, takes, derived, note)
            _expect(op, f"{mode} result", found.outputs.data, gives, derived, note)


def _with_variables_of(model: FunctionType, signature: FunctionType) -> FunctionType:
    """`signature`, with its type variables named in turn as those of `model` are."""
    variables = map(fn.VarType, type_variables(model))
    renamed = substitute(signature, dict(zip(type_variables(signature), variables, strict=False)))
    assert isinstance(renamed, FunctionType)
    return renamed


def _function(op: Operation, symbol: SymbolRefAttr, symbols: Symbols) -> func.FuncOp:
    function = symbols.lookup(symbol)
    if not isinstance(function, func.FuncOp):
        names = (each.sym_name.data for each in symbols.functions())
        hint = did_you_mean(symbol.root_reference.data, names)
        raise CompileError(op, f"there is no function {symbol}{hint}")
    return function


def _expect(
    op: Operation,
    noun: str,
    found: Sequence[Attribute],
    groups: Sequence[Group],
    derived: DerivedTypes,
    *notes: Note,
) -> None:
    expected: list[tuple[str, Attribute]] = []
    for group in groups:
        packed = group.is_packed(found[len(expected) :], derived)
        expected += [
            (group.what, t) for t in ([agg.tuple_of(group.types)] if packed else group.types)
        ]
    if len(found) != len(expected):
        listed = ", ".join(str(derived.spelling(type)) for _, type in expected)
        count = counted(len(expected), noun)
        raise CompileError(op, f"{op.name} needs {count} ({listed}), found {len(found)}", *notes)
    for position, (type, (what, wanted)) in enumerate(zip(found, expected, strict=True)):
        if not derived.equal(type, wanted):
            subject = f"the {noun}" if len(found) == 1 else f"{noun} {position}"
            spelt = derived.spelling(wanted)
            message = f"{subject} of {op.name} must be {spelt} (the {what}), found {type}"
            raise CompileError(op, message, *notes)
