"""Builds the function that an `ad` op differentiates: a wrapper that takes the `wrt` values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from ...dialects.agg import BY_IDENTITY
from ...dialects.reachability import explore
from ...dialects.wrt import Entry
from ...frontend import steps
from ...frontend.callables import Partial
from ...frontend.facts import Fact
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import as_scalar, convert
from ...frontend.inference.instances import call_instance, instantiate, passed, take_effects
from ...frontend.inference.records import new_record
from ...frontend.markers import nodiff
from ...frontend.tagged import is_tagged, numbers_in
from ...frontend.transforms import Transform
from ...frontend.tree import Instance, Label, Value, is_transient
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
from ..python.objects import unnamed
from .kernels import call_for_value, call_with
from .paths import part_of, with_part
from .raveling import ravel, unravel
from .residuals import takes_derivatives
from .state import protected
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
    entries = form.entries
    note_varied(b, (arguments[entry.parameter].type for entry in entries))
    originals = [part_of(b, arguments, entry) for entry in entries]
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
            variables = inner.parts(unravel(inner, *variables))
        for k, (entry, given) in enumerate(zip(entries, variables, strict=True)):
            part = _converted(inner, inner.part(given, 0) if boxed[k] else given, types[k])
            if k in addends:
                part = ADD.run(inner, types[k], part_of(inner, values, entry), [part])
            values[entry.parameter] = with_part(inner, values[entry.parameter], entry, part)
        call = call_with if form.is_scalar else call_for_value
        return _finished(inner, call(inner, [function, *values], form.keywords), form)

    templates: list[Value] = []
    if form.is_flat:
        vector, template = ravel(b, b.tuple(varied))
        templates, originals, varied = [template], [vector], [vector]
    operands = [callee, *held, *templates, *varied]
    instance = instantiate(
        b, (form, *types), f"{name_of(callee.type)}_by", [v.type for v in operands], body
    )
    if instance.result == NEVER:
        call_instance(b, instance, operands)
    if b.program.has_unexplored_code and not is_differentiable(instance.result):
        call_instance(b, instance, operands)  # Its call backs may yet turn out to give floats.
        b.require(constant(False), "TypeError", "the function returns no float to differentiate")
    if not is_differentiable(instance.result):
        raise b.error(
            f"the function returns {instance.result}, which has no float to differentiate"
        )
    if form.is_flat and any(isinstance(write.type, Array) for write in instance.effects):
        # A write to one of the copies that `unravel` makes would not show in another.
        require_untied(b, "flat=True", b.tuple(arguments))
    if takes_derivatives(instance):
        b.program.facts.note(Fact.NESTS_DERIVATIVES)
    if _asks_for_aux(instance):
        b.program.facts.note(Fact.DIFFERENTIATES_AUX)
    if b.program.calls or not b.program.on_copies:  # At the root, the API hides the writes.
        operands[1:] = protected(b, instance, operands[1:])
    kept = {part for each in operands for part in (each, *(each.parts or ()))}
    rebuilt = [arguments[e.parameter] for k, e in enumerate(entries) if e.steps or k in addends]
    _require_no_identity(b, [*rebuilt, *(each for each in arguments if each not in kept)])
    return Request(
        b, instance, operands, originals, varied, b.program.memo.get(instance.key, instance.result)
    )


def _asks_for_aux(instance: Instance) -> bool:
    """Whether `instance` reaches another derivative call that has `has_aux`."""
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
    if form.is_flat and is_differentiable(result.type):
        result = ravel(b, result)[0]
    b.program.memo[b.owner] = result.type
    return _converted(b, result, fixed_type(b, result.type))


def name_of(callee: Type) -> str:
    if isinstance(callee, Function) and isinstance(callee.target, Transform | Partial):
        return name_of(callee.captures[0])
    return str(getattr(callee, "target", callee)).strip("<>")
