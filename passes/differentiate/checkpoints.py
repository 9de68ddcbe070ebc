"""Loop checkpointing: splits a loop into checkpointed calls that each run a *chunk*.

Chunk k has k iterations. So n iterations make about sqrt(2n) chunks, none longer than that, and n
need not be known. Reverse mode keeps the state at the start of each chunk, and one chunk's tape.
"""

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import i1
from xdsl.ir import SSAValue

from ...dialects import ad, core
from ...dialects.symbols import Symbols
from ..manager import core_pass
from ..support.emitter import Emitter, Values, new_function
from ..support.structure import (
    Loop,
    copy_block,
    copy_op,
    free_values,
    is_loop,
    producer,
    replace,
    walk,
    without,
)
from .ties import tally_checkpointed_ties


@core_pass
def checkpoint_loops(symbols: Symbols) -> None:
    """Splits each loop marked `ad.checkpoint` into chunks that reverse mode runs again."""
    tally_checkpointed_ties(symbols)
    for function in symbols.functions():
        for op in reversed(list(walk(function))):
            if is_loop(op) and ad.CHECKPOINT in op.attributes:
                _Chunks(symbols, function, Loop(op)).replace_loop()


class _Chunks:
    def __init__(self, symbols: Symbols, function: func.FuncOp, loop: Loop) -> None:
        self._loop = loop
        used = {value for op in loop.body.ops for value in free_values(op)}
        free = [value for value in free_values(loop.op) if value in used]
        self._constants = [op for value in free if (op := producer(value, "arith.constant"))]
        self._free = [value for value in free if not producer(value, "arith.constant")]
        self._swapped = _swapped_positions(loop)
        state = loop.op.result_types
        returned = without(state, self._swapped)
        self._chunk = new_function(
            symbols.fresh_name(f"{function.sym_name.data}_chunk"),
            [core.index, core.index, *state, *(value.type for value in self._free)],
            returned if loop.is_counted else [core.index, i1, *returned],
            loop.op.location,
        )
        self._chunk.attributes[ad.CHECKPOINT] = loop.op.attributes[ad.CHECKPOINT]
        symbols.add(self._chunk, after=function)
        self._write_chunk()

    def _write_chunk(self) -> None:
        """chunk(first, length, state, free values) gives the state that is not swapped.

        That of a `while` loop first gives how many steps it took, and whether to go on.
        """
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
            ends = emit.for_(length, state, lambda k, *s: iterate(emit.add(first, k), *s))
        else:
            ends = emit.do_while([emit.index(0), emit.boolean(True), *state], iterate_while)
        extra = len(ends) - len(state)
        emit.return_([*ends[:extra], *without(ends[extra:], self._swapped)])

    def replace_loop(self) -> None:
        loop, emit = self._loop, Emitter.before(self._loop.op)

        def run_chunk(first: SSAValue, size: SSAValue, *state: SSAValue) -> Values:
            following = emit.add(first, size)
            if loop.is_counted:
                length = emit.apply(arith.MinSIOp, size, emit.sub(loop.count, first))
                go_on = emit.compare("slt", following, loop.count)
                results = emit.call(self._chunk, [first, length, *state, *self._free])
            else:
                length, go_on, *results = emit.call(self._chunk, [first, size, *state, *self._free])
            swapped, rest = self._swap(emit, length, state), iter(results)
            results = [swapped[k] if k in swapped else next(rest) for k in range(len(state))]
            return [go_on, following, emit.add(size, emit.index(1)), *results]

        replace(
            loop.op, emit.do_while([emit.index(0), emit.index(1), *loop.initial], run_chunk)[2:]
        )

    def _swap(self, emit: Emitter, steps: SSAValue, state: Values) -> dict[int, SSAValue]:
        """The swapped parts of `state` after some steps."""

        def step(_: SSAValue, *values: SSAValue) -> Values:
            old = dict(zip(self._swapped, values, strict=True))
            return [old[source] for source in self._swapped.values()]

        ends = emit.for_(steps, [state[k] for k in self._swapped], step) if self._swapped else ()
        return dict(zip(self._swapped, ends, strict=True))


def _swapped_positions(loop: Loop) -> dict[int, int]:
    """The pointers that only trade places, as in `u, v = v, u`, each with where it comes from.

    The caller of a chunk follows them itself, since a checkpoint cannot return memory that it is
    given.
    """
    positions = {v: k for k, v in enumerate(loop.carried) if core.is_pointer(v.type)}
    sources = {k: positions[v] for k, v in enumerate(loop.following) if v in positions}
    while open_ended := [k for k, source in sources.items() if source not in sources]:
        for position in open_ended:
            del sources[position]
    return sources
