"""Translates the `core` ops on labels to LLVM."""

from xdsl.dialects.builtin import i64

from ...dialects import core
from ..assembler import Value
from ..layout import Kind
from ..runtime import fields as f
from ..runtime import joins, objects
from .function import Function, rule
from .objects import run_walk


@rule("core.join")
def _join(function: Function, op: core.JoinOp, tape: Value, *members: Value) -> Value:
    union, *labels = [each for each in members if each.type != "ptr"] or [function.code.operand(0)]
    for label in labels:
        union = joins.join(function.state, tape, union, label, function.program.site(op))
    for root in (each for each in members if each.type == "ptr"):
        union = run_walk(function, op, joins.join_all, [root], [root], tape, union)
    return union


@rule("core.join_into")
def _join_into(
    function: Function, op: core.JoinIntoOp, tape: Value, target: Value, source: Value
) -> None:
    if source.type == "ptr":
        run_walk(function, op, joins.join_in_pairs, [target], [source], tape, 0)
    else:
        run_walk(function, op, joins.join_everywhere, [target], [target], tape, source)


@rule("core.take_joins")
def _take_joins(function: Function, op: core.TakeJoinsOp, tape: Value) -> Value:
    program, code, length = function.program, function.code, joins.recorded(tape)
    descriptor = code.address_of(program.descriptor(core.Layout.scalar(i64), Kind.ARRAY))
    array = objects.new_array(function.state, length, 8, descriptor, program.site(op))
    code.copy(array[f.DATA], tape[f.TAPE_BASE], length * 8)
    tape[f.TAPE_TOP] = tape[f.TAPE_BASE]
    return array
