"""Float variables: the type variables that a generic function does arithmetic on."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation

from ....diagnostics import CompileError, Note
from ....dialects import ad, core, fn
from ....dialects.differentiable import is_varying_leaf
from ....dialects.numbers import scalar_of
from ....dialects.symbols import Symbols
from ....dialects.traits import Elementwise
from ....dialects.types import is_derived, map_type, parts_of, type_variables
from ....dialects.verification import flaw_of
from ....dialects.walking import symbols_named_by, walk
from ...support.emitter import Emitter
from ...support.structure import replace_keeping_names
from ...support.type_arguments import infer
from . import uses

Floats = dict[str, Operation]
"""A function's float variables, each with an op that needs it to be a float."""


def has_generic_arithmetic(module: ModuleOp) -> bool:
    generic = (op for op in module.ops if isinstance(op, func.FuncOp) and _variables(op))
    return any(map(_own_floats, generic))


def float_variables(
    symbols: Symbols, malformed: Container[Operation] = ()
) -> dict[func.FuncOp, Floats]:
    """A variable is one too if it is the type argument for a float variable of a callee."""
    functions = (each for each in symbols.functions() if each not in malformed)
    floats = {each: _own_floats(each) for each in functions if _variables(each)}
    pending = [(function, name) for function, names in floats.items() for name in names]
    followers: defaultdict[tuple[Operation, str], list[tuple[func.FuncOp, str]]] = defaultdict(list)
    for leader, follower in _links(symbols, floats, malformed) if pending else ():
        followers[leader].append(follower)
    for leader, name in pending:
        for function, variable in followers[leader, name]:
            if variable not in floats[function]:
                floats[function][variable] = floats[leader][name]
                pending.append((function, variable))
    return {function: names for function, names in floats.items() if names}


def require_floats(
    user: Operation, callee: func.FuncOp, floats: Floats, bindings: Mapping[str, Attribute]
) -> None:
    for name, op in floats.items():
        if not is_varying_leaf(found := bindings[name]):
            argument = f"type argument '{name}' of @{callee.sym_name.data}"
            note = Note(op, f"'{op.name}' is applied to it here")
            raise CompileError(user, f"{argument}: expected a float, found {found}", note)


def as_own_tangents(type: Attribute, floats: Floats) -> Attribute:
    """A normal type, with `t` for `tangent<t>` and `derivative<t, u>` where these are floats."""

    def is_float(part: Attribute) -> bool:
        return core.is_float(part) or (isinstance(part, fn.VarType) and part.label.data in floats)

    def simplified(part: Attribute) -> Attribute:
        inner = parts_of(part)
        return inner[0] if is_derived(part) and all(map(is_float, inner)) else part

    return map_type(type, simplified)


def _variables(function: func.FuncOp) -> list[str]:
    return type_variables(function.function_type)


def _own_floats(function: func.FuncOp) -> Floats:
    floats: Floats = {}
    for op in walk(function):
        scalars = map(scalar_of, (*op.operand_types, *op.result_types))
        names = [each.label.data for each in scalars if isinstance(each, fn.VarType)]
        if names and _needs_numbers(op):
            floats = dict.fromkeys(names, op) | floats
    return {name: floats[name] for name in _variables(function) if name in floats}


def _needs_numbers(op: Operation) -> bool:
    if op.dialect_name() in ("arith", "math"):
        return op.name != arith.SelectOp.name
    return op.has_trait(Elementwise, value_if_unregistered=False) and flaw_of(op) is not None


def _links(
    symbols: Symbols, generic: dict[func.FuncOp, Floats], malformed: Container[Operation]
) -> Iterator[tuple[tuple[func.FuncOp, str], tuple[func.FuncOp, str]]]:
    """Pairs of variables, each with its function. If the first is a float, so is the second."""
    for caller in generic:
        for op in (op for op in walk(caller) if op not in malformed):
            callee = symbols.lookup(uses.callee_of(op) or "")
            if isinstance(callee, func.FuncOp) and callee in generic:
                signature, (inputs, outputs) = callee.function_type, uses.types_at(op, callee)
                found = infer(signature.outputs.data, outputs, lambda type: type)
                found |= infer(signature.inputs.data, inputs, lambda type: type)
                for name, type in found.items():
                    if isinstance(type, fn.VarType):
                        yield (callee, name), (caller, type.label.data)
    for rule in (op for op in symbols.module.ops if isinstance(op, ad.RuleOp)):
        named = [*map(symbols.lookup, symbols_named_by(rule))]
        family = [each for each in named if isinstance(each, func.FuncOp) and each in generic]
        for names in zip(*map(_variables, family), strict=False):
            members = list(zip(family, names, strict=True))
            yield from zip(members, [*members[1:], members[0]], strict=True)


def settle_arithmetic(function: func.FuncOp) -> None:
    """Give constants and casts the form that the float types now filled in call for."""
    for op in list(walk(function)):
        types = [*map(scalar_of, (*op.operand_types, *op.result_types))]
        if not all(map(core.is_float, types)):
            continue
        if isinstance(literal := op.properties.get("value"), fn.LiteralAttr):
            source = Emitter.before(op).value(arith.ConstantOp(literal.value))
        elif isinstance(op, arith.ExtFOp | arith.TruncFOp):
            source = op.input
        else:
            continue
        replace_keeping_names(op, [Emitter.before(op).resize_float(source, types[-1])])
