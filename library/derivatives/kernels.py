"""What a function that returns None counts as returning: the arguments that it writes.

`passes/source/kernels.py` decides which they are, as it does for a function of an IR file.
"""

from collections.abc import Sequence

from ...frontend.inference.builder import Builder
from ...frontend.inference.instances import instantiate, passed
from ...frontend.inference.program import NeedsWrites
from ...frontend.tree import Value
from ...frontend.types import NONE, is_differentiable


def call_with(b: Builder, operands: Sequence[Value], keywords: tuple[str, ...]) -> Value:
    """Call the first operand on the others, of which the last are passed by `keywords`."""
    count = len(operands) - len(keywords)
    return b.call(*operands[:count], **dict(zip(keywords, operands[count:], strict=True)))


def call_for_value(b: Builder, operands: Sequence[Value], keywords: tuple[str, ...]) -> Value:
    """As `call_with`, but in place of None it gives the written arguments that hold floats."""
    result = call_with(b, operands, keywords)
    if result.type != NONE:
        return result
    kernel = instantiate(
        b,
        ("kernel", keywords),
        "kernel",
        [each.type for each in operands],
        lambda inner, values, _: call_with(inner, values, keywords),
    )
    if kernel.key not in b.program.written_parameters:
        raise NeedsWrites(kernel)
    written = b.program.written_parameters[kernel.key]
    arguments = list(enumerate(passed(operands)))[len(passed(operands[:1])) :]
    outputs = [value for at, value in arguments if at in written and is_differentiable(value.type)]
    if not outputs:
        raise b.error("the function returns None, and writes no argument that holds floats")
    return outputs[0] if len(outputs) == 1 else b.tuple(outputs)
