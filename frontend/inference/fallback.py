"""Leaves to CPython each operation in the user's code that turns out not to compile.

One that only lacks a constant, such as an axis or a name, is compiled for each value seen.
"""

import builtins
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial

from ...diagnostics import CompileError
from ...dialects.reachability import explore
from ..callbacks import Method
from ..facts import Learnt
from ..registry import HOOKS, Hook
from ..tree import Transient, Value
from ..types import List, Record, Static, String, Tuple, Union, is_kind, reachable
from .builder import Builder, constant
from .program import Final, NeedsInlining, Outdated, PythonError
from .recorder import NeedsValue

_Operands = Mapping[int | str, Value]


def compile_or_call_back(
    b: Builder,
    place: Hashable,
    compile: Callable[[], Value],
    callee: Value,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Value:
    """`compile()`, or else the call in CPython. `place` tells it from all others in its function.

    What a failure has recorded is hard to undo, so the instance is inferred again.
    """
    program, key = b.program, (b.owner, b.inlined, place)
    if program.uncompiled and (error := program.uncompiled.get(key)):
        return HOOKS[Hook.CALL_BACK](b, callee, arguments, keywords, error)
    operands: _Operands = {**dict(enumerate(arguments)), **keywords}
    try:
        if place in program.never_inlined and (learnt := _learnt(b, place, operands)):
            return _call_learnt(b, callee, operands, learnt)
        return compile()
    except Final:
        raise
    except CompileError as error:
        if isinstance(error, NeedsInlining) and place not in program.never_inlined:
            error.place = error.place or place
            raise
        if isinstance(error, NeedsValue) and not program.is_strict:
            _try_learning(b, place, operands, error)
        if isinstance(error, PythonError):
            # CPython decides if the library may be mistaken, or the program expects the error.
            is_expected = issubclass(getattr(builtins, error.kind, Exception), b.catches.handled)
            if not (is_expected or HOOKS[Hook.CPYTHON_ACCEPTS](callee, arguments, keywords)):
                raise
        if program.is_strict or not HOOKS[Hook.CAN_CALL_BACK](b, callee, arguments, keywords):
            raise
        program.uncompiled[key] = CompileError.of(error.diagnostics)
        raise Outdated(b.owner) from None


def _learnt(b: Builder, place: Hashable, operands: _Operands) -> list[Learnt]:
    facts = (Learnt(place, at, is_length) for at in operands for is_length in (False, True))
    return [
        each
        for each in facts
        if _can_learn(operands[each.operand], each.is_length) and b.program.facts.holds(each)
    ]


def _can_learn(value: Value, is_length: bool) -> bool:
    if is_length or value.is_constant:
        return isinstance(value.type, List)
    return all(
        is_kind(each, "biu") or isinstance(each, String | Static | Tuple | List | Union)
        for each in reachable([value.type])
    )


def _try_learning(b: Builder, place: Hashable, operands: _Operands, error: NeedsValue) -> None:
    """Start again if the value comes of some operands. With no floats, CPython will do as well."""
    parts = reachable(each.type for each in operands.values())
    is_draft = isinstance(operands[0].constant, Transient) if 0 in operands else False
    if not (is_draft or any(is_kind(each, "fc") or isinstance(each, Record) for each in parts)):
        return
    given = {*operands.values()}

    def inputs(value: Value) -> list[Value]:
        made_from = [*value.ancestry(), *(value.step.operands if value.step else ())]
        return [] if value in given else made_from

    sources = {*explore([error.value], inputs)}
    wanted = {
        Learnt(place, at, error.is_length)
        for at, each in operands.items()
        if not sources.isdisjoint([each, *(each.parts or ())]) and _can_learn(each, error.is_length)
    }
    if wanted - {*_learnt(b, place, operands)}:
        for each in wanted:
            b.program.facts.note(each)
        raise Outdated(b.owner) from None


def _call_learnt(b: Builder, callee: Value, operands: _Operands, learnt: Sequence[Learnt]) -> Value:
    if learnt:
        first, *rest = learnt

        def go_on(known: Value) -> Value:
            return _call_learnt(b, callee, {**operands, first.operand: known}, rest)

        learn = HOOKS[Hook.LEARN_LENGTH if first.is_length else Hook.LEARN]
        return learn(b, operands[first.operand], go_on, first.operand)
    arguments = [each for at, each in operands.items() if isinstance(at, int)]
    if isinstance(method := callee.constant, Method):
        callee = b.call(getattr, arguments.pop(0), constant(method.name))
    return b.invoke(callee, arguments, {k: v for k, v in operands.items() if isinstance(k, str)})


def call_anyhow(b: Builder, place: Hashable, callee: Value, *arguments: Value) -> Value:
    compile = partial(b.call, callee, *arguments)
    return compile_or_call_back(b, place, compile, callee, arguments, {})
