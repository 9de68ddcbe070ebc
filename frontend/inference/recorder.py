"""Records straight-line steps of the typed tree, and the writes that they make."""

import enum
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np

from ...diagnostics import CompileError, Note, Position
from ...dialects.core import literal_message
from .. import steps
from ..markers import unbound
from ..tree import Block, Step, Value
from ..types import (
    NEVER,
    STR,
    WEAK_SCALARS,
    Enum,
    List,
    Scalar,
    Static,
    Tuple,
    Type,
)
from .program import NeedsInlining, Program, PythonError, Write

_Step = TypeVar("_Step", bound=Step)

LARGEST_SIZE = 2**48
"""No array or list is longer, and no loop runs for more turns."""


class Diverged(Exception):
    """Control does not reach the next step. Whoever opened the present block catches it."""


class NeedsValue(NeedsInlining):
    """A value, or a list's length, that a run can show if no inlining does. See `fallback`."""

    value: Value
    is_length: bool


def constant(value: Any) -> Value:
    if isinstance(value, enum.Enum):
        type_: Type = Enum(type(value))
    elif isinstance(value, np.number | np.bool_):
        type_ = Scalar(value.dtype)
    else:
        type_ = WEAK_SCALARS.get(type(value)) or (STR if isinstance(value, str) else Static(value))
    return Value(type_, constant=value, bounds=(value, value) if type(value) is int else None)


def placeholder(type: Type, name: str | None = None) -> Value:
    """A value that is defined elsewhere: a parameter of a block, or a result of a scope."""
    return constant(type.value) if isinstance(type, Static) else Value(type, name)


UNBOUND = constant(unbound)


class Recorder:
    def __init__(self, program: Program, block: Block, position: Position) -> None:
        self.program = program
        self.block = block
        self.position = position
        self.effects: list[Write] = []
        """Each write so far that may be seen outside the instance."""
        self.writes = 0
        """Counts the points at which anything may have been written."""
        self.innermost_loop: object = None
        self.refusals: list[steps.Check] = []
        """The steps that stand for statements on which CPython would raise."""
        self.operands: list[Value] = []
        """With `Builder.reads`, a log from which to tell what a stretch of code depends on."""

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

    def literal(self, value: object) -> Value:
        """`constant`, for tuples too."""
        return self.tuple(map(self.literal, value)) if type(value) is tuple else constant(value)

    @property
    def epoch(self) -> object:
        """A token that is equal at two points only if no write and no loop entry lies between."""
        return self.writes, self.innermost_loop

    def known_items(self, value: Value) -> Sequence[Value] | None:
        """The items of a tuple, or of a list that is still as its display made it."""
        if isinstance(value.type, Tuple):
            return self.parts(value)
        return value.parts if isinstance(value.type, List) and value.epoch == self.epoch else None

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
        raise self.unknown(value, message)

    def unknown(self, value: Value, message: str, is_length: bool = False) -> CompileError:
        error = self.error(message, NeedsValue)
        assert isinstance(error, NeedsValue)
        error.value, error.is_length = value, is_length
        return error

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

    # Errors

    def error(self, message: str, kind: type[CompileError] = CompileError) -> CompileError:
        chain = [call for call in reversed(self.program.calls[1:]) if call != self.position]
        notes = [Note(call, "called from here") for call in dict.fromkeys(chain)]
        return kind(self.position, message, *notes)

    def require(self, condition: Value, kind: str, message: str, *values: Value) -> None:
        """`check`, for a fault that CPython does not have, and so no `except` may catch."""
        if not (condition.is_constant and condition.constant):
            self.perform(steps.Check(condition, kind, message, values))
            if condition.is_constant:
                self.unreachable()

    def defer(self, error: PythonError) -> steps.Check:
        """Raise `error` at run time, since the code may never be reached."""
        return self.perform(
            steps.Check(constant(False), error.kind, literal_message(error.args[0]))
        )

    def unreachable(self) -> NoReturn:
        self.perform(steps.Unreachable())
        raise Diverged
