"""Turns IR types into annotations, by which `trees/flattening.py` finds a plain value's floats.

Plain values carry no types. So `zero`, `move` and `ravel` tell a struct by its field names, and a
constructor by its name and number of fields, but only where those names are `DeclaredName`s, which
lead to their module's declarations. Any other dict is just a dict.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, partial

from xdsl.dialects.builtin import ComplexType, MemRefType, ModuleOp, TensorType, TupleType
from xdsl.ir import Attribute

from ...dialects import adt, agg, core
from ...frontend.classes import ANYTHING, Hint, Hints
from ...frontend.markers import nodiff
from ...passes.source.derive_types import DerivedTypes
from .declarations import PLAIN, Declarations, Declared

_CONSTANT = Hints(marks=(nodiff,))

_Form = tuple[Hashable, dict[str, Hints]]
"""The key by which a dict is recognised, and the hints for its items."""


def exact_hints(types: Sequence[Attribute | None], derived: DerivedTypes) -> Hints:
    """The hints for a list of values with these types. None stands for a constant."""

    @cache
    def named(type: Attribute) -> Hints:
        return Declared(items=cache(partial(items, type)))

    def items(type: Attribute) -> dict[str, Hints]:
        if isinstance(type, agg.StructType):
            return {field.label.data: of_field(field) for field in derived.symbols.fields(type)}
        constructors = derived.symbols.constructors(type)
        return {each.label.data: _row(map(of_field, each.fields)) for each in constructors}

    def of_field(field: agg.FieldAttr) -> Hints:
        return hints(field.type) if derived.keeps(field) else _CONSTANT

    def hints(type: Attribute | None) -> Hints:
        return _CONSTANT if type is None else _hints(derived.normal(type), derived, named)

    return _row(map(hints, types))


def _hints(type: Attribute, derived: DerivedTypes, named: Callable[[Attribute], Hints]) -> Hints:
    """`named` gives the hints of a struct or an algebraic data type."""
    if not derived.is_differentiable(type):
        return _CONSTANT
    if isinstance(type, TupleType):
        return _row(_hints(each, derived, named) for each in type.types)
    if isinstance(type, TensorType | MemRefType):
        nested = _hints(type.element_type, derived, named)
        for _ in type.get_shape():
            nested = Hints((Hint(list, (nested,)),))
        return nested
    if isinstance(type, ComplexType) or core.is_float(type):
        return Hints((Hint(float if core.is_float(type) else complex),))
    return named(type)


def declarations_of(module: ModuleOp, derived: DerivedTypes) -> Declarations:
    """The hints by which the values of a module's declared types are recognised."""

    def of_field(field: agg.FieldAttr) -> Hints:
        return (
            _hints(field.type, derived, lambda _: ANYTHING) if derived.keeps(field) else _CONSTANT
        )

    known: dict[Hashable, dict[str, Hints]] = {}
    dropping: set[Hashable] = set()

    def declare(form: Callable[[dict[str, Hints]], _Form], fields: dict[str, Hints]) -> None:
        kept = {name: each for name, each in fields.items() if each is not _CONSTANT}
        (key, whole), (tangent_key, tangent) = form(fields), form(kept)
        known.setdefault(tangent_key, tangent)
        known[key] = whole
        if any(each is _CONSTANT or each.hides(nodiff) for each in fields.values()):
            dropping.update((key, tangent_key))

    for op in module.ops:
        if isinstance(op, agg.StructOp):
            declare(_struct, {field.label.data: of_field(field) for field in op.fields})
        elif isinstance(op, adt.DataOp):
            for each in op.constructors:
                row = {str(at): of_field(field) for at, field in enumerate(each.fields)}
                declare(partial(_constructor, each.label.data), row)
    return Declarations(known, dropping)


def _struct(fields: dict[str, Hints]) -> _Form:
    return frozenset(fields), fields


def _constructor(name: str, fields: dict[str, Hints]) -> _Form:
    return (name, len(fields)), {name: _row(fields.values())}


def _row(items: Iterable[Hints]) -> Hints:
    return Hints((Hint(tuple, (*items,)),), marks=(PLAIN,))
