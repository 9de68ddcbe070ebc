"""Writes reference.md from the docstrings of the dialects, the passes and the public names."""

import inspect
import textwrap
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from tanoak.dialects.text import DIALECTS
from tanoak.passes.pipeline import NAMES, pass_class
from xdsl.ir import Dialect, TypeAttribute
from xdsl.passes import get_pass_option_infos

PAGE = Path(__file__).with_name("reference.md")

PUBLIC_MODULES = ("tanoak", "tanoak.authoring", "tanoak.testing")

INTRODUCTION = """# Reference

`python docs/generate_reference.py` writes this page from the definitions.

## Public Python names

These names are public, and keep their meaning from release to release. So are the members that
[Authoring](authoring.md) lists, and the classes of the `agg`, `adt`, `fn` and `ad` dialects below.
Everything else in the package is private and may change, as may the `core` dialect.
"""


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
        for option in get_pass_option_infos(pass_class(name)):
            spelling = f"{option.name.replace('_', '-')}=<{option.expected_type}>"
            yield f"\nOption: `{spelling}`, by default `{option.default_value}`."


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
    return "\n".join([INTRODUCTION, *_names(), *_passes(), *dialects]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
