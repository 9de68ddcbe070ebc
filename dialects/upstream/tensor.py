"""The `tensor` ops that xDSL lacks, and those that it reads or verifies too strictly."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IndexType, TensorType, i64
from xdsl.dialects.utils import DynamicIndexList, verify_dynamic_index_list
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.traits import Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from .syntax import parse_mixed_indices


class EmptyOp(tensor.EmptyOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        """xDSL refuses attributes here, and would not print them."""
        sizes = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parser.parse_operand(IndexType())
        )
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls(sizes, parser.parse_type())


@irdl_op_definition
class GenerateOp(IRDLOperation):
    """A tensor whose body gives the element at each index.

    Example:
        %squares = tensor.generate %n {
        ^bb0(%i: index):
          %square = arith.muli %i, %i : index
          tensor.yield %square : index
        } : tensor<?xindex>
    """

    name = "tensor.generate"

    dynamic_sizes = var_operand_def(IndexType)
    body = region_def("single_block")
    result = result_def(TensorType[Attribute])

    traits = traits_def(RecursiveMemoryEffect())

    assembly_format = "$dynamic_sizes $body attr-dict `:` type($result)"

    def __init__(self, dynamic_sizes: Sequence[SSAValue], body: Region, type: Attribute) -> None:
        super().__init__(operands=[dynamic_sizes], regions=[body], result_types=[type])

    def verify_(self) -> None:
        if len(self.dynamic_sizes) != self.result.type.get_shape().count(DYNAMIC_INDEX):
            raise VerifyException(f"expected one operand per '?' in {self.result.type}")
        _verify_body(self.body, self.result.type)


def _verify_body(body: Region, type: TensorType) -> None:
    if body.block.arg_types != (IndexType(),) * type.get_num_dims():
        raise VerifyException("the body must take one index per dimension")
    end = body.block.last_op
    if not isinstance(end, tensor.YieldOp) or end.operand_types != (type.element_type,):
        raise VerifyException(f"the body must end in a tensor.yield of one {type.element_type}")


@irdl_op_definition
class RankOp(IRDLOperation):
    name = "tensor.rank"

    tensor = operand_def(TensorType[Attribute])
    result = result_def(IndexType)

    traits = traits_def(Pure())

    assembly_format = "$tensor attr-dict `:` type($tensor)"


@irdl_op_definition
class ParallelInsertSliceOp(IRDLOperation):
    """Says which slice of a shared output an iteration of `scf.forall` writes."""

    name = "tensor.parallel_insert_slice"

    source = operand_def(TensorType[Attribute])
    dest = operand_def(TensorType[Attribute])
    offsets = var_operand_def(IndexType)
    sizes = var_operand_def(IndexType)
    strides = var_operand_def(IndexType)
    static_offsets = prop_def(DenseArrayBase.constr(i64))
    static_sizes = prop_def(DenseArrayBase.constr(i64))
    static_strides = prop_def(DenseArrayBase.constr(i64))

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    assembly_format = tensor.InsertSliceOp.assembly_format
    custom_directives = (DynamicIndexList,)

    def verify_(self) -> None:
        if (parent := self.parent_op()) is None or parent.name != "scf.forall.in_parallel":
            raise VerifyException("expected to be in an scf.forall.in_parallel")
        source, dest = self.source.type, self.dest.type
        assert isinstance(source, TensorType) and isinstance(dest, TensorType)
        if source.element_type != dest.element_type:
            raise VerifyException("an insertion cannot change the type of the elements")
        for static, dynamic in (
            (self.static_offsets, self.offsets),
            (self.static_sizes, self.sizes),
            (self.static_strides, self.strides),
        ):
            if len(static) != dest.get_num_dims():
                raise VerifyException(f"expected {dest.get_num_dims()} offsets, sizes and strides")
            verify_dynamic_index_list(static.get_values(), dynamic, DYNAMIC_INDEX)


class ReshapeOp(tensor.ReshapeOp):
    def verify_(self) -> None:
        # xDSL's verifier multiplies dynamic sizes as if they were numbers.
        self.get_irdl_definition().verify(self)
        source, shape = self.source.type, self.shape.type
        assert isinstance(source, TensorType) and isinstance(shape, TensorType)
        if source.element_type != self.result.type.element_type:
            raise VerifyException("a reshape cannot change the type of the elements")
        if shape.get_shape() != (self.result.type.get_num_dims(),):
            raise VerifyException("the shape must have one element per dimension of the result")


class ExpandShapeOp(tensor.ExpandShapeOp):
    """A static result may leave out `output_shape`, as it did before MLIR 19."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source, groups = parser.parse_unresolved_operand(), parser.parse_attribute()
        start, shape = parser.pos, None
        if parser.parse_optional_keyword("output_shape"):
            shape = parse_mixed_indices(parser, parser.Delimiter.SQUARE)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operand = parser.resolve_operand(source, parser.parse_type())
        parser.parse_keyword("into")
        type = parser.parse_type()
        if shape is None:
            if not (isinstance(type, TensorType) and type.has_static_shape()):
                parser.raise_error("expected 'output_shape'", start)
            shape = [], DenseArrayBase.from_list(i64, type.get_shape())
        return cls.create(
            operands=[operand, *shape[0]],
            result_types=[type],
            properties={"reassociation": groups, "static_output_shape": shape[1]},
            attributes=attributes,
        )

    def verify_(self) -> None:
        # xDSL's verifier refuses to expand a tensor of rank 0, which has no groups.
        if self.reassociation:
            super().verify_()
        else:
            self.get_irdl_definition().verify(self)


class PadOp(tensor.PadOp):
    def verify_(self) -> None:
        # xDSL's verifier refuses a result whose sizes are more static than its operands'.
        self.get_irdl_definition().verify(self)
        source = self.source.type
        assert isinstance(source, TensorType)
        if source.element_type != self.result.type.element_type:
            raise VerifyException("padding cannot change the type of the elements")
        for static, dynamic in ((self.static_low, self.low), (self.static_high, self.high)):
            if len(static) != source.get_num_dims():
                raise VerifyException("expected a low and a high padding per dimension")
            verify_dynamic_index_list(static.get_values(), dynamic, DYNAMIC_INDEX)
        _verify_body(self.region, self.result.type)


OPERATIONS: list[type[Operation]] = [
    EmptyOp,
    GenerateOp,
    RankOp,
    ParallelInsertSliceOp,
    ReshapeOp,
    ExpandShapeOp,
    PadOp,
]
