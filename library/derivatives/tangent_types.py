"""The front end's tangent types, and the types to which `wrt` values are converted first."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

from ...dialects.reachability import explore
from ...frontend.classes import python_class
from ...frontend.inference.builder import Builder
from ...frontend.inference.program import Site
from ...frontend.markers import nodiff
from ...frontend.tagged import is_narrower, is_tagged, numbers_in, widest
from ...frontend.types import (
    NEVER,
    NONE,
    UNSET,
    Array,
    Dict,
    List,
    Record,
    Recursive,
    Scalar,
    Tuple,
    Type,
    Union,
    has_no_derivative,
    is_differentiable,
    is_keyed,
    join,
    members_of,
    reachable,
    varying_parts,
    with_parts,
)
from ..pandas.cells import rank_of
from ..python.nodes import is_graph, is_node_key

Leaf = Scalar | Array


def derivative_type(b: Builder, type: Type, at_leaf: Callable[[Leaf], Type], key: Hashable) -> Type:
    """`type` with `at_leaf` at each float or array of floats, and None where it has none."""
    if isinstance(type, Record) and type.is_stand_in and rank_of(python_class(type.cls)):
        raise b.error(f"a derivative cannot be of or by a {type}; take its .to_numpy() first")
    seen: dict[Record, Record] = {}
    trees: dict[Recursive, Recursive] = {}
    in_graph = is_graph(b, type)
    key = (key, "in a graph") if in_graph else key

    def has_node_keys(type: Type) -> bool:
        return in_graph and isinstance(type, Dict) and is_node_key(b, type.keys.element)

    def field(record: Record, name: str, type: Type) -> Type:
        if is_keyed(record.cls) and UNSET in members_of(type):  # A missing key stays missing.
            return join(*(each if each == UNSET else derive(each) for each in members_of(type)))
        return NONE if name in record.nodiff else derive(type)

    def derive(type: Type) -> Type:
        match type:
            case Dict(keys, values) if has_node_keys(type):
                return Dict(List(derive(keys.element)), List(derive(values.element)))
            case Tuple() | List() | Dict() | Union() if in_graph and any(
                map(has_node_keys, explore([type], _outside_instances))
            ):
                pass
            case _ if has_no_derivative(type):
                return NONE
            case Record():
                return _record_like(b, type, key, seen, partial(field, type), True)
            case Scalar() | Array():
                return at_leaf(type)
            case Union() if is_tagged(type):
                return at_leaf(widest(type))
        if isinstance(type, Recursive):
            return _tree_like(b, type, key, trees, map(derive, type.members))
        return with_parts(type, derive)

    return derive(type)


def _outside_instances(type: Type) -> Sequence[Type]:
    return () if isinstance(type, Record) else varying_parts(type)


def tangent_type(b: Builder, type: Type) -> Type:
    return derivative_type(
        b, type, lambda t: replace(t, contiguous=True) if isinstance(t, Array) else t, "tangent"
    )


@dataclass(frozen=True)
class FixedKey:
    """Holds a dict's key whose floats must have no derivative."""

    key: Annotated[object, nodiff]


def fixed_type(b: Builder, type: Type, fixes_keys: bool = True) -> Type:
    """`type` without what has no tangent: the spare room of lists, and the floats in keys.

    A list that may be resized becomes a tuple, and a key that holds a float becomes `nodiff`.
    """
    seen: dict[Record, Record] = {}
    trees: dict[Recursive, Recursive] = {}
    candidates = {t for t in reachable([type]) if isinstance(t, List) and is_differentiable(t)}
    b.program.assumed_fixed |= candidates - b.program.resized
    resized = candidates & b.program.resized

    def has_float_keys(type: Type) -> bool:
        return fixes_keys and isinstance(type, Dict) and is_differentiable(type.keys)

    def fix(type: Type) -> Type:
        parts = explore([type], varying_parts)
        if not any(each in resized or has_float_keys(each) for each in parts):
            return type
        if isinstance(type, Record):
            return _record_like(
                b,
                type,
                ("fixed", fixes_keys),
                seen,
                lambda name, t: t if name in type.nodiff else fix(t),
                type.is_derivative,
            )
        if isinstance(type, Recursive):
            return _tree_like(b, type, ("fixed", fixes_keys), trees, map(fix, type.members))
        fixed = with_parts(type, fix)
        if isinstance(fixed, Dict) and has_float_keys(fixed):
            key = b.program.classes.record(FixedKey, {"key": fixed.keys.element})
            return replace(fixed, keys=List(key))
        return replace(fixed, frozen=True) if isinstance(fixed, List) else fixed

    return fix(type)


def variable_type(b: Builder, type: Type) -> Type:
    """`type` with a float in place of each int that may be one."""
    seen: dict[Record, Record] = {}
    trees: dict[Recursive, Recursive] = {}

    def widened(type: Type) -> Type:
        match type:
            case _ if not has_narrower(type):
                return type
            case Union(members):
                kept = (widened(each) for each in members if each not in narrower(type))
                if isinstance(type, Recursive):
                    return _tree_like(b, type, variable_type, trees, kept)
                return join(*kept)
            case List(element, frozen=False, sites=sites):
                site = Site(None, (variable_type, sites or element))  # A derivative's has none.
                return b.program.list_at(site, widened(element))
            case Dict() if is_graph(b, type.keys) and is_node_key(b, type.keys.element):
                return replace(type, keys=widened(type.keys), values=widened(type.values))
            case Dict():
                return replace(type, values=widened(type.values))
            case Record():
                return seen[type] if type in seen else widened_record(type)
        return with_parts(type, widened)

    def widened_record(type: Record) -> Record:
        """The widened record. It is only ever widened, as it may be merged with the original."""
        fields: dict[str, Type] = dict.fromkeys(type.fields, NEVER)
        blank = Record(type.cls, fields, type.changes, type.nodiff, type.is_derivative)
        like = b.program.memo.setdefault((variable_type, type), blank)
        assert isinstance(like, Record)
        seen[type] = like
        for name, field in list(type.fields.items()):
            like.widen(name, field if name in type.nodiff else widened(field))
        return like

    return widened(type)


def narrower(type: Type) -> list[Scalar]:
    """The ints of a union that has floats, and the real numbers of one that has complex ones."""
    return [each for each in numbers_in(members_of(type)) if is_narrower(each, widest(type))]


def has_narrower(type: Type) -> bool:
    return any(map(narrower, explore([type], varying_parts)))


def _tree_like(
    b: Builder,
    type: Recursive,
    key: Hashable,
    seen: dict[Recursive, Recursive],
    members: Iterator[Type],
) -> Recursive:
    """The union that stands for `type`. Its `members` are lazy, since they lead back here."""
    if type not in seen:
        like = b.program.memo.setdefault((key, type), Recursive())
        assert isinstance(like, Recursive)
        seen[type] = like
        like.tie(members)
    return seen[type]


def _record_like(
    b: Builder,
    type: Record,
    key: Hashable,
    seen: dict[Record, Record],
    field: Callable[[str, Type], Type],
    is_derivative: bool,
) -> Record:
    if type not in seen:
        # Its names come first, since they tell it from other records of its class in a union.
        fields: dict[str, Type] = dict.fromkeys(type.fields, NEVER)
        blank = Record(type.cls, fields, type.changes, type.nodiff, is_derivative)
        like = b.program.memo.setdefault((key, type), blank)
        assert isinstance(like, Record)
        seen[type] = like
        like.fields.update({name: field(name, each) for name, each in type.fields.items()})
        if like.fields == type.fields:
            seen[type] = type
    return seen[type]
