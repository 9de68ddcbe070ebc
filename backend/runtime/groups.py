"""`core.begin_group` and `core.end_group`. `faults.fail` runs the replay that they hold."""

from ..assembler import Code, Value, routine
from . import fields as f


@routine("ptr, ptr, ptr -> i64", f.CORE)
def begin_group(code: Code, state: Value, replay: Value, captures: Value) -> Value:
    with code.when(state[f.REPLAY].equals(0)):
        state[f.REPLAY], state[f.CAPTURES] = replay, captures
    return _bytes_used(state)


@routine("ptr, i64, ptr -> i64", f.CORE)
def end_group(code: Code, state: Value, mark: Value, captures: Value) -> Value:
    with code.when(state[f.CAPTURES].compare("eq", captures)):
        state[f.REPLAY] = 0
    return _bytes_used(state) - mark


def _bytes_used(state: Value) -> Value:
    """It depends on the call alone, and not on memory that earlier calls have left."""
    code = state.code
    total, link = code.variable(state[f.ARRAY_BYTES]), code.variable(state + f.TAPES.offset)
    with code.while_(lambda: link.value.compare("ne", state[f.NEXT_UNUSED_TAPE])):
        tape = link.value[f.NEXT]
        total.value += tape[f.TAPE_TOP] - tape[f.TAPE_BASE]
        link.value = tape + f.TAPE_NEXT.offset
    return total.value
