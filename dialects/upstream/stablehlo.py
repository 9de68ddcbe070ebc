"""The StableHLO ops that have no counterpart in upstream's dialects, in generic form.

Reading a file turns all the others into `linalg`, `tensor` and `scf`; see `text/stablehlo`.
The regions here take and give tensors of rank 0.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    AnyFloat,
    BoolAttr,
    DictionaryAttr,
    IntegerAttr,
    IntegerType,
    StringAttr,
    TensorType,
    i1,
    i32,
)
from xdsl.ir import Attribute, Data, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from .linalg.base import element_types, shape_of
from .syntax import verify_axis, verify_body


def _scalars(values: Sequence[SSAValue]) -> list[Attribute]:
    return [TensorType(element, []) for element in element_types(values)]


@irdl_op_definition
class ReturnOp(IRDLOperation):
    name = "stablehlo.return"

    values = var_operand_def()

    traits = traits_def(IsTerminator(), Pure())


@irdl_op_definition
class SortOp(IRDLOperation):
    """Sorts tensors of one shape together along a dimension. The sort is always stable.

    The comparator takes two elements of each tensor, and says whether the first is the less.
    """

    name = "stablehlo.sort"

    inputs = var_operand_def(TensorType)
    dimension = opt_prop_def(IntegerAttr[I64])
    is_stable = opt_prop_def(BoolAttr)
    res = var_result_def(TensorType)
    comparator = region_def("single_block")

    traits = traits_def(RecursiveMemoryEffect())

    @property
    def axis(self) -> int:
        axis = -1 if self.dimension is None else self.dimension.value.data
        return axis + len(shape_of(self.inputs[0])) * (axis < 0)

    def verify_(self) -> None:
        verify_axis(self.axis, self.inputs)
        if tuple(self.result_types) != tuple(self.operand_types):
            raise VerifyException("expected a result of the same type for each operand")
        pairs = [type for type in _scalars(self.inputs) for _ in range(2)]
        verify_body(self.comparator, pairs, ReturnOp, [TensorType(i1, [])])


class ScatterDimensions(NamedTuple):
    """As the StableHLO specification defines them."""

    update_window_dims: tuple[int, ...] = ()
    inserted_window_dims: tuple[int, ...] = ()
    input_batching_dims: tuple[int, ...] = ()
    scatter_indices_batching_dims: tuple[int, ...] = ()
    scatter_dims_to_operand_dims: tuple[int, ...] = ()
    index_vector_dim: int = 0


@irdl_attr_definition
class ScatterDimensionsAttr(Data[ScatterDimensions]):
    name = "stablehlo.scatter"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> ScatterDimensions:
        dimensions = ScatterDimensions()

        def parse_field() -> None:
            nonlocal dimensions
            key = parser.parse_keyword_in(dimensions._fields)
            parser.parse_punctuation("=")
            if key == "index_vector_dim":
                value = parser.parse_integer()
            else:
                square = parser.Delimiter.SQUARE
                value = tuple(parser.parse_comma_separated_list(square, parser.parse_integer))
            dimensions = dimensions._replace(**{key: value})

        parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parse_field)
        return dimensions

    def print_parameter(self, printer: Printer) -> None:
        fields = (
            f"{key} = {list(value) if isinstance(value, tuple) else value}"
            for key, value in self.data._asdict().items()
            if value
        )
        printer.print_string(f"<{', '.join(fields)}>")


@irdl_op_definition
class ScatterOp(IRDLOperation):
    """Combines windows of the updates into the inputs, at the places that the indices give.

    The updates are applied in order. As in XLA, a window that is partly out of bounds is skipped.
    """

    name = "stablehlo.scatter"

    tensors = var_operand_def(TensorType)
    scatter_dimension_numbers = prop_def(ScatterDimensionsAttr)
    indices_are_sorted = opt_prop_def(BoolAttr)
    unique_indices = opt_prop_def(BoolAttr)
    res = var_result_def(TensorType)
    update_computation = region_def("single_block")

    traits = traits_def(RecursiveMemoryEffect())

    @property
    def inputs(self) -> Sequence[SSAValue]:
        return self.tensors[: len(self.res)]

    @property
    def indices(self) -> SSAValue:
        return self.tensors[len(self.res)]

    @property
    def updates(self) -> Sequence[SSAValue]:
        return self.tensors[len(self.res) + 1 :]

    @property
    def dimensions(self) -> ScatterDimensions:
        return self.scatter_dimension_numbers.data

    @property
    def window_axes(self) -> list[int]:
        """The axes of the inputs along which the updates' windows run."""
        absent = (*self.dimensions.inserted_window_dims, *self.dimensions.input_batching_dims)
        return [axis for axis in range(len(shape_of(self.inputs[0]))) if axis not in absent]

    def verify_(self) -> None:
        if not self.res or len(self.tensors) != 2 * len(self.res) + 1:
            raise VerifyException("expected an input and an update per result, and the indices")
        if tuple(self.result_types) != tuple(each.type for each in self.inputs):
            raise VerifyException("expected a result of the same type for each input")
        if not isinstance(element_types([self.indices])[0], IntegerType):
            raise VerifyException("expected indices that are integers")
        if element_types(self.inputs) != element_types(self.updates):
            raise VerifyException("expected updates with the elements of the inputs")
        if not self._dimensions_fit():
            raise VerifyException("the dimension numbers do not fit the shapes of the operands")
        scalars = _scalars(self.inputs)
        verify_body(self.update_computation, scalars * 2, ReturnOp, scalars)

    def _dimensions_fit(self) -> bool:
        def are_distinct_below(axes: Sequence[int], rank: int) -> bool:
            return len(set(axes) & set(range(rank))) == len(axes)

        windows, inserted, batches, index_batches, scattered, vector = self.dimensions
        rank, indices = len(shape_of(self.inputs[0])), shape_of(self.indices)
        update_rank = len(windows) + len(indices) - (vector < len(indices))
        return (
            0 <= vector <= len(indices)
            and (*indices, 1)[vector] == len(scattered)
            and all(len(shape_of(each)) == rank for each in self.inputs)
            and all(len(shape_of(each)) == update_rank for each in self.updates)
            and len(windows) == len(self.window_axes)
            and len(batches) == len(index_batches)
            and vector not in index_batches
            and are_distinct_below(windows, update_rank)
            and are_distinct_below((*inserted, *batches), rank)
            and are_distinct_below((*scattered, *batches), rank)
            and are_distinct_below(index_batches, len(indices))
        )


LAPACK_ROUTINES = {
    f"lapack_{precision}{routine}_ffi": routine
    for precision in "sd"
    for routine in ("getrf", "potrf", "trsm")
}
"""The targets of `stablehlo.custom_call` that have a meaning here, and the routine of each."""

OPTIONS = "mhlo.backend_config"
"""The attribute that holds a routine's options, each as the code of LAPACK's letter."""


@irdl_op_definition
class CustomCallOp(IRDLOperation):
    """A LAPACK routine on each matrix of a batch, as JAX calls it on a CPU."""

    name = "stablehlo.custom_call"

    inputs = var_operand_def()
    call_target_name = prop_def(StringAttr)
    api_version = opt_prop_def()
    backend_config = opt_prop_def()
    called_computations = opt_prop_def()
    has_side_effect = opt_prop_def()
    operand_layouts = opt_prop_def()
    output_operand_aliases = opt_prop_def()
    result_layouts = opt_prop_def()
    res = var_result_def()

    @property
    def routine(self) -> str | None:
        return LAPACK_ROUTINES.get(self.call_target_name.data)

    def option(self, name: str) -> str:
        options = cast(DictionaryAttr, self.attributes[OPTIONS])
        return chr(cast(IntegerAttr, options.data[name]).value.data)

    def describe_unknown(self) -> str:
        return f"the custom call '{self.call_target_name.data}' is not one that Tanoak can compile"

    def verify_(self) -> None:
        if self.routine is None:
            return
        matrix, (*batch, rows, columns) = self.operand_types[-1], shape_of(self.inputs[-1])
        info = TensorType(i32, batch)
        inputs, outputs, letters = [matrix], [matrix, info], {"uplo": "LU"}
        if self.routine == "getrf":
            steps = DYNAMIC_INDEX if DYNAMIC_INDEX in (rows, columns) else min(rows, columns)
            outputs, letters = [matrix, TensorType(i32, [*batch, steps]), info], {}
        elif self.routine == "trsm":
            size = rows if self.option("side") == "L" else columns
            inputs.insert(0, TensorType(element_types(self.inputs)[-1], [*batch, size, size]))
            outputs = [matrix]
            letters |= {"side": "LR", "trans_x": "NTC", "diag": "NU"}
        if (
            (list(self.operand_types), list(self.result_types)) != (inputs, outputs)
            or not isinstance(element_types(self.inputs)[0], AnyFloat)
            or any(self.option(name) not in allowed for name, allowed in letters.items())
        ):
            raise VerifyException(f"these are not the types and options of {self.routine}")


OPERATIONS: list[type[Operation]] = [ReturnOp, SortOp, ScatterOp, CustomCallOp]
ATTRIBUTES: list[type[Attribute]] = [ScatterDimensionsAttr]
