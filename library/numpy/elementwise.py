"""Broadcasting, and NumPy's ufuncs."""

import cmath
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...frontend import steps
from ...frontend.inference import integers
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import convert, fitted
from ...frontend.markers import STRETCH
from ...frontend.registry import Handler, attribute, builtin, method
from ...frontend.tree import Value
from ...frontend.types import BOOL, Array, Scalar, promote
from ..python import scalars
from ..python.kernels import is_in_kernel
from ..python.routines import numbers
from . import layouts
from .routines import ufuncs
from .routines.arrays import is_one
from .shapes import (
    Element,
    Shape,
    are_equal,
    as_array,
    compute,
    element_of,
    generate,
    is_temporary,
    load,
    shape_of,
    unless_none,
)

_MISMATCH = "operands could not be broadcast together: sizes {} and {}"


def broadcast(b: Builder, shapes: Sequence[Shape]) -> list[Value]:
    result: list[Value] = []
    for axis in range(-max(map(len, shapes)), 0):
        sizes = [s[axis] for s in shapes if len(s) >= -axis and not integers.is_exactly(s[axis], 1)]
        size = sizes[0] if sizes else constant(1)
        for other in sizes[1:]:
            if are_equal(b, size, other).constant is True:
                continue
            if b.program.stretch and not is_in_kernel(b):
                size, known = (
                    integers.select(b, integers.compare(b, "==", size, 1), other, size),
                    size,
                )
                require_stretchable(b, other, size, known)
            else:
                require_stretchable(b, other, size)
        result.append(size)
    return result


def require_stretchable(b: Builder, size: Value, wanted: Value, shown: Value | None = None) -> None:
    equal = are_equal(b, size, wanted)
    if integers.is_exactly(size, 1) or equal.constant is True or is_in_kernel(b):
        return
    if b.program.stretch:
        b.check(
            integers.either(b, equal, integers.compare(b, "==", size, 1)),
            "ValueError",
            _MISMATCH,
            shown or wanted,
            size,
        )
    else:
        b.program.guessed.add(STRETCH)
        b.check(equal, STRETCH, _MISMATCH, wanted, size)


def guess(b: Builder, condition: Value) -> bool:
    """Whether the code that follows may rely on a usual fact about which axes have size 1."""
    if b.program.stretch or condition.is_constant:
        return False
    b.program.guessed.add(STRETCH)
    b.require(condition, STRETCH, "an axis has an unusual size")
    return True


@builtin(is_one)
def _(b: Builder, size: Value) -> Value:
    answer = integers.compare(b, "==", size, 1)
    return constant(False) if guess(b, integers.negate(b, answer)) else answer


def stretched(b: Builder, operand: Value, shape: Shape) -> Element:
    """Reads `operand` as if it had `shape`, to which it is known to broadcast."""
    pairs = list(zip(own := shape_of(b, operand), shape[len(shape) - len(own) :], strict=True))

    def index(at: Value, size: Value, wanted: Value) -> Value:
        if may_stretch(b, size, wanted):
            return integers.select(b, integers.compare(b, "==", size, 1), 0, at)
        return constant(0) if integers.is_exactly(size, 1) else at

    def element(indices: Sequence[Value]) -> Value:
        last = zip(indices[len(shape) - len(own) :], pairs, strict=True)
        return load(b, operand, [index(at, *pair) for at, pair in last])

    return element


def stretched_like(b: Builder, operand: Value, target: Value) -> Value:
    """The operand of an update in place, with sizes that spare `target` from being broadcast."""
    own, shape = shape_of(b, operand), shape_of(b, target)
    pairs = list(zip(own, wanted := shape[len(shape) - len(own) :], strict=False))
    if len(own) > len(shape) or not any(may_stretch(b, *pair) for pair in pairs):
        return operand
    for pair in pairs:
        require_stretchable(b, *pair)
    return generate(b, wanted, stretched(b, operand, wanted))


def may_stretch(b: Builder, size: Value, wanted: Value) -> bool:
    """Whether only the run can tell if an axis of `size` is repeated to make `wanted`."""
    if not b.program.stretch or size.is_constant or is_in_kernel(b):
        return False
    return size is not wanted and are_equal(b, size, wanted).constant is not True


def loop_along(loop: int, size: Value, wanted: Value) -> int | None:
    """What indexes an axis of `size` in a loop that runs `wanted` times."""
    return None if integers.is_exactly(size, 1) and not integers.is_exactly(wanted, 1) else loop


def spread(
    b: Builder,
    function: Callable[..., Value],
    operands: Mapping[Value, Shape],
    shape: Shape,
    dtype: np.dtype | None = None,
) -> Value:
    """`function` of the elements of `operands`, which are known to broadcast to `shape`."""
    axes = {
        array: [(loop, size, shape[loop]) for loop, size in enumerate(own, len(shape) - len(own))]
        for array, own in operands.items()
    }
    if any(may_stretch(b, size, wanted) for own in axes.values() for _, size, wanted in own):
        readers = [stretched(b, each, shape) for each in operands]
        return generate(b, shape, lambda at: function(*(read(at) for read in readers)), dtype)
    maps = [(array, [loop_along(*axis) for axis in own]) for array, own in axes.items()]
    return compute(b, maps, shape, function, dtype)


def apply(b: Builder, function: Callable[..., Value], *operands: Value) -> Value:
    """`function` of the elements of `operands`, broadcast together."""
    arrays = {each: as_array(b, each) for each in operands}
    shapes = {array: shape_of(b, array) for array in arrays.values()}

    def element(*items: Value) -> Value:
        item_of = dict(zip(shapes, items, strict=True))
        return function(*(item_of[arrays[each]] for each in operands))

    result = spread(b, element, shapes, broadcast(b, list(shapes.values())))
    return layouts.like(b, result, *arrays.values())


def _strong(b: Builder, operands: Sequence[Value]) -> Sequence[Value]:
    """The operands, in NumPy's default types if they are all Python's own numbers."""
    types = [element_of(each) for each in operands]
    if not all(type.weak for type in types):
        return operands
    return [convert(b, operands[0], Scalar(promote(*types).dtype)), *operands[1:]]


def _in_common(b: Builder, operands: Sequence[Value], as_floats: bool) -> list[Value]:
    type = promote(*map(element_of, operands))
    if as_floats and type.dtype in (np.int16, np.uint16):
        type = Scalar(np.dtype(np.float32))
    return [fitted(b, each, scalars.inexact(type) if as_floats else type) for each in operands]


def ufunc(function: np.ufunc | Callable[..., object], on_scalars: Callable[..., Value]) -> None:
    def checked(b: Builder, *items: Value) -> Value:
        if isinstance(function, np.ufunc):
            loop_for(b, function, items)
        return on_scalars(b, *_strong(b, items))

    builtin(function)(ufunc_handler(function, checked))


def ufunc_handler(function: Callable[..., object], on_scalars: Callable[..., Value]) -> Handler:
    """Adds broadcasting, `out` and `where` to a handler of numbers."""

    def handler(
        b: Builder, *operands: Value, out: Value | None = None, where: Value | None = None
    ) -> Value:
        count = getattr(function, "nin", 1)
        if len(operands) not in (count, count + 1):
            raise b.python_error(f"{function.__name__}() takes {count} arguments")
        out = unless_none(out or (operands[count] if len(operands) > count else None))

        def storable(result: Value, target: Value) -> Value:
            if not np.can_cast(element_of(result).dtype, element_of(target).dtype, "same_kind"):
                wanted = element_of(target).dtype
                raise b.python_error(f"cannot store {element_of(result)} in an array of {wanted}")
            return result

        if out is not None and not isinstance(out.type, Array):
            raise b.python_error(f"'out' must be an array, not {out.type}")

        on_items = partial(on_scalars, b)

        def on_items_if(is_wanted: Value, old: Value, *items: Value) -> Value:
            condition = convert(b, is_wanted, BOOL)
            return b.choose(
                condition,
                lambda: convert(b, storable(on_items(*items), old), element_of(old)),
                lambda: old,
            )

        if where is None or where.constant is True:
            result = apply(b, on_items, *operands[:count])
        elif out is None:
            raise b.error("'where' without 'out' leaves elements unset; pass 'out' too")
        else:
            result = apply(b, on_items_if, where, out, *operands[:count])
        if out is None:
            return result
        b.call(operator.setitem, out, constant(...), storable(result, out))
        return out

    return handler


def loop_for(b: Builder, function: np.ufunc, operands: Sequence[Value]) -> list[Scalar]:
    """The types of the operands, then of the results, in the loop that NumPy would choose."""
    types = [element_of(each) for each in operands]
    classes = [type(t.dtype.type(0).item()) if t.weak and t.kind != "b" else t.dtype for t in types]
    try:
        dtypes = function.resolve_dtypes((*classes, *[None] * function.nout))
    except TypeError:
        shown = " and ".join(map(str, types))
        raise b.python_error(f"'{function.__name__}' is not defined for {shown}") from None
    if dtypes[-1] == np.float16:
        raise b.error("NumPy computes this in float16; convert the operand with astype(float)")
    return list(map(Scalar, dtypes))


def _float_op(name: str, b: Builder, *operands: Value) -> Value:
    operands = (*_in_common(b, operands, as_floats=True),)
    type = element_of(operands[0])
    if type.kind == "c":
        if not hasattr(cmath, name):
            raise b.error(f"'{name}' of a complex number cannot be compiled; use its parts")
        function = ufuncs.complex_exp if name == "exp" else getattr(cmath, name)
        with b.numeric():  # Where `cmath` raises, NumPy gives an infinity.
            result = b.call(function, *operands)
        return convert(b, result, Scalar(BOOL.dtype if name.startswith("is") else type.dtype))
    if name in _ELEMENTARY:
        return scalars.elementary(b, f"math.{name}", *operands)
    result = Scalar(BOOL.dtype) if name.startswith("is") else type
    return b.emit(steps.Op(name if "." in name else f"math.{name}", operands), result)


def _rounding(name: str, b: Builder, x: Value) -> Value:
    keeps_integers = np.floor(1).dtype.kind == "i"  # Since NumPy 2.1.
    return x if keeps_integers and element_of(x).kind in "biu" else _float_op(name, b, x)


def extreme(name: str, b: Builder, x: Value, y: Value) -> Value:
    """The `min` or `max` of two numbers, as `name` says. NaN wins, as in NumPy."""
    x, y = _in_common(b, (x, y), as_floats=False)
    if element_of(x).kind == "c":
        return b.call(ufuncs.complex_extreme, x, y, constant(name == "max"))
    suffix = {"f": "imumf", "i": "si", "u": "ui", "b": "ui"}[element_of(x).kind]
    return scalars.apply(b, f"arith.{name}{suffix}", x, y)


def _counted(b: Builder, x: Value) -> Value:
    """`x`, or an integer for a bool, for a ufunc that has no loop for bools."""
    return convert(b, x, Scalar(np.dtype(np.int8))) if element_of(x).kind == "b" else x


def _logical(name: str, b: Builder, x: Value, y: Value) -> Value:
    return scalars.binary(b, name, scalars.truth(b, x), scalars.truth(b, y))


def _in_python(
    function: Callable[..., object], as_floats: bool, b: Builder, *operands: Value
) -> Value:
    operands = (*_in_common(b, operands, as_floats),)
    return b.call(function, *operands)


_BINARY = {
    np.add: "add", np.subtract: "sub", np.multiply: "mul", np.divide: "truediv",
    np.floor_divide: "floordiv", np.mod: "mod", np.power: "pow", np.equal: "eq",
    np.not_equal: "ne", np.less: "lt", np.less_equal: "le", np.greater: "gt",
    np.left_shift: "lshift", np.right_shift: "rshift",
    np.greater_equal: "ge", np.bitwise_and: "and", np.bitwise_or: "or", np.bitwise_xor: "xor",
}  # fmt: skip
_UNARY = {np.negative: "neg", np.positive: "pos", np.abs: "abs", np.invert: "invert"}
_ROUNDING = {np.floor: "floor", np.ceil: "ceil", np.trunc: "trunc"}
_ELEMENTARY = (
    "exp", "expm1", "exp2", "log", "log2", "log10", "log1p", "cbrt", "sin", "cos", "tan", "asin",
    "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
)  # fmt: skip
_ON_FLOATS = (*_ELEMENTARY, "sqrt", "copysign", "isnan", "isinf", "isfinite")

for _function, _name in _BINARY.items():
    ufunc(_function, lambda b, x, y, name=_name: scalars.binary(b, name, x, y))
for _function, _name in _UNARY.items():
    ufunc(_function, lambda b, x, name=_name: scalars.unary(b, name, x))
for _function, _name in _ROUNDING.items():
    ufunc(_function, partial(_rounding, _name))
for _name in _ON_FLOATS:
    ufunc(getattr(np, _name), partial(_float_op, _name))
for _name in ("and", "or", "xor"):
    ufunc(getattr(np, f"logical_{_name}"), partial(_logical, _name))
for _function, (_code, _as_floats) in ufuncs.IN_PYTHON.items():
    ufunc(_function, partial(_in_python, _code, _as_floats))
ufunc(np.fabs, partial(_float_op, "absf"))
ufunc(np.rint, partial(_float_op, "roundeven"))
ufunc(np.minimum, partial(extreme, "min"))
ufunc(np.maximum, partial(extreme, "max"))
ufunc(np.conjugate, lambda b, x: scalars.conjugate(b, _counted(b, x)))
ufunc(np.logical_not, lambda b, x: integers.negate(b, scalars.truth(b, x)))
method(np.ndarray, "conj", "conjugate")(
    lambda b, x: b.call(np.conjugate, x) if element_of(x).kind == "c" else x
)


def _part(position: int, b: Builder, x: Value) -> Value:
    if isinstance(x.type, Scalar):
        return scalars.part(b, x, position)
    if element_of(x := as_array(b, x)).kind != "c":
        return apply(b, lambda item: scalars.part(b, item, 1), x) if position else x
    part = apply(b, lambda item: scalars.part(b, item, position), x)
    if isinstance(part.type, Array) and not is_temporary(b, x):
        part.type = replace(part.type, is_part=True)
    return part


for _position, _name in enumerate(("real", "imag")):
    builtin(getattr(np, _name))(attribute(np.ndarray, _name)(partial(_part, _position)))


builtin(ufuncs.at_each)(
    lambda b, function, *operands: apply(b, partial(b.call, function), *operands)
)


@builtin(np.where)
def _(b: Builder, condition: Value, x: Value | None = None, y: Value | None = None) -> Value:
    if x is None and y is None:
        return b.call(np.nonzero, condition)
    if x is None or y is None:
        raise b.python_error("where() needs both of x and y, or neither", kind="ValueError")
    return apply(b, partial(b.call, numbers.choose), condition, x, y)
