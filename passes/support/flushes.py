"""Removes the `core.flush` ops of a module that has no deferred product left."""

from xdsl.ir import Operation

from ...dialects import core
from .structure import erase, walk


def remove_idle_flushes(module: Operation) -> None:
    ops = list(walk(module))
    if not any(core.DEFERRED in op.attributes for op in ops):
        for flush in (op for op in ops if isinstance(op, core.FlushOp)):
            erase(flush)
