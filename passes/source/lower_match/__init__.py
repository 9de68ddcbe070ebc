"""Compiles `adt.match` to switches.

`clauses` states what each arm asks, `matrix` splits those on one part of the scrutinees at a time,
`decisions` builds a tree from the splits and shares its equal subtrees, `stages` cuts the result
into trees again, and `writer` turns them into ops.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute
from xdsl.passes import ModulePass

from ....diagnostics import with_deep_stack
from ....dialects import adt, agg
from ....dialects.symbols import Symbols
from ....dialects.types import walk_type
from ....dialects.walking import walk
from ...manager import When
from ...pipeline import CHECKED
from ...support.structure import replace_keeping_names
from ..derive_types import DerivedTypes
from ..monomorphize.floats import as_own_tangents, float_variables
from .clauses import ClauseReader
from .decisions import Decider
from .literals import LiteralSwitcher
from .matrix import Splitter
from .stages import Stages
from .writer import StageWriter, TreeWriter


def _has_match(module: ModuleOp) -> bool:
    return any(isinstance(op, adt.MatchOp) for op in walk(module))


@dataclass(frozen=True)
class LowerMatch(ModulePass):
    """Replaces each `adt.match` by a decision tree of `adt.switch` and `scf` ops.

    No path tests a tag twice, no guard or body is copied, and equal subtrees are written once. A
    test whose outcome is known is left out.
    """

    name = "lower-match"
    needs = (When(_has_match, CHECKED),)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if matches := [each for each in walk(op) if isinstance(each, adt.MatchOp)]:
            _lower_all(matches, Symbols(op))


@with_deep_stack
def _lower_all(matches: list[adt.MatchOp], symbols: Symbols) -> None:
    """Outer matches go first, so that inner ones see what their binders are known to be."""
    literals = LiteralSwitcher(symbols)
    derived = DerivedTypes(symbols)
    declared = set(symbols.module.ops)

    @cache
    def spelling(type: Attribute) -> Attribute:
        """Until `derive-types` has run, the module cannot name a synthesised declaration."""
        named = (part for part in walk_type(type) if isinstance(part, agg.NamedType))
        is_writable = all(symbols.lookup(part.symbol) in declared for part in named)
        return type if is_writable else derived.spelling(type)

    floats = {op: names for owner, names in float_variables(symbols).items() for op in walk(owner)}

    def normal(op: adt.MatchOp, type: Attribute) -> Attribute:
        known = derived.normal(type)
        return as_own_tangents(known, floats[op]) if op in floats else known

    for op in matches:
        if op.parent is not None:  # Otherwise it went with an arm that cannot run.
            _lower(ClauseReader(op, symbols, partial(normal, op)), literals, spelling)
    derived.withdraw()


def _lower(
    reader: ClauseReader, literals: LiteralSwitcher, spelling: Callable[[Attribute], Attribute]
) -> None:
    op = reader.op
    splitter = Splitter(reader)
    decider = Decider(splitter)
    root = decider.decide_match()
    stages = Stages(root)
    if stages.is_tree:
        results = TreeWriter(splitter, decider, literals, spelling).write(root)
    else:
        results = StageWriter(splitter, decider, literals, spelling).write_stages(root, stages)
    replace_keeping_names(op, results)
