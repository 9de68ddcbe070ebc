"""The builder, through which inference and the library's handlers record one instance.

It adds calls, catchable faults and the splitting of unions to `ControlFlow` and `Recorder`.
"""

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress, repeat
from typing import NoReturn

from ...diagnostics import CompileError, Position
from ...dialects.core import literal_message
from .. import steps
from ..classes import has_attributes
from ..facts import Fact
from ..registry import HOOKS, Hook
from ..tagged import is_tagged
from ..tree import Block, Label, Value
from ..types import (
    INT,
    NONE,
    Function,
    Record,
    Recursive,
    Type,
    Unfoldable,
)
from . import tags
from .catches import Raised
from .control import ControlFlow, Variable
from .program import Program, PythonError, Site
from .recorder import LARGEST_SIZE, UNBOUND, Diverged, constant, placeholder

__all__ = ["LARGEST_SIZE", "UNBOUND", "Builder", "Diverged", "Variable", "constant"]

_DEEPEST_IN_TREES = 12
"""A handler that dispatches further into a recursive union is inlining its walk without end."""


class Builder(ControlFlow):
    def __init__(
        self,
        program: Program,
        owner: Hashable,
        block: Block,
        position: Position,
        coerce: Callable[["Builder", Value, Type], Value],
    ) -> None:
        super().__init__(program, block, position, coerce)
        self.owner = owner
        """The key of the instance."""
        self.expression: Hashable = None
        """The innermost expression being evaluated, since a routine's all have one position."""
        self.callee: Hashable = None
        """The latest call whose result is about to be called."""
        self.inlined: tuple[Hashable, ...] = ()
        """The calls that the present code was inlined through."""
        self.generators: tuple[Hashable, ...] = ()
        """The generators whose own code is running, as opposed to that of their consumers."""
        self.collecting = 0
        """How many lists are being filled, one inside another."""
        self.reads: list[Variable] = []
        """A log of the variables that were read."""
        self._depth_in_trees = 0

    def site(self, role: Hashable = None) -> Site:
        return Site(
            self.owner, (self.inlined, self.position, self.expression, role), self.is_numeric
        )

    def call(self, callee: object, /, *arguments: Value, **keywords: Value) -> Value:
        callee = callee if isinstance(callee, Value) else constant(callee)
        return self.invoke(callee, arguments, keywords)

    def invoke(
        self, callee: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]
    ) -> Value:
        return HOOKS[Hook.CALL](self, callee, arguments, keywords)

    # Faults

    def check(self, condition: Value, kind: str, message: str, *values: Value) -> None:
        """Raise `kind` at run time unless `condition`. Each `{}` stands for one of `values`."""
        if catch := self.catches.for_kind(kind):
            self.choose(condition, lambda: None, lambda: self.throw(*catch, message, values))
        else:
            self.require(condition, kind, message, *values)

    def throw(self, clause: Label, fault: Value, message: str, values: Sequence[Value]) -> NoReturn:
        cls = fault.constant.cls
        is_record = has_attributes(cls) and issubclass(cls, self.catches.handled)
        if self.program.facts.holds(Fact.RAISES_AGAIN) and not is_record:
            target = Raised(cls, message, self.position)
            fault = self.emit(steps.Make(values), Function(target, tuple(v.type for v in values)))
        self.jump(clause, fault)

    def fail(self, kind: str, message: str) -> NoReturn:
        self.check(constant(False), kind, literal_message(message))
        raise Diverged

    def python_error(self, message: str, *culprits: Value, kind: str = "TypeError") -> CompileError:
        """An error that CPython has too. If a culprit is None, it is raised at run time instead."""
        if any(culprit.type == NONE for culprit in culprits):
            self.fail(kind, message)
        error = self.error(message, PythonError)
        assert isinstance(error, PythonError)
        error.kind = kind
        return error

    def folded(self, compute: Callable[[], object]) -> Value:
        """The constant that `compute` gives now. If it raises, so does the program."""
        try:
            return self.literal(compute())
        except TypeError as error:
            raise self.python_error(str(error)) from None
        except (LookupError, ValueError) as error:
            self.fail(type(error).__name__, str(error))

    # Unions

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
                    narrowed = replace(placeholder(group[0], value.name), narrowed_from=value)
                    block.parameters = [narrowed]
                else:
                    narrowed = self.narrow(value, group)
                arm(self._renamed(value, narrowed))
        raise Diverged

    def dispatch(
        self, value: Value, action: Callable[[Value], Value | None], defers_errors: bool = False
    ) -> Value:
        """Apply `action` to each member of a union. Where CPython would raise, so does that arm."""
        errors: list[PythonError] = []
        has_instances = any(isinstance(each, Record) for each in value.members)

        def arm(end: Label, member: Value) -> None:
            undo, is_empty_sum = self.savepoint(), has_instances and member.type == INT
            try:
                with self.program.deferring_errors(defers_errors or is_empty_sum):
                    self.jump(end, action(member))
            except PythonError as error:
                errors.append(error)
                if len(errors) == len(value.members):
                    raise errors[0] from None
                undo()
                self.defer(error)
                self.unreachable()

        outer = self._depth_in_trees
        self._depth_in_trees += isinstance(value.type, Recursive)
        try:
            if self._depth_in_trees > _DEEPEST_IN_TREES:
                raise Unfoldable
            return self.scope(
                lambda end: self.split(value, ([m] for m in value.members), lambda m: arm(end, m))
            )
        finally:
            self._depth_in_trees = outer

    def _renamed(self, old: Value, new: Value) -> Value:
        holders = compress(self.env, map(operator.is_, self.env.values(), repeat(old)))
        self.env = self.env | dict.fromkeys(holders, new)
        return new
