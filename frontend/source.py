"""Finds the syntax tree of a function from its code object."""

import ast
import linecache
from functools import lru_cache
from types import CodeType, FunctionType

Definition = ast.FunctionDef | ast.Lambda


def definition_of(function: FunctionType) -> Definition | None:
    code = function.__code__
    for _ in range(2):
        lines = linecache.getlines(code.co_filename, function.__globals__)
        found = _definitions("".join(lines)).get((code.co_name, code.co_firstlineno), [])
        if candidates := [node for node in found if _fits(node, code)]:
            # Lambdas may share a line and nest. The innermost that covers the code is the one.
            return max(candidates, key=lambda node: node.col_offset)
        linecache.checkcache(code.co_filename)
    return None


@lru_cache(maxsize=64)
def _definitions(text: str) -> dict[tuple[str, int], list[Definition]]:
    """A file's functions, by the name and first line that their code objects have."""
    found: dict[tuple[str, int], list[Definition]] = {}
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return found
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            first = min(each.lineno for each in (node, *node.decorator_list))
            found.setdefault((node.name, first), []).append(node)
        elif isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
    return found


def _fits(node: Definition, code: CodeType) -> bool:
    names = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
    if tuple(names) != code.co_varnames[: code.co_argcount]:
        return False
    if isinstance(node, ast.FunctionDef):
        return True
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    return all(
        start <= (line, column) and (last_line, last_column) <= end
        for line, last_line, column, last_column in code.co_positions()
        if line and column is not None and last_column
    )
