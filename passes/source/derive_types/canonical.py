"""Decides which derived types are equal, by giving each type a canonical spelling.

Every derived type is a *base* type whose floats are *replaced*: each takes another width, or
becomes the shape of the type that it is differentiated `by`, or both. Replacements compose,
because derivative<derivative<Y, X>, Z> is derivative<Y, derivative<X, Z>>. A canonical spelling
has pushed them through floats, tuples, arrays and the generic types that derive to themselves,
until they stand on a declared type or a type variable:

    tangent<B>    derivative<f32, B>    derivative<B, X>    derivative<f32, derivative<B, X>>

A width that changes nothing is left out, and X is spelt without regard to its widths. All the
equalities between derived types follow. A type variable is taken to be differentiable.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from xdsl.dialects.builtin import ComplexType, MemRefType, NoneAttr, TensorType, TupleType, f64
from xdsl.ir import Attribute

from ....diagnostics import CompileError
from ....dialects import ad, agg, core, fn
from ....dialects.differentiable import is_varying_leaf, varying_parts
from ....dialects.reachability import explore
from ....dialects.representations import representation_of, represented
from ....dialects.symbols import Symbols, declared_fields
from ....dialects.types import (
    is_derived,
    parts_of,
    substitute,
    vector_as_tensor,
    with_parts,
    without_closures,
)
from ....dialects.wrt import nothing_to_differentiate

DERIVES = "ad.derives"
"""On a synthesised declaration: the canonical spelling of the type that it stands for."""

_MAX_DEPTH = 64
_MAX_SIZE = 20_000

_ANY_WIDTH = NoneAttr()


class Replacement(NamedTuple):
    """What each float becomes. The default, for a tangent, is itself."""

    width: Attribute | None = None
    by: Attribute | None = None


def split(type: Attribute) -> tuple[Attribute, Replacement]:
    """The base and the replacement that a canonical spelling shows."""
    match type:
        case ad.TangentType():
            return type.primal, Replacement()
        case ad.DerivativeType() if core.is_float(type.of):
            base, inner = split(type.by)
            return base, Replacement(type.of, inner.by)
        case ad.DerivativeType():
            return type.of, Replacement(by=type.by)
        case _:
            return type, Replacement()


class Canonical:
    """Spells types canonically. It declares nothing, and its errors have no place yet."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self._varying_parts = cache(self._checked_parts)
        self.of: Callable[[Attribute], Attribute] = cache(self._of)
        self.widths: Callable[[Attribute], frozenset[Attribute]] = cache(self._widths)
        """The types of a type's differentiable leaves: floats, and variables that may hold some."""
        self.replace: Callable[[Attribute, Replacement], Attribute] = cache(self._replace)
        """Derives a canonical type that is differentiable."""

    def keeps(self, field: agg.FieldAttr) -> bool:
        """Whether derived types have this field."""
        return not field.nodiff and bool(self.widths(field.type))

    def require_differentiable(self, type: Attribute) -> None:
        if not self.widths(type):
            raise CompileError(None, nothing_to_differentiate(type))

    def _of(self, type: Attribute) -> Attribute:
        if is_derived(type):
            for part in parts_of(type):
                self.require_differentiable(part)
        type = with_parts(type, [self.of(part) for part in parts_of(type)])
        match type:
            case ad.TangentType():
                return self.replace(type.primal, Replacement())
            case ad.DerivativeType():
                return self.replace(type.of, Replacement(by=self._shape(type.by)))
            case agg.NamedType() if origin := self.symbols.declaration(type).attributes.get(
                DERIVES
            ):
                return self.of(substitute(origin, self._bindings(type)))
            case _ if isinstance(tangent := representation_of(type), ad.TangentType):
                return self.of(tangent)
            case _:
                return vector_as_tensor(type)

    def _shape(self, type: Attribute) -> Attribute | None:
        """`type` as it is spelt in `by`."""
        if core.is_float(represented(type)):
            return None
        shape = self.replace(type, Replacement(_ANY_WIDTH))
        return shape.primal if isinstance(shape, ad.TangentType) else shape

    def _replace(self, type: Attribute, replacement: Replacement) -> Attribute:
        width, by = replacement
        match type:
            case _ if (held := represented(type)) is not type:
                return self.replace(self.of(held), replacement)
            case _ if core.is_float(type):
                width = width or type
                if by is not None:
                    return self.replace(by, Replacement(width))
                return f64 if width is _ANY_WIDTH else width
            case ComplexType():
                part = self.replace(type.element_type, replacement)
                return with_parts(type, [part]) if by is None else agg.tuple_of([part, part])
            case TupleType():
                kept = filter(self.widths, type.types)
                return agg.tuple_of(self.replace(each, replacement) for each in kept)
            case TensorType() | MemRefType():
                element = self.replace(type.element_type, replacement)
                if core.is_float(type.element_type) and isinstance(element, TensorType):
                    shape = (*type.get_shape(), *element.get_shape())
                    return TensorType(element.element_type, shape)
                return TensorType(element, type.get_shape())
            case ad.TangentType() | ad.DerivativeType():
                base, first = split(type)
                if first.by is not None:
                    by = self._shape(self.replace(first.by, Replacement(by=by)))
                return self.replace(base, Replacement(width or first.width, by))
            case agg.NamedType() if self._derives_to_itself(type, joins=False):
                if isinstance(by, TensorType) and not self._derives_to_itself(type, joins=True):
                    return self._spell(self.replace(type, Replacement(width)), None, by)
                arguments = [
                    self.replace(each, replacement) if self.widths(each) else each
                    for each in type.arguments
                ]
                return with_parts(type, arguments)
            case _:
                return self._spell(type, width, by)

    def _spell(self, base: Attribute, width: Attribute | None, by: Attribute | None) -> Attribute:
        # Erasing closures keeps a derived type the same when `defunctionalize` replaces them.
        base = without_closures(base, self.symbols.is_closure)
        spelling = base if by is None else ad.DerivativeType(base, by)
        if width is not None and width is not _ANY_WIDTH and self.widths(base) != {width}:
            return ad.DerivativeType(width, spelling)
        return spelling if by is not None or self._is_own_tangent(base) else ad.TangentType(base)

    def _is_own_tangent(self, type: Attribute) -> bool:
        return (
            isinstance(type, agg.StructType)
            and ad.OWN_TANGENT in self.symbols.declaration(type).attributes
            and all(core.is_float(f.type) and not f.nodiff for f in self.symbols.fields(type))
        )

    def _derives_to_itself(self, type: agg.NamedType, joins: bool) -> bool:
        """Whether `type` drops nothing and has no float of its own.

        If floats become tensors (`joins`), a tensor of them changes its rank, which no type
        argument can express.
        """
        seen, pending = {type}, [type]

        def passes(written: Attribute, bindings: dict[str, Attribute]) -> bool:
            actual = substitute(written, bindings)
            if not self.widths(actual):
                return False
            if isinstance(actual, TensorType) and isinstance(written, TensorType):
                if joins and core.is_float(actual.element_type):
                    return False
            elif isinstance(actual, agg.NamedType) and isinstance(written, agg.NamedType):
                if actual not in seen:
                    seen.add(actual)
                    pending.append(actual)
            elif not isinstance(written, fn.VarType | TupleType):
                return False
            return all(passes(part, bindings) for part in parts_of(written))

        while pending:
            each = pending.pop()
            bindings = self._bindings(each)
            fields = declared_fields(self.symbols.declaration(each))
            if not bindings or not all(not f.nodiff and passes(f.type, bindings) for f in fields):
                return False
        return True

    def _widths(self, type: Attribute) -> frozenset[Attribute]:
        return frozenset(filter(is_varying_leaf, self.shown(type)))

    def shown(self, type: Attribute) -> set[Attribute]:
        """`type`, and all that it holds outside closures and `nodiff` fields."""
        return set(explore([type], self._varying_parts))

    def _checked_parts(self, type: Attribute) -> Sequence[Attribute]:
        parts = varying_parts(self.symbols, type)
        for part in dict.fromkeys(parts):
            check_size(part)
        return parts

    def _bindings(self, type: agg.NamedType) -> dict[str, Attribute]:
        return self.symbols.declaration(type).bindings(type.arguments)


def check_size(type: Attribute) -> None:
    """Refuse a type that can only have come from recursion at ever larger types."""
    level, size = [type], 0
    for _ in range(_MAX_DEPTH):
        level = [part for each in level for part in parts_of(each)]
        size += len(level)
        if not level:
            return
        if size > _MAX_SIZE:
            break
    raise CompileError(None, "a type recurses at ever larger types, or is too large to derive")
