"""Decides which tensors are never stored, but computed inside the loops of their readers.

    %a = math.exp %x {core.fused} : tensor<?xf64>
    %sum = linalg.reduce { arith.addf } ins(%a : tensor<?xf64>) ...

`lower-to-core` then writes one loop. A *producer* is fused if that repeats no work, and if nothing
that it reads can be written before its reader has finished. One that may fault is fused only into
a reader that is sure to read all of it.
"""

from dataclasses import dataclass
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import MemRefType, ModuleOp, TensorType, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ...dialects import core
from ...dialects.leaves import Leaves
from ...dialects.symbols import Symbols
from ..analysis.extrema import extremum_kind
from ..analysis.source_effects import SourceEffects
from ..analysis.structured import Contraction, is_structured, loops_of, operands_of
from ..pipeline import FIRST_ORDER, STRUCTURED
from ..support.emitter import constant_of
from ..support.structure import producer, walk

_MOST_FUSED_OPS = 48

_TAKE_WHOLE_TENSORS = {"ad", "adt", "affine", "agg", "cf", "core", "func", "memref", "scf"}
"""The dialects whose ops neither make a tensor element by element, nor read one so."""

_ALWAYS_STORED = {"tensor.concat", "tensor.insert", "tensor.insert_slice", "tensor.pad"}
_VIEWS = {
    *("arith.constant", "bufferization.to_tensor", "tensor.cast", "tensor.empty"),
    *("tensor.extract_slice", "tensor.from_elements", "tensor.splat"),
}
_READ_EVERYTHING = {"bufferization.to_buffer", "tensor.concat"}
_BRANCHES = {"adt.switch", "scf.if", "scf.index_switch"}
_MAY_FAULT = {"cf.assert", "core.check", "func.call"}
_CHEAP_MATH = {"math.absf", "math.absi", "math.copysign", "math.fma", "math.sqrt"}


@dataclass(frozen=True)
class FuseElementwise(ModulePass):
    """Marks as `core.fused` each tensor that is better computed where its elements are read."""

    name = "fuse-elementwise"
    needs = (*FIRST_ORDER, *STRUCTURED, "inline-tensor-functions")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        effects = SourceEffects(Leaves(symbols := Symbols(op)))
        for function in symbols.functions():
            _Fusion(function, effects).run()


class _Work(NamedTuple):
    """What it takes to compute an element."""

    ops: int = 0
    reads_memory: bool = False
    may_fault: bool = False

    def plus(self, other: "_Work") -> "_Work":
        reads_memory = self.reads_memory or other.reads_memory
        return _Work(self.ops + other.ops, reads_memory, self.may_fault or other.may_fault)


class _Fusion:
    def __init__(self, function: func.FuncOp, effects: SourceEffects) -> None:
        self._effects = effects
        self._ops = list(walk(function))
        self._writes_before: dict[Operation, int] = {}
        self._inherited: dict[Operation, _Work] = {}
        """For each reader, the work of the producers that are fused into it."""

    def run(self) -> None:
        producers = list(filter(_is_producer, self._ops))
        writes = 0
        for op in self._ops if producers else ():
            op.attributes.pop(core.FUSED, None)
            self._writes_before[op] = writes
            writes += self._effects.itself_writes(op)
        for op in producers:
            self._decide(op)

    def _decide(self, op: Operation) -> None:
        if core.PACKED in op.attributes or _is_matmul(op) or self._effects.may_write(op):
            return
        work = self._own_work(op).plus(self._inherited.get(op, _Work()))
        if work == _Work():  # It is a constant or a view of a tensor, which is never copied.
            return
        readers = _readers(op.results[0])
        if any(each.dialect_name() in _TAKE_WHOLE_TENSORS for each in readers):
            return
        if _copies_a_memref(op) and any(map(_is_matmul, readers)):
            return  # Its strides may suit no kernel.
        if work.ops and not _is_worth_fusing(op, readers, work):
            return
        if (work.reads_memory or work.may_fault) and not all(
            self._is_undisturbed(op, reader) for reader in readers
        ):
            return
        op.attributes[core.FUSED] = UnitAttr()
        for reader in readers:
            self._inherited[reader] = work.plus(self._inherited.get(reader, _Work()))

    def _own_work(self, op: Operation) -> _Work:
        is_copy = is_structured(op) and op.body.block.first_op is op.body.block.last_op
        may_fault = any(each.name in _MAY_FAULT for each in walk(op))
        return _Work(not (is_copy or op.name in _VIEWS), self._effects.may_read(op), may_fault)

    def _is_undisturbed(self, op: Operation, reader: Operation) -> bool:
        """Whether nothing is written from `op` to the end of `reader`."""
        return (
            _runs_at_most_once(reader, op)
            and self._writes_before[op] == self._writes_before[reader]
            and not self._effects.may_write(reader)
        )


def _is_producer(op: Operation) -> bool:
    if len(op.results) != 1 or not isinstance(op.results[0].type, TensorType):
        return False
    return op.dialect_name() not in _TAKE_WHOLE_TENSORS and op.name not in _ALWAYS_STORED


def _is_matmul(op: Operation) -> bool:
    return (contraction := Contraction.of(op)) is not None and contraction.suits_matmul


def _copies_a_memref(op: Operation) -> bool:
    return is_structured(op) and any(isinstance(type, MemRefType) for type in op.operand_types)


def _is_reduction(op: Operation) -> bool:
    return is_structured(op) and len(operands_of(op)[-1].loops) < op.get_num_loops()


def _readers(tensor: SSAValue) -> list[Operation]:
    users = dict.fromkeys(use.operation for use in tensor.uses)
    return [_enclosing_reader(op) or op for op in users if op.name != "tensor.dim"]


def _enclosing_reader(op: Operation) -> Operation | None:
    """The `tensor.generate` around `op`, if `op` extracts an element for each of its own.

    That is how an axis is broadcast whose size is 1 only at run time: `size == 1 ? 0 : i`.
    """
    parent = op.parent_op()
    if op.name != "tensor.extract" or parent is None or parent.name != "tensor.generate":
        return None
    if parent.is_ancestor(op.operands[0].owner):
        return None

    def unless_broadcast(index: SSAValue) -> SSAValue:
        choice = producer(index, arith.SelectOp.name)
        return choice.operands[2] if choice and constant_of(choice.operands[1]) == 0 else index

    indices = [unless_broadcast(index) for index in op.operands[1:] if constant_of(index) != 0]
    return parent if indices == list(parent.regions[0].block.args) else None


def _runs_at_most_once(reader: Operation, op: Operation) -> bool:
    """Whether only branches lie between the block of `op` and `reader`."""
    while reader.parent is not op.parent:
        if (outer := reader.parent_op()) is None or outer.name not in _BRANCHES:
            return False
        reader = outer
    return True


def _is_worth_fusing(op: Operation, readers: list[Operation], work: _Work) -> bool:
    if len(readers) != 1:
        return not readers and not work.may_fault
    (reader,) = readers
    if work.ops > _MOST_FUSED_OPS or not _runs_at_most_once(reader, op):
        return False
    if is_structured(reader) and not _visits_each_once(reader, op.results[0]):
        return False
    if work.may_fault:
        reads_everything = is_structured(reader) or reader.name in _READ_EVERYTHING
        if not reads_everything or reader.parent is not op.parent:
            return False
    return not (_is_reduction(op) and _would_lose_vectors(reader))


def _visits_each_once(reader: Operation, tensor: SSAValue) -> bool:
    assert is_structured(reader)
    operands = operands_of(reader)
    first, *others = (each for each in operands if each.value is tensor)
    if not first.is_plain or any(each != first for each in others) or _is_matmul(reader):
        return False
    return tensor in reader.outputs or set(first.loops) == loops_of(operands)


def _would_lose_vectors(reader: Operation) -> bool:
    """Whether a loop of costly functions would no longer be innermost, were a sum put inside it.

    A search for an extremum gains more, since only its winner is then differentiated.
    """
    is_costly = False
    for _ in range(_MOST_FUSED_OPS):
        ops = list(walk(reader))
        if _is_reduction(reader):
            return is_costly and not any(map(extremum_kind, ops))
        is_costly |= any(op.dialect_name() == "math" and op.name not in _CHEAP_MATH for op in ops)
        if not _is_producer(reader) or len(onward := _readers(reader.results[0])) != 1:
            break
        (reader,) = onward
    return is_costly
