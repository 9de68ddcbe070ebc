"""What a loaded module declares about plain values, which carry no types of their own.

`zero`, `move` and `ravel` must know which fields have no derivative. They tell a struct by its
field names and a constructor by its name and number of fields, but only where those names are
`DeclaredName`s, which lead to their module's declarations. Any other dict is just a dict.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import partial

from xdsl.dialects.builtin import MemRefType, ModuleOp, TensorType, TupleType
from xdsl.ir import Attribute

from ...dialects import adt, agg, core
from ...dialects.types import type_variables
from ...frontend.classes import ANYTHING, Hint, Hints
from ...frontend.markers import nodiff
from ...passes.source.derive_types import DerivedTypes
from .declarations import PLAIN, Declarations

_CONSTANT = Hints(marks=(nodiff,))

_Form = tuple[Hashable, dict[str, Hints]]
"""The key by which a dict is recognised, and the hints for its items."""


def declarations_of(module: ModuleOp, derived: DerivedTypes) -> Declarations:
    def hints(type: Attribute) -> Hints:
        if not type_variables(type) and not derived.is_differentiable(derived.normal(type)):
            return _CONSTANT
        if isinstance(type, TupleType):
            return _row(map(hints, type.types))
        if isinstance(type, TensorType | MemRefType):
            nested = hints(type.element_type)
            for _ in type.get_shape():
                nested = Hints((Hint(list, (nested,)),))
            return nested
        return Hints((Hint(float),)) if core.is_float(type) else ANYTHING

    def of_field(field: agg.FieldAttr) -> Hints:
        return _CONSTANT if field.nodiff else hints(field.type)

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
