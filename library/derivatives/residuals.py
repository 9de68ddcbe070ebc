"""The handlers of the primitives in `routines/residuals`.

A function with such a rule takes and gives tensors that borrow the memory of the arrays. They have
the types of their tangents, so `expand-requests` need not split them, and nothing is copied.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from ...dialects.reachability import explore
from ...frontend import steps
from ...frontend.facts import Fact
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.instances import call_instance, instantiate, outline
from ...frontend.inference.records import new_record, read_field
from ...frontend.markers import FINAL, nodiff
from ...frontend.registry import builtin
from ...frontend.tree import Derived, Instance, Label, Value
from ...frontend.types import Array, Tuple, Type
from .routines import residuals
from .trees import CONVERT

_JVP, _VJP = "jvp of residuals", "vjp of residuals"
_CONSTANT = "constant call"


@dataclass(frozen=True)
class Residuals:
    value: Annotated[object, nodiff]
    rest: Annotated[object, nodiff]


def _is_rule(key: object) -> bool:
    return isinstance(key, tuple) and key[0] in (_JVP, _VJP)


def _is_apart(key: object) -> bool:
    return _is_rule(key) or (isinstance(key, tuple) and key[0] == _CONSTANT)


def takes_derivatives(instance: Instance) -> bool:
    """Whether it leads to a derivative call, other than those that serve the library."""
    reached = explore([instance], lambda each: [c for c in each.callees() if not _is_apart(c.key)])
    return any(isinstance(s, steps.Request) for each in reached for s in each.body.all_steps())


def _order(b: Builder) -> int:
    if FINAL in b.program.disproved:
        return 2
    if not b.program.facts.holds(Fact.DIFFERENTIATES):
        return 0
    return 2 if b.program.facts.holds(Fact.NESTS_DERIVATIVES) else int(not _is_rule(b.owner))


builtin(residuals.derivative_order)(lambda b: constant(_order(b)))


@builtin(residuals.constant_call)
def _(b: Builder, function: Value) -> Value:
    held = b.call(residuals.constant, function)
    result = outline(b, _CONSTANT, "constant", [held], lambda inner, f: inner.call(f))
    return b.call(residuals.constant, result)


@builtin(residuals.with_derivative)
def _(b: Builder, jvp: Value, vjp: Value, value: Value, rest: Value, *inputs: Value) -> Value:
    if not _order(b):
        return value
    held = new_record(b, Residuals, {"value": value, "rest": rest})
    return _borrow(b, _call(b, [jvp, vjp, held, *(_lend(b, each, each.type) for each in inputs)]))


def _call(b: Builder, operands: Sequence[Value]) -> Value:
    """The function and its rules all take the two callables, the residuals, then the inputs."""
    types, count = [each.type for each in operands], len(operands)
    name = operands[0].constant.__name__.strip("_").removesuffix("_jvp")
    result, *inputs = types[2].parts[0], *(_lent(each) for each in types[3:])

    def value(inner: Builder, values: Sequence[Value], _: Label | None = None) -> Value:
        return _lend(inner, read_field(inner, values[2], "value"), result)

    def apply(inner: Builder, rule: Value, values: Sequence[Value]) -> tuple[Value, Value]:
        """The value, and what the rule makes of it."""
        lent = _call(inner, values[:count]) if _order(inner) else value(inner, values)
        own, *given = (_borrow(inner, each) for each in (lent, *values[3:]))
        return lent, inner.call(rule, own, read_field(inner, values[2], "rest"), *given)

    def jvp(inner: Builder, values: Sequence[Value], _: Label) -> Value:
        lent, tangent = apply(inner, values[0], values)
        return inner.tuple([lent, _lend(inner, tangent, result)])

    def vjp(inner: Builder, values: Sequence[Value], _: Label) -> Value:
        _lent_value, slopes = apply(inner, values[1], values)
        if len(inputs) == 1:
            return _lend(inner, slopes, inputs[0])
        return inner.tuple(
            _lend(inner, *pair) for pair in zip(inner.parts(slopes), inputs, strict=True)
        )

    instance = instantiate(b, "value of residuals", name, types, value)
    rules = [("jvp", _JVP, jvp, types[3:]), ("vjp", _VJP, vjp, [instance.result])]
    for mode, key, body, vectors in rules:
        if (key, *types, *vectors) not in b.program.active:
            instance.rules[mode] = instantiate(b, key, f"{name}_{mode}", [*types, *vectors], body)
    return call_instance(b, instance, operands)


def _by_rows(type: Type) -> Type:
    if isinstance(type, Tuple):
        return Tuple(tuple(map(_by_rows, type.items)))
    return Array(type.dtype, type.rank) if isinstance(type, Array) else type


def _lent(type: Type) -> Type:
    assert isinstance(type, Derived)
    return type.of


def _lend(b: Builder, value: Value, type: Type) -> Value:
    """A number, an array or a tuple, as the tangent of `type`."""
    if _by_rows(value.type) != _by_rows(type):
        value = CONVERT.run(b, _by_rows(type), value)
    return b.emit(steps.ToTangent(value, borrows=True), Derived(_by_rows(type)))


def _borrow(b: Builder, lent: Value) -> Value:
    return b.emit(steps.FromTangent(lent, borrows=True), _lent(lent.type))
