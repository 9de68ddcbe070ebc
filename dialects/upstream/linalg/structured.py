"""The `linalg` ops that have a syntax of their own."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    I64,
    AffineMapAttr,
    AnyFloat,
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    i64,
)
from xdsl.dialects.linalg import ops
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.attrs import IteratorType, IteratorTypeAttr
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    SameVariadicOperandSize,
    irdl_op_definition,
    operand_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ...formats import parse_arguments, parse_result_types, print_result_types
from . import base
from .bodies import Body


class GenericOp(ops.GenericOp):
    def verify_(self) -> None:
        self.get_irdl_definition().verify(self)
        base.verify_structure(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, traits = parser.pos, parser.parse_attribute()
        given = dict(traits.data) if isinstance(traits, DictionaryAttr) else {}
        maps, iterators = given.pop("indexing_maps", None), given.pop("iterator_types", None)
        if not (isinstance(maps, ArrayAttr) and isinstance(iterators, ArrayAttr)):
            parser.raise_error("expected 'indexing_maps' and 'iterator_types'", start)
        spelt: dict[Attribute, Attribute] = {
            StringAttr(kind): IteratorTypeAttr(kind) for kind in IteratorType
        }
        inputs, outputs = base.parse_ins_and_outs(parser)
        if parser.parse_optional_keyword("attrs"):
            parser.parse_punctuation("=")
            given |= parser.parse_optional_attr_dict()
        kinds = [spelt.get(each) or each for each in iterators]
        op = cls(inputs, outputs, parser.parse_region(), maps, kinds, parse_result_types(parser))
        op.attributes = given
        return op


class IndexOp(ops.IndexOp):
    """A counter of the nearest structured op, which may be several regions up."""

    traits = traits_def()

    @property
    def loops(self) -> LinalgStructuredOperation:
        op = self.parent_op()
        while op is not None and not isinstance(op, LinalgStructuredOperation):
            op = op.parent_op()
        if op is None:
            raise VerifyException("expected to be in the body of a linalg op")
        return op

    def verify_(self) -> None:
        if not 0 <= self.dim.value.data < self.loops.get_num_loops():
            raise VerifyException(f"expected a dimension below {self.loops.get_num_loops()}")


def _parse_short_body(parser: Parser) -> tuple[type[IRDLOperation], dict[str, Attribute]] | None:
    """`{ arith.addf }`, which stands for a body of that one op."""
    if not parser.parse_optional_punctuation("{"):
        return None
    start, name = parser.pos, parser.parse_identifier()
    kind = parser.ctx.get_optional_op(name)
    if kind is None or not issubclass(kind, IRDLOperation):
        parser.raise_error(f"unknown operation '{name}'", start)
    properties = parser.parse_optional_attr_dict()
    parser.parse_punctuation("}")
    return kind, properties


def _short_body(
    short: tuple[type[IRDLOperation], dict[str, Attribute]],
    operands: Sequence[SSAValue],
    accumulates: bool,
) -> Region:
    def compute(body: Body) -> SSAValue:
        used = [body.output, *body.inputs] if accumulates else body.inputs
        return body.add(
            kind.create(operands=used, result_types=[body.output.type], properties=given)
        )

    kind, given = short
    return Body(base.element_types(operands)).region(compute)


def _parse_long_body(parser: Parser) -> Region:
    return parser.parse_region(parse_arguments(parser))


def _print_long_body(printer: Printer, body: Region) -> None:
    with printer.delimited(" (", ") "):
        printer.print_list(body.block.args, printer.print_block_argument)
    printer.print_region(body, print_entry_block_args=False)


@irdl_op_definition
class _MapDefinition(IRDLOperation):
    name = "linalg.map"

    arrays = var_operand_def(TensorType | MemRefType)
    res = var_result_def(TensorType)
    body = region_def("single_block")


class MapOp(_MapDefinition, base.StructuredOp):
    """Applies its body to the elements at each index.

    Example:
        %sum = linalg.map { arith.addf } ins(%a, %b : !Row, !Row) outs(%empty : !Row)
    """

    inputs = property(lambda self: self.operands[:-1])  # pyright: ignore[reportAssignmentType]
    outputs = property(lambda self: self.operands[-1:])  # pyright: ignore[reportAssignmentType]

    def __init__(self, inputs: Sequence[SSAValue], init: SSAValue, body: Region) -> None:
        super().__init__(
            operands=[[*inputs, init]], regions=[body], result_types=[base.tensor_types([init])]
        )

    def verify_(self) -> None:
        super().verify_()
        base.verify_structure(self)

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        rank = len(base.shape_of(self.outputs[0]))
        return base.map_attributes([base.projection(rank, range(rank))] * len(self.operands))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        short = _parse_short_body(parser)
        inputs, (init, *others) = base.parse_ins_and_outs(parser)
        if others:
            parser.raise_error("expected one output")
        attributes = parser.parse_optional_attr_dict()
        body = _short_body(short, [*inputs, init], False) if short else _parse_long_body(parser)
        if body.first_block is not None and len(body.first_block.args) == len(inputs):
            # Before MLIR 22, the body did not take the output's element.
            body.first_block.insert_arg(base.element_types([init])[0], len(inputs))
        op = cls(inputs, init, body)
        op.attributes = attributes
        return op

    def print(self, printer: Printer) -> None:
        base.print_ins_and_outs(printer, self.inputs, self.outputs)
        printer.print_op_attributes(self.attributes)
        _print_long_body(printer, self.body)


class _ListsDimensions(base.StructuredOp):
    """An op with an output per input, and a list of dimensions."""

    irdl_options = (SameVariadicOperandSize(),)

    KEYWORD: ClassVar[str] = "dimensions"

    def __init__(
        self,
        inputs: Sequence[SSAValue],
        outputs: Sequence[SSAValue],
        dimensions: Sequence[int],
        body: Region | None = None,
    ) -> None:
        body = body or Body(base.element_types([*inputs, *outputs])).region(lambda b: b.inputs[0])
        super().__init__(
            operands=[inputs, outputs],
            result_types=[base.tensor_types(outputs)],
            properties={self.KEYWORD: DenseArrayBase.from_list(i64, dimensions)},
            regions=[body],
        )

    @property
    def listed(self) -> list[int]:
        dimensions = self.properties[self.KEYWORD]
        assert isinstance(dimensions, DenseArrayBase)
        return list(map(int, dimensions.get_values()))

    def maps_without_listed(self, widest: SSAValue) -> tuple[AffineMapAttr, AffineMapAttr]:
        """The identity on the dimensions of `widest`, and the map that drops those listed."""
        every = range(len(base.shape_of(widest)))
        if len(set(self.listed) & set(every)) != len(self.listed):
            raise VerifyException(f"expected distinct dimensions below {len(every)}")
        kept = (dimension for dimension in every if dimension not in self.listed)
        whole, part = base.map_attributes(base.projection(len(every), d) for d in (every, kept))
        return whole, part

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, short = parser.pos, _parse_short_body(parser)
        inputs, outputs = base.parse_ins_and_outs(parser)
        if len(inputs) != len(outputs):
            parser.raise_error("expected as many inputs as outputs", start)
        parser.parse_keyword(cls.KEYWORD)
        parser.parse_punctuation("=")
        listed = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
        attributes = parser.parse_optional_attr_dict()
        body = None
        if cls is ReduceOp:
            body = (
                _short_body(short, [*inputs, *outputs], True) if short else _parse_long_body(parser)
            )
        op = cls(inputs, outputs, listed, body)
        op.attributes = attributes
        return op

    def print(self, printer: Printer) -> None:
        base.print_ins_and_outs(printer, self.inputs, self.outputs)
        printer.print_string(f" {self.KEYWORD} = {self.listed}")
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class ReduceOp(_ListsDimensions):
    """Folds the listed dimensions onto the outputs.

    Example:
        %sums = linalg.reduce { arith.addf } ins(%m : !Grid) outs(%zeros : !Row) dimensions = [1]
    """

    name = "linalg.reduce"

    dimensions = prop_def(DenseArrayBase.constr(i64))

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        return ArrayAttr(
            each for each in self.maps_without_listed(self.inputs[0]) for _ in self.inputs
        )

    def print(self, printer: Printer) -> None:
        super().print(printer)
        _print_long_body(printer, self.body)


@irdl_op_definition
class BroadcastOp(_ListsDimensions):
    """Repeats its input along the listed dimensions of the output."""

    name = "linalg.broadcast"

    dimensions = prop_def(DenseArrayBase.constr(i64))

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        return ArrayAttr(reversed(self.maps_without_listed(self.outputs[0])))


@irdl_op_definition
class TransposeOp(_ListsDimensions):
    """Dimension i of the output is dimension `permutation[i]` of the input."""

    name = "linalg.transpose"

    permutation = prop_def(DenseArrayBase.constr(i64))

    KEYWORD: ClassVar[str] = "permutation"

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        every = range(len(self.listed))
        if sorted(self.listed) != list(every):
            raise VerifyException(f"{self.listed} is not a permutation")
        inverse = map(self.listed.index, every)
        return base.map_attributes(base.projection(len(every), each) for each in (inverse, every))


@irdl_op_definition
class SoftmaxOp(IRDLOperation):
    """Exponentials that sum to 1 along one dimension.

    Example:
        %p = linalg.softmax dimension(0) ins(%x : !Row) outs(%empty : !Row) -> !Row
    """

    name = "linalg.softmax"

    input = operand_def(TensorType | MemRefType)
    output = operand_def(TensorType | MemRefType)
    dimension = prop_def(IntegerAttr[I64])
    result = var_result_def(TensorType)

    def verify_(self) -> None:
        source, target = base.element_types(self.operands)
        rank, output_rank = (len(base.shape_of(each)) for each in self.operands)
        if not isinstance(source, AnyFloat) or (source, rank) != (target, output_rank):
            raise VerifyException("expected an input and an output of the same shape and floats")
        if not 0 <= self.dimension.value.data < rank:
            raise VerifyException(f"expected a dimension below {rank}")
        if list(self.result_types) != base.tensor_types([self.output]):
            raise VerifyException("expected a result of the same type for a tensor in 'outs'")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        parser.parse_keyword("dimension")
        with parser.in_parens():
            dimension = IntegerAttr(parser.parse_integer(), i64)
        inputs, outputs = base.parse_ins_and_outs(parser)
        return cls.create(
            operands=[*inputs, *outputs],
            result_types=parse_result_types(parser),
            properties={"dimension": dimension},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" dimension({self.dimension.value.data})")
        base.print_ins_and_outs(printer, [self.input], [self.output])
        print_result_types(printer, self.result_types)
