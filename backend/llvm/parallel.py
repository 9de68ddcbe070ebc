"""Moves a parallel loop into a function of its own, which threads run on chunks of it."""

from collections.abc import Callable, Sequence

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, SSAValue

from ...dialects import core
from ...passes.effects import Effects, is_fresh
from ...passes.emitter import terminator_of
from ...passes.structure import Loop, free_values, is_branch
from ..assembler import Value
from ..layout import round_up, row_of
from ..runtime import threads
from .function import Function, rule
from .words import load_word, store_word

_IDENTITIES: dict[str, float | None] = {
    **dict.fromkeys(("arith.addf", "arith.addi"), -0.0),
    **dict.fromkeys(("arith.mulf", "arith.muli"), 1),
    **{
        f"arith.{extreme}{kind}": None
        for extreme in ("max", "min")
        for kind in ("imumf", "numf", "si", "ui")
    },
    **dict.fromkeys(("arith.andi", "arith.ori"), None),
}
"""What each chunk of a reduction starts from. With None, the initial value may be used again."""
_SUBTRACTIONS = {"arith.subf": arith.AddfOp, "arith.subi": arith.AddiOp}

RunLoop = Callable[[Function, scf.ForOp, Value, Value, Sequence[Value]], list[Value]]
"""Translates the iterations from one number up to another, given the initial values."""


rule("core.threads")(lambda function, op: threads.available(function.state))


def combiners(op: scf.ForOp, effects: Effects) -> list[Operation] | None:
    """If threads can run a loop, the kind of op that joins the chunks of each carried value.

    A thread's heap ends with the loop, so no pointer may leave it.
    """
    if any(value.type == core.tape for value in free_values(op)):
        return None
    for object, field in effects.writes(op):
        is_local = object is not None and is_fresh(object) and op.is_ancestor(object.owner)
        if field.type is not None and core.is_pointer(field.type) and not is_local:
            return None
    joins = [_combiner(op, position) for position in range(len(op.results))]
    return None if None in joins else [join for join in joins if join is not None]


def _combiner(loop: scf.ForOp, position: int) -> Operation | None:
    """The one op by which terms join a carried value, if nothing else looks at that value."""
    kinds: set[type[Operation]] = set()
    partials: list[SSAValue] = [Loop(loop).carried[position]]
    required: list[SSAValue] = [Loop(loop).following[position]]
    terms: list[SSAValue] = []
    for partial in partials:
        for use in partial.uses:
            user, parent = use.operation, use.operation.parent_op()
            if user.name in _IDENTITIES or (user.name in _SUBTRACTIONS and use.index == 0):
                kinds.add(_SUBTRACTIONS.get(user.name, type(user)))
                terms.append(user.operands[1 - use.index])
                found = [user.results[0]]
            elif isinstance(user, scf.ForOp) and use.index >= 3:
                found = [Loop(user).carried[use.index - 3], user.results[use.index - 3]]
                required.append(Loop(user).following[use.index - 3])
            elif not isinstance(user, scf.YieldOp) or parent is None:
                return None
            elif is_branch(parent):
                found = [parent.results[use.index]]
                required += (terminator_of(arm.block).operands[use.index] for arm in parent.regions)
            elif isinstance(parent, scf.ForOp) and Loop(parent).carried[use.index] in partials:
                found = []
            else:
                return None
            partials += (each for each in found if each not in partials)
    is_reduction = set(required) <= set(partials) and set(terms).isdisjoint(partials)
    return kinds.pop().create() if is_reduction and len(kinds) == 1 else None


def run_on_threads(
    function: Function, op: scf.ForOp, joins: Sequence[Operation], run_loop: RunLoop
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
            if (identity := _IDENTITIES[join.name]) is None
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
        for total, join, cell in zip(totals, joins, output_cells, strict=True):
            part = load_word(outputs_of(job, chunk), *cell, "job")
            (total.value,) = function.translate(join, [total.value, part])
    return [total.value for total in totals]
