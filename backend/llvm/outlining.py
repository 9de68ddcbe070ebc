"""Outlines parts of large functions, so that LLVM's compile time stays linear.

That time grows faster than the square of a function's size, and of the depth of its loops. So the
blocks of an op that is too heavy or too deep are cut into *pieces*: runs of ops that each become an
LLVM function. Inner ops are cut first, which keeps small nests whole. Values that pass between
pieces lie in a *frame* on the stack of the function that they were cut from.

Optimising is slow even so. It has a budget, which goes to the pieces inside the most loops.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import arith, func
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.rows import row_of
from ...passes.export.place_refcounts import is_self_tail_call
from ...passes.support.structure import body_ops, is_loop, walk

# A unit of weight is about what LLVM spends on one arithmetic op.
_WEIGHTS = {"arith.constant": 0, "scf.for": 40, "scf.while": 20, "scf.if": 4, "func.call": 4}
_CORE_OP = 3
_HEAVIEST_WHOLE = 5000
_HEAVIEST_RUN_ONCE = 1000
"""For a function with no loop in it or around it, which gains little from staying whole."""
_HEAVIEST_PIECE = 500
_DEEPEST_NEST = 8
_BUDGET = 20_000


@dataclass(eq=False)
class Piece:
    """Consecutive ops of one block, or a whole function, less the pieces cut from within."""

    ops: Sequence[Operation]
    weight: int = 0
    heat: int = 0
    """The most loops and recursions around one of its ops."""
    is_optimized: bool = True
    is_shared: bool = False
    """Whether threads call it too, so that inlining it would compile it twice."""

    @property
    def may_be_inlined(self) -> bool:
        return self.is_optimized and not self.is_shared and self.weight <= _HEAVIEST_PIECE


@dataclass
class Cuts:
    """How one function is cut."""

    root: Piece
    pieces: dict[Operation, Piece] = field(default_factory=dict)
    """The others, each by its first op."""
    blocks: set[Block] = field(default_factory=set)
    """Those that hold a piece, at any depth."""
    offsets: dict[SSAValue, int] = field(default_factory=dict)
    frame_size: int = 0

    def give_up_speed(self) -> None:
        for piece in self.root, *self.pieces.values():
            piece.is_optimized = False


def plan(groups: Sequence[Sequence[func.FuncOp]]) -> dict[func.FuncOp, Cuts]:
    """Decide the cuts. `groups` are the call graph's components, callees first."""
    cuts: dict[func.FuncOp, Cuts] = {}
    heats: defaultdict[str, int] = defaultdict(int)
    for group in reversed(groups):
        names = {function.sym_name.data for function in group}
        calls = (op for function in group for op in walk(function) if isinstance(op, func.CallOp))
        recurs = any(call.callee.root_reference.data in names for call in calls)
        heat = max(heats[name] for name in names) + recurs
        for function in group:
            cuts[function] = _cut(function, is_repeated=heat > 0)
            _survey(function, cuts[function], heat, heats)
    _spend_budget(piece for each in cuts.values() for piece in (each.root, *each.pieces.values()))
    return cuts


def _cut(function: func.FuncOp, is_repeated: bool) -> Cuts:
    cuts = Cuts(Piece([function]))
    weights: dict[Operation, int] = {}
    depths: dict[Operation, int] = {}
    restarts: set[Operation] = set()  # A self tail call is a jump, so it stays in the root.
    for op in reversed(list(walk(function))):
        blocks = [block for region in op.regions for block in region.blocks]
        inner = [each for block in blocks for each in block.ops]
        weights[op] = _own_weight(op) + sum(weights[each] for each in inner)
        depths[op] = is_loop(op) + max((depths[each] for each in inner), default=0)
        if (isinstance(op, func.CallOp) and is_self_tail_call(op)) or restarts.intersection(inner):
            restarts.add(op)
        runs_once = op is function and not (is_repeated or depths[op])
        heaviest = _HEAVIEST_RUN_ONCE if runs_once else _HEAVIEST_WHOLE
        if weights[op] > heaviest or depths[op] > _DEEPEST_NEST:
            depths[op] = is_loop(op)
            for block in blocks:
                for piece in _runs([o for o in body_ops(block) if o not in restarts], weights):
                    cuts.pieces[piece.ops[0]] = piece
                    weights[op] -= piece.weight - 1
        cuts.blocks.update(
            block for block in blocks if any(_holds_piece(each, cuts) for each in block.ops)
        )
    cuts.root.weight = weights[function]
    return cuts


def _own_weight(op: Operation) -> int:
    if _is_wide(op):
        return _HEAVIEST_PIECE
    return _WEIGHTS.get(op.name, _CORE_OP if op.name.startswith("core.") else 1)


def _is_wide(op: Operation) -> bool:
    """Whether `op` has so many operands or results that LLVM would take quadratic time."""
    return not op.regions and len(op.operands) + len(op.results) > _HEAVIEST_PIECE


def _holds_piece(op: Operation, cuts: Cuts) -> bool:
    blocks = (block for region in op.regions for block in region.blocks)
    return op in cuts.pieces or not cuts.blocks.isdisjoint(blocks)


def _runs(ops: Sequence[Operation], weights: dict[Operation, int]) -> Iterator[Piece]:
    start = weight = 0
    for stop, op in enumerate(ops, 1):
        weight += weights[op]
        if weight >= _HEAVIEST_PIECE or stop == len(ops) or _is_wide(ops[stop]):
            yield Piece(ops[start:stop], weight)
            start, weight = stop, 0


def _survey(function: func.FuncOp, cuts: Cuts, heat: int, heats: defaultdict[str, int]) -> None:
    """Find the heat of each piece and callee, and lay out the frame."""
    homes = {op: piece for piece in cuts.pieces.values() for op in piece.ops}
    homes[function] = cuts.root
    around: dict[Operation, int] = {}
    shared: dict[SSAValue, None] = {}
    for op in walk(function):
        parent = op if op is function else op.parent_op() or op
        around[op] = around.get(parent, heat) + is_loop(op)
        home = homes.setdefault(op, homes[parent])
        home.heat = max(home.heat, around[op])
        if isinstance(op, func.CallOp):
            name = op.callee.root_reference.data
            heats[name] = max(heats[name], around[op])
        for value in op.operands if cuts.pieces else ():
            owner = value.owner.parent_op() if isinstance(value.owner, Block) else value.owner
            if owner and homes[owner] is not home and not isinstance(owner, arith.ConstantOp):
                shared[value] = None
    offsets, cuts.frame_size = row_of(value.type for value in shared)
    cuts.offsets = dict(zip(shared, offsets, strict=True))


def _spend_budget(pieces: Iterable[Piece]) -> None:
    left = _BUDGET
    for piece in sorted(pieces, key=lambda piece: (-piece.heat, piece.weight)):
        left -= piece.weight
        piece.is_optimized = left >= 0 and not _is_wide(piece.ops[0])
