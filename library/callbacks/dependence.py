"""Follows floats that CPython keeps, so that one which comes back does not pass for a constant.

A float can leave in one call back and return in another: as text, in a container such as a data
frame, or in any other state. Each of these *channels* is a float in memory, always zero. A call
back that may keep a float adds to the channel, and one that may give it back is passed the channel.
Activity analysis does the rest.
"""

import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from ...frontend import steps
from ...frontend.callbacks import Method
from ...frontend.classes import is_library
from ...frontend.facts import Channel
from ...frontend.inference.builder import Builder, constant
from ...frontend.references import PerCall, Reference
from ...frontend.registry import PROGRAM_CHECKS
from ...frontend.tree import Block, Counter, Instance, Invocation, Step, Value
from ...frontend.types import FLOAT, STR, Opaque, Static, Type, is_kind, reachable
from .behaviour import Behaviour, is_container, only_inspects, runs_users_code

_BRANCHES = steps.If | steps.Match | steps.Scope

_TEXT, _CONTAINERS, _STATE = [
    Reference(PerCall(is_per_derivative=True), f"kept_in_{form}")
    for form in ("text", "containers", "state")
]


def _fills(channel: Reference) -> Channel:
    return Channel(channel.name, is_filled=True)


def _drains(channel: Reference) -> Channel:
    return Channel(channel.name, is_filled=False)


def _has_floats(types: Iterable[Type]) -> bool:
    return any(is_kind(each, "fc") for each in types)


def _is_stopped(value: Value) -> bool:
    return isinstance(value.step, steps.Op) and value.step.name == "ad.stop_gradient"


def _sources(behaviour: Behaviour, operands: Sequence[Value], given: list[Type]) -> list[Reference]:
    callee, *arguments = operands
    is_look_up = callee.constant in (operator.getitem, Method("get"))
    sources = [_TEXT] if STR in given and not is_look_up else []
    if behaviour is not Behaviour.UNKNOWN:
        return sources
    return [*sources, _CONTAINERS, *([] if only_inspects(callee, arguments) else [_STATE])]


def _targets(
    behaviour: Behaviour, operands: Sequence[Value], made: list[Type], makes_exact_text: bool
) -> list[Reference]:
    targets = [_TEXT] if STR in made and makes_exact_text else []
    held = [*reachable(each.type for each in operands)] if behaviour is Behaviour.UNKNOWN else []
    objects = [each for each in (*held, *made) if isinstance(each, Opaque)]
    own = (each for each in held if not (isinstance(each, Static) and is_library(each.value)))
    if any(map(is_container, objects)) or any(map(runs_users_code, own)):
        targets.append(_CONTAINERS)
    return [*targets, _STATE] if objects or held else targets


class Flow:
    """The ways in which floats may enter and leave one call back."""

    def __init__(
        self,
        b: Builder,
        behaviour: Behaviour,
        operands: Sequence[Value],
        results: Sequence[Type],
        makes_exact_text: bool,
    ) -> None:
        """Text that rounds a float is a step function of it, so only exact text holds one."""
        self._b, facts = b, b.program.facts
        given = [*reachable(each.type for each in operands if not each.is_constant)]
        made = [*reachable(results)]
        sources = _sources(behaviour, operands, given)
        targets = _targets(behaviour, operands, made, makes_exact_text)
        self._targets = [each for each in targets if facts.holds(_drains(each))]
        self.is_followed = _has_floats(made) or bool(self._targets)
        """Whether any float can come out, now or later."""
        for channel in sources if _has_floats(made) or self._targets else ():
            facts.note(_drains(channel))
        self.sources = [each for each in sources if self.is_followed and facts.holds(_fills(each))]
        live = (each.type for each in operands if not (each.is_constant or _is_stopped(each)))
        self._is_direct = _has_floats(reachable(live))
        self.only_recalls = bool(self.sources) and not self._is_direct
        if not (self.sources or self._is_direct):
            targets = self._targets = []
        for channel in targets:
            facts.note(_fills(channel))

    def incoming(self) -> Value:
        total = constant(0.0)
        for channel in self.sources:
            total = self._sum(total, self._b.emit(steps.Recall(self._cell(channel)), FLOAT))
        return total

    def keep(self, dependence: Value) -> None:
        for cell in map(self._cell, self._targets):
            held = self._b.emit(steps.CellLoad(cell), FLOAT)
            self._b.perform(steps.Keep(cell, self._sum(held, dependence), self._is_direct))

    def _cell(self, channel: Reference) -> Value:
        return self._b.emit(steps.Input(channel), Counter(FLOAT))

    def _sum(self, x: Value, y: Value) -> Value:
        return self._b.emit(steps.Op("arith.addf", [x, y]), FLOAT)


def _channel_of(cell: Value) -> Reference:
    assert isinstance(cell.step, steps.Input)
    return cell.step.reference


def _mark_recalls(instances: Iterable[Instance]) -> None:
    """Finds the reads of a channel that can follow a store, which activity analysis cannot."""
    *_, entry = instances  # It is the last to be finished.
    visited: set[tuple[Instance, frozenset[Reference]]] = set()

    @cache
    def stores_of(instance: Instance) -> list[steps.Keep]:
        code = (step for each in instance.with_callees() for step in each.body.all_steps())
        return [step for step in code if isinstance(step, steps.Keep)]

    def stores_in(whole: Step) -> Iterator[steps.Keep]:
        for step in (whole, *(each for body in whole.blocks for each in body.all_steps())):
            yield from stores_of(step.callee) if isinstance(step, Invocation) else ()
            yield from [step] if isinstance(step, steps.Keep) else ()

    def visit(block: Block, filled: set[Reference]) -> None:
        for step in block.flattened():
            if isinstance(step, steps.Recall):
                step.may_be_filled |= _channel_of(step.cell) in filled
            callees = [step.callee] if isinstance(step, Invocation) else []
            for callee in (each for first in callees for each in (first, *first.rules.values())):
                if (key := (callee, frozenset(filled))) not in visited:
                    visited.add(key)
                    visit(callee.body, {*filled})
            # The stores in a loop may come before any of its reads.
            stores = [] if isinstance(step, _BRANCHES) else [*stores_in(step)]
            if filled or any(each.is_direct for each in stores):
                filled.update(_channel_of(each.target) for each in stores)
            for body in step.blocks:
                visit(body, filled)

    if stores_of(entry):
        visit(entry.body, set())


PROGRAM_CHECKS.append(_mark_recalls)
