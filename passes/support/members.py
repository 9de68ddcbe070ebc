"""Looks up fields and constructors, with an error if there is none."""

from xdsl.ir import Attribute

from ...diagnostics import CompileError, Note, Place, did_you_mean
from ...dialects import adt, agg
from ...dialects.symbols import Symbols, flat_name


def find_field(symbols: Symbols, type: Attribute, key: agg.Key, place: Place) -> int:
    """The position of a field of a struct or tuple."""
    if (position := symbols.field_position(type, key)) is not None:
        return position
    labels = [field.label.data for field in symbols.fields(type)]
    hint = did_you_mean(key, labels) if isinstance(key, str) else ""
    hint = hint or f"; it has {counted(len(labels), 'field')}"
    raise CompileError(
        place, f"{type} has no field {key!r}{hint}", *declaration_notes(symbols, type)
    )


def find_constructor(
    symbols: Symbols, type: Attribute, name: str, place: Place
) -> adt.ConstructorAttr:
    if symbols.tag(type, name) is not None:
        return symbols.constructor(type, name)
    hint = did_you_mean(name, (each.label.data for each in symbols.constructors(type)))
    message = f"{type} has no constructor '{name}'{hint}"
    raise CompileError(place, message, *declaration_notes(symbols, type))


def declaration_notes(symbols: Symbols, type: Attribute) -> list[Note]:
    """A note at the declaration of `type`, if it has one."""
    if isinstance(type, agg.NamedType) and (declaration := symbols.lookup(type.symbol)):
        return [Note(declaration, f"@{flat_name(type.symbol)} is declared here")]
    return []


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
