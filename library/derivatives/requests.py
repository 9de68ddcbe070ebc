"""Builds the function that an `ad` op differentiates: a wrapper that takes the `wrt` values."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np

from ...dialects.agg import BY_IDENTITY
from ...dialects.reachability import explore
from ...dialects.wrt import Entry
from ...frontend import steps
from ...frontend.callables import Partial
from ...frontend.facts import Fact
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import as_scalar, convert
from ...frontend.inference.instances import Body, call_instance, instantiate, passed, take_effects
from ...frontend.inference.records import new_record
from ...frontend.markers import nodiff
from ...frontend.references import PerCall, Reference
from ...frontend.tagged import is_tagged, numbers_in
from ...frontend.transforms import Transform
from ...frontend.tree import Instance, Label, Value, is_transient, note_escape
from ...frontend.types import (
    FLOAT,
    INT,
    NEVER,
    Array,
    Function,
    Record,
    Tuple,
    Type,
    is_differentiable,
    is_kind,
    promote,
    reachable,
)
from ..numpy import shapes
from ..python.cached_values import note_varied
from ..python.nodes import is_graph, is_linked, link, recursive_instances
from ..python.objects import unnamed
from ..python.parts import guess_acyclic
from . import graphs
from .kernels import call_for_value, call_with
from .paths import part_of, with_part
from .raveling import ravel, unravel
from .residuals import takes_derivatives
from .state import protected, require_held_once, require_outside_graphs
from .tangent_types import fixed_type
from .ties import require_untied
from .trees import ADD, CONVERT, MINUS_ZERO


@dataclass(frozen=True)
class Auxiliary:
    """Holds the `aux` of `has_aux` where no derivative sees it."""

    _by_identity: Annotated[object, nodiff]


@dataclass(frozen=True)
class Form:
    """How the wrapper differs from the function."""

    entries: tuple[Entry, ...]
    keywords: tuple[str, ...] = ()
    is_scalar: bool = False
    has_aux: bool = False
    is_boxed: bool = False
    """Whether each differentiated value but an array is passed alone in a tuple."""
    is_flat: bool = False
    """Whether it takes all those values as one raveled vector, and ravels its result."""
    shifts: bool = False
    """Whether it takes one vector to add to those values, as `graphs.py` describes."""
    keeps_graph: bool = False
    """Whether a result that is a graph stays one. No derivative can be taken of such a wrapper."""


@dataclass
class Request:
    """A wrapper that takes the callee, the arguments, and then the values to differentiate by."""

    b: Builder
    instance: Instance
    operands: list[Value]
    originals: Sequence[Value]
    """The `wrt` values as the caller has them."""
    varied: Sequence[Value]
    """The `wrt` values as the wrapper takes them."""
    result: Type
    """The function's result as the caller wants it."""
    zeros: Sequence[Value] | None = None
    """If the wrapper shifts the `wrt` values: a zero derivative by each."""
    for_graph: "Callable[[], Request] | None" = None
    """If the result is a graph, which the wrapper ravels: prepares one that does not."""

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
    if transient := next((v for v in (callee, *arguments) if is_transient(v.type)), None):
        note_escape(transient.type)
        raise b.error("an iterator cannot be passed to a derivative; make it a list with list(...)")
    b.program.facts.note(Fact.DIFFERENTIATES)
    entries = form.entries
    note_varied(b, (arguments[entry.parameter].type for entry in entries))
    for entry in entries if b.program.calls else ():  # A cycle from outside is known by now.
        guess_acyclic(b, arguments[entry.parameter])
    originals = [part_of(b, arguments, entry) for entry in entries]
    if form.shifts or any(is_graph(b, arguments[entry.parameter].type) for entry in entries):
        return _prepare_shifts(b, callee, arguments, originals, form)
    types = [value.type for value in originals]
    # A float can be replaced only once, so an entry that overlaps an earlier one varies an addend.
    addends = {k for k, entry in enumerate(entries) if any(map(entry.may_overlap, entries[:k]))}
    varied = [_converted(b, value, fixed_type(b, value.type)) for value in originals]
    for k in sorted(addends):
        varied[k] = MINUS_ZERO.run(b, varied[k].type, varied[k])
    boxed = [form.is_boxed and not isinstance(value.type, Array) for value in varied]
    varied = [b.tuple([value]) if box else value for value, box in zip(varied, boxed, strict=True)]
    whole = {e.parameter for k, e in enumerate(entries) if not (e.steps or k in addends)}
    held = [constant(None) if k in whole else value for k, value in enumerate(arguments)]

    def body(inner: Builder, parameters: Sequence[Value], _: Label) -> Value:
        function, *values = parameters[: len(held) + 1]
        variables = parameters[len(held) + 1 :]
        if form.is_flat:
            variables = _unraveled(inner, *variables)
        for k, (entry, given) in enumerate(zip(entries, variables, strict=True)):
            part = _converted(inner, inner.part(given, 0) if boxed[k] else given, types[k])
            if k in addends:
                part = ADD.run(inner, types[k], part_of(inner, values, entry), [part])
            values[entry.parameter] = with_part(inner, values[entry.parameter], entry, part)
        call = call_with if form.is_scalar else call_for_value
        return _finished(inner, call(inner, [function, *values], form.keywords), form)

    templates: list[Value] = []
    if form.is_flat:
        vector, template = _raveled(b, varied)
        templates, originals, varied = [template], [vector], [vector]
    operands = [callee, *held, *templates, *varied]
    instance = _wrapper(b, (form, *types), operands, body)
    if form.is_flat and any(isinstance(write.type, Array) for write in instance.effects):
        # A write to one of the copies that `unravel` makes would not show in another.
        require_untied(b, "flat=True", b.tuple(arguments))
    require_outside_graphs(b, instance, originals, [callee, *held])
    operands = _protected(b, instance, operands)
    kept = {part for each in operands for part in (each, *(each.parts or ()))}
    rebuilt = [arguments[e.parameter] for k, e in enumerate(entries) if e.steps or k in addends]
    varying = [arguments[entry.parameter].type for entry in entries]
    # A tree whose nodes are compared with `is` cannot be copied, but it can be shifted.
    link(b, (each for each in recursive_instances(varying) if each in b.program.identified))
    _require_no_identity(b, instance, callee, [*rebuilt, *(a for a in arguments if a not in kept)])
    request = Request(b, instance, operands, originals, varied, _result_of(b, instance))
    return _with_graph_result(request, callee, arguments, form)


def _is_real_array(value: Value) -> bool:
    return isinstance(value.type, Array) and value.type.rank > 0 and value.type.dtype.kind == "f"


def _raveled(b: Builder, values: Sequence[Value]) -> tuple[Value, Value]:
    """A vector and a template. A lone array needs no copy, and its shape is the template."""
    if len(values) == 1 and _is_real_array(values[0]):
        return b.call(np.ravel, values[0]), b.call(np.shape, values[0])
    vector, template = ravel(b, b.tuple(values))
    return vector, b.tuple([template])


def _unraveled(b: Builder, template: Value, vector: Value) -> Sequence[Value]:
    if isinstance(template.type.parts[0], Tuple):
        return b.parts(unravel(b, b.part(template, 0), vector))
    return [b.call(np.reshape, vector, template)]


def _prepare_shifts(
    b: Builder, callee: Value, arguments: Sequence[Value], originals: Sequence[Value], form: Form
) -> Request:
    zeros = [graphs.zeros_like(b, value) for value in originals]
    vector = graphs.no_shift(b, b.tuple(zeros))
    varying = dict.fromkeys(entry.parameter for entry in form.entries)
    is_seen = _are_writes_seen(b)

    def body(inner: Builder, parameters: Sequence[Value], _: Label) -> Value:
        function, *values, shifts = parameters
        shared = [values[k] for k in varying if is_seen and is_graph(b, values[k].type)]
        before = [(value.type, graphs.Originals(inner, value)) for value in shared]
        graphs.shift(inner, values, form.entries, shifts)
        call = call_with if form.is_scalar else call_for_value
        result = _finished(inner, call(inner, [function, *values], form.keywords), form)
        written = {write.type for write in inner.effects if write.local is None}
        for type, saved in before:
            if written.isdisjoint(reachable([type])):  # Otherwise this graph is a copy.
                saved.restore()
        return result

    operands = [callee, *arguments, vector]
    instance = _wrapper(b, (replace(form, shifts=True), is_seen), operands, body)
    if any(isinstance(write.type, Array) for write in instance.effects):
        require_untied(b, "this derivative", b.tuple(arguments))  # Each gets a copy of its own.
    require_outside_graphs(b, instance, [], [callee, *arguments])
    if instance.effects:
        outer = [b.emit(steps.Input(each), type) for each, type in _globals_of(instance).items()]
        varied = [arguments[k] for k in varying if is_graph(b, arguments[k].type)]
        require_held_once(b, instance, varied, [callee, *arguments, *outer])
    operands = _protected(b, instance, operands)
    copied = [each for each in arguments if each not in operands]
    trees = [arguments[k] for k in varying if not is_graph(b, arguments[k].type)]
    _require_no_identity(b, instance, callee, [*copied, *trees])
    _require_no_other_way(
        b, instance, callee, [a for k in varying if (a := arguments[k]) in copied]
    )
    request = Request(
        b, instance, operands, originals, operands[-1:], _result_of(b, instance), zeros
    )
    return _with_graph_result(request, callee, arguments, form)


def _wrapper(b: Builder, key: Hashable, operands: Sequence[Value], body: Body) -> Instance:
    name = f"{name_of(operands[0].type)}_by"
    instance = instantiate(b, key, name, [value.type for value in operands], body)
    if instance.result == NEVER:
        call_instance(b, instance, operands)
    if b.program.has_unexplored_code and not is_differentiable(instance.result):
        call_instance(b, instance, operands)  # Its call backs may yet turn out to give floats.
        b.require(constant(False), "TypeError", "the function returns no float to differentiate")
    if not is_differentiable(instance.result):
        raise b.error(
            f"the function returns {instance.result}, which has no float to differentiate"
        )
    if takes_derivatives(instance):
        b.program.facts.note(Fact.NESTS_DERIVATIVES)
    if _asks_for_aux(instance):
        b.program.facts.note(Fact.DIFFERENTIATES_AUX)
    return instance


def _are_writes_seen(b: Builder) -> bool:
    """At the root, the API hides them."""
    return bool(b.program.calls) or not b.program.on_copies


def _protected(b: Builder, instance: Instance, operands: list[Value]) -> list[Value]:
    return [operands[0], *protected(b, instance, operands[1:])] if _are_writes_seen(b) else operands


def _result_of(b: Builder, instance: Instance) -> Type:
    return b.program.memo.get(instance.key, instance.result)


def _with_graph_result(
    request: Request, callee: Value, arguments: Sequence[Value], form: Form
) -> Request:
    b = request.b
    if (is_graph, request.instance.key) in b.program.memo:
        request.for_graph = partial(prepare, b, callee, arguments, replace(form, keeps_graph=True))
    return request


def _asks_for_aux(instance: Instance) -> bool:
    """Whether `instance` reaches another derivative call that has `has_aux`."""
    inner = explore(instance.callees(), Instance.callees)
    return any(isinstance(t, Record) and t.cls is Auxiliary for i in inner for t in i.result.parts)


def _globals_of(instance: Instance) -> dict[Reference, Type]:
    code = (step for each in instance.with_callees() for step in each.body.all_steps())
    inputs = (step for step in code if isinstance(step, steps.Input))
    return {
        s.reference: s.results[0].type for s in inputs if not isinstance(s.reference.owner, PerCall)
    }


def _from_elsewhere(instance: Instance, callee: Value) -> set[Type]:
    """The types that a function reaches through what it has captured, and through globals."""
    return {*reachable([callee.type, *_globals_of(instance).values()])}


def _require_no_other_way(
    b: Builder, instance: Instance, callee: Value, copied: Sequence[Value]
) -> None:
    nodes = {t for t in reachable(each.type for each in copied) if is_linked(b, t)}
    if nodes and nodes & _from_elsewhere(instance, callee):
        raise b.error(
            "this derivative works on a copy of a graph that the function writes, and a captured "
            "value or a global may hold its nodes too; pass that value as an argument"
        )


def _require_no_identity(
    b: Builder, instance: Instance, callee: Value, copied: Sequence[Value]
) -> None:
    """The graphs among the arguments are copied together, so they keep their shared nodes."""
    trees = (each.type for each in copied if not is_graph(b, each.type))
    compared = b.program.identified.intersection(reachable(each.type for each in copied))
    if compared and compared & {*reachable(trees), *_from_elsewhere(instance, callee)}:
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
    guess_acyclic(b, result)
    if is_graph(b, result.type) and not form.is_flat:
        if form.keeps_graph:
            return result
        b.program.memo[is_graph, b.owner] = result.type
    if (form.is_flat or is_graph(b, result.type)) and is_differentiable(result.type):
        result = b.call(np.ravel, result) if _is_real_array(result) else ravel(b, result)[0]
    b.program.memo[b.owner] = result.type
    return _converted(b, result, fixed_type(b, result.type))


def name_of(callee: Type) -> str:
    if isinstance(callee, Function) and isinstance(callee.target, Transform | Partial):
        return name_of(callee.captures[0])
    return str(getattr(callee, "target", callee)).strip("<>")
