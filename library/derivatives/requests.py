"""Prepares a call for differentiation: picks out the `wrt` values, and wraps the function."""

import ast
import copy
import itertools
import operator
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from ...diagnostics import CompileError, UsageError, did_you_mean
from ...dialects.agg import BY_IDENTITY
from ...dialects.reachability import explore
from ...frontend import steps
from ...frontend.annotations import signature_of
from ...frontend.callables import Code, Partial, Transform
from ...frontend.facts import Fact
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import as_scalar, convert
from ...frontend.inference.frames import Closure
from ...frontend.inference.instances import call_instance, instantiate, passed, take_effects
from ...frontend.inference.narrowing import class_of
from ...frontend.inference.records import new_record
from ...frontend.markers import nodiff
from ...frontend.tagged import is_tagged, numbers_in
from ...frontend.tree import Instance, Label, Value, is_transient
from ...frontend.types import (
    FLOAT,
    INT,
    NEVER,
    Array,
    Function,
    Record,
    Static,
    Tuple,
    Type,
    is_differentiable,
    is_kind,
    promote,
    reachable,
)
from ..numpy import shapes
from ..python.cached_values import note_varied
from ..python.objects import fields_of_record, unnamed
from .state import protected
from .tangent_types import fixed_type
from .trees import CONVERT, as_variables


class Entry(NamedTuple):
    """One `wrt` entry: which argument, and the attributes and items that lead into it."""

    argument: int
    path: tuple[tuple[bool, Any], ...] = ()
    """For each step, whether it is an attribute, and its name or key."""


@dataclass(frozen=True)
class Auxiliary:
    _by_identity: Annotated[object, nodiff]


@dataclass(frozen=True)
class Form:
    """How the wrapper differs from the function."""

    entries: tuple[Entry, ...]
    keywords: tuple[str, ...] = ()
    is_scalar: bool = False
    has_aux: bool = False
    groups: tuple[tuple[int, ...], ...] | None = None
    """If given, the entries that each differentiated parameter holds, as a tuple."""


@dataclass
class Request:
    """A wrapper that takes the callee, the arguments, and then the values to differentiate by."""

    b: Builder
    instance: Instance
    operands: list[Value]
    originals: Sequence[Value]
    """The `wrt` values as the caller has them."""
    varied: Sequence[Value]
    """The same, as the wrapper takes them."""
    result: Type
    """The function's result as the caller wants it."""

    def emit(self, kind: str, vectors: Sequence[Value], results: Sequence[Type]) -> Sequence[Value]:
        operands = passed(self.operands)
        wrt = list(range(len(operands) - len(self.varied), len(operands)))
        take_effects(self.b, self.instance)
        step = self.b.perform(
            steps.Preview(self.instance, operands)
            if kind == "preview"
            else steps.Request(self.instance, operands, kind, wrt, vectors)
        )
        step.results = [Value(type, step=step) for type in results]
        return step.results


def prepare(b: Builder, callee: Value, arguments: Sequence[Value], form: Form) -> Request:
    if any(is_transient(each.type) for each in (callee, *arguments)):
        raise b.error("an iterator cannot be passed to a derivative; make it a list with list(...)")
    b.program.facts.note(Fact.DIFFERENTIATES)
    note_varied(b, (arguments[entry.argument].type for entry in form.entries))
    originals = [_chosen(b, arguments, entry) for entry in form.entries]
    types = [value.type for value in originals]
    varied = [_converted(b, value, fixed_type(b, value.type)) for value in originals]
    if form.groups is not None:
        varied = [b.tuple(varied[k] for k in group) for group in form.groups]
    whole = {entry.argument for entry in form.entries if not entry.path}
    held = [constant(None) if k in whole else value for k, value in enumerate(arguments)]

    def body(inner: Builder, parameters: Sequence[Value], _: Label) -> Value:
        function, *values = parameters[: len(held) + 1]
        chosen = parameters[len(held) + 1 :]
        chosen = (
            chosen
            if form.groups is None
            else [part for each in chosen for part in inner.parts(each)]
        )
        for entry, value, type in zip(form.entries, chosen, types, strict=True):
            values[entry.argument] = _replaced(
                inner, values[entry.argument], entry.path, _converted(inner, value, type)
            )
        count = len(values) - len(form.keywords)
        result = inner.call(
            function, *values[:count], **dict(zip(form.keywords, values[count:], strict=True))
        )
        return _finished(inner, result, form)

    operands = [callee, *held, *varied]
    instance = instantiate(
        b, (form, *types), f"{name_of(callee.type)}_by", [v.type for v in operands], body
    )
    if instance.result == NEVER:
        call_instance(b, instance, operands)
    if not is_differentiable(instance.result):
        raise b.error(
            f"the function returns {instance.result}, which has no float to differentiate"
        )
    if _asks_for_aux(instance):
        b.program.facts.note(Fact.DIFFERENTIATES_AUX)
    if b.program.calls or not b.program.on_copies:  # At the root, the API hides the writes.
        operands[1:] = protected(b, instance, operands[1:])
    kept = {part for each in operands for part in (each, *(each.parts or ()))}
    rebuilt = [arguments[entry.argument] for entry in form.entries if entry.path]
    _require_no_identity(b, [*rebuilt, *(each for each in arguments if each not in kept)])
    return Request(
        b, instance, operands, originals, varied, b.program.memo.get(instance.key, instance.result)
    )


def _asks_for_aux(instance: Instance) -> bool:
    """Whether it leads to another derivative call that has `has_aux`."""
    inner = explore(instance.callees(), Instance.callees)
    return any(isinstance(t, Record) and t.cls is Auxiliary for i in inner for t in i.result.parts)


def _require_no_identity(b: Builder, copied: Sequence[Value]) -> None:
    if b.program.identified.intersection(reachable(each.type for each in copied)):
        raise b.error(
            "this derivative works on a copy of objects that the function compares with 'is'; "
            "compare a name or an index"
        )


def _converted(b: Builder, value: Value, type: Type) -> Value:
    return value if value.type == type else CONVERT.run(b, type, value)


def _finished(b: Builder, result: Value, form: Form) -> Value:
    def scalar(value: Value) -> Value:
        if isinstance(value.type, Array) and value.type.rank == 0:
            value = shapes.load(b, value, [])
        if not is_kind(value.type, "fi"):
            raise b.python_error(
                f"a gradient needs a function that returns a float, not {value.type}; "
                "sum it, or use jacobian"
            )
        return convert(b, value, FLOAT) if value.type == INT and value.is_constant else value

    def one_float(value: Value) -> Value:
        with b.numeric():
            value = value if is_tagged(value.type) else b.dispatch(value, scalar)
        return as_scalar(b, value, promote(*numbers_in(value.members)))

    if form.has_aux:
        pair = unnamed(b, result)
        if not (isinstance(pair.type, Tuple) and len(pair.type.items) == 2):
            raise b.error(f"with has_aux the function must return (value, aux), not {result.type}")
        aux = new_record(b, Auxiliary, {BY_IDENTITY: b.part(pair, 1)})
        return b.tuple([one_float(b.part(pair, 0)), aux])
    if form.is_scalar:
        return one_float(result)
    b.program.memo[b.owner] = result.type
    return _converted(b, result, fixed_type(b, result.type))


def _chosen(b: Builder, arguments: Sequence[Value], entry: Entry) -> Value:
    value = arguments[entry.argument]
    for is_attribute, key in entry.path:
        if isinstance(value.type, Record) and key in value.type.nodiff:
            raise _misuse(b, f"wrt: '{key}' of {value.type} is nodiff")
        try:
            value = b.call(getattr if is_attribute else operator.getitem, value, b.literal(key))
        except CompileError as error:
            raise _misuse(b, f"wrt: {error.args[0]}") from None
    if value.type == INT and value.is_constant:
        return convert(b, value, FLOAT)
    value = as_variables(b, value)
    if not is_differentiable(value.type):
        raise b.error(
            f"cannot differentiate by a value of type {value.type}, which has no float; "
            "pass a float, or choose another argument with wrt"
        )
    return value


def _replaced(b: Builder, whole: Value, path: Sequence[tuple[bool, Any]], new: Value) -> Value:
    """A copy of `whole` with `new` at the end of `path`."""
    if not path:
        return new
    (is_attribute, key), rest = path[0], path[1:]

    def member(value: Value) -> Value:
        part = _replaced(
            b,
            b.call(getattr if is_attribute else operator.getitem, value, b.literal(key)),
            rest,
            new,
        )
        if isinstance(value.type, Record):
            fields = fields_of_record(b, value)
            name = key if isinstance(key, str) else list(fields)[key]
            if name not in fields:
                raise _misuse(b, f"wrt: '{name}' is not a field of {value.type}")
            return new_record(b, value.type.cls, fields | {name: part}, value.type.is_derivative)
        if isinstance(value.type, Tuple):
            parts = b.parts(value)
            parts[key] = part
            return b.tuple(parts)
        is_tuple = class_of(value.type) is tuple
        changed = b.call(list if is_tuple else copy.copy, value)
        b.call(operator.setitem, changed, b.literal(key), part)
        return b.call(tuple, changed) if is_tuple else changed

    return b.dispatch(whole, member)


def _misuse(b: Builder, message: str) -> Exception:
    return b.error(message) if b.program.calls else UsageError(message)


def entries_of(
    b: Builder, wrt: object, callee: Value, count: int, keywords: Mapping[str, Value]
) -> tuple[Entry, ...]:
    """Resolve `wrt` for a call with `count` positional arguments, which `keywords` follow."""
    names = parameter_names(callee.type)
    places: dict[object, int] = {k: k for k in range(count)}
    places.update(zip(names, range(count), strict=False))
    for place, name in enumerate(keywords, count):
        places |= {name: place} | ({names.index(name): place} if name in names else {})
    entries: list[Entry] = []
    for each in wrt if isinstance(wrt, tuple) else (wrt,):
        root, path = _parsed(b, str(each))
        if root not in places:
            hint = "; pass it" if root in names else did_you_mean(str(root), names)
            raise _misuse(b, f"wrt: the call has no argument {root!r}{hint}")
        entries.append(Entry(places[root], path))
    for first, second in itertools.permutations(entries, 2):
        if first.argument == second.argument and first.path == second.path[: len(first.path)]:
            raise _misuse(b, "wrt: one entry lies within another; list only the outer one")
    return tuple(entries)


def roots_of(b: Builder, wrt: object) -> list[object]:
    """The position or name at which each entry starts."""
    return [_parsed(b, str(each))[0] for each in (wrt if isinstance(wrt, tuple) else (wrt,))]


def _parsed(b: Builder, text: str) -> tuple[object, tuple[tuple[bool, Any], ...]]:
    root = re.split(r"[.\[]", text)[0]
    path: list[tuple[bool, Any]] = []
    try:
        node = ast.parse("_" + text[len(root) :], mode="eval").body
        while isinstance(node, ast.Attribute | ast.Subscript):
            path.insert(
                0,
                (True, node.attr)
                if isinstance(node, ast.Attribute)
                else (False, ast.literal_eval(node.slice)),
            )
            node = node.value
    except (SyntaxError, ValueError):
        node = None
    if not isinstance(node, ast.Name):
        raise _misuse(b, f"wrt: {text!r} is not a path such as 'body.mass' or 'points[1].x'")
    return int(root) if root.isdigit() else root, tuple(path)


def parameter_names(callee: Type) -> list[str]:
    """The names of a callable's positional parameters, as far as they are known."""
    match callee:
        case Function(Transform(), (inner, *_)):
            return parameter_names(inner)
        case Function(Partial(keywords), (inner, *given)):
            return parameter_names(inner)[len(given) - len(keywords) :]
        case Function(Closure(node)):
            return [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
        case Record():
            return parameter_names(Static(callee.cls.__call__))[1:]
        case Function(Code(sample=function)) | Static(function) if callable(function):
            with suppress(ValueError):
                parameters = signature_of(function).parameters.values()
                return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return []


def name_of(callee: Type) -> str:
    if isinstance(callee, Function) and isinstance(callee.target, Transform | Partial):
        return name_of(callee.captures[0])
    return str(getattr(callee, "target", callee)).strip("<>")
