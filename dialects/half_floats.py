"""The 16-bit float types. Compiled code holds their values in `f32`, which has them all."""

from typing import NamedTuple


class HalfFormat(NamedTuple):
    precision: int
    """In bits, counting the leading one."""
    max_exponent: int
    dtype_name: str
    """That of NumPy's arrays of this type, or of those of the `ml_dtypes` package."""

    @property
    def min_exponent(self) -> int:
        """The exponent of the smallest normal number."""
        return 1 - self.max_exponent

    @property
    def epsilon(self) -> float:
        return 2.0 ** (1 - self.precision)

    @property
    def largest(self) -> float:
        return (2 - self.epsilon) * 2.0**self.max_exponent


HALF_FORMATS = {"f16": HalfFormat(11, 15, "float16"), "bf16": HalfFormat(8, 127, "bfloat16")}
"""By the type's name."""
