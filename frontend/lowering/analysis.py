"""Dead code elimination and use lists for the typed tree."""

from collections import defaultdict

from .. import steps
from ..tree import Block, Instance, Label, Pure, Step, Value

_HAS_LABEL = steps.Scope | steps.Loop | steps.ArrayGenerate | steps.ArrayCompute | steps.Vmap

_READS_ARRAY = (
    steps.ArrayLoad
    | steps.ArrayDim
    | steps.ArrayCompute
    | steps.ArrayMatmul
    | steps.ArrayConcatenate
)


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
        return self.is_used(array) and all(isinstance(s, _READS_ARRAY) for s in self._users[array])

    def exits(self, block: Block) -> list[Label]:
        """The labels outside `block` that it may jump to."""
        if block not in self._exits:
            self._exits[block] = self.exits_of(block.steps)
        return self._exits[block]

    def exits_of(self, code: list[Step]) -> list[Label]:
        found: dict[Label, None] = {}
        for step in code:
            for block in step.blocks:
                found.update(dict.fromkeys(self.exits(block)))
            if isinstance(step, steps.Jump):
                found[step.label] = None
            elif isinstance(step, _HAS_LABEL):
                found.pop(step.label, None)
        return list(found)

    def _tidy(self, block: Block) -> None:
        kept: list[Step] = []
        for step in reversed(list(block.flattened())):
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
    """Whether it can be dropped if unused. An array cannot, if one of its elements may raise."""
    inner = (each for block in step.blocks for each in block.all_steps())
    return isinstance(step, Pure) and not any(
        isinstance(s, steps.Check | steps.Call) for s in inner
    )
