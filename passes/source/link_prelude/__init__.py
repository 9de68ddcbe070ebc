"""Links a module with the prelude and the files that it imports.

`libraries` reads them. Here each declaration gets a name that is unique in the whole program, and
each reference is pointed at the declaration that its own file can see.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, count

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ....diagnostics import CompileError, Note, with_deep_stack
from ....dialects import fn
from ....dialects.reachability import reachable
from ....dialects.scopes import Renamer, Scope, declarations, set_symbol_name
from ....dialects.symbols import symbol_name
from ....dialects.walking import walk
from ..derive_types import located
from .libraries import File, Library, Prelude, Reader

_Member = tuple[Library, str]


@dataclass(frozen=True)
class LinkPrelude(ModulePass):
    """Replaces each `fn.import` by a file's declarations, or by those of the prelude that are used.

    They become private. One whose name is taken goes by a path, such as `@"prelude::List"`.
    """

    name = "link-prelude"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        link_imports(ctx, op)


def imports_files(module: ModuleOp) -> bool:
    return any(op.library.data != fn.PRELUDE for op in _imports_in(module))


def link_imports(context: Context, module: ModuleOp) -> list[Operation]:
    """Link in place, and give the declarations that were added."""
    return _link(context, module) if _imports_in(module) else []


def _imports_in(module: ModuleOp) -> list[fn.ImportOp]:
    return [op for _, op in declarations(module) if isinstance(op, fn.ImportOp)]


@with_deep_stack
def _link(context: Context, module: ModuleOp) -> list[Operation]:
    reader = Reader(context)
    added = _Linker(reader.read_root(module), reader.prelude).run()
    for op in _imports_in(module):
        op.detach()
    for op in added:
        op.detach()
        if op.name == "func.func":
            op.properties["sym_visibility"] = StringAttr("private")
    module.body.block.add_ops(added)
    return added


class _Linker:
    def __init__(self, root: File, prelude: Prelude) -> None:
        self._root, self._prelude = root, prelude
        self._files = [each for level in root.levels() for each in level if isinstance(each, File)]
        self._used: set[str] = set()
        """The names of the prelude that some file refers to."""
        self._names: dict[_Member, str] = {}
        self._taken = {*root.scopes.declared, *map(symbol_name, root.scopes.names)}
        self._levels = cache(File.levels)
        libraries = reachable(root.imports, lambda each: each.imports)
        members = [(each, name) for each in libraries for name in each.names]
        uses = Counter(name for _, name in members)
        for member in members:
            name = member[1]
            is_plain = uses[name] == 1 or self._offers(root, name) == [member]
            self._name(member, is_plain and name not in self._taken)
        self._owners = {name: member for member, name in self._names.items()}
        self._owners |= {name: (root, name) for name in root.scopes.declared}

    def _name(self, member: _Member, is_plain: bool) -> None:
        library, name = member
        stems = chain([library.stem], (f"{library.stem}_{number}" for number in count(1)))
        choices = chain([name] * is_plain, (f"{stem}::{name}" for stem in stems))
        self._names[member] = next(each for each in choices if each not in self._taken)
        self._taken.add(self._names[member])

    def run(self) -> list[Operation]:
        for file in (self._root, *self._files):
            self._rename(file, file)
        self._rename(prelude := self._prelude.file_with(self._used), self._prelude)
        ops = (op for file in (*self._files, prelude) for op in file.scopes.of)
        return [op for op in ops if not isinstance(op, fn.ImportOp)]

    def _rename(self, file: File, library: Library) -> None:
        """`file` holds the declarations of `library`."""
        renamer: Callable[[Scope], Renamer] = cache(
            lambda scope: Renamer(partial(self._resolve, file, library, scope))
        )
        for op, name in file.scopes.names.items() if file is not self._root else ():
            set_symbol_name(op, self._names[library, name])
        for declaration, scope in file.scopes.of.items():
            for op in walk(declaration):
                with located(op):
                    renamer(scope).apply(op)

    def _resolve(
        self, file: File, library: Library, scope: Scope, symbol: SymbolRefAttr
    ) -> SymbolRefAttr:
        """A symbol that nothing declares is left for `type-check` to report."""
        name = file.scopes.resolve(scope, symbol)
        if name in file.scopes.declared:
            return symbol if file is self._root else SymbolRefAttr(self._names[library, name])
        match self._offers(file, name):
            case [member]:
                if member[0] is self._prelude:
                    self._used.add(member[1])
                return SymbolRefAttr(self._names[member])
            case []:
                self._refuse_unseen(file, name)
                return symbol
            case members:
                notes = [Note(each.place_of(own), "it may be this") for each, own in members]
                paths = " or ".join(f"@{each.stem}::@{own}" for each, own in members)
                raise CompileError(None, f"@{name} is ambiguous; write {paths}", *notes)

    def _offers(self, file: File, name: str) -> list[_Member]:
        """What `name` may mean among the nearest imports that have it."""
        for level in self._levels(file):
            members = [member for each in level for member in each.members_named(name)]
            if public := [(each, own) for each, own in members if not each.is_private(own)]:
                return public
        return []

    def _refuse_unseen(self, file: File, name: str) -> None:
        """Once linked, the reference would reach a declaration that its file cannot see."""
        imported = (each for level in self._levels(file) for each in level)
        for library, own in (member for each in imported for member in each.members_named(name)):
            note = Note(library.place_of(own), "it is declared here")
            raise CompileError(None, f"@{name} is private to {library.title}", note)
        if name in self._owners:
            title = self._owners[name][0].title
            message = f"@{name} is declared in {title}, which this file does not import"
            raise CompileError(None, message)
