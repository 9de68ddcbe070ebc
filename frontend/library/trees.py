"""Walks over the floats of a structure, and the types of its derivatives."""

import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..inference import integers, lists
from ..inference.builder import Builder, constant
from ..inference.coercion import coerce, convert, fill_list
from ..inference.instances import outline
from ..inference.narrowing import class_of
from ..inference.records import make_record
from ..tree import Value
from ..types import (
    NONE,
    Array,
    Dict,
    Function,
    List,
    Record,
    Scalar,
    Tuple,
    Type,
    Union,
    counterpart,
    family,
    has_no_derivative,
    is_differentiable,
    join,
    members_of,
    reachable,
    with_parts,
)
from .arrays import elementwise, shapes
from .registry import builtin

Leaf = Scalar | Array


def derivative_type(b: Builder, type: Type, at_leaf: Callable[[Leaf], Type], key: Hashable) -> Type:
    """`type` with `at_leaf` at each float or array of floats, and None where it has none."""
    seen: dict[Record, Record] = {}

    def derive(type: Type) -> Type:
        match type:
            case _ if has_no_derivative(type):
                return NONE
            case Record():
                return _record_like(
                    b,
                    type,
                    key,
                    seen,
                    lambda name, t: NONE if name in type.nodiff else derive(t),
                    True,
                )
            case Scalar() | Array():
                return at_leaf(type)
        return with_parts(type, derive)

    return derive(type)


def tangent_type(b: Builder, type: Type) -> Type:
    return derivative_type(
        b, type, lambda t: replace(t, contiguous=True) if isinstance(t, Array) else t, "tangent"
    )


def fixed_type(b: Builder, type: Type) -> Type:
    """`type` with tuples in place of lists that may be resized, whose spare room has no tangent."""
    seen: dict[Record, Record] = {}
    candidates = {t for t in reachable([type]) if isinstance(t, List) and is_differentiable(t)}
    b.program.assumed_fixed |= candidates - b.program.resized
    resized = candidates & b.program.resized

    def fix(type: Type) -> Type:
        if isinstance(type, Function) or resized.isdisjoint(reachable([type])):
            return type
        if isinstance(type, Record):
            return _record_like(b, type, "fixed", seen, lambda _, t: fix(t), type.is_derivative)
        fixed = with_parts(type, fix)
        return replace(fixed, frozen=True) if isinstance(fixed, List) else fixed

    return fix(type)


def _record_like(
    b: Builder,
    type: Record,
    key: Hashable,
    seen: dict[Record, Record],
    field: Callable[[str, Type], Type],
    is_derivative: bool,
) -> Record:
    if type not in seen:
        like = b.program.memo.setdefault(
            (key, type), Record(type.cls, {}, type.nodiff, is_derivative)
        )
        assert isinstance(like, Record)
        seen[type] = like
        like.fields.update({name: field(name, each) for name, each in type.fields.items()})
        if like.fields == type.fields:
            seen[type] = type
    return seen[type]


@dataclass(frozen=True)
class Walk:
    """Builds a value of a given type in the shape of another, with `leaf` at each leaf."""

    name: str
    leaf: Callable[..., Value]
    """Takes the builder, the new type, the leaf, its like in each other value, and the extras."""
    by_position: bool = False
    """Whether the other values' dicts have the same order, and may have no keys."""

    def run(
        self,
        b: Builder,
        target: Type,
        value: Value,
        others: Sequence[Value] = (),
        extras: Sequence[Value] = (),
    ) -> Value:
        if target == NONE:
            return constant(None)
        if (value.type == target and not is_differentiable(target)) or isinstance(
            value.type, Function
        ):
            return value
        if isinstance(value.type, Union):

            def arm(member: Value) -> Value:
                like = (
                    t
                    for t in members_of(target)
                    if t == member.type and (value.type == target or not is_differentiable(t))
                )
                wanted = next(like, None) or counterpart(member.type, target)
                return coerce(b, self.run(b, wanted, member, others, extras), target)

            return b.dispatch(value, arm)
        # In a Jacobian, what stands for a leaf is a whole derivative, which may be a union.
        if isinstance(target, Union) and not (self.by_position and isinstance(value.type, Leaf)):
            return coerce(
                b, self.run(b, counterpart(value.type, target), value, others, extras), target
            )
        if isinstance(target, Record) and target in reachable(target.parts):
            count = len(others)
            return outline(
                b,
                (self, target, count),
                self.name,
                [value, *others, *extras],
                lambda inner, v, *rest: self._build(inner, target, v, rest[:count], rest[count:]),
            )
        return self._build(b, target, value, others, extras)

    def _build(
        self,
        b: Builder,
        target: Type,
        value: Value,
        others: Sequence[Value],
        extras: Sequence[Value],
    ) -> Value:
        if isinstance(value.type, Scalar | Array) or isinstance(target, Scalar | Array):
            return self.leaf(b, target, value, *others, *extras)
        others = [_alike(b, other, value) for other in others]

        def child(type: Type, key: Value, read: object = operator.getitem) -> Value:
            own, *rest = (v if v.type == NONE else b.call(read, v, key) for v in (value, *others))
            return self.run(b, type, own, rest, extras)

        match target:
            case Record():
                read = operator.getitem if target.cls is dict else getattr
                fields = [
                    b.call(read, value, constant(name))
                    if name in target.nodiff and type != NONE
                    else child(type, constant(name), read)
                    for name, type in target.fields.items()
                ]
                return make_record(b, target, fields)
            case Dict(keys, values):
                own_keys, own_values = b.parts(value)
                length = lists.length_of(b, own_keys)

                def item(i: Value) -> Value:
                    if not self.by_position:
                        return child(values.element, lists.item_at(b, own_keys, i))
                    return self.run(
                        b,
                        values.element,
                        lists.item_at(b, own_values, i),
                        [lists.item_at(b, b.part(o, 1), i) for o in others],
                        extras,
                    )

                halves = [
                    fill_list(b, keys, length, lambda i: lists.item_at(b, own_keys, i)),
                    fill_list(b, values, length, item),
                ]
                return b.emit("make", halves, target)
        length = constant(len(target.parts)) if isinstance(target, Tuple) else b.call(len, value)
        for found in (b.call(len, each) for each in (value, *others) if each.type != NONE):
            b.check(
                integers.compare(b, "==", found, length),
                "ValueError",
                "the values differ in shape: length {} meets {}",
                length,
                found,
            )
        if isinstance(target, List):
            return fill_list(b, target, length, lambda i: child(target.element, i))
        return b.tuple(
            coerce(b, child(type, constant(i)), type) for i, type in enumerate(target.parts)
        )


def _alike(b: Builder, other: Value, value: Value) -> Value:
    """`other`, which must be the same member of a union as `value` is."""

    def member(each: Value) -> Value:
        is_record = isinstance(each.type, Record) or isinstance(value.type, Record)
        if each.type != NONE and is_record and class_of(each.type) is not class_of(value.type):
            raise b.python_error(
                f"the values differ in shape: {value.type} meets {each.type}", kind="ValueError"
            )
        if each.type == NONE and isinstance(other.type, Union) and is_differentiable(value.type):
            b.fail("ValueError", f"the values differ in shape: {value.type} meets None")
        return each

    return b.dispatch(other, member)


def cast(b: Builder, target: Type, value: Value) -> Value:
    """A number, array or nested list as a leaf of type `target`."""
    if isinstance(value.type, Union):
        return b.dispatch(value, lambda member: cast(b, target, member))
    assert isinstance(target, Scalar | Array)
    value = shapes.as_array(b, value, target.dtype)
    if shapes.rank_of(value) != getattr(target, "rank", 0):
        raise b.python_error(
            f"the values differ in shape: expected {target}, found {value.type}", kind="ValueError"
        )
    if isinstance(target, Scalar):
        return convert(b, shapes.loader(b, value)([]), target)
    if not isinstance(value.type, Array):
        value = shapes.zero_dimensional(b, value)
    return coerce(b, value if join(value.type, target) == target else shapes.copy(b, value), target)


def _zero(b: Builder, target: Type, leaf: Value) -> Value:
    return cast(b, target, b.call(np.zeros_like, leaf))


def _same_shape(b: Builder, leaf: Value, other: Value) -> Value:
    other = cast(
        b,
        replace(leaf.type, contiguous=False) if isinstance(leaf.type, Array) else leaf.type,
        other,
    )
    for sizes in zip(shapes.shape_of(b, leaf), shapes.shape_of(b, other), strict=True):
        b.check(
            integers.compare(b, "==", *sizes),
            "ValueError",
            "the values differ in shape: size {} meets {}",
            *sizes,
        )
    return other


def _direction(b: Builder, target: Type, leaf: Value, other: Value) -> Value:
    return (
        _zero(b, target, leaf)
        if other.type == NONE
        else cast(b, target, _same_shape(b, leaf, other))
    )


def _moved(b: Builder, target: Type, leaf: Value, direction: Value, scale: Value) -> Value:
    if direction.type == NONE:
        return cast(b, target, b.call(operator.pos, leaf))
    return cast(
        b,
        target,
        b.call(operator.add, leaf, b.call(operator.mul, scale, _same_shape(b, leaf, direction))),
    )


def _mapped(b: Builder, target: Type, *arguments: Value) -> Value:
    result = b.call(arguments[-1], *arguments[:-1])
    if not any(family(member) == family(target) for member in result.members):
        raise b.error(
            f"in compiled code tree_map must keep each leaf's type: {target} became {result.type}"
        )
    return cast(b, target, result)


def _stopped(b: Builder, target: Type, leaf: Value) -> Value:
    return cast(
        b,
        target,
        elementwise.apply(b, lambda x: b.emit("op", [x], x.type, "ad.stop_gradient"), leaf),
    )


CONVERT = Walk("convert", cast)
DIRECTION = Walk("direction", _direction)


@builtin("zero", splits_unions=False)
def _(b: Builder, x: Value) -> Value:
    return Walk("zero", _zero).run(b, tangent_type(b, x.type), x)


@builtin("move", splits_unions=False)
def _(b: Builder, x: Value, dx: Value, scale: Value) -> Value:
    return Walk("move", _moved).run(b, x.type, x, [dx], [scale])


@builtin("tree_map", splits_unions=False)
def _(b: Builder, f: Value, x: Value, *rest: Value) -> Value:
    return Walk("tree_map", _mapped).run(b, x.type, x, rest, [f])


@builtin("stop_gradient", splits_unions=False)
def _(b: Builder, x: Value) -> Value:
    if isinstance(x.type, Function):
        return b.emit("op", [x], x.type, "ad.stop_gradient")
    return Walk("stop_gradient", _stopped).run(b, x.type, x)
