"""Rejects derivatives through a function whose rule cannot describe its effects on memory.

A rule relates tangents of arguments to tangents of results. It cannot say that the function writes
to or returns the memory that it is given, or that two results overlap. Such a function still runs
as it is written, but any derivative through it is an error.
"""

from functools import reduce

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import SymbolRefAttr, UnitAttr
from xdsl.ir import SSAValue

from ....diagnostics import Fault
from ....dialects import ad, core
from ...support.emitter import Values
from . import tangents
from .builder import Builder
from .memory import CallMemory
from .overlap import overlap_each_other


def exposes_memory(b: Builder, function: func.FuncOp, arguments: Values) -> SSAValue:
    """Whether a call, or a write to its results, might write a differentiable memref argument."""

    def write_results(*parameters: SSAValue) -> Values:
        for result in b.differentiable(b.call(function, parameters)):
            tangents.overwritten(b, result, tangents.zero(b, result))
        return ()

    name, inputs = function.sym_name.data, function.function_type.inputs.data
    probe = b.function(f"{name}.probe", inputs, [], write_results)
    written = CallMemory(b, probe, arguments).written
    flags = (flag for position, flag in written.items() if b.shows_memory(inputs[position]))
    return reduce(lambda p, q: b.apply(arith.OrIOp, p, q), flags)


def refusing_exposure(b: Builder, function: func.FuncOp, arguments: Values) -> Values:
    deed = "write to or return its differentiable memref arguments"
    return refusing_derivatives(b, function, arguments, deed)


def refusing_overlap(b: Builder, function: func.FuncOp, results: Values) -> Values:
    """The same results, which have no derivative if they overlap."""
    if (overlap := overlap_each_other(b, results)) is None:
        return results
    deed = "return arrays that overlap each other"
    return b.if_(overlap, lambda: refusing_derivatives(b, function, results, deed), lambda: results)


def refusing_derivatives(b: Builder, function: func.FuncOp, values: Values, deed: str) -> Values:
    """The same values, whose floats have passed through an identity with a rule that fails."""
    name, varied = function.sym_name.data, b.differentiable(values)
    types = b.tangents([each.type for each in varied])
    message = f"'{name}' has a rule, so it must not {deed} while it is being differentiated"

    def refuse(*floats: SSAValue) -> Values:
        b.check(b.boolean(False), Fault.VALUE, core.literal_message(message))
        return floats

    both = [*types, *types]
    guard = b.function(f"{name}.guard", types, types, lambda *floats: floats, deed)
    jvp = b.function(f"{name}.guard.jvp", both, both, refuse, deed)
    vjp = b.function(f"{name}.guard.vjp", both, types, lambda *v: refuse(*v[len(types) :]), deed)
    rule = ad.RuleOp(*(SymbolRefAttr(each.sym_name) for each in (guard, jvp, vjp)))
    rule.location, rule.attributes[ad.EXPANDED] = b.location, UnitAttr()
    b.symbols.add(rule)
    floats = b.call(guard, [tangents.floats_of(b, each) for each in varied])
    guarded = iter(floats)
    return [
        tangents.overwritten(b, each, next(guarded)) if each in varied else each for each in values
    ]
