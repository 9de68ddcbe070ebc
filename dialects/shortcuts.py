"""Quicker equivalents for the parts of xDSL in which a compilation spends most of its time.

- An op's `assembly_format` is parsed when such an op is first read or printed. xDSL parses it as
  the class is defined, which is slow to import. The ops of other packages are left alone, so that
  their authors hear of a mistake at once.
- An operand or a result at a fixed position is read with one call, where xDSL makes six.
"""

import sys
from functools import cached_property
from typing import Any

from xdsl.ir import Operation
from xdsl.irdl import OpDef, VarIRConstruct
from xdsl.irdl.declarative_assembly_format import FormatProgram
from xdsl.irdl.operations import BeforeVariadicSingleAccessor

_TESTED = "xdsl.dialects.", f"{__package__}."
_parse_now, _read_any = FormatProgram.from_str, BeforeVariadicSingleAccessor.__get__
_OPERAND, _RESULT, _item = VarIRConstruct.OPERAND, VarIRConstruct.RESULT, tuple.__getitem__


class LazyFormat:
    def __init__(self, text: str, definition: OpDef) -> None:
        self._source = text, definition

    @cached_property
    def program(self) -> FormatProgram:
        return _parse_now(*self._source)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.program, name)


def _from_str(input: str, op_def: OpDef) -> Any:
    frame = sys._getframe(1)
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("xdsl.irdl."):
        frame = frame.f_back
    is_tested = str(frame.f_globals.get("__name__")).startswith(_TESTED)
    return (LazyFormat if is_tested else _parse_now)(input, op_def)


def _read(accessor: Any, op: Operation, owner: object = None) -> Any:
    if accessor.construct is _OPERAND:
        return _item(op._operands, accessor.idx)
    if accessor.construct is _RESULT:
        return _item(op.results, accessor.idx)
    return _read_any(accessor, op, owner)


FormatProgram.from_str = staticmethod(_from_str)
BeforeVariadicSingleAccessor.__get__ = _read  # pyright: ignore[reportAttributeAccessIssue]
