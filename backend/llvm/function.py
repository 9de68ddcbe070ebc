"""Translates one function, by a table with a rule per op."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from xdsl.dialects import func
from xdsl.ir import Block, Operation, SSAValue

from ...diagnostics import CompileError
from ...passes.structure import block_of
from ..assembler import Code, Value, Variable
from .words import Unsupported

if TYPE_CHECKING:
    from .program import Program

Rule = Callable[..., Value | Sequence[Value] | None]
"""Takes the `Function`, the op and the op's operands, and gives its results."""

RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(translate: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, translate))
        return translate

    return register


@dataclass
class Loop:
    """A loop that is being translated."""

    scope: str
    """The alias scope of frozen loads from objects that outlive the loop."""
    access_group: str | None = None
    """If no iteration touches what another writes, the group of its loads and stores."""
    tape_cells: dict[Operation, Value] = field(default_factory=dict)
    """The address that each push or pop uses, where the loop has set room aside."""


class Function:
    def __init__(self, program: "Program", op: func.FuncOp, code: Code) -> None:
        self.program, self.op, self.code = program, op, code
        self.state = code.parameters[0]
        self.loops: list[Loop] = []
        self.regroupable: set[Operation] = set()
        """The float ops that make up the carried sums of independent loops."""
        self.restart: tuple[str, Sequence[Variable], Variable] | None = None
        """For self tail calls: the label to jump to, the parameters, and the calls so far."""
        self.stack_is_checked = False
        self._values: dict[SSAValue, Value] = {}
        self._loop_depths: dict[Block, int] = {}

    def __getitem__(self, value: SSAValue) -> Value:
        return self._values[value]

    def run(self, block: Block, arguments: Iterable[Value] = ()) -> list[Value]:
        """Translate a block, and give the operands of its terminator."""
        values, stack_was_checked = self._values, self.stack_is_checked
        values.update(zip(block.args, arguments, strict=True))
        self._loop_depths[block] = len(self.loops)
        *ops, terminator = block.ops
        for op in ops:
            try:
                if op.name not in RULES:
                    raise Unsupported(f"'{op.name}' is not core form; run 'lower-to-native' first")
                results: Any = RULES[op.name](self, op, *[values[each] for each in op.operands])
            except Unsupported as error:
                raise CompileError(op, str(error)) from None
            if op.results:
                results = [results] if isinstance(results, Value) else results
                values.update(zip(op.results, results, strict=True))
        self.stack_is_checked = stack_was_checked
        return [values[each] for each in terminator.operands]

    @contextmanager
    def in_loop(self, parallel: bool = False) -> Iterator[Loop]:
        """Open a loop. This must come before its first block."""
        unit = self.code.unit
        scope = unit.distinct_node(unit.node('!"frozen"'))
        declaration = Value(self.code, "metadata", unit.node(scope))
        self.code.call("void", "llvm.experimental.noalias.scope.decl", declaration)
        self.loops.append(Loop(scope, unit.access_group() if parallel else None))
        yield self.loops[-1]
        self.loops.pop()

    def access_metadata(self, writes: bool = False, frozen: SSAValue | None = None) -> str:
        """What LLVM may assume of a load or store. `frozen` is the object of a frozen load.

        An object defined outside a loop lives throughout it, so if it is frozen, no store in that
        loop writes it.
        """
        if not self.loops:
            return ""
        node, group = self.code.unit.node, self.loops[-1].access_group
        metadata = f", !llvm.access.group {group}" if group else ""
        if writes:
            return f"{metadata}, !noalias {node(', '.join(loop.scope for loop in self.loops))}"
        if frozen is not None and (depth := self.loop_depth(frozen)) < len(self.loops):
            return f"{metadata}, !alias.scope {node(self.loops[depth].scope)}"
        return metadata

    def loop_depth(self, value: SSAValue) -> int:
        """How many loops are open where a value, already translated, is defined."""
        block = block_of(value)
        assert block is not None
        return self._loop_depths[block]
