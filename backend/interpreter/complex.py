"""`complex`. A value is a NumPy scalar, and the functions are NumPy's."""

import operator
from typing import Any

import numpy as np
from xdsl.dialects import complex as dialect
from xdsl.ir import Operation

from ..plain import dtype_of
from . import arrays
from .machine import Meaning, Scope, interprets
from .numbers import converter, signed


def _log1p(z: Any) -> Any:
    """Kahan's correction. NumPy's own loses the digits of a small `z`."""
    more = 1 + z
    if more == 1:
        return z
    return np.log(more) * (z / (more - 1)) if abs(z) < 0.5 else np.log(more)


_AS_IN_NUMPY = "abs angle conj cos exp expm1 log sign sin sqrt tan tanh"
_FUNCTIONS: dict[str, Meaning] = {
    "re": np.real,
    "im": np.imag,
    "eq": operator.eq,
    "neq": operator.ne,
    "neg": operator.neg,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": np.power,
    "log1p": _log1p,
    "rsqrt": lambda z: 1 / np.sqrt(z),
    "atan2": lambda y, x: -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y)),
    **{name: getattr(np, name) for name in _AS_IN_NUMPY.split()},
}


@interprets(*(f"complex.{name}" for name in _FUNCTIONS))
def _function(op: Operation, scope: Scope) -> Meaning:
    function, convert = _FUNCTIONS[op.name.partition(".")[2]], converter(op.result_types[0])
    return lambda *operands: convert(function(*operands))


@interprets("complex.powi")
def _integer_power(op: Operation, scope: Scope) -> Meaning:
    read, convert = signed(op.operand_types[1]), converter(op.result_types[0])
    return lambda z, n: convert(z ** read(n))


@interprets("complex.create")
def _create(op: Operation, scope: Scope) -> Meaning:
    convert = converter(op.result_types[0])
    return lambda *parts: convert(parts)


@interprets("complex.constant")
def _constant(op: dialect.ConstantOp, scope: Scope) -> Meaning:
    value = converter(op.complex.type)(tuple(part.value.data for part in op.value))
    return lambda: value


@interprets("complex.bitcast")
def _bitcast(op: dialect.BitcastOp, scope: Scope) -> Meaning:
    before, after = dtype_of(op.operand.type), dtype_of(op.result.type)

    def run(value: Any) -> Any:
        if before.hasobject:  # It is an integer that is too wide for NumPy.
            data = value.to_bytes(after.itemsize, "little", signed=True)
        else:
            data = np.array(value, before).tobytes()
        if after.hasobject:
            return int.from_bytes(data, "little", signed=True)
        return arrays.load(np.frombuffer(data, after), 0)

    return run
