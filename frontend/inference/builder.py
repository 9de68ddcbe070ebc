"""Records the typed tree of one instance, and follows variables through its control flow.

`env` gives each variable's value at the present point. A jump saves it. Where jumps meet, each
variable that differs becomes a parameter of their label, with the join of its types. Where only
one jump arrives, the code simply goes on from there, with all that was known at the jump.
"""

import enum
import operator
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import compress, repeat
from typing import Any, NoReturn, TypeVar

import numpy as np

from ...diagnostics import CompileError, Note, Position
from ...dialects.core import literal_message
from .. import steps
from ..classes import has_attributes
from ..facts import Fact
from ..tagged import is_number, is_tagged
from ..tree import Block, Label, Step, Transient, Value, is_transient
from ..types import (
    INT,
    NEVER,
    NONE,
    STR,
    WEAK_SCALARS,
    Enum,
    Function,
    List,
    Record,
    Scalar,
    Static,
    Tuple,
    Type,
    Union,
    join,
    promoted,
    union_of,
)
from . import tags
from .coercion import coerce
from .handlers import Handlers, Raised
from .program import NeedsInlining, Program, PythonError, Site, Write

Variable = Hashable
Env = dict[Variable, Value]
_Step = TypeVar("_Step", bound=Step)

LARGEST_SIZE = 2**48
"""No array or list is longer, and no loop runs for more turns."""

_MOST_RETRIES = 24


class Diverged(Exception):
    """Control does not reach the next step. Whoever opened the present block catches it."""


def constant(value: Any) -> Value:
    if isinstance(value, enum.Enum):
        type_: Type = Enum(type(value))
    elif isinstance(value, np.number | np.bool_):
        type_ = Scalar(value.dtype)
    else:
        type_ = WEAK_SCALARS.get(type(value)) or (STR if isinstance(value, str) else Static(value))
    return Value(type_, constant=value, bounds=(value, value) if type(value) is int else None)


UNBOUND = constant(type("unbound", (), {}))


@dataclass(frozen=True)
class Reading:
    """The variable that holds a field as it was read at some epoch. No scope owns it."""

    record: Value
    field: str
    epoch: object


@dataclass
class _Jump:
    label: Label
    tail: Block
    env: Env
    value: Value | None
    loop: object
    position: Position


class Builder:
    def __init__(self, program: Program, owner: Hashable, block: Block, position: Position) -> None:
        self.program = program
        self.owner = owner
        self.block = block
        self.position = position
        self.env: Env = {}
        self.expression: Hashable = None
        """The innermost one being evaluated. In a routine they all have the user's position."""
        self.callee: Hashable = None
        """The latest call whose result is about to be called."""
        self.inlined: tuple[Hashable, ...] = ()
        """The calls that the present code was inlined through."""
        self.generators: tuple[Hashable, ...] = ()
        """Those whose own code is running, as opposed to that of their consumers."""
        self.effects: list[Write] = []
        """Each write so far that may be seen outside the instance."""
        self.writes = 0
        """Counts the points at which anything may have been written."""
        self.innermost_loop: object = None
        self.collecting = 0
        """How many lists are being filled, one inside another."""
        self.is_numeric = False
        """Whether the present code is one of the library's numerical routines. There, numbers that
        meet are promoted to one class, and floats never raise."""
        self.promoted: set[Variable] = set()
        """The variables of such code."""
        self.handlers = Handlers(program.exceptions)
        self.consumed: list[Transient] = []
        self.reads: list[Variable] = []
        self.operands: list[Value] = []
        """With `reads`, a log from which to tell what a stretch of code depends on."""
        self._jumps: list[_Jump] = []

    # Steps

    def emit(self, step: Step, type: Type, **facts: Any) -> Value:
        """Record a step that has one result. `facts` are fields of `Value`."""
        self.perform(step)
        if type == NEVER:
            self.unreachable()
        if isinstance(type, Static):
            return constant(type.value)
        step.results = [Value(type, step=step, **facts)]
        return step.results[0]

    def perform(self, step: _Step) -> _Step:
        """Record a step, and leave any results to the caller."""
        step.position = self.position
        self.operands += step.operands
        self.block.steps.append(step)
        return step

    def tuple(self, items: Iterable[Value]) -> Value:
        items = list(items)
        return self.emit(steps.Make(items), Tuple(tuple(item.type for item in items)), parts=items)

    def part(self, whole: Value, position: int) -> Value:
        """An item of a tuple, a capture of a function, or the keys or values of a dict."""
        if whole.parts is not None:
            return whole.parts[position]
        return self.emit(steps.Get(whole, position), whole.type.parts[position])

    def parts(self, whole: Value) -> list[Value]:
        return [self.part(whole, position) for position in range(len(whole.type.parts))]

    @property
    def epoch(self) -> object:
        """It is equal at two points only if nothing is written, and no loop entered, in between."""
        return self.writes, self.innermost_loop

    def known_items(self, value: Value) -> Sequence[Value] | None:
        """The items of a tuple, or of a list that is still as its display made it."""
        if isinstance(value.type, Tuple):
            return self.parts(value)
        return value.parts if isinstance(value.type, List) and value.epoch == self.epoch else None

    def literal(self, value: object) -> Value:
        """`constant`, for tuples too."""
        return self.tuple(map(self.literal, value)) if type(value) is tuple else constant(value)

    def call(self, callee: object, /, *arguments: Value, **keywords: Value) -> Value:
        callee = callee if isinstance(callee, Value) else constant(callee)
        return self.program.invoke(self, callee, arguments, keywords)

    def record_write(self, target: Value, resizes: bool = False) -> None:
        self.program.written.add(target.type)
        if resizes:
            self.program.resized.add(target.type)
        self.writes += 1
        self.effects.append(Write(target.type, resizes, target if target.fresh else None))

    def has_effects_since(self, count: int) -> bool:
        """Whether any write after the first `count` is to an object that was made elsewhere."""
        return any(write.local is None and not write.is_memo for write in self.effects[count:])

    def assume(self, assumption: steps.Assumption) -> None:
        """Leave a step for `audit`, which judges it once the whole program is known."""
        self.perform(assumption)
        self.program.needs_audit = True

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

    def site(self, role: Hashable = None) -> Site:
        return Site(
            self.owner, (self.inlined, self.position, self.expression, role), self.is_numeric
        )

    # Errors

    def error(self, message: str, kind: type[CompileError] = CompileError) -> CompileError:
        chain = [call for call in reversed(self.program.calls[1:]) if call != self.position]
        notes = [Note(call, "called from here") for call in dict.fromkeys(chain)]
        return kind(self.position, message, *notes)

    def python_error(self, message: str, *culprits: Value, kind: str = "TypeError") -> CompileError:
        """A fault that CPython has too. A stray None waits for run time: a test may guard it."""
        if any(culprit.type == NONE for culprit in culprits):
            self.fail(kind, message)
        error = self.error(message, PythonError)
        assert isinstance(error, PythonError)
        error.kind = kind
        return error

    def static(self, value: Value, what: str) -> Any:
        """The contents of a value that must be known at compile time."""
        if value.is_constant:
            return value.constant
        if value.pin is not None:
            return value.pin()
        if isinstance(value.type, Tuple):
            return tuple(self.static(item, what) for item in self.parts(value))
        if (items := self.known_items(value)) is not None:
            return [self.static(item, what) for item in items]
        message = (
            f"{what} must be known at compile time; write it as a literal or a global constant"
        )
        raise self.error(message, NeedsInlining)

    def folded(self, compute: Callable[[], object]) -> Value:
        """What CPython computes now from constants. If it raises, so does the program."""
        try:
            return self.literal(compute())
        except TypeError as error:
            raise self.python_error(str(error)) from None
        except (LookupError, ValueError) as error:
            self.fail(type(error).__name__, str(error))

    def check(self, condition: Value, kind: str, message: str, *values: Value) -> None:
        """Raise `kind` at run time unless `condition`. Each `{}` stands for one of `values`."""
        if catch := self.handlers.for_kind(kind):
            self.choose(condition, lambda: None, lambda: self.throw(*catch, message, values))
        else:
            self.require(condition, kind, message, *values)

    def throw(
        self, handler: Label, fault: Value, message: str, values: Sequence[Value]
    ) -> NoReturn:
        cls = fault.constant.cls
        if self.program.facts.holds(Fact.RAISES_AGAIN) and not has_attributes(cls):
            target = Raised(cls, message, self.position)
            fault = self.emit(steps.Make(values), Function(target, tuple(v.type for v in values)))
        self.jump(handler, fault)

    def require(self, condition: Value, kind: str, message: str, *values: Value) -> None:
        """`check`, for a fault that CPython does not have, and so no `except` may catch."""
        if not (condition.is_constant and condition.constant):
            self.perform(steps.Check(condition, kind, message, values))
            if condition.is_constant:
                self.unreachable()

    def fail(self, kind: str, message: str) -> NoReturn:
        self.check(constant(False), kind, literal_message(message))
        raise Diverged

    def defer(self, error: PythonError) -> steps.Check:
        """Raise `error` at run time, since the code may never be reached."""
        return self.perform(
            steps.Check(constant(False), error.kind, literal_message(error.args[0]))
        )

    def unreachable(self) -> NoReturn:
        self.perform(steps.Unreachable())
        raise Diverged

    # Control flow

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

    def checkpoint(self) -> Callable[[], None]:
        """Give a function that undoes all that is recorded from now on."""
        block, env = self.block, dict(self.env)
        recorded, jumps, consumed = len(block.steps), len(self._jumps), len(self.consumed)

        def undo() -> None:
            del block.steps[recorded:], self._jumps[jumps:], self.consumed[consumed:]
            self.block, self.env = block, dict(env)

        return undo

    def jump(self, label: Label, value: Value | None = None) -> NoReturn:
        tail = Block()
        self.perform(steps.Then(tail))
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
                if variable not in entry and not isinstance(variable, Reading):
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

    def returning(
        self, label: Label, body: Callable[[], Value], least: Callable[[Type], Type]
    ) -> Type:
        """Fill the present block with `body`, and give the type with which it jumps to `label`."""
        first = len(self._jumps)
        with self.inside(self.block), self.handlers.set_to(()):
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
                self.checkpoint(),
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
            wider = dict(types)
            for variable in _changed(start, jumps):
                before = start[variable]
                for after in (jump.env[variable] for jump in jumps):
                    if after is not before and before not in after.ancestry():
                        so_far = wider.get(variable, before.type)
                        wider[variable] = self.join([so_far, _least_type(after)], variable)
            is_stable, types = wider == types, wider
            if is_stable:
                break
            undo()
        else:
            raise self.error(
                "a variable's type grows at each turn of this loop, as when closures or tuples "
                "are nested ever deeper; keep the parts in a list"
            )
        label.types = list(types.values())
        for jump in jumps:
            self._finish(jump, [jump.env[variable] for variable in types])
        initial = [coerce(self, entry[variable], type) for variable, type in types.items()]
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

    def split(
        self, value: Value, groups: Iterable[Sequence[Type]], arm: Callable[[Value], object]
    ) -> NoReturn:
        """End the present block with an arm per group of members, in which `value` is narrowed."""
        groups = [group for group in groups if group]
        if len(groups) == 1:
            arm(self._renamed(value, self.narrow(value, groups[0])))
            raise Diverged
        if is_tagged(value.type):
            self.branch(
                tags.is_one_of(self, value, groups[0]),
                lambda: self.split(value, groups[:1], arm),
                lambda: self.split(value, groups[1:], arm),
            )
        step = self.perform(steps.Match(value, groups, [Block() for _ in groups]))
        for block, group in zip(step.blocks, groups, strict=True):
            with self.inside(block):
                if len(group) == 1:
                    narrowed = replace(placeholder(group[0], value.name), origin=value)
                    block.parameters = [narrowed]
                else:
                    narrowed = self.narrow(value, group)
                arm(self._renamed(value, narrowed))
        raise Diverged

    def narrow(self, value: Value, members: Sequence[Type]) -> Value:
        """`value`, now known to be one of `members`."""
        if len(members) == len(value.members):
            return value
        if len(members) > 1:
            narrowed = self.emit(steps.Same(value), value.type, possible=(*members,))
            if is_number(numbers := union_of(members)):  # They may now fit in a tagged number.
                narrowed = coerce(self, narrowed, numbers)
        elif is_tagged(value.type):
            narrowed = tags.as_member(self, value, members[0])
        else:
            narrowed = self.emit(steps.Project(value), members[0])
        narrowed.name, narrowed.origin = value.name, value
        return narrowed

    def dispatch(
        self, value: Value, action: Callable[[Value], Value | None], is_doubtful: bool = False
    ) -> Value:
        """Apply `action` to each member of a union. Where CPython would raise, so does that arm."""
        errors: list[PythonError] = []
        has_instances = any(isinstance(each, Record) for each in value.members)

        def arm(end: Label, member: Value) -> None:
            undo, outer = self.checkpoint(), self.program.is_doubtful
            is_empty_sum = has_instances and member.type == INT
            self.program.is_doubtful |= is_doubtful or is_empty_sum
            try:
                self.jump(end, action(member))
            except PythonError as error:
                errors.append(error)
                if len(errors) == len(value.members):
                    raise errors[0] from None
                undo()
                self.defer(error)
                self.unreachable()
            finally:
                self.program.is_doubtful = outer

        return self.scope(
            lambda end: self.split(value, ([m] for m in value.members), lambda m: arm(end, m))
        )

    def _renamed(self, old: Value, new: Value) -> Value:
        holders = compress(self.env, map(operator.is_, self.env.values(), repeat(old)))
        self.env = self.env | dict.fromkeys(holders, new)
        return new

    def _take_jumps(self, label: Label, first: int) -> list[_Jump]:
        recent = self._jumps[first:]
        self._jumps[first:] = [jump for jump in recent if jump.label is not label]
        return [jump for jump in recent if jump.label is label]

    def _finish(self, jump: _Jump, values: Sequence[Value]) -> None:
        with self.inside(jump.tail, jump.env), self.handlers.set_to(()):
            self.position = jump.position
            operands = [
                coerce(self, v, type) for v, type in zip(values, jump.label.types, strict=True)
            ]
            self.perform(steps.Jump(jump.label, operands))

    def _parameter(self, type: Type, column: Sequence[Value], name: str | None) -> Value:
        if isinstance(type, Union) and is_transient(type):
            raise self.error(
                "an iterator cannot be chosen at run time; make it a list with list(...)"
            )
        value = placeholder(type, name)
        if type == INT or is_tagged(type):
            value.bounds = tags.int_bounds(column)
        return value


def placeholder(type: Type, name: str | None = None) -> Value:
    """A value that is defined elsewhere: a parameter of a block, or a result of a scope."""
    return constant(type.value) if isinstance(type, Static) else Value(type, name)


def _changed(entry: Env, jumps: Iterable[_Jump]) -> list[Variable]:
    """The variables of `entry` that some jump has another value for, in order.

    Every branch asks this, so the many that are unchanged must not each cost a step of Python.
    """
    differing = {variable for jump in jumps for variable, _ in jump.env.items() ^ entry.items()}
    return list(filter(differing.__contains__, entry))


def _least_type(value: Value) -> Type:
    """A narrowed union loses `UNBOUND` where it meets others, and otherwise keeps its form."""
    if value.possible is not None and UNBOUND.type in value.type.parts:
        return join(*value.possible)
    return value.type


def variable_name(variable: Variable) -> str | None:
    return variable[1] if isinstance(variable, tuple) else None
