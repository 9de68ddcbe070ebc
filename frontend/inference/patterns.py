"""Infers the `match` statement.

A subject that is a union is split once. Each member then tries, in order, only the cases that its
type allows, and jumps to the first that fits. So no tag is tested twice at the top, and each body
is written once however many members reach it.
"""

import ast
import operator
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from ..names import bound, reads
from ..references import Reference
from ..tree import Label, Value
from ..types import Type
from . import integers, lists
from .builder import Variable, constant
from .expressions import Expressions
from .narrowing import class_of, is_instance, require_member, require_that
from .streams import stream_of

_SEQUENCES = (list, tuple, range, deque)
_MATCH_THEMSELVES = (bool, int, float, str, list, tuple, dict)


def match_statement(
    scope: Expressions,
    node: ast.Match,
    run: Callable[[Sequence[ast.stmt]], None],
    dead: Sequence[Variable],
) -> None:
    b, matcher = scope.b, _Matcher(scope)
    subject = scope.evaluate(node.subject)
    labels: dict[ast.match_case, Label] = {}

    def try_cases(end: Label, member: Value) -> None:
        for case in node.cases:
            if not matcher.rules_out(case.pattern, member):
                b.scope(partial(try_case, case, member), captures[case])
        b.jump(end)

    def try_case(case: ast.match_case, member: Value, no: Label) -> None:
        b.position = scope.frame.locate(case.pattern)
        matcher.match(case.pattern, member, no)
        if case.guard is not None:
            scope.require(case.guard, no)
        b.jump(labels[case])

    def nest(count: int, end: Label) -> None:
        """Open a scope for each of the first `count` cases, with its body after it."""
        if count == 0:
            b.split(subject, matcher.groups(subject, node.cases), partial(try_cases, end))
        case = node.cases[count - 1]

        def inner(label: Label) -> None:
            labels[case] = label
            nest(count - 1, end)

        b.scope(inner)
        run(case.body)
        b.jump(end)

    # What each case captures and, should it then fail, nothing reads.
    captures: dict[ast.match_case, list[Variable]] = {}
    unread, read_later = set(dead), set[str]()
    for case in reversed(node.cases):
        names = set(bound([case.pattern]))
        captures[case] = [v for v in scope.frame.variables(names - read_later) if v in unread]
        read_later |= reads(case) - names
    b.scope(partial(nest, len(node.cases)), dead)


class _Matcher:
    def __init__(self, scope: Expressions) -> None:
        self.scope = scope
        self.b = scope.b
        self._classes: dict[ast.expr, type] = {}

    def rules_out(self, pattern: ast.pattern, value: Value) -> bool:
        """Whether the pattern asks for a class that `value` cannot have."""
        return isinstance(pattern, ast.MatchClass) and not any(
            self._names(pattern, member) for member in value.members
        )

    def groups(self, subject: Value, cases: Sequence[ast.match_case]) -> list[Sequence[Type]]:
        """A group for each member that some case names, and one for all the rest."""
        named = [m for m in subject.members if any(self._names(c.pattern, m) for c in cases)]
        return [*([m] for m in named), [m for m in subject.members if m not in named]]

    def _names(self, pattern: ast.pattern | None, member: Type) -> bool:
        match pattern:
            case ast.MatchAs(inner):
                return self._names(inner, member)
            case ast.MatchOr(options):
                return any(self._names(option, member) for option in options)
            case ast.MatchClass(cls):
                return is_instance(member, self._class(cls))
        return pattern is not None

    def _class(self, node: ast.expr) -> type:
        if node not in self._classes:
            self._classes[node] = self.b.static(self.scope.evaluate(node), "the class of a pattern")
        return self._classes[node]

    def match(self, pattern: ast.pattern, value: Value, no: Label) -> Value:
        """Go on if `value` matches, with its captures bound, and give it as narrowed."""
        b = self.b
        match pattern:
            case ast.MatchAs(inner, name):
                value = self.match(inner, value, no) if inner else value
                if name is not None:
                    self.scope.frame.assign(name, value)
            case ast.MatchOr(options):

                def attempt(option: ast.pattern, yes: Label, next_option: Label) -> None:
                    b.jump(yes, self.match(option, value, next_option))

                def any_of(yes: Label) -> Value:
                    for option in options[:-1]:
                        b.scope(partial(attempt, option, yes))
                    return self.match(options[-1], value, no)

                return b.scope(any_of)
            case ast.MatchValue(expected):
                require_that(b, b.call(operator.eq, value, self.scope.evaluate(expected)), no)
            case ast.MatchSingleton(None):
                return require_member(b, value, lambda t: class_of(t) is type(None), no)
            case ast.MatchSingleton(truth):
                require_that(b, b.call(operator.is_, value, constant(truth)), no)
            case ast.MatchClass():
                return self._instance(pattern, value, no)
            case ast.MatchSequence(items):
                value = require_member(b, value, lambda t: is_instance(t, _SEQUENCES), no)
                b.dispatch(value, lambda member: self._sequence(items, member, no))
            case ast.MatchMapping():
                return self._mapping(pattern, value, no)
        return value

    def _instance(self, pattern: ast.MatchClass, value: Value, no: Label) -> Value:
        b, cls = self.b, self._class(pattern.cls)
        value = require_member(b, value, lambda t: is_instance(t, cls), no)
        if cls in _MATCH_THEMSELVES and len(pattern.patterns) == 1:
            return self.match(pattern.patterns[0], value, no)
        if pattern.patterns:
            b.program.rely_on(Reference(cls, "__match_args__"))
        names = getattr(cls, "__match_args__", ())[: len(pattern.patterns)]
        if len(names) < len(pattern.patterns):
            raise b.error(
                f"{cls.__name__}() takes {len(names)} positional patterns; name the others"
            )
        parts = zip(
            [*names, *pattern.kwd_attrs], [*pattern.patterns, *pattern.kwd_patterns], strict=True
        )
        for name, part in parts:
            self.match(part, b.call(getattr, value, constant(name)), no)
        return value

    def _sequence(self, patterns: Sequence[ast.pattern], value: Value, no: Label) -> None:
        b, length = self.b, self.b.call(len, value)
        star = next((i for i, each in enumerate(patterns) if isinstance(each, ast.MatchStar)), None)
        least = len(patterns) - (star is not None)
        require_that(b, integers.compare(b, "==" if star is None else ">=", length, least), no)
        items = lists.unpack(b, lists.indexed(b, stream_of(b, value)), length, len(patterns), star)
        for pattern, item in zip(patterns, items, strict=True):
            self.match(
                ast.MatchAs(None, pattern.name) if isinstance(pattern, ast.MatchStar) else pattern,
                item,
                no,
            )

    def _mapping(self, pattern: ast.MatchMapping, value: Value, no: Label) -> Value:
        b = self.b
        value = require_member(b, value, lambda t: is_instance(t, dict), no)
        keys = [self.scope.evaluate(key) for key in pattern.keys]
        for key in keys:
            require_that(b, b.call(operator.contains, value, key), no)
        for key, part in zip(keys, pattern.patterns, strict=True):
            self.match(part, b.call(operator.getitem, value, key), no)
        if pattern.rest is not None:
            rest = b.call(dict, value)
            for key in keys:
                b.call(operator.delitem, rest, key)
            self.scope.frame.assign(pattern.rest, rest)
        return value
