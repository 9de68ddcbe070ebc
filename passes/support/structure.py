"""Traversal and editing helpers for core form's single-block regions and two kinds of loop."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from xdsl.dialects import scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects.core import COLD, TRACED, is_arithmetic
from ...dialects.walking import walk
from .emitter import Emitter, Values, constant_of, name_value, terminator_of

_T = TypeVar("_T")

_TRAPPING = {
    f"arith.{name}"
    for name in ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui")
}


def is_speculatable(op: Operation) -> bool:
    """Whether `op` may run even where the checks before it would have failed."""
    return is_arithmetic(op) and op.name not in _TRAPPING and op.name != "math.ipowi"


def is_branch(op: Operation) -> bool:
    return op.name in ("scf.if", "scf.index_switch")


def must_branch(branch: Operation) -> bool:
    """Whether a choice between floats must not become a select, of which a trace keeps both."""
    module = branch.get_toplevel_object()
    return isinstance(module, Operation) and TRACED in module.attributes


def is_loop(op: Operation) -> bool:
    return op.name in ("scf.for", "scf.while")


def definition(value: SSAValue, kind: type[_T]) -> _T | None:
    """The op that defines `value`, if it is a `kind`."""
    owner = value.owner
    return owner if isinstance(owner, kind) else None


def producer(value: SSAValue, *names: str) -> Operation | None:
    """The op that defines `value`, if it has one of these names."""
    return value.op if isinstance(value, OpResult) and value.op.name in names else None


def block_of(value: SSAValue) -> Block | None:
    owner = value.owner
    return owner if isinstance(owner, Block) else owner.parent


def body_ops(block: Block) -> list[Operation]:
    """A block's ops, less its terminator."""
    return list(block.ops)[:-1]


def free_values(root: Operation) -> list[SSAValue]:
    """What `root` and the ops inside it use of the values defined outside, each once."""
    inner: set[SSAValue] = set()
    used: dict[SSAValue, None] = {}
    for op in walk(root):
        used.update((value, None) for value in op.operands if value not in inner)
        inner.update(op.results)
        for region in op.regions:
            inner.update(region.block.args)
    return list(used)


def copy_op(op: Operation, copies: dict[SSAValue, SSAValue]) -> Operation:
    """A deep copy that uses `copies` of the operands, and adds its own values to them."""
    regions: list[Region] = []
    for region in op.regions:
        block = Block(arg_types=region.block.arg_types)
        pair_up(region.block.args, block.args, copies)
        block.add_ops(copy_op(each, copies) for each in region.block.ops)
        regions.append(Region(block))
    copy = like(op, [copies.get(value, value) for value in op.operands], op.result_types, regions)
    pair_up(op.results, copy.results, copies)
    return copy


def copy_block(
    emit: Emitter, block: Block, arguments: Values, copies: dict[SSAValue, SSAValue]
) -> list[SSAValue]:
    """Emit a block's ops again on other arguments, and give what its terminator is passed."""
    copies.update(zip(block.args, arguments, strict=True))
    for op in body_ops(block):
        emit.insert(copy_op(op, copies))
    return [copies.get(value, value) for value in terminator_of(block).operands]


def pair_up(sources: Values, copies: Values, table: dict[SSAValue, SSAValue]) -> None:
    """Record each source's copy, which takes its name. Further copies are ignored."""
    for source, copy in zip(sources, copies, strict=False):
        table[source] = copy
        if source.name_hint and not copy.name_hint:
            copy.name_hint = source.name_hint


def are_alike(a: Operation, b: Operation) -> bool:
    """Whether two ops give the same values and derivatives, for equal operands and regions."""
    ours, theirs = ((op.name, op.properties, op.attributes, op.result_types) for op in (a, b))
    return ours == theirs


def like(
    op: Operation, operands: Values, types: Sequence[Attribute], regions: Sequence[Region] = ()
) -> Operation:
    """An op of the same kind, attributes and location."""
    return op.create(
        operands=operands,
        result_types=types,
        properties=op.properties,
        attributes=op.attributes,
        location=op.location,
        regions=regions,
    )


def erase(op: Operation) -> None:
    """Remove `op`. Whatever still uses its results must be removed too."""
    op.detach()
    op.drop_all_references()


def replace(op: Operation, values: Values) -> None:
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    erase(op)


def replace_keeping_names(op: Operation, values: Values) -> None:
    """As `replace`. A value with no name takes that of the result which it stands for."""
    for result, value in zip(op.results, values, strict=True):
        name_value(value, result.name_hint)
    replace(op, values)


def amend(result: OpResult, change: Callable[[Emitter, SSAValue], SSAValue]) -> None:
    """Give the users of `result` what `change` makes of it, just after its op."""
    uses = list(result.uses)
    changed = change(Emitter(InsertPoint.after(result.op), result.op.location), result)
    for use in uses:
        use.operation.operands[use.index] = changed


def move_before(ops: Iterable[Operation], anchor: Operation) -> None:
    assert anchor.parent is not None
    for op in ops:
        if op.parent is not None:
            op.detach()
        anchor.parent.insert_op_before(op, anchor)


def version(loop: Operation, holds: SSAValue) -> None:
    """Run a cold copy of `loop` unless a test `holds`, so that the loop itself may assume it."""
    fallback = copy_op(loop, {})
    fallback.attributes[COLD] = UnitAttr()
    uses = [list(result.uses) for result in loop.results]
    emit = Emitter(InsertPoint.after(loop), loop.location)
    loop.detach()
    results = emit.if_(
        holds, lambda: emit.insert(loop).results, lambda: emit.insert(fallback).results
    )
    for result, old_uses in zip(results, uses, strict=True):
        for use in old_uses:
            use.operation.operands[use.index] = result


def splice(block: Block, arguments: Values, anchor: Operation) -> Values:
    """Move a block's ops before `anchor`, and give what its terminator was passed."""
    for parameter, argument in zip(block.args, arguments, strict=True):
        parameter.replace_all_uses_with(argument)
    move_before(body_ops(block), anchor)
    return tuple(terminator_of(block).operands)


def without(items: Iterable[_T], positions: Collection[int]) -> list[_T]:
    return [item for position, item in enumerate(items) if position not in positions]


def reshape(
    op: Operation,
    operands: Values,
    dropped: Collection[int] = (),
    added: Sequence[Attribute] = (),
) -> Operation:
    """Put in place of `op` one with its regions, other operands, and fewer or more results."""
    kept = without(op.results, dropped)
    regions = [op.detach_region(0) for _ in range(len(op.regions))]
    new = like(op, operands, [*(result.type for result in kept), *added], regions)
    move_before([new], op)
    for result, successor in zip(kept, new.results, strict=False):
        result.replace_all_uses_with(successor)
    erase(op)
    return new


def drop_arguments(block: Block, positions: Collection[int]) -> None:
    for position in sorted(positions, reverse=True):
        block.erase_arg(block.args[position], safe_erase=False)


def drop_results(branch: Operation, positions: Collection[int]) -> Operation:
    for region in branch.regions:
        end = terminator_of(region.block)
        end.operands = without(end.operands, positions)
    return reshape(branch, branch.operands, positions)


def add_results(branch: Operation, yields: Sequence[Values]) -> Operation:
    """Have each region of a branch yield its list of values too."""
    for region, values in zip(branch.regions, yields, strict=True):
        end = terminator_of(region.block)
        end.operands = [*end.operands, *values]
    return reshape(branch, branch.operands, added=[value.type for value in yields[0]])


@dataclass(frozen=True)
class Loop:
    """An `scf.for` or a do-while, seen as a body and the values that it carries."""

    op: Operation

    @property
    def is_counted(self) -> bool:
        return self.op.name == scf.ForOp.name

    @property
    def body(self) -> Block:
        return self.op.regions[0].block

    @property
    def count(self) -> SSAValue:
        """How often a counted loop runs."""
        return self.op.operands[1]

    @property
    def counter(self) -> SSAValue:
        return self.body.args[0]

    @property
    def controls(self) -> Values:
        """The operands that are not carried."""
        return self.op.operands[: 3 if self.is_counted else 0]

    @property
    def initial(self) -> Values:
        return self.op.operands[3 if self.is_counted else 0 :]

    @property
    def carried(self) -> Values:
        return self.body.args[1 if self.is_counted else 0 :]

    @property
    def following(self) -> Values:
        """What the body passes to the next iteration, or out of the loop."""
        return terminator_of(self.body).operands[0 if self.is_counted else 1 :]

    def set_following(self, values: Values) -> None:
        end = terminator_of(self.body)
        end.operands = [*end.operands[: 0 if self.is_counted else 1], *values]

    def carry_more(self, initial: Values, following: Values) -> "Loop":
        """Carry more values, whose arguments `add_argument` has already added to the body."""
        self.set_following([*self.following, *following])
        types = [value.type for value in initial]
        return Loop(reshape(self.op, [*self.op.operands, *initial], added=types))._relay()

    def carry_less(self, positions: Collection[int]) -> "Loop":
        self.set_following(without(self.following, positions))
        drop_arguments(self.body, [position + self.is_counted for position in positions])
        operands = [*self.controls, *without(self.initial, positions)]
        return Loop(reshape(self.op, operands, positions))._relay()

    def add_argument(self, type: Attribute) -> SSAValue:
        return self.body.insert_arg(type, len(self.body.args))

    def _relay(self) -> "Loop":
        if not self.is_counted:
            self.op.detach_region(1)
            self.op.add_region(forwarding_region(self.op.result_types))
        return self


def forwarding_region(types: Sequence[Attribute]) -> Region:
    """The second region of a do-while."""
    block = Block(arg_types=types)
    block.add_op(scf.YieldOp.create(operands=block.args))
    return Region(block)


def follows_counter(index: SSAValue | None, loop: Loop, *steps: str) -> bool:
    """Whether an index is a loop's counter, but for adding fixed values and any other `steps`."""
    while index is not None and (op := producer(index, "arith.addi", "arith.subi", *steps)):
        moving = [each for each in op.operands if not is_fixed(each, loop)]
        index = moving[0] if len(moving) == 1 else None
    return index is loop.counter


def offsets_from_counter(index: SSAValue | None, loop: Loop) -> Values | None:
    """The values from outside a loop whose sum with its counter is `index`, if there are such."""
    offsets: list[SSAValue] = []
    while index is not None and (op := producer(index, "arith.addi")):
        index, offset = sorted(op.operands, key=lambda each: not loop.op.is_ancestor(each.owner))
        if loop.op.is_ancestor(offset.owner):
            return None
        offsets.append(offset)
    return offsets if index is loop.counter else None


def is_fixed(value: SSAValue, loop: Loop) -> bool:
    return constant_of(value) is not None or not loop.op.is_ancestor(value.owner)
