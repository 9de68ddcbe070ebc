"""Additions and corrections to xDSL's versions of MLIR's own dialects.

A module here is named after a dialect and lists its `OPERATIONS` and `ATTRIBUTES`. Each replaces
xDSL's of the same name, which it subclasses where it can, so tables of ops are keyed by name.
"""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module

from xdsl.dialects import get_all_dialects
from xdsl.ir import Dialect

_NAMES = (
    "affine",
    "arith",
    "bufferization",
    "complex",
    "dlti",
    "func",
    "index",
    "linalg",
    "llvm",
    "math",
    "memref",
    "scf",
    "stablehlo",
    "tensor",
    "tm_tensor",
    "vector",
)


@cache
def _extended(name: str) -> Dialect:
    stock = get_all_dialects().get(name, partial(Dialect, name))()
    module = import_module(f".{name}", __package__)
    operations = {op.name: op for op in (*stock.operations, *getattr(module, "OPERATIONS", ()))}
    attributes = {a.name: a for a in (*stock.attributes, *getattr(module, "ATTRIBUTES", ()))}
    return Dialect(name, [*operations.values()], [*attributes.values()], stock._interfaces)


DIALECTS: dict[str, Callable[[], Dialect]] = {name: partial(_extended, name) for name in _NAMES}
"""To register in place of xDSL's. Each is imported on first use."""
