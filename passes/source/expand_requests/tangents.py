"""Generates the traversals of a value with its tangent, such as `zero` and `move`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeGuard

from xdsl.dialects.builtin import MemRefType, i1
from xdsl.ir import Attribute, SSAValue

from ....dialects import core
from ...support.emitter import Values
from . import arrays
from .builder import Builder
from .walker import Outcome, Visit, Walk


def zero(b: Builder, value: SSAValue, negative: bool = False) -> SSAValue:
    """A tangent of zeros. Adding negative zeros changes no float, not even a zero's sign."""
    return _Zero(negative).build(b, Visit(value))


def floats_of(b: Builder, value: SSAValue, written: SSAValue | None = None) -> SSAValue:
    """The differentiable floats of `value`, as a tangent.

    Memory is copied, unless the flag `written` is given and false. The result then borrows it, and
    is only fit for `with_floats`.
    """
    return _Floats(None).build(b, Visit(value, context=[written] if written else []))


def with_floats(
    b: Builder, value: SSAValue, floats: SSAValue, written: SSAValue | None = None
) -> SSAValue:
    """The inverse of `floats_of`. The memrefs that hold those floats are new, or borrowed alike."""
    return _WithFloats().build(b, Visit(value, floats, context=[written] if written else []))


def overwritten(b: Builder, value: SSAValue, floats: SSAValue) -> SSAValue:
    """As `with_floats`, but the memrefs stay the same, and the floats are stored in them."""
    return _Overwrite().build(b, Visit(value, floats))


def in_width(b: Builder, tangent: SSAValue, width: Attribute) -> SSAValue:
    return _Floats(width).build(b, Visit(tangent))


def move(b: Builder, value: SSAValue, direction: SSAValue, scale: SSAValue) -> SSAValue:
    return _Move().build(b, Visit(value, direction, context=[scale]))


def check_shape(b: Builder, value: SSAValue, tangent: SSAValue, what: str) -> None:
    """Stop the program unless `tangent` has the constructors and sizes of `value`."""
    _CheckShape(what).run(b, Visit(value, tangent))


def check_writeable(b: Builder, value: SSAValue, fault: str) -> Values:
    """Stop the program if some differentiable memref in `value` is read-only."""
    return _CheckWriteable(fault).run(b, Visit(value)).values


def floats_type(b: Builder, type: Attribute, width: Attribute | None) -> Attribute:
    """The tangent of `type`, with all its floats in `width` if that is given."""
    return b.derived.tangent(type) if width is None else b.derived.derivative(width, type)


def _stays(b: Builder, type: Attribute, width: Attribute | None = None) -> bool:
    """Whether a value of `type` is nothing but its floats already."""
    return floats_type(b, type, width) == type


def is_float_buffer(type: Attribute) -> TypeGuard[MemRefType]:
    """Whether one op converts `type` to its tangent, and one converts back."""
    is_buffer = isinstance(type, MemRefType) and arrays.admits_row_major(type)
    return is_buffer and core.is_float(arrays.array_type(type).element_type)


def _copy_if_written(b: Builder, visit: Visit, convert: Callable[[bool], SSAValue]) -> Outcome:
    """`convert` is told whether to borrow."""
    if not visit.context:
        return Outcome(convert(False))
    return Outcome(*b.if_(visit.context[0], lambda: [convert(False)], lambda: [convert(True)]))


@dataclass(frozen=True)
class TangentWalk(Walk):
    """Builds the value's tangent."""

    def built_type(self, b: Builder, type: Attribute) -> Attribute:
        return b.derived.tangent(type)


@dataclass(frozen=True)
class _Zero(TangentWalk):
    name = "zero"

    negative: bool

    def at_float(self, b: Builder, visit: Visit) -> Outcome:
        return Outcome(b.constant(-0.0 if self.negative else 0.0, visit.value.type))


@dataclass(frozen=True)
class _Floats(Walk):
    name = "floats"

    width: Attribute | None

    def built_type(self, b: Builder, type: Attribute) -> Attribute:
        return floats_type(b, type, self.width)

    def shortcut(self, b: Builder, visit: Visit) -> Outcome | None:
        type = visit.value.type
        if is_float_buffer(type):
            return _copy_if_written(b, visit, partial(arrays.to_tensor, b, visit.value))
        return Outcome(visit.value) if _stays(b, type, self.width) else None

    def at_float(self, b: Builder, visit: Visit) -> Outcome:
        return Outcome(b.resize_float(visit.value, self.width or visit.value.type))


@dataclass(frozen=True)
class _Overwrite(Walk):
    name = "overwrite"
    rebuilds = True
    in_place = True

    def shortcut(self, b: Builder, visit: Visit) -> Outcome | None:
        return Outcome(visit.companion) if _stays(b, visit.value.type) else None


@dataclass(frozen=True)
class _WithFloats(_Overwrite):
    name = "with_floats"
    in_place = False

    def shortcut(self, b: Builder, visit: Visit) -> Outcome | None:
        assert visit.companion is not None
        type = visit.value.type
        if not is_float_buffer(type):
            return super().shortcut(b, visit)
        convert = partial(arrays.to_memref, b, visit.companion, type)
        if not visit.context:
            return Outcome(convert(False))
        # Unlike a conversion, which may reuse the tensor, a clone is known to alias nothing.
        lent = convert(True)
        return Outcome(*b.if_(visit.context[0], lambda: [arrays.clone(b, lent)], lambda: [lent]))


@dataclass(frozen=True)
class _Move(Walk):
    name = "move"
    rebuilds = True
    checks = True

    def at_float(self, b: Builder, visit: Visit) -> Outcome:
        assert visit.companion is not None
        scale, step = (
            b.resize_float(v, visit.value.type) for v in (*visit.context, visit.companion)
        )
        return Outcome(b.add(visit.value, b.mul(scale, step)))


@dataclass(frozen=True)
class _CheckShape(Walk):
    name = "check_shape"
    checks = True

    what: str

    def mismatch(self) -> str:
        return self.what

    def shortcut(self, b: Builder, visit: Visit) -> Outcome | None:
        return Outcome() if b.has_one_shape(visit.value.type) else None

    def over_array(self, b: Builder, visit: Visit) -> Outcome:
        if not b.has_one_shape(arrays.array_type(visit.value.type).element_type):
            return super().over_array(b, visit)
        self.check_sizes(b, visit, arrays.sizes_of(b, visit.value))
        return Outcome()


@dataclass(frozen=True)
class _CheckWriteable(Walk):
    name = "check_writeable"

    fault: str

    def shortcut(self, b: Builder, visit: Visit) -> Outcome | None:
        if isinstance(inner := visit.value.type, MemRefType):
            b.check(b.convert(core.WriteableOp, visit.value, i1), self.fault, core.READ_ONLY)
            inner = arrays.array_type(inner).element_type
        return None if b.shows_memory(inner) else Outcome()
