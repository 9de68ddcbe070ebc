"""Algebraic data types: tagged unions that may be generic and recursive."""

from collections.abc import Iterable, Sequence, Set
from typing import ClassVar, NamedTuple, Self, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    FusedLoc,
    LocationAttr,
    NoneAttr,
    StringAttr,
    UnitAttr,
)
from xdsl.dialects.utils import AbstractYieldOperation
from xdsl.ir import Attribute, Block, Dialect, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    lazy_traits_def,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import (
    EffectInstance,
    HasParent,
    IsTerminator,
    Pure,
    RecursiveMemoryEffect,
    SymbolOpInterface,
)
from xdsl.utils.exceptions import VerifyException

from . import formats
from .agg import DeclarationOp, FieldAttr, NamedType, verify_distinct
from .patterns import Pattern, PatternParser, PatternPrinter, PatternsAttr, binders

CLOSURE = "fn.closure"
"""Marks an `adt.data` that stands for closures, whose captures no derived type shows."""


@irdl_attr_definition
class DataType(NamedType):
    """A type declared by `adt.data`.

    Example:
        !adt.data<@List, f64>
    """

    name = "adt.data"


@irdl_attr_definition
class ConstructorAttr(formats.BareSyntax):
    """One way to build a value of a data type.

    Example:
        #adt.constructor<Taut(stretch: f64, nodiff stiffness: f64)>
    """

    name = "adt.constructor"

    label: StringAttr
    fields: ArrayAttr[FieldAttr]

    def __init__(self, label: str, fields: Iterable[FieldAttr] = ()) -> None:
        super().__init__(StringAttr(label), ArrayAttr(fields))

    @property
    def types(self) -> list[Attribute]:
        return [field.type for field in self.fields]

    @classmethod
    def parse_bare(cls, parser: AttrParser) -> "ConstructorAttr":
        label = parser.parse_identifier_or_str_literal(" as a constructor name")
        fields = parser.parse_optional_comma_separated_list(
            parser.Delimiter.PAREN, lambda: FieldAttr.parse_bare(parser)
        )
        return cls(label, fields or ())

    def print_bare(self, printer: Printer) -> None:
        printer.print_identifier_or_string_literal(self.label)
        if self.fields:
            with printer.in_parens():
                printer.print_list(self.fields, lambda field: field.print_bare(printer))


@irdl_op_definition
class DataOp(DeclarationOp):
    """Declares a data type, with any type parameters. Fields may be named and `nodiff`.

    Example:
        adt.data @List<a> { Nil, Cons(!fn.var<a>, !adt.data<@List, !fn.var<a>>) }
    """

    name = "adt.data"

    constructors = prop_def(ArrayAttr[ConstructorAttr])

    MEMBERS: ClassVar[str] = "constructors"
    MEMBER: ClassVar[type[formats.BareSyntax]] = ConstructorAttr

    traits = traits_def(SymbolOpInterface())

    def __init__(
        self,
        name: str,
        constructors: Iterable[ConstructorAttr],
        type_parameters: Iterable[str] = (),
    ) -> None:
        super().__init__(
            properties={
                "sym_name": StringAttr(name),
                "type_parameters": ArrayAttr(map(StringAttr, type_parameters)),
                "constructors": ArrayAttr(constructors),
            }
        )

    def verify_(self) -> None:
        verify_distinct("type parameter", (name.data for name in self.type_parameters))
        verify_distinct("constructor", (each.label.data for each in self.constructors))
        for constructor in self.constructors:
            verify_distinct("field", (field.label.data for field in constructor.fields))


@irdl_op_definition
class MakeOp(IRDLOperation):
    """Applies a constructor, which is looked up in the result's type.

    Example:
        %xs = adt.make Cons(%x, %rest) : (f64, !Floats) -> !Floats
    """

    name = "adt.make"

    fields = var_operand_def()
    constructor = prop_def(StringAttr)
    result = result_def()

    traits = traits_def(Pure())

    def __init__(self, constructor: str, fields: Sequence[SSAValue], type: Attribute) -> None:
        super().__init__(
            operands=[fields],
            properties={"constructor": StringAttr(constructor)},
            result_types=[type],
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_identifier_or_str_literal(" as a constructor name")
        unresolved = parser.parse_op_args_list()
        attributes = parser.parse_optional_attr_dict()
        operands, results = formats.parse_signature(parser, unresolved)
        return cls.create(
            operands=operands,
            result_types=results,
            properties={"constructor": StringAttr(name)},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_identifier_or_string_literal(self.constructor)
        printer.print_operands(self.fields)
        formats.print_signature(printer, self)


class Arm(NamedTuple):
    """A case of a match. The guard and the body each take the binders as arguments."""

    patterns: tuple[Pattern, ...]
    body: Region
    guard: Region | None = None


class _MatchEffects(RecursiveMemoryEffect):
    @classmethod
    def get_effects(cls, op: Operation) -> Set[EffectInstance] | None:
        """A partial match may stop the program, so it stays even if nothing uses it."""
        return None if "partial" in op.properties else super().get_effects(op)


@irdl_op_definition
class MatchOp(IRDLOperation):
    """Runs the first arm whose patterns match the scrutinees and whose guard yields true.

    A match must cover every value unless it is `partial`; a miss is then an error at run time.
    An arm with a guard counts as covering nothing.

    Example:
        %r = adt.match %xs, %n : !Floats, i64 -> f64 {
          case Cons(%x: f64, _), 0 | 1 if {
            %positive = arith.cmpf ogt, %x, %zero : f64
            adt.yield %positive : i1
          } { adt.yield %x : f64 }
          case _, _ { adt.yield %zero : f64 }
        }
    """

    name = "adt.match"

    scrutinees = var_operand_def()
    patterns = prop_def(ArrayAttr[PatternsAttr])
    partial = opt_prop_def(UnitAttr)
    outputs = var_result_def()
    guards_and_bodies = var_region_def()
    """Two regions per arm; the first is empty where there is no guard."""

    traits = traits_def(_MatchEffects())

    def __init__(
        self,
        scrutinees: Sequence[SSAValue],
        arms: Sequence[Arm],
        result_types: Sequence[Attribute],
        partial: bool = False,
    ) -> None:
        super().__init__(
            operands=[scrutinees],
            properties={
                "patterns": ArrayAttr(PatternsAttr(arm.patterns) for arm in arms),
                "partial": UnitAttr() if partial else None,
            },
            result_types=[result_types],
            regions=[[region for arm in arms for region in (arm.guard or Region(), arm.body)]],
        )

    @property
    def arms(self) -> list[Arm]:
        guards, bodies = self.regions[::2], self.regions[1::2]
        return [
            Arm(row.data, body, guard if guard.first_block else None)
            for row, guard, body in zip(self.patterns, guards, bodies, strict=True)
        ]

    @property
    def own_location(self) -> LocationAttr:
        return self._location_part(0)

    def arm_location(self, position: int) -> LocationAttr:
        """Where an arm's `case` stands."""
        return self._location_part(position + 1)

    def _location_part(self, position: int) -> LocationAttr:
        """A match's location fuses its own with those of its arms."""
        if isinstance(self.location, FusedLoc):
            parts = cast(ArrayAttr[LocationAttr], self.location.locations).data
            if len(parts) == len(self.patterns) + 1:
                return parts[position]
        return self.location

    def locate(self, whole: LocationAttr, arms: Sequence[LocationAttr]) -> None:
        self.location = FusedLoc(ArrayAttr([whole, *arms]), NoneAttr())

    def verify_(self) -> None:
        if len(self.regions) != 2 * len(self.patterns):
            raise VerifyException("expected a guard region and a body region for each arm")
        for number, arm in enumerate(self.arms, 1):
            if len(arm.patterns) != len(self.scrutinees):
                raise VerifyException(
                    f"arm {number} needs {len(self.scrutinees)} patterns, one per scrutinee, "
                    f"found {len(arm.patterns)}"
                )
            body = _yielding_block(arm.body, f"arm {number}")
            bound = {position for pattern in arm.patterns for position in binders(pattern)}
            if bound != set(range(len(body.args))):
                raise VerifyException(f"arm {number} must have one block argument per binder")
            if arm.guard is not None:
                guard = _yielding_block(arm.guard, f"the guard of arm {number}")
                if guard.arg_types != body.arg_types:
                    raise VerifyException(f"the guard of arm {number} must take the arm's binders")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        partial = parser.parse_optional_keyword("partial") is not None
        unresolved = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, parser.parse_unresolved_operand
        )
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        scrutinees = parser.resolve_operands(unresolved, types, start)
        results = formats.parse_result_types(parser)
        arms: list[Arm] = []
        offsets: list[int] = []
        parser.parse_punctuation("{")
        while not parser.parse_optional_punctuation("}"):
            offsets.append(parser.pos)
            parser.parse_keyword("case", " or '}' in a match")
            arms.append(_parse_arm(parser))
        op = cls(scrutinees, arms, results, partial)
        op.attributes = attributes
        if isinstance(parser, formats.LocatingParser):
            op.locate(parser.operation_location(), [parser.location_at(at) for at in offsets])
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" partial " if self.partial is not None else " ")
        printer.print_list(self.scrutinees, printer.print_operand)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_list(self.operand_types, printer.print_attribute)
        formats.print_result_types(printer, self.result_types)
        with printer.delimited(" {", "\n}"), printer.indented():
            for arm in self.arms:
                _print_arm(printer, arm)


def _parse_arm(parser: Parser) -> Arm:
    arguments: list[Parser.Argument] = []

    def parse_optional_binder() -> int | None:
        argument = parser.parse_optional_argument()
        if argument is None:
            return None
        argument.location = parser.parse_optional_location()
        for position, earlier in enumerate(arguments):
            if earlier.name.text == argument.name.text:
                if earlier.type != argument.type:
                    message = f"{earlier.name.text} is bound as {earlier.type} and {argument.type}"
                    parser.raise_error(message, argument.name)
                return position
        arguments.append(argument)
        return len(arguments) - 1

    patterns = PatternParser(parser, parse_optional_binder).parse_row()
    guard = parser.parse_region(arguments) if parser.parse_optional_keyword("if") else None
    return Arm(patterns, parser.parse_region(arguments), guard)


def _print_arm(printer: Printer, arm: Arm) -> None:
    arguments = arm.body.block.args
    patterns = PatternPrinter(printer, lambda at: printer.print_block_argument(arguments[at]))
    printer.print_string("\ncase ")
    printer.print_list(arm.patterns, patterns.print)
    if arm.guard is not None:
        # The guard's arguments go by the names just printed for the body's.
        for alias, argument in zip(arm.guard.block.args, arguments, strict=True):
            printer._ssa_values[alias] = printer._ssa_values[argument]
        printer.print_string(" if")
        formats.print_body(printer, arm.guard)
    formats.print_body(printer, arm.body)


def _yielding_block(region: Region, what: str) -> Block:
    if len(region.blocks) != 1 or not isinstance(region.block.last_op, YieldOp):
        raise VerifyException(f"{what} must be one block that ends in adt.yield")
    return region.block


@irdl_op_definition
class SwitchOp(IRDLOperation):
    """Tests one value's tag once, and runs that constructor's case with its fields.

    This is what `adt.match` lowers to. `default` serves the constructors that have no case.

    Example:
        %r = adt.switch %xs : !Floats -> f64 {
          case Cons(%x: f64, %rest: !Floats) { adt.yield %x : f64 }
          default { adt.yield %zero : f64 }
        }
    """

    name = "adt.switch"

    scrutinee = operand_def()
    constructors = prop_def(ArrayAttr[StringAttr])
    outputs = var_result_def()
    bodies = var_region_def()
    """One region per listed constructor, then the default's if there is one."""

    traits = traits_def(RecursiveMemoryEffect())

    def __init__(
        self,
        scrutinee: SSAValue,
        cases: Sequence[tuple[str, Region]],
        default: Region | None,
        result_types: Sequence[Attribute],
    ) -> None:
        super().__init__(
            operands=[scrutinee],
            properties={"constructors": ArrayAttr(StringAttr(name) for name, _ in cases)},
            result_types=[result_types],
            regions=[[*(body for _, body in cases), *([] if default is None else [default])]],
        )

    @property
    def cases(self) -> list[tuple[str, Region]]:
        names = (name.data for name in self.constructors)
        return list(zip(names, self.regions, strict=False))

    @property
    def default(self) -> Region | None:
        return self.regions[-1] if len(self.regions) > len(self.constructors) else None

    def verify_(self) -> None:
        if len(self.regions) - len(self.constructors) not in (0, 1):
            raise VerifyException("expected a region for each case, and at most one default")
        verify_distinct("case", (name.data for name in self.constructors))
        for name, body in self.cases:
            _yielding_block(body, f"case {name}")
        if self.default is not None and _yielding_block(self.default, "the default").args:
            raise VerifyException("the default takes no arguments")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        unresolved = parser.parse_unresolved_operand()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        scrutinee = parser.resolve_operand(unresolved, parser.parse_type())
        results = formats.parse_result_types(parser)
        cases: list[tuple[str, Region]] = []
        with parser.in_braces():
            while parser.parse_optional_keyword("case"):
                name = parser.parse_identifier_or_str_literal(" as a constructor name")
                cases.append((name, parser.parse_region(formats.parse_arguments(parser))))
            default = parser.parse_region([]) if parser.parse_optional_keyword("default") else None
        op = cls(scrutinee, cases, default, results)
        op.attributes = attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.scrutinee)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.scrutinee.type)
        formats.print_result_types(printer, self.result_types)
        with printer.delimited(" {", "\n}"), printer.indented():
            for name, body in self.cases:
                printer.print_string("\ncase ")
                printer.print_identifier_or_string_literal(name)
                if body.block.args:
                    formats.print_arguments(printer, body.block)
                formats.print_body(printer, body)
            if self.default is not None:
                printer.print_string("\ndefault")
                formats.print_body(printer, self.default)


@irdl_op_definition
class YieldOp(AbstractYieldOperation[Attribute]):
    """Ends an arm with the match's results, or a guard with its verdict.

    Example:
        adt.yield %x : f64
    """

    name = "adt.yield"

    traits = lazy_traits_def(lambda: (IsTerminator(), Pure(), HasParent(MatchOp, SwitchOp)))


Adt = Dialect(
    "adt",
    [DataOp, MakeOp, MatchOp, SwitchOp, YieldOp],
    [DataType, ConstructorAttr, PatternsAttr],
)
