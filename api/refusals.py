"""Moves an error that lies inside an installed library to the user's call that leads there."""

import sysconfig
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..diagnostics import CompileError, Diagnostic

_PACKAGES = "site-packages", "dist-packages"


@contextmanager
def at_users_lines() -> Generator[None]:
    try:
        yield
    except CompileError as error:
        moved: dict[object, Diagnostic] = {}
        for each in map(_moved, error.diagnostics):
            moved.setdefault((each.position, each.message), each)
        error.diagnostics = (*sorted(moved.values(), key=lambda each: each.position or ()),)
        error.args = (error.diagnostics[0].message,)
        raise


def _moved(diagnostic: Diagnostic) -> Diagnostic:
    own = [note for note in diagnostic.notes if not _library_of(note)]
    if not own or not (library := _library_of(diagnostic)):
        return replace(diagnostic, notes=(*own,)) if own else diagnostic
    message = f"in this call of {library}: {diagnostic.message}"
    return replace(diagnostic, message=message, position=own[0].position, notes=(*own[1:],))


def _library_of(diagnostic: Diagnostic) -> str | None:
    """The name of the installed package or standard module that it points into."""
    if diagnostic.position is None:
        return None
    file = Path(diagnostic.position[0])
    roots = [each for each in file.parents if each.name in _PACKAGES]
    roots += [each for each in file.parents if each == Path(sysconfig.get_path("stdlib"))]
    return Path(file.relative_to(roots[0]).parts[0]).stem if roots else None
