"""Reads the libraries that a module imports: files, and the prelude.

Parsing is slow, so the prelude is cut up as text: an *item* starts at the left margin with the
name that it defines, and needs the items whose names it mentions.
"""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ....diagnostics import CompileError, Diagnostic, Note, position_of, remember_source
from ....dialects import fn
from ....dialects.reachability import reachable
from ....dialects.scopes import Scopes
from ....dialects.symbols import is_private
from ....dialects.text import new_context, parse_module, read_module, reading_context
from ....dialects.verification import check_modules
from ..flatten_modules import FlattenModules

_PRELUDE_FILE = "prelude.mlir"
_ITEM = re.compile(r"^(?:(!\w+) =|\w[\w. ]* (@\w+)).*\n(?:[ }].*\n)*", re.MULTILINE)
_NAME = re.compile(r"[!@]\w+")


class Library:
    stem: str
    """What qualifies its names, as in `@stem::@name`."""
    title: str
    names: Collection[str]
    imports: Sequence["Library"] = ()

    def members_named(self, name: str) -> Sequence[tuple["Library", str]]:
        """The member that `name` spells, with or without the stem, if there is one."""
        spellings = name, name.removeprefix(f"{self.stem}::")
        return [(self, each) for each in spellings if each in self.names][:1]

    def place_of(self, name: str) -> Operation | None:
        return None

    def is_private(self, name: str) -> bool:
        op = self.place_of(name)
        return op is not None and is_private(op)


class File(Library):
    def __init__(self, title: str, module: ModuleOp) -> None:
        self.title, self.stem = title, Path(title).stem
        self.scopes = Scopes(module)
        self.names = self.scopes.declared

    def place_of(self, name: str) -> Operation:
        return self.scopes.declared[name]

    def levels(self) -> list[list[Library]]:
        """The files that this imports, then those that they import, and so on; the prelude last."""
        depths: dict[Library, int] = {self: -1}
        levels: list[list[Library]] = []
        everything = reachable(list[Library]([self]), lambda each: each.imports)
        for importer in everything:
            for each in importer.imports:
                if isinstance(each, File) and each not in depths:
                    depths[each] = depths[importer] + 1
                    levels += [[]] if depths[each] == len(levels) else []
                    levels[-1].append(each)
        return [*levels, [each for each in everything if isinstance(each, Prelude)]]


class Prelude(Library):
    stem, title = fn.PRELUDE, "the prelude"

    def __init__(self) -> None:
        self._text = Path(__file__).with_name(_PRELUDE_FILE).read_text(encoding="utf-8")
        self._items = {match[1] or match[2]: match[0] for match in _ITEM.finditer(self._text)}
        self.names = [name[1:] for name in self._items if name[0] == "@"]

    def file_with(self, names: Iterable[str]) -> File:
        """The declarations of these names, and those that they need."""
        roots = (f"@{name}" for name in names)
        needed = reachable(roots, lambda name: _NAME.findall(self._items.get(name, "")))

        def select(match: re.Match[str]) -> str:
            """Later items keep their line numbers."""
            return match[0] if (match[1] or match[2]) in needed else "\n" * match[0].count("\n")

        module = parse_module(_ITEM.sub(select, self._text), _PRELUDE_FILE, new_context())
        remember_source(_PRELUDE_FILE, self._text)
        return File(_PRELUDE_FILE, module)


class Reader:
    """Reads each file once, however many others import it."""

    def __init__(self, context: Context) -> None:
        self._allows_unregistered = context.allow_unregistered
        self.prelude = Prelude()
        self._files: dict[str, File] = {}
        self._chain: list[tuple[str, fn.ImportOp]] = []
        """Each file that is being read, with its import that leads on."""

    @cached_property
    def _context(self) -> Context:
        context = reading_context()
        context.allow_unregistered = self._allows_unregistered
        return context

    def read_root(self, module: ModuleOp) -> File:
        first = next(op for op in Scopes(module).of if isinstance(op, fn.ImportOp))
        position = position_of(first)
        return self._with_imports(File(position.file if position else "<text>", module))

    def _with_imports(self, file: File) -> File:
        imported: dict[Library, None] = {}
        for op in file.scopes.of:
            if isinstance(op, fn.ImportOp):
                self._chain.append((os.path.realpath(file.title), op))
                imported[self._library(op)] = None
                self._chain.pop()
        file.imports = list(imported)
        return file

    def _library(self, op: fn.ImportOp) -> Library:
        if op.library.data == fn.PRELUDE:
            return self.prelude
        path = os.path.realpath(op.library.data)
        title = path.removeprefix(os.getcwd() + os.sep)
        if path in (importers := [importer for importer, _ in self._chain]):
            steps = self._chain[importers.index(path) : -1]
            notes = [Note(step, "through this import") for _, step in steps]
            raise CompileError(op, f"{title} imports itself", *notes)
        if path not in self._files:
            self._files[path] = self._with_imports(File(title, self._parse(title, op)))
        return self._files[path]

    def _parse(self, path: str, op: fn.ImportOp) -> ModuleOp:
        try:
            module = read_module(path, self._context)
            check_modules(module)
        except OSError as error:
            raise CompileError(op, f"cannot import {path}: {error.strerror}") from None
        except CompileError as error:
            first, note = error.diagnostics[0], Diagnostic.at(op, "imported here", severity="note")
            raise CompileError.of([replace(first, notes=(*first.notes, note))]) from None
        FlattenModules().apply(self._context, module)
        return module
