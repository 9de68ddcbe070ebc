"""Duplicates closures that unification would merge, where that would forbid a derivative.

In the list `[f, slope_of(f)]`, `f` joins the set of its own derivative, which then seems to
differentiate itself. Wrapping each use as `x -> f(x)` lets the wrapper join the set in its place.
That costs a capture and a call, so it is done only to a module that would otherwise be refused.

Likewise `twice(slope_of, f)` applies one closure at two levels, and its one signature would serve
both. A copy of `twice` that names `slope_of` at each use gives each its own.
"""

from collections.abc import Iterable, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Operation, SSAValue

from ....dialects import ad, fn
from ....dialects.symbols import Symbols
from ....dialects.types import walk_type
from ....dialects.walking import walk
from ...analysis.components import components
from ...support.emitter import Emitter, name_value
from ..monomorphize.uses import rules_by_function
from .flow import applied_closure
from .lifting import BindOp
from .plan import Dispatch, Version

_MAX_COPIES = 1000


def differentiates_itself(versions: Sequence[Version]) -> bool:
    """Whether some function reaches itself through its own `ad` op, by way of a closure."""

    def callees(caller: Version | Dispatch) -> Iterable[Version | Dispatch]:
        return caller.targets if isinstance(caller, Dispatch) else caller.callees.values()

    for cycle in map(set, components(versions, callees)):
        members = [each for each in cycle if isinstance(each, Version)]
        calls = (call for member in members for call in member.callees.items())
        requests = any(isinstance(op, ad.RequestOp) and callee in cycle for op, callee in calls)
        if requests and len(members) < len(cycle):
            return True
    return False


def inline_combinators(symbols: Symbols) -> None:
    """Copy each function that is given a known combinator, naming that at each of its uses."""
    copies: dict[tuple[func.FuncOp, tuple[SymbolRefAttr | None, ...]], func.FuncOp] = {}
    ruled, pending = rules_by_function(symbols), symbols.functions()
    while pending and len(copies) < _MAX_COPIES:
        for call in [op for op in walk(pending.pop()) if isinstance(op, func.CallOp)]:
            callee, known = symbols.function(call.callee), list(map(_combinator, call.operands))
            if not any(known) or callee.is_declaration or callee in ruled:
                continue
            key = callee, tuple(each and each.callee for each in known)
            if key not in copies:
                copies[key] = _with_combinators(symbols, callee, known)
                pending.append(copies[key])
            call.callee = SymbolRefAttr(copies[key].sym_name)


def _combinator(value: SSAValue) -> BindOp | None:
    """What makes `value`, if it is a function of closures that has captured nothing."""
    maker = value.owner
    if not isinstance(maker, BindOp) or maker.captures:
        return None
    parts = walk_type(maker.result.type.signature)
    return maker if any(isinstance(part, fn.ClosureType) for part in parts) else None


def _with_combinators(
    symbols: Symbols, function: func.FuncOp, known: Sequence[BindOp | None]
) -> func.FuncOp:
    copy = function.clone()
    copy.sym_name = StringAttr(symbols.fresh_name(function.sym_name.data))
    for parameter, maker in zip(copy.args, known, strict=True):
        if maker is not None:
            for use in list(parameter.uses):
                use.operation.operands[use.index] = Emitter.before(use.operation).value(
                    maker.clone()
                )
    return symbols.add(copy, after=function)


def separate_uses(function: func.FuncOp) -> None:
    """Wrap in a lambda each use of a closure that has several, unless the use only applies it."""
    ops = list(walk(function))
    parameters = () if function.is_declaration else function.args
    for value in (*parameters, *(result for op in ops for result in op.results)):
        if isinstance(value.type, fn.ClosureType) and value.has_more_than_one_use():
            for use in list(value.uses):
                user = use.operation
                applies = use.index == 0 and applied_closure(user) is value
                # Recursion would pile wrappers up.
                recurses = isinstance(user, func.CallOp) and (
                    user.callee.root_reference == function.sym_name
                )
                if not (applies or recurses):
                    user.operands[use.index] = _wrapped(value, value.type, user)


def _wrapped(closure: SSAValue, type: fn.ClosureType, user: Operation) -> SSAValue:
    emit = Emitter.before(user)
    wrapper = emit.lambda_(type.inputs, lambda *arguments: emit.call_closure(closure, arguments))
    return name_value(wrapper, closure.name_hint)
