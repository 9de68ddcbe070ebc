"""The forward copy that both modes share, in which active values get *twins*.

In forward mode every active value has a twin, its tangent. In reverse mode only pointers do, and
the twin is their shadow. Either way a twin goes wherever its value goes.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block, Operation, Region, SSAValue

from ...dialects import ad, core
from ...dialects.externals import ACCESS, REFUSAL
from ..analysis.effects import first_write_through
from ..support.emitter import Emitter, Values, name_value, terminator_of
from ..support.structure import (
    Loop,
    body_ops,
    copy_op,
    forwarding_region,
    is_branch,
    is_loop,
    like,
    pair_up,
)
from .activity import hides_float
from .partials import RULES
from .tables import WITHOUT_DERIVATIVE, Table, is_looked_up
from .tracking import Tracker
from .variants import Mode, Round, Variant


def name_derivative(derivative: SSAValue, of: SSAValue) -> SSAValue:
    return name_value(derivative, of.name_hint and f"d_{of.name_hint}")


def zero_twins(emit: Emitter, values: Values) -> Values:
    """A zero for each float, and for the pointers zeroed twins that alias as they do."""
    pointers = [value for value in values if core.is_pointer(value.type)]
    twins = iter(emit.insert(core.SharedZerosOp(pointers)).copies if pointers else ())
    return [next(twins) if core.is_pointer(v.type) else emit.constant(0, v.type) for v in values]


TWINS = Table()
"""The rows that both modes share. Each copies an op that involves an active value."""


class TwinSweep(ABC):
    """Writes the copy of one variant's body."""

    rows: ClassVar[Table]

    def __init__(self, round: Round, variant: Variant, emit: Emitter) -> None:
        self.round = round
        self.variant = variant
        self.activity = round.activity(variant)
        self.tracker = Tracker(
            round.poles, variant.mode is Mode.FORWARD, self.activity.is_active, round.tracks
        )
        self.emit = emit
        self.primals: dict[SSAValue, SSAValue] = {}
        self.twins: dict[SSAValue, SSAValue] = {}
        self.copies: dict[Operation, Operation] = {}
        """For each branch and loop that involves active values."""

    def run(self, arguments: Values, twins: Values) -> tuple[Values, Values]:
        """Give the results, and the twins of those that have one."""
        source = self.variant.source
        pair_up(source.args, arguments, self.primals)
        self.set_twins(self.variant.twinned_parameters(source.args), twins)
        self._copy_ops(source.body.block)
        results = terminator_of(source.body.block).operands
        return self.primals_of(results), self.twins_of(self.variant.twinned_results(results))

    def has_twin(self, value: SSAValue) -> bool:
        return self.variant.mode.has_twin(value.type) and self.activity.is_active(value)

    def primals_of(self, values: Iterable[SSAValue]) -> list[SSAValue]:
        return [self.primals[value] for value in values]

    def twin(self, value: SSAValue) -> SSAValue:
        """The twin, or for a value that has none, a zero."""
        if (twin := self.twins.get(value)) is not None:
            return twin
        if isinstance(value.owner, core.NullOp):
            return self.primals[value]
        return zero_twins(self.emit, [self.primals[value]])[0]

    def twins_of(self, values: Iterable[SSAValue]) -> list[SSAValue]:
        return [self.twin(value) for value in values]

    def set_twins(self, values: Iterable[SSAValue], twins: Iterable[SSAValue]) -> None:
        for value, twin in zip(values, twins, strict=True):
            self.twins[value] = name_derivative(twin, value)

    def set_zero_twins(self, values: Iterable[SSAValue]) -> None:
        """Start twins for active pointers that nothing active flowed into."""
        missing = [v for v in values if core.is_pointer(v.type) and self.has_twin(v)]
        missing = [value for value in missing if value not in self.twins]
        self.set_twins(missing, zero_twins(self.emit, self.primals_of(missing)))

    def copy(self, op: Operation) -> Operation:
        return self.emit.insert(copy_op(op, self.primals))

    def index_of(self, op: core.AccessOp) -> SSAValue | None:
        return None if op.index is None else self.primals[op.index]

    def slot_twin(self, value: SSAValue, slot: core.Slot) -> SSAValue:
        """What a twin holds in a slot where its object holds `value`."""
        return self.twin(value) if slot.differentiable else self.primals[value]

    def load_twin(self, op: core.AccessOp, frozen: bool = False) -> SSAValue:
        place = self.twin(op.object), self.index_of(op), op.layout.twin
        return self.emit.value(core.LoadOp(*place, op.layout.twin_slot(op.position), frozen))

    def store_twin(self, op: core.StoreOp) -> None:
        place = self.twin(op.object), self.index_of(op), op.layout.twin
        slot, value = op.layout.twin_slot(op.position), self.slot_twin(op.value, op.slot)
        self.emit.insert(core.StoreOp(value, *place, slot, bool(op.first)))

    def _copy_ops(self, block: Block) -> None:
        for op in body_ops(block):
            self.emit.location = op.location
            if not self.activity.involves(op):
                self.copy(op)
            elif is_branch(op):
                self.copies[op] = self._branch(op)
            elif is_loop(op):
                self.copies[op] = self.copy_loop(Loop(op))
            elif op.name == func.CallOp.name:
                self.call(op)
            elif is_looked_up(op):
                self.rows.apply(self, op)
                self.set_zero_twins(op.results)
            else:
                self.scalar_op(op)

    def _twinned(self, values: Values) -> list[int]:
        return [position for position, value in enumerate(values) if self.has_twin(value)]

    def _region(self, source: Block, arguments: Sequence[int], ends: Sequence[int]) -> Region:
        """A copy that also takes twins of some arguments, and passes on twins of some operands."""
        twinned = [source.args[position] for position in arguments]
        block = Block(arg_types=[value.type for value in (*source.args, *twinned)])
        pair_up(source.args, block.args, self.primals)
        self.set_twins(twinned, block.args[len(source.args) :])
        end = terminator_of(source)
        with self.emit.at(block):
            self._copy_ops(source)
            twins = self.twins_of(end.operands[position] for position in ends)
            self.emit.insert(like(end, [*self.primals_of(end.operands), *twins], []))
        return Region(block)

    def _with_regions(self, op: Operation, twins: Values, regions: Sequence[Region]) -> Operation:
        twinned = [result for result in op.results if self.has_twin(result)]
        types = [value.type for value in (*op.results, *twinned)]
        copy = self.emit.insert(like(op, [*self.primals_of(op.operands), *twins], types, regions))
        self.bind_results(op, twinned, copy.results)
        return copy

    def bind_results(self, op: Operation, twinned: Values, results: Values) -> None:
        """`results` are the copies of `op`'s own, then the twins of some of them."""
        pair_up(op.results, results, self.primals)
        self.set_twins(twinned, results[len(op.results) :])

    def _branch(self, op: Operation) -> Operation:
        ends = self._twinned(op.results)
        return self._with_regions(op, [], [self._region(r.block, [], ends) for r in op.regions])

    def copy_loop(self, loop: Loop) -> Operation:
        twinned = self._twinned(loop.carried)
        initial = self.twins_of(loop.initial[position] for position in twinned)
        shifted = [position + 1 for position in twinned]
        if loop.is_counted:
            return self._with_regions(loop.op, initial, [self._region(loop.body, shifted, twinned)])
        body = self._region(loop.body, twinned, shifted)
        return self._with_regions(loop.op, initial, [body, forwarding_region(body.block.arg_types)])

    def callee_variant(self, call: Operation) -> Variant:
        callee, context = self.round.calls.callee(call), self.activity.context_of(call)
        return Variant(callee, self.variant.mode, context, call, self.variant)

    def call(self, op: Operation) -> None:
        callee = self.callee_variant(op)
        name = callee.source.sym_name.data
        rule = self.round.calls.rules.get(callee.source)
        if not callee.context or (rule is not None and not callee.results):
            self.copy(op)
        elif rule is not None:
            # A stopped pointer looks active once it has shared a tape with active ones.
            if not {*rule.inputs, *ad.stopped_parameters(rule)}.issuperset(callee.parameters):
                raise self.variant.error(
                    op, f"the rule of '@{name}' gives no derivative by what a closure has captured"
                )
            self.call_rule(op, rule)
        else:
            self.call_variant(op, callee)

    def scalar_op(self, op: Operation) -> None:
        self.copy(op)
        if op.name == "arith.select" and core.is_pointer(op.results[0].type):
            choice = self.emit.select(self.primals[op.operands[0]], *self.twins_of(op.operands[1:]))
            self.set_twins(op.results, [choice])
        elif (
            op.name == "arith.bitcast"
            and self.activity.is_active(op.operands[0])
            and hides_float(op)
        ):
            raise self.variant.error(
                op, "'arith.bitcast' has no derivative; if none is wanted, use 'ad.stop_gradient'"
            )
        elif op.name == ad.StopGradientOp.name:
            self._refuse_writes(op)
        elif any(core.is_float(r.type) and self.activity.is_active(r) for r in op.results):
            if op.name not in RULES:
                raise self.variant.error(op, f"'{op.name}' has no derivative rule")
            self.float_op(op)
        self.set_zero_twins(op.results)

    def _refuse_writes(self, stop: Operation) -> None:
        """The source's twin would miss a write through its stopped alias."""
        (source,) = stop.operands
        is_checked = core.is_pointer(source.type) and ad.REFILLED not in stop.attributes
        if is_checked and self.activity.is_active(source):
            write = first_write_through(stop.results[0], self.round.calls)
            if write is not None:
                message = (
                    "this writes to differentiated memory through 'stop_gradient'; copy it first"
                )
                raise self.variant.error(write, message)

    @TWINS.row(*WITHOUT_DERIVATIVE)
    def copy_only(self, op: Operation) -> None:
        self.copy(op)

    @TWINS.row(*core.CALLS_OUT)
    def _call_out(self, op: core.ExternalCallOp) -> None:
        self.copy(op)
        floats = [each for each, row in op.arrays(core.Passing.WRITE) if row.twin.data]
        outputs = (*op.values, *floats, *(op.words if op.hides_floats else ()))
        if core.UNVARIED not in op.attributes and any(map(self.activity.is_active, outputs)):
            if isinstance(refusal := op.attributes.get(REFUSAL), StringAttr):
                self.round.refusals += self.variant.error(op, refusal.data).diagnostics
                self.set_zero_twins(op.results)
                return
            message = f"'@{op.external.symbol.data}' has no body to differentiate"
            hint = f", or mark what it only reads with '{ACCESS}'" if floats else ""
            raise self.variant.error(op, f"{message}; give it an 'ad.rule'{hint}")

    @TWINS.row(core.RecordOp)
    def _record(self, op: core.RecordOp) -> None:
        self.copy(op)
        if self.has_twin(op.result):
            slots = zip(op.values, op.layout.data, strict=True)
            values = [self.slot_twin(v, s) for v, s in slots if s.role != core.Role.CONSTANT]
            twin = self.emit.value(core.RecordOp(op.tag.value.data, values, op.layout.twin))
            self.set_twins(op.results, [twin])

    @TWINS.row(core.NullOp, core.NewTapeOp)
    def _empty(self, op: Operation) -> None:
        self.copy(op)
        self.set_twins(op.results, [self.emit.value(like(op, [], op.result_types))])

    @TWINS.row(core.ZerosOp, core.SharedZerosOp)
    def _zeros(self, op: core.ZerosOp | core.SharedZerosOp) -> None:
        self.copy(op)
        if twinned := [each for each in op.copies if self.has_twin(each)]:
            self.set_twins(twinned, self.emit.insert(type(op)(self.primals_of(twinned))).copies)

    @TWINS.row(core.CloneOp)
    def _clone(self, op: core.CloneOp) -> None:
        self.copy(op)
        if twinned := [each for each in op.copies if self.has_twin(each)]:
            sources = self.twins_of(op.sources[each.index] for each in twinned)
            # In a checkpoint's second run, shadows hold cotangents that a copy must not.
            kind = core.CloneOp if self.variant.mode is Mode.FORWARD else core.SharedZerosOp
            self.set_twins(twinned, self.emit.insert(kind(sources)).copies)

    @TWINS.row(core.PushOp, core.PopOp)
    def _tape_op(self, op: core.PushOp | core.PopOp) -> None:
        """Twins travel on the same tape as their values."""
        twinned = [
            value
            for value in op.values
            if core.is_pointer(value.type)
            or (core.is_float(value.type) and self.variant.mode.has_twin(value.type))
        ]
        if not self.activity.is_active(op.tape):
            self.copy(op)
            return
        tape, site = self.primals[op.tape], self.round.derived_site(op.site.data, self.variant.mode)
        if isinstance(op, core.PushOp):
            values = [*self.primals_of(op.values), *self.twins_of(twinned)]
            self.emit.insert(core.PushOp(tape, site, values))
        else:
            types = [value.type for value in (*op.values, *twinned)]
            self.bind_results(op, twinned, self.emit.insert(core.PopOp(tape, site, types)).values)

    @abstractmethod
    def float_op(self, op: Operation) -> None:
        """Follow the copy of a scalar op that has a rule and an active result."""

    @abstractmethod
    def call_rule(self, op: Operation, rule: core.RuleOp) -> None: ...

    @abstractmethod
    def call_variant(self, op: Operation, callee: Variant) -> None: ...
