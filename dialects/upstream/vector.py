"""The `vector` ops that xDSL lacks, and its own with room for their hints."""

from collections.abc import Sequence
from math import prod
from typing import Any, ClassVar, Self

from xdsl.dialects import vector
from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    VectorType,
    i1,
    i64,
)
from xdsl.dialects.utils import AbstractYieldOperation
from xdsl.dialects.vector import CombiningKindAttr, CombiningKindFlag
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    ParsePropInAttrDict,
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure
from xdsl.utils.exceptions import VerifyException

from ..numbers import scalar_of
from .syntax import KeywordAttr, keyword_attribute, print_conversion, with_hints

PUNCTUATION = {"no_punctuation": "", "newline": "\n", "comma": ", ", "open": "( ", "close": " )"}

PunctuationAttr = keyword_attribute("vector.punctuation", tuple(PUNCTUATION))
IteratorTypeAttr = keyword_attribute("vector.iterator_type", ("parallel", "reduction"))

_ADD = CombiningKindAttr(CombiningKindFlag.ADD)
_INTEGERS = DenseArrayBase.constr(i64)
_SAME_VECTOR = VarConstraint("V", base(VectorType))


def shape_of(value: SSAValue) -> tuple[int, ...]:
    """That of a scalar is empty."""
    return value.type.get_shape() if isinstance(value.type, VectorType | TensorType) else ()


def integers(attribute: Any) -> list[int]:
    """Those of a dense array, or of an array of integer attributes."""
    if isinstance(attribute, DenseArrayBase):
        return [int(each) for each in attribute.iter_values()]
    return [each.value.data for each in attribute]


def _expect(value: SSAValue, shape: Sequence[int], element: Attribute | None = None) -> None:
    if shape_of(value) != tuple(shape) or element not in (None, scalar_of(value.type)):
        wanted = f"the shape {list(shape)}" + (f" and elements of {element}" if element else "")
        raise VerifyException(f"expected {wanted}, found {value.type}")


def _parse_operands(parser: Parser) -> list[Any]:
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)


def _print_operands(printer: Printer, op: Operation) -> None:
    printer.print_string(" ")
    printer.print_list(op.operands, printer.print_operand)


class _Rearrangement(IRDLOperation):
    """An op whose result has elements of its source, in the shape that `result_shape` gives."""

    source = operand_def(VectorType)
    result = result_def(VectorType)

    traits = traits_def(Pure())

    def result_shape(self) -> Sequence[int]:
        raise NotImplementedError

    def verify_(self) -> None:
        _expect(self.result, self.result_shape(), scalar_of(self.source.type))


_CONVERSION = "attr-dict `:` type($source) `to` type($result)"


@irdl_op_definition
class ShapeCastOp(_Rearrangement):
    name = "vector.shape_cast"

    assembly_format = f"$source {_CONVERSION}"

    def result_shape(self) -> Sequence[int]:
        if prod(shape_of(self.source)) != prod(shape_of(self.result)):
            raise VerifyException("expected the same number of elements")
        return shape_of(self.result)


@irdl_op_definition
class TransposeOp(_Rearrangement):
    name = "vector.transpose"

    permutation = prop_def(_INTEGERS)

    assembly_format = f"$source `,` $permutation {_CONVERSION}"

    def result_shape(self) -> Sequence[int]:
        shape, order = shape_of(self.source), integers(self.permutation)
        if sorted(order) != [*range(len(shape))]:
            raise VerifyException(f"expected a permutation of {len(shape)} dimensions")
        return [shape[axis] for axis in order]


@irdl_op_definition
class ExtractStridedSliceOp(_Rearrangement):
    name = "vector.extract_strided_slice"

    offsets = prop_def(ArrayAttr[IntegerAttr])
    sizes = prop_def(ArrayAttr[IntegerAttr])
    strides = prop_def(ArrayAttr[IntegerAttr])

    irdl_options = (ParsePropInAttrDict(),)

    assembly_format = f"$source {_CONVERSION}"

    def result_shape(self) -> Sequence[int]:
        if len(self.offsets) != len(self.sizes) or integers(self.strides) != [1] * len(self.sizes):
            raise VerifyException("expected an offset, and a stride of 1, for each size")
        return [*integers(self.sizes), *shape_of(self.source)[len(self.sizes) :]]


@irdl_op_definition
class InsertStridedSliceOp(IRDLOperation):
    name = "vector.insert_strided_slice"

    source = operand_def(VectorType)
    dest = operand_def(_SAME_VECTOR)
    offsets = prop_def(ArrayAttr[IntegerAttr])
    strides = prop_def(ArrayAttr[IntegerAttr])
    result = result_def(_SAME_VECTOR)

    traits = traits_def(Pure())

    irdl_options = (ParsePropInAttrDict(),)

    assembly_format = "$source `,` $dest attr-dict `:` type($source) `into` type($dest)"

    def verify_(self) -> None:
        _expect(self.source, shape_of(self.source), scalar_of(self.dest.type))
        ranks = len(shape_of(self.source)), len(shape_of(self.dest))
        if (
            integers(self.strides) != [1] * ranks[0]
            or not ranks[0] <= len(self.offsets) == ranks[1]
        ):
            raise VerifyException("expected an offset for each dimension, and strides of 1")


@irdl_op_definition
class InterleaveOp(IRDLOperation):
    name = "vector.interleave"

    lhs = operand_def(_SAME_VECTOR)
    rhs = operand_def(_SAME_VECTOR)
    result = result_def(VectorType)

    traits = traits_def(Pure())

    assembly_format = "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)"

    def verify_(self) -> None:
        *outer, last = shape_of(self.lhs) or (1,)
        _expect(self.result, [*outer, 2 * last], scalar_of(self.lhs.type))


@irdl_op_definition
class DeinterleaveOp(IRDLOperation):
    name = "vector.deinterleave"

    source = operand_def(VectorType)
    even = result_def(_SAME_VECTOR)
    odd = result_def(_SAME_VECTOR)

    traits = traits_def(Pure())

    assembly_format = "$source attr-dict `:` type($source) `->` type($even)"

    def verify_(self) -> None:
        *outer, last = shape_of(self.even)
        _expect(self.source, [*outer, 2 * last], scalar_of(self.even.type))


def _element_types(type: Attribute) -> list[Attribute]:
    if not isinstance(type, VectorType):
        raise VerifyException(f"expected a vector, found {type}")
    return [type.element_type] * type.element_count()


@irdl_op_definition
class FromElementsOp(IRDLOperation):
    name = "vector.from_elements"

    elements = var_operand_def()
    result = result_def(VectorType)

    traits = traits_def(Pure())

    def verify_(self) -> None:
        if list(self.operand_types) != _element_types(self.result.type):
            raise VerifyException(f"expected an operand for each element of {self.result.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, unresolved = parser.pos, _parse_operands(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operands = parser.resolve_operands(
            unresolved, _element_types(type := parser.parse_type()), start
        )
        return cls.create(operands=operands, result_types=[type], attributes=attributes)

    def print(self, printer: Printer) -> None:
        _print_operands(printer, self)
        print_conversion(printer, self, self.result.type)


@irdl_op_definition
class ToElementsOp(IRDLOperation):
    name = "vector.to_elements"

    source = operand_def(VectorType)
    elements = var_result_def()

    traits = traits_def(Pure())

    def verify_(self) -> None:
        if list(self.result_types) != _element_types(self.source.type):
            raise VerifyException(f"expected a result for each element of {self.source.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source, attributes = parser.parse_unresolved_operand(), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operand = parser.resolve_operand(source, parser.parse_type())
        types = _element_types(operand.type)
        return cls.create(operands=[operand], result_types=types, attributes=attributes)

    def print(self, printer: Printer) -> None:
        _print_operands(printer, self)
        print_conversion(printer, self, self.source.type)


@irdl_op_definition
class StepOp(IRDLOperation):
    """0, 1, 2 and so on."""

    name = "vector.step"

    result = result_def(VectorType[IndexType])

    traits = traits_def(Pure())

    assembly_format = "attr-dict `:` type($result)"

    def verify_(self) -> None:
        _expect(self.result, [prod(shape_of(self.result))])


@irdl_op_definition
class ConstantMaskOp(IRDLOperation):
    name = "vector.constant_mask"

    mask_dim_sizes = prop_def(_INTEGERS)
    result = result_def(VectorType.constr(i1))

    traits = traits_def(Pure())

    assembly_format = "$mask_dim_sizes attr-dict `:` type($result)"

    def verify_(self) -> None:
        if len(self.mask_dim_sizes) != max(len(shape_of(self.result)), 1):
            raise VerifyException("expected a size for each dimension")


@irdl_op_definition
class MultiReductionOp(IRDLOperation):
    name = "vector.multi_reduction"

    T: ClassVar = VarConstraint("T", AnyAttr())

    kind = prop_def(CombiningKindAttr)
    source = operand_def(VectorType)
    acc = operand_def(T)
    reduction_dims = prop_def(_INTEGERS)
    result = result_def(T)

    traits = traits_def(Pure())

    assembly_format = (
        "$kind `,` $source `,` $acc attr-dict $reduction_dims `:` type($source) `to` type($result)"
    )

    def verify_(self) -> None:
        reduced = integers(self.reduction_dims)
        kept = [size for axis, size in enumerate(shape_of(self.source)) if axis not in reduced]
        _expect(self.result, kept, scalar_of(self.source.type))


@irdl_op_definition
class OuterProductOp(IRDLOperation):
    """`rhs` may be a scalar."""

    name = "vector.outerproduct"

    lhs = operand_def(VectorType)
    rhs = operand_def()
    acc = opt_operand_def(VectorType)
    kind = prop_def(CombiningKindAttr, default_value=_ADD)
    result = result_def(VectorType)

    traits = traits_def(Pure())

    def verify_(self) -> None:
        element = scalar_of(self.lhs.type)
        _expect(self.lhs, [prod(shape_of(self.lhs))])
        _expect(self.rhs, shape_of(self.rhs)[:1], element)
        for each in (*self.operands[2:], self.result):
            _expect(each, shape_of(self.lhs) + shape_of(self.rhs), element)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, unresolved = parser.pos, _parse_operands(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        shape = [
            size for each in types if isinstance(each, VectorType) for size in each.get_shape()
        ]
        result = VectorType(scalar_of(types[0]), shape)
        return cls.create(
            operands=parser.resolve_operands(
                unresolved, [*types, result][: len(unresolved)], start
            ),
            properties={"kind": attributes.pop("kind", _ADD)},
            attributes=attributes,
            result_types=[result],
        )

    def print(self, printer: Printer) -> None:
        _print_operands(printer, self)
        printer.print_op_attributes(self.attributes | ({"kind": self.kind} if self.acc else {}))
        printer.print_string(f" : {self.lhs.type}, {self.rhs.type}")


@irdl_op_definition
class ContractOp(IRDLOperation):
    name = "vector.contract"

    lhs = operand_def(VectorType)
    rhs = operand_def(VectorType)
    acc = operand_def(MultiReductionOp.T)
    indexing_maps = prop_def(ArrayAttr[AffineMapAttr])
    iterator_types = prop_def(ArrayAttr[KeywordAttr])
    kind = prop_def(CombiningKindAttr, default_value=_ADD)
    result = result_def(MultiReductionOp.T)

    traits = traits_def(Pure())

    def verify_(self) -> None:
        sizes: dict[int, int] = {}
        for operand, map in zip(self.operands, self.indexing_maps, strict=True):
            loops = [each.position for each in map.data.results if isinstance(each, AffineDimExpr)]
            if map.data.num_dims != len(self.iterator_types) or len(loops) != len(map.data.results):
                raise VerifyException(f"expected {map.data} to list some of the iterators")
            found = zip(loops, shape_of(operand), strict=True)
            _expect(operand, [sizes.setdefault(loop, size) for loop, size in found])
        if len(sizes) != len(self.iterator_types):
            raise VerifyException("expected each iterator to index an operand")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, traits = parser.pos, parser.parse_attribute()
        given: dict[str, Any] = dict(traits.data) if isinstance(traits, DictionaryAttr) else {}
        if not {"indexing_maps", "iterator_types"} <= given.keys():
            parser.raise_error("expected 'indexing_maps' and 'iterator_types'", start)
        iterators = ArrayAttr(IteratorTypeAttr(each.data) for each in given["iterator_types"])
        unresolved = _parse_operands(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        parser.parse_keyword("into")
        result = parser.parse_type()
        return cls.create(
            operands=parser.resolve_operands(unresolved, [*types, result], start),
            properties={
                "indexing_maps": given["indexing_maps"],
                "iterator_types": iterators,
                "kind": given.get("kind", attributes.pop("kind", _ADD)),
            },
            attributes=attributes,
            result_types=[result],
        )

    def print(self, printer: Printer) -> None:
        iterators = ArrayAttr(StringAttr(each.data) for each in self.iterator_types)
        printer.print_op_attributes(self.properties | {"iterator_types": iterators})
        _print_operands(printer, self)
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" : {self.lhs.type}, {self.rhs.type} into {self.acc.type}")


class _IndexedAccess(IRDLOperation):
    """Reaches the elements that lie `offsets` further along than `indices`, where `mask` holds."""

    base = operand_def(MemRefType | TensorType)
    indices = var_operand_def(IndexType)
    offsets = operand_def(VectorType)
    mask = operand_def(VectorType.constr(i1))
    values = operand_def(_SAME_VECTOR)

    FORMAT: ClassVar = (
        "$base `[` $indices `]` ` ` `[` $offsets `]` `,` $mask `,` $values attr-dict "
        "`:` type($base) `,` type($offsets) `,` type($mask) `,` type($values)"
    )

    def verify_(self) -> None:
        base: Any = self.base.type
        if not 0 < len(self.indices) == base.get_num_dims():
            raise VerifyException(f"expected an index for each dimension of {base}")
        _expect(self.mask, shape_of(self.offsets))
        _expect(self.values, shape_of(self.offsets), base.element_type)


@irdl_op_definition
class GatherOp(_IndexedAccess):
    name = "vector.gather"

    result = result_def(_SAME_VECTOR)

    assembly_format = f"{_IndexedAccess.FORMAT} `into` type($result)"


@irdl_op_definition
class ScatterOp(_IndexedAccess):
    name = "vector.scatter"

    result = opt_result_def(TensorType)

    assembly_format = f"{_IndexedAccess.FORMAT} (`->` type($result)^)?"


class _PackedAccess(IRDLOperation):
    """Pairs consecutive elements of memory with the lanes in which `mask` holds."""

    base = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    mask = operand_def(VectorType.constr(i1))
    values = operand_def(_SAME_VECTOR)

    FORMAT: ClassVar = (
        "$base `[` $indices `]` `,` $mask `,` $values attr-dict "
        "`:` type($base) `,` type($mask) `,` type($values)"
    )

    def verify_(self) -> None:
        base: Any = self.base.type
        if not 0 < len(self.indices) == base.get_num_dims():
            raise VerifyException(f"expected an index for each dimension of {base}")
        _expect(self.values, shape_of(self.mask), base.element_type)


@irdl_op_definition
class ExpandLoadOp(_PackedAccess):
    name = "vector.expandload"

    result = result_def(_SAME_VECTOR)

    assembly_format = f"{_PackedAccess.FORMAT} `into` type($result)"


@irdl_op_definition
class CompressStoreOp(_PackedAccess):
    name = "vector.compressstore"

    assembly_format = _PackedAccess.FORMAT


@irdl_op_definition
class ScanOp(IRDLOperation):
    """The running totals along a dimension, and the last of them.

    As MLIR lowers it, only an exclusive scan starts from `initial`.
    """

    name = "vector.scan"

    INITIAL: ClassVar = VarConstraint("I", base(VectorType))

    kind = prop_def(CombiningKindAttr)
    source = operand_def(_SAME_VECTOR)
    initial = operand_def(INITIAL)
    reduction_dim = prop_def(IntegerAttr)
    inclusive = prop_def(IntegerAttr)
    totals = result_def(_SAME_VECTOR)
    last = result_def(INITIAL)

    traits = traits_def(Pure())

    irdl_options = (ParsePropInAttrDict(),)

    assembly_format = (
        "$kind `,` $source `,` $initial attr-dict `:` type($source) `,` type($initial)"
    )

    def verify_(self) -> None:
        shape, axis = shape_of(self.source), self.reduction_dim.value.data
        if not 0 <= axis < len(shape):
            raise VerifyException(f"expected a dimension of {self.source.type}, found {axis}")
        _expect(self.initial, shape[:axis] + shape[axis + 1 :], scalar_of(self.source.type))


@irdl_op_definition
class YieldOp(AbstractYieldOperation[Attribute]):
    name = "vector.yield"

    traits = traits_def(IsTerminator(), Pure())


@irdl_op_definition
class MaskOp(IRDLOperation):
    """Runs the one op of its region only where `mask` holds."""

    name = "vector.mask"

    mask = operand_def(VectorType.constr(i1))
    passthru = opt_operand_def()
    outputs = var_result_def()
    body = region_def("single_block")

    def verify_(self) -> None:
        *masked, end = self.body.block.ops
        if len(masked) > 1 or end.operand_types != self.result_types:
            raise VerifyException("expected at most one op, which gives the results")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, unresolved = parser.pos, _parse_operands(parser)
        body, attributes = parser.parse_region(), parser.parse_optional_attr_dict()
        if not isinstance(last := body.block.last_op, YieldOp):
            body.block.add_op(YieldOp(*(last.results if last else ())))
        parser.parse_punctuation(":")
        mask, results = parser.parse_type(), []
        if parser.parse_optional_punctuation("->"):
            listed = parser.parse_optional_comma_separated_list(
                parser.Delimiter.PAREN, parser.parse_type
            )
            results = listed or [parser.parse_type()]
        operands = parser.resolve_operands(unresolved, [mask, *results][: len(unresolved)], start)
        return cls.create(
            operands=operands, result_types=results, regions=[body], attributes=attributes
        )

    def print(self, printer: Printer) -> None:
        _print_operands(printer, self)
        printer.print_string(" ")
        printer.print_region(self.body)
        print_conversion(printer, self, self.mask.type)
        if self.results:
            printer.print_string(f" -> ({', '.join(map(str, self.result_types))})")


@irdl_op_definition
class PrintOp(IRDLOperation):
    """Prints a number or a vector and then some punctuation, or else a string as it is."""

    name = "vector.print"

    source = opt_operand_def()
    punctuation = opt_prop_def(KeywordAttr)
    text = opt_prop_def(StringAttr, prop_name="stringLiteral")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands, properties = list[SSAValue](), dict[str, Attribute]()
        # With no operand, what follows may be the results of the next op.
        start, source = parser.pos, parser.parse_optional_unresolved_operand()
        if (
            source
            and parser.parse_optional_punctuation(":")
            and (type := parser.parse_optional_type())
        ):
            operands.append(parser.resolve_operand(source, type))
        else:
            parser._resume_from(start)
        while keyword := parser.parse_optional_keyword_in(("str", "punctuation")):
            if keyword == "str":
                properties["stringLiteral"] = StringAttr(parser.parse_str_literal())
            else:
                properties[keyword] = PunctuationAttr(PunctuationAttr.parse_parameter(parser))
        attributes = parser.parse_optional_attr_dict()
        return cls.create(operands=operands, properties=properties, attributes=attributes)

    def print(self, printer: Printer) -> None:
        if self.source:
            _print_operands(printer, self)
            printer.print_string(f" : {self.source.type}")
        if self.text is not None:
            printer.print_string(" str ")
            printer.print_string_literal(self.text.data)
        elif not self.source or self.ending != "newline":
            printer.print_string(f" punctuation <{self.ending}>")
        printer.print_op_attributes(self.attributes)

    @property
    def ending(self) -> str:
        return "newline" if self.punctuation is None else self.punctuation.data


def _verify_access(op: vector.LoadOp | vector.StoreOp, type: Attribute) -> None:
    """Unlike xDSL, MLIR allows a memref whose elements are whole vectors."""
    op.get_irdl_definition().verify(op)
    base: Any = op.base.type
    if base.element_type not in (type, scalar_of(type)):
        raise VerifyException(f"expected a memref of {type} or of its elements, found {base}")
    if len(op.indices) != base.get_num_dims():
        raise VerifyException(f"expected an index for each dimension of {base}")


class LoadOp(vector.LoadOp):
    def verify_(self) -> None:
        _verify_access(self, self.result.type)


class StoreOp(vector.StoreOp):
    def verify_(self) -> None:
        _verify_access(self, self.vector.type)


_ACCESSES = (LoadOp, StoreOp, vector.MaskedLoadOp, vector.MaskedStoreOp)

OPERATIONS: list[type[Operation]] = [
    *(ShapeCastOp, TransposeOp, ExtractStridedSliceOp, InsertStridedSliceOp, InterleaveOp),
    *(DeinterleaveOp, FromElementsOp, ToElementsOp, StepOp, ConstantMaskOp, MultiReductionOp),
    *(OuterProductOp, ContractOp, ScanOp, YieldOp, MaskOp, PrintOp),
    *map(with_hints, (*_ACCESSES, GatherOp, ScatterOp, ExpandLoadOp, CompressStoreOp)),
]
ATTRIBUTES: list[type[Attribute]] = [PunctuationAttr, IteratorTypeAttr]
