"""The ops whose name implies their maps and body, each defined by a line of a table."""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseIntElementsAttr,
    FloatAttr,
    IntegerAttr,
    f64,
    i32,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap
from xdsl.irdl import AttrSizedOperandSegments, irdl_op_definition, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ...formats import parse_result_types, print_result_types
from . import base
from .bodies import KINDS, Body, ElementwiseKindAttr, TypeFn, TypeFnAttr
from .structured import IndexOp

_Compute = Callable[[Body], SSAValue]

_BEFORE_ATTRIBUTES = ("kind", "indexing_maps")


@irdl_op_definition
class NamedOp(base.StructuredOp):
    """Its subscripts are as for `einsum`; an elementwise op has none.

    A capital letter is a window's dimension, and is added to its small letter in the first input.
    """

    name = "linalg.named"

    kind = opt_prop_def(ElementwiseKindAttr)
    indexing_maps = opt_prop_def(ArrayAttr[AffineMapAttr])
    cast = opt_prop_def(TypeFnAttr)
    strides = opt_prop_def(DenseIntElementsAttr)
    dilations = opt_prop_def(DenseIntElementsAttr)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    SUBSCRIPTS: ClassVar[str] = ""

    def __init__(
        self,
        inputs: Sequence[SSAValue],
        outputs: Sequence[SSAValue],
        properties: Mapping[str, Attribute] | None = None,
    ) -> None:
        properties = properties or {}
        unsigned = properties.get("cast") == TypeFnAttr(TypeFn.CAST_UNSIGNED)
        unsigned |= self.name.endswith("_unsigned")
        body = Body(base.element_types([*inputs, *outputs]), unsigned)
        super().__init__(
            operands=[inputs, outputs],
            result_types=[base.tensor_types(outputs)],
            properties=properties,
            regions=[body.region(self.compute(properties))],
        )

    @classmethod
    def compute(cls, properties: Mapping[str, Attribute]) -> _Compute:
        return _DEFINITIONS[cls.name.removeprefix("linalg.")][1]

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        if self.indexing_maps is not None:
            return self.indexing_maps
        if self.SUBSCRIPTS:
            return base.map_attributes(self._subscript_maps())
        if self.name == "linalg.contract":
            raise VerifyException("expected 'indexing_maps'")
        rank = len(base.shape_of(self.outputs[0]))
        return base.map_attributes(
            base.projection(rank, range(rank) if base.shape_of(each) else ())
            for each in self.operands
        )

    def _subscript_maps(self) -> list[AffineMap]:
        operands = self.SUBSCRIPTS.replace("->", ",").split(",")
        letters = list(dict.fromkeys(operands[-1] + "".join(operands)))
        loops: dict[str, AffineExpr] = {x: AffineDimExpr(d) for d, x in enumerate(letters)}
        windows = [letter for letter in letters if letter.isupper()]
        strides, dilations = (
            [1] * len(windows) if each is None else each.get_values()
            for each in (self.strides, self.dilations)
        )
        if not len(strides) == len(dilations) == len(windows):
            raise VerifyException(f"expected {len(windows)} strides and dilations")
        sliding = loops | {
            window.lower(): loops[window.lower()] * stride + loops[window] * dilation
            for window, stride, dilation in zip(windows, strides, dilations, strict=True)
        }
        return [
            AffineMap(
                len(letters), 0, tuple((loops if position else sliding)[x] for x in subscript)
            )
            for position, subscript in enumerate(operands)
        ]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        given: dict[str, Attribute] = {}
        while keyword := parser.parse_optional_keyword_in(_BEFORE_ATTRIBUTES):
            parser.parse_punctuation("=")
            given[keyword] = parser.parse_attribute()
        given |= parser.parse_optional_attr_dict()
        inputs, outputs = base.parse_ins_and_outs(parser)
        if parse_result_types(parser) != base.tensor_types(outputs):
            parser.raise_error(
                "expected a result of the same type for each tensor in 'outs'", start
            )
        known = cls.get_irdl_definition().properties
        try:
            op = cls(inputs, outputs, {name: given[name] for name in given if name in known})
        except VerifyException as error:
            parser.raise_error(str(error), start)
        op.attributes = {name: given[name] for name in given if name not in known}
        return op

    def print(self, printer: Printer) -> None:
        rest = {**self.properties, **self.attributes}
        for hidden in ("operandSegmentSizes", "linalg.memoized_indexing_maps"):
            rest.pop(hidden, None)
        for keyword in _BEFORE_ATTRIBUTES:
            if keyword in rest:
                printer.print_string(f" {keyword} = {rest.pop(keyword)}")
        printer.print_op_attributes(rest)
        base.print_ins_and_outs(printer, self.inputs, self.outputs)
        print_result_types(printer, self.result_types)


class ElementwiseOp(NamedOp):
    name = "linalg.elementwise"

    @classmethod
    def compute(cls, properties: Mapping[str, Attribute]) -> _Compute:
        if not isinstance(kind := properties.get("kind"), ElementwiseKindAttr):
            raise VerifyException("expected 'kind = #linalg.elementwise_kind<...>'")
        return _elementwise(kind.data)


def _elementwise(function: str) -> _Compute:
    return lambda body: body.apply(function, *body.inputs)


def _pool(kind: str) -> _Compute:
    function = {"sum": "add", "max": "max_signed", "min": "min_signed"}.get(kind, kind)
    return lambda body: body.apply(function, body.output, body.input(0))


def _contract(body: Body) -> SSAValue:
    return body.apply("add", body.output, body.apply("mul", body.input(0), body.input(1)))


def _contract_quantized(body: Body) -> SSAValue:
    """The last two inputs are the zero points of the first two."""
    lhs, rhs = (body.apply("sub", body.input(at), body.input(at + 2)) for at in (0, 1))
    return body.apply("add", body.output, body.apply("mul", lhs, rhs))


def _random(body: Body) -> SSAValue:
    """A linear congruential generator, stepped once per index, and scaled to [low, high)."""
    if len(body.inputs) != 3:
        raise VerifyException(f"expected 3 inputs, found {len(body.inputs)}")
    low, high, state = body.inputs
    multiplier, increment = (body.constant(IntegerAttr(n, i32)) for n in (1103515245, 12345))
    for loop in (0, 1):
        state = body.apply("add", body.convert(body.add(IndexOp(loop)), i32), state)
        state = body.apply("add", body.apply("mul", state, multiplier), increment)
    offset, unit = (body.constant(FloatAttr(x, f64)) for x in (2147483647.0, 2.3283064e-10))
    scale = body.apply("mul", body.apply("sub", high, low), unit)
    scaled = body.apply("mul", body.apply("add", offset, body.convert(state, f64)), scale)
    return body.convert(body.apply("add", scaled, low), body.output.type)


_CONTRACTIONS = {
    "dot": "k,k->",
    "matvec": "mk,k->m",
    "vecmat": "k,kn->n",
    "matmul": "mk,kn->mn",
    "batch_matvec": "bmk,bk->bm",
    "batch_vecmat": "bk,bkn->bn",
    "batch_matmul": "bmk,bkn->bmn",
    "batch_reduce_matmul": "bmk,bkn->mn",
    "mmt4d": "mkxz,nkyz->mnxy",
    "batch_mmt4d": "bmkxz,bnkyz->bmnxy",
    "contract": "",
    "conv_1d": "w,W->w",
    "conv_2d": "hw,HW->hw",
    "conv_3d": "dhw,DHW->dhw",
    "conv_1d_nwc_wcf": "nwc,Wcf->nwf",
    "conv_1d_ncw_fcw": "ncw,fcW->nfw",
    "conv_2d_nhwc_hwcf": "nhwc,HWcf->nhwf",
    "conv_2d_nhwc_fhwc": "nhwc,fHWc->nhwf",
    "conv_2d_nchw_fchw": "nchw,fcHW->nfhw",
    "conv_2d_ngchw_fgchw": "ngchw,fgcHW->ngfhw",
    "conv_2d_ngchw_gfchw": "ngchw,gfcHW->ngfhw",
    "conv_2d_nhwgc_gfhwc": "nhwgc,gfHWc->nhwgf",
    "conv_3d_ndhwc_dhwcf": "ndhwc,DHWcf->ndhwf",
    "conv_3d_ncdhw_fcdhw": "ncdhw,fcDHW->nfdhw",
    "depthwise_conv_1d_nwc_wc": "nwc,Wc->nwc",
    "depthwise_conv_1d_ncw_cw": "ncw,cW->ncw",
    "depthwise_conv_1d_nwc_wcm": "nwc,Wcm->nwcm",
    "depthwise_conv_2d_nhwc_hwc": "nhwc,HWc->nhwc",
    "depthwise_conv_2d_nchw_chw": "nchw,cHW->nchw",
    "depthwise_conv_2d_nhwc_hwcm": "nhwc,HWcm->nhwcm",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwc,DHWc->ndhwc",
    "depthwise_conv_3d_ncdhw_cdhw": "ncdhw,cDHW->ncdhw",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwc,DHWcm->ndhwcm",
}

RETIRED = {
    "matmul_transpose_a": "km,kn->mn",
    "matmul_transpose_b": "mk,nk->mn",
    "batch_matmul_transpose_a": "bkm,bkn->bmn",
    "batch_matmul_transpose_b": "bmk,bnk->bmn",
}
"""The contractions that older producers emit, and that MLIR 22 spells with `indexing_maps`."""

_QUANTIZED = (
    *("quantized_matmul", "quantized_batch_matmul", "conv_2d_nhwc_hwcf_q", "conv_2d_nhwc_fhwc_q"),
    *("conv_2d_nchw_fchw_q", "conv_2d_ngchw_gfchw_q", "conv_2d_nhwgc_gfhwc_q"),
    *("conv_3d_ndhwc_dhwcf_q", "depthwise_conv_2d_nhwc_hwc_q", "depthwise_conv_2d_nhwc_hwcm_q"),
)

_POOLINGS = {
    "nwc,W->nwc": ("sum", "max", "min", "max_unsigned", "min_unsigned"),
    "ncw,W->ncw": ("sum", "max"),
    "nhwc,HW->nhwc": ("sum", "max", "min", "max_unsigned", "min_unsigned"),
    "nchw,HW->nchw": ("sum", "max"),
    "ndhwc,DHW->ndhwc": ("sum", "max", "min"),
}


def _with_zero_points(name: str) -> str:
    plain = name.removeprefix("quantized_").removesuffix("_q")
    return _CONTRACTIONS[plain].replace("->", ",,->")


_DEFINITIONS: dict[str, tuple[str, _Compute]] = {
    **{name: (subscripts, _contract) for name, subscripts in (_CONTRACTIONS | RETIRED).items()},
    **{name: (_with_zero_points(name), _contract_quantized) for name in _QUANTIZED},
    **{
        f"pooling_{subscripts.partition(',')[0]}_{kind}": (subscripts, _pool(kind))
        for subscripts, kinds in _POOLINGS.items()
        for kind in kinds
    },
    **{
        kind.removesuffix("_signed"): ("", _elementwise(kind))
        for kind in KINDS
        if kind not in ("max_unsigned", "min_unsigned")
    },
    "copy": ("", lambda body: body.input(0)),
    "fill": ("", lambda body: body.input(0)),
    "fill_rng_2d": (",,->mn", _random),
}

NAMED: dict[str, type[NamedOp]] = {
    name: type(
        name.title().replace("_", "") + "Op",
        (NamedOp,),
        {"name": f"linalg.{name}", "SUBSCRIPTS": subscripts},
    )
    for name, (subscripts, _) in _DEFINITIONS.items()
}
"""Each op by its name, less `linalg.`."""
