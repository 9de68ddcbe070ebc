"""Tells apart floats that are equal but may have different derivatives, as a memo must.

A value's *origin* is a number that is drawn from a counter each time its definition runs. A
parameter has the origin of its argument, which is passed beside it, and adding a constant keeps the
origin. So equal values of one origin have equal derivatives of every order. Constants have the
origin 0, as does everything in a function that no derivative runs.
"""

from collections.abc import Collection, Mapping

from xdsl.ir import Block, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects import core
from ...dialects.reachability import explore
from ...passes.support.emitter import Emitter
from .. import steps
from ..tree import Instance, Step, Value
from ..types import is_differentiable
from .analysis import Uses
from .writer import Writer


def source_of(value: Value) -> Value | None:
    """The earliest value that is known to have the same derivatives, or None for a constant."""
    if value.is_constant or not is_differentiable(value.type):
        return None
    if value.narrowed_from is not None:
        return source_of(value.narrowed_from)
    match value.step:
        case steps.Convert(source) if source_of(source) is None:
            return None
        case steps.Op("arith.addf" | "arith.subf" as name, arguments, ()):
            left, right = map(source_of, arguments)
            if right is None or (left is None and name == "arith.addf"):
                return left or right
    return value


class Origins:
    """Finds which functions draw origins, and which are passed them."""

    def __init__(
        self,
        uses: Mapping[Instance, Uses],
        swept: Collection[Instance],
        fixed: Collection[Instance],
    ) -> None:
        """The `fixed` functions can take no more parameters."""
        self.differentiated = set(explore(swept, Instance.callees))
        self.passed: dict[Instance, list[int]] = {each: [] for each in uses}
        """The positions of the parameters whose origins follow the function's other arguments."""
        open_ = [each for each in uses if each in self.differentiated and each not in fixed]
        has_origins = any(isinstance(s, steps.Origin) for each in open_ for s in uses[each].steps)
        while has_origins and any([self._extend(each, uses[each]) for each in open_]):  # noqa: C419
            pass

    def _extend(self, instance: Instance, uses: Uses) -> bool:
        sources = {source_of(value) for step in uses.steps for value in self._traced(step)}
        known, parameters = self.passed[instance], enumerate(instance.body.parameters)
        self.passed[instance] = [at for at, each in parameters if each in sources]
        return self.passed[instance] != known

    def _traced(self, step: Step) -> list[Value]:
        if isinstance(step, steps.Call):
            return [step.arguments[at] for at in self.passed[step.callee]]
        return [step.value] if isinstance(step, steps.Origin) else []


def draw_origin(w: Writer, value: SSAValue, counter: SSAValue) -> SSAValue:
    """A new origin, drawn where `value` is defined, or where the counter is if that is later."""
    owner = value.owner
    if not isinstance(owner, Block):
        point = InsertPoint.after(owner)
    elif isinstance(counter.owner, Block) or counter.owner.parent is not owner:
        point = InsertPoint.at_start(owner)
    else:
        point = InsertPoint.after(counter.owner)
    with w.at(point):  # The writer's own constants might be placed after this.
        origin = w.add(w.load(counter, []), Emitter.constant(w, 1, core.index))
        w.store(origin, counter, [])
    return origin
