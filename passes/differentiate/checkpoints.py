"""Loop checkpointing: splits a loop into checkpointed calls that each run a *chunk*.

Chunk k has k iterations. So n iterations make about sqrt(2n) chunks, none longer than that, and n
need not be known. Reverse mode keeps the state at the start of each chunk, and one chunk's tape.
"""

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue

from ...dialects import ad, core
from ...dialects.symbols import Symbols
from ..manager import core_pass
from ..support.emitter import Emitter, Values, new_function, terminator_of
from ..support.structure import (
    Loop,
    copy_block,
    copy_op,
    free_values,
    is_loop,
    producer,
    replace,
    walk,
)
from .ties import tally_checkpointed_ties


@core_pass
def checkpoint_loops(symbols: Symbols) -> None:
    """Splits each loop marked `ad.checkpoint` into chunks that reverse mode runs again."""
    tally_checkpointed_ties(symbols)
    for function in symbols.functions():
        for op in reversed(list(walk(function))):
            if is_loop(op) and op.attributes.pop(ad.CHECKPOINT, None) is not None:
                _Chunks(symbols, function, Loop(op)).replace_loop()


class _Chunks:
    def __init__(self, symbols: Symbols, function: func.FuncOp, loop: Loop) -> None:
        self._loop = loop
        used = {value for op in loop.body.ops for value in free_values(op)}
        free = [value for value in free_values(loop.op) if value in used]
        self._constants = [op for value in free if (op := producer(value, "arith.constant"))]
        self._free = [value for value in free if not producer(value, "arith.constant")]
        state = loop.op.result_types
        self._chunk = new_function(
            symbols.fresh_name(f"{function.sym_name.data}_chunk"),
            [core.index, core.index, *state, *(value.type for value in self._free)],
            state if loop.is_counted else [terminator_of(loop.body).operands[0].type, *state],
            loop.op.location,
        )
        self._chunk.attributes[ad.CHECKPOINT] = UnitAttr()
        symbols.add(self._chunk, after=function)
        self._write_chunk()

    def _write_chunk(self) -> None:
        """chunk(first, length, state, free values) gives the state, after whether to go on."""
        loop, emit = self._loop, Emitter(self._chunk.body.block, self._chunk.location)
        first, length, *rest = self._chunk.args
        state, free = rest[: len(loop.carried)], rest[len(loop.carried) :]
        copies: dict[SSAValue, SSAValue] = dict(zip(self._free, free, strict=True))
        for op in self._constants:
            emit.insert(copy_op(op, copies))

        def iterate(*arguments: SSAValue) -> list[SSAValue]:
            return copy_block(emit, loop.body, arguments, copies)

        def iterate_while(done: SSAValue, _: SSAValue, *state: SSAValue) -> Values:
            go_on, *following = iterate(*state)
            done = emit.add(done, emit.index(1))
            unfinished = emit.apply(arith.AndIOp, go_on, emit.compare("slt", done, length))
            return [unfinished, done, go_on, *following]

        if loop.is_counted:
            emit.return_(emit.for_(length, state, lambda k, *s: iterate(emit.add(first, k), *s)))
        else:
            emit.return_(
                emit.do_while([emit.index(0), emit.boolean(True), *state], iterate_while)[1:]
            )

    def replace_loop(self) -> None:
        loop, emit = self._loop, Emitter.before(self._loop.op)

        def run_chunk(first: SSAValue, size: SSAValue, *state: SSAValue) -> Values:
            following = emit.add(first, size)
            if loop.is_counted:
                length = emit.apply(arith.MinSIOp, size, emit.sub(loop.count, first))
                go_on = emit.compare("slt", following, loop.count)
                results = emit.call(self._chunk, [first, length, *state, *self._free])
            else:
                go_on, *results = emit.call(self._chunk, [first, size, *state, *self._free])
            return [go_on, following, emit.add(size, emit.index(1)), *results]

        replace(
            loop.op, emit.do_while([emit.index(0), emit.index(1), *loop.initial], run_chunk)[2:]
        )
