"""`core.pause`, which passes words through the start of the call's frame in both directions."""

from ...dialects import core
from ...dialects.rows import row_of
from ..assembler import Value
from ..runtime import fields as f
from ..runtime.calls import pause
from .function import Function, rule
from .words import Unsupported, load_word, store_word


@rule(core.PauseOp.name)
def _pause(function: Function, op: core.PauseOp, *words: Value) -> list[Value]:
    state, shown, answers = function.state, op.operand_types, op.result_types
    if function.code.unit.standalone:
        raise Unsupported("'core.pause' cannot be exported, since only Python can resume a call")
    for cell in zip(row_of(shown).offsets, shown, words, strict=True):
        store_word(state[f.FRAME], *cell, "frame")
    pause(state)
    cells = zip(row_of(answers).offsets, answers, strict=True)
    return [load_word(state[f.FRAME], *cell, "frame") for cell in cells]
