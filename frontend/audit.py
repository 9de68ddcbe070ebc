"""Rejects programs that could tell that a cached value is recomputed, or that a view is a copy."""

from collections.abc import Sequence

from . import steps
from .tree import Instance, Step, Value
from .types import Array, reachable


def audit(entry: Instance) -> None:
    program = [step for instance in entry.with_callees() for step in instance.body.all_steps()]
    for step in program:
        if isinstance(step, steps.AssumeUnchanged) and _may_change(step.values, program):
            raise step.error
        if isinstance(step, steps.AssumeUnassigned) and _is_assigned(step.values, program):
            raise step.error


def _may_change(observed: Sequence[Value], program: Sequence[Step]) -> bool:
    """Whether the program may write anything that is inside the `observed` values."""
    inside = set(reachable(each.type for each in observed))
    dtypes = {type.dtype for type in inside if isinstance(type, Array)}
    stored = {
        operand.root
        for step in program
        if any(observed[0].type in reachable([result.type]) for result in step.results)
        for operand in step.operands
    }
    for step in program:
        if isinstance(step, steps.Store):
            target = step.target.root
            type = target.type
            is_alike = type.dtype in dtypes if isinstance(type, Array) else type in inside
            if is_alike and (not target.fresh or target in stored or target is observed[0]):
                return True
    return False


def _is_assigned(records: Sequence[Value], program: Sequence[Step]) -> bool:
    """Whether the program may assign a field of one of `records`."""
    types = [each.type for each in records]
    return any(isinstance(step, steps.SetField) and step.target.type in types for step in program)
