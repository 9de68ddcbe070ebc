"""Calls with starred arguments whose number only the run can tell.

They come under the keyword `SPREAD`, as a tuple of *segments*: tuples of known length, and frozen
lists. Items are taken one by one, with a branch for each place where a list may end, until the
callee's named parameters are filled. What is left goes to its `*args` as one list.
"""

import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ...diagnostics import CompileError
from ...frontend.annotations import signature_of
from ...frontend.callables import Code, Starred
from ...frontend.classes import is_library
from ...frontend.inference import functions, integers, lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.call_sites import SPREAD
from ...frontend.inference.frames import Closure
from ...frontend.inference.program import NeedsName
from ...frontend.registry import FUNCTIONS, HOOKS, Hook, look_up
from ...frontend.transforms import Transform
from ...frontend.tree import Value
from ...frontend.types import Array, Function, Static, Tuple, Type

_MOST_TRIED = 6
"""The most items that are spread into a callee for which no signature sets a limit."""

_UNTRIED = "compiled code cannot make this call with this number of arguments; pass a tuple"


def call_starred(
    b: Builder, callee: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    named = {**keywords}
    segments = b.parts(named.pop(SPREAD))
    if not named and look_up(FUNCTIONS, Starred(callee.constant)):
        return b.call(Starred(callee.constant), _joined(b, [b.tuple(arguments), *segments]))
    signature, is_own = _signature(callee.type), _is_python(callee.type)
    parameters = signature.parameters.values() if signature else ()
    is_open = signature is None or any(p.kind == p.VAR_POSITIONAL for p in parameters)
    most = sum(p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
    if is_open and is_own:
        return _Spreading(b, callee, named, most, takes_rest=True).run(arguments, segments)
    if is_open:
        fixed = sum(len(each.type.parts) for each in segments if isinstance(each.type, Tuple))
        most = max(most, len(arguments) + fixed + _MOST_TRIED)
    counts = [n for n in range(most + 1) if _accepts(signature, n, named)]
    is_trial = not is_own and len(counts) > 1
    if is_trial and b.position not in b.program.chosen_names:
        raise b.error("the number of starred arguments is not known at compile time", NeedsName)
    whole = [b.tuple(arguments), *segments]
    undo = b.savepoint()
    learn = partial(_with_learnt_count, b, callee, whole, named)
    beyond = learn if is_trial and is_open and not b.program.is_strict else None
    result = _Spreading(b, callee, named, most, counts, is_trial, beyond).run(arguments, segments)
    ranks = {each.rank for each in result.members if isinstance(each, Array)}
    if is_trial and len(ranks) > 1 and not b.program.is_strict:
        undo()  # What follows would need code for every rank.
        return learn()
    return result


def _with_learnt_count(
    b: Builder, callee: Value, segments: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    def call(lengths: Value) -> Value:
        pairs = zip(segments, b.parts(lengths), strict=True)
        items = [_item(b, each, k) for each, length in pairs for k in range(length.constant)]
        return b.invoke(callee, items, keywords)

    return HOOKS[Hook.LEARN](b, b.tuple(b.call(len, each) for each in segments), call, SPREAD)


def _item(b: Builder, segment: Value, at: int) -> Value:
    is_fixed = isinstance(segment.type, Tuple)
    return b.part(segment, at) if is_fixed else lists.item_at(b, segment, constant(at))


@dataclass
class _Spreading:
    b: Builder
    callee: Value
    keywords: Mapping[str, Value]
    most: int
    """The most arguments that are passed one by one."""
    counts: Sequence[int] = ()
    is_trial: bool = False
    """Whether some counts may not compile, as the library takes less than NumPy does."""
    beyond: Callable[[], Value] | None = None
    """Makes the call if there are over `most` arguments."""
    takes_rest: bool = False
    _errors: list[CompileError | None] = field(default_factory=list)

    def run(self, given: Sequence[Value], segments: Sequence[Value]) -> Value:
        try:
            # The items may suit only some of the parameters that they could reach.
            with self.b.program.deferring_errors(len(self.counts) > 1):
                return self._take(given, segments, 0)
        finally:
            if self._errors and (first := self._errors[0]) and all(self._errors):
                raise first

    def _take(self, given: Sequence[Value], segments: Sequence[Value], taken: int) -> Value:
        b = self.b
        if not segments:
            return self._call(given)
        first, *later = segments
        if isinstance(first.type, Tuple):
            return self._take([*given, *b.parts(first)], later, 0)
        if self.takes_rest and len(given) >= self.most:
            left = b.call(itertools.islice, first, constant(taken), constant(None))
            rest = _joined(b, [left, *later]) if taken or later else first
            return b.call(self.callee, *given, **self.keywords, **{SPREAD: rest})

        def take_one() -> Value:
            if len(given) >= self.most:
                return self._with_too_many()
            return self._take(
                [*given, lists.item_at(b, first, constant(taken))], segments, taken + 1
            )

        has_more = integers.compare(b, ">", lists.length_of(b, first), taken)
        return b.choose(has_more, take_one, lambda: self._take(given, later, 0))

    def _call(self, given: Sequence[Value]) -> Value:
        b, signature = self.b, _signature(self.callee.type)
        if len(given) > self.most and not self.takes_rest:
            return self._with_too_many()
        if not _accepts(signature, len(given), self.keywords):
            b.fail("TypeError", f"{self.callee.type}() cannot take {len(given)} arguments")
        if not self.is_trial:
            return b.invoke(self.callee, given, self.keywords)
        undo, position, at = b.savepoint(), b.position, len(self._errors)
        self._errors.append(None)
        try:
            return b.invoke(self.callee, given, self.keywords)
        except CompileError as error:
            undo()
            b.position, self._errors[at] = position, error
            b.require(constant(False), "ValueError", _UNTRIED)
            b.unreachable()

    def _with_too_many(self) -> Value:
        if self.beyond is None:
            if self.is_trial:
                self.b.require(constant(False), "ValueError", _UNTRIED)
            self.b.fail("TypeError", f"{self.callee.type}() is given too many arguments")
        return self.beyond()


def _joined(b: Builder, segments: Sequence[Value]) -> Value:
    return b.call(tuple, b.call(itertools.chain, *segments))


def _is_python(callee: Type) -> bool:
    """Whether a call of it goes straight to a `def` or a `lambda` that is compiled."""
    match callee:
        case Function(Closure() | Code()):
            return True
        case Static(type() as cls):
            return not is_library(cls) and _is_python(Static(cls.__init__))
        case Static(function):
            is_plain = inspect.isfunction(function) and not hasattr(
                function, "__tanoak_intrinsic__"
            )
            return is_plain and not is_library(function) and not look_up(FUNCTIONS, function)
    return False


def _signature(callee: Type) -> inspect.Signature | None:
    match callee:
        case Function(Closure(node)):
            return functions.signature_of(node)
        case Function(Transform(), (function, *_)):
            return _signature(function)
        case Static(np.ufunc() as ufunc):
            kinds = inspect.Parameter
            inputs = [kinds(f"x{at}", kinds.POSITIONAL_ONLY) for at in range(ufunc.nin)]
            return inspect.Signature([*inputs, kinds("options", kinds.VAR_KEYWORD)])
        case Function(Code(sample=function)) | Static(function) if callable(function):
            with suppress(ValueError, TypeError):
                if _is_python(callee) and hasattr(function, "__wrapped__"):
                    return inspect.signature(function, follow_wrapped=False)
                return signature_of(function)
    return None


def _accepts(signature: inspect.Signature | None, count: int, names: Mapping[str, Value]) -> bool:
    try:
        if signature is not None:
            signature.bind(*range(count), **names)
    except TypeError:
        return False
    return True
