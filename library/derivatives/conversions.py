"""Converts between the derivatives that Python code sees and the tangents of the IR."""

from ...frontend import steps
from ...frontend.inference.builder import Builder
from ...frontend.inference.entries import may_change_keys
from ...frontend.tree import Derived, Value
from ...frontend.types import (
    NONE,
    Array,
    Dict,
    Scalar,
    Type,
    reachable,
)
from .tangent_types import tangent_type
from .trees import CONVERT, DIRECTION, Walk


def has_dict(type: Type) -> bool:
    return any(isinstance(each, Dict) or may_change_keys(each) for each in reachable([type]))


def with_keys(b: Builder, target: Type, primal: Value, derivative: Value, *inner: Value) -> Value:
    """Give each dict in `derivative` the keys of `primal`, since the IR's has only values."""
    if inner and isinstance(primal.type, Scalar | Array):
        return with_keys(b, target, inner[0], derivative)
    if not (inner or has_dict(primal.type)):
        return derivative
    walk = Walk("with_keys", with_keys, by_position=True)
    return walk.run(b, target, primal, [derivative], inner)


def from_tangent(b: Builder, tangent: Value, primal: Value) -> Value:
    type = tangent_type(b, primal.type)
    return with_keys(b, type, primal, b.emit(steps.FromTangent(tangent), type))


def to_tangent(
    b: Builder, type: Type, primal: Value, direction: Value, walk: Walk = DIRECTION
) -> Value:
    """`direction` as the IR's tangent. Its sizes are checked against `primal`, unless None."""
    target = tangent_type(b, type)
    shaped = (
        CONVERT.run(b, target, direction)
        if primal.type == NONE
        else walk.run(b, target, primal, [direction])
    )
    return b.emit(steps.ToTangent(shaped), Derived(type))
