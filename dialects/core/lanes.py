"""Ops on lanes, which hold a number for each of several iterations that run as one."""

from collections.abc import Sequence

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import DictionaryAttr, IndexType, StringAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from .effects import Arithmetic
from .layout import LanesType, lane_type
from .numbers import ScaleOp, TrackedScaleOp

LANEWISE: dict[str, type[IRDLOperation]] = {
    kind.name: kind
    for kind in (
        *(arith.AddfOp, arith.SubfOp, arith.MulfOp, arith.DivfOp, arith.NegfOp, arith.CmpfOp),
        *(arith.AddiOp, arith.SubiOp, arith.MuliOp, arith.CmpiOp),
        *(arith.AndIOp, arith.OrIOp, arith.XOrIOp, arith.SelectOp, arith.ExtFOp, arith.TruncFOp),
        *(math.AbsFOp, math.CopySignOp, ScaleOp, TrackedScaleOp),
    )
}
"""The scalar ops that `core.lanewise` can apply. Derivatives are linear, so they need few."""


def _require_lanes_of(lanes: SSAValue, number: SSAValue) -> None:
    if lanes.type != LanesType(number.type):
        raise VerifyException(f"expected lanes of {number.type}, found {lanes.type}")


@irdl_op_definition
class SplatOp(IRDLOperation):
    """The same number in every lane.

    Example:
        %ones = core.splat %one : f64 -> !core.lanes<f64>
    """

    name = "core.splat"

    number = operand_def()
    result = result_def()

    traits = traits_def(Pure(), Arithmetic())

    assembly_format = "$number attr-dict `:` type($number) `->` type($result)"

    def __init__(self, number: SSAValue) -> None:
        super().__init__(operands=[number], result_types=[LanesType(number.type)])

    def verify_(self) -> None:
        _require_lanes_of(self.result, self.number)


@irdl_op_definition
class LaneOp(IRDLOperation):
    """The number in one lane, which must exist.

    Example:
        %x = core.lane %xs[%i] : !core.lanes<f64> -> f64
    """

    name = "core.lane"

    lanes = operand_def()
    index = operand_def(IndexType)
    result = result_def()

    traits = traits_def(Pure(), Arithmetic())

    assembly_format = "$lanes `[` $index `]` attr-dict `:` type($lanes) `->` type($result)"

    def __init__(self, lanes: SSAValue, index: SSAValue) -> None:
        super().__init__(operands=[lanes, index], result_types=[lane_type(lanes.type)])

    def verify_(self) -> None:
        _require_lanes_of(self.lanes, self.result)


@irdl_op_definition
class WithLaneOp(IRDLOperation):
    """The same lanes, but for another number in one, which must exist.

    Example:
        %ys = core.with_lane %xs[%i], %y : (!core.lanes<f64>, index, f64) -> !core.lanes<f64>
    """

    name = "core.with_lane"

    lanes = operand_def()
    index = operand_def(IndexType)
    number = operand_def()
    result = result_def()

    traits = traits_def(Pure(), Arithmetic())

    assembly_format = (
        "$lanes `[` $index `]` `,` $number attr-dict `:` functional-type(operands, results)"
    )

    def __init__(self, lanes: SSAValue, index: SSAValue, number: SSAValue) -> None:
        super().__init__(operands=[lanes, index, number], result_types=[lanes.type])

    def verify_(self) -> None:
        _require_lanes_of(self.lanes, self.number)
        _require_lanes_of(self.result, self.number)


@irdl_op_definition
class LanewiseOp(IRDLOperation):
    """Applies a scalar op in every lane. An operand that is one number serves them all.

    That op has this one's attributes, and the properties that follow `with`.

    Example:
        %d_y = core.lanewise "core.scale"(%d_x, %p) : (!core.lanes<f64>, f64) -> !core.lanes<f64>
    """

    name = "core.lanewise"

    operation = prop_def(StringAttr)
    settings = opt_prop_def(DictionaryAttr)
    inputs = var_operand_def()
    result = result_def()

    traits = traits_def(Pure(), Arithmetic())

    assembly_format = (
        "$operation `` `(` $inputs `)` (`with` $settings^)? attr-dict "
        "`:` functional-type($inputs, $result)"
    )

    def __init__(self, scalar: Operation, inputs: Sequence[SSAValue]) -> None:
        declared = LANEWISE[scalar.name].get_irdl_definition().properties
        settings = {k: v for k, v in scalar.properties.items() if v != declared[k].default_value}
        super().__init__(
            operands=[inputs],
            properties={
                "operation": StringAttr(scalar.name),
                "settings": DictionaryAttr(settings) if settings else None,
            },
            attributes=scalar.attributes,
            result_types=[LanesType(scalar.results[0].type)],
        )

    @property
    def kind(self) -> type[IRDLOperation]:
        return LANEWISE[self.operation.data]

    def scalar_op(
        self, operands: Sequence[SSAValue] | None = None, type: Attribute | None = None
    ) -> Operation:
        """The op that it applies, in no block. By default its operands are of no block either."""
        if operands is None:
            operands = Block(arg_types=map(lane_type, self.operand_types)).args
        return self.kind.create(
            operands=operands,
            result_types=[type or lane_type(self.result.type)],
            properties=self.settings.data if self.settings else {},
            attributes=self.attributes,
            location=self.location,
        )

    def verify_(self) -> None:
        if self.operation.data not in LANEWISE:
            raise VerifyException(f"expected one of {', '.join(LANEWISE)}")
        if not isinstance(self.result.type, LanesType):
            raise VerifyException(f"expected to give lanes, found {self.result.type}")
        self.scalar_op().verify()
