"""Runs upstream's passes from StableHLO and CHLO to `linalg`, as jaxlib ships them."""

import re
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from jaxlib.mlir import ir, passmanager
from jaxlib.mlir._mlir_libs import _jax_mlir_ext
from jaxlib.mlir.dialects import chlo, sdy, stablehlo

from ....diagnostics import CompileError, Diagnostic, Position
from .leftovers import SCAN

_PIPELINE = """builtin.module(
    func.func(stablehlo-legalize-composite-to-call, chlo-legalize-to-stablehlo),
    stablehlo-legalize-to-linalg)"""

_Values = Sequence[Any]

_POSITION = re.compile(r'"([^"]*)":(\d+):(\d+)')

stablehlo.register_stablehlo_passes()


def legalize(text: str, buffer_name: str, fallback: Position) -> str:
    """The legalised module, in generic form with its locations."""
    with _new_context():
        passes = passmanager.PassManager.parse(_PIPELINE)
        # It would refuse the empty slices that the passes write. Tanoak verifies their output.
        passes.enable_verifier(False)
        passes.run(ir.Module.parse("").operation)  # This loads the dialects that they produce.
        try:
            module = ir.Module.parse(text).operation
            module.walk(_prepare)
            passes.run(module)
        except ir.MLIRError as error:
            found = [_diagnostic(each, buffer_name, fallback) for each in error.error_diagnostics]
            raise CompileError.of(found or [Diagnostic.at(fallback, str(error))]) from None
        return str(module.get_asm(print_generic_op_form=True, enable_debug_info=True))


def _new_context() -> ir.Context:
    _jax_mlir_ext.register_dialects(registry := ir.DialectRegistry())
    context = ir.Context()
    context.enable_multithreading(False)
    context.append_dialect_registry(registry)
    for dialect in (chlo, sdy, stablehlo):
        dialect.register_dialect(context)
    return context


def _prepare(op: Any) -> ir.WalkResult:
    if (rewrite := _BEFORE_UPSTREAM.get(op.name)) is not None:
        with ir.InsertionPoint(op), op.location:
            values = rewrite(op)
        if values is not None:
            for result, value in zip(op.results, values, strict=True):
                result.replace_all_uses_with(value)
            op.erase()
    return ir.WalkResult.ADVANCE


def _use_math(op: Any) -> _Values | None:
    """Upstream's formulas are right in value, but not everywhere in slope: `asinh` at 0."""
    if not isinstance(op.result.type.element_type, ir.FloatType):
        return None
    name = op.name.replace("chlo.", "math.")
    return [ir.Operation.create(name, [op.result.type], [*op.operands]).result]


def _bessel_i1e(op: Any) -> _Values:
    """Upstream's formula has the factor `sign(x) * abs(x)`, which hides the slope of 1/2 at 0."""
    (x,), type = op.operands, op.result.type
    zero, half = (chlo.constant_like(ir.FloatAttr.get(type.element_type, n), x) for n in (0, 0.5))
    is_zero = stablehlo.compare(x, zero, stablehlo.ComparisonDirectionAttr.get("EQ"))
    return [stablehlo.select(is_zero, stablehlo.multiply(x, half), chlo.bessel_i1e(x))]


def _trivial_reduce(op: Any) -> _Values | None:
    """Upstream leaves a reduction along no dimension, or of no elements."""
    operands, count = list(op.operands), len(op.results)
    if 0 in operands[0].type.shape:
        pairs = zip(op.results, operands[count:], strict=True)
        return [stablehlo.broadcast_in_dim(result.type, initial, []) for result, initial in pairs]
    is_identity = [each.type for each in operands[:count]] == [each.type for each in op.results]
    return operands[:count] if is_identity else None


def _running_total(op: Any) -> _Values | None:
    """JAX writes `cumsum` as a window as long as the axis, which takes quadratic time."""
    source, initial, *others = op.operands
    steps = ("window_strides", "base_dilations", "window_dilations")
    if others or source.type != op.result.type or "padding" not in op.attributes:
        return None
    if any(step != 1 for name in steps if name in op.attributes for step in op.attributes[name]):
        return None
    window, shape = list(op.attributes["window_dimensions"]), source.type.shape
    axes = [axis for axis, size in enumerate(window) if size != 1]
    if len(axes) != 1 or window[axis := axes[0]] != shape[axis]:
        return None
    padding = np.asarray(op.attributes["padding"])
    if np.count_nonzero(padding) != 1:
        return None

    def oriented(tensor: Any) -> Any:
        return stablehlo.reverse(tensor, [axis]) if padding[axis, 1] else tensor

    totals = ir.RankedTensorType.get(shape[:axis] + shape[axis + 1 :], source.type.element_type)
    scan = ir.Operation.create(
        "stablehlo.custom_call",
        [source.type],
        [oriented(source), stablehlo.broadcast_in_dim(totals, initial, [])],
        {"call_target_name": ir.StringAttr.get(SCAN), "dimension": ir.Attribute.parse(str(axis))},
        regions=1,
    )
    op.regions[0].blocks[0].append_to(scan.regions[0])
    return [oriented(scan.result)]


def _along_features(op: Any, features: Any) -> Any:
    axis = op.attributes["feature_index"].value
    return stablehlo.broadcast_in_dim(op.operands[0].type, features, [axis])


def _normalized(op: Any, mean: Any, variance: Any) -> Any:
    x, scale, offset, *_ = op.operands
    epsilon = ir.FloatAttr.get(x.type.element_type, op.attributes["epsilon"].value)
    deviation = stablehlo.sqrt(stablehlo.add(variance, chlo.constant_like(epsilon, variance)))
    factor = _along_features(op, stablehlo.divide(scale, deviation))
    centred = stablehlo.subtract(x, _along_features(op, mean))
    return stablehlo.add(stablehlo.multiply(centred, factor), _along_features(op, offset))


def _batch_norm_training(op: Any) -> _Values | None:
    x, scale, _ = op.operands
    if not x.type.has_static_shape:
        return None
    element, features = x.type.element_type, op.attributes["feature_index"].value
    axes = [axis for axis in range(x.type.rank) if axis != features]
    count = ir.FloatAttr.get(element, prod(x.type.shape[axis] for axis in axes))
    scalar = ir.RankedTensorType.get([], element)
    zero = stablehlo.constant(ir.DenseElementsAttr.get_splat(scalar, ir.FloatAttr.get(element, 0)))

    def average(terms: Any) -> Any:
        total = stablehlo.ReduceOp([scale.type], [terms], [zero], axes)
        with ir.InsertionPoint(block := total.body.blocks.append(scalar, scalar)):
            stablehlo.return_([stablehlo.add(*block.arguments)])
        return stablehlo.divide(total.result, chlo.constant_like(count, scale))

    centred = stablehlo.subtract(x, _along_features(op, mean := average(x)))
    variance = average(stablehlo.multiply(centred, centred))
    return [_normalized(op, mean, variance), mean, variance]


_BEFORE_UPSTREAM: dict[str, Callable[[Any], _Values | None]] = {
    **{f"chlo.{name}": _use_math for name in ("acos", "acosh", "asin", "asinh", "atan", "atanh")},
    **{f"chlo.{name}": _use_math for name in ("cosh", "erf", "erfc", "sinh")},
    "chlo.bessel_i1e": _bessel_i1e,
    "stablehlo.batch_norm_inference": lambda op: [_normalized(op, *op.operands[3:])],
    "stablehlo.batch_norm_training": _batch_norm_training,
    "stablehlo.reduce": _trivial_reduce,
    "stablehlo.reduce_window": _running_total,
}
"""Each gives the values that replace an op, or None to leave it."""


def _diagnostic(reported: Any, buffer_name: str, fallback: Position) -> Diagnostic:
    if (found := _POSITION.search(str(reported.location))) is None:
        return Diagnostic.at(fallback, reported.message)
    file = fallback.file if found[1] == buffer_name else found[1]
    return Diagnostic.at(Position(file, int(found[2]), int(found[3])), reported.message)
