"""The functions of reverse mode: a pair of sweeps per callee, and a joint one per request."""

from xdsl.dialects import func
from xdsl.ir import SSAValue

from ...dialects import core
from ..support.emitter import Emitter, Values, name_value, terminator_of
from ..support.structure import pair_up
from .reversal import Reversal
from .shadows import Shadows
from .twins import name_derivative, zero_twins
from .variants import Round, Variant


def write_sweeps(
    round: Round, variant: Variant, forward: func.FuncOp, reverse: func.FuncOp
) -> None:
    source, emit = variant.source, Emitter(forward.body.block, forward.location)
    *given, tape = forward.args
    sweep = Shadows(round, variant, emit, name_value(tape, "tape"))
    results, shadows = sweep.run(given[: len(source.args)], given[len(source.args) :])
    emit.return_([*results, *shadows])

    known: dict[SSAValue, SSAValue] = {}
    pair_up(forward.args, reverse.args, known)
    emit = Emitter(reverse.body.block, reverse.location)
    reversal = Reversal(sweep, emit, known[tape])
    reversal.residuals.open(forward.body.block)
    ends = variant.float_results(terminator_of(source.body.block).operands)
    reversal.add_all(ends, reverse.args[len(forward.args) :])
    reversal.reverse_block(source.body.block)
    emit.return_(reversal.take(variant.float_parameters(source.args)))
    reversal.residuals.close(forward.body.block, reverse.body.block, known)


def answer_reverse(round: Round, variant: Variant, request: core.SweepOp) -> Values:
    """Emit, before `request`, the ops that give its results."""
    function = round.declare(variant.source, "vjp", request.operand_types, request.result_types)
    _write_vjp(round, variant, request, function)
    return Emitter.before(request).call(function, request.operands)


def _write_vjp(
    round: Round, variant: Variant, request: core.SweepOp, function: func.FuncOp
) -> None:
    source, emit = variant.source, Emitter(function.body.block, request.location)
    arguments, seeds = function.args[: len(source.args)], function.args[len(source.args) :]
    shadows = _argument_shadows(emit, variant, request.inputs, arguments)
    tape = emit.value(core.NewTapeOp(), "tape")
    sweep = Shadows(round, variant, emit, tape)
    sweep.run(arguments, [shadows[k] for k in variant.parameters if k in shadows])

    emit.location = request.location
    reversal = Reversal(sweep, emit, tape)
    reversal.join(function.body.block)
    ends = terminator_of(source.body.block).operands
    sweep.keep(ends[position] for position in request.outputs)
    for position, seed in zip(request.outputs, seeds, strict=True):
        if core.is_float(seed.type):
            reversal.add(ends[position], seed)
        else:
            # Even where the result is constant, this is what compares its shape with the seed's.
            emit.insert(core.AccumulateOp([sweep.twin(ends[position])], [seed]))
    reversal.reverse_block(source.body.block)

    emit.location = request.location
    emit.insert(core.FlushOp())
    cotangents = [
        emit.value(core.FreezeOp(shadows[k]))
        if k in shadows
        else reversal.take([source.args[k]])[0]
        for k in request.inputs
    ]
    for position, cotangent in zip(request.inputs, cotangents, strict=True):
        name_derivative(cotangent, source.args[position])
    emit.return_([*sweep.primals_of(ends), *cotangents])


def _argument_shadows(
    emit: Emitter, variant: Variant, wrt: list[int], arguments: Values
) -> dict[int, SSAValue]:
    """A `wrt` argument has a shadow per occurrence. The others' shadows alias as they do."""
    pointers = [k for k, argument in enumerate(arguments) if core.is_pointer(argument.type)]
    shadows = {k: emit.value(core.ZerosOp([arguments[k]])) for k in pointers if k in wrt}
    others = [k for k in pointers if k in variant.context and k not in wrt]
    return shadows | dict(
        zip(others, zero_twins(emit, [arguments[k] for k in others]), strict=True)
    )
