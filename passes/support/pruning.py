"""Dead function elimination, rules included, at any stage of the pipeline."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ...dialects import ad, core
from ...dialects.reachability import reachable
from ...dialects.symbols import Symbols, is_private
from ...dialects.walking import symbols_named_by, walk

_Rule = ad.RuleOp | core.RuleOp


def ruled_function(op: Operation) -> SymbolRefAttr | None:
    """The function whose derivative `op` replaces, if it is a rule."""
    if isinstance(op, ad.RuleOp):
        return op.function
    return op.callee if isinstance(op, core.RuleOp) else None


def drop_unreached(symbols: Symbols, roots: Iterable[Operation]) -> None:
    """Keep all that running or differentiating `roots` may need."""
    rules: defaultdict[Operation | None, list[Operation]] = defaultdict(list)
    for op in symbols.module.ops:
        if (function := ruled_function(op)) is not None:
            rules[symbols.lookup(function)].append(op)
    _keep(symbols, reachable(roots, lambda op: [*rules[op], *_named_within(symbols, op)]))


def functions_reaching(symbols: Symbols, is_wanted: Callable[[Operation], bool]) -> set[Operation]:
    """Those that have such an op, or name a function that reaches one."""
    found: list[Operation] = [f for f in symbols.functions() if any(map(is_wanted, walk(f)))]
    users: defaultdict[Operation, list[Operation]] = defaultdict(list)
    for function in symbols.functions() if found else ():
        for named in _named_within(symbols, function):
            users[named].append(function)
    return set(reachable(found, users.__getitem__))


class DropIdleRules(ModulePass):
    """If a module asks for no derivative, removes its rules and all that only they reach.

    A request that was added afterwards would get the derivatives of the functions' bodies. So this
    is for a module on its way to machine code, and `lower-to-native` includes it only if asked.
    """

    name = "drop-idle-rules"
    needs = ("flatten-modules",)
    undoes = ""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not any(isinstance(each, _Rule) for each in op.ops):
            return
        symbols = Symbols(op)
        public: list[Operation] = [each for each in symbols.functions() if not is_private(each)]
        running = reachable(public, lambda each: _named_within(symbols, each))
        ops = (each for function in running for each in walk(function))
        if not any(isinstance(each, ad.RequestOp | core.SweepOp) for each in ops):
            _keep(symbols, running)


def _named_within(symbols: Symbols, declaration: Operation) -> Iterable[Operation]:
    names = (name for op in walk(declaration) for name in symbols_named_by(op))
    return filter(None, map(symbols.lookup, names))


def _keep(symbols: Symbols, needed: Iterable[Operation]) -> None:
    kept = set(needed)
    for op in list(symbols.module.ops):
        if isinstance(op, func.FuncOp | _Rule) and op not in kept:
            symbols.remove(op)
