"""Debug information that maps each instruction to its line in the source."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...diagnostics import Position, position_of
from ..assembler import Code, Unit, quoted

_NOWHERE = Position("<unknown>", 0, 0)


class LineTables:
    """The runtime has no lines of its own. Where it is inlined, it takes those of its caller."""

    def __init__(self, unit: Unit, module: ModuleOp) -> None:
        self._unit = unit
        self._subprograms: dict[Code, tuple[str, str]] = {}
        """For each function, its node and that of its file."""
        self._type = unit.special_node(f"!DISubroutineType(types: {unit.node('')})")
        file = self._file(next(filter(None, map(position_of, module.ops)), _NOWHERE))
        self._compile_unit = unit.special_node(
            f'!DICompileUnit(language: DW_LANG_C, file: {file}, producer: "Tanoak", '
            "isOptimized: true, emissionKind: LineTablesOnly)",
            distinct=True,
        )
        unit.named_metadata("llvm.dbg.cu", self._compile_unit)
        unit.named_metadata("llvm.module.flags", unit.node('i32 2, !"Debug Info Version", i32 3'))

    @contextmanager
    def function(
        self,
        origin: Operation,
        name: str,
        result: str,
        types: Sequence[str],
        linkage: str,
        attributes: str,
    ) -> Iterator[Code]:
        """As `Unit.function`, for code that starts at `origin`."""
        position = position_of(origin) or _NOWHERE
        shown = origin.sym_name.data if isinstance(origin, func.FuncOp) else name
        file, line = self._file(position), _fitted(position.line, 32)
        subprogram = self._unit.special_node(
            f"!DISubprogram(name: {_text(shown)}, file: {file}, line: {line}, scopeLine: {line}, "
            f"type: {self._type}, spFlags: DISPFlagDefinition, unit: {self._compile_unit})",
            distinct=True,
        )
        attributes = f"{attributes} !dbg {subprogram}".lstrip()
        with self._unit.function(name, result, types, linkage, attributes) as code:
            self._subprograms[code] = subprogram, file
            self.move_to(code, origin)
            yield code

    def move_to(self, code: Code, op: Operation) -> None:
        """Give the instructions that follow the position of `op`."""
        position, (scope, home) = position_of(op) or _NOWHERE, self._subprograms[code]
        if (file := self._file(position)) != home:
            block = f"!DILexicalBlockFile(scope: {scope}, file: {file}, discriminator: 0)"
            scope = self._unit.special_node(block)
        line, column = _fitted(position.line, 32), _fitted(position.column, 16)
        location = f"!DILocation(line: {line}, column: {column}, scope: {scope})"
        code.location = f", !dbg {self._unit.special_node(location)}"

    def _file(self, position: Position) -> str:
        name, folder = _text(position.file), _text(os.getcwd())
        return self._unit.special_node(f"!DIFile(filename: {name}, directory: {folder})")


def _fitted(number: int, bits: int) -> int:
    """In DWARF, 0 is an unknown line or column."""
    return number if 0 <= number < 1 << bits else 0


def _text(text: str) -> str:
    """DWARF ends a string at its first zero byte."""
    return quoted(text.replace("\0", " ").encode(errors="backslashreplace"))
