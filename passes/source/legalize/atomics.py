"""Atomic updates of memory. With no other thread about, each is a load and a store."""

from dataclasses import dataclass
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation

from ....dialects import ad, core, fn
from ....dialects.symbols import Symbols
from ....dialects.upstream.memref import ATOMIC_KINDS, AtomicRMWOp
from ....dialects.walking import symbols_named_by, walk
from ...support.emitter import Emitter, Values
from ...support.pruning import functions_reaching
from ...support.structure import splice
from ..expand_requests import arrays
from .conversion import Legalization, Rules, convert_ops, op_named

RULES = Rules()

_PARALLEL_LOOPS = ("scf.parallel", "scf.forall", "affine.parallel")


@dataclass(frozen=True)
class ExpandAtomics(Legalization):
    """Replaces `memref.atomic_rmw` and `memref.generic_atomic_rmw` by a load and a store.

    A parallel loop that may reach one is marked `core.in_order`, and runs on one thread.
    """

    name = "expand-atomics"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if atomics := [each for each in walk(op) if each.name in RULES]:
            _keep_loops_in_order(Symbols(op))
            convert_ops(atomics, RULES)


def _keep_loops_in_order(symbols: Symbols) -> None:
    def may_update(op: Operation) -> bool:
        calls_closure = isinstance(op, fn.ApplyOp) or (isinstance(op, ad.RequestOp) and op.closure)
        return op.name in RULES or bool(calls_closure)

    updating = functions_reaching(symbols, may_update)
    for loop in (op for op in walk(symbols.module) if op.name in _PARALLEL_LOOPS):
        callees = (symbols.lookup(name) for op in walk(loop) for name in symbols_named_by(op))
        if any(map(may_update, walk(loop))) or not updating.isdisjoint(callees):
            loop.attributes[core.IN_ORDER] = UnitAttr()


@RULES.of("memref.atomic_rmw")
def _update(emit: Emitter, op: AtomicRMWOp) -> Values:
    old = arrays.read(emit, op.memref, op.indices)
    combiner = ATOMIC_KINDS[op.kind_name]
    new = op.value if combiner is None else emit.apply(op_named(combiner), old, op.value)
    arrays.write(emit, op.memref, op.indices, new)
    return [old]


@RULES.of("memref.generic_atomic_rmw")
def _generic_update(emit: Emitter, op: Any) -> Values:
    """As MLIR lowers it, it gives the value that was replaced."""
    old = arrays.read(emit, op.memref, op.indices)
    (new,) = splice(op.body.block, [old], op)
    arrays.write(emit, op.memref, op.indices, new)
    return [old]
