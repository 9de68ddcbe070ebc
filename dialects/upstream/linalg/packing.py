"""`linalg.pack` and `linalg.unpack`, which move a tensor into and out of a tiled layout."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Self

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IndexType, TensorType, i64
from xdsl.dialects.utils import print_dynamic_index_list, verify_dynamic_index_list
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    Operand,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ..syntax import parse_mixed_indices
from .base import element_types, shape_of


class TilingOp(IRDLOperation):
    """The tiled tensor is indexed by a tile's place, and then by a place within that tile."""

    result = result_def(TensorType)

    outer_dims_perm = opt_prop_def(DenseArrayBase.constr(i64))
    inner_dims_pos = prop_def(DenseArrayBase.constr(i64))
    static_inner_tiles = prop_def(DenseArrayBase.constr(i64))

    traits = traits_def(Pure())

    PACKS: ClassVar[bool]

    if TYPE_CHECKING:  # xDSL would put operands that are declared here after a subclass's own.
        source: Operand
        dest: Operand

    @property
    def tiled_axes(self) -> Sequence[int]:
        return self.inner_dims_pos.get_values()

    @property
    def outer_axes(self) -> Sequence[int]:
        """The axis of the plain tensor that each outer axis of the tiled one runs along."""
        if self.outer_dims_perm:
            return self.outer_dims_perm.get_values()
        return range(len(shape_of(self.source if self.PACKS else self.dest)))

    @property
    def dynamic_tiles(self) -> Sequence[SSAValue]:
        return self.operands[2 + (self.padding is not None) :]

    @property
    def padding(self) -> SSAValue | None:
        return None

    def verify_(self) -> None:
        plain, tiled = (self.source, self.dest) if self.PACKS else (self.dest, self.source)
        axes, tiles = range(len(shape_of(plain))), self.static_inner_tiles.get_values()
        verify_dynamic_index_list(tiles, self.dynamic_tiles, DYNAMIC_INDEX)
        if sorted(self.outer_axes) != list(axes):
            raise VerifyException(f"'outer_dims_perm' must permute {len(axes)} dimensions")
        if not len(set(self.tiled_axes) & set(axes)) == len(self.tiled_axes) == len(tiles):
            raise VerifyException(f"expected a distinct dimension below {len(axes)} for each tile")
        if any(tile < 1 and tile != DYNAMIC_INDEX for tile in tiles):
            raise VerifyException("the size of a tile must be positive")
        if len(shape_of(tiled)) != len(axes) + len(tiles):
            raise VerifyException(f"expected rank {len(axes) + len(tiles)}, found {tiled.type}")
        if len(set(element_types([plain, tiled, self.padding or plain]))) != 1:
            raise VerifyException("expected one type for all elements and any padding")
        if self.result.type != self.dest.type:
            raise VerifyException("expected a result of the type of the destination")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_list() -> Attribute:
            parser.parse_punctuation("=")
            items = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
            return DenseArrayBase.from_list(i64, items)

        source, padding = parser.parse_unresolved_operand(), None
        if cls.PACKS and parser.parse_optional_keyword("padding_value"):
            with parser.in_parens():
                value = parser.parse_unresolved_operand()
                parser.parse_punctuation(":")
                padding = parser.resolve_operand(value, parser.parse_type())
        properties: dict[str, Attribute] = {}
        if parser.parse_optional_keyword("outer_dims_perm"):
            properties["outer_dims_perm"] = parse_list()
        parser.parse_keyword("inner_dims_pos")
        properties["inner_dims_pos"] = parse_list()
        parser.parse_keyword("inner_tiles")
        parser.parse_punctuation("=")
        tiles, properties["static_inner_tiles"] = parse_mixed_indices(
            parser, parser.Delimiter.SQUARE
        )
        parser.parse_keyword("into")
        dest, attributes = parser.parse_unresolved_operand(), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        tensors = [parser.resolve_operand(source, parser.parse_type())]
        parser.parse_punctuation("->")
        tensors.append(parser.resolve_operand(dest, parser.parse_type()))
        return cls.build(
            operands=[*tensors, padding, tiles] if cls.PACKS else [*tensors, tiles],
            result_types=[tensors[1].type],
            properties=properties,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.source)
        if self.padding is not None:
            with printer.delimited(" padding_value(", f" : {self.padding.type})"):
                printer.print_operand(self.padding)
        if self.outer_dims_perm:
            printer.print_string(f" outer_dims_perm = {list(self.outer_axes)}")
        printer.print_string(f" inner_dims_pos = {list(self.tiled_axes)} inner_tiles = ")
        tiles = self.static_inner_tiles.get_values()
        print_dynamic_index_list(printer, DYNAMIC_INDEX, self.dynamic_tiles, tiles)
        printer.print_string(" into ")
        printer.print_operand(self.dest)
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" : {self.source.type} -> {self.dest.type}")


@irdl_op_definition
class PackOp(TilingOp):
    """Cuts a tensor into tiles. Without a padding value, the tiles must fit exactly.

    Example:
        %tiles = linalg.pack %v padding_value(%zero : f64) inner_dims_pos = [0] inner_tiles = [4]
            into %empty : tensor<7xf64> -> tensor<2x4xf64>
    """

    name = "linalg.pack"

    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    padding_value = opt_operand_def()
    inner_tiles = var_operand_def(IndexType)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    PACKS: ClassVar[bool] = True

    @property
    def padding(self) -> SSAValue | None:
        return self.padding_value


@irdl_op_definition
class UnpackOp(TilingOp):
    """Joins tiles into a tensor of the destination's shape, which leaves out any padding."""

    name = "linalg.unpack"

    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    inner_tiles = var_operand_def(IndexType)

    PACKS: ClassVar[bool] = False
