"""Moves the rule of a kernel to a function that gives the floats which the kernel writes.

    k(a, out)         = overwrite(out, k.floats(a, out))
    k.floats(a, out)  = k.body(a, out); return floats of out

No derivative enters the ruled `k.floats` but by its rule, so `k` then stores in `out` what is
there already, to give it that derivative.
"""

from collections.abc import Sequence
from functools import partial, reduce

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import SSAValue

from ....dialects import ad
from ....dialects.upstream.func import parameter_names
from ...support.emitter import Values
from ..derive_types.checks import Group, check_rule_of, result_groups
from ..kernels import outputs_among, written_by
from . import escapes, tangents
from .builder import Builder
from .overlap import overlap_pair


def redirect_kernel_rule(b: Builder, op: ad.RuleOp) -> Sequence[int]:
    """Give the positions of the parameters that the rule's new function writes."""
    kernel = b.symbols.function(op.function)
    inputs, name = kernel.function_type.inputs.data, kernel.sym_name.data
    written = outputs_among(written_by(b.symbols, [kernel])[0], kernel, b.derived)
    slopes = result_groups([inputs[each] for each in written], b.derived)[1]
    slopes = slopes._replace(what="tangent of what is written")
    check_rule_of(op, Group("result", ()), slopes, b.derived)
    body = b.move_body(kernel)

    def floats(arguments: Values) -> Values:
        return [tangents.floats_of(b, arguments[each]) for each in written]

    def run(*arguments: SSAValue) -> Values:
        b.call(body, arguments)
        return floats(arguments)

    ruled = b.function(f"{name}.floats", inputs, slopes.types, run, names=parameter_names(kernel))
    op.function = SymbolRefAttr(ruled.sym_name)
    if op.jvp is not None:
        given = b.symbols.function(op.jvp)

        def jvp(*arguments: SSAValue) -> Values:
            (changes,) = b.spread(b.call(given, arguments), [slopes])
            return [*floats(arguments), *changes]

        both = [*slopes.types, *slopes.types]
        adapted = b.function(f"{name}.floats.jvp", given.function_type.inputs.data, both, jvp)
        op.jvp = SymbolRefAttr(adapted.sym_name)
    b.write_functions()
    with b.at(kernel.body.block):
        values = _refusing_aliases(b, kernel, written, b.call(ruled, kernel.args))
        for position, value in zip(written, values, strict=True):
            tangents.overwritten(b, kernel.args[position], value)
        b.return_(())
    return written


def _refusing_aliases(
    b: Builder, kernel: func.FuncOp, written: Sequence[int], floats: Values
) -> Values:
    """The same floats, which have no derivative if what is written overlaps another argument."""
    pairs = {tuple(sorted((w, k))) for w in written for k in range(len(kernel.args)) if k != w}
    tests = (overlap_pair(b, kernel.args[j], kernel.args[k]) for j, k in sorted(pairs))
    overlap = reduce(partial(b.apply, arith.OrIOp), tests, b.boolean(False))
    deed = "write memory that overlaps another argument"
    return b.if_(
        overlap, lambda: escapes.refusing_derivatives(b, kernel, floats, deed), lambda: floats
    )
