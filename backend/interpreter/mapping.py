"""Lifts the interpretation of a scalar op to tensors, elementwise."""

from collections.abc import Callable
from itertools import repeat
from typing import Any

import numpy as np
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation

from ...dialects.numbers import scalar_of
from . import arrays
from .numbers import converter


def mapped(meaning: Callable[..., Any], op: Operation) -> Callable[..., Any]:
    """`meaning` itself if `op` is on scalars."""
    if not any(isinstance(type, TensorType) for type in op.operand_types):
        return meaning
    types = [scalar_of(type) for type in op.result_types]

    def run(*operands: Any) -> Any:
        shape, *others = (each.shape for each in operands if isinstance(each, np.ndarray))
        for other in others:
            arrays.check_shapes(other, shape)
        rows = (arrays.elements(x) if isinstance(x, np.ndarray) else repeat(x) for x in operands)
        results = list(map(meaning, *rows))
        if len(types) == 1:
            return arrays.from_elements(results, shape, types[0])
        columns = ([each[at] for each in results] for at in range(len(types)))
        return list(map(arrays.from_elements, columns, repeat(shape), types))

    return run


def rounded(meaning: Callable[..., Any], op: Operation) -> Callable[..., Any]:
    """Lets a meaning on scalars return any Python number."""
    converters = [converter(scalar_of(type)) for type in op.result_types]
    if len(converters) == 1:
        return lambda *operands: converters[0](meaning(*operands))
    return lambda *operands: [f(x) for f, x in zip(converters, meaning(*operands), strict=True)]
