"""Records control flow, and puts variables into SSA form as it goes.

`env` gives each variable's value at the present point. A jump saves it. Where jumps meet, each
variable that differs becomes a parameter of their label, with the join of its types. Where only
one jump arrives, the code simply goes on from there, with all that was known at the jump.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from ...diagnostics import Position
from .. import steps
from ..tagged import is_number, is_tagged
from ..tree import Block, Label, Then, Transient, Value, is_transient, note_escape
from ..types import (
    INT,
    Static,
    Type,
    Union,
    join,
    promoted,
    union_of,
)
from . import tags
from .catches import Catches
from .program import Program
from .recorder import LARGEST_SIZE, UNBOUND, Diverged, Recorder, constant, placeholder

Variable = Hashable
Env = dict[Variable, Value]

_MOST_RETRIES = 24


@dataclass(frozen=True)
class Reading:
    """The variable that holds a field as it was read at some epoch. No scope owns it."""

    record: Value
    field: str
    epoch: object


@dataclass(frozen=True)
class Entry:
    """The variable that holds what a dict has for a key, or else the order of its keys.

    No scope owns it. It outlives writes to other objects. See `entries`.
    """

    record: Value
    key: str | None


FORGOTTEN = constant(object())
"""The value of an `Entry` that must be read again."""


@dataclass
class _Jump:
    label: Label
    tail: Block
    env: Env
    value: Value | None
    loop: object
    position: Position


class ControlFlow(Recorder):
    def __init__(
        self,
        program: Program,
        block: Block,
        position: Position,
        coerce: Callable[[Self, Value, Type], Value],
    ) -> None:
        """`coerce` converts the values that meet at a label to the join of their types."""
        super().__init__(program, block, position)
        self.env: Env = {}
        self.is_numeric = False
        """Whether the present code is one of the library's numerical routines. There, numbers that
        meet are promoted to one class, and floats never raise."""
        self.promoted: set[Variable] = set()
        """The variables of numerical routines."""
        self.catches = Catches(program.exceptions)
        self.consumed: list[Transient] = []
        """The iterators that have been advanced."""
        self._coerce: Callable[[Any, Value, Type], Value] = coerce
        self._jumps: list[_Jump] = []

    @contextmanager
    def numeric(self, is_numeric: bool = True) -> Iterator[None]:
        outer, self.is_numeric = self.is_numeric, is_numeric
        try:
            yield
        finally:
            self.is_numeric = outer

    def join(self, types: Iterable[Type], variable: Variable = None) -> Type:
        """The type of a variable, or of an expression of the present code, that has all `types`."""
        is_promoted = self.is_numeric if variable is None else variable in self.promoted
        return promoted(join(*types)) if is_promoted else join(*types)

    @contextmanager
    def inside(self, block: Block, env: Env | None = None) -> Iterator[None]:
        """Write a block to its end, and come back."""
        outer = self.block, self.env, self.position
        self.block, self.env = block, dict(self.env if env is None else env)
        try:
            with suppress(Diverged):
                yield
        finally:
            self.block, self.env, self.position = outer

    def savepoint(self) -> Callable[[], None]:
        """Give a function that undoes all that is recorded from now on."""
        block, env = self.block, dict(self.env)
        recorded, jumps, consumed = len(block.steps), len(self._jumps), len(self.consumed)

        def undo() -> None:
            del block.steps[recorded:], self._jumps[jumps:], self.consumed[consumed:]
            self.block, self.env = block, dict(env)

        return undo

    def jump(self, label: Label, value: Value | None = None) -> NoReturn:
        tail = Block()
        self.perform(Then(tail))
        self._jumps.append(
            _Jump(label, tail, dict(self.env), value, self.innermost_loop, self.position)
        )
        raise Diverged

    def scope(
        self, body: Callable[[Label], Value | None], dead: Collection[Variable] = ()
    ) -> Value:
        """Run `body`, which may jump to its end, and give the value that arrives there."""
        label, inner, entry, first = Label(), Block(), self.env, len(self._jumps)
        with self.inside(inner):
            self.jump(label, body(label))
        jumps = self._take_jumps(label, first)
        values = [jump.value or constant(None) for jump in jumps]
        if not jumps or (len(jumps) == 1 and jumps[0].loop is self.innermost_loop):
            self.block.steps += inner.steps
            if not jumps:
                raise Diverged
            self.block = jumps[0].tail
            self.env = jumps[0].env | {each: UNBOUND for each in dead if each in jumps[0].env}
            for variable, _ in self.env.items() ^ entry.items():
                if variable not in entry and not isinstance(variable, Reading | Entry):
                    del self.env[variable]
            return values[0]
        step = self.perform(steps.Scope(label, inner))
        columns: list[Sequence[Value]] = []
        results: list[Value] = []
        narrowed: dict[Variable, Sequence[Type]] = {}

        def meet(column: Sequence[Value], variable: Variable) -> Value:
            if all(
                v.is_constant and Static(v.constant) == Static(column[0].constant) for v in column
            ):
                return column[0]
            columns.append(column)
            type = self.join(map(_least_type, column), variable)
            results.append(self._parameter(type, column, variable_name(variable)))
            return results[-1]

        unbound = {variable: UNBOUND for variable in dead if variable in entry}
        self.env = entry | unbound
        for variable in _changed(entry, jumps):
            if variable in unbound:
                continue
            before, column = entry[variable], [jump.env[variable] for jump in jumps]
            if all(value is before or before in value.ancestry() for value in column):
                if isinstance(before.type, Union):
                    narrowed[variable] = [
                        m for m in before.members if any(m in v.members for v in column)
                    ]
            elif _is_lost(variable, column):
                self.env[variable] = FORGOTTEN
            else:
                self.env[variable] = meet(column, variable)
        result = meet(values, None)
        step.results = results
        label.types = [value.type for value in results]
        for row, jump in enumerate(jumps):
            self._finish(jump, [column[row] for column in columns])
        for variable, members in narrowed.items():
            self.env[variable] = self.narrow(self.env[variable], members)
        return result

    def intercept(
        self,
        body: Callable[[], NoReturn],
        detour: Callable[[Label, Value], NoReturn],
        dead: Collection[Variable] = (),
    ) -> NoReturn:
        """Run `body`. Its jumps to each label meet, and `detour` takes the label and the value."""
        inner, first = Block(), len(self._jumps)
        with self.inside(inner):
            body()
        leaving, self._jumps[first:] = self._jumps[first:], []

        def nest(labels: Sequence[Label]) -> NoReturn:
            if not labels:
                self.block.steps += inner.steps
                self._jumps += leaving
                raise Diverged

            def redirect(own: Label) -> NoReturn:
                for jump in leaving:
                    jump.label = own if jump.label is labels[0] else jump.label
                nest(labels[1:])

            detour(labels[0], self.scope(redirect, dead))

        nest([*dict.fromkeys(jump.label for jump in leaving)])

    def returning(
        self, label: Label, body: Callable[[], Value], least: Callable[[Type], Type]
    ) -> Type:
        """Fill the present block with `body`, and give the type with which it jumps to `label`."""
        first = len(self._jumps)
        with self.inside(self.block), self.catches.set_to(()):
            self.jump(label, body())
        jumps = self._take_jumps(label, first)
        values = [jump.value or constant(None) for jump in jumps]
        label.types = [least(self.join(map(_least_type, values)))]
        for jump, value in zip(jumps, values, strict=True):
            self._finish(jump, [value])
        return label.types[0]

    def loop(
        self,
        count: Value | None,
        body: Callable[[Value], object],
        carried: Iterable[Variable] = (),
        attributes: Sequence[str] = (),
    ) -> None:
        """Run `body` on 0, 1, ... below `count`, or until it jumps out.

        `carried` names the variables that the body is known to assign; others are found by trial.
        """
        entry, outer_loop = self.env, self.innermost_loop
        types = {variable: _least_type(entry[variable]) for variable in carried}
        for _ in range(_MOST_RETRIES):
            undo, first, label = (
                self.savepoint(),
                len(self._jumps),
                Label(attributes=(*attributes,)),
            )
            start = entry | {v: placeholder(type, variable_name(v)) for v, type in types.items()}
            most = count.bounds[1] if count is not None and count.bounds else LARGEST_SIZE
            counter = Value(INT, bounds=(0, min(most, LARGEST_SIZE)))
            inner = Block([counter, *(start[variable] for variable in types)])
            self.innermost_loop = label
            try:
                with self.inside(inner, start):
                    body(counter)
                    self.jump(label)
            finally:
                self.innermost_loop = outer_loop
            jumps = self._take_jumps(label, first)
            wider, lost = dict(types), []
            for variable in _changed(start, jumps):
                before = start[variable]
                if _is_lost(variable, [before, *(jump.env[variable] for jump in jumps)]):
                    lost += [] if before is FORGOTTEN else [variable]
                    wider.pop(variable, None)
                    continue
                for after in (jump.env[variable] for jump in jumps):
                    if after is not before and before not in after.ancestry():
                        so_far = wider.get(variable, before.type)
                        wider[variable] = self.join([so_far, _least_type(after)], variable)
            is_stable, types = wider == types and not lost, wider
            if is_stable:
                break
            undo()
            entry = entry | dict.fromkeys(lost, FORGOTTEN)
            self.env |= dict.fromkeys(lost, FORGOTTEN)
        else:
            raise self.error(
                "a variable's type grows at each turn of this loop, as when closures or tuples "
                "are nested ever deeper; keep the parts in a list"
            )
        label.types = list(types.values())
        for jump in jumps:
            self._finish(jump, [jump.env[variable] for variable in types])
        initial = [self._coerce(self, entry[variable], type) for variable, type in types.items()]
        step = self.perform(steps.Loop(label, count, initial, inner))
        if count is None:
            self.unreachable()
        step.results = [self._parameter(type, (), variable_name(v)) for v, type in types.items()]
        self.env = self.env | dict(zip(types, step.results, strict=True))

    def branch(
        self, condition: Value, then: Callable[[], object], otherwise: Callable[[], object]
    ) -> NoReturn:
        """End the present block with two arms, each of which must jump or fail."""
        if condition.is_constant:
            (then if condition.constant else otherwise)()
        else:
            step = self.perform(steps.If(condition, Block(), Block()))
            for block, arm in zip(step.blocks, (then, otherwise), strict=True):
                with self.inside(block):
                    arm()
        raise Diverged

    def choose(
        self,
        condition: Value,
        then: Callable[[], Value | None],
        otherwise: Callable[[], Value | None] = lambda: None,
    ) -> Value:
        return self.scope(
            lambda end: self.branch(
                condition, lambda: self.jump(end, then()), lambda: self.jump(end, otherwise())
            )
        )

    def forget_entries(self, is_stale: Callable[[Entry], bool]) -> None:
        stale = [each for each in self.env if isinstance(each, Entry) and is_stale(each)]
        self.env = self.env | dict.fromkeys(stale, FORGOTTEN)

    def narrow(self, value: Value, members: Sequence[Type]) -> Value:
        """`value`, now known to be one of `members`."""
        if len(members) == len(value.members):
            return value
        if len(members) > 1:
            narrowed = self.emit(steps.Same(value), value.type, possible=(*members,))
            if is_number(numbers := union_of(members)):  # They may now fit in a tagged number.
                narrowed = self._coerce(self, narrowed, numbers)
        elif is_tagged(value.type):
            narrowed = tags.as_member(self, value, members[0])
        else:
            narrowed = self.emit(steps.Project(value), members[0])
        narrowed.name, narrowed.narrowed_from = value.name, value
        return narrowed

    def _take_jumps(self, label: Label, first: int) -> list[_Jump]:
        recent = self._jumps[first:]
        self._jumps[first:] = [jump for jump in recent if jump.label is not label]
        return [jump for jump in recent if jump.label is label]

    def _finish(self, jump: _Jump, values: Sequence[Value]) -> None:
        with self.inside(jump.tail, jump.env), self.catches.set_to(()):
            self.position = jump.position
            operands = [
                self._coerce(self, v, type)
                for v, type in zip(values, jump.label.types, strict=True)
            ]
            self.perform(steps.Jump(jump.label, operands))

    def _parameter(self, type: Type, column: Sequence[Value], name: str | None) -> Value:
        if isinstance(type, Union) and is_transient(type):
            note_escape(type)
            raise self.error(
                "an iterator cannot be chosen at run time; make it a list with list(...)"
            )
        value = placeholder(type, name)
        if type == INT or is_tagged(type):
            value.bounds = tags.int_bounds(column)
        return value


def _changed(entry: Env, jumps: Iterable[_Jump]) -> list[Variable]:
    """The variables of `entry` that some jump has another value for, in order.

    Every branch asks this, so the many that are unchanged must not each cost a step of Python.
    """
    differing = {variable for jump in jumps for variable, _ in jump.env.items() ^ entry.items()}
    return list(filter(differing.__contains__, entry))


def _is_lost(variable: Variable, column: Sequence[Value]) -> bool:
    """Whether it is an `Entry` of which nothing is known where these values meet."""
    if not isinstance(variable, Entry):
        return False
    has_two_orders = variable.key is None and len({value.type for value in column}) > 1
    return has_two_orders or any(value is FORGOTTEN for value in column)


def _least_type(value: Value) -> Type:
    """The type that a value brings to a join: its own, less `UNBOUND` if a test ruled that out."""
    if value.possible is not None and UNBOUND.type in value.type.parts:
        return join(*value.possible)
    return value.type


def variable_name(variable: Variable) -> str | None:
    return variable[1] if isinstance(variable, tuple) else None
