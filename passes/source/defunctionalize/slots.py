"""Numbers the places in a type where a closure may be: its *slots*.

A declaration that holds closures gets a type parameter for each, so every slot of a type is written
in the type itself, and choosing data types for the slots is plain substitution:

    agg.struct @Layer { w: f64, activation: !fn.closure<(f64) -> f64> }
    agg.struct @Layer<closure.0> { w: f64, activation: !fn.var<closure.0> }

Declarations that contain one another share their parameters. Derived types have no slots.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, count, cycle, repeat
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr, NoneType, StringAttr
from xdsl.ir import Attribute

from ....dialects import agg, fn
from ....dialects.symbols import Symbols, TypeDeclaration, declared_fields
from ....dialects.types import convert_attributes, held_types, is_derived, parts_of, with_parts
from ...analysis.components import components

_MAX_PARAMETERS = 64
"""Beyond this, closures share slots: nested declarations could need exponentially many."""


class _Template(NamedTuple):
    source: Attribute
    """Kept alive, since its identity is the key."""
    type: Attribute
    """The source with the variable `n` in its nth slot."""
    size: int


class Slots:
    """Making one gives the module's declarations their new parameters."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._parameters: dict[str, int] = {}
        self._templates: dict[int, _Template] = {}
        self._positions: dict[tuple[int, str | None], list[list[int]]] = {}
        declarations = [op for op in symbols.module.ops if isinstance(op, TypeDeclaration)]
        groups = list(components(declarations, self._contained))
        for group in groups:
            needed = sum(self.size(field.type) for op in group for field in declared_fields(op))
            self._parameters |= {op.sym_name.data: min(needed, _MAX_PARAMETERS) for op in group}
            self._templates.clear()
        for group in groups:
            self._parametrize(group)

    def size(self, type: Attribute) -> int:
        return self._template(type).size

    def mentions_closure(self, type: Attribute) -> bool:
        return self._template(type).type is not type

    def fill(self, type: Attribute, fillers: Iterator[Attribute]) -> Attribute:
        """`type` with the next of `fillers` in each slot."""
        return self._fill(type, fillers, {})

    def erase(self, type: Attribute) -> Attribute:
        """`type` as derived types see it: with `none` in each slot."""
        return self.fill(type, repeat(NoneType()))

    def positions(self, type: Attribute, constructor: str | None = None) -> list[list[int]]:
        """For each field of a struct, tuple or constructor, which slots of `type` its own are."""
        if (known := self._positions.get((id(type), constructor))) is None:
            template = self._template(type).type
            if constructor is None:
                fields = self._symbols.fields(template)
            else:
                fields = self._symbols.constructor(template, constructor).fields
            known = self._positions[id(type), constructor] = [
                [
                    int(each.label.data)
                    for each in held_types(field.type)
                    if isinstance(each, fn.VarType)
                ]
                for field in fields
            ]
        return known

    def field_position(self, type: Attribute, key: agg.Key) -> int:
        return self._symbols.known_position(self._template(type).type, key)

    def _template(self, type: Attribute) -> _Template:
        # By identity, which is far cheaper than hashing a type.
        if (known := self._templates.get(id(type))) is None:
            numbers = count()
            filled = self.fill(type, (fn.VarType(str(number)) for number in numbers))
            known = self._templates[id(type)] = _Template(type, filled, next(numbers))
        return known

    def _fill(
        self, type: Attribute, fillers: Iterator[Attribute], fixed: dict[str, Sequence[Attribute]]
    ) -> Attribute:
        """`fixed` gives the new arguments of some declarations, which then take no fillers."""
        if isinstance(type, fn.ClosureType):
            return next(fillers)
        if is_derived(type):
            fillers, fixed = repeat(NoneType()), {}
        parts = [self._fill(part, fillers, fixed) for part in parts_of(type)]
        if isinstance(type, agg.NamedType):
            name = type.symbol.root_reference.data
            added = fixed.get(name) or [next(fillers) for _ in range(self._parameters.get(name, 0))]
            if added:
                return type.get(type.symbol, [*parts, *added])
        return with_parts(type, parts)

    def _contained(self, declaration: TypeDeclaration) -> list[TypeDeclaration]:
        types = (type for field in declared_fields(declaration) for type in held_types(field.type))
        return [self._symbols.declaration(t) for t in types if isinstance(t, agg.NamedType)]

    def _parametrize(self, group: list[TypeDeclaration]) -> None:
        names = [f"closure.{n}" for n in range(self._parameters[group[0].sym_name.data])]
        variables = [fn.VarType(name) for name in names]
        fixed: dict[str, Sequence[Attribute]] = {op.sym_name.data: variables for op in group}
        fillers = chain(cycle(variables), repeat(NoneType()))
        for op in group:
            convert_attributes(op, lambda type: self._fill(type, fillers, fixed))
            op.type_parameters = ArrayAttr([*op.type_parameters, *map(StringAttr, names)])
