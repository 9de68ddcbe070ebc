"""Cuts a decision graph into trees, which structured control flow can express.

A decision that several others lead to cannot be nested in each without being copied. It becomes a
*stage*: a tree that is written once, after the trees that lead to it. So does the guard of an arm
that is reached in several ways, and each decision that follows when that guard fails.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter

from .decisions import Decision, Guard, Leaf, Switch, branches

_MAX_DEPTH = 50
"""A tree is also cut at this depth, so that a long match does not nest without bound."""


@dataclass(frozen=True)
class SharedGuard:
    arm: int


Stage = Decision | SharedGuard


class Stages:
    """The stages of the decisions under `root`, in an order in which every jump goes forward."""

    def __init__(self, root: Decision) -> None:
        self.entries: dict[int, list[Leaf | Guard]] = defaultdict(list)
        """For each arm that can run, the decisions that enter it."""
        uses = self._count_uses(root)
        self.later: list[Stage] = []
        """Every stage but `root`."""
        self._cut(root, uses)
        self.is_tree = not self.later and all(
            len(entries) == 1 and uses[entries[0]] == 1 for entries in self.entries.values()
        )
        """Whether nothing is shared, so that each arm can stand where it is chosen."""

    def shares_guard(self, decision: Stage) -> bool:
        return isinstance(decision, Guard) and len(self.entries[decision.arm]) > 1

    def _count_uses(self, root: Decision) -> Counter[Stage]:
        uses = Counter[Stage]([root])
        pending = [root]
        while pending:
            decision = pending.pop()
            if isinstance(decision, Leaf | Guard):
                self.entries[decision.arm].append(decision)
            for branch in branches(decision):
                uses[branch] += 1
                if uses[branch] == 1:
                    pending.append(branch)
        return uses

    def _cut(self, root: Decision, uses: Counter[Stage]) -> None:
        sources: dict[Stage, list[Stage]] = {decision: [] for decision in uses}
        for decision in list(sources):
            source = decision
            if isinstance(decision, Guard) and self.shares_guard(decision):
                source = SharedGuard(decision.arm)
                sources.setdefault(source, []).append(decision)
            assert not isinstance(decision, SharedGuard)
            for branch in branches(decision):
                sources[branch].append(source)

        depths: dict[Stage, int] = {}
        for node in TopologicalSorter(sources).static_order():
            depth = max((depths[source] + 1 for source in sources[node]), default=0)
            nests = isinstance(node, Switch | Guard) and not self.shares_guard(node)
            resumes = any(isinstance(source, SharedGuard) for source in sources[node])
            if (
                isinstance(node, SharedGuard)
                or (resumes and not (isinstance(node, Leaf) and not node.bindings))
                or (nests and (uses[node] > 1 or depth > _MAX_DEPTH))
            ):
                self.later.append(node)
                depth = 0
            depths[node] = depth
