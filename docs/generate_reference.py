"""Writes reference.md from the docstrings of the dialects, the passes and the public names."""

import inspect
import textwrap
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from tanoak.dialects.text import DIALECTS
from tanoak.passes.pipeline import NAMES, pass_class
from xdsl.ir import Dialect, TypeAttribute

PAGE = Path(__file__).with_name("reference.md")

PUBLIC_MODULES = ("tanoak", "tanoak.authoring", "tanoak.testing")

INTRODUCTION = """# Reference

`python docs/generate_reference.py` writes this page from the definitions.

## What is public

These keep their meaning from release to release:

- the Python names in the table below, and the members that [Authoring](authoring.md) lists;
- the `agg`, `adt`, `fn` and `ad` dialects with their classes, the attributes `ad.name` and
  `ad.checkpoint`, the [prelude](generics.md#the-prelude) and the [upstream ops](upstream-ops.md);
- the passes below, the [commands](commands.md) with their flags, and the first part of an
  [exported header](exporting.md);
- the environment variables in the second table.

All else is private and may change: every other module and attribute, the `core` dialect,
[the runtime's layouts](runtime.md), the exact output of a pass and the wording of a message.
"""

VARIABLES = """
| Variable | Sets |
|---|---|
| `TANOAK_CACHE_DIR` | the folder of the [disk cache](python-api.md); empty turns it off |
| `TANOAK_CACHE_LIMIT` | the bytes that it may hold |
| `TANOAK_MEMORY_LIMIT` | the bytes that [one call may hold](limits.md#at-run-time) |
| `TANOAK_THREADS`, `TANOAK_CPU` | [the threads, and the CPU](runtime.md#settings) |
| `TANOAK_CHECK_LEAKS`, `TANOAK_MALLOC` | [checks of memory](limits.md#checking-memory) |
| `TANOAK_PRINT_AFTER_ALL`, `TANOAK_TIME_PASSES` | [reports](python-api.md#watching-the-compiler) |
| `TANOAK_FIND_NANS` | [stop where a NaN arises](python-api.md#finding-a-nan) |
| `TANOAK_DEBUG` | whether a command shows the traceback of an internal failure |

Set them before the process first uses Tanoak."""


def split_docstring(definition: type) -> tuple[str, str]:
    """The prose and the example."""
    prose, _, example = inspect.cleandoc(definition.__doc__ or "").partition("Example:\n")
    return prose.strip(), textwrap.dedent(example).strip()


def _names() -> Iterator[str]:
    yield "| Module | Names |\n|---|---|"
    for module in PUBLIC_MODULES:
        names = ", ".join(f"`{name}`" for name in import_module(module).__all__)
        yield f"| `{module}` | {names} |"


def _passes() -> Iterator[str]:
    yield "\n## Passes"
    for name in NAMES:
        yield f"\n### `{name}`\n\n{split_docstring(pass_class(name))[0]}"


def _dialect(dialect: Dialect) -> Iterator[str]:
    summary = inspect.getdoc(import_module(f"tanoak.dialects.{dialect.name}"))
    yield f"\n## The `{dialect.name}` dialect\n\n{summary}"
    attributes = [("!" if issubclass(a, TypeAttribute) else "#", a) for a in dialect.attributes]
    for sigil, definition in (*attributes, *(("", op) for op in dialect.operations)):
        prose, example = split_docstring(definition)
        yield f"\n### `{sigil}{definition.name}` ({definition.__name__})\n\n{prose}"
        if example:
            yield f"\n```mlir fragment\n{example}\n```"


def reference() -> str:
    dialects = (part for dialect in DIALECTS for part in _dialect(dialect))
    return "\n".join([INTRODUCTION, *_names(), VARIABLES, *_passes(), *dialects]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
