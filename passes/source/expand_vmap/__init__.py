"""Rewrites `fn.vmap` as one counted loop over all the examples.

    n = the common length of the batches
    for i in 0..n {
      y = body(batch[i])                     a view, where the batch is an array
      if i == 0 { stack = alloc n * size(y) } else { check size(y) is as it was }
      stack[i] = y
    }

No iteration is peeled to learn the sizes. Those that the types do not state are carried by the
loop, until `transform-loops` finds that they do not vary and allocates before it.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ....diagnostics import CompileError
from ....dialects import fn
from ....dialects.mapping import MAPPED, Mismatch, pairings
from ....dialects.symbols import Symbols
from ....dialects.walking import walk
from ...manager import When
from ...pipeline import FIRST_ORDER
from ...support.emitter import Emitter, Values, terminator_of
from ...support.structure import body_ops, replace_keeping_names
from .examples import Examples
from .stacks import stack_for


def _maps_in(module: ModuleOp) -> list[fn.VmapOp]:
    return [op for op in walk(module) if isinstance(op, fn.VmapOp)]


@dataclass(frozen=True)
class ExpandVmap(ModulePass):
    """Replaces each `fn.vmap` by a loop that slices its batches and fills its results in place."""

    name = "expand-vmap"
    needs = (When(lambda module: bool(_maps_in(module)), [*FIRST_ORDER, "derive-types"]),)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if maps := _maps_in(op):
            symbols = Symbols(op)
            for each in reversed(maps):
                replace_keeping_names(each, _expand(each, symbols))


def _expand(op: fn.VmapOp, symbols: Symbols) -> Values:
    try:
        operands, results = pairings(op, symbols)
    except Mismatch as error:
        raise CompileError(op, str(error)) from None
    emit, body, (operand_names, result_names) = Emitter.before(op), op.body.block, op.names
    examples = Examples(emit, symbols, operands, op.batches, operand_names)
    stacks = [
        stack_for(emit, symbols, pairing, name, examples.count)
        for pairing, name in zip(results, result_names, strict=True)
    ]

    def iteration(number: SSAValue, *states: SSAValue) -> Values:
        for argument, example in zip(body.args, examples.at(number), strict=True):
            example.name_hint = example.name_hint or argument.name_hint
            argument.replace_all_uses_with(example)
        for each in body_ops(body):
            each.detach()
            emit.insert(each)
        rows = list(zip(stacks, terminator_of(body).operands, strict=True))
        states = tuple(
            stack.admit(state, result, number)
            for (stack, result), state in zip(rows, states, strict=True)
        )
        for (stack, result), state in zip(rows, states, strict=True):
            stack.store(state, result, number)
        return states

    states = emit.for_(examples.count, [stack.initial() for stack in stacks], iteration)
    emit.last_op.attributes[MAPPED] = UnitAttr()
    return [stack.finish(state) for stack, state in zip(stacks, states, strict=True)]
