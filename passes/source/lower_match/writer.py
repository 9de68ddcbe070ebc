"""Writes a match's decisions as structured control flow.

Where nothing is shared, the decisions nest and each arm's body moves to its leaf. Otherwise the
stages follow one another. Each gives a *label*, which names the stage or arm to run next, and
fills the *slots* that this will read; the other slots get placeholders:

    %label, %x = adt.switch ... { ... yield 1, %field ... yield 2, %placeholder ... }
    %label, %x = scf.if %label == 2 { the shared tree } else { yield %label, %x }
    %result = scf.index_switch %label case 0 { arm 0 } default { arm 1, using %x }
"""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.rewriter import Rewriter

from ....diagnostics import Fault
from ....dialects import ad, adt, agg, core
from ...support.emitter import Emitter, Values, name_value, terminator_of
from .clauses import Occurrence
from .decisions import Decider, Decision, Guard, Leaf, Miss, Switch
from .literals import LiteralSwitcher
from .matrix import Splitter
from .misses import Findings, miss_message, named_misses
from .stages import SharedGuard, Stage, Stages


class _Path(NamedTuple):
    """What is at hand at one place in a tree."""

    values: Mapping[Hashable, SSAValue]
    """By slot. The slot of a constructor's field is its occurrence."""
    heads: Findings


class TreeWriter:
    """Writes decisions that share nothing. `spelling` gives a type as the module can write it."""

    def __init__(
        self,
        splitter: Splitter,
        decider: Decider,
        literals: LiteralSwitcher,
        spelling: Callable[[Attribute], Attribute],
    ) -> None:
        self._splitter = splitter
        self._decider = decider
        self._literals = literals
        self._spelling = spelling
        self._symbols = splitter.reader.symbols
        self._arms = splitter.reader.arms
        self._op = splitter.reader.op
        self._emit = Emitter.before(self._op)
        self._emit.location = self._op.own_location

    def write(self, root: Decision) -> Values:
        """Insert ops before the match, and give the values that replace its results."""
        return self._write(root, _Path({}, {}))

    def _write(self, decision: Decision, path: _Path) -> Values:
        match decision:
            case Switch() if isinstance(decision.occurrence.type, adt.DataType):
                return self._switch_on_tag(decision, path)
            case Switch():
                return self._switch_on_literal(decision, path)
            case Guard():
                return self._guard(decision, path)
            case Leaf():
                return self._enter(decision.arm, self._binders(decision, path))
            case Miss():
                self._report_miss(path)
                return self._after_miss()

    def _follow(self, decision: Decision, path: _Path) -> Values:
        return self._write(decision, path)

    def _enter(self, arm: int, binders: Mapping[int, SSAValue]) -> Values:
        return self._body(arm, binders)

    def _after_miss(self) -> Values:
        return [self._emit.placeholder(type) for type in self._op.result_types]

    def _switch_on_tag(self, switch: Switch, path: _Path) -> Values:
        at = switch.occurrence

        def case(name: str, branch: Decision) -> tuple[str, Region]:
            parts = self._splitter.reader.fields_of(at, name)

            def body(*fields: SSAValue) -> Values:
                values = {**path.values, **dict(zip(parts, fields, strict=True))}
                return self._follow(branch, _Path(values, {**path.heads, at: name}))

            types = [self._spelling(part.type) for part in parts]
            return name, self._emit.region(types, body, adt.YieldOp)

        scrutinee = self._whole(at, path)
        misses = [(name, switch.default) for name in named_misses(self._splitter, switch)]
        cases = [case(str(name), branch) for name, branch in (*switch.cases, *misses) if branch]
        default = None
        if switch.default is not None and not misses:
            default = self._emit.region([], self._default(switch, path), adt.YieldOp)
        types = terminator_of(cases[0][1].block).operand_types
        return self._emit.insert(adt.SwitchOp(scrutinee, cases, default, types)).results

    def _switch_on_literal(self, switch: Switch, path: _Path) -> Values:
        at = switch.occurrence
        cases = {
            head: partial(self._follow, branch, path._replace(heads={**path.heads, at: head}))
            for head, branch in switch.cases
        }
        value = self._value(at, path)
        return self._literals.switch(self._emit, value, dict(cases), self._default(switch, path))

    def _default(self, switch: Switch, path: _Path) -> Callable[[], Values]:
        assert switch.default is not None
        heads = {**path.heads, switch.occurrence: switch}
        return partial(self._follow, switch.default, path._replace(heads=heads))

    def _guard(self, guard: Guard, path: _Path) -> Values:
        binders = self._binders(guard, path)
        return self._emit.if_(
            self._verdict(guard.arm, binders),
            lambda: self._enter(guard.arm, binders),
            lambda: self._follow(guard.otherwise, path),
        )

    def _report_miss(self, path: _Path) -> None:
        message, numbers = miss_message(self._splitter, path.heads)
        values = [self._value(at, path) for at in numbers]
        self._emit.check(self._emit.boolean(False), Fault.VALUE, message, *values)

    def _value(self, at: Occurrence, path: _Path) -> SSAValue:
        type = self._spelling(at.type)
        if (known := self._decider.known_value(at)) is not None:
            return self._as(type, known)
        if at.constructor is not None:
            return path.values[at]
        assert at.parent is not None
        label = self._symbols.fields(at.parent.type)[at.position].label.data
        return self._emit.value(agg.GetOp(self._whole(at.parent, path), label or at.position, type))

    def _whole(self, at: Occurrence, path: _Path) -> SSAValue:
        """A value to take apart. It keeps its spelling, which says what an instance may drop."""
        return self._decider.known_value(at) or self._value(at, path)

    def _as(self, type: Attribute, value: SSAValue) -> SSAValue:
        """Upstream ops compare spellings, where a match accepts any equal type."""
        return value if value.type == type else self._emit.value(ad.CastOp(value, type))

    def _binders(self, entry: Leaf | Guard, path: _Path) -> dict[int, SSAValue]:
        arguments = self._arms[entry.arm].body.block.args
        return {
            position: name_value(self._value(at, path), arguments[position].name_hint)
            for position, at in entry.bindings
        }

    def _verdict(self, arm: int, binders: Mapping[int, SSAValue]) -> SSAValue:
        guard = self._arms[arm].guard
        assert guard is not None
        return self._move(guard, binders)[0]

    def _body(self, arm: int, binders: Mapping[int, SSAValue]) -> Values:
        values = self._move(self._arms[arm].body, binders)
        return list(map(self._as, self._op.result_types, values))

    def _move(self, region: Region, binders: Mapping[int, SSAValue]) -> Values:
        """Move a guard's or a body's ops to the insertion point, and give what it yields."""
        for position, value in binders.items():
            if (argument := region.block.args[position]).first_use is not None:
                name_value(value, argument.name_hint)
                argument.replace_all_uses_with(self._as(argument.type, value))
        *ops, terminator = region.block.ops
        for op in ops:
            op.detach()
            self._emit.insert(op)
        return list(terminator.operands)


_RESUME = "resume"
"""The slot for the label to go on with if a shared guard fails."""


class StageWriter(TreeWriter):
    """Writes decisions as a sequence of stages, and then the arms."""

    def write_stages(self, root: Decision, stages: Stages) -> Values:
        self._stages = stages
        self._labels = {stage: len(self._arms) + i for i, stage in enumerate(stages.later)}
        self._binder_slots = {arm: self._assign_slots(arm) for arm in stages.entries}
        self._slots = self._live_slots()
        types = dict.fromkeys(self._slots[0].values())
        self._placeholders = {type: self._emit.placeholder(type) for type in types}
        self._live = self._slots[0]
        label, *values = self.write(root)
        for stage, live in zip(stages.later, self._slots[1:], strict=True):
            slots = dict(zip(self._live, values, strict=True))
            self._live = live
            label, *values = self._write_stage(stage, name_value(label, "next"), slots)
        slots = dict(zip(self._live, values, strict=True))
        results = self._write_arms(name_value(label, "arm"), slots)
        for placeholder in self._placeholders.values():
            if placeholder.first_use is None and isinstance(placeholder.owner, Operation):
                Rewriter.erase_op(placeholder.owner)
        return results

    def _assign_slots(self, arm: int) -> dict[int, tuple[Attribute, int]]:
        """Arms share slots, type by type. A binder that needs no test to be read gets none."""
        bindings = [dict(entry.bindings) for entry in self._stages.entries[arm]]
        slots: dict[int, tuple[Attribute, int]] = {}
        taken = Counter[Attribute]()
        for position, at in bindings[0].items():
            if self._decider.source_of(at) or any(each[position] is not at for each in bindings):
                type = self._spelling(at.type)
                slots[position] = type, taken[type]
                taken[type] += 1
        return slots

    def _live_slots(self) -> list[dict[Hashable, Attribute]]:
        """For each stage, the root first: the slots that may be read after it, with their types."""
        slots = (slot for each in self._binder_slots.values() for slot in each.values())
        live: list[dict[Hashable, Attribute]] = [{slot: slot[0] for slot in slots}]
        for stage in reversed(self._stages.later):
            if isinstance(stage, SharedGuard):
                live.append({**live[-1], _RESUME: core.index})
            else:
                read = {at: self._spelling(at.type) for at in self._decider.needs[stage]}
                live.append({**live[-1], **read})
        return live[::-1]

    def _write_stage(
        self, stage: Stage, label: SSAValue, slots: dict[Hashable, SSAValue]
    ) -> Values:
        def run() -> Values:
            if not isinstance(stage, SharedGuard):
                return self._write(stage, _Path(slots, {}))
            verdict = self._verdict(stage.arm, self._read_binders(stage.arm, slots))
            chosen = self._emit.select(verdict, self._emit.index(stage.arm), slots[_RESUME])
            return self._jump(chosen, slots)

        is_next = self._emit.compare("eq", label, self._emit.index(self._labels[stage]))
        return self._emit.if_(is_next, run, lambda: self._jump(label, slots))

    def _write_arms(self, label: SSAValue, slots: dict[Hashable, SSAValue]) -> Values:
        def run(arm: int) -> Values:
            return self._body(arm, self._read_binders(arm, slots))

        *others, last = sorted(self._stages.entries)
        if not others:
            return run(last)
        cases: dict[int, Callable[[], Values]] = {arm: partial(run, arm) for arm in others}
        return self._emit.index_switch(label, cases, partial(run, last))

    def _read_binders(self, arm: int, slots: dict[Hashable, SSAValue]) -> dict[int, SSAValue]:
        assigned = self._binder_slots[arm]
        return {
            position: slots[assigned[position]]
            if position in assigned
            else self._value(at, _Path({}, {}))
            for position, at in self._stages.entries[arm][0].bindings
        }

    def _follow(self, decision: Decision, path: _Path) -> Values:
        if decision not in self._labels:
            return self._write(decision, path)
        return self._jump(self._emit.index(self._labels[decision]), self._needed(decision, path))

    def _guard(self, guard: Guard, path: _Path) -> Values:
        if not self._stages.shares_guard(guard):
            return super()._guard(guard, path)
        after = guard.otherwise
        resume = (
            after.arm if isinstance(after, Leaf) and not after.bindings else self._labels[after]
        )
        slots = self._needed(after, path)
        slots |= self._in_slots(guard.arm, self._binders(guard, path))
        slots[_RESUME] = self._emit.index(resume)
        return self._jump(self._emit.index(self._labels[SharedGuard(guard.arm)]), slots)

    def _enter(self, arm: int, binders: Mapping[int, SSAValue]) -> Values:
        return self._jump(self._emit.index(arm), self._in_slots(arm, binders))

    def _after_miss(self) -> Values:
        return self._jump(self._emit.index(0), {})

    def _needed(self, decision: Decision, path: _Path) -> dict[Hashable, SSAValue]:
        return {at: path.values[at] for at in self._decider.needs[decision]}

    def _in_slots(self, arm: int, binders: Mapping[int, SSAValue]) -> dict[Hashable, SSAValue]:
        return {slot: binders[position] for position, slot in self._binder_slots[arm].items()}

    def _jump(self, label: SSAValue, slots: Mapping[Hashable, SSAValue]) -> Values:
        filled = (slots.get(slot) or self._placeholders[type] for slot, type in self._live.items())
        return [label, *filled]
