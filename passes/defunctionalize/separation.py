"""Keeps apart closures that unification would confuse, where that would cost a derivative.

In the list `[f, slope_of(f)]`, `f` joins the set of its own derivative, which then seems to
differentiate itself. Wrapping each use as `x -> f(x)` lets the wrapper join the set in its place.
That costs a capture and a call, so it is done only to a module that would otherwise be refused.
"""

from collections.abc import Iterable, Sequence

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ...dialects import ad, fn
from ...dialects.verification import walk
from ..components import components
from ..emitter import Emitter, name_value
from .flow import applied_closure
from .plan import Dispatch, Version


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
