"""Infers `finally` and `with`.

The protected code is recorded first. Each place that it may leave for then gets a copy of the
clean-up, and so do its faults, which are all caught and raised again afterwards. Code is first
compiled on the guess that there are none, which leaves its loops with no early exit.
"""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import NoReturn

import numpy as np

from .. import steps
from ..names import bound, own_nodes
from ..registry import CONTEXTS, look_up
from ..source import definition_of
from ..tree import Label, Value
from ..types import Function, Opaque, Record, Type
from . import narrowing
from .builder import Variable, constant
from .catches import UNWINDING, Catch, FloatTraps, is_raised
from .exceptions import Exceptions
from .frames import Frame
from .messages import guess_unreached
from .program import Final
from .streams import Accumulator, for_each, is_iterator, stream_of

Action = Callable[[], object]

_NONE = constant(None)
_OF_FLOATS = ZeroDivisionError, OverflowError
"""Fast math raises these only for a clause that may catch them for good."""


@dataclass(frozen=True)
class GeneratorManager:
    """What a function under `contextlib.contextmanager` returns. `start()` is its generator."""

    start: object


@dataclass(frozen=True)
class _Postponed:
    """The target of a `Function` that stands for a jump not yet made, and captures its value."""

    label: Label


_BEFORE_YIELD, _AFTER_YIELD = constant(object()), constant(object())


class Cleanups(Exceptions):
    def __init__(self, frame: Frame) -> None:
        super().__init__(frame)
        self._loops: list[tuple[Label, Label]] = []
        """Where `break` and `continue` go."""

    def finally_clause(
        self, body: Action, node: ast.Try, clause: Action, dead: Sequence[Variable]
    ) -> None:
        def clean_up(value: Value) -> None:
            self.frame.share_captured(value, bound(node.finalbody))
            clause()

        def on_fault(fault: Value) -> NoReturn:
            guess_unreached(self.b)
            with self.handling(fault):
                clause()
            self.raise_again(fault)

        self._protect(body, UNWINDING, clean_up, on_fault, dead)

    def with_items(
        self, items: Sequence[ast.withitem], body: Action, dead: Sequence[Variable]
    ) -> None:
        if not items:
            body()
            return
        b, item = self.b, items[0]

        def inside(entered: Value) -> None:
            if item.optional_vars:
                self.assign(item.optional_vars, entered)
            self.with_items(items[1:], body, dead)

        def manage(manager: Value) -> None:
            b.position = self.frame.locate(item.context_expr)
            (self._generated if _is_generated(manager.type) else self._managed)(
                manager, inside, dead
            )

        if self._is_built_in(item.context_expr):
            inside(_NONE)
        elif any(map(_is_generated, (manager := self.evaluate(item.context_expr)).members)):
            b.dispatch(manager, manage)
        else:
            manage(manager)

    def _is_built_in(self, node: ast.expr) -> bool:
        """Enter a context for which the library needs no code, if this is one."""
        if not isinstance(node, ast.Call):
            return False
        undo = self.b.savepoint()
        entry = look_up(CONTEXTS, self.evaluate(node.func).constant)
        if entry and self._call(node, constant(entry)).constant:
            return True
        undo()
        return False

    def _managed(
        self, manager: Value, body: Callable[[Value], object], dead: Sequence[Variable]
    ) -> None:
        b, position = self.b, self.b.position
        classes = [narrowing.class_of(member) for member in manager.members]
        if not any(hasattr(cls, "__exit__") for cls in classes):
            raise b.python_error(f"'with' needs a context manager, found {manager.type}", manager)
        may_suppress = any(map(_may_suppress, classes))

        def leave(*arguments: Value) -> Value:
            b.position = position
            return b.call(b.call(getattr, manager, constant("__exit__")), *arguments)

        def on_fault(fault: Value) -> None:
            b.position = position
            if not may_suppress or isinstance(manager.type, Opaque):
                guess_unreached(b)
            answer = leave(b.call(type, fault), fault, _NONE)
            if not may_suppress:
                self.raise_again(fault)
            narrowing.require_truth(b, answer, True, lambda _: self.raise_again(fault))

        entered = b.call(b.call(getattr, manager, constant("__enter__")))
        caught = (*UNWINDING, *_OF_FLOATS) if may_suppress else UNWINDING
        caught += (FloatTraps,) if np.errstate in classes else ()
        self._protect(
            partial(body, entered), caught, lambda _: leave(_NONE, _NONE, _NONE), on_fault, dead
        )

    def _protect(
        self,
        body: Action,
        caught: tuple[type, ...],
        clean_up: Callable[[Value], object],
        on_fault: Callable[[Value], object],
        dead: Sequence[Variable],
    ) -> None:
        """Run `body`. `on_fault` takes its fault, or `clean_up` the value that it leaves with."""
        b, failed = self.b, Label()

        def attempt(end: Label) -> NoReturn:
            with b.catches.set_to([Catch(caught, failed), *b.catches.active]):
                body()
            b.jump(end)

        def detour(end: Label, label: Label, value: Value) -> NoReturn:
            if label is failed:
                on_fault(value)
                b.jump(end)
            if label is not end and not self._is_own(label):
                self._require_closed_at_once()
            clean_up(value)
            b.jump(label, value)

        b.scope(lambda end: b.intercept(partial(attempt, end), partial(detour, end), dead), dead)

    def _is_own(self, label: Label) -> bool:
        """Whether `return`, `break` or `continue` goes there, and not a generator's consumer."""
        return label is self.frame.exit or any(label in pair for pair in self._loops)

    def _require_closed_at_once(self) -> None:
        """CPython cleans up an unfinished generator only when the last name for it goes."""
        b = self.b
        for variable, value in b.env.items():
            frame = variable[0] if isinstance(variable, tuple) else None
            is_held = isinstance(frame, Frame) and frame.is_users and is_iterator(value)
            if is_held and value.constant in b.consumed:
                raise b.error(
                    "a generator that a variable holds may be left unfinished inside this 'try' "
                    "or 'with'; call it where it is iterated over",
                    Final,
                )

    def _generated(
        self, manager: Value, body: Callable[[Value], object], dead: Sequence[Variable]
    ) -> None:
        """Run the generator, with the body in place of its `yield`."""
        b, position = self.b, self.b.position
        state = Accumulator(b, _BEFORE_YIELD, "state")

        def attempt(end: Label, entered: Value) -> NoReturn:
            body(entered)
            b.jump(end)

        def detour(end: Label, label: Label, value: Value) -> NoReturn:
            if self._is_own(label) and not any(map(is_raised, value.members)):
                # The generator goes on after its `yield`, and only then does the body return.
                state.set(b.emit(steps.Make([value]), Function(_Postponed(label), (value.type,))))
                b.jump(end)
            b.jump(label, value)

        def run(entered: Value) -> None:
            def whole(end: Label) -> NoReturn:
                b.intercept(partial(attempt, end, entered), partial(detour, end), dead)

            b.scope(whole, dead)

        def first_time(before: Value) -> None:
            if before.type != _BEFORE_YIELD.type:
                b.fail("RuntimeError", "generator didn't stop")

        def at_yield(entered: Value) -> None:
            b.position = position
            b.dispatch(state.get(), first_time)
            state.set(_AFTER_YIELD)
            with b.catches.set_to(b.catches.at_yield):
                if b.catches.active:  # Its faults meet first, where its dead variables are known.
                    caught = b.catches.classes
                    self._protect(
                        partial(run, entered), caught, lambda _: None, self.raise_again, dead
                    )
                else:
                    run(entered)

        def resume(after: Value) -> None:
            match after.type:
                case Function(_Postponed(label)):
                    b.jump(label, b.part(after, 0))
                case _BEFORE_YIELD.type:
                    b.fail("RuntimeError", "generator didn't yield")

        generator = b.call(b.call(getattr, manager, constant("start")))
        for_each(b, stream_of(b, generator), at_yield)
        b.position = position
        b.dispatch(state.take(), resume)


def _is_generated(type: Type) -> bool:
    return isinstance(type, Record) and type.cls is GeneratorManager


def _may_suppress(cls: type) -> bool:
    """Whether its `__exit__` may return a true value, as far as its source tells."""
    leave = getattr(cls, "__exit__", None)
    if not isinstance(leave, FunctionType):
        return False  # It is a file, a lock or the like.
    node = definition_of(leave)
    if not isinstance(node, ast.FunctionDef):
        return True
    results = (each.value for each in own_nodes(node.body) if isinstance(each, ast.Return))
    return any(each and (not isinstance(each, ast.Constant) or each.value) for each in results)
