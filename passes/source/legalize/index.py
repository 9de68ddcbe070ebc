"""Rewrites the `index` dialect in `arith`, for an `index` of 64 bits."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ....dialects import core
from ....dialects.numbers import width_of
from ....dialects.upstream.index import BINARY
from .conversion import Legalization, Rule, convert_ops, ops_of, same_as

RULES: dict[str, Rule] = {
    **{f"index.{name}": same_as(f"arith.{same}") for name, same in BINARY.items()},
    "index.casts": same_as("arith.index_cast"),
    "index.castu": same_as("arith.index_castui"),
    "index.cmp": lambda emit, op: [emit.compare(op.pred.data, op.lhs, op.rhs)],
    "index.constant": lambda emit, op: [emit.index(op.value.value.data)],
    "index.bool.constant": lambda emit, op: [emit.boolean(bool(op.value.value.data))],
    "index.sizeof": lambda emit, op: [emit.index(width_of(core.index))],
}


@dataclass(frozen=True)
class ConvertIndexToArith(Legalization):
    """Replaces each op of the `index` dialect by the `arith` op that does the same."""

    name = "convert-index-to-arith"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        convert_ops(ops_of(op, "index"), RULES)
