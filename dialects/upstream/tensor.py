"""`tensor.generate` and `tensor.rank`, and a reshape that may have dynamic sizes."""

from collections.abc import Sequence

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, TensorType
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException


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
        shape, element = self.result.type.get_shape(), self.result.type.element_type
        if len(self.dynamic_sizes) != shape.count(DYNAMIC_INDEX):
            raise VerifyException(f"expected one operand per '?' in {self.result.type}")
        if self.body.block.arg_types != (IndexType(),) * len(shape):
            raise VerifyException("the body must take one index per dimension")
        end = self.body.block.last_op
        if not isinstance(end, tensor.YieldOp) or end.operand_types != (element,):
            raise VerifyException(f"the body must end in a tensor.yield of one {element}")


@irdl_op_definition
class RankOp(IRDLOperation):
    name = "tensor.rank"

    tensor = operand_def(TensorType[Attribute])
    result = result_def(IndexType)

    traits = traits_def(Pure())

    assembly_format = "$tensor attr-dict `:` type($tensor)"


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


OPERATIONS: list[type[Operation]] = [GenerateOp, RankOp, ReshapeOp]
