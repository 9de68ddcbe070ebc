"""The bit patterns in which MLIR writes floats that have no decimal form."""

import math
from sys import float_info

from xdsl.dialects.builtin import AnyFloat, Float80Type

_F80_BIAS = 16383
_F80_SPECIAL = 0x7FFF
_F80_INTEGER_BIT = 1 << 63


def float_from_bits(bits: int, type: AnyFloat) -> float:
    """An `f80` is rounded to the `f64` in which xDSL holds it."""
    if not 0 <= bits < 1 << type.bitwidth:
        raise ValueError(f"0x{bits:X} does not fit in {type}")
    if not isinstance(type, Float80Type):
        return next(type.iter_unpack(bits.to_bytes(type.compile_time_size, "little")))
    exponent, significand = (bits >> 64) & _F80_SPECIAL, bits % (1 << 64)
    if exponent == _F80_SPECIAL:
        size = math.inf if significand == _F80_INTEGER_BIT else math.nan
    else:
        power = exponent - _F80_BIAS - 63
        if significand and not float_info.min_exp <= power + 64 <= float_info.max_exp:
            raise ValueError(f"0x{bits:X} is out of the range of f64, which holds f80 literals")
        size = math.ldexp(significand, power)
    return -size if bits >> 79 else size


def special_f80_bits(value: float) -> int:
    """The bits of an infinity or a NaN."""
    significand = _F80_INTEGER_BIT | (math.isnan(value) << 62)
    return (value < 0) << 79 | _F80_SPECIAL << 64 | significand
