"""What MLIR's own dialects have and xDSL lacks or gets wrong.

A module here is named after a dialect and lists its `OPERATIONS`. Each replaces xDSL's op of the
same name, which it subclasses where it can, so tables of ops should be keyed by name.
"""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module

from xdsl.dialects import get_all_dialects
from xdsl.ir import Dialect

_NAMES = ("affine", "arith", "bufferization", "func", "linalg", "math", "memref", "scf", "tensor")


@cache
def _extended(name: str) -> Dialect:
    stock, module = get_all_dialects()[name](), import_module(f".{name}", __package__)
    operations = {op.name: op for op in (*stock.operations, *module.OPERATIONS)}
    attributes = [*stock.attributes, *getattr(module, "ATTRIBUTES", ())]
    return Dialect(name, list(operations.values()), attributes, stock._interfaces)


DIALECTS: dict[str, Callable[[], Dialect]] = {name: partial(_extended, name) for name in _NAMES}
"""To register in place of xDSL's. Each is imported on first use."""
