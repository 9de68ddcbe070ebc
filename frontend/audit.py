"""Rejects programs that could tell that a cached value is recomputed, or that a view is a copy."""

from collections.abc import Sequence

from ..dialects.reachability import explore
from .tree import Instance, Step, Value
from .types import Array, reachable


def audit(entry: Instance) -> None:
    steps = [step for instance in explore([entry], _callees) for step in instance.body.all_steps()]
    for step in steps:
        if step.op == "observe.cache" and _may_change(step.operands, steps):
            raise step.detail
        if step.op == "observe.copy" and _is_assigned(step.operands, steps):
            raise step.detail


def _callees(instance: Instance) -> list[Instance]:
    called = (step.callee for step in instance.body.all_steps())
    return [*filter(None, called), *instance.rules.values()]


def _may_change(observed: Sequence[Value], steps: Sequence[Step]) -> bool:
    """Whether the program may write anything that is inside the `observed` values."""
    inside = set(reachable(each.type for each in observed))
    dtypes = {type.dtype for type in inside if isinstance(type, Array)}
    stored = {
        operand.root
        for step in steps
        if any(observed[0].type in reachable([result.type]) for result in step.results)
        for operand in step.operands
    }
    for step in steps:
        if step.op in ("set", "list.set", "list.resize", "array.store"):
            target = step.operands[0].root
            type = target.type
            is_alike = type.dtype in dtypes if isinstance(type, Array) else type in inside
            if is_alike and (not target.fresh or target in stored or target is observed[0]):
                return True
    return False


def _is_assigned(records: Sequence[Value], steps: Sequence[Step]) -> bool:
    """Whether the program may assign a field of one of `records`."""
    types = [each.type for each in records]
    return any(step.op == "set" and step.operands[0].type in types for step in steps)
