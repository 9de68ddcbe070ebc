"""Normalises types, and declares the derived types that they need."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType, TupleType
from xdsl.ir import Attribute, Operation

from ....diagnostics import CompileError, Diagnostic, Place
from ....dialects import ad, adt, agg, core, fn
from ....dialects.symbols import Symbols, TypeDeclaration, declared_fields, declared_type
from ....dialects.types import is_derived, parts_of, type_variables, walk_type, with_parts
from .canonical import DERIVES, Canonical, check_size, split


@contextmanager
def located(place: Place) -> Iterator[None]:
    """Point an error that has no place yet, as those about types have not, at `place`."""
    try:
        yield
    except CompileError as error:
        first = error.diagnostics[0]
        if first.position is not None:
            raise
        placed = Diagnostic.at(place, first.message)
        raise CompileError.of([replace(placed, notes=(*placed.notes, *first.notes))]) from None


class DerivedTypes:
    """The derived types of one flat module.

    Methods take any spelling and give the *normal* one, in which `!ad.tangent` and
    `!ad.derivative` remain only on type variables. A type with nothing to differentiate is a
    `CompileError` with no place: see `located`.
    """

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self._canonical = Canonical(symbols)
        self._normal: dict[Attribute, Attribute] = {}
        self._declared: dict[Attribute, agg.NamedType] = {}
        self._unfilled: list[tuple[TypeDeclaration, Attribute]] = []
        self._added: list[Operation] = []
        self._opaque: str | None = None
        for op in symbols.module.ops:
            if isinstance(op, TypeDeclaration) and DERIVES in op.attributes:
                with located(op):
                    type = declared_type(op)
                    self._declared.setdefault(self._canonical.of(type), type)

    def normal(self, type: Attribute) -> Attribute:
        if (known := self._normal.get(type)) is None:
            known = self._name(self._canonical.of(type))
            while self._unfilled:
                self._fill(*self._unfilled.pop())
            self._normal[type] = known
        return known

    def tangent(self, x: Attribute) -> Attribute:
        return self.normal(ad.TangentType(x))

    def derivative(self, y: Attribute, x: Attribute) -> Attribute:
        return self.normal(ad.DerivativeType(y, x))

    def equal(self, a: Attribute, b: Attribute) -> bool:
        return a == b or self._canonical.of(a) == self._canonical.of(b)

    def spelling(self, type: Attribute) -> Attribute:
        """`type` with `!ad` types in place of synthesised declarations. It declares nothing."""
        return self._canonical.of(type)

    def is_differentiable(self, type: Attribute) -> bool:
        return bool(self._canonical.widths(type))

    def require_differentiable(self, type: Attribute) -> None:
        self._canonical.require_differentiable(type)

    def widths(self, type: Attribute) -> frozenset[Attribute]:
        """The types of the differentiable leaves."""
        return self._canonical.widths(type)

    def shown_parts(self, type: Attribute) -> set[Attribute]:
        """`type`, and all that it holds outside closures and `nodiff` fields."""
        return self._canonical.shown(type)

    def differentiable_parts(self, type: Attribute) -> Iterator[Attribute]:
        """`type` and each type within it, at any depth, that its derived types have a place for."""
        return filter(self.is_differentiable, self.shown_parts(type))

    def keeps(self, field: agg.FieldAttr) -> bool:
        """Whether derived types have this field."""
        return self._canonical.keeps(field)

    def opaque(self, type: Attribute) -> Attribute:
        """A struct that holds a `type` in a `nodiff` field, so that it has no derived type."""
        if self._opaque is None:
            field = agg.FieldAttr(agg.BY_IDENTITY, fn.VarType("t"), nodiff=True)
            self._opaque = self.symbols.fresh_name("Opaque")
            self._added.append(self.symbols.add(agg.StructOp(self._opaque, [field], ["t"])))
        return agg.StructType.get(self._opaque, [type])

    def withdraw(self) -> None:
        """Take out what this object has declared. It must not be used again."""
        for op in self._added:
            self.symbols.remove(op)

    def _name(self, canonical: Attribute) -> Attribute:
        base, _ = split(canonical)
        if isinstance(base, agg.NamedType) and (base is not canonical or self._is_open(base)):
            return self._declared.get(canonical) or self._declare(canonical, base)
        if is_derived(canonical):
            return canonical
        return with_parts(canonical, [self._name(part) for part in parts_of(canonical)])

    def _is_open(self, type: agg.NamedType) -> bool:
        """Whether filling in the type arguments leaves a derived type in some field.

        Such an instance gets a declaration of its own, so that its fields are normal too.
        """
        if not type.arguments or type_variables(type):
            return False
        seen, pending = {type.symbol}, [type]
        while pending:
            for field in declared_fields(self.symbols.declaration(pending.pop())):
                for part in filter(type_variables, walk_type(field.type)):
                    if is_derived(part):
                        return True
                    if isinstance(part, agg.NamedType) and part.symbol not in seen:
                        seen.add(part.symbol)
                        pending.append(part)
        return False

    def _declare(self, canonical: Attribute, base: agg.NamedType) -> agg.NamedType:
        check_size(canonical)
        source = self.symbols.declaration(base)
        name = self.symbols.fresh_name(short_name(canonical))
        op = type(source)(name, [], type_variables(canonical))
        op.attributes[DERIVES] = canonical
        op.location = source.location
        self._added.append(self.symbols.add(op, after=source))
        self._unfilled.append((op, canonical))
        self._declared[canonical] = declared_type(op)
        return self._declared[canonical]

    def _fill(self, op: TypeDeclaration, canonical: Attribute) -> None:
        base, replacement = split(canonical)

        def derive(fields: Sequence[agg.FieldAttr]) -> Iterator[agg.FieldAttr]:
            for field in fields:
                if base is canonical:
                    yield field.with_type(self._name(self._canonical.of(field.type)))
                elif self.keeps(field):
                    type = self._canonical.replace(self._canonical.of(field.type), replacement)
                    yield field.with_type(self._name(type))

        if isinstance(op, agg.StructOp):
            op.fields = op.fields.new(tuple(derive(self.symbols.fields(base))))
        else:
            constructors = (
                adt.ConstructorAttr(each.label.data, derive(each.fields.data))
                for each in self.symbols.constructors(base)
            )
            op.constructors = op.constructors.new(tuple(constructors))


def short_name(type: Attribute) -> str:
    """A name for `type` to use in symbols, such as `Complex.tangent` or `Complex_wrt_Pair`."""
    parts = [short_name(part) for part in parts_of(type)]
    match type:
        case ad.TangentType():
            return f"{parts[0]}.tangent"
        case ad.DerivativeType():
            return "_wrt_".join(parts)
        case agg.NamedType():
            head = type.symbol.root_reference.data
        case TensorType() | MemRefType():
            sizes = ("?" if size == DYNAMIC_INDEX else str(size) for size in type.get_shape())
            return f"{type.name}<{'x'.join([*sizes, *parts])}>"
        case TupleType():
            head = "tuple"
        case fn.VarType():
            return type.label.data
        case _:
            return str(type) if core.is_float(type) or not type.name.count(".") else type.name
    return f"{head}<{', '.join(parts)}>" if parts else head
