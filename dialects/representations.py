"""The types of other packages, each of which is held as a type that Tanoak knows."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType
from xdsl.ir import Attribute, Operation, ParametrizedAttribute

from ..diagnostics import UsageError
from . import ad, agg
from .types import map_type

Representation = Attribute | Sequence[agg.FieldAttr]

WRITTEN_TYPES = "fn.written_types"
"""On an op whose types were replaced by their representations: the types that it had."""

_KNOWN_DIALECTS = ("ad", "adt", "agg", "builtin", "core", "fn", "llvm")

_REPRESENTATIONS: dict[str, Callable[[Any], Representation]] = {}

STRUCTS: dict[str, agg.StructOp] = {}
"""The declarations of the representations that were given as fields, which are in no module."""


def register_type(
    kind: type[ParametrizedAttribute],
    representation: Representation | Callable[[Any], Representation],
    tangent: type[ParametrizedAttribute] | None = None,
) -> None:
    """Say how a type is held: as another type, or as a struct with these `agg.FieldAttr`s.

    For a type with parameters, give a function of the type. Its tangent is that of its
    representation. `tangent` is a type with the same parameters, which becomes a name for that.
    """
    for each in filter(None, (kind, tangent)):
        if not _is_foreign_name(each.name):
            raise UsageError(f"'{each.name}' is a type of Tanoak's, so it has a representation")
    _REPRESENTATIONS[kind.name] = (
        representation if callable(representation) else lambda _: representation
    )
    if tangent is not None:
        _REPRESENTATIONS[tangent.name] = lambda type: ad.TangentType(kind.new(type.parameters))


def is_foreign(type: Attribute) -> bool:
    return _is_foreign_name(type.name)


def _is_foreign_name(name: str) -> bool:
    dialect, dot, _ = name.partition(".")
    return bool(dot) and dialect not in _KNOWN_DIALECTS


def representation_of(type: Attribute) -> Attribute | None:
    """What a registered type is held as, which may be another such type."""
    if type.name not in _REPRESENTATIONS:
        return None
    if isinstance(held := _REPRESENTATIONS[type.name](type), Attribute):
        return held
    name = str(type).removeprefix("!")
    if name not in STRUCTS or STRUCTS[name].fields.data != tuple(held):
        STRUCTS[name] = agg.StructOp(name, held)
    return agg.StructType.get(name)


def represented(type: Attribute) -> Attribute:
    """`type` with a representation for each registered type in it; the same object if none is."""

    def convert(part: Attribute) -> Attribute:
        return part if (held := representation_of(part)) is None else represented(held)

    return map_type(type, convert) if _REPRESENTATIONS else type


def written_types(op: Operation) -> FunctionType:
    """The types of an op's operands and results, before representations took their place."""
    if not isinstance(written := op.attributes.get(WRITTEN_TYPES), DictionaryAttr):
        return FunctionType.from_lists(op.operand_types, op.result_types)
    return FunctionType.new([written.data["operands"], written.data["results"]])


def keep_written_types(op: Operation) -> None:
    """They go in a dictionary, where no conversion of types looks."""
    types = {"operands": ArrayAttr(op.operand_types), "results": ArrayAttr(op.result_types)}
    op.attributes.setdefault(WRITTEN_TYPES, DictionaryAttr(types))
