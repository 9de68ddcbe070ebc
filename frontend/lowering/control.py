"""Turns jumps into structured control flow.

A region that may leave for several labels yields a code that says which, and that label's values.
The code after it tests the code, and either goes on or passes the jump outward. Most regions have
one way out, and yield just its values.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from xdsl.dialects import scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, SSAValue

from ...dialects import core
from ...passes.support.emitter import Values, name_value
from .. import steps
from ..references import ORIGIN_COUNTER, Reference
from ..tree import Block, Instance, Label, Step, Value
from ..types import Union
from .analysis import Uses
from .declarations import Declarations
from .origins import draw_origin, source_of
from .writer import Writer

Lowered = SSAValue | Values | None
Lowerings = Mapping[type[Step], Callable[["FunctionLowering", Any], Lowered]]
"""How to write each kind of step that is not control flow."""


class Exits:
    """How a region yields a jump to one of `labels`. Labels share slots of the same type."""

    def __init__(self, writer: Writer, labels: Sequence[Label]) -> None:
        self._writer = writer
        self.labels = labels
        self.types: list[Attribute] = [core.index] if len(labels) > 1 else []
        self._slots: dict[Label, list[int]] = {}
        first = len(self.types)
        for label in labels:
            taken = self._slots[label] = []
            for type in map(writer.types.of, label.types):
                free = (
                    i
                    for i in range(first, len(self.types))
                    if self.types[i] == type and i not in taken
                )
                taken.append(next(free, len(self.types)))
                if taken[-1] == len(self.types):
                    self.types.append(type)

    def pack(self, label: Label | None, values: Values = ()) -> Values:
        """What a region yields to jump to `label` or, with no label, after it has failed."""
        given = dict(zip(self._slots[label], values, strict=True)) if label else {}
        if label and len(self.labels) > 1:
            given[0] = self._writer.index(self.labels.index(label))
        return [given.get(i) or self._writer.placeholder(type) for i, type in enumerate(self.types)]

    def unpack(self, label: Label, packed: Values) -> Values:
        return [packed[slot] for slot in self._slots[label]]

    def is_for(self, label: Label, packed: Values) -> SSAValue:
        if len(self.labels) == 1:
            return self._writer.boolean(True)
        return self._writer.compare("eq", packed[0], self._writer.index(self.labels.index(label)))


class _Forward(NamedTuple):
    parameters: Sequence[Value]
    rest: list[Step]
    targets: list[Label]
    """Where `rest` may end up."""


class FunctionLowering:
    def __init__(self, module: Declarations, writer: Writer, uses: Uses, table: Lowerings) -> None:
        self._table = table
        self.module = module
        self.writer = writer
        self.uses = uses
        self.inputs: dict[Reference, SSAValue] = {}
        self.origins: dict[SSAValue, SSAValue] | None = None
        """The origins that are known so far, or None if no derivative runs this function."""
        self._values: dict[Value, SSAValue] = {}
        self._forwarded: dict[Label, _Forward] = {}
        """The scopes followed by so little that it is repeated at each jump to them."""

    def __getitem__(self, value: Value) -> SSAValue:
        return (
            self.writer.literal(value.constant, value.type)
            if value.is_constant
            else self._values[value]
        )

    def all(self, values: Sequence[Value]) -> Values:
        return [self[value] for value in values]

    def arguments(self, callee: Instance, given: Sequence[Value]) -> Values:
        """What to pass to `callee`: `given`, and the outer values that it reads."""
        return self.module.arguments(self.writer, self.inputs, callee, self.all(given))

    def check(self, step: steps.Check, condition: SSAValue) -> None:
        if step.refusal is not None:
            raise step.refusal
        self.writer.check(condition, step.kind, step.message, *self.all(step.values))

    def origin_of(self, value: Value) -> SSAValue:
        if self.origins is None or (source := source_of(value)) is None:
            return self.writer.index(0)
        if (word := self[source]) not in self.origins:
            self.origins[word] = draw_origin(self.writer, word, self.inputs[ORIGIN_COUNTER])
        return self.origins[word]

    def bind(self, values: Sequence[Value], lowered: Values) -> None:
        for value, each in zip(values, lowered, strict=True):
            self._values[value] = name_value(each, value.name)

    def body(self, block: Block, exit: Label, arguments: Values) -> Values:
        """Write a block whose only way out is `exit`."""
        self.bind(block.parameters, arguments)
        return self._run(block.steps, Exits(self.writer, [exit]))

    def _run(self, code: list[Step], exits: Exits) -> Values:
        for position, step in enumerate(code):
            self.writer.location = self.module.location(step.position)
            match step:
                case steps.Jump():
                    return self._jump(step.label, self.all(step.values), exits)
                case steps.Unreachable():
                    break
                case steps.If():
                    return self._if(step, exits)
                case steps.Match():
                    return self._match(step, exits)
                case steps.Scope():
                    if (packed := self._scope(step, code[position + 1 :], exits)) is not None:
                        return packed
                case steps.Loop():
                    if (packed := self._loop(step, code[position + 1 :], exits)) is not None:
                        return packed
                case _ if (results := self._table[type(step)](self, step)) is not None:
                    self.bind(step.results, [results] if isinstance(results, SSAValue) else results)
        return exits.pack(None)

    def _jump(self, label: Label, values: Values, exits: Exits) -> Values:
        if label not in self._forwarded:
            return exits.pack(label, values)
        self.bind(self._forwarded[label].parameters, values)
        return self._run(self._forwarded[label].rest, exits)

    def _forward(self, scope: steps.Scope, rest: list[Step]) -> None:
        """Thread the jumps to `scope`, or each `elif` would pass all those before it."""
        if isinstance(first := rest[0], steps.Jump):
            onward = self._forwarded.get(first.label)
            if onward is not None and isinstance(second := onward.rest[0], steps.Jump):
                given = dict(zip(onward.parameters, first.values, strict=True))
                rest = [steps.Jump(second.label, [given.get(each, each) for each in second.values])]
                rest[0].position = second.position
        targets = self._targets(self.uses.exits_of(rest))
        self._forwarded[scope.label] = _Forward(scope.results, rest, targets)

    def _targets(self, labels: Sequence[Label]) -> list[Label]:
        """Where jumps to `labels` end up, once those that are forwarded have been."""
        found: dict[Label, None] = {}
        for label in labels:
            onward = self._forwarded.get(label)
            found.update(dict.fromkeys(onward.targets if onward else [label]))
        return list(found)

    def _if(self, step: steps.If, exits: Exits) -> Values:
        w, condition = self.writer, self[step.condition]
        for truth, (fails, other) in ((True, step.blocks), (False, step.blocks[::-1])):
            if self._targets(self.uses.exits(fails)):
                continue
            # An arm that only raises is a guard, and the other need not be nested.
            first = fails.steps[0]
            if isinstance(first, steps.Check) and first.condition.constant is False:
                w.location = self.module.location(first.position)
                passes = w.compare("eq", condition, w.boolean(False)) if truth else condition
                self.check(first, passes)
            else:
                arms = (partial(self._run, fails.steps, Exits(w, [])), tuple)
                w.if_(condition, *(arms if truth else arms[::-1]))
            return self._run(other.steps, exits)
        return w.if_(condition, *(partial(self._run, block.steps, exits) for block in step.blocks))

    def _match(self, step: steps.Match, exits: Exits) -> Values:
        subject = step.subject
        assert isinstance(subject.type, Union)
        binds = [
            any(self.uses.is_used(p) and not p.is_constant for p in b.parameters) for b in step.arms
        ]

        def arm(position: int, *bound: SSAValue) -> Values:
            self.bind(step.arms[position].parameters[: len(bound)], bound)
            return self._run(step.arms[position].steps, exits)

        return self.writer.match(self[subject], subject.type, step.groups, arm, binds)

    def _scope(self, step: steps.Scope, rest: list[Step], exits: Exits) -> Values | None:
        """Give what the enclosing region yields, or None if `rest` is still to be written."""
        label, block = step.label, step.body
        if [*map(type, rest[:3])] in ([steps.Jump], [steps.Check, steps.Unreachable]):
            self._forward(step, rest)
            return self._run(block.steps, exits)
        inner = Exits(self.writer, self._targets([label, *self.uses.exits(block)]))
        return self._continue(step, label, inner, self._run(block.steps, inner), rest, exits)

    def _continue(
        self,
        step: steps.Scope | steps.Loop,
        own: Label | None,
        inner: Exits,
        packed: Values,
        rest: list[Step],
        exits: Exits,
    ) -> Values | None:
        if own is not None:
            self.bind(step.results, inner.unpack(own, packed))
            if len(inner.labels) == 1:
                return None

        def go(labels: Sequence[Label]) -> Values:
            if not labels:
                return exits.pack(None)
            if len(labels) > 1:
                return self.writer.if_(
                    inner.is_for(labels[0], packed),
                    partial(go, labels[:1]),
                    partial(go, labels[1:]),
                )
            if labels[0] is own:
                return self._run(rest, exits)
            return exits.pack(labels[0], inner.unpack(labels[0], packed))

        return go([label for label in inner.labels if label is own or label is not step.label])

    def _loop(self, step: steps.Loop, rest: list[Step], exits: Exits) -> Values | None:
        w, label, block = self.writer, step.label, step.body
        count = None if step.count is None else self[step.count]
        initial = self.all(step.initial)
        labels = self._targets([label, *self.uses.exits(block)])
        if count is not None and labels == [label]:
            body = w.region(
                [core.index, *(each.type for each in initial)],
                lambda *values: self.body(block, label, values),
            )
            loop = scf.ForOp.create(
                operands=[w.index(0), count, w.index(1), *initial],
                result_types=[each.type for each in initial],
                regions=[body],
                attributes=dict.fromkeys(label.attributes, UnitAttr()),
            )
            self.bind(step.results, w.insert(loop).results)
            return None
        done = None if count is None else Label(label.types)
        inner = Exits(w, [*labels, done] if done else labels)
        counters = [w.index(0)] if done or self.uses.is_used(block.parameters[0]) else []

        def turn(*state: SSAValue) -> Values:
            counter, carried = state[: len(counters)], inner.unpack(label, state[len(counters) :])
            self.bind(block.parameters[1 - len(counters) :], [*counter, *carried])
            run = partial(self._run, block.steps, inner)
            packed = (
                run()
                if count is None
                else w.if_(
                    w.compare("slt", counter[0], count), run, lambda: inner.pack(done, carried)
                )
            )
            return [
                inner.is_for(label, packed),
                *(w.add(each, w.index(1)) for each in counter),
                *packed,
            ]

        packed = w.do_while([*counters, *inner.pack(label, initial)], turn)[len(counters) :]
        return self._continue(step, done, inner, packed, rest, exits)
