"""Requests for derivatives, and conversion between the IR's derived types and Python's.

In Python a derivative has its argument's classes, with `None` where there is nothing to
differentiate. The IR's tangent drops those parts, and has tensors in place of memory.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from xdsl.dialects.builtin import TensorType, UnitAttr, f64
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects import ad, agg, core
from ...passes.support.emitter import Values
from .. import steps
from ..tagged import is_tagged
from ..tree import Derived
from ..types import (
    FLOAT,
    NONE,
    UNSET,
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
    "auto": ad.JacobianOp,
    "hashes": ad.TraceOp,
    "joins": ad.TraceOp,
}


def request(f: FunctionLowering, step: steps.Request) -> Values:
    arguments, vectors = f.arguments(step.callee, step.arguments), f.all(step.vectors)
    w, types = f.writer, [result.type for result in step.results]
    callee = f.module.function(step.callee).sym_name.data
    results = list(map(w.types.of_values, types))
    op = w.insert(_REQUESTS[step.kind](callee, arguments, step.wrt, results, vectors))
    op.attributes[ad.DISCARDS_WRITES] = UnitAttr()  # `protected` or the API has made copies.
    if step.kind == "hashes":
        op.attributes[ad.HASHED] = UnitAttr()
    return list(map(w.as_memory, op.results, types))


def preview(f: FunctionLowering, step: steps.Preview) -> SSAValue:
    w = f.writer
    copies = w.insert(core.CloneOp(f.arguments(step.callee, step.arguments))).copies
    return w.as_memory(w.call(f.module.function(step.callee), copies)[0], step.results[0].type)


def from_tangent(f: FunctionLowering, step: steps.FromTangent) -> SSAValue:
    w, derived, varied = f.writer, step.tangent.type, step.varied
    assert isinstance(derived, Derived)
    pairing = _Pairing(derived.of, step.results[0].type, derived.by, borrows=step.borrows)
    zeros = [w.value(ad.ZeroOp(f[varied], w.types.of(Derived(varied.type))))] if varied else []
    return _Reader(f.module, w).read(f[step.tangent], pairing, *zeros)


def to_tangent(f: FunctionLowering, step: steps.ToTangent) -> SSAValue:
    derived = step.results[0].type
    assert isinstance(derived, Derived)
    pairing = _Pairing(derived.of, step.derivative.type, borrows=step.borrows)
    return _write(f.module, f.writer, f[step.derivative], pairing)


class _Pairing(NamedTuple):
    """A primal type, paired with the type that Python gives its derivative."""

    primal: Type
    python: Type
    by: Type | None = None
    """For a Jacobian, what is derived at each float of `primal`: an array, or a tuple of one item.

    The axes of an array follow those of any tensor of floats in which it stands.
    """
    batch: int = 0
    """The rank of a tensor that holds many derivatives. Its axes go in front of each leaf's."""
    borrows: bool = False
    """Whether an array and its tensor may share memory."""

    def parts(self) -> Iterator[tuple[int | None, "_Pairing"]]:
        """Each part, and its position in the IR's derived type if it has one."""
        names = self.primal.fields if isinstance(self.primal, Record) else self.primal.parts
        constant = self.primal.nodiff if isinstance(self.primal, Record) else ()
        kept = 0
        for name, primal, python in zip(names, self.primal.parts, self.python.parts, strict=True):
            is_kept = name not in constant and is_differentiable(primal)
            yield kept if is_kept else None, self._replace(primal=primal, python=python)
            kept += is_kept

    def member(self, primal: Type) -> "_Pairing":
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

    def read(self, value: SSAValue, pairing: _Pairing, *zero: SSAValue) -> SSAValue:
        """Convert the IR's derivative to Python's. `zero` gives the sizes if a batch is empty."""
        if not pairing.is_recursive:
            return self._read(value, pairing, *zero)
        return self.module.helper(
            self.w,
            ("read", pairing),
            "from_tangent",
            [value, *zero],
            self.w.types.of(pairing.python),
            lambda w, v, *like: _Reader(self.module, w)._read(v, pairing, *like),
        )

    def _read(self, value: SSAValue, pairing: _Pairing, *zero: SSAValue) -> SSAValue:
        w, primal = self.w, pairing.primal
        model = zero[0] if pairing.batch else value

        def part(take: Callable[[SSAValue], SSAValue], inner: _Pairing) -> SSAValue:
            like = map(take, zero) if pairing.batch else zero
            return self.read(self._each(value, pairing.batch, take), inner, *like)

        def field(at: int, record: SSAValue) -> SSAValue:
            return w.get(w.symbols, w.unbox(record), at)

        match primal:
            case Union() if is_tagged(primal):  # Its tangent is a struct of the payload alone.
                return part(partial(field, 0), pairing._replace(primal=FLOAT))
            case Scalar() | Array() if isinstance(pairing.by, Array):
                return self.read(value, _Pairing(pairing.python, pairing.python))
            case List(element=Scalar()) if isinstance(pairing.by, Array):
                assert isinstance(pairing.python, List)
                ((_, item),), sizes = pairing.parts(), self._sizes(value, pairing.by.rank + 1)

                def row(i: SSAValue) -> SSAValue:
                    return self.read(
                        w.generate(sizes[1:], lambda *at: w.load(value, [i, *at])), item
                    )

                return w.new_list(pairing.python, w.generate(sizes[:1], row))
            case Scalar() | Array() if pairing.by is not None:
                batch = primal.rank if isinstance(primal, Array) else 0
                value = self._each(value, batch, partial(field, 0))
                like = [field(0, each) for each in zero if batch]
                return self.read(
                    value, _Pairing(pairing.by.parts[0], pairing.python, batch=batch), *like
                )
            case Scalar() if pairing.batch:
                resized = partial(_resized, w, w.types.of(pairing.python.parts[0]))
                return w.to_buffer(self._each(value, pairing.batch, resized))
            case Scalar():
                return _resized(w, w.types.of(pairing.python), value)
            case Array():
                element = w.types.of(pairing.python.parts[0])
                joined = self._joined(value, pairing.batch, model, primal.rank, element)
                return _borrowing(w.to_buffer(joined), pairing.borrows and joined is value)
            case List():
                assert isinstance(pairing.python, List)
                ((_, item),) = pairing.parts()
                if not pairing.batch and element_type(value) == w.types.of(item.python):
                    return w.new_list(pairing.python, value)
                items = w.generate(
                    [w.dim(model, 0)],
                    lambda i: part(lambda v: w.load(v, [i], checked=bool(pairing.batch)), item),
                )
                return w.new_list(pairing.python, items)
            case Union():
                return self._union(model, pairing, primal, part, zero)
        parts = [
            _nothing(w, inner.python) if at is None else part(partial(field, at), inner)
            for at, inner in pairing.parts()
        ]
        return w.pack(pairing.python, parts)

    def _union(
        self,
        model: SSAValue,
        pairing: _Pairing,
        primal: Union,
        part: Callable[[Callable[[SSAValue], SSAValue], _Pairing], SSAValue],
        zero: Values,
    ) -> SSAValue:
        w = self.w

        def case(label: str, member: _Pairing, *fields: SSAValue) -> Values:
            def payload(v: SSAValue) -> SSAValue:
                return w.switch(
                    w.symbols, v, {label: lambda f: [f]}, lambda: [w.placeholder(fields[0].type)]
                )[0]

            if not fields:
                result = _nothing(w, member.python)
            elif pairing.batch:
                result = part(payload, member)
            else:
                result = self.read(fields[0], member, *zero)
            if not isinstance(pairing.python, Union):
                return [result]
            return [
                w.construct(
                    w.types.of(pairing.python),
                    w.types.constructors(pairing.python)[member.python],
                    [result],
                )
            ]

        cases = {
            label: partial(case, label, pairing.member(m))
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
                else self._each(value, rank, partial(_resized, w, element))
            )
        sizes = [*self._sizes(value, batch), *self._sizes(model, rank)]
        return w.generate(
            sizes, lambda *at: _resized(w, element, w.load(w.load(value, at[:batch]), at[batch:]))
        )


def _borrowing(converted: SSAValue, borrows: bool) -> SSAValue:
    """`converted` is a new memref of a tensor, or a new tensor of a memref."""
    if borrows and isinstance(converted.owner, Operation):
        converted.owner.attributes[ad.BORROWED] = UnitAttr()
    return converted


def _resized(w: Writer, type: Attribute, number: SSAValue) -> SSAValue:
    """A float in another width, or a complex number as another struct of the same parts."""
    if number.type == type or not isinstance(type, agg.StructType):
        return w.resize_float(number, type)
    widths = [field.type for field in w.symbols.fields(type)]
    return w.make(
        type, [w.resize_float(w.get(w.symbols, number, i), t) for i, t in enumerate(widths)]
    )


def _nothing(w: Writer, python: Type) -> SSAValue:
    if isinstance(python, List):  # A dict's keys, which inference fills in from the argument.
        return w.new_list(python, w.tensor_of([], w.types.of(python.element)))
    if isinstance(python, Union):  # Likewise whether it has a key.
        member, label = next(iter(w.types.constructors(python).items()))
        return w.construct(w.types.of(python), label, [_nothing(w, member)])
    if python in (NONE, UNSET):
        return w.unit()
    return w.pack(python, [_nothing(w, part) for part in python.parts])


def _write(
    module: Declarations, w: Writer, value: SSAValue, pairing: _Pairing, may_call: bool = True
) -> SSAValue:
    primal, python = pairing.primal, pairing.python
    tangent = w.types.of(Derived(primal))
    if may_call and pairing.is_recursive:
        return module.helper(
            w,
            ("write", pairing),
            "to_tangent",
            [value],
            tangent,
            lambda inner, v: _write(module, inner, v, pairing, False),
        )
    match primal:
        case Scalar():
            return _resized(w, tangent, value)
        case Union() if is_tagged(primal):
            return w.make(tangent, [w.resize_float(value, f64)])
        case Array():
            assert isinstance(tangent, TensorType)
            if pairing.borrows and element_type(value) == tangent.element_type:
                return _borrowing(w.to_tensor(value), True)
            sizes = [w.dim(value, axis) for axis in range(primal.rank)]
            return w.generate(
                sizes, lambda *at: _resized(w, tangent.element_type, w.load(value, at))
            )
        case List():
            assert isinstance(python, List)
            items, ((_, item),) = w.items(value, python), pairing.parts()
            return w.generate(
                [w.length(value, python)], lambda i: _write(module, w, w.load(items, [i]), item)
            )
        case Union():
            assert isinstance(python, Union)
            sources = {pairing.member(member).python: member for member in reversed(primal.members)}

            def arm(position: int, bound: SSAValue) -> Values:
                member = sources[python.members[position]]
                fields = (
                    [_write(module, w, bound, pairing.member(member))]
                    if is_differentiable(member)
                    else []
                )
                return [w.construct(tangent, w.types.constructors(primal)[member], fields)]

            return w.match(
                value, python, [[m] for m in python.members], arm, [True] * len(python.members)
            )[0]
    parts = [
        _write(module, w, w.part(value, python, i), part)
        for i, (at, part) in enumerate(pairing.parts())
        if at is not None
    ]
    if isinstance(tangent, TensorType):  # The tangent of a record that is held in memory.
        return w.op("tensor.from_elements", [w.make(tangent.element_type, parts)], tangent)
    return w.make(tangent, parts)
