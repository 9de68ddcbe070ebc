"""Compiles calls of a function with a `rule`, or under `checkpoint`."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial

from ...frontend import steps
from ...frontend.inference.builder import Builder
from ...frontend.inference.fallback import call_anyhow
from ...frontend.inference.instances import call_instance, instantiate
from ...frontend.inference.narrowing import class_of
from ...frontend.tree import Derived, Label, Value
from ...frontend.types import (
    NEVER,
    NONE,
    Tuple,
    Type,
    is_differentiable,
    is_kind,
    reachable,
)
from ..callbacks import turns
from ..python.nodes import is_graph
from .conversions import from_tangent, has_dict, to_tangent
from .kernels import call_with
from .requests import name_of
from .tangent_types import fixed_type
from .trees import CONVERT


def rehearse(
    b: Builder,
    callee: Value,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
    has_rule: bool = False,
) -> None:
    """Inside `try`, emit a plain call first, since only that can pass a fault to a handler."""
    if not b.catches.active:
        return
    undo, known = b.savepoint(), len(b.effects)
    with turns.rewound(b), turns.as_one_turn(b) if has_rule else nullcontext():
        stopped = [_as_constant(b, each) for each in (callee, *arguments, *keywords.values())]
        if has_rule:
            call_anyhow(b, b.position, *stopped)
        else:
            call_with(b, stopped, (*keywords,))
    if not b.has_effects_since(known):
        return
    if b.catches.handled:
        raise b.error(
            "a function with a rule or a checkpoint cannot have side effects inside 'try'; "
            "move the 'try' into the function"
        )
    undo()  # It cannot run twice, so its faults skip the clean-ups around it.


def _as_constant(b: Builder, value: Value) -> Value:
    has_floats = any(is_kind(each, "fc") for each in reachable([value.type]))
    return b.emit(steps.Op("ad.stop_gradient", [value]), value.type) if has_floats else value


def call_checkpoint(
    b: Builder, callee: Value, values: Sequence[Value], keywords: tuple[str, ...]
) -> Value:
    operands = [callee, *values]
    instance = instantiate(
        b,
        ("checkpoint", keywords),
        f"{name_of(callee.type)}_checkpoint",
        [v.type for v in operands],
        lambda inner, parameters, _: call_with(inner, parameters, keywords),
    )
    instance.checkpoint = True
    return call_instance(b, instance, operands)


def call_with_rule(b: Builder, captures: Sequence[Value], arguments: Sequence[Value]) -> Value:
    """Call a function that has a rule. It and its rules take `captures`, then the arguments."""
    operands, name = [*captures, *arguments], name_of(captures[0].type)
    types, count = [value.type for value in operands], len(operands)
    instance = instantiate(
        b,
        "rule",
        f"{name}_with_rule",
        types,
        lambda inner, values, _: call_anyhow(inner, "function", values[0], *values[3:]),
    )
    result = instance.result
    moved = [k for k, type in enumerate(types) if is_differentiable(type)]
    if any(is_graph(b, type) and is_differentiable(type) for type in (*types, result)):
        raise b.error(
            "a function with a rule cannot take or return objects that refer to each other in a "
            "cycle; pass the numbers that it needs"
        )
    if any(fixed_type(b, type, fixes_keys=False) != type for type in (*types, result)):
        raise b.error(
            "a function with a rule cannot take or return a list that is ever resized; "
            "use a tuple or an array"
        )

    def jvp(inner: Builder, values: Sequence[Value], _: Label) -> Value:
        tangents = [
            from_tangent(inner, tangent, values[k])
            for tangent, k in zip(values[count:], moved, strict=True)
        ]
        with turns.not_logged(inner):
            pair = call_anyhow(inner, "jvp", values[1], *values[3:count], *tangents)
        if not (isinstance(pair.type, Tuple) and len(pair.type.items) == 2):
            raise inner.error(f"the jvp of '{name}' must return (value, tangent), not {pair.type}")
        value = CONVERT.run(inner, result, inner.part(pair, 0))
        return inner.tuple([value, to_tangent(inner, result, value, inner.part(pair, 1))])

    def vjp(inner: Builder, values: Sequence[Value], _: Label) -> Value:
        primal = inner.call(values[0], *values[3:count]) if has_dict(result) else Value(result)
        seed = from_tangent(inner, values[count], primal)
        with turns.not_logged(inner):
            given = call_anyhow(inner, "vjp", values[2], *values[3:count], seed)
        is_bare = not isinstance(given.type, Tuple) or (
            len(moved) == 1 and class_of(types[moved[0]]) is tuple and len(given.type.items) != 1
        )
        slopes = [given] if is_bare else inner.parts(given)
        if len(slopes) == len(arguments):
            slopes = [slopes[k - 3] for k in moved]
        if len(slopes) != len(moved):
            raise inner.error(
                f"the vjp of '{name}' must return {len(moved)} cotangents, not {given.type}"
            )
        tangents = [
            to_tangent(inner, types[k], values[k], slope)
            for k, slope in zip(moved, slopes, strict=True)
        ]
        return tangents[0] if len(tangents) == 1 else inner.tuple(tangents)

    def widened(mode: str, found: Type) -> Type:
        """A rule keeps its signature, also while a call back in it has no known result."""
        if found != NEVER:
            return found
        parts = [result, Derived(result)] if mode == "jvp" else extras["jvp"]
        return parts[0] if len(parts) == 1 else Tuple(tuple(parts))

    extras = {"jvp": [Derived(types[k]) for k in moved], "vjp": [Derived(result)]}
    for (mode, body), rule in zip({"jvp": jvp, "vjp": vjp}.items(), captures[1:], strict=True):
        if rule.type != NONE and moved and is_differentiable(result):
            instance.rules[mode] = instantiate(
                b, mode, f"{name}_{mode}", [*types, *extras[mode]], body, partial(widened, mode)
            )
    with turns.as_one_turn(b):
        return call_instance(b, instance, operands)
