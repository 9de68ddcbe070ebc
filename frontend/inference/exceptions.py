"""Infers `raise` and `try`. `catches` tells how a fault reaches its `except` clause."""

import ast
import builtins
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NoReturn

from ...diagnostics import CompileError, Position
from ..classes import has_attributes
from ..facts import Fact
from ..markers import TooLarge, Unsupported
from ..registry import HOOKS, Hook
from ..tree import Label, Value
from ..types import Function, Opaque
from .builder import UNBOUND, Builder, Variable, constant
from .catches import Catch, Raised, is_raised, new_exception
from .expressions import Expressions
from .messages import Message, guess_unreached, may_call_back_for_message
from .narrowing import class_of
from .program import Final

_LOST = "compiled code loses the message of an exception with attributes that it raises again"


class Exceptions(Expressions):
    _caught: Value | None = None
    """What the present `except` clause is handling."""

    def raise_statement(self, exception: ast.expr | None) -> NoReturn:
        b, call = self.b, exception if isinstance(exception, ast.Call) else None
        source = call.func if call else exception
        value = self._caught if source is None else self.evaluate(source)
        if value is None:
            raise b.error("a bare 'raise' must be written inside its 'except' clause", Final)
        if call and not all(isinstance(getattr(m, "value", None), type) for m in value.members):
            value, call = self._call(call, value), None

        def raise_one(member: Value) -> NoReturn:
            cls = member.constant
            if is_raised(member.type):
                self._raise_again(member)
            if cls in (SystemExit, KeyboardInterrupt):
                guess_unreached(b)
                HOOKS[Hook.THROW](b, member, *map(self.evaluate, call.args if call else ()))
            if not (isinstance(cls, type) and issubclass(cls, Exception)):
                raise b.error("only a new exception can be raised, as in raise ValueError('why')")
            is_record = has_attributes(cls) and issubclass(cls, b.catches.handled)
            if call and is_record and (catch := b.catches.for_class(cls)):
                self._raise_instance(member, call, catch[0])
            self.fail(cls, call.args[0] if call and call.args else ast.Constant(cls.__name__))

        b.dispatch(value, raise_one)
        b.unreachable()

    def raise_again(self, fault: Value) -> NoReturn:
        self.b.dispatch(fault, self._raise_again)
        self.b.unreachable()

    @contextmanager
    def handling(self, fault: Value) -> Generator[None]:
        outer, self._caught = self._caught, fault
        try:
            yield
        finally:
            self._caught = outer

    def _raise_again(self, fault: Value) -> NoReturn:
        b, cls = self.b, class_of(fault.type)
        if not isinstance(fault.type, Opaque):
            b.program.facts.note(Fact.RAISES_AGAIN)
        if catch := b.catches.for_class(cls):
            b.jump(catch[0], fault)
        match fault.type:
            case Opaque():
                HOOKS[Hook.THROW](b, fault)
            case Function(Raised(_, str(message), Position() as position)):
                b.position = position
                b.require(constant(False), _kind_of(b, cls), message, *b.parts(fault))
        self.fail(cls, ast.Constant(_LOST))

    def _raise_instance(self, cls: Value, call: ast.Call, clause: Label) -> None:
        """Jump to `clause` with a new exception. Return if its `__init__` cannot be compiled."""
        undo, position = self.b.savepoint(), self.b.position
        try:
            self.b.jump(
                clause, self._call(call, self.b.call(partial, constant(new_exception), cls))
            )
        except CompileError:
            undo()
            self.b.position = position

    def fail(self, cls: type[Exception], text: ast.expr) -> NoReturn:
        b, position = self.b, self.b.position
        message = Message(self, text)
        b.position = position
        if not message.is_whole and self.frame.is_users:
            self._fail_in_python(cls, text)
        if self.frame.is_users and (catch := b.catches.for_class(cls)):
            b.throw(*catch, message.text, message.numbers)
        report = b.require if issubclass(cls, Unsupported) else b.check
        report(constant(False), _kind_of(b, cls), message.text, *message.numbers)
        b.unreachable()

    def _fail_in_python(self, cls: type[Exception], text: ast.expr) -> None:
        """Raise with a message that CPython writes. Return if none could be seen, or be written."""
        b, catch = self.b, self.b.catches.for_class(cls)
        is_hidden = catch is not None and not b.program.facts.holds(Fact.RAISES_AGAIN)
        if is_hidden or has_attributes(cls) or not may_call_back_for_message(b):
            return
        guess_unreached(b)
        with b.program.showing(True):
            message = self.evaluate(text)
        if catch is None:
            HOOKS[Hook.THROW](b, constant(cls), message)
        else:
            b.jump(catch[0], HOOKS[Hook.CALL_BACK](b, constant(cls), [message], {}))

    def try_statement(
        self, node: ast.Try, run: Callable[[Sequence[ast.stmt]], None], dead: Sequence[Variable]
    ) -> None:
        b = self.b

        def nest(clauses: list[ast.ExceptHandler], later: list[Catch], end: Label) -> NoReturn:
            """Open a scope for each clause, with its body after it."""
            if not clauses:
                with b.catches.set_to([*later, *b.catches.active]):
                    run(node.body)
                run(node.orelse)
                b.jump(end)
            clause, classes = clauses[-1], self._classes(clauses[-1])
            fault = b.scope(lambda label: nest(clauses[:-1], [Catch(classes, label), *later], end))
            with self.handling(fault):
                if clause.name:
                    self.frame.assign(clause.name, fault)
                run(clause.body)
            if clause.name:
                self.frame.assign(clause.name, UNBOUND)
            b.jump(end)

        b.scope(partial(nest, node.handlers, []), dead)

    def _classes(self, clause: ast.ExceptHandler) -> tuple[type, ...]:
        if clause.type is None:
            return BaseException, Exception
        classes = self.b.static(self.evaluate(clause.type), "the class of an exception")
        classes = classes if isinstance(classes, tuple) else (classes,)
        return (*classes, Exception) if BaseException in classes else classes


def _kind_of(b: Builder, cls: type[Exception]) -> str:
    cls = {Unsupported: ValueError, TooLarge: OverflowError}.get(cls, cls)
    if getattr(builtins, cls.__name__, None) is cls:
        return cls.__name__
    b.program.exceptions[kind := f"{cls.__module__}.{cls.__qualname__}"] = cls
    return kind
