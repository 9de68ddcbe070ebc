"""Infers the arguments of a call as it is written, with its stars and keywords."""

import ast
import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from inspect import CO_VARKEYWORDS
from types import FunctionType
from typing import Protocol

from ..callables import Code, Partial, Starred
from ..callbacks import Method
from ..registry import FUNCTIONS, HOOKS, Builtin, Hook, look_up
from ..templates import fields_of_template
from ..tree import Value
from ..types import NONE, STR, Dict, Function, Opaque, Static, Tuple, Type, Union
from . import lists
from .builder import Builder, constant
from .entries import has_constant_keys, with_entries
from .frames import Closure
from .streams import Indexed, Stream, stream_of

SPREAD = "*"
"""The keyword under which a call passes last arguments whose number only the run can tell.

They are a tuple of segments until `library/python/starred.py` has made one list of them.
"""


class Evaluator(Protocol):
    """What a call needs of `Expressions`."""

    b: Builder

    def evaluate(self, node: ast.expr) -> Value: ...

    def unpack(self, stream: Stream, count: int) -> Sequence[Value]: ...

    def or_in_python(
        self,
        place: Hashable,
        compile: Callable[[], Value],
        callee: Value,
        arguments: Sequence[Value],
        keywords: Mapping[str, Value],
    ) -> Value: ...


def call_with(
    on: Evaluator, node: ast.Call, callee: Value, method: Value | None, receiver: Value | None
) -> Value:
    """Evaluate the arguments and call. With a `method`, `callee` is a union that has it."""
    b = on.b
    arguments: list[Value] = []
    segments: list[Value] = []

    def add(values: Sequence[Value]) -> None:
        if segments:
            segments.append(b.tuple(values))
        else:
            arguments.extend(values)

    for position, argument in enumerate(node.args):
        if position == 0 and _ignores_message(b, callee):
            # The message is never shown, so CPython need not write it.
            arguments += map(on.evaluate, fields_of_template(argument))
            continue
        if not isinstance(argument, ast.Starred):
            add([on.evaluate(argument)])
            continue
        items = on.evaluate(argument.value)
        if NONE in items.members and len(items.members) == 2:  # The other may have a known length.
            items = b.dispatch(items, partial(_unless_none, b))
        is_alone = len(node.args) == 1 and not node.keywords and method is None
        if is_alone and _has_starred_form(callee) and not isinstance(items.type, Tuple):
            return b.call(Starred(callee.constant), items)
        stream = stream_of(b, items)
        length = stream.length() if isinstance(stream, Indexed) else None
        if length is not None and length.is_constant:
            add(on.unpack(stream, length.constant))
        else:
            segments.append(lists.collect(b, stream, frozen=True, role=("starred", position)))
    keywords = {SPREAD: b.tuple(segments)} if segments else {}

    def compile(keywords: dict[str, Value]) -> Value:
        if (name := method) is None:
            return b.invoke(callee, arguments, keywords)
        return b.dispatch(
            callee, lambda m: b.call(b.call(getattr, m, name), *arguments, **keywords)
        )

    def call(keywords: dict[str, Value]) -> Value:
        operands = [callee, *arguments]
        if receiver is not None and isinstance(node.func, ast.Attribute):
            operands = [constant(Method(node.func.attr)), receiver, *arguments]
        compiled = partial(compile, keywords)
        return on.or_in_python(node, compiled, operands[0], operands[1:], keywords)

    return _with_keywords(on, node.keywords, keywords, call, _sees_order(callee.type))


def _unless_none(b: Builder, items: Value) -> Value:
    if items.type == NONE:
        b.fail("TypeError", "the value after * must be an iterable, not NoneType")
    return items


def _with_keywords(
    on: Evaluator,
    nodes: Sequence[ast.keyword],
    keywords: dict[str, Value],
    call: Callable[[dict[str, Value]], Value],
    is_ordered: bool,
) -> Value:
    """Evaluate keyword arguments and `call`. A union of `**` dicts gets a call per member."""
    if not nodes:
        return call(keywords)
    name, value = nodes[0].arg, on.evaluate(nodes[0].value)
    if name is None and isinstance(value.type, Opaque):
        value = HOOKS[Hook.KEYWORDS](on.b, value)

    def go_on(more: dict[str, Value]) -> Value:
        if twice := sorted(more.keys() & keywords.keys()):
            raise on.b.python_error(f"the argument '{twice[0]}' is given twice")
        return _with_keywords(on, nodes[1:], keywords | more, call, is_ordered)

    if name is not None:
        return go_on({name: value})
    spread = partial(_spread, on.b, go_on, is_ordered)
    is_chosen = isinstance(value.type, Union)
    return on.b.dispatch(value, spread, defers_errors=True) if is_chosen else spread(value)


def _spread(
    b: Builder, call: Callable[[dict[str, Value]], Value], is_ordered: bool, value: Value
) -> Value:
    if has_constant_keys(value):
        return with_entries(b, value, call, is_ordered)
    if isinstance(value.type, Dict):
        b.program.fix_keys(value.type)
    if isinstance(value.type, Dict) and value.type.keys.element == STR and not b.program.is_strict:

        def with_names(names: Value) -> Value:
            return call({k.constant: b.call(operator.getitem, value, k) for k in b.parts(names)})

        return HOOKS[Hook.LEARN](b, b.call(tuple, value), with_names, "**")
    raise b.error("'**' needs keys that are known at compile time; pass each by name")


def _sees_order(callee: Type) -> bool:
    """Whether it may gather its keywords in a dict."""
    match callee:
        case Function(Partial(), (function, *_)):
            return _sees_order(function)
        case Function(Closure(node)):
            return node.args.kwarg is not None
        case Function(Code(code)) | Static(FunctionType(__code__=code)):
            return bool(code.co_flags & CO_VARKEYWORDS)
        case Static(type() as cls) if cls.__new__ is object.__new__:
            return _sees_order(Static(cls.__init__))
    return True


def _has_starred_form(callee: Value) -> bool:
    """Whether the library can take all of its arguments as one sequence of unknown length."""
    return look_up(FUNCTIONS, Starred(callee.constant)) is not None


def _ignores_message(b: Builder, callee: Value, *bound: Value) -> bool:
    match callee.type:
        case Function(Partial(), (_, _)):
            return _ignores_message(b, *b.parts(callee))
        case Static(function):
            entry = look_up(FUNCTIONS, function) or function
            return isinstance(entry, Builtin) and entry.ignores_message(b, *bound)
    return False
