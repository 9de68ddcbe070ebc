"""The attributes that make a function an event of `solve_ivp`, as in `hit.terminal = True`.

A compiled closure has no attributes. But literals that are assigned right after its definition hold
for all its life, so they are set whenever it is handed to Python.
"""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

EVENT_ATTRIBUTES = frozenset(["terminal", "direction"])


class Setting(NamedTuple):
    statement: ast.stmt
    function: ast.AST
    name: str
    value: object


def settings_in(block: Sequence[ast.stmt]) -> Iterator[Setting]:
    fresh: dict[str, ast.AST] = {}
    """The functions that nothing can have read yet."""
    for statement in block:
        match statement:
            case ast.FunctionDef(name, decorator_list=[]):
                fresh[name] = statement
                continue
            case ast.Assign([ast.Name(name)], ast.Lambda() as function):
                fresh[name] = function
                continue
            case ast.Assign([ast.Attribute(ast.Name(owner), name)], value) if owner in fresh:
                with suppress(ValueError):
                    if name in EVENT_ATTRIBUTES:
                        yield Setting(statement, fresh[owner], name, ast.literal_eval(value))
                        continue
        fresh.clear()


def attributes_of(function: ast.AST, outer: ast.AST) -> dict[str, object]:
    """Those of a function that is written somewhere inside `outer`."""
    fields = (value for node in ast.walk(outer) for _, value in ast.iter_fields(node))
    blocks = (each for each in fields if isinstance(each, list))
    return {
        s.name: s.value for block in blocks for s in settings_in(block) if s.function is function
    }
