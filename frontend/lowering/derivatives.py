"""Requests for derivatives, and conversion between the IR's derived types and Python's.

In Python a derivative has its argument's classes, with `None` where there is nothing to
differentiate. The IR's tangent drops those parts, and has tensors in place of memory.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from xdsl.dialects.builtin import TensorType, f64
from xdsl.ir import Attribute, SSAValue

from ...dialects import ad, agg, core
from ...passes.support.emitter import Values
from .. import steps
from ..tagged import is_tagged
from ..tree import Derived
from ..types import (
    FLOAT,
    NONE,
    Array,
    List,
    Record,
    Scalar,
    Type,
    Union,
    counterpart,
    is_differentiable,
    reachable,
)
from .control import FunctionLowering
from .declarations import Declarations
from .writer import Writer, element_type

_REQUESTS = {
    "jvp": ad.JvpOp,
    "vjp": ad.VjpOp,
    "reverse": ad.GradientOp,
    "forward": ad.DifferentiateOp,
}


def request(f: FunctionLowering, step: steps.Request) -> Values:
    arguments, vectors = f.arguments(step.callee, step.arguments), f.all(step.vectors)
    w, types = f.writer, [result.type for result in step.results]
    callee = f.module.function(step.callee).sym_name.data
    results = list(map(w.types.of_values, types))
    op = w.insert(_REQUESTS[step.kind](callee, arguments, step.wrt, results, vectors))
    return list(map(w.as_memory, op.results, types))


def preview(f: FunctionLowering, step: steps.Preview) -> SSAValue:
    w = f.writer
    copies = w.insert(core.CloneOp(f.arguments(step.callee, step.arguments))).copies
    return w.as_memory(w.call(f.module.function(step.callee), copies)[0], step.results[0].type)


def from_tangent(f: FunctionLowering, step: steps.FromTangent) -> SSAValue:
    w, derived, varied = f.writer, step.tangent.type, step.varied
    assert isinstance(derived, Derived)
    shape = _Shape(derived.of, step.results[0].type, derived.by, step.is_boxed)
    zeros = [w.value(ad.ZeroOp(f[varied], w.types.of(Derived(varied.type))))] if varied else []
    return _Reader(f.module, w).read(f[step.tangent], shape, *zeros)


def to_tangent(f: FunctionLowering, step: steps.ToTangent) -> SSAValue:
    derived = step.results[0].type
    assert isinstance(derived, Derived)
    return _write(f.module, f.writer, f[step.derivative], _Shape(derived.of, step.derivative.type))


class _Shape(NamedTuple):
    primal: Type
    python: Type
    """The derivative as Python has it."""
    by: Type | None = None
    """A tuple, whose shape is found at each float of `primal`."""
    is_boxed: bool = False
    """Whether that tuple has one item, and Python's derivative has just the item's shape."""
    batch: int = 0
    """The rank of a tensor that holds many derivatives. Its axes go in front of each leaf's."""

    def parts(self) -> Iterator[tuple[int | None, "_Shape"]]:
        """Each part, and its position in the IR's derived type if it has one."""
        names = self.primal.fields if isinstance(self.primal, Record) else self.primal.parts
        constant = self.primal.nodiff if isinstance(self.primal, Record) else ()
        kept = 0
        for name, primal, python in zip(names, self.primal.parts, self.python.parts, strict=True):
            is_kept = name not in constant and is_differentiable(primal)
            yield kept if is_kept else None, self._replace(primal=primal, python=python)
            kept += is_kept

    def member(self, primal: Type) -> "_Shape":
        return self._replace(primal=primal, python=counterpart(primal, self.python))

    @property
    def is_recursive(self) -> bool:
        return isinstance(self.primal, Record | Union) and self.primal in reachable(
            self.primal.parts
        )


class _Reader:
    def __init__(self, module: Declarations, writer: Writer) -> None:
        self.module = module
        self.w = writer

    def read(self, value: SSAValue, shape: _Shape, *zero: SSAValue) -> SSAValue:
        """A batch may be empty, so a `zero` that is like its members gives their sizes."""
        if not shape.is_recursive:
            return self._read(value, shape, *zero)
        return self.module.helper(
            self.w,
            ("read", shape),
            "from_tangent",
            [value, *zero],
            self.w.types.of(shape.python),
            lambda w, v, *like: _Reader(self.module, w)._read(v, shape, *like),
        )

    def _read(self, value: SSAValue, shape: _Shape, *zero: SSAValue) -> SSAValue:
        w, primal = self.w, shape.primal
        model = zero[0] if shape.batch else value

        def part(take: Callable[[SSAValue], SSAValue], inner: _Shape) -> SSAValue:
            like = map(take, zero) if shape.batch else zero
            return self.read(self._each(value, shape.batch, take), inner, *like)

        def field(at: int, record: SSAValue) -> SSAValue:
            return w.get(w.symbols, w.unbox(record), at)

        match primal:
            case Union() if is_tagged(primal):  # Its tangent is a struct of the payload alone.
                return part(partial(field, 0), shape._replace(primal=FLOAT))
            case Scalar() | Array() if shape.by is not None:
                batch = primal.rank if isinstance(primal, Array) else 0
                by, like = shape.by, zero if batch else ()
                if shape.is_boxed:
                    value = self._each(value, batch, partial(field, 0))
                    by, like = by.parts[0], [field(0, each) for each in like]
                return self.read(value, _Shape(by, shape.python, batch=batch), *like)
            case Scalar() if shape.batch:
                respelt = partial(_respelt, w, w.types.of(shape.python.parts[0]))
                return w.to_buffer(self._each(value, shape.batch, respelt))
            case Scalar():
                return _respelt(w, w.types.of(shape.python), value)
            case Array():
                element = w.types.of(shape.python.parts[0])
                return w.to_buffer(self._joined(value, shape.batch, model, primal.rank, element))
            case List():
                assert isinstance(shape.python, List)
                ((_, item),) = shape.parts()
                if not shape.batch and element_type(value) == w.types.of(item.python):
                    return w.new_list(shape.python, value)
                items = w.generate(
                    [w.dim(model, 0)],
                    lambda i: part(lambda v: w.load(v, [i], checked=bool(shape.batch)), item),
                )
                return w.new_list(shape.python, items)
            case Union():
                return self._union(model, shape, primal, part, zero)
        parts = [
            _nothing(w, inner.python) if at is None else part(partial(field, at), inner)
            for at, inner in shape.parts()
        ]
        return w.pack(shape.python, parts)

    def _union(
        self,
        model: SSAValue,
        shape: _Shape,
        primal: Union,
        part: Callable[[Callable[[SSAValue], SSAValue], _Shape], SSAValue],
        zero: Values,
    ) -> SSAValue:
        w = self.w

        def case(label: str, member: _Shape, *fields: SSAValue) -> Values:
            def payload(v: SSAValue) -> SSAValue:
                return w.switch(
                    w.symbols, v, {label: lambda f: [f]}, lambda: [w.placeholder(fields[0].type)]
                )[0]

            if not fields:
                result = _nothing(w, member.python)
            elif shape.batch:
                result = part(payload, member)
            else:
                result = self.read(fields[0], member, *zero)
            if not isinstance(shape.python, Union):
                return [result]
            return [
                w.construct(
                    w.types.of(shape.python),
                    w.types.constructors(shape.python)[member.python],
                    [result],
                )
            ]

        cases = {
            label: partial(case, label, shape.member(m))
            for m, label in w.types.constructors(primal).items()
        }
        return w.switch(w.symbols, model, cases)[0]

    def _each(
        self, value: SSAValue, batch: int, convert: Callable[[SSAValue], SSAValue]
    ) -> SSAValue:
        if not batch:
            return convert(value)
        return self.w.generate(
            self._sizes(value, batch), lambda *at: convert(self.w.load(value, at))
        )

    def _sizes(self, value: SSAValue, rank: int) -> Values:
        return [self.w.dim(value, axis) for axis in range(rank)]

    def _joined(
        self, value: SSAValue, batch: int, model: SSAValue, rank: int, element: Attribute
    ) -> SSAValue:
        w = self.w
        if not batch:
            return (
                value
                if element_type(value) == element
                else self._each(value, rank, partial(_respelt, w, element))
            )
        sizes = [*self._sizes(value, batch), *self._sizes(model, rank)]
        return w.generate(
            sizes, lambda *at: _respelt(w, element, w.load(w.load(value, at[:batch]), at[batch:]))
        )


def _respelt(w: Writer, type: Attribute, number: SSAValue) -> SSAValue:
    """A float in another width, or a complex number as the other of two like structs."""
    if number.type == type or not isinstance(type, agg.StructType):
        return w.resize_float(number, type)
    widths = [field.type for field in w.symbols.fields(type)]
    return w.make(
        type, [w.resize_float(w.get(w.symbols, number, i), t) for i, t in enumerate(widths)]
    )


def _nothing(w: Writer, python: Type) -> SSAValue:
    if isinstance(python, List):  # A dict's keys, which inference fills in from the argument.
        return w.new_list(python, w.tensor_of([], w.types.of(python.element)))
    return (
        w.unit() if python == NONE else w.pack(python, [_nothing(w, part) for part in python.parts])
    )


def _write(
    module: Declarations, w: Writer, value: SSAValue, shape: _Shape, may_call: bool = True
) -> SSAValue:
    primal, python = shape.primal, shape.python
    tangent = w.types.of(Derived(primal))
    if may_call and shape.is_recursive:
        return module.helper(
            w,
            ("write", shape),
            "to_tangent",
            [value],
            tangent,
            lambda inner, v: _write(module, inner, v, shape, False),
        )
    match primal:
        case Scalar():
            return _respelt(w, tangent, value)
        case Union() if is_tagged(primal):
            return w.make(tangent, [w.resize_float(value, f64)])
        case Array():
            assert isinstance(tangent, TensorType)
            sizes = [w.dim(value, axis) for axis in range(primal.rank)]
            return w.generate(
                sizes, lambda *at: _respelt(w, tangent.element_type, w.load(value, at))
            )
        case List():
            assert isinstance(python, List)
            items, ((_, item),) = w.items(value, python), shape.parts()
            return w.generate(
                [w.length(value, python)], lambda i: _write(module, w, w.load(items, [i]), item)
            )
        case Union():
            assert isinstance(python, Union)
            sources = {shape.member(member).python: member for member in reversed(primal.members)}

            def arm(position: int, bound: SSAValue) -> Values:
                member = sources[python.members[position]]
                fields = (
                    [_write(module, w, bound, shape.member(member))]
                    if is_differentiable(member)
                    else []
                )
                return [w.construct(tangent, w.types.constructors(primal)[member], fields)]

            return w.match(
                value, python, [[m] for m in python.members], arm, [True] * len(python.members)
            )[0]
    parts = [
        _write(module, w, w.part(value, python, i), part)
        for i, (at, part) in enumerate(shape.parts())
        if at is not None
    ]
    if isinstance(tangent, TensorType):  # The tangent of a record that is held in memory.
        return w.op("tensor.from_elements", [w.make(tangent.element_type, parts)], tangent)
    return w.make(tangent, parts)
