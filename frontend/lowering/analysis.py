"""Tidies the typed tree, and finds what lowering needs to know of it beforehand."""

from collections import defaultdict
from collections.abc import Iterator

from ..tree import Block, Instance, Label, Step, Value

_PURE = frozenset([
    "op", "compare", "convert", "fits", "same", "make", "get", "inject", "project", "input",
    "enum.position", "string.codes", "list.length", "list.get", "list.of_items", "list.of_buffer",
    "array.dim", "array.layout", "array.view", "array.cast", "array.of_items", "array.generate",
    "array.load", "array.matmul", "array.concatenate", "observe.cache", "observe.copy", "exact",
])  # fmt: skip
_READS_ARRAY = frozenset(["array.load", "array.dim", "array.matmul", "array.concatenate"])


class Uses:
    """Drops an instance's unused steps, and lists the uses of the values that remain."""

    def __init__(self, instance: Instance) -> None:
        self._users: defaultdict[Value, list[Step]] = defaultdict(list)
        self._exits: dict[Block, list[Label]] = {}
        self.steps: list[Step] = []
        self._tidy(instance.body)

    def is_used(self, value: Value) -> bool:
        return bool(self._users[value])

    def is_only_read(self, array: Value) -> bool:
        """Whether a new array is read but gets no alias and no store, and so can be a tensor."""
        return self.is_used(array) and all(step.op in _READS_ARRAY for step in self._users[array])

    def is_fused(self, array: Value) -> bool:
        """Whether each element of a generated array is better computed where it is loaded."""
        users = self._users[array]
        return len(users) == 1 and users[0].op == "array.load" and users[0].detail == "once"

    def exits(self, block: Block) -> list[Label]:
        """The labels outside `block` that it may jump to."""
        if block not in self._exits:
            self._exits[block] = self.exits_of(block.steps)
        return self._exits[block]

    def exits_of(self, steps: list[Step]) -> list[Label]:
        found: dict[Label, None] = {}
        for step in steps:
            inner = (label for block in step.blocks for label in self.exits(block))
            found.update(dict.fromkeys(label for label in inner if label is not step.detail))
            if step.op == "jump":
                found[step.detail] = None
        return list(found)

    def _tidy(self, block: Block) -> None:
        kept: list[Step] = []
        for step in reversed(list(_flattened(block))):
            if _is_pure(step) and not any(map(self.is_used, step.results)):
                continue
            for inner in step.blocks:
                self._tidy(inner)
            for operand in step.operands:
                self._users[operand].append(step)
            kept.append(step)
        block.steps = kept[::-1]
        self.steps += kept


def _is_pure(step: Step) -> bool:
    """An array that is never read must still be made if one of its elements may raise."""
    inner = (each.op for block in step.blocks for each in block.all_steps())
    return step.op in _PURE and {"check", "call"}.isdisjoint(inner)


def _flattened(block: Block) -> Iterator[Step]:
    steps = block.steps
    while steps and steps[-1].op == "then":
        yield from steps[:-1]
        steps = steps[-1].blocks[0].steps
    yield from steps
