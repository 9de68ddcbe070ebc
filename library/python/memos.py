"""Memoisation for `functools.cache`. `lowering/origins` says which floats count as equal keys."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

from ...dialects.reachability import explore
from ...frontend import steps
from ...frontend.classes import is_changeable, is_equal_by_identity
from ...frontend.inference import integers
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import coerce
from ...frontend.inference.functions import closure_of
from ...frontend.inference.outer import read_outer
from ...frontend.names import mentions_itself
from ...frontend.references import ORIGIN_COUNTER, PerCall, Reference
from ...frontend.registry import builtin
from ...frontend.tree import Block, Counter, Invocation, Step, Then, Value, is_transient
from ...frontend.types import (
    INT,
    NEVER,
    NONE,
    STR,
    Array,
    Function,
    Tuple,
    Type,
    is_differentiable,
    reachable,
)
from .routines import memos

Keywords = Mapping[str, Value]

_ON_SCALARS = frozenset([
    steps.Op, steps.Compare, steps.Convert, steps.Fits, steps.Check, steps.Same, steps.Make,
    steps.Inject, steps.Project, steps.If, steps.Match, steps.Scope, Then, steps.Jump,
    steps.Unreachable, steps.Call,
])  # fmt: skip
_MARK = constant(memos.memoised)
"""It sets the types of a memo's lists apart from those of the user's."""


class _Trial(NamedTuple):
    """What a plain call of the function does."""

    result: Type
    has_side_effects: bool
    needs_memo: bool
    """Whether it has side effects, or may call a cached function, such as itself."""
    is_cheap: bool
    """Whether it only computes numbers from its arguments, in a bounded time."""


class _Cache(NamedTuple):
    memo: Callable[[_Trial], Value]
    maxsize: Value
    class_of: Value


@lru_cache(maxsize=1024)
def _memo_of(wrapper: Any, has_side_effects: bool) -> Reference:
    return Reference(
        PerCall(not has_side_effects), f"memo_of_{getattr(wrapper, '__name__', 'function')}"
    )


def call_cached(
    b: Builder, wrapper: Any, function: Value, arguments: Sequence[Value], keywords: Keywords
) -> Value:
    """Call a cached function from outside. Its memo lasts for one call from Python."""
    settings = getattr(wrapper, "cache_parameters", dict)()
    cache = _Cache(
        lambda trial: read_outer(b, _memo_of(wrapper, trial.has_side_effects)) or constant(None),
        constant(settings.get("maxsize")),
        constant(type if settings.get("typed") else None),
    )
    known, plain = len(b.effects), function.constant
    result = _call(b, cache, function, arguments, keywords)
    is_recursive = inspect.isfunction(plain) and mentions_itself(closure_of(b, plain).node)
    return result if is_recursive or b.has_effects_since(known) else _never_changed(b, result)


@builtin(memos.memoised, splits_unions=False)
def _(
    b: Builder,
    memo: Value,
    function: Value,
    maxsize: Value,
    class_of: Value,
    /,
    *arguments: Value,
    **keywords: Value,
) -> Value:
    return _call(b, _Cache(lambda _: memo, maxsize, class_of), function, arguments, keywords)


def _call(
    b: Builder, cache: _Cache, function: Value, arguments: Sequence[Value], keywords: Keywords
) -> Value:
    call = partial(b.call, function, *arguments, **keywords)
    trial, values = _tried(b, call), [*arguments, *keywords.values()]
    if trial.result == NEVER or is_transient(trial.result):
        return call()
    has_identity = any(map(is_changeable, reachable([trial.result])))
    if trial.is_cheap and not has_identity:
        return call()
    if any(map(_cannot_be_compared, values)):
        if trial.has_side_effects:
            raise b.error(
                "a cached function with side effects cannot take a closure or an iterator; "
                "pass a global function, or a tuple"
            )
        return call()
    undo = b.savepoint()
    result = _through_memo(b, cache, trial, call, values, (*keywords,))
    if result.type != trial.result and not (trial.needs_memo or has_identity):
        undo()  # Other calls give other types, which the memo would mix with this one.
        return call()
    return result


def _tried(b: Builder, call: Callable[[], Value]) -> _Trial:
    undo, known, block, result = b.savepoint(), len(b.effects), Block(), NEVER
    with b.inside(block):
        result = call().type
    undo()
    reached = list(explore(block.all_steps(), _steps_of_callee))
    recurses = any(isinstance(s, Invocation) and s.callee.key in b.program.active for s in reached)
    needs_memo = recurses or any(write.local is None for write in b.effects[known:])
    is_cheap = not needs_memo and all(type(step) in _ON_SCALARS for step in reached)
    return _Trial(result, b.has_effects_since(known), needs_memo, is_cheap)


def _steps_of_callee(step: Step) -> list[Step]:
    return [*step.callee.body.all_steps()] if isinstance(step, Invocation) else []


def _cannot_be_compared(value: Value) -> bool:
    def compared_parts(type: Type) -> Sequence[Type]:
        return () if is_equal_by_identity(type) else type.parts

    parts = explore([value.type], compared_parts)
    return is_transient(value.type) or any(isinstance(each, Function) for each in parts)


def _through_memo(
    b: Builder,
    cache: _Cache,
    trial: _Trial,
    call: Callable[[], Value],
    values: Sequence[Value],
    names: tuple[str, ...],
) -> Value:
    """Look a call up in the memo, and make it if it is missing."""
    memo, origins = cache.memo(trial), b.tuple(_origin(b, value) for value in values)
    classes = _classes(b, cache, values, names)
    if not trial.has_side_effects:
        values = [*(b.call(memos.without_nan, value) for value in values), *b.parts(origins)]
    key = b.tuple([_MARK, constant(names), b.tuple(classes), b.tuple(values)])

    def compute() -> Value:
        result = call()
        _quietly(b, memos.remember, memo, cache.maxsize, key, b.tuple([_MARK, result, origins]))
        return result

    position = _quietly(b, memos.recall, memo, cache.maxsize, key)
    return b.choose(
        integers.compare(b, "<", position, 0),
        compute,
        lambda: b.call(memos.result_at, memo, position, origins),
    )


def _classes(
    b: Builder, cache: _Cache, values: Sequence[Value], names: tuple[str, ...]
) -> list[Value]:
    """The classes in a call's key. Even an untyped cache tells a lone `int` from an equal float."""
    if cache.class_of.type != NONE:
        return [b.call(cache.class_of, value) for value in values]
    if len(values) != 1 or names:
        return []
    return [b.dispatch(values[0], lambda member: constant(member.type in (INT, STR)))]


def _origin(b: Builder, value: Value) -> Value:
    if not is_differentiable(value.type) or is_equal_by_identity(value.type):
        return constant(0)
    counter = b.emit(steps.Input(ORIGIN_COUNTER), Counter())
    return b.emit(steps.Origin(value, counter), INT)


def _quietly(b: Builder, function: object, *arguments: Value) -> Value:
    known = len(b.effects)
    result = b.call(function, *arguments)
    b.effects[known:] = [replace(write, is_memo=True) for write in b.effects[known:]]
    return result


def _never_changed(b: Builder, result: Value) -> Value:
    """Forbid writes to a cached result, which CPython would show in later calls."""
    if isinstance(result.type, Array):
        return coerce(b, result, replace(result.type, read_only=True))
    if isinstance(result.type, Tuple):
        return b.tuple(_never_changed(b, item) for item in b.parts(result))
    if any(map(is_changeable, reachable([result.type]))):
        error = b.error("the program changes data like this cached result; return a tuple")
        b.assume(steps.AssumeUnchanged([result], error))
    return result
