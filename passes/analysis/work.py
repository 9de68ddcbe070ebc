"""Rough costs of ops, in *steps* of about 0.1 ns: one lane of a vector addition."""

from xdsl.ir import Operation

from ...dialects import core

GRAIN = 1 << 17
"""The fewest steps that repay handing them to another thread."""

BYTES_PER_STEP = 2
"""Of memory that is cleared."""

_COSTS = {
    **dict.fromkeys(("arith.constant", "arith.addi", "arith.muli", "arith.subi", "scf.yield"), 0),
    **dict.fromkeys(("math.absf", "math.copysign", "math.fma"), 1),
    **dict.fromkeys(("core.load", "core.store"), 2),
    **dict.fromkeys(("arith.divf", "math.sqrt"), 6),
    **dict.fromkeys(("scf.for", "scf.while", "scf.if", "func.call", "core.check"), 20),
    **dict.fromkeys(("core.alloc", "core.matmul"), 100),
    **dict.fromkeys((kind.name for kind in core.CALLS_OUT), 200),
}
_ELEMENTARY_FUNCTION = 16

BATCHED_MATRIX = 4096
"""The fewest elements of a matrix that repay batching its products with vectors."""


def cost_of(op: Operation) -> int:
    """That of the op itself, without its regions, its callee or its multiplications."""
    return _COSTS.get(op.name, _ELEMENTARY_FUNCTION if op.name.startswith("math.") else 1)
