"""The pointer types, the type of lanes, and the layouts of the objects behind them."""

from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.builtin import (
    AnyFloat,
    IndexType,
    UnitAttr,
)
from xdsl.ir import Attribute, Data, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import (
    irdl_attr_definition,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer


@irdl_attr_definition
class RefType(ParametrizedAttribute, TypeAttribute):
    """A counted pointer to an object, or null."""

    name = "core.ref"


@irdl_attr_definition
class TapeType(ParametrizedAttribute, TypeAttribute):
    """A counted pointer to a stack, on which a forward sweep leaves values for a reverse sweep."""

    name = "core.tape"


LANES = 8
"""How many iterations a batched loop runs at once."""


@irdl_attr_definition
class LanesType(ParametrizedAttribute, TypeAttribute):
    """A number for each of the eight iterations that a batched loop runs at once.

    Example:
        !core.lanes<f64>
    """

    name = "core.lanes"

    element_type: Attribute


def lane_type(type: Attribute) -> Attribute:
    """The type of one lane. Any other word is the same in all lanes."""
    return type.element_type if isinstance(type, LanesType) else type


ref = RefType()
tape = TapeType()
index = IndexType()


def is_float(type: Attribute) -> bool:
    return isinstance(type, AnyFloat)


def is_pointer(type: Attribute) -> bool:
    return isinstance(type, RefType | TapeType)


class Role(StrEnum):
    """What a derivative makes of a slot."""

    VALUE = "value"
    """A float, or a ref that leads to floats. The twin has its derivative."""
    HIDDEN = "hidden"
    """As a value, but no derived type shows it: a closure's capture, or `nodiff` memory."""
    SHAPE = "shape"
    """A size or tag of something differentiable. The twin has a copy."""
    CONSTANT = "const"
    """The twin has no such slot, so storing here stops a derivative."""


class Slot(NamedTuple):
    type: Attribute
    role: Role = Role.VALUE

    @property
    def differentiable(self) -> bool:
        return self.role in (Role.VALUE, Role.HIDDEN)

    @property
    def takes_lanes(self) -> bool:
        """Whether it is a number that may differ between lanes, as a size or a tag may not."""
        return self.role != Role.SHAPE and not is_pointer(self.type)


@irdl_attr_definition
class Layout(Data[tuple[Slot, ...]]):
    """The slots of each element of an object. A slot with no role written is a `value`.

    Example:
        #core.layout<f64, ref, shape index, const i64>
    """

    name = "core.layout"

    @classmethod
    def of(cls, slots: Iterable[Slot]) -> "Layout":
        return cls(tuple(slots))

    @classmethod
    def scalar(cls, type: Attribute) -> "Layout":
        """The layout of an array of numbers."""
        return cls.of([Slot(type, Role.VALUE if is_float(type) else Role.CONSTANT)])

    @property
    def has_only_floats(self) -> bool:
        """Whether it has slots, each a differentiable float, so that it is its own twin."""
        return bool(self.data) and all(is_float(s.type) and s.differentiable for s in self.data)

    @cached_property
    def twin(self) -> "Layout":
        return Layout.of(slot for slot in self.data if slot.role != Role.CONSTANT)

    @cached_property
    def in_lanes(self) -> "Layout":
        """The layout of an object that stands for one object per lane."""
        return Layout.of(
            Slot(LanesType(lane_type(slot.type)), slot.role) if slot.takes_lanes else slot
            for slot in self.data
        )

    def twin_slot(self, slot: int) -> int:
        """Where the twin keeps `slot`, which must not be constant."""
        return sum(each.role != Role.CONSTANT for each in self.data[:slot])

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Slot, ...]:
        def parse_slot() -> Slot:
            role = Role(parser.parse_optional_keyword_in([*Role]) or Role.VALUE)
            return Slot(ref if parser.parse_optional_keyword("ref") else parser.parse_type(), role)

        return tuple(parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parse_slot))

    def print_parameter(self, printer: Printer) -> None:
        def print_slot(slot: Slot) -> None:
            role = "" if slot.role == Role.VALUE else f"{slot.role} "
            printer.print_string(role + ("ref" if slot.type == ref else str(slot.type)))

        with printer.in_angle_brackets():
            printer.print_list(self.data, print_slot)


def flag(value: bool) -> UnitAttr | None:
    return UnitAttr() if value else None
