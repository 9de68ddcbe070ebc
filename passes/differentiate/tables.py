"""Tables with a row per `core` op. Each analysis and each sweep has one, and none has a default.

So an op that was forgotten is an error, and never a zero derivative. `partials.py` has the rows of
the ops that compute a float from floats.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from xdsl.ir import Operation

from ...diagnostics import CompileError
from ...dialects import core

Row = Callable[[Any, Any], None]
"""It takes the analysis or sweep, and the op."""

_Row = TypeVar("_Row", bound=Row)

WITHOUT_DERIVATIVE: tuple[type[Operation], ...] = (
    core.AddressOp,
    core.AppendOp,
    core.BeginGroupOp,
    core.CheckOp,
    core.ConstantOp,
    core.EndGroupOp,
    core.FitsOp,
    core.FlushOp,
    core.LengthOp,
    core.MagnitudeOp,
    core.NumericOp,
    core.PrintOp,
    core.ReachesOp,
    core.SameOp,
    core.TagOp,
    core.ThreadsOp,
    core.WorkshareOp,
    core.WriteableOp,
    core.WritesOp,
)
"""No float passes through these, and they neither link nor write objects."""


def is_looked_up(op: Operation) -> bool:
    return op.name.startswith("core.") and op.name not in core.FLOAT_FUNCTIONS


class Table:
    def __init__(self, base: "Table | None" = None) -> None:
        self.rows: dict[type[Operation], Row] = dict(base.rows) if base else {}

    def row(self, *kinds: type[Operation]) -> Callable[[_Row], _Row]:
        def register(row: _Row) -> _Row:
            self.rows.update(dict.fromkeys(kinds, row))
            return row

        return register

    def skip(self, *kinds: type[Operation]) -> None:
        """Give these ops a row that does nothing."""
        self.row(*kinds)(lambda owner, op: None)

    def apply(self, owner: object, op: Operation) -> None:
        if type(op) not in self.rows:
            raise CompileError(op, f"'{op.name}' has no derivative rule")
        self.rows[type(op)](owner, op)
