"""Lists the accesses of a loop and its callees that might meet a write to shared memory."""

from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.ir import Block, Operation, SSAValue

from ....dialects import core
from ...analysis.effects import Field, fields_accessed
from ...support.structure import Loop, free_values, producer
from ..simplify.folding import predicate_of
from .affine import Affine, Scope, Unknown, below
from .invariants import INTEGERS, ONE, ZERO, Invariants
from .sharing import Context, Origins, Sharing

_MOST_CALLS = 64
"""The calls whose arguments are followed into the callee."""


@dataclass(frozen=True)
class Access:
    writes: bool
    field: Field | None
    """None stands for every field."""
    origins: Origins
    object: SSAValue | None
    """None unless it is the same in every iteration."""
    index: Affine | None


class Footprint(NamedTuple):
    iteration: Unknown
    accesses: list[Access]


def footprint_of(loop: Loop, sharing: Sharing, known: Invariants) -> Footprint:
    walker = _Walker(sharing, known, Unknown(known.of(loop.count) - ONE))
    facts = {each: Affine(known.of(each)) for each in free_values(loop.op)}
    facts[loop.counter] = Affine(ZERO, {walker.iteration: ONE})
    walker.visit_block(loop.body, sharing.body, Scope(known, facts))
    return Footprint(walker.iteration, walker.accesses)


class _Walker:
    def __init__(self, sharing: Sharing, known: Invariants, iteration: Unknown) -> None:
        self._sharing = sharing
        self._known = known
        self.iteration = iteration
        self.accesses: list[Access] = []
        self._active: set[Operation] = set()
        self._calls_left = _MOST_CALLS
        self._seen: set[Context] = set()

    def visit_block(self, block: Block, context: Context, scope: Scope) -> None:
        for op in block.ops:
            for region in op.regions:
                inner = Scope(self._known, scope.facts)
                if op.name == "scf.for" and (count := scope.ceiling(Loop(op).count)) is not None:
                    inner.learn(Loop(op).counter, below(count))
                self.visit_block(region.block, context, inner)
            self._visit(op, context, scope)

    def _visit(self, op: Operation, context: Context, scope: Scope) -> None:
        match op:
            case core.CheckOp():
                self._learn_bounds(op.condition, scope)
            case core.LoadOp() | core.StoreOp():
                writes = isinstance(op, core.StoreOp)
                is_frozen = isinstance(op, core.LoadOp) and op.frozen
                if not is_frozen and self._matters(op, op.object, context):
                    index = Affine(ZERO) if op.index is None else scope.form(op.index)
                    self._add(op, writes, op.object, index, context, scope)
            case core.MatmulOp():
                rows, columns, depth = op.sizes
                for matrix, sizes, is_frozen, writes in (
                    (op.target, (rows, columns), False, True),
                    (op.lhs, (rows, depth), op.frozen[0], False),
                    (op.rhs, (depth, columns), op.frozen[1], False),
                ):
                    if not is_frozen and self._matters(op, matrix.object, context):
                        index = _elements(matrix, sizes, scope)
                        self._add(op, writes, matrix.object, index, context, scope)
            case core.ExternalCallOp():
                for effect in (core.Effect.READ, core.Effect.WRITE):
                    for array, field in fields_accessed(op, effect):
                        if (origins := context.origins[array]) and field in self._sharing.writes:
                            writes = effect is core.Effect.WRITE
                            self.accesses.append(Access(writes, field, origins, None, None))
            case func.CallOp():
                self._call(op, context, scope)
            case _:
                for pointer in core.affected(op, core.Effect.READ_ALL):
                    origins = self._sharing.below(pointer, context)
                    self.accesses.append(Access(False, None, origins, None, None))

    def _matters(self, op: core.AccessOp | core.MatmulOp, object: SSAValue, at: Context) -> bool:
        return bool(at.origins[object]) and Field.reached_by(op) in self._sharing.writes

    def _add(
        self,
        op: core.AccessOp | core.MatmulOp,
        writes: bool,
        object: SSAValue,
        index: Affine | None,
        context: Context,
        scope: Scope,
    ) -> None:
        invariant = scope.invariant(object)
        word = None if invariant is None else self._known.word(invariant)
        access = Access(writes, Field.reached_by(op), context.origins[object], word, index)
        if access not in self.accesses:
            self.accesses.append(access)

    def _learn_bounds(self, condition: SSAValue, scope: Scope) -> None:
        """An index of which little else is known lies within the bounds that it was checked for."""
        if both := producer(condition, "arith.andi"):
            for each in both.operands:
                self._learn_bounds(each, scope)
        test = producer(condition, "arith.cmpi")
        if test is None or predicate_of(test) != "ult" or test.operands[0].type not in INTEGERS:
            return
        index, size = test.operands
        form = scope.form(index)
        is_vague = form is None or (form.premises and self.iteration not in form.strides)
        if is_vague and (limit := scope.ceiling(size)) is not None:
            scope.learn(index, below(limit).given(self._known.is_less(-ONE, limit.base)))

    def _call(self, call: Operation, caller: Context, scope: Scope) -> None:
        callee = self._sharing.callee(call, caller)
        body = callee.root.regions[0].block
        pointers = (each for each in call.operands if caller.origins[each])
        is_worth_following = any(scope.invariant(each) is not None for each in pointers)
        if is_worth_following and self._calls_left and callee.root not in self._active:
            self._calls_left -= 1
            self._active.add(callee.root)
            forms = zip(body.args, map(scope.form, call.operands), strict=True)
            facts: dict[SSAValue, Affine] = {each: form for each, form in forms if form is not None}
            self.visit_block(body, callee, Scope(self._known, facts))
            self._active.remove(callee.root)
        elif callee not in self._seen:
            self._seen.add(callee)
            self.visit_block(body, callee, Scope(self._known, {}))


def _elements(matrix: core.Matrix, sizes: tuple[SSAValue, SSAValue], scope: Scope) -> Affine | None:
    index = scope.form(matrix.offset)
    for size, step in zip(sizes, (matrix.row_stride, matrix.column_stride), strict=True):
        count, stride = scope.ceiling(size), scope.invariant(step)
        if index is None or count is None or stride is None:
            return None
        if count.base != ONE:
            index += below(count).times(stride)
        index = index.given(*count.premises)
    return index
