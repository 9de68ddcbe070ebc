"""Translates one function, by a table with a rule per op."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from xdsl.dialects import arith, func, scf
from xdsl.ir import Block, Operation, SSAValue

from ...diagnostics import CompileError
from ...dialects import core
from ...passes.export.place_refcounts import is_self_tail_call
from ...passes.support.structure import block_of
from ..assembler import Code, Value, Variable
from ..runtime.calls import charge
from ..runtime.fields import COMMITTED
from .loops import separable_objects
from .outlining import Piece
from .prefetch import prefetch_trees
from .program import Program
from .words import Unsupported, load_word, store_word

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

    frozen_scope: str
    """The alias scope of frozen loads from objects that outlive the loop."""
    object_scopes: dict[SSAValue, str]
    """Those of some objects that it may write."""
    access_group: str | None
    """If no iteration touches what another writes, the group of its loads and stores."""
    is_cold: bool
    tape_cells: dict[Operation, Value] = field(default_factory=dict)
    """The address that each push or pop uses, where the loop has set room aside."""


class Function:
    """Writes one LLVM function, for all or part of `op`. A piece borrows its caller's frame."""

    def __init__(
        self,
        program: Program,
        op: func.FuncOp,
        code: Code,
        piece: Piece,
        frame: Value | None = None,
    ) -> None:
        self.program, self.op, self.code, self.piece = program, op, code, piece
        self.state, self.cuts = code.parameters[0], program.cuts[op]
        if frame is None and self.cuts.frame_size:
            frame = code.stack_space(f"[{self.cuts.frame_size} x i8]", ", align 16")
        self._frame = frame or code.operand(0, "ptr")
        self.loops: list[Loop] = []
        self.regroupable: set[Operation] = set()
        """The float ops that make up the carried sums of independent loops."""
        self.wide_copies: dict[SSAValue, Value | None] = {}
        """The arrays that the innermost loop adds to, with their copies if it is to use them."""
        self.first_iterations: dict[Operation, Value] = {}
        """Where the chunk starts, if this function runs one of a loop."""
        self.restart: tuple[str, Sequence[Variable], Variable] | None = None
        """For self tail calls: the label to jump to, the parameters, and the calls so far."""
        self.stack_is_checked = False
        self._aliases = program.aliases(op)
        self._charged: set[tuple[Block | None, SSAValue]] = set()
        self._values: dict[SSAValue, Value] = {}
        self._loop_depths: dict[Block | None, int] = {}

    def __getitem__(self, value: SSAValue) -> Value:
        if value in self._values:
            return self._values[value]
        if isinstance(value.owner, arith.ConstantOp):
            return self.translate(value.owner, ())[0]
        return load_word(self._frame, self.cuts.offsets[value], value.type, "piece")

    def __setitem__(self, value: SSAValue, translation: Value) -> None:
        self._values[value] = translation
        if value in self.cuts.offsets:
            store_word(self._frame, self.cuts.offsets[value], value.type, translation, "piece")

    def run(self, block: Block, arguments: Iterable[Value] = ()) -> list[Value]:
        """Translate a block, and give the operands of its terminator."""
        stack_was_checked = self.stack_is_checked
        for parameter, argument in zip(block.args, arguments, strict=True):
            self[parameter] = argument
        self._loop_depths[block] = len(self.loops)
        *ops, terminator = block.ops
        position = 0
        while position < len(ops):
            if piece := self.cuts.pieces.get(ops[position]):
                self._call_piece(piece)
            else:
                self._run_op(ops[position])
            position += len(piece.ops) if piece else 1
        self.stack_is_checked = stack_was_checked
        return [self[each] for each in terminator.operands]

    def _run_op(self, op: Operation) -> None:
        around = self.code.location
        if self.program.lines:
            self.program.lines.move_to(self.code, op)
        if core.COMMITS in op.attributes:
            self.state[COMMITTED] = 1
        results = self.translate(op, [self[each] for each in op.operands])
        self.code.location = around
        for result, translation in zip(op.results, results, strict=False):
            self[result] = translation

    def _call_piece(self, piece: Piece) -> None:
        name = self.program.new_name("piece")
        with self.program.local_function(name, "void", ["ptr", "ptr"], piece) as code:
            inner = Function(self.program, self.op, code, piece, code.parameters[1])
            inner.regroupable = self.regroupable
            for op in piece.ops:
                inner._run_op(op)
        self.code.call("void", name, self.state, self._frame, suffix="noinline")

    def translate(self, op: Operation, operands: Sequence[Value]) -> Sequence[Value]:
        try:
            if op.name not in RULES:
                raise Unsupported(f"'{op.name}' is not core form; run 'lower-to-native' first")
            results = RULES[op.name](self, op, *operands)
        except Unsupported as error:
            raise CompileError(op, str(error)) from None
        return [results] if isinstance(results, Value) else results or ()

    @contextmanager
    def in_loop(self, op: Operation, access_group: str | None = None) -> Iterator[Loop]:
        """Open a loop. This must come before its first block."""
        is_cold = core.COLD in op.attributes or any(loop.is_cold for loop in self.loops[-1:])
        scopes = {object: self._new_scope() for object in separable_objects(op, self._aliases)}
        self.loops.append(Loop(self._new_scope(), scopes, access_group, is_cold))
        yield self.loops[-1]
        self.loops.pop()

    def charge_once(self, loop: scf.ForOp, iterations: Value) -> None:
        """Count a loop's work, unless its block has counted that of a loop as long."""
        if (loop.parent, loop.ub) not in self._charged:
            self._charged.add((loop.parent, loop.ub))
            charge(self.state, iterations)

    def _new_scope(self) -> str:
        """An alias scope that holds for one run of the loop that follows."""
        unit = self.code.unit
        scope = unit.distinct_node(unit.node('!"objects"'))
        declaration = Value(self.code, "metadata", unit.node(scope))
        self.code.call("void", "llvm.experimental.noalias.scope.decl", declaration)
        return scope

    def group_metadata(self) -> str:
        """For a load or store that no other iteration of a parallel loop can disturb."""
        group = self.loops[-1].access_group if self.loops else None
        return f", !llvm.access.group {group}" if group else ""

    def access_metadata(self, op: core.AccessOp) -> str:
        """What LLVM may assume of a load or store.

        An object defined outside a loop lives throughout it, so what is frozen in it is written by
        no store in that loop.
        """
        if not self.loops:
            return ""
        others = self.loops[-1].object_scopes
        if isinstance(op, core.LoadOp) and op.frozen:
            own = [loop.frozen_scope for loop in self.loops[self.loop_depth(op.object) :][:1]]
            apart = []
        else:
            own = [others[op.object]] if op.object in others else []
            apart = [
                scope
                for each, scope in others.items()
                if own and not self._aliases.may_alias(each, op.object)
            ]
            # Loads need this too, or the vectoriser puts all that they meet in one alias set.
            apart += (loop.frozen_scope for loop in self.loops)
        lists = (("alias.scope", own), ("noalias", apart))
        tags = (f", !{name} {self.code.unit.node(', '.join(each))}" for name, each in lists if each)
        return self.group_metadata() + "".join(tags)

    def loop_depth(self, value: SSAValue) -> int:
        """How many loops are open where a value, already translated, is defined."""
        return self._loop_depths.get(block_of(value), 0)


def define_function(program: Program, op: func.FuncOp) -> None:
    if len(op.body.blocks) != 1:
        raise Unsupported("in core form, a function has one block")
    name, result, inputs = program.signature(op)
    root = program.cuts[op].root
    with program.local_function(name, result, inputs, root) as code:
        function, arguments = Function(program, op, code, root), code.parameters[1:]
        if any(map(is_self_tail_call, program.calls[op])):
            parameters = [code.variable(argument) for argument in arguments]
            function.restart = code.label(), parameters, code.variable(0)
            code.start_block(function.restart[0])
            arguments = [parameter.value for parameter in parameters]
        if sum(program.may_recurse(op, callee) for callee in program.callees(op)) > 1:
            prefetch_trees(op, arguments)
        values = function.run(op.body.block, arguments)
        if len(values) > 1:
            packed = Value(code, result, "poison")
            for n, value in enumerate(values):
                packed = code.value(result, f"insertvalue {packed}, {value}, {n}")
            values = [packed]
        code.return_(*values)
