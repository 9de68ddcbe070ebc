"""Outlines a parallel loop into a function that threads run on chunks of its range."""

from collections.abc import Callable, Sequence

from xdsl.dialects import scf

from ...dialects import core
from ...dialects.rows import round_up, row_of
from ...passes.analysis.call_graph import CallGraph
from ...passes.analysis.reductions import IDENTITIES, Reduction, reductions
from ...passes.optimize.parallelize.sharing import Sharing
from ...passes.support.structure import Loop, free_values
from ..assembler import Value, shaped_like
from ..runtime import threads
from .function import Function, rule
from .scalars import fits
from .words import llvm_type, load_word, store_word

RunLoop = Callable[[Function, scf.ForOp, Value, Value, Sequence[Value]], list[Value]]
"""Translates the iterations from one number up to another, given the initial values."""


rule("core.threads")(lambda function, op: threads.available(function.state))


def combiners(op: scf.ForOp, graph: CallGraph) -> list[Reduction] | None:
    """If threads can run a loop, how to join the chunks of each carried value.

    A thread's heap ends with the loop, so no pointer may leave it.
    """
    if Sharing(Loop(op), graph).leaks_pointers:
        return None
    return reductions(Loop(op))


def run_on_threads(
    function: Function, op: scf.ForOp, joins: Sequence[Reduction], run_loop: RunLoop
) -> list[Value]:
    """After the job come the captured values, pointers first, and then each chunk's results."""
    program, code = function.program, function.code
    used = sorted(free_values(op), key=lambda value: value.type != core.ref)
    constants = {each: function[each] for each in used if not function[each].name.startswith("%")}
    captured = [each for each in used if each not in constants]
    inputs, outputs = row_of(each.type for each in captured), row_of(op.result_types)
    input_cells = list(zip(inputs.offsets, captured, strict=True))
    output_cells = list(zip(outputs.offsets, op.result_types, strict=True))

    def outputs_of(job: Value, chunk: Value) -> Value:
        return job + (chunk * outputs.size + (threads.JOB_SIZE + round_up(inputs.size, 16)))

    name = program.new_name("chunk")
    parameters = ["ptr", "ptr", "i64", "i64", "i64"]
    with program.local_function(name, "void", parameters, function.piece) as body:
        _, job, chunk, first, stop = body.parameters
        inner = Function(program, function.op, body, function.piece)
        for value, constant in constants.items():
            inner[value] = Value(body, constant.type, constant.name)
        for offset, value in input_cells:
            inner[value] = load_word(job, threads.JOB_SIZE + offset, value.type, "job")
        initial = [
            inner[each]
            if join.combiner is None or (identity := IDENTITIES[join.combiner.name]) is None
            else inner[each].like(identity)
            for each, join in zip(op.iter_args, joins, strict=True)
        ]
        for cell, result in zip(
            output_cells, run_loop(inner, op, first, stop, initial), strict=True
        ):
            store_word(outputs_of(job, chunk), *cell, result, "job")

    size = threads.JOB_SIZE + round_up(inputs.size, 16) + threads.MOST_CHUNKS * outputs.size
    job = code.stack_space(f"[{size} x i8]", ", align 16")
    for offset, value in input_cells:
        store_word(job, threads.JOB_SIZE + offset, value.type, function[value], "job")
    code.unit.variable(f"{name}.was_brief", "i8 0")
    job[threads.BODY], job[threads.COUNT] = code.address_of(name), function[op.ub]
    job[threads.WAS_BRIEF] = code.address_of(f"{name}.was_brief")
    job[threads.ROOTS] = job + threads.JOB_SIZE
    job[threads.ROOT_COUNT] = sum(each.type == core.ref for each in captured)
    threads.run_job(function.state, job, program.site(op))
    totals = [code.variable(function[each]) for each in op.iter_args]
    with code.count(0, threads.chunk_count(function[op.ub])) as chunk:
        for total, first, join, cell in zip(totals, op.iter_args, joins, output_cells, strict=True):
            part = load_word(outputs_of(job, chunk), *cell, "job")
            total.value = _join(function, join, function[first], total.value, part)
    return [total.value for total in totals]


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
