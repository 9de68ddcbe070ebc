"""Translates branches, loops, calls and checks to LLVM.

Whatever may run for long counts steps, so that signals are noticed: a `while` loop, a recursive
call, and a counted loop that is not brief. An innermost counted loop is left plain for the
vectoriser, and is run in strips if memory does not bound it.
"""

from collections.abc import Sequence

from xdsl.dialects import func, scf
from xdsl.ir import Operation, SSAValue

from ...diagnostics import Fault
from ...dialects import ad, core
from ...dialects.symbols import is_private
from ...passes.export.place_refcounts import is_self_tail_call
from ...passes.support.structure import Loop
from ..assembler import Field, Value, Variable
from ..runtime import calls, groups, tapes
from ..runtime import fields as f
from ..runtime.faults import fail
from ..runtime.objects import LARGEST_SIZE
from ..state import MAX_FAULT_VALUES, State, Status
from . import loops, parallel, sums
from .function import Function, rule
from .objects import tape_offsets
from .scalars import is_approximated
from .words import Unsupported, llvm_type, widen

_STRIP = 1 << 14
_MOST_TAIL_CALLS = 1 << 30
"""Self tail calls take no stack, but endless ones must still be an error."""


def _variables(function: Function, values: Sequence[SSAValue]) -> list[Variable]:
    return [Variable(function.code, llvm_type(value.type)) for value in values]


def _assign(variables: Sequence[Variable], values: Sequence[Value]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.value = value


def _read(variables: Sequence[Variable]) -> list[Value]:
    return [variable.value for variable in variables]


@rule("scf.if", "scf.index_switch")
def _branch(function: Function, op: Operation, selector: Value) -> list[Value]:
    code, results = function.code, _variables(function, op.results)
    after, labels = code.label(), [code.label() for _ in op.regions]
    if isinstance(op, scf.IndexSwitchOp):
        arms = zip(op.cases.iter_values(), labels[1:], strict=True)
        cases = " ".join(f"i64 {case}, label %{label}" for case, label in arms)
        code.end_block(f"switch {selector}, label %{labels[0]} [{cases}]")
    else:
        code.branch(selector, *labels)
    for label, region in zip(labels, op.regions, strict=True):
        code.start_block(label)
        _assign(results, function.run(region.block) if region.blocks else ())
        code.jump(after)
    code.start_block(after)
    return _read(results)


@rule("scf.while")
def _while(function: Function, op: scf.WhileOp, *initial: Value) -> list[Value]:
    code = function.code
    carried, head = [code.variable(value) for value in initial], code.label()
    with function.in_loop(op):
        code.start_block(head)
        # Polling here keeps only the carried values live across the call.
        calls.step(function.state)
        goes_on, *passed = function.run(op.before_region.block, _read(carried))
        with code.when(goes_on):
            _assign(carried, function.run(op.after_region.block, passed))
            code.jump(head)
    return passed


@rule("scf.for")
def _for(
    function: Function, op: scf.ForOp, start: Value, count: Value, step: Value, *initial: Value
) -> list[Value]:
    if (start.known, step.known, count.type) != (0, 1, "i64"):
        raise Unsupported("in core form, a loop counts an index from 0 by 1")
    if (joins := parallel.combiners(op, function.program)) is not None:
        return parallel.run_on_threads(function, op, joins, _run_loop)
    return _run_loop(function, op, start, count, initial)


def _run_loop(
    function: Function, op: scf.ForOp, start: Value, end: Value, initial: Sequence[Value]
) -> list[Value]:
    code, carried = function.code, [function.code.variable(value) for value in initial]
    if core.INDEPENDENT in op.attributes:
        function.regroupable.update(loops.carried_sums(op))
    cursors = _reserve_tape(function, op, end)
    is_innermost = all(map(loops.is_brief, op.body.ops))

    def iterate(first: Value, stop: Value) -> None:
        sums.run_loop(function, Loop(op), stop - first, lambda: write_loop(first, stop))

    def write_loop(first: Value, stop: Value) -> None:
        group = code.unit.access_group() if loops.is_parallel(op) else None
        properties = [f'!"llvm.loop.parallel_accesses", {group}'] if group else []
        if _is_worth_masking(function, op):
            properties.append('!"llvm.loop.vectorize.predicate.enable", i1 true')
        is_wide = loops.has_wide_sum(op) or any(function.wide_copies.values())
        if is_wide and loops.sweeps_f32(op) and loops.may_force_vectors(op):
            properties += _full_width(function)
        hints = code.unit.loop_tag(*properties) if properties else ""
        with (
            function.in_loop(op, group) as loop,
            code.count(first, stop, metadata=None if loop.is_cold else hints) as counter,
        ):
            loop.tape_cells = {each: at + counter * by for each, (at, by) in cursors.items()}
            _assign(carried, function.run(op.body.block, [counter, *_read(carried)]))
            if not is_innermost:
                calls.step(function.state)

    if not is_innermost or cursors or loops.is_brief(op) or loops.is_bounded_by_memory(op):
        iterate(start, end)
        if is_innermost and not loops.is_brief(op):
            function.charge_once(op, end - start)
    else:
        done = code.variable(start)
        with code.while_(lambda: done.value < end):
            first = done.value
            done.value = first + (end - first).intrinsic("smin", _STRIP)
            iterate(first, done.value)
            with code.when(done.value < end, rarely=True):
                calls.step(function.state, 64)
    return _read(carried)


def _full_width(function: Function) -> list[str]:
    """LLVM fits a loop's widest type into one register, and so would half fill those of `f32`."""
    lanes = function.code.unit.target.vector_bytes // 4
    return [f'!"llvm.loop.vectorize.width", i32 {lanes}', '!"llvm.loop.interleave.count", i32 1']


def _is_worth_masking(function: Function, op: scf.ForOp) -> bool:
    """Whether a loop's last iterations should run as one masked vector, and not one by one.

    Masks slow a loop that only moves memory, but cost little beside a call of an elementary
    function. One that fast math inlines is faster unmasked, if its loop ends only once in a call.
    """
    if function.program.fast_math and not function.loops and not is_private(function.op):
        return False
    has_cheap_masks = function.code.unit.target.vector_bytes == 64
    return has_cheap_masks and any(is_approximated(function, each) for each in op.body.ops)


def _reserve_tape(
    function: Function, op: scf.ForOp, count: Value
) -> dict[Operation, tuple[Value, int]]:
    """Move a tape's top once for a whole loop. Gives each op's first address, and its stride."""
    ops = [] if op.body.block in function.cuts.blocks else loops.steady_tape_ops(op)
    sizes = [tape_offsets(each)[-1] for each in ops]
    if not (stride := sum(sizes)):
        return {}
    tape, pushes = function[ops[0].tape], isinstance(ops[0], core.PushOp)
    total = count.intrinsic("smax", 0).intrinsic("smin", LARGEST_SIZE // stride) * stride
    # The tape of a loop that never runs may be null.
    edge = function.code.variable(0, "ptr")
    with function.code.when(count > 0):
        if pushes:
            edge.value = tapes.extend(function.state, tape, total, function.program.site(ops[0]))
        else:
            edge.value = tapes.shrink(tape, total) + total
    cursors: dict[Operation, tuple[Value, int]] = {}
    before = 0
    for each, size in zip(ops, sizes, strict=True):
        cursors[each] = (
            (edge.value + before, stride) if pushes else (edge.value + -(before + size), -stride)
        )
        before += size
    return cursors


@rule("core.check")
def _check(function: Function, op: core.CheckOp, holds: Value, *values: Value) -> None:
    if len(values) > MAX_FAULT_VALUES:
        raise Unsupported(f"a message cannot show more than {MAX_FAULT_VALUES} values")
    floats = tuple(value.is_float for value in values)
    site = function.program.site(op, op.kind.data, op.message.data, floats)
    with function.code.when(~holds, rarely=True):
        for position, value in enumerate(values):
            if value.is_float:
                value = value.cast("fpext" if value.type == "float" else "fptrunc", "double")
            else:
                value = widen(value, "i64")
            function.state[Field(State.values.offset + 8 * position, value.type)] = value
        fail(function.state, Status.CHECK_FAILED, site)


def _check_depth(function: Function, op: Operation, too_deep: Value) -> None:
    with function.code.when(too_deep, rarely=True):
        site = function.program.site(op, Fault.RECURSION, "the stack is exhausted")
        fail(function.state, Status.CHECK_FAILED, site)
    calls.step(function.state)


@rule("core.begin_group")
def _begin_group(function: Function, op: core.BeginGroupOp, captures: Value) -> Value:
    program = function.program
    replay, *_ = program.signature(program.functions[op.callee.root_reference.data])
    return groups.begin_group(function.state, function.code.address_of(replay), captures)


rule("core.end_group")(lambda function, op, *words: groups.end_group(function.state, *words))


@rule("func.call")
def _call(function: Function, op: func.CallOp, *arguments: Value) -> Sequence[Value]:
    program, code, state = function.program, function.code, function.state
    callee = program.functions[op.callee.root_reference.data]
    if function.restart and is_self_tail_call(op):
        label, parameters, count = function.restart
        count.value += 1
        _check_depth(function, op, count.value > _MOST_TAIL_CALLS)
        _assign(parameters, arguments)
        code.jump(label)
        code.start_block(code.label())
        return [Value(code, llvm_type(type), "poison") for type in op.result_types]
    recursive = program.may_recurse(function.op, callee)
    if recursive and not function.stack_is_checked:
        _check_depth(function, op, calls.stack_pointer(code).compare("ult", state[f.STACK_LIMIT]))
        function.stack_is_checked = True
    if ad.MUTED in op.attributes:
        state[f.MUTED] += 1
        results = program.call(callee, state, arguments, "call")
        state[f.MUTED] -= 1
        return results
    # Were LLVM to make a loop of it, an endless recursion would never meet the limit.
    return program.call(callee, state, arguments, "notail call" if recursive else "call")
