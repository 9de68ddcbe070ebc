"""Emits walks over the floats of a value: `zero`, `move`, `tree_map` and conversions."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...frontend import steps
from ...frontend.cached_properties import property_of
from ...frontend.classes import is_changeable
from ...frontend.inference import integers, lists, tags
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import as_scalar, coerce, convert, fill_list
from ...frontend.inference.entries import may_change_keys
from ...frontend.inference.instances import outline
from ...frontend.inference.narrowing import class_of
from ...frontend.inference.records import make_record, read_field
from ...frontend.inference.streams import stream_of
from ...frontend.registry import Builtin, builtin
from ...frontend.tagged import is_number, is_tagged, numbers_in, widest
from ...frontend.transforms import MOVES_INTEGER
from ...frontend.tree import Value
from ...frontend.types import (
    FLOAT,
    INT,
    NONE,
    Array,
    Dict,
    Function,
    List,
    Record,
    Recursive,
    Scalar,
    Tuple,
    Type,
    Union,
    counterpart,
    family,
    is_differentiable,
    join,
    members_of,
    reachable,
)
from ..numpy import elementwise, shapes
from ..python.dicts import copy_extras
from ..python.kernels import is_in_routine
from ..python.nodes import is_graph, is_node, is_node_key
from ..python.parts import guess_acyclic
from ..python.routines.deques import Deque, packed
from .node_memos import copy_once, has_own_floats, new_memo, require_relinkable, update_once
from .tangent_types import FixedKey, Leaf, has_narrower, narrower, tangent_type, variable_type
from .ties import require_untied

_ROUNDED_VARIABLE = "an int past 2**53 would be rounded to have a derivative; make it a float"


def _key_as(b: Builder, wanted: Type, key: Value) -> Value:
    if isinstance(key.type, Record) and key.type.cls is FixedKey:
        key = b.part(key, 0)
    is_fixed = isinstance(wanted, Record) and wanted.cls is FixedKey
    return make_record(b, wanted, [key]) if isinstance(wanted, Record) and is_fixed else key


def as_variables(b: Builder, value: Value) -> Value:
    """`value` with a float for each int that may be one, so that it can have a derivative."""
    if not has_narrower(value.type):
        return value
    return Walk("as_variables", cast, widens=True).run(b, variable_type(b, value.type), value)


def _is_unrounded(b: Builder, number: Value) -> Value:
    if not any(each.kind in "iu" for each in numbers_in(number.members)):
        return constant(True)
    is_exact = tags.is_exact(b, as_scalar(b, number, FLOAT))
    if not is_tagged(number.type):
        return is_exact
    return integers.either(b, is_exact, integers.negate(b, tags.is_one_of(b, number, [INT])))


@dataclass(frozen=True)
class Walk:
    """A structural map: builds a value of a given type from another, with `leaf` at each leaf."""

    name: str
    leaf: Callable[..., Value]
    """Takes the builder, the new type, the leaf, the matching leaves, and the extras."""
    by_position: bool = False
    """Whether the other values' dicts have the same order, and may have no keys."""
    widens: bool = False
    """Whether an int that may be a float becomes one. See `as_variables`."""
    is_strict: bool = False
    """Whether the others must be zero where the value, being an int, cannot move."""
    changes_floats: bool = False
    """Whether floats get new values, so that the values of cached properties are dropped."""
    in_place: bool = False
    """Whether the nodes of a graph get the new floats, and are not copied. Ints become floats."""
    only_reads: bool = False
    """Whether its result is unused, so that the nodes of a graph need no copies."""
    copied: tuple[Record, ...] | None = None
    """In a graph, the types of the new nodes. The first of the extras is then a `NodeMemo`."""

    def run_in_graph(self, b: Builder, value: Value, extras: Sequence[Value]) -> Value:
        """Walk a part of a graph in place. It need have no cycle of its own."""
        return self._start(b, value.type, value, (), extras)

    def _start(
        self,
        b: Builder,
        target: Type,
        value: Value,
        others: Sequence[Value],
        extras: Sequence[Value],
    ) -> Value:
        if self.changes_floats:
            require_relinkable(b, self.name, value.type)
        keeps_nodes = self.in_place or self.only_reads
        nodes = (t for t in reachable([target]) if isinstance(t, Record) and is_node(b, t))
        walk = replace(self, copied=() if keeps_nodes else (*nodes,))
        return walk.run(b, target, value, others, [new_memo(b, walk.copied or ()), *extras])

    def run(
        self,
        b: Builder,
        target: Type,
        value: Value,
        others: Sequence[Value] = (),
        extras: Sequence[Value] = (),
    ) -> Value:
        if target == NONE:
            for other in others if self.is_strict and not is_differentiable(value.type) else ():
                require_zero(b, other)
            return constant(None)
        if (value.type == target and not is_differentiable(target)) or isinstance(
            value.type, Function
        ):
            return value
        if self.widens and not has_narrower(value.type):
            return coerce(b, value, target)
        if self.copied is None and is_graph(b, value.type):
            return self._start(b, target, value, others, extras)
        if is_tagged(value.type) and (self.by_position or not isinstance(target, Union)):
            value = self._as_widest(b, value, value.type)
        if isinstance(value.type, Union):

            def arm(b: Builder, rest: Sequence[Value], member: Value) -> Value:
                if (self.widens or self.in_place) and member.type in narrower(value.type):
                    member = self._as_widest(b, member, value.type)
                is_kept = value.type == target or self.widens
                like = (
                    t
                    for t in members_of(target)
                    if t == member.type and (is_kept or not is_differentiable(t))
                )
                wanted = next(like, None) or counterpart(member.type, target)
                built = self.run(b, wanted, member, rest[: len(others)], rest[len(others) :])
                return coerce(b, built, target)

            def each_member(b: Builder, union: Value, *rest: Value) -> Value:
                return b.dispatch(union, partial(arm, b, rest))

            if isinstance(value.type, Recursive):
                key = self, target, len(others)
                return outline(b, key, self.name, [value, *others, *extras], each_member)
            return each_member(b, value, *others, *extras)
        # In a Jacobian, what stands for a leaf is a whole derivative, which may be a union.
        if isinstance(target, Union) and not (self.by_position and isinstance(value.type, Leaf)):
            return coerce(
                b, self.run(b, counterpart(value.type, target), value, others, extras), target
            )
        is_leaf = isinstance(value.type, Leaf)
        if isinstance(target, Record) and target in reachable(target.parts) and not is_leaf:
            count = len(others)
            return outline(
                b,
                (self, target, count),
                self.name,
                [value, *others, *extras],
                lambda inner, v, *rest: self._build(inner, target, v, rest[:count], rest[count:]),
            )
        return self._build(b, target, value, others, extras)

    def _as_widest(self, b: Builder, number: Value, union: Type) -> Value:
        result = as_scalar(b, number, widest(union))
        if self.widens:
            b.require(_is_unrounded(b, number), "OverflowError", _ROUNDED_VARIABLE)
        return result

    def _build(
        self,
        b: Builder,
        target: Type,
        value: Value,
        others: Sequence[Value],
        extras: Sequence[Value],
    ) -> Value:
        if isinstance(value.type, Scalar | Array) or isinstance(target, Scalar | Array):
            return self.leaf(b, target, value, *others, *extras[self.copied is not None :])
        others = [_alike(b, other, value) for other in others]
        if class_of(value.type) is Deque:  # Its items may lie anywhere in its ring.
            value, *others = (v if v.type == NONE else b.call(packed, v) for v in (value, *others))

        def child(type: Type, key: Value, read: object = operator.getitem) -> Value:
            own, *rest = (v if v.type == NONE else b.call(read, v, key) for v in (value, *others))
            return self.run(b, type, own, rest, extras)

        def field(record: Record, name: str) -> Value:
            is_plain = record.cls is dict and not may_change_keys(value.type)
            read, type = operator.getitem if is_plain else _FIELD, record.fields[name]
            if self.changes_floats and record.cls is not dict and property_of(name):
                return constant(None)
            if name in record.nodiff and type != NONE:
                return b.call(read, value, constant(name))
            return child(type, constant(name), read)

        in_graph = self.copied is not None
        keeps_nodes = in_graph and (self.in_place or self.only_reads)
        match target:
            case Record() if keeps_nodes and is_node(b, value.type):
                return update_once(b, extras[0], value, partial(field, target), self.in_place)
            case Record() if self.copied and target in self.copied and is_node(b, value.type):
                at = self.copied.index(target)
                return copy_once(b, extras[0], at, value, target, partial(field, target))
            case Record():
                return make_record(b, target, [field(target, name) for name in [*target.fields]])
            case List() if keeps_nodes and not has_own_floats(b, target):
                item_at = partial(lists.item_at, b, value)
                b.loop(
                    lists.length_of(b, value),
                    lambda i: self.run(b, target.element, item_at(i), (), extras),
                )
                return value
            case Dict() if in_graph and is_node_key(b, value.type.parts[0].parts[0]):
                return self._by_nodes(b, target, value, others, extras)
            case Dict(keys, values):
                own_keys, own_values = b.parts(value)
                length = lists.length_of(b, own_keys)

                def key(i: Value) -> Value:
                    return lists.item_at(b, own_keys, i)

                def like(i: Value, other: Value) -> Value:
                    if self.by_position:
                        return lists.item_at(b, b.part(other, 1), i)
                    return other if other.type == NONE else b.call(operator.getitem, other, key(i))

                def item(i: Value) -> Value:
                    own, rest = lists.item_at(b, own_values, i), [like(i, o) for o in others]
                    return self.run(b, values.element, own, rest, extras)

                halves = [
                    fill_list(b, keys, length, lambda i: _key_as(b, keys.element, key(i))),
                    fill_list(b, values, length, item),
                ]
                result = b.emit(steps.Make(halves), target)
                copy_extras(b, result, value)
                return result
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

    def _by_nodes(
        self,
        b: Builder,
        target: Dict,
        value: Value,
        others: Sequence[Value],
        extras: Sequence[Value],
    ) -> Value:
        """A dict whose keys are nodes. The others have their own, so items pair in order."""
        rows = [each if each.type == NONE else _items_of(b, each) for each in (value, *others)]
        pairs = List(Tuple((target.keys.element, target.values.element)), frozen=True)
        items = self._build(b, pairs, rows[0], rows[1:], extras)

        def column(type: List, at: int) -> Value:
            length = lists.length_of(b, items)
            return fill_list(b, type, length, lambda i: b.part(lists.item_at(b, items, i), at))

        return b.emit(steps.Make([column(target.keys, 0), column(target.values, 1)]), target)


def _items_of(b: Builder, mapping: Value) -> Value:
    items = stream_of(b, b.call(b.call(getattr, mapping, constant("items"))))
    return lists.collect(b, items, frozen=True, role=mapping.type)


def _alike(b: Builder, other: Value, value: Value) -> Value:
    """`other`, which must be the same member of a union as `value` is."""

    def member(each: Value) -> Value:
        is_record = isinstance(each.type, Record) or isinstance(value.type, Record)
        is_keyed = is_record or (isinstance(value.type, Dict) and isinstance(other.type, Union))
        if each.type != NONE and is_keyed and class_of(each.type) is not class_of(value.type):
            raise b.python_error(
                f"the values differ in shape: {value.type} meets {each.type}", kind="ValueError"
            )
        if each.type == NONE and isinstance(other.type, Union) and is_differentiable(value.type):
            b.fail("ValueError", f"the values differ in shape: {value.type} meets None")
        return each

    return b.dispatch(other, member)


def cast(b: Builder, target: Type, value: Value) -> Value:
    """A number, array or nested list as a leaf of type `target`."""
    if is_tagged(value.type) and isinstance(target, Scalar):
        return as_scalar(b, value, target)
    if isinstance(value.type, Union):
        return b.dispatch(value, lambda member: cast(b, target, member))

    def mismatch() -> Exception:
        message = f"the values differ in shape: expected {target}, found {value.type}"
        return b.python_error(message, kind="ValueError")

    is_branch_for_leaf = isinstance(target, Scalar) and isinstance(value.type, List | Tuple)
    if is_branch_for_leaf or not isinstance(target, Scalar | Array):
        raise mismatch()
    value = shapes.as_array(b, value, target.dtype)
    if shapes.rank_of(value) != getattr(target, "rank", 0):
        raise mismatch()
    if isinstance(target, Scalar):
        return convert(b, shapes.as_number(b, value), target)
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


def _minus_zero(b: Builder, target: Type, leaf: Value) -> Value:
    return cast(b, target, b.call(operator.neg, b.call(np.zeros_like, leaf)))


def _sum(b: Builder, target: Type, leaf: Value, other: Value) -> Value:
    return cast(b, target, b.call(operator.add, leaf, other))


def _mapped(b: Builder, target: Type, *arguments: Value) -> Value:
    result = b.call(arguments[-1], *arguments[:-1])
    are_numbers = is_number(target) and is_number(result.type)
    if not (are_numbers or any(family(member) == family(target) for member in result.members)):
        raise b.error(
            f"in compiled code tree_map must keep each leaf's type: {target} became {result.type}"
        )
    return cast(b, target, result)


def _stopped(b: Builder, target: Type, leaf: Value) -> Value:
    return cast(
        b,
        target,
        elementwise.apply(b, lambda x: b.emit(steps.Op("ad.stop_gradient", [x]), x.type), leaf),
    )


def _must_be_zero(b: Builder, target: Type, leaf: Value) -> Value:
    b.require(b.call(operator.not_, b.call(np.any, leaf)), "ValueError", MOVES_INTEGER)
    return leaf


def _field(b: Builder, owner: Value, name: Value) -> Value:
    """As `getattr`, but a field that is unset gives `unbound`."""
    if name.constant in getattr(owner.type, "fields", ()):
        return read_field(b, owner, name.constant)
    return b.call(getattr, owner, name)


_FIELD = Builtin(_field)


def require_zero(b: Builder, direction: Value) -> None:
    Walk("require_zero", _must_be_zero).run(b, direction.type, direction)


CONVERT = Walk("convert", cast)
MINUS_ZERO = Walk("minus_zero", _minus_zero)
ADD = Walk("add", _sum)
DIRECTION = Walk("direction", _direction)
STRICT_DIRECTION = Walk("direction", _direction, is_strict=True)


@builtin("zero", splits_unions=False)
def _(b: Builder, x: Value) -> Value:
    guess_acyclic(b, x)
    x = as_variables(b, x)
    return Walk("zero", _zero).run(b, tangent_type(b, x.type), x)


@builtin("move", splits_unions=False)
def _(b: Builder, x: Value, dx: Value, scale: Value) -> Value:
    guess_acyclic(b, x)
    x = as_variables(b, x)
    require_untied(b, "move", x)
    return Walk("move", _moved, changes_floats=True).run(b, x.type, x, [dx], [scale])


@builtin("tree_map", splits_unions=False)
def _(b: Builder, f: Value, x: Value, *rest: Value) -> Value:
    guess_acyclic(b, x)
    x = as_variables(b, x)
    if rest:
        require_untied(b, "tree_map", x)
    return Walk("tree_map", _mapped, changes_floats=True).run(b, x.type, x, rest, [f])


@builtin("stop_gradient", splits_unions=False)
def _(b: Builder, x: Value) -> Value:
    """A mutable value keeps its identity. Any other is copied, so that the copy can be fused."""
    is_shared = any(map(is_changeable, reachable([x.type]))) and not is_in_routine(b)
    if isinstance(x.type, Array) and shapes.is_temporary(b, x):
        is_shared = False
    if is_shared or isinstance(x.type, Function):
        return b.emit(steps.Op("ad.stop_gradient", [x]), x.type)
    return Walk("stop_gradient", _stopped).run(b, x.type, x)
