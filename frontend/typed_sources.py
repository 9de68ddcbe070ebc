"""Texts that were typed and compiled under a name with no source: `python -c`, `%timeit`, `%time`.

Each is only a candidate. `source.py` compiles it, and compares that with the code at hand.
"""

import ast
import linecache
import re
import sys
import textwrap
from collections.abc import Callable, Iterator

TIMEIT = "<magic-timeit>"
"""Its statements are compiled inside a function."""

_MAGIC_CALL = re.compile(r"get_ipython\(\)\.run_(?:line|cell)_magic\(")
_MOST_OPTION_WORDS = 12


def _commands() -> Iterator[str]:
    for argument in sys.orig_argv[1:]:
        command = argument.removeprefix("-c")
        yield from (command, textwrap.dedent(command))


def _magic_bodies() -> Iterator[str]:
    """IPython keeps each cell, with its magics as calls. The latest come first."""
    ipython = sys.modules.get("IPython")
    if (shell := ipython and ipython.get_ipython()) is not None:
        for entry in reversed([*linecache.cache.values()]):
            if len(entry) > 1 and entry[1] is None:  # A file has a time.
                yield from _bodies_in("".join(entry[2]), shell.transform_cell)


def _bodies_in(cell: str, transform: Callable[[str], str]) -> Iterator[str]:
    for line, *rest in _magic_arguments(cell):
        # The statement follows any options, and `%time` puts single spaces between its words.
        tails = [line[word.start() :] for word in re.finditer(r"\S+", line)][:_MOST_OPTION_WORDS]
        for text in map(transform, rest):
            yield from (text, *_bodies_in(text, transform))
        for tail in tails:
            yield from (tail, " ".join(tail.split()))


def _magic_arguments(cell: str) -> Iterator[list[str]]:
    """The line of each magic, and its cell if it has one."""
    try:
        nodes = ast.walk(ast.parse(cell)) if _MAGIC_CALL.search(cell) else ()
    except SyntaxError:
        return
    for node in nodes:
        if isinstance(node, ast.Call) and _MAGIC_CALL.match(ast.unparse(node)):
            texts = [each.value for each in node.args[1:] if isinstance(each, ast.Constant)]
            if texts and all(isinstance(each, str) for each in texts):
                yield [*map(str, texts)]


ORIGINS: dict[str, tuple[str, Callable[[], Iterator[str]]]] = {
    "<string>": ("-c", _commands),
    TIMEIT: ("%timeit", _magic_bodies),
    "<timed exec>": ("%time", _magic_bodies),
    "<timed eval>": ("%time", _magic_bodies),
}
"""By the file name that code has: what users call its origin, and the texts that it may be in."""
