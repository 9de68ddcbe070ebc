"""The marshallers of `f16` and `bf16`, which compiled code holds in `f32`."""

from typing import Any

import numpy as np

from ...backend.half_floats import round_to_half
from ..converter.marshallers import Adapter, Array, Notes


class HalfFloat(Adapter):
    """A number, rounded on its way in and out to the format `cls`."""

    def coerce(self, value: Any, notes: Notes) -> object:
        return self.restore(self.children[0].coerce(value, notes), notes)

    def restore(self, value: Any, notes: Notes) -> object:
        return float(round_to_half(value, self.cls))


class HalfArray(Adapter):
    """An array of the format `cls`. A memref's is written in place, through a `float32` copy."""

    def coerce(self, value: Any, notes: Notes) -> object:
        (held,) = self.children
        assert isinstance(held, Array)
        if not held.mutable:
            return round_to_half(held.checked_numbers(value), self.cls)
        if isinstance(value, np.ndarray) and value.dtype.name == self.cls.dtype_name:
            return held.stand_in(value, notes)
        return value

    def restore(self, value: Any, notes: Notes) -> object:
        if value.dtype != np.float32:
            return value  # It is the caller's own array.
        nearest = round_to_half(value, self.cls)
        return nearest.astype(np.float16) if self.cls.dtype_name == "float16" else nearest
