"""Dead function elimination, rules included, at any stage of the pipeline."""

from collections import defaultdict
from collections.abc import Iterable

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...dialects import ad, core
from ...dialects.reachability import reachable
from ...dialects.symbols import Symbols
from ...dialects.walking import symbols_named_by, walk
from ..analysis.call_graph import is_private

_Rule = ad.RuleOp | core.RuleOp


def drop_unreached(symbols: Symbols, roots: Iterable[Operation]) -> None:
    """Keep all that running or differentiating `roots` may need."""
    rules: defaultdict[Operation | None, list[Operation]] = defaultdict(list)
    for op in symbols.module.ops:
        if isinstance(op, _Rule):
            function = op.function if isinstance(op, ad.RuleOp) else op.callee
            rules[symbols.lookup(function)].append(op)
    _keep(symbols, reachable(roots, lambda op: [*rules[op], *_named_within(symbols, op)]))


def drop_idle_rules(module: ModuleOp) -> None:
    """If a flat module asks for no derivative, remove its rules and all that only they reach.

    No request may be added afterwards: it would get the derivatives of the functions' bodies.
    So this is for a module on its way to machine code, and no pass does it.
    """
    if not any(isinstance(op, _Rule) for op in module.ops):
        return
    symbols = Symbols(module)
    public: list[Operation] = [each for each in symbols.functions() if not is_private(each)]
    running = reachable(public, lambda op: _named_within(symbols, op))
    if not any(isinstance(op, ad.RequestOp | core.SweepOp) for f in running for op in walk(f)):
        _keep(symbols, running)


def _named_within(symbols: Symbols, declaration: Operation) -> Iterable[Operation]:
    names = (name for op in walk(declaration) for name in symbols_named_by(op))
    return filter(None, map(symbols.lookup, names))


def _keep(symbols: Symbols, needed: Iterable[Operation]) -> None:
    kept = set(needed)
    for op in list(symbols.module.ops):
        if isinstance(op, func.FuncOp | _Rule) and op not in kept:
            symbols.remove(op)
