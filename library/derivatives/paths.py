"""Follows `wrt` entries through Python values. `dialects/wrt.py` has the syntax."""

import copy
import operator
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ...diagnostics import CompileError, UsageError
from ...dialects.reachability import explore
from ...dialects.wrt import Entry, Step, nothing_to_differentiate, parse_entry
from ...frontend.annotations import signature_of
from ...frontend.callables import Code, Partial
from ...frontend.classes import is_named_tuple, python_class
from ...frontend.inference.builder import Builder
from ...frontend.inference.coercion import convert
from ...frontend.inference.frames import Closure
from ...frontend.inference.narrowing import class_of
from ...frontend.inference.records import new_record
from ...frontend.transforms import Transform
from ...frontend.tree import Value
from ...frontend.types import (
    FLOAT,
    INT,
    Function,
    Opaque,
    Record,
    Static,
    Tuple,
    Type,
    is_differentiable,
    is_kind,
    reachable,
    varying_parts,
)
from ..pandas.cells import rank_of
from ..python.objects import fields_of_record
from .trees import as_variables


def entries_of(
    b: Builder, transform: Transform, callee: Value, count: int, keywords: Mapping[str, Value]
) -> tuple[Entry, ...]:
    """The entries, each with the position of its argument: `count` positional, then `keywords`."""
    names = parameter_names(callee.type)
    positional = [*names, *[None] * (count - len(names))]
    keyword_only = [name for name in keywords if name not in names]
    places = {name: place for place, name in enumerate(keywords, count)}

    def of_argument(written: int | str) -> Entry:
        entry = parse_entry(written, positional, keyword_only)
        if entry.parameter < count:
            return entry
        if (name := [*positional, *keyword_only][entry.parameter]) not in places:
            raise entry.error(f"the call has no argument '{name}'; pass it")
        return entry._replace(parameter=places[name])

    try:
        return tuple(map(of_argument, transform.entries))
    except CompileError as error:
        raise _located(b, error) from None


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


def part_of(b: Builder, arguments: Sequence[Value], entry: Entry) -> Value:
    """The value that `entry` selects, with a float for each int that may be one."""
    value = arguments[entry.parameter]
    for step in entry.steps:
        for member in value.members:
            if isinstance(member, Record):
                _field_name(b, entry, member, step)
        try:
            value = step_into(b, value, step)
        except CompileError as error:
            raise _located(b, entry.error(error.args[0])) from None
    if value.type == INT and value.is_constant:
        return convert(b, value, FLOAT)
    value = as_variables(b, value)
    if held := next(filter(_has_unreached_floats, explore([value.type], varying_parts)), None):
        advice = "pass its floats as an array, or leave it out with wrt or nodiff"
        raise b.error(entry.error(f"a derivative cannot be by a {held}; {advice}").args[0])
    if not is_differentiable(value.type):
        advice = "pass a float, or choose another argument with wrt"
        raise b.error(entry.error(f"{nothing_to_differentiate(value.type)}; {advice}").args[0])
    return value


def _has_unreached_floats(type: Type) -> bool:
    """Whether it is a sparse matrix or a pandas object, whose None would pass for no slope."""
    if isinstance(type, Opaque):
        return bool(rank_of(type.cls)) and (type.sample is None or _has_float_columns(type.sample))
    if not (isinstance(type, Record) and type.is_stand_in):
        return False
    is_sparse = python_class(type.cls).__module__.startswith("scipy.sparse")
    return is_sparse and any(is_kind(each, "fc") for each in reachable([type]))


def _has_float_columns(table: Any) -> bool:
    dtypes = [table.dtype] if table.ndim == 1 else table.dtypes
    return any(each.kind in "fc" for each in dtypes)


def with_part(b: Builder, whole: Value, entry: Entry, new: Value, depth: int = 0) -> Value:
    """A copy of `whole` that has `new` where `entry`'s steps from `depth` on lead."""
    if depth == len(entry.steps):
        return new
    step = entry.steps[depth]

    def in_member(value: Value) -> Value:
        part = with_part(b, step_into(b, value, step), entry, new, depth + 1)
        if isinstance(type := value.type, Record):
            fields = fields_of_record(b, value) | {_field_name(b, entry, type, step): part}
            return new_record(b, type.cls, fields, type.is_derivative)
        if isinstance(type, Tuple):
            parts = b.parts(value)
            parts[step.key] = part
            return b.tuple(parts)
        is_tuple = class_of(type) is tuple
        changed = b.call(list if is_tuple else copy.copy, value)
        b.call(operator.setitem, changed, b.literal(step.key), part)
        return b.call(tuple, changed) if is_tuple else changed

    return b.dispatch(whole, in_member)


def step_into(b: Builder, value: Value, step: Step) -> Value:
    """A dict's keys count as its fields, as they do where it stands for a struct."""
    is_attribute = step.is_field and any(class_of(each) is not dict for each in value.members)
    return b.call(getattr if is_attribute else operator.getitem, value, b.literal(step.key))


def _field_name(b: Builder, entry: Entry, record: Record, step: Step) -> str:
    """The field that `step` selects. It must be one that has a derivative."""
    names, name = list(record.fields), step.key
    if is_named_tuple(record.cls) and type(name) is int and -len(names) <= name < len(names):
        name = names[name]
    if name not in names:
        raise _located(b, entry.no_field(record, name, names))
    if name in record.nodiff:
        raise _located(b, entry.nodiff_field(record, name))
    return name


def _located(b: Builder, error: CompileError) -> Exception:
    """The error at the derivative call in compiled code, or as a misuse if Python made the call."""
    return b.error(error.args[0]) if b.program.calls else UsageError(error.args[0])
