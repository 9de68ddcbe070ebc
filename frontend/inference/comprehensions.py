"""Infers comprehensions and generator expressions, as streams."""

import ast
from collections.abc import Sequence
from functools import partial
from typing import Protocol

from ..names import bound
from ..registry import HOOKS, Hook
from ..tree import Label, Value
from .builder import UNBOUND, Variable
from .frames import Frame
from .narrowing import is_instance
from .streams import Consumer, Indexed, Pushed, Stream, for_each, mapped, stream_of

Comprehension = ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp


class Evaluator(Protocol):
    """Infers the expressions of one frame."""

    frame: Frame

    def evaluate(self, node: ast.expr) -> Value: ...
    def require(self, test: ast.expr, no: Label) -> None: ...
    def assign(self, target: ast.expr, value: Value) -> None: ...


class Clauses:
    """`source` is the first iterable, which is evaluated at once. The rest is evaluated lazily."""

    def __init__(
        self,
        inner: Evaluator,
        node: Comprehension,
        source: Value,
        element: ast.expr,
        any_order: bool,
    ) -> None:
        self.b, self.inner, self.clauses = inner.frame.b, inner, node.generators
        self.source, self.element = source, element
        self.names = bound(clause.target for clause in self.clauses)
        self.any_order = any_order
        self.reads_a_set = False

    def stream(self) -> Stream:
        first = self._items(self.source)
        makes_closures = any(isinstance(each, ast.Lambda) for each in ast.walk(self.element))
        is_plain = len(self.clauses) == 1 and not self.clauses[0].ifs and not makes_closures
        if is_plain and isinstance(first, Indexed):
            return mapped(first, self._item)

        def run(consume: Consumer, carried: Sequence[Variable]) -> None:
            self._declare()
            self._nest(0, first, consume, carried)

        return Pushed(run)

    def _items(self, iterable: Value) -> Stream:
        if self.any_order and all(is_instance(m, set | frozenset) for m in iterable.members):
            self.reads_a_set = True
            iterable = self.b.dispatch(iterable, partial(self.b.call, HOOKS[Hook.UNORDERED]))
        return stream_of(self.b, iterable)

    def _declare(self) -> None:
        for name in self.names:
            self.inner.frame.declare(name)

    def _item(self, value: Value) -> Value:
        # A target that closures share must outlive the turn, which only `_nest` provides for.
        known = len(self.b.effects)
        self._declare()
        self.inner.assign(self.clauses[0].target, value)
        result = self.inner.evaluate(self.element)
        self.b.env.update(dict.fromkeys(self.inner.frame.variables(self.names), UNBOUND))
        self._require_no_writes(known)
        return result

    def _nest(
        self, depth: int, stream: Stream, consume: Consumer, carried: Sequence[Variable]
    ) -> None:
        b, inner, clause = self.b, self.inner, self.clauses[depth]
        is_last = clause is self.clauses[-1]

        def turn(value: Value, skip: Label) -> None:
            known = len(b.effects)
            inner.assign(clause.target, value)
            for test in clause.ifs:
                inner.require(test, skip)
            result = inner.evaluate(self.element if is_last else self.clauses[depth + 1].iter)
            self._require_no_writes(known)
            if is_last:
                consume(result)
            else:
                self._nest(depth + 1, self._items(result), consume, carried)

        dead = inner.frame.variables(bound([clause.target]))
        for_each(b, stream, lambda value: b.scope(partial(turn, value), dead), carried)

    def _require_no_writes(self, known: int) -> None:
        if self.reads_a_set and self.b.has_effects_since(known):
            raise self.b.error(
                "these side effects would follow the order of a set, which is CPython's own; "
                "iterate over sorted(...) of it"
            )
