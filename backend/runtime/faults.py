"""Aborts a call. Nothing is unwound, because the state owns all that the call allocated."""

from ..assembler import Code, Value, routine
from ..state import State
from .fields import CORE, SITE, STATUS


@routine("ptr, i64, i64 -> void", CORE, "cold noreturn noinline")
def fail(code: Code, state: Value, status: Value, site: Value) -> None:
    state[STATUS] = status
    state[SITE] = site
    code.call("void", "_longjmp", state + State.jump_buffer.offset, code.operand(1, "i32"))
    code.end_block("unreachable")
