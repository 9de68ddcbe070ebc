"""Outlines a loop into a function that threads run on chunks of its range.

The function takes a row of *inputs*, which are the values that the loop captures and those that it
starts with, and fills a row of *outputs*. A small loop is one direct call of that same function,
or a copy in place if it is likely to be short and to run often.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, islice

from xdsl.dialects import scf
from xdsl.dialects.builtin import f64
from xdsl.ir import SSAValue

from ...dialects import core
from ...dialects.rows import round_up, row_of
from ...passes.analysis import work
from ...passes.analysis.reductions import IDENTITIES, Reduction, reductions
from ...passes.optimize.parallelize.sharing import Sharing
from ...passes.support.structure import Loop, free_values, is_loop, walk
from ..assembler import Value, shaped_like
from ..layout import ARRAY_HEADER
from ..runtime import fields as f
from ..runtime import parallel_loops, threads
from .function import Function, rule
from .program import Program
from .scalars import fits
from .sums import counted_array
from .words import llvm_type, load_word, store_word

RunLoop = Callable[[Function, scf.ForOp, Value, Value, Sequence[Value]], list[Value]]
"""Translates the iterations from one number up to another, given the initial values."""


rule("core.threads")(lambda function, op: parallel_loops.available(function.state))
rule("core.workshare")(lambda function, op, *operands: None)


def _mark_of(op: scf.ForOp) -> core.WorkshareOp | None:
    first = op.body.block.first_op
    return first if isinstance(first, core.WorkshareOp) else None


def combiners(op: scf.ForOp, program: Program) -> list[Reduction] | None:
    """If threads can run a loop, how to join the chunks of each carried value.

    A thread's heap ends with the loop, so no pointer may leave it.
    """
    is_parallel = core.PARALLEL in op.attributes
    if _mark_of(op) or (is_parallel and not Sharing(Loop(op), program.call_graph).leaks_pointers):
        return reductions(Loop(op))
    return None


def run_on_threads(
    function: Function, op: scf.ForOp, joins: Sequence[Reduction], run_loop: RunLoop
) -> list[Value]:
    code, state, count = function.code, function.state, function[op.ub]
    loop = _Outlined(function, op, run_loop)
    totals = [code.variable(function[each]) for each in op.iter_args]

    def run_in_chunks(run: Callable[..., Value], *amount: Value) -> None:
        loop.start_from(
            [
                function[each]
                if join.combiner is None or (identity := IDENTITIES[join.combiner.name]) is None
                else function[each].like(identity)
                for each, join in zip(op.iter_args, joins, strict=True)
            ]
        )
        array_bytes = state[f.ARRAY_BYTES]  # It must not depend on which thread runs a chunk.
        chunks = run(state, loop.plan, loop.inputs, loop.outputs, count, *amount)
        state[f.ARRAY_BYTES] = array_bytes
        if totals:
            with code.count(0, chunks) as chunk:
                parts = zip(totals, op.iter_args, joins, loop.results(chunk), strict=True)
                for total, first, join, part in parts:
                    total.value = _join(function, join, function[first], total.value, part)

    if (mark := _mark_of(op)) is None:
        loop.store_captured()
        run_in_chunks(parallel_loops.run_parallel)
        return [total.value for total in totals]
    is_small = function[mark.work] < 2 * work.GRAIN
    is_copied = _is_hot_leaf(function, op)
    if not is_copied:
        loop.store_captured()
    with code.when(~is_small, rarely=True):
        if is_copied:
            loop.store_captured()
        run_in_chunks(parallel_loops.run_workshared, function[mark.work])
    with code.when(is_small):
        initial = [function[each] for each in op.iter_args]
        if is_copied:
            results = run_loop(function, op, code.operand(0), count, initial)
        else:
            loop.start_from(initial)
            code.call("void", loop.name, state, loop.inputs, loop.outputs, 0, count)
            results = loop.results(code.operand(0))
        for total, result in zip(totals, results, strict=True):
            total.value = result
    return [total.value for total in totals]


def _is_hot_leaf(function: Function, op: scf.ForOp) -> bool:
    """Whether a loop has one around it and none inside, so that a call may cost as much as it."""
    return bool(function.loops) and not any(map(is_loop, islice(walk(op), 1, None)))


class _Outlined:
    """Writes a loop's function and its plan."""

    def __init__(self, function: Function, op: scf.ForOp, run_loop: RunLoop) -> None:
        program, code = function.program, function.code
        groups = _arrays_with_own_headers(op)
        used = sorted(free_values(op), key=lambda value: value.type != core.ref)
        listed = [each for group in groups for each in group]
        variables = (each for each in used if function[each].name.startswith("%"))
        captured = list(dict.fromkeys([*listed, *variables]))
        inputs = row_of(each.type for each in (*captured, *op.iter_args))
        self._captured = dict(zip(captured, inputs.offsets, strict=False))
        self._initial = list(zip(inputs.offsets[len(captured) :], op.result_types, strict=True))
        offsets, self._output_size = row_of(op.result_types)
        self._results = list(zip(offsets, op.result_types, strict=True))
        self.name = program.new_name("chunk")
        self._define(function, op, used, run_loop)
        doubles_end, floats_end, counted_end = accumulate(map(len, groups))
        plan = parallel_loops.Plan(
            self.name,
            program.site(op),
            inputs.size,
            self._output_size,
            sum(each.type == core.ref for each in captured),
            doubles_end,
            floats_end,
            counted_end,
            work.GRAIN,
        )
        code.unit.variable(f"{self.name}.plan", plan.initializer())
        self.plan = code.address_of(f"{self.name}.plan")
        start = round_up(inputs.size, 16)
        size = start + threads.MOST_CHUNKS * self._output_size
        self.inputs = code.stack_space(f"[{size} x i8]", ", align 16")
        self.outputs = self.inputs + start
        self._function = function

    def _define(
        self, outer: Function, op: scf.ForOp, used: Sequence[SSAValue], run_loop: RunLoop
    ) -> None:
        program, parameters = outer.program, ["ptr", "ptr", "ptr", "i64", "i64"]
        piece = replace(outer.piece, is_shared=True)
        with program.local_function(self.name, "void", parameters, piece) as code:
            _, inputs, outputs, first, stop = code.parameters
            inner = Function(program, outer.op, code, outer.piece)
            inner.first_iterations[op] = first
            # This lets LLVM find a new array's elements before it knows that they are needed.
            size = code.unit.node(f"i64 {ARRAY_HEADER}")
            is_array = f", !dereferenceable {size}, !align {code.unit.node('i64 8')}"
            for value in used:
                if (offset := self._captured.get(value)) is None:
                    inner[value] = Value(code, outer[value].type, outer[value].name)
                else:
                    facts = is_array if _is_new_array(value) else ""
                    inner[value] = load_word(inputs, offset, value.type, "job", facts)
            initial = [load_word(inputs, *cell, "job") for cell in self._initial]
            results = run_loop(inner, op, first, stop, initial)
            for cell, result in zip(self._results, results, strict=True):
                store_word(outputs, *cell, result, "job")

    def store_captured(self) -> None:
        for captured, offset in self._captured.items():
            store_word(self.inputs, offset, captured.type, self._function[captured], "job")

    def start_from(self, initial: Sequence[Value]) -> None:
        for cell, value in zip(self._initial, initial, strict=True):
            store_word(self.inputs, *cell, value, "job")

    def results(self, chunk: Value) -> list[Value]:
        row = self.outputs + chunk * self._output_size
        return [load_word(row, *cell, "job") for cell in self._results]


def _arrays_with_own_headers(op: scf.ForOp) -> list[list[SSAValue]]:
    """The sums of `f64`, the sums of `f32`, and the other arrays that count terms."""
    if (mark := _mark_of(op)) is None:
        return [[], [], []]
    ops = list(walk(op))
    doubles = {
        each.object
        for each in ops
        if isinstance(each, core.AccessOp) and core.lane_type(each.slot.type) == f64
    }
    doubles |= {
        each.target.object
        for each in ops
        if isinstance(each, core.MatmulOp) and each.element_type == f64
    }
    counted = (each for each in dict.fromkeys(map(counted_array, ops)) if each is not None)
    return [
        [each for each in mark.sums if each in doubles],
        [each for each in mark.sums if each not in doubles],
        [each for each in counted if each not in mark.sums and not op.is_ancestor(each.owner)],
    ]


def _is_new_array(value: SSAValue) -> bool:
    maker = value.owner
    if isinstance(maker, core.FreezeOp):
        return _is_new_array(maker.object)
    return isinstance(maker, core.AllocOp)


def _join(
    function: Function, reduction: Reduction, initial: Value, total: Value, part: Value
) -> Value:
    if reduction.combiner is None:
        return _bits(part).equals(_bits(initial)).select(total, part)
    if (check := reduction.overflow_check) is not None:
        function.translate(check, [fits("add", total, part)])
    (joined,) = function.translate(reduction.combiner.create(), [total, part])
    if reduction.precision is None:
        return joined
    rounded = joined.cast("fptrunc", llvm_type(reduction.precision)).cast("fpext", joined.type)
    return _bits(part).equals(_bits(part.like(-0.0))).select(total, rounded)


def _bits(number: Value) -> Value:
    if not number.is_float:
        return number
    integer = {"float": "i32", "double": "i64"}.get(number.lane_type, "i80")
    return number.cast("bitcast", shaped_like(number.type, integer))
