"""The call graph of a module in core form."""

from collections.abc import Iterator

from xdsl.dialects import func
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation

from ...dialects import core
from ...dialects.reachability import reachable
from ...dialects.symbols import Symbols, is_private
from ..support.structure import walk


def callee_name(op: Operation) -> str | None:
    """The function that a call, a request or a rule is about."""
    callee = op.properties.get("callee")
    return callee.root_reference.data if isinstance(callee, SymbolRefAttr) else None


class CallGraph:
    """A snapshot of the ops that name a function."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.rules = {
            self.callee(op): op for op in symbols.module.ops if isinstance(op, core.RuleOp)
        }
        self.mentions: dict[func.FuncOp, list[Operation]] = {
            function: [op for op in walk(function) if "callee" in op.properties]
            for function in symbols.functions()
        }

    def callee(self, op: Operation) -> func.FuncOp:
        return self.symbols.function(callee_name(op) or "")

    def callees(self, function: func.FuncOp) -> list[func.FuncOp]:
        return [self.callee(op) for op in self.mentions[function]]

    def requests(self) -> list[core.SweepOp]:
        return [op for ops in self.mentions.values() for op in ops if isinstance(op, core.SweepOp)]

    def rule_functions(self, function: func.FuncOp) -> list[func.FuncOp]:
        rule = self.rules.get(function)
        return [] if rule is None else [self.symbols.function(f) for f in (rule.jvp, rule.vjp)]

    def needed(self) -> list[func.FuncOp]:
        """The public functions, and all that running or differentiating them may call."""
        public = [function for function in self.mentions if not is_private(function)]
        return reachable(public, lambda f: [*self.callees(f), *self.rule_functions(f)])

    def pinned(self, unless: tuple[type[Operation], ...] = (func.CallOp,)) -> set[func.FuncOp]:
        """The functions whose signatures are relied on, `unless` only by ops of these kinds."""
        pinned = {f for f in self.mentions if not is_private(f)}
        for function in self.rules:
            pinned.update([function, *self.rule_functions(function)])
        for ops in self.mentions.values():
            pinned.update(self.callee(op) for op in ops if not isinstance(op, unless))
        return pinned

    def below(self, root: Operation) -> list[func.FuncOp]:
        """The functions that `root`, or an op inside it, leads to."""
        named = (self.callee(op) for op in walk(root) if "callee" in op.properties)
        return reachable(named, self.callees)

    def side_effects(self, root: Operation) -> Iterator[tuple[Operation, Operation]]:
        """The prints and impure calls out that running `root` may make, each after its function."""
        for owner in (root, *self.below(root)):
            yield from (
                (owner, op) for op in walk(owner) if isinstance(op, core.CallOutOp | core.PrintOp)
            )

    def is_recursive(self, function: func.FuncOp) -> bool:
        return function in reachable(self.callees(function), self.callees)
