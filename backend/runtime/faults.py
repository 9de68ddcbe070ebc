"""Aborts a call. Nothing is unwound, because the state owns all that the call allocated."""

from ..assembler import Code, Value, routine
from ..state import State, Status
from .fields import CAPTURES, CORE, REPLAY, SITE, STATUS


@routine("ptr, i64, i64 -> void", CORE, "cold noreturn noinline")
def fail(code: Code, state: Value, status: Value, site: Value) -> None:
    replay = state[REPLAY]
    with code.when(status.equals(Status.CHECK_FAILED) & replay.differs(0)):
        state[REPLAY] = 0
        code.call("void", replay, state, state[CAPTURES])
    state[STATUS] = status
    state[SITE] = site
    code.call("void", "_longjmp", state + State.jump_buffer.offset, code.operand(1, "i32"))
    code.end_block("unreachable")
