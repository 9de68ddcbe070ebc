"""The ops on tensors that torch-mlir emits where `linalg` has none."""

from collections.abc import Sequence

from xdsl.dialects.builtin import (
    I64,
    AnyFloat,
    BoolAttr,
    DenseArrayBase,
    IntegerAttr,
    IntegerType,
    TensorType,
    i1,
    i64,
)
from xdsl.ir import Operation
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import IsTerminator, Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from .linalg.base import element_types, shape_of
from .syntax import verify_axis, verify_body

_OPERANDS = (
    "(`ins` `(` $inputs^ `:` type($inputs) `)`)? `outs` `(` $outputs `:` type($outputs) `)` "
)
_RESULTS = "`->` type($res)"


@irdl_op_definition
class YieldOp(IRDLOperation):
    name = "tm_tensor.yield"

    values = var_operand_def()

    traits = traits_def(IsTerminator(), Pure())

    assembly_format = "attr-dict ($values^ `:` type($values))?"


class _DestinationStyle(IRDLOperation):
    """An op with a result of the same type for each output."""

    inputs = var_operand_def(TensorType)
    outputs = var_operand_def(TensorType)
    res = var_result_def(TensorType)

    irdl_options = (AttrSizedOperandSegments(as_property=True), ParsePropInAttrDict())

    traits = traits_def(RecursiveMemoryEffect())

    def verify_counts(self, inputs: int, outputs: int) -> None:
        if (len(self.inputs), len(self.outputs)) != (inputs, outputs):
            raise VerifyException(f"expected {inputs} in 'ins' and {outputs} in 'outs'")
        if tuple(self.result_types) != tuple(self.outputs.types):
            raise VerifyException("expected a result of the same type for each tensor in 'outs'")


@irdl_op_definition
class ScanOp(_DestinationStyle):
    """The running totals along a dimension, and the last of them.

    An exclusive scan starts from the second output, and an inclusive one from the first element.
    """

    name = "tm_tensor.scan"

    dimension = prop_def(IntegerAttr[I64])
    inclusive = prop_def(BoolAttr)
    body = region_def("single_block")

    assembly_format = (
        "`dimension` `(` $dimension `)` `inclusive` `(` $inclusive `)` attr-dict "
        f"{_OPERANDS} $body {_RESULTS}"
    )

    def verify_(self) -> None:
        self.verify_counts(1, 2)
        verify_axis(self.dimension.value.data, self.operands[:2])
        if len(shape_of(self.outputs[1])) != len(shape_of(self.inputs[0])) - 1:
            raise VerifyException("expected totals that lack one dimension of the input")
        element, *others = element_types(self.operands)
        if others != [element] * 2:
            raise VerifyException("expected one type for all elements")
        verify_body(self.body, [element] * 2, YieldOp, [element])


@irdl_op_definition
class ScatterOp(_DestinationStyle):
    """Combines each row of the updates into the output, at the place that a row of indices gives.

    The body takes an update and then the element that it replaces.
    """

    name = "tm_tensor.scatter"

    dimension_map = opt_prop_def(DenseArrayBase.constr(i64))
    unique_indices = prop_def(BoolAttr)
    body = region_def("single_block")

    assembly_format = (
        f"attr-dict `unique_indices` `(` $unique_indices `)` {_OPERANDS} $body {_RESULTS}"
    )

    @property
    def indexed_axes(self) -> Sequence[int]:
        """The axis of the output that each column of the indices is for."""
        if self.dimension_map is None:
            return range(shape_of(self.inputs[1])[1])
        return self.dimension_map.get_values()

    def verify_(self) -> None:
        self.verify_counts(2, 1)
        updates, indices, output = map(shape_of, self.operands)
        update, index, element = element_types(self.operands)
        if len(indices) != 2 or not isinstance(index, IntegerType):
            raise VerifyException("expected a matrix of integers as the indices")
        axes = self.indexed_axes
        if not len(set(axes) & set(range(len(output)))) == len(axes) == indices[1]:
            raise VerifyException("expected a distinct dimension for each column of the indices")
        if not 1 <= len(updates) <= len(output) + 1 or update != element:
            raise VerifyException("expected updates whose rows are slices of the output")
        verify_body(self.body, [element] * 2, YieldOp, [element])


@irdl_op_definition
class SortOp(_DestinationStyle):
    """Sorts tensors of one shape together along a dimension.

    The body takes two elements of each tensor, and says whether they may stay in that order.
    """

    name = "tm_tensor.sort"

    dimension = prop_def(IntegerAttr[I64])
    body = region_def("single_block")

    assembly_format = f"attr-dict `dimension` `(` $dimension `)` {_OPERANDS} $body {_RESULTS}"

    def verify_(self) -> None:
        self.verify_counts(0, max(len(self.outputs), 1))
        verify_axis(self.dimension.value.data, self.outputs)
        pairs = [element for element in element_types(self.outputs) for _ in range(2)]
        verify_body(self.body, pairs, YieldOp, [i1])


@irdl_op_definition
class AttentionOp(_DestinationStyle):
    """`softmax(queries @ keys.T / sqrt(depth) + mask) @ values`, for each matrix of a batch.

    The mask may be left out. One of `i1` is true where a query may attend to a key.
    """

    name = "tm_tensor.attention"

    assembly_format = f"attr-dict {_OPERANDS} {_RESULTS}"

    def verify_(self) -> None:
        self.verify_counts(4 if len(self.inputs) > 3 else 3, 1)
        verify_axis(1, self.operands)
        *elements, output = element_types(self.operands)
        fits = elements[:3] == [output] * 3 and set(elements[3:]) <= {output, i1}
        if not (fits and isinstance(output, AnyFloat)):
            raise VerifyException("expected one type of float for all elements")


OPERATIONS: list[type[Operation]] = [YieldOp, ScanOp, ScatterOp, SortOp, AttentionOp]
