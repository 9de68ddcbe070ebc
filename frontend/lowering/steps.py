"""How each step of the typed tree, other than control flow, is written as IR."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from xdsl.dialects import memref, tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IndexType,
    IntegerAttr,
    IntegerType,
    StringAttr,
    TensorType,
    f64,
    i1,
    i64,
)
from xdsl.ir import Attribute, OpResult, SSAValue

from ...dialects import agg, core
from ...dialects.upstream import linalg
from ...passes.support.emitter import Values
from ..tagged import INEXACT
from ..tree import Step
from ..types import Enum, List, Scalar, Union
from . import derivatives
from .writer import Writer, element_type

if TYPE_CHECKING:
    from .control import FunctionLowering as Lowering

Rule = Callable[["Lowering", Step], SSAValue | Values | None]

STEPS: dict[str, Rule] = {
    "request": derivatives.request,
    "tangent.to": derivatives.to_tangent,
    "tangent.from": derivatives.from_tangent,
}


def _lowers(op: str) -> Callable[[Callable[..., Any]], None]:
    """A rule that takes the writer, the step, and the step's operands as IR."""

    def register(rule: Callable[..., Any]) -> None:
        STEPS[op] = lambda f, step: rule(f.writer, step, *f.all(step.operands))

    return register


def _lowers_with_context(op: str) -> Callable[[Rule], None]:
    return lambda rule: STEPS.update({op: rule})


def _result(w: Writer, step: Step) -> Attribute:
    return w.types.of(step.results[0].type)


def _list(step: Step) -> List:
    type = (step.results if step.op.startswith("list.of") else step.operands)[0].type
    assert isinstance(type, List)
    return type


# Scalars

_lowers("same")(lambda w, step, value: value)
_lowers("compare")(lambda w, step, x, y: w.compare(step.detail, x, y))
_lowers("fits")(lambda w, step, x, y: w.value(core.FitsOp(step.detail, x, y)))
_lowers("check")(lambda w, step, condition, *values: w.check(condition, *step.detail, *values))
_lowers("string.concat")(lambda w, step, *parts: w.op("agg.concat", parts, agg.string))
_lowers("string.codes")(lambda w, step, value: w.value(agg.CodePointsOp(value)))


@_lowers("op")
def _(w: Writer, step: Step, *operands: SSAValue) -> SSAValue:
    """The detail is the op's name, or a tuple of that and each attribute's key and text."""
    name, *attributes = (step.detail,) if isinstance(step.detail, str) else step.detail
    result = w.op(name, operands, _result(w, step))
    assert isinstance(result, OpResult)
    result.op.attributes.update((key, StringAttr(text)) for key, text in attributes)
    return result


@_lowers("exact")
def _(w: Writer, step: Step, payload: SSAValue, is_exact: SSAValue) -> SSAValue:
    """Unlike a `check`, it is dropped if the int is never used."""
    w.check(is_exact, "OverflowError", INEXACT)
    return payload


@_lowers("convert")
def _(w: Writer, step: Step, value: SSAValue) -> SSAValue:
    source, target = step.operands[0].type, step.results[0].type
    assert isinstance(source, Scalar) and isinstance(target, Scalar)
    if target.kind == "c" and source.kind != "c":
        return w.make(_result(w, step), [_cast(w, value, source.kind, f64), w.constant(0.0, f64)])
    if source.kind == "f" and target.dtype == "uint64":
        return w.op("arith.fptoui", [value], i64)
    return _cast(w, value, source.kind, _result(w, step))


def _cast(w: Writer, value: SSAValue, kind: str, target: Attribute) -> SSAValue:
    source, sign = value.type, "s" if kind == "i" else "u"
    if source == target:
        return value
    if target == i1:
        return w.compare("une" if kind == "f" else "ne", value, w.constant(0, source))
    if isinstance(source, IndexType):
        return _cast(w, w.op("arith.index_cast", [value], i64), kind, target)
    if isinstance(target, IndexType):
        return w.op("arith.index_cast", [_cast(w, value, kind, i64)], target)
    if core.is_float(target):
        return (
            w.resize_float(value, target)
            if kind == "f"
            else w.op(f"arith.{sign}itofp", [value], target)
        )
    if kind == "f":
        return _cast(w, w.op("arith.fptosi", [value], i64), "i", target)
    assert isinstance(source, IntegerType) and isinstance(target, IntegerType)
    widens = target.bitwidth > source.bitwidth
    return w.op(f"arith.ext{sign}i" if widens else "arith.trunci", [value], target)


# Records, tuples, functions and unions

_lowers("make")(lambda w, step, *parts: w.pack(step.results[0].type, parts))


@_lowers("get")
def _(w: Writer, step: Step, whole: SSAValue) -> SSAValue:
    return w.part(whole, step.operands[0].type, step.detail)


@_lowers("set")
def _(w: Writer, step: Step, record: SSAValue, value: SSAValue) -> None:
    w.store(w.value(agg.WithOp(w.unbox(record), step.detail, value)), record, [])


@_lowers("inject")
def _(w: Writer, step: Step, member: SSAValue) -> SSAValue:
    union = step.results[0].type
    assert isinstance(union, Union)
    return w.construct(
        w.types.of(union), w.types.constructors(union)[step.operands[0].type], [member]
    )


@_lowers("project")
def _(w: Writer, step: Step, value: SSAValue) -> Values:
    union = step.operands[0].type
    assert isinstance(union, Union)
    return w.match(value, union, [[step.results[0].type]], lambda _, member: [member], [True])


@_lowers("enum.position")
def _(w: Writer, step: Step, value: SSAValue) -> Values:
    type = step.operands[0].type
    assert isinstance(type, Enum)
    cases: dict[str, Callable[..., Values]] = {
        member.name: lambda i=i: [w.index(i)] for i, member in enumerate(type.cls)
    }
    return w.switch(w.symbols, value, cases)


# Calls


@_lowers_with_context("input")
def _(f: "Lowering", step: Step) -> SSAValue:
    return f.inputs[step.detail]


_lowers_with_context("origin")(lambda f, step: f.origin_of(step.operands[0]))


@_lowers_with_context("call")
def _(f: "Lowering", step: Step) -> Values:
    arguments = f.module.arguments(f, step.detail, f.all(step.operands))
    origins = [f.origin_of(step.operands[at]) for at in f.module.origins.passed[step.detail]]
    (result,) = f.writer.call(f.module.function(step.detail), [*arguments, *origins])
    return [f.writer.as_memory(result, each.type) for each in step.results]


# Lists, and the buffers that they are made in

_lowers("list.length")(lambda w, step, items: w.length(items, _list(step)))
_lowers("list.get")(lambda w, step, items, i: w.load(w.items(items, _list(step)), [i]))
_lowers("list.set")(lambda w, step, items, i, item: w.store(item, w.items(items, _list(step)), [i]))
_lowers("list.of_buffer")(lambda w, step, buffer: w.new_list(_list(step), buffer))
_lowers("buffer.set")(lambda w, step, buffer, i, item: w.store(item, buffer, [i]))
_lowers("buffer.new")(
    lambda w, step, length: w.value(memref.AllocOp([length], [], _result(w, step)))
)
_lowers("buffer.reserve")(lambda w, step, buffer, length: w.reserve(buffer, length))
_lowers("buffer.resized")(lambda w, step, buffer, length: w.prefix(buffer, length))


@_lowers("list.of_items")
def _(w: Writer, step: Step, *items: SSAValue) -> SSAValue:
    return w.new_list(_list(step), w.tensor_of(items, w.types.of(_list(step).element)))


@_lowers("list.resize")
def _(w: Writer, step: Step, items: SSAValue, length: SSAValue) -> None:
    buffer = w.items(items, _list(step))
    w.store(
        w.header(length, w.reserve(buffer, length) if step.detail == "grow" else buffer), items, []
    )


@_lowers("list.swap")
def _(w: Writer, step: Step, first: SSAValue, second: SSAValue) -> None:
    for contents, box in [(w.unbox(first), second), (w.unbox(second), first)]:
        w.store(contents, box, [])


@_lowers("dict.extra")
def _(w: Writer, step: Step, mapping: SSAValue) -> SSAValue:
    type = step.operands[0].type
    return w.part(mapping, type, len(type.parts) + w.types.extras.index(step.detail))


# Arrays

_lowers("array.dim")(lambda w, step, array: w.dim(array, step.detail))
_lowers("array.cast")(lambda w, step, array: w.op("memref.cast", [array], _result(w, step)))


@_lowers("array.store")
def _(w: Writer, step: Step, array: SSAValue, value: SSAValue, *indices: SSAValue) -> None:
    w.store(value, array, indices)


@_lowers("array.layout")
def _(w: Writer, step: Step, array: SSAValue) -> Values:
    base, offset, *rest = w.insert(memref.ExtractStridedMetaDataOp(array)).results
    return [base, offset, *rest[len(rest) // 2 :]]


@_lowers("array.view")
def _(w: Writer, step: Step, base: SSAValue, offset: SSAValue, *rest: SSAValue) -> SSAValue:
    return w.view(base, offset, rest[: len(rest) // 2], rest[len(rest) // 2 :], _result(w, step))


@_lowers_with_context("array.load")
def _(f: "Lowering", step: Step) -> SSAValue | Values:
    array, indices = step.operands[0], f.all(step.operands[1:])
    source = array.step
    if source is not None and source.op == "array.generate" and f.uses.is_fused(array):
        return f.body(source.blocks[0], source.detail, indices)
    return f.writer.load(f[array], indices)


@_lowers_with_context("array.generate")
def _(f: "Lowering", step: Step) -> SSAValue | None:
    if f.uses.is_fused(step.results[0]):
        return None
    first = step.blocks[0].steps[0]
    is_zero = first.op == "jump" and str(first.operands[0].constant) in ("0", "0.0", "False")
    if is_zero and not f.uses.is_only_read(step.results[0]):  # New memory is zeroed already.
        return f.writer.value(memref.AllocOp(f.all(step.operands), [], _result(f.writer, step)))

    def element(*indices: SSAValue) -> SSAValue:
        return f.body(step.blocks[0], step.detail, indices)[0]

    return _new_array(f, step, f.writer.generate(f.all(step.operands), element))


@_lowers_with_context("array.of_items")
def _(f: "Lowering", step: Step) -> SSAValue:
    element = f.writer.types.of(step.results[0].type.parts[0])
    return _new_array(f, step, f.writer.tensor_of(f.all(step.operands), element))


@_lowers_with_context("array.matmul")
def _(f: "Lowering", step: Step) -> SSAValue:
    w, (left, right, *sizes) = f.writer, f.all(step.operands)
    element = element_type(left)
    empty = w.op("tensor.empty", sizes, TensorType(element, [DYNAMIC_INDEX] * len(sizes)))
    zeros = w.value(linalg.FillOp([w.constant(0.0, element)], [empty]))
    return _new_array(f, step, w.value(linalg.NAMED[step.detail]([left, right], [zeros])))


@_lowers_with_context("array.concatenate")
def _(f: "Lowering", step: Step) -> SSAValue:
    pieces = list(map(f.writer.to_tensor, f.all(step.operands)))
    op = tensor.ConcatOp.create(
        operands=pieces,
        result_types=[pieces[0].type],
        properties={"dim": IntegerAttr(step.detail, i64)},
    )
    return _new_array(f, step, f.writer.value(op))


def _new_array(f: "Lowering", step: Step, contents: SSAValue) -> SSAValue:
    return contents if f.uses.is_only_read(step.results[0]) else f.writer.to_buffer(contents)
