"""Finds each use of a value that its definition does not dominate.

One walk keeps the set of values in scope. In a region of several blocks it follows the dominator
tree, found as in Cooper, Harvey and Kennedy's "A simple, fast dominance algorithm".
"""

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsolatedFromAbove

from ....diagnostics import Diagnostic, Note


def dominance_errors(root: Operation) -> list[Diagnostic]:
    scope = _Scope([])
    scope.visit_regions(root)
    return scope.errors


class _Scope:
    def __init__(self, errors: list[Diagnostic]) -> None:
        self.errors = errors
        self._visible: set[SSAValue] = set()

    def visit_regions(self, op: Operation) -> None:
        isolated = op.has_trait(IsolatedFromAbove, value_if_unregistered=False)
        scope = _Scope(self.errors) if isolated else self
        for region in op.regions:
            if isinstance(op, UnregisteredOp):
                scope._visit_unordered(region, region.blocks)  # It may be a graph region.
            elif region.first_block is not None:
                scope._visit_region(region, region.first_block)

    def _visit_region(self, region: Region, entry: Block) -> None:
        children = _dominator_tree(entry)
        pending = [(entry, True)]
        while pending:
            block, entering = pending.pop()
            if entering:
                self._visit_block(block)
                pending += [(block, False), *((child, True) for child in children[block])]
            else:
                self._visible.difference_update(_defined_in(block))
        if unreachable := [block for block in region.blocks if block not in children]:
            self._visit_unordered(region, unreachable)

    def _visit_unordered(self, region: Region, blocks: Iterable[Block]) -> None:
        values = [value for block in region.blocks for value in _defined_in(block)]
        self._visible.update(values)
        for block in blocks:
            self._visit_block(block)
        self._visible.difference_update(values)

    def _visit_block(self, block: Block) -> None:
        self._visible.update(block.args)
        for op in block.ops:
            if not self._visible.issuperset(op.operands):
                unseen = (value for value in op.operands if value not in self._visible)
                self.errors += (_explain(op, value) for value in dict.fromkeys(unseen))
            if op.regions:
                self.visit_regions(op)
            self._visible.update(op.results)


def _defined_in(block: Block) -> list[SSAValue]:
    return [*block.args, *(result for op in block.ops for result in op.results)]


def _explain(user: Operation, value: SSAValue) -> Diagnostic:
    owner = value.owner
    home = owner if isinstance(owner, Block) else owner.parent
    op: Operation | None = user
    problem = "is used outside the region that defines it"
    while op is not None and home is not None:
        if op.parent_region() is home.parent:
            same_block = op.parent is home
            problem = "is used before it is defined" if same_block else _NOT_ON_EVERY_PATH
            break
        op = op.parent_op()
        if op is not None and op.has_trait(IsolatedFromAbove, value_if_unregistered=False):
            if home.parent is not None and home.parent.is_ancestor(op):
                problem = f"is defined outside this {op.name}, which cannot capture values"
            break
    name = f"%{value.name_hint}" if value.name_hint else "a value"
    definition = owner.first_op if isinstance(owner, Block) else owner
    return Diagnostic.at(user, f"{name} {problem}", Note(definition, "defined here"))


_NOT_ON_EVERY_PATH = "is not defined on every path to this use: its definition does not dominate it"


def _dominator_tree(entry: Block) -> dict[Block, list[Block]]:
    """For each reachable block, those that it immediately dominates."""
    order = _postorder(entry)
    number = {block: position for position, block in enumerate(order)}
    predecessors: list[list[int]] = [[] for _ in order]
    for position, block in enumerate(order):
        for successor in _successors(block):
            predecessors[number[successor]].append(position)
    root = len(order) - 1
    dominator = {root: root}

    def meet(a: int, b: int) -> int:
        while a != b:
            a, b = (dominator[a], b) if a < b else (a, dominator[b])
        return a

    changed = True
    while changed:
        changed = False
        for position in reversed(range(root)):
            nearest, *others = (each for each in predecessors[position] if each in dominator)
            for other in others:
                nearest = meet(nearest, other)
            changed |= dominator.get(position) != nearest
            dominator[position] = nearest

    children: dict[Block, list[Block]] = {block: [] for block in order}
    for position in range(root):
        children[order[dominator[position]]].append(order[position])
    return children


def _postorder(entry: Block) -> list[Block]:
    order: list[Block] = []
    seen = {entry}
    path = [(entry, iter(_successors(entry)))]
    while path:
        block, successors = path[-1]
        if (successor := next((each for each in successors if each not in seen), None)) is None:
            order.append(block)
            path.pop()
        else:
            seen.add(successor)
            path.append((successor, iter(_successors(successor))))
    return order


def _successors(block: Block) -> Sequence[Block]:
    targets = block.last_op.successors if block.last_op is not None else ()
    return [target for target in targets if target.parent is block.parent]
