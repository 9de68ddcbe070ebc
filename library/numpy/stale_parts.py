"""Refuses to read `.real` or `.imag` of an array that has been written since.

NumPy gives views of them. Compiled code gives read-only copies, which would miss such a write.
"""

from collections.abc import Iterable

from ...diagnostics import CompileError, Note
from ...frontend import steps
from ...frontend.registry import PROGRAM_CHECKS
from ...frontend.tree import Block, Instance, Step, Value
from ...frontend.types import Array, Type, reachable
from . import shapes

_STALE = (
    "this reads '.real' or '.imag' of an array that may have changed since; "
    "take it again after the write, or keep a .copy() of it"
)


def _refuse_stale_parts(instances: Iterable[Instance]) -> None:
    for instance in instances:
        if any(map(_writes_complex, instance.body.all_steps())):
            _Scan(instance.body).visit(instance.body)


PROGRAM_CHECKS.append(_refuse_stale_parts)


def _is_complex(type: Type) -> bool:
    return isinstance(type, Array) and type.dtype.kind == "c"


def _writes_complex(step: Step) -> bool:
    if isinstance(step, steps.Call):
        return any(_is_complex(write.type) for write in step.callee.effects)
    return isinstance(step, steps.ArrayStore) and _is_complex(step.target.type)


def _source_of(part: Value) -> Value | None:
    """The complex array that `part` was copied from, if this function did that."""
    made = part.root.step
    if not isinstance(made, steps.ArrayCompute):
        return None
    source = made.inputs[0]
    return source if _is_complex(source.type) else None


class _Scan:
    """Finds reads of stale parts. It goes through a function in order, and twice through a loop."""

    def __init__(self, body: Block) -> None:
        self._same: dict[Value, Value] = {}
        for step in reversed([*body.all_steps()]):  # Inner loops come first.
            if isinstance(step, steps.Loop):
                self._follow_updates(step)
        self._born: dict[Value, int] = {}
        self._clock = 0
        self._parts: dict[Value, Step | None] = {}
        """The values that hold a part, each with a write that it has missed."""

    def visit(self, block: Block, repeats: bool = True) -> None:
        self._define(block.parameters)
        for step in block.steps:
            for write in filter(None, map(self._parts.get, step.operands)):
                raise CompileError(step.position, _STALE, Note(write.position, "written here"))
            if _writes_complex(step):
                self._parts |= {part: step for part in self._parts if self._misses(part, step)}
            for inner in step.blocks:
                if isinstance(step, steps.Loop | steps.Vmap) and repeats:
                    self.visit(inner, repeats=False)
                self.visit(inner, repeats)
            self._define(step.results)

    def _follow_updates(self, loop: steps.Loop) -> None:
        """An array that a loop only updates in place is still the one that it was given."""
        code = loop.body.all_steps()
        jumps = [each for each in code if isinstance(each, steps.Jump) and each.label is loop.label]
        for at, (carried, first) in enumerate(
            zip(loop.body.parameters[1:], loop.initial, strict=True)
        ):
            if all(carried in self._history(each.operands[at]) for each in jumps):
                self._same |= dict.fromkeys([carried, *loop.results[at : at + 1]], first)

    def _history(self, array: Value) -> list[Value]:
        return [array, *(self._history(self._same[array]) if array in self._same else ())]

    def _define(self, values: Iterable[Value]) -> None:
        for value in values:
            self._born[value] = self._clock = self._clock + 1
            if any(isinstance(t, Array) and t.is_part for t in reachable([value.type])):
                self._parts[value] = None

    def _misses(self, part: Value, write: Step) -> bool:
        source = _source_of(part)
        targets = [write.target] if isinstance(write, steps.ArrayStore) else write.operands
        return any(
            _may_reach(target, source) and not self._is_newer(target, part) for target in targets
        )

    def _is_newer(self, target: Value, part: Value) -> bool:
        first = self._history(target.root)[-1]
        is_fresh = target.fresh or first.fresh
        return is_fresh and self._born.get(first.root, 0) > self._born[part]


def _may_reach(target: Value, source: Value | None) -> bool:
    if _is_complex(target.type):
        return source is None or shapes.may_overlap(target, source)
    return any(map(_is_complex, reachable([target.type])))
