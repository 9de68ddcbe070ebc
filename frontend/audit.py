"""Refuses a finished typed tree if it could observe a liberty that inference took.

A number that was converted to share a place with others is followed through the whole program. It
is traced exactly while it is alone, and by the type of its container once it is inside one.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..dialects.reachability import explore
from .tree import Instance, Step, Value
from .types import Array, Scalar, reachable

_KEEPS_INTEGERS = frozenset(
    [
        "arith.addf",
        "arith.subf",
        "arith.mulf",
        "arith.negf",
        "arith.remf",
        "math.absf",
        "math.powf",
        "math.floor",
    ]
)
_WRITES = ("set", "list.set", "buffer.set")


def audit(entry: Instance, is_mixed: bool) -> None:
    """If `is_mixed`, any float from outside may stand for an int."""
    steps = [step for instance in explore([entry], _callees) for step in instance.body.all_steps()]
    outer = [*entry.body.parameters, *(step.results[0] for step in steps if step.op == "input")]
    lost = _LostClasses(steps, outer if is_mixed else [])
    for step in steps:
        if step.op == "observe.class" and lost.are_told_apart(step.operands[0], step.detail[0]):
            raise step.detail[1]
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


def _without_unread(steps: Sequence[Step]) -> Sequence[Step]:
    """A display that only an array is made from, as in `np.array([0, x])`, is never read."""
    uses = Counter(operand for step in steps for operand in step.operands)
    kept: list[Step] = []
    for step in reversed(steps):
        if step.op in ("list.of_items", "make") and not any(uses[each] for each in step.results):
            uses.subtract(step.operands)
        else:
            kept.append(step)
    return kept


def _place(value: Value) -> Hashable:
    return value if isinstance(value.type, Scalar) else value.type


class _LostClasses:
    def __init__(self, steps: Sequence[Step], mixed: Sequence[Value]) -> None:
        self._flows: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        self._lost: defaultdict[Hashable, set[type]] = defaultdict(set)
        pending: list[tuple[Hashable, type]] = [(_place(each), int) for each in mixed]
        for step in _without_unread(steps):
            self._connect(step)
            pending += [(each, each.lost_class) for each in step.operands if each.lost_class]
        while pending:
            place, cls = pending.pop()
            if cls not in self._lost[place] and _may_hold(place, cls):
                self._lost[place].add(cls)
                pending += [(each, cls) for each in self._flows[place]]

    def are_told_apart(self, value: Value, classes: Any) -> bool:
        held = [member.python_class for member in value.members if isinstance(member, Scalar)]
        return any(
            lost is not cls
            and (classes is None or issubclass(lost, classes) != issubclass(cls, classes))
            for lost in self._lost[_place(value)]
            for cls in held
        )

    def _connect(self, step: Step) -> None:
        sources = list(map(_place, step.operands))
        results = list(map(_place, step.results))
        match step.op:
            case "jump":
                self._pair(sources, [(step.detail, k) for k in range(len(sources))])
            case "scope" | "loop":
                slots = [(step.detail, k) for k in range(len(results))]
                self._pair(sources[1:], slots)
                self._pair(slots, results)
                self._pair(slots, list(map(_place, step.blocks[0].parameters[1:])))
            case "call" | "request":
                callee = step.callee
                assert callee is not None
                self._pair(sources, list(map(_place, callee.body.parameters)))
                self._pair([(callee.exit, 0)], results)
            case "match":
                self._flows[sources[0]] += [_place(p) for b in step.blocks for p in b.parameters]
            case "op" if step.detail != "arith.select" and not _keeps_integers(step):
                pass
            case op if not op.startswith("array.") and op not in ("compare", "convert"):
                for source in sources:
                    self._flows[source] += sources[:1] if op in _WRITES else results

    def _pair(self, sources: Sequence[Hashable], targets: Sequence[Hashable]) -> None:
        for source, target in zip(sources, targets, strict=False):
            self._flows[source].append(target)


def _keeps_integers(step: Step) -> bool:
    has_fraction = any(each.is_constant and each.constant % 1 > 0 for each in step.operands)
    return step.detail in _KEEPS_INTEGERS and not has_fraction


def _may_hold(place: Hashable, cls: type) -> bool:
    """An int that is read from a container, such as its length, does not stand for a float."""
    if not (isinstance(place, Value) and isinstance(place.type, Scalar)):
        return True
    return cls is not place.type.python_class and np.can_cast(cls, place.type.dtype, "same_kind")
