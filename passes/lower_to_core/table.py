"""The table from an op's class to its lowering."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

from xdsl.ir import Operation

from ..support.emitter import Values
from .arrays import Array

Lowered = Values | Array
"""The leaves of all an op's results in turn, or the elements of its one tensor."""

Rule = Callable[[Any, Any], Lowered]
"""Takes the `Lowering` and the op."""
_Rule = TypeVar("_Rule", bound=Rule)

DIALECTS = (
    *("ad", "adt", "agg", "builtin", "core"),
    *("affine", "arith", "bufferization", "cf", "complex", "func", "linalg", "math"),
    *("memref", "scf", "stablehlo", "tensor", "tm_tensor", "ub"),
)
"""Each has its rules in the module of its name, which is imported when one is first needed."""


class Row(NamedTuple):
    rule: Rule
    reads_arrays: bool


_ROWS: dict[str, Row] = {}

FALLBACKS: list[Callable[[Operation], Row | None]] = []
"""Each may have a row for an op of another package. `foreign` registers one."""


def to_core(*kinds: type[Operation], reads_arrays: bool = False) -> Callable[[_Rule], _Rule]:
    """Register a rule for these ops, and for any other class with the name of one.

    A rule that `reads_arrays` takes tensors from `Lowering.array`, so they need not be stored.
    """

    def register(rule: _Rule) -> _Rule:
        _ROWS.update({kind.name: Row(rule, reads_arrays) for kind in kinds})
        return rule

    return register


def row_for(op: Operation) -> Row | None:
    if op.name not in _ROWS:
        if op.dialect_name() not in DIALECTS:
            load_rules("foreign")
            return next(filter(None, (fallback(op) for fallback in FALLBACKS)), None)
        load_rules(op.dialect_name())
    return _ROWS.get(op.name)


def lowered_ops() -> list[str]:
    """The name of every built-in op that has a rule."""
    for dialect in DIALECTS:
        load_rules(dialect)
    return sorted(name for name in _ROWS if name.partition(".")[0] in DIALECTS)


@cache
def load_rules(dialect: str) -> None:
    import_module(f".{dialect}", __package__)
