"""The places that name a function, and the types at which they use it."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import SymbolRefAttr, TupleType
from xdsl.ir import Attribute, Operation, SSAValue

from ....dialects import ad, fn
from ....dialects.symbols import Symbols
from ....dialects.types import parts_of
from ....dialects.upstream.func import CallOp
from ...support.emitter import Emitter, Values

Types = Sequence[Attribute]


def callee_of(op: Operation) -> SymbolRefAttr | None:
    """The function that `op` calls, differentiates or turns into a value."""
    if isinstance(op, func.CallOp | fn.CallOp | ad.RequestOp):
        return op.callee
    if isinstance(op, fn.RefOp) and isinstance(op.target, SymbolRefAttr):
        return op.target
    return None


def types_at(op: Operation, callee: func.FuncOp) -> tuple[Types, Types]:
    """The callee's parameter and result types as `op` sees them. A gradient sees no results."""
    match op:
        case fn.RefOp():
            return op.result.type.inputs, op.result.type.outputs
        case ad.JvpOp() | ad.VjpOp():
            # Several results may be spread, or in one tuple.
            first, count = next(iter(op.result_types), None), len(callee.function_type.outputs)
            if isinstance(first, TupleType) and len(first.types) == count > 1:
                return op.arguments.types, parts_of(first)
            return op.arguments.types, op.result_types
        case ad.RequestOp():
            return op.arguments.types, ()
        case _:
            return op.operand_types, op.result_types


def rules_by_function(symbols: Symbols) -> dict[func.FuncOp, ad.RuleOp]:
    rules = (op for op in symbols.module.ops if isinstance(op, ad.RuleOp))
    return {symbols.function(rule.function): rule for rule in rules}


def rule_functions(rule: ad.RuleOp | None, symbols: Symbols) -> dict[str, func.FuncOp]:
    """The functions that a rule gives, by mode."""
    modes = {} if rule is None else {"jvp": rule.jvp, "vjp": rule.vjp}
    return {mode: symbols.function(name) for mode, name in modes.items() if name is not None}


def copy_rule(rule: ad.RuleOp, function: str, modes: dict[str, str]) -> ad.RuleOp:
    """`rule` for a specialisation of its function."""
    copy = rule.clone()
    for key, name in {"function": function, **modes}.items():
        copy.properties[key] = SymbolRefAttr(name)
    return copy


def call(
    emit: Emitter,
    function: func.FuncOp,
    arguments: Values,
    result_types: Types,
    attributes: dict[str, Attribute] | None = None,
) -> Values:
    """A `func.call`, with casts where the two sides spell a type differently."""
    op = CallOp.create(
        operands=respell(emit, arguments, function.function_type.inputs.data),
        result_types=function.function_type.outputs.data,
        properties={"callee": SymbolRefAttr(function.sym_name)},
        attributes=attributes or {},
    )
    return respell(emit, emit.insert(op).results, result_types)


def respell(emit: Emitter, values: Values, types: Types) -> list[SSAValue]:
    return [
        value if value.type is type or value.type == type else emit.value(ad.CastOp(value, type))
        for value, type in zip(values, types, strict=True)
    ]
