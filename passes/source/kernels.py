"""Gives a *kernel*, a function with no result, a form that returns what it wrote.

    k.written(a, b, c) = k(a, b, c); return (b, c)        if k may write through b and c

Every derivative of a kernel is that of this form.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType, SymbolRefAttr
from xdsl.ir import Attribute, SSAValue

from ...diagnostics import CompileError, Note
from ...dialects import ad
from ...dialects.leaves import Leaves
from ...dialects.numbers import is_number
from ...dialects.symbols import Symbols
from ...dialects.upstream.func import parameter_names, set_parameter_names
from ...dialects.walking import walk
from ..analysis.call_graph import CallGraph
from ..analysis.written_parameters import written_parameters
from ..pipeline import FIRST_ORDER, TO_CORE, run_passes
from ..support.emitter import Emitter, name_value, new_function
from ..support.pruning import drop_unreached
from ..support.source_view import signature_of
from ..support.structure import like, replace, replace_keeping_names
from .derive_types import DerivedTypes, located
from .derive_types.checks import Group, check_derivatives_of, holds_float_memory, result_groups
from .monomorphize.uses import call


def written_by(symbols: Symbols, functions: Sequence[func.FuncOp]) -> list[list[int]]:
    """For each function of a flat module, the parameters through which it may write.

    Only core form says what every op writes, so a copy of the module is lowered.
    """
    if all(is_number(type) for each in functions for type in each.function_type.inputs):
        return [[] for _ in functions]
    copy = Symbols(symbols.module.clone())
    callers = [returning(copy, copy.function(each.sym_name.data), ()) for each in functions]
    drop_unreached(copy, callers)
    for caller in callers:
        caller.sym_visibility = None
    run_passes(copy.module, FIRST_ORDER)
    _call_kernels_plainly(Symbols(copy.module))
    run_passes(copy.module, TO_CORE)
    calls = CallGraph(lowered := Symbols(copy.module))
    return [_written_by(calls, lowered.function(caller.sym_name.data)) for caller in callers]


def returning(symbols: Symbols, function: func.FuncOp, positions: Sequence[int]) -> func.FuncOp:
    """A new function that calls `function`, and returns the arguments at `positions`."""
    inputs, names = function.function_type.inputs.data, parameter_names(function)
    name = symbols.fresh_name(f"{function.sym_name.data}.written")
    wrapper = new_function(name, inputs, [inputs[each] for each in positions], function.location)
    set_parameter_names(wrapper, names)
    arguments = [*map(name_value, wrapper.args, names)]
    emit = Emitter(wrapper.body.block, function.location)
    emit.call(function, arguments)
    emit.return_([arguments[each] for each in positions])
    return symbols.add(wrapper, after=function)


def with_results(derived: DerivedTypes, function: func.FuncOp) -> func.FuncOp:
    """What is differentiated in place of `function`: itself, unless it is a kernel."""
    if function.function_type.outputs:
        return function
    (written,) = written_by(derived.symbols, [function])
    return returning(derived.symbols, function, outputs_among(written, function, derived))


def redirect_kernel_requests(derived: DerivedTypes) -> None:
    """In a first-order module, make each request on a kernel one on what the kernel writes."""
    symbols = derived.symbols
    requests = _kernel_requests(symbols)
    kernels = list(dict.fromkeys(requests.values()))
    written = dict(zip(kernels, written_by(symbols, kernels), strict=True))
    wrappers: dict[func.FuncOp, func.FuncOp] = {}
    for op, kernel in requests.items():
        with located(op):
            positions = outputs_among(written[kernel], kernel, derived)
            _check_request(op, kernel, positions, derived)
        if kernel not in wrappers:
            wrappers[kernel] = returning(symbols, kernel, positions)
        wrapper = wrappers[kernel]
        is_sweep = isinstance(op, ad.JvpOp | ad.VjpOp | ad.TraceOp)
        values = wrapper.function_type.outputs.data if is_sweep else ()
        request = like(op, op.operands, [*values, *op.result_types])
        request.properties["callee"] = SymbolRefAttr(wrapper.sym_name)
        replace_keeping_names(op, Emitter.before(op).insert(request).results[len(values) :])


def outputs_among(written: Sequence[int], kernel: func.FuncOp, derived: DerivedTypes) -> list[int]:
    """Those `written` parameters that derivatives see. It is an error with no place if none is."""
    inputs = kernel.function_type.inputs.data
    outputs = [position for position in written if holds_float_memory(inputs[position], derived)]
    if not outputs:
        message = "it has no result, and writes no argument that holds floats"
        raise CompileError(None, f"cannot differentiate '{kernel.sym_name.data}': {message}")
    return outputs


def _check_request(
    op: ad.RequestOp, kernel: func.FuncOp, positions: Sequence[int], derived: DerivedTypes
) -> None:
    outputs = [kernel.function_type.inputs.data[each] for each in positions]
    names = parameter_names(kernel)
    listed = ", ".join(f"'{names[each] or each}'" for each in positions)
    note = Note(kernel, f"@{kernel.sym_name.data} has no result, and writes {listed}")
    tangents = result_groups(outputs, derived)[1]._replace(what="tangent of what is written")
    check_derivatives_of(op, outputs, Group("result", ()), tangents, derived, note)


def _kernel_requests(symbols: Symbols) -> dict[ad.RequestOp, func.FuncOp]:
    requests = (op for op in walk(symbols.module) if isinstance(op, ad.RequestOp))
    callees = {op: symbols.function(op.callee) for op in requests if op.callee is not None}
    return {op: callee for op, callee in callees.items() if not callee.function_type.outputs}


def _call_kernels_plainly(symbols: Symbols) -> None:
    """To expand a kernel's request or rule would ask again what it writes."""
    for rule in [op for op in symbols.module.ops if isinstance(op, ad.RuleOp)]:
        if not symbols.function(rule.function).function_type.outputs:
            symbols.remove(rule)
    for op, kernel in _kernel_requests(symbols).items():
        emit = Emitter.before(op)
        call(emit, kernel, op.arguments, ())
        replace(op, [_unknown(emit, type) for type in op.result_types])


def _unknown(emit: Emitter, type: Attribute) -> SSAValue:
    """A value whose sizes are not constants, which would let lowering drop the writes over it."""
    cell = emit.value(memref.AllocOp([], [], MemRefType(type, [])))
    return emit.value(memref.LoadOp.create(operands=[cell], result_types=[type]))


def _written_by(calls: CallGraph, function: func.FuncOp) -> list[int]:
    leaves, written = Leaves(calls.symbols), written_parameters(calls, function)
    starts = accumulate((len(leaves.of(type)) for type in signature_of(function).inputs), initial=0)
    spans = enumerate(pairwise(starts))
    return [position for position, span in spans if not written.isdisjoint(range(*span))]
