"""The table that lowers each kind of step, other than control flow, to IR."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from xdsl.dialects import memref, tensor
from xdsl.dialects.builtin import (
    IndexType,
    IntegerAttr,
    IntegerType,
    StringAttr,
    UnitAttr,
    i1,
    i64,
)
from xdsl.ir import Attribute, OpResult, SSAValue

from ...dialects import agg, core, fn
from ...dialects.externals import CALL_BACK
from ...dialects.upstream import linalg
from ...dialects.upstream.math import APPROXIMATE
from ...passes.analysis.structured import Operand
from ...passes.support.emitter import Values
from ...passes.support.generics import empty, generic, splat
from .. import steps
from ..classes import is_changeable
from ..externals import External
from ..tagged import INEXACT
from ..tree import Step, Value
from ..types import Enum, List, Scalar, Union, reachable
from . import derivatives
from .control import FunctionLowering, Lowered
from .writer import Writer, element_type

_Step = TypeVar("_Step", bound=Step)
_Lowering = Callable[[FunctionLowering, _Step], Lowered]

LOWERINGS: dict[type[Step], _Lowering[Any]] = {}


def _lowers(kind: type[_Step]) -> Callable[[_Lowering[_Step]], None]:
    return lambda lowering: LOWERINGS.update({kind: lowering})


def _result(f: FunctionLowering, step: Step) -> Attribute:
    return f.writer.types.of(step.results[0].type)


# Scalars

_lowers(steps.Same)(lambda f, s: f[s.value])
_lowers(steps.Compare)(lambda f, s: f.writer.compare(s.predicate, f[s.left], f[s.right]))
_lowers(steps.Fits)(lambda f, s: f.writer.value(core.FitsOp(s.operation, f[s.left], f[s.right])))
_lowers(steps.Check)(lambda f, s: f.check(s, f[s.condition]))


@_lowers(steps.Op)
def _(f: FunctionLowering, step: steps.Op) -> SSAValue:
    result = f.writer.op(step.name, f.all(step.arguments), _result(f, step))
    assert isinstance(result, OpResult)
    result.op.attributes.update((key, StringAttr(text)) for key, text in step.attributes)
    if step.is_approximate:
        result.op.properties["fastmath"] = APPROXIMATE
    return result


@_lowers(steps.ExactInt)
def _(f: FunctionLowering, step: steps.ExactInt) -> SSAValue:
    payload = f[step.payload]
    f.writer.check(f[step.is_exact], "OverflowError", INEXACT)
    return payload


@_lowers(steps.Convert)
def _(f: FunctionLowering, step: steps.Convert) -> SSAValue:
    w, value, source, target = f.writer, f[step.value], step.value.type, step.results[0].type
    assert isinstance(source, Scalar) and isinstance(target, Scalar)
    if target.kind == "c" and source.dtype != target.dtype:
        real = w.types.of(target.real)
        if source.kind == "c":
            parts = [w.resize_float(w.part(value, source, at), real) for at in (0, 1)]
        else:
            parts = [_cast(w, value, source.kind, real), w.constant(0.0, real)]
        return w.make(_result(f, step), parts)
    if source.kind == "f" and target.dtype == "uint64":
        return w.op("arith.fptoui", [value], i64)
    return _cast(w, value, source.kind, _result(f, step))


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


# Records, tuples, closures, unions and strings

_lowers(steps.Make)(lambda f, s: f.writer.pack(s.results[0].type, f.all(s.parts)))
_lowers(steps.Get)(lambda f, s: f.writer.part(f[s.whole], s.whole.type, s.index))
_lowers(steps.StringConcat)(lambda f, s: f.writer.op("agg.concat", f.all(s.operands), agg.string))
_lowers(steps.StringCodes)(lambda f, s: f.writer.value(agg.CodePointsOp(f[s.value])))


@_lowers(steps.SetField)
def _(f: FunctionLowering, step: steps.SetField) -> None:
    w, record, value = f.writer, f[step.target], f[step.value]
    w.store(w.value(agg.WithOp(w.unbox(record), step.name, value)), record, [])


@_lowers(steps.Inject)
def _(f: FunctionLowering, step: steps.Inject) -> SSAValue:
    w, union, member = f.writer, step.results[0].type, f[step.member]
    assert isinstance(union, Union)
    return w.construct(w.types.of(union), w.types.constructors(union)[step.member.type], [member])


@_lowers(steps.Project)
def _(f: FunctionLowering, step: steps.Project) -> Values:
    union, groups = step.union.type, [[step.results[0].type]]
    assert isinstance(union, Union)
    return f.writer.match(f[step.union], union, groups, lambda _, member: [member], [True])


@_lowers(steps.EnumPosition)
def _(f: FunctionLowering, step: steps.EnumPosition) -> Values:
    w, type = f.writer, step.member.type
    assert isinstance(type, Enum)
    cases: dict[str, Callable[..., Values]] = {
        member.name: lambda i=i: [w.index(i)] for i, member in enumerate(type.cls)
    }
    return w.switch(w.symbols, f[step.member], cases)


# Calls and derivatives

_lowers(steps.Input)(lambda f, s: f.inputs[s.reference])
_lowers(steps.Origin)(lambda f, s: f.origin_of(s.value))
_lowers(steps.Preview)(derivatives.preview)
_lowers(steps.Request)(derivatives.request)
_lowers(steps.ToTangent)(derivatives.to_tangent)
_lowers(steps.FromTangent)(derivatives.from_tangent)


@_lowers(steps.Call)
def _(f: FunctionLowering, step: steps.Call) -> Values:
    arguments = f.arguments(step.callee, step.arguments)
    origins = [f.origin_of(step.arguments[at]) for at in f.module.origins.passed[step.callee]]
    (result,) = f.writer.call(f.module.function(step.callee), [*arguments, *origins])
    return [f.writer.as_memory(result, each.type) for each in step.results]


@_lowers(steps.Vmap)
def _(f: FunctionLowering, step: steps.Vmap) -> Values:
    w = f.writer

    def exactly(batch: Value) -> SSAValue:
        if batch.type not in w.types.resized:
            return f[batch]
        return w.prefix(_items(f, batch), w.length(f[batch], _list(batch)))

    def body(*examples: SSAValue) -> Values:
        (results,) = f.body(step.body, step.label, examples)
        return [w.get(w.symbols, results, at) for at in range(len(step.results))]

    batches, types = list(map(exactly, step.batches)), [w.types.of(r.type) for r in step.results]
    region = w.region([w.types.of(each.type) for each in step.body.parameters], body, fn.YieldOp)
    op = fn.VmapOp(batches, step.in_axes, region, types, step.out_axes, step.names)
    return w.insert(op).results


@_lowers(steps.CallExternal)
def _(f: FunctionLowering, step: steps.CallExternal) -> Values:
    results = [f.writer.types.of(each.type) for each in step.results]
    return f.module.external(f.writer, step.function, f.all(step.arguments), results)


_lowers(steps.CellLoad)(lambda f, s: f.writer.load(f[s.cell], []))
for _kind in (steps.CellStore, steps.Keep):
    _lowers(_kind)(lambda f, s: f.writer.store(f[s.value], f[s.target], []))


@_lowers(steps.Recall)
def _(f: FunctionLowering, step: steps.Recall) -> SSAValue:
    w = f.writer
    return w.load(f[step.cell], []) if step.may_be_filled else w.constant(0.0, _result(f, step))


@_lowers(steps.CallBack)
def _(f: FunctionLowering, step: steps.CallBack) -> Values:
    w, given, callbacks = f.writer, f[step.given], f.writer.types.callbacks
    if step.is_stopped:
        given = w.op("ad.stop_gradient", [given], given.type)
    if any(map(is_changeable, reachable([step.given.type]))):
        # An external call is known to read only the box, so no later write must reach further.
        (given,) = w.insert(core.CloneOp([given])).copies
    number = w.index(callbacks.setdefault(step.callback, len(callbacks)))
    start = External(
        "tanoak_call_back",
        python=CALL_BACK,
        continues_call_back=True,
        refusal=step.callback.refusal,
    )
    results = [w.types.of(each.type) for each in step.results]
    return f.module.external(
        w, start, [number, f[step.turn], w.box(given), f[step.dependence]], results
    )


# Lists, the buffers in which they are filled, and dicts


def _list(value: Value) -> List:
    assert isinstance(value.type, List)
    return value.type


def _items(f: FunctionLowering, items: Value) -> SSAValue:
    return f.writer.items(f[items], _list(items))


_lowers(steps.ListLength)(lambda f, s: f.writer.length(f[s.items], _list(s.items)))
_lowers(steps.ListGet)(lambda f, s: f.writer.load(_items(f, s.items), [f[s.index]]))
_lowers(steps.ListOfBuffer)(lambda f, s: f.writer.new_list(_list(s.results[0]), f[s.buffer]))
_lowers(steps.BufferReserve)(lambda f, s: f.writer.reserve(f[s.buffer], f[s.length]))
_lowers(steps.BufferPrefix)(lambda f, s: f.writer.prefix(f[s.buffer], f[s.length]))
_lowers(steps.BufferNew)(lambda f, s: _allocate(f, s, [s.length]))


@_lowers(steps.ListOfItems)
def _(f: FunctionLowering, step: steps.ListOfItems) -> SSAValue:
    w, type = f.writer, _list(step.results[0])
    return w.new_list(type, w.tensor_of(f.all(step.items), w.types.of(type.element)))


@_lowers(steps.ListSet)
def _(f: FunctionLowering, step: steps.ListSet) -> None:
    index, value = f[step.index], f[step.value]
    f.writer.store(value, _items(f, step.target), [index])


@_lowers(steps.BufferSet)
def _(f: FunctionLowering, step: steps.BufferSet) -> None:
    index, value = f[step.index], f[step.value]
    f.writer.store(value, f[step.target], [index])


@_lowers(steps.ListResize)
def _(f: FunctionLowering, step: steps.ListResize) -> None:
    w, length, buffer = f.writer, f[step.length], _items(f, step.target)
    header = w.header(length, w.reserve(buffer, length) if step.grows else buffer)
    w.store(header, f[step.target], [])


@_lowers(steps.ListSwap)
def _(f: FunctionLowering, step: steps.ListSwap) -> None:
    w, first, second = f.writer, f[step.first], f[step.second]
    for contents, box in [(w.unbox(first), second), (w.unbox(second), first)]:
        w.store(contents, box, [])


@_lowers(steps.DictExtra)
def _(f: FunctionLowering, step: steps.DictExtra) -> SSAValue:
    w, type = f.writer, step.mapping.type
    return w.part(f[step.mapping], type, len(type.parts) + w.types.extras.index(step.extra))


# Arrays

_lowers(steps.ArrayDim)(lambda f, s: f.writer.dim(f[s.array], s.axis))
_lowers(steps.ArrayCast)(lambda f, s: f.writer.op("memref.cast", [f[s.array]], _result(f, s)))
_lowers(steps.ArrayLoad)(lambda f, s: f.writer.load(f[s.array], f.all(s.indices)))
_lowers(steps.ArrayStore)(lambda f, s: f.writer.store(f[s.value], f[s.target], f.all(s.indices)))


@_lowers(steps.ArrayLayout)
def _(f: FunctionLowering, step: steps.ArrayLayout) -> Values:
    base, offset, *rest = f.writer.insert(memref.ExtractStridedMetaDataOp(f[step.array])).results
    return [base, offset, *rest[len(rest) // 2 :]]


@_lowers(steps.ArrayView)
def _(f: FunctionLowering, step: steps.ArrayView) -> SSAValue:
    offset, sizes, strides = f[step.offset], f.all(step.sizes), f.all(step.strides)
    return f.writer.view(f[step.array], offset, sizes, strides, _result(f, step))


@_lowers(steps.ArrayGenerate)
def _(f: FunctionLowering, step: steps.ArrayGenerate) -> SSAValue:
    def element(*indices: SSAValue) -> SSAValue:
        return f.body(step.body, step.label, indices)[0]

    first = step.body.steps[0]
    if not isinstance(first, steps.Jump) or first.values[0] in step.body.parameters:
        return _new_array(f, step, f.writer.generate(f.all(step.shape), element))
    is_zero = str(first.values[0].constant) in ("0", "0.0", "False")
    if is_zero and not f.uses.is_only_read(step.results[0]):  # New memory is zeroed already.
        return _allocate(f, step, step.shape)
    return _new_array(f, step, splat(f.writer, f[first.values[0]], f.all(step.shape)))


@_lowers(steps.ArrayCompute)
def _(f: FunctionLowering, step: steps.ArrayCompute) -> SSAValue:
    w, sizes, (*maps, axes) = f.writer, f.all(step.shape), step.maps
    inputs = {
        element: Operand(f[array], map)
        for element, array, map in zip(step.body.parameters, step.inputs, maps, strict=False)
        if step.initial is not None or f.uses.is_used(element)
    }
    is_no_larger = any({*axes} <= {*map, None} for map in maps)
    if step.initial is None:
        output = empty(w, w.types.of(step.results[0].type.parts[0]), sizes, is_no_larger)
    else:
        output = splat(w, f[step.initial], sizes, is_no_larger)

    def body(*elements: SSAValue) -> Values:
        given = dict(zip(inputs, elements, strict=False))
        arguments = [given.get(each, elements[-1]) for each in step.body.parameters]
        return f.body(step.body, step.label, arguments)

    result = generic(w, [*inputs.values()], Operand(output, axes), body, in_bounds=True)
    return _new_array(f, step, result)


@_lowers(steps.ArrayOfItems)
def _(f: FunctionLowering, step: steps.ArrayOfItems) -> SSAValue:
    element = f.writer.types.of(step.results[0].type.parts[0])
    return _new_array(f, step, f.writer.tensor_of(f.all(step.items), element))


@_lowers(steps.ArrayMatmul)
def _(f: FunctionLowering, step: steps.ArrayMatmul) -> SSAValue:
    w, left, right, sizes = f.writer, f[step.left], f[step.right], f.all(step.shape)
    zeros = splat(w, w.constant(0.0, element_type(left)), sizes)
    return _new_array(f, step, w.value(linalg.NAMED[step.name]([left, right], [zeros])))


@_lowers(steps.ArrayConcatenate)
def _(f: FunctionLowering, step: steps.ArrayConcatenate) -> SSAValue:
    pieces = list(map(f.writer.to_tensor, f.all(step.pieces)))
    op = tensor.ConcatOp.create(
        operands=pieces,
        result_types=[pieces[0].type],
        properties={"dim": IntegerAttr(step.axis, i64)},
    )
    return _new_array(f, step, f.writer.value(op))


@_lowers(steps.ArrayUninitialized)
def _(f: FunctionLowering, step: steps.ArrayUninitialized) -> SSAValue:
    array = _allocate(f, step, step.shape)
    f.writer.last_op.attributes[core.UNINITIALIZED] = UnitAttr()
    return array


def _allocate(f: FunctionLowering, step: Step, sizes: Sequence[Value]) -> SSAValue:
    return f.writer.value(memref.AllocOp(f.all(sizes), [], _result(f, step)))


def _new_array(f: FunctionLowering, step: Step, contents: SSAValue) -> SSAValue:
    return contents if f.uses.is_only_read(step.results[0]) else f.writer.to_buffer(contents)
