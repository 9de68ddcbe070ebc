"""Aggregates: named structs, tuples and strings. All are immutable values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    BoolAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    TupleType,
    i32,
)
from xdsl.ir import Attribute, Dialect, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import Pure, SymbolOpInterface
from xdsl.utils.exceptions import VerifyException

from . import formats

BY_IDENTITY = "_by_identity"
"""The name of a `nodiff` field that the compiler makes, in which memory keeps its derivative."""


@dataclass(frozen=True, init=False)
class NamedType(ParametrizedAttribute, TypeAttribute):
    """A declared type applied to its type arguments."""

    symbol: SymbolRefAttr
    arguments: ArrayAttr[Attribute]

    @classmethod
    def get(cls, symbol: str | SymbolRefAttr, arguments: Iterable[Attribute] = ()) -> Self:
        return cls.new([SymbolRefAttr.get(symbol), ArrayAttr(arguments)])

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            symbol = formats.parse_symbol_path(parser)
            arguments: list[Attribute] = []
            while parser.parse_optional_punctuation(","):
                arguments.append(parser.parse_type())
        return symbol, ArrayAttr(arguments)

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_list([self.symbol, *self.arguments], printer.print_attribute)


@irdl_attr_definition
class StructType(NamedType):
    """A struct declared by `agg.struct`.

    Example:
        !agg.struct<@Span, f64>
    """

    name = "agg.struct"


@irdl_attr_definition
class StringType(ParametrizedAttribute, TypeAttribute):
    """Immutable Unicode text."""

    name = "agg.string"


string = StringType()
code_points = TensorType(i32, [DYNAMIC_INDEX])


@irdl_attr_definition
class FieldAttr(formats.BareSyntax):
    """A field of a struct or constructor. No derivative flows into or out of a `nodiff` one.

    Example:
        #agg.field<nodiff mass: f64>
    """

    name = "agg.field"

    label: StringAttr
    """Empty for a constructor's unnamed field."""
    type: Attribute
    nodiff_flag: BoolAttr

    def __init__(self, label: str, type: Attribute, nodiff: bool = False) -> None:
        super().__init__(StringAttr(label), type, BoolAttr.from_bool(nodiff))

    @property
    def nodiff(self) -> bool:
        return bool(self.nodiff_flag.value.data)

    def with_type(self, type: Attribute) -> "FieldAttr":
        return self if type is self.type else FieldAttr(self.label.data, type, self.nodiff)

    @classmethod
    def parse_bare(cls, parser: AttrParser) -> "FieldAttr":
        label = _parse_label(parser)
        nodiff = label is None and parser.parse_optional_keyword("nodiff") is not None
        if nodiff:
            label = _parse_label(parser)
        return cls(label or "", parser.parse_type(), nodiff)

    def print_bare(self, printer: Printer) -> None:
        if self.nodiff:
            printer.print_string("nodiff ")
        if self.label.data:
            printer.print_identifier_or_string_literal(self.label)
            printer.print_string(": ")
        printer.print_attribute(self.type)


def _parse_label(parser: AttrParser) -> str | None:
    """`name:`. A name may spell a type or `nodiff`, so only the colon tells."""
    start = parser.pos
    label = parser.parse_optional_identifier_or_str_literal()
    if label is not None and parser.parse_optional_punctuation(":"):
        return label
    parser._resume_from(start)
    return None


def verify_distinct(what: str, names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in filter(None, names):
        if name in seen:
            raise VerifyException(f"{what} '{name}' is declared twice")
        seen.add(name)


class DeclarationOp(IRDLOperation):
    """Declares a type: `@Name<parameters> { members }`."""

    sym_name = prop_def(StringAttr)
    type_parameters = prop_def(ArrayAttr[StringAttr])

    MEMBERS: ClassVar[str]
    """The property that holds the members."""
    MEMBER: ClassVar[type[formats.BareSyntax]]

    def bindings(self, arguments: Iterable[Attribute]) -> dict[str, Attribute]:
        """The type arguments, by their parameters' names."""
        return dict(zip((name.data for name in self.type_parameters), arguments, strict=False))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_symbol_name()
        parameters = ArrayAttr(map(StringAttr, formats.parse_type_parameters(parser)))
        members = parser.parse_comma_separated_list(
            parser.Delimiter.BRACES, lambda: cls.MEMBER.parse_bare(parser)
        )
        properties = {
            "sym_name": name,
            "type_parameters": parameters,
            cls.MEMBERS: ArrayAttr(members),
        }
        return cls.create(
            properties=properties, attributes=formats.parse_keyword_attributes(parser)
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_symbol_name(self.sym_name)
        formats.print_type_parameters(printer, self.type_parameters)
        members = getattr(self, self.MEMBERS)
        formats.print_braced(printer, members, lambda member: member.print_bare(printer))
        printer.print_op_attributes(self.attributes, print_keyword=True)


@irdl_op_definition
class StructOp(DeclarationOp):
    """Declares a struct, with any type parameters.

    Example:
        agg.struct @Body<t> { speed: !fn.var<t>, id: i64, nodiff mass: f64 }
    """

    name = "agg.struct"

    fields = prop_def(ArrayAttr[FieldAttr])

    MEMBERS: ClassVar[str] = "fields"
    MEMBER: ClassVar[type[formats.BareSyntax]] = FieldAttr

    traits = traits_def(SymbolOpInterface())

    def __init__(
        self, name: str, fields: Iterable[FieldAttr], type_parameters: Iterable[str] = ()
    ) -> None:
        super().__init__(
            properties={
                "sym_name": StringAttr(name),
                "type_parameters": ArrayAttr(map(StringAttr, type_parameters)),
                "fields": ArrayAttr(fields),
            }
        )

    def verify_(self) -> None:
        for position, field in enumerate(self.fields):
            if not field.label.data:
                raise VerifyException(f"field {position} needs a name, as in 'x: {field.type}'")
        verify_distinct("field", (field.label.data for field in self.fields))
        verify_distinct("type parameter", (name.data for name in self.type_parameters))


@irdl_op_definition
class MakeOp(formats.CallLikeSyntax):
    """Builds a struct or tuple from all its fields, in order.

    Example:
        %c = agg.make(%re, %im) : (f64, f64) -> !agg.struct<@Complex>
    """

    name = "agg.make"

    fields = var_operand_def()
    result = result_def()

    traits = traits_def(Pure())

    def __init__(self, fields: Sequence[SSAValue], type: Attribute) -> None:
        super().__init__(operands=[fields], result_types=[type])


Key = str | int
"""Selects a field: by name, or by position."""


def _key_attribute(key: Key) -> Attribute:
    return StringAttr(key) if isinstance(key, str) else IntegerAttr(key, 64)


class _FieldAccess(IRDLOperation):
    field = prop_def(StringAttr | IntegerAttr)

    @property
    def key(self) -> Key:
        return self.field.data if isinstance(self.field, StringAttr) else self.field.value.data

    @staticmethod
    def parse_key(parser: Parser) -> Key:
        with parser.in_square_brackets():
            name = parser.parse_optional_str_literal()
            if name is not None:
                return name
            return parser.parse_integer(False, False, " or a field name in quotes")

    def print_access(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.operands[0])
        with printer.in_square_brackets():
            if isinstance(self.key, str):
                printer.print_string_literal(self.key)
            else:
                printer.print_int(self.key)


@irdl_op_definition
class GetOp(_FieldAccess):
    """Reads one field of a struct or tuple.

    Example:
        %re = agg.get %c["real"] : !agg.struct<@Complex> -> f64
        %first = agg.get %pair[0] : tuple<f64, i64> -> f64
    """

    name = "agg.get"

    aggregate = operand_def()
    result = result_def()

    traits = traits_def(Pure())

    def __init__(self, aggregate: SSAValue, key: Key, type: Attribute) -> None:
        super().__init__(
            operands=[aggregate], properties={"field": _key_attribute(key)}, result_types=[type]
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        aggregate = parser.parse_unresolved_operand()
        key = cls.parse_key(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.resolve_operand(aggregate, parser.parse_type())
        parser.parse_punctuation("->")
        op = cls(source, key, parser.parse_type())
        op.attributes = attributes
        return op

    def print(self, printer: Printer) -> None:
        self.print_access(printer)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.aggregate.type)
        formats.print_result_types(printer, self.result_types)


@irdl_op_definition
class WithOp(_FieldAccess):
    """Gives a struct or tuple like another, with one field replaced.

    Example:
        %d = agg.with %c["real"] = %x : !agg.struct<@Complex>, f64
    """

    name = "agg.with"

    aggregate = operand_def()
    value = operand_def()
    result = result_def()

    traits = traits_def(Pure())

    def __init__(self, aggregate: SSAValue, key: Key, value: SSAValue) -> None:
        super().__init__(
            operands=[aggregate, value],
            properties={"field": _key_attribute(key)},
            result_types=[aggregate.type],
        )

    def verify_(self) -> None:
        if self.result.type != self.aggregate.type:
            raise VerifyException(
                f"the result must have type {self.aggregate.type}, found {self.result.type}"
            )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        aggregate = parser.parse_unresolved_operand()
        key = cls.parse_key(parser)
        parser.parse_punctuation("=")
        value = parser.parse_unresolved_operand()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.resolve_operand(aggregate, parser.parse_type())
        parser.parse_punctuation(",")
        op = cls(source, key, parser.resolve_operand(value, parser.parse_type()))
        op.attributes = attributes
        return op

    def print(self, printer: Printer) -> None:
        self.print_access(printer)
        printer.print_string(" = ")
        printer.print_operand(self.value)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_list(self.operand_types, printer.print_attribute)


@irdl_op_definition
class StringOp(IRDLOperation):
    """A constant string.

    Example:
        %name = agg.string "none"
    """

    name = "agg.string"

    value = prop_def(StringAttr)
    result = result_def(StringType)

    traits = traits_def(Pure())

    def __init__(self, value: str) -> None:
        super().__init__(properties={"value": StringAttr(value)}, result_types=[string])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls(parser.parse_str_literal())
        op.attributes = parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_string_literal(self.value.data)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class CodePointsOp(formats.CallLikeSyntax):
    """Converts between a string and the `tensor<?xi32>` of its code points, at no cost.

    Example:
        %codes = agg.code_points(%name) : (!agg.string) -> tensor<?xi32>
        %again = agg.code_points(%codes) : (tensor<?xi32>) -> !agg.string
    """

    name = "agg.code_points"

    source = operand_def()
    result = result_def()

    traits = traits_def(Pure())

    def __init__(self, source: SSAValue) -> None:
        super().__init__(
            operands=[source], result_types=[code_points if source.type == string else string]
        )

    def verify_(self) -> None:
        if {self.source.type, self.result.type} != {string, code_points}:
            raise VerifyException(
                f"expected a conversion between {string} and {code_points}, "
                f"found {self.source.type} to {self.result.type}"
            )


@irdl_op_definition
class ConcatOp(formats.CallLikeSyntax):
    """Joins two strings. To add to the end of one again and again takes linear time.

    Example:
        %both = agg.concat(%name, %again) : (!agg.string, !agg.string) -> !agg.string
    """

    name = "agg.concat"

    head = operand_def(StringType)
    tail = operand_def(StringType)
    result = result_def(StringType)

    traits = traits_def(Pure())


def tuple_of(types: Iterable[Attribute]) -> TupleType:
    return TupleType.new([ArrayAttr(types)])


Agg = Dialect(
    "agg",
    [StructOp, MakeOp, GetOp, WithOp, StringOp, CodePointsOp, ConcatOp],
    [StructType, StringType, FieldAttr],
)
