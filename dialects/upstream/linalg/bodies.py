"""Builds the implicit regions of named `linalg` ops."""

from collections.abc import Callable, Sequence
from enum import auto

from xdsl.dialects import arith, complex, math
from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    f64,
    i1,
)
from xdsl.dialects.linalg.ops import YieldOp
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Attribute, Block, Data, Operation, Region, SSAValue
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.str_enum import StrEnum

from ... import fn

_Kind = type[Operation] | None

_Float = AnyFloat | fn.VarType

_KINDS: dict[str, tuple[int, _Kind, _Kind]] = {
    "abs": (1, math.AbsFOp, None),
    "ceil": (1, math.CeilOp, None),
    "erf": (1, math.ErfOp, None),
    "exp": (1, math.ExpOp, None),
    "floor": (1, math.FloorOp, None),
    "log": (1, math.LogOp, None),
    "negf": (1, arith.NegfOp, None),
    "reciprocal": (1, arith.DivfOp, None),
    "round": (1, math.RoundOp, None),
    "rsqrt": (1, math.RsqrtOp, None),
    "sqrt": (1, math.SqrtOp, None),
    "square": (1, arith.MulfOp, arith.MuliOp),
    "tanh": (1, math.TanhOp, None),
    "add": (2, arith.AddfOp, arith.AddiOp),
    "div": (2, arith.DivfOp, arith.DivSIOp),
    "div_unsigned": (2, None, arith.DivUIOp),
    "max_signed": (2, arith.MaximumfOp, arith.MaxSIOp),
    "max_unsigned": (2, arith.MaximumfOp, arith.MaxUIOp),
    "min_signed": (2, arith.MinimumfOp, arith.MinSIOp),
    "min_unsigned": (2, arith.MinimumfOp, arith.MinUIOp),
    "mul": (2, arith.MulfOp, arith.MuliOp),
    "powf": (2, math.PowFOp, None),
    "sub": (2, arith.SubfOp, arith.SubiOp),
    "select": (3, arith.SelectOp, arith.SelectOp),
}
"""Each elementwise function's number of operands, its op on floats and its op on integers."""

KINDS = tuple(_KINDS)

_ON_COMPLEX: dict[str, type[Operation]] = {
    "add": complex.AddOp,
    "sub": complex.SubOp,
    "mul": complex.MulOp,
    "div": complex.DivOp,
    "select": arith.SelectOp,
}


class TypeFn(StrEnum):
    CAST_SIGNED = auto()
    CAST_UNSIGNED = auto()


@irdl_attr_definition
class TypeFnAttr(EnumAttribute[TypeFn]):
    name = "linalg.type_fn"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> TypeFn:
        with parser.in_angle_brackets():
            return super().parse_parameter(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_attr_definition
class ElementwiseKindAttr(Data[str]):
    name = "linalg.elementwise_kind"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_keyword_in(KINDS)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


class Body:
    """Writes a body, given the types of its operands' elements. The output's comes last."""

    def __init__(self, types: Sequence[Attribute], unsigned: bool = False) -> None:
        self._block = Block(arg_types=types)
        self._unsigned = unsigned
        *self.inputs, self.output = self._block.args

    def region(self, compute: Callable[["Body"], SSAValue]) -> Region:
        self._block.add_op(YieldOp(compute(self)))
        return Region(self._block)

    def add(self, op: Operation) -> SSAValue:
        self._block.add_op(op)
        return op.results[0]

    def input(self, position: int) -> SSAValue:
        """An input's element, converted to the type of the output's."""
        if position >= len(self.inputs):
            raise VerifyException(f"expected at least {position + 1} inputs")
        return self.convert(self.inputs[position], self.output.type)

    def constant(self, number: IntegerAttr | FloatAttr) -> SSAValue:
        return self.add(arith.ConstantOp(number))

    def convert(self, value: SSAValue, wanted: Attribute) -> SSAValue:
        if value.type == wanted:
            return value
        kind = _conversion(value.type, wanted, self._unsigned)
        return self.add(kind.create(operands=[value], result_types=[wanted]))

    def apply(self, function: str, *operands: SSAValue) -> SSAValue:
        count, on_floats, on_integers = _KINDS[function]
        if len(operands) != count:
            raise VerifyException(f"'{function}' takes {count} inputs, found {len(operands)}")
        type = operands[-1].type
        kind = on_floats if isinstance(type, _Float) else on_integers
        if isinstance(type, ComplexType):
            kind = _ON_COMPLEX.get(function)
        if kind is None:
            raise VerifyException(f"'{function}' cannot be applied to {type}")
        if function == "add" and type == i1:
            kind = arith.OrIOp
        elif function == "square":
            operands *= 2
        elif function == "reciprocal" and isinstance(type, AnyFloat):
            operands = (self.constant(FloatAttr(1.0, type)), *operands)
        elif function == "reciprocal":
            operands = (self.convert(self.constant(FloatAttr(1.0, f64)), type), *operands)
        return self.add(kind.create(operands=operands, result_types=[type]))


def _conversion(source: Attribute, target: Attribute, unsigned: bool) -> type[Operation]:
    match source, target:
        case IntegerType(), IntegerType() if source.bitwidth > target.bitwidth:
            return arith.TruncIOp
        case IntegerType(), IntegerType():
            return arith.ExtUIOp if unsigned else arith.ExtSIOp
        case (IntegerType(), IndexType()) | (IndexType(), IntegerType()):
            return arith.IndexCastOp
        case IntegerType(), _ if isinstance(target, _Float):
            return arith.UIToFPOp if unsigned else arith.SIToFPOp
        case _, IntegerType() if isinstance(source, _Float):
            return arith.FPToUIOp if unsigned else arith.FPToSIOp
        case _ if isinstance(source, AnyFloat) and isinstance(target, AnyFloat):
            return arith.TruncFOp if source.bitwidth > target.bitwidth else arith.ExtFOp
        case _ if isinstance(source, _Float) and isinstance(target, _Float):
            return arith.ExtFOp  # `monomorphize` chooses the direction.
        case _:
            raise VerifyException(f"cannot convert {source} to {target}")
