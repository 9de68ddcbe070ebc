"""Finds the syntax tree of a function from its code object."""

import __future__

import ast
import dis
import hashlib
import inspect
import linecache
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from .typed_sources import ORIGINS, TIMEIT

Definition = ast.FunctionDef | ast.Lambda

_PRIVATE = re.compile(r"__\w*(?<!__)")
_STARTS_STATEMENT = re.compile(r"(?!(else|elif|except|finally)\b)[\w@]")
_AS_WRITTEN = re.compile(r"(LOAD|STORE|DELETE|RETURN(?=_CONST))|(BINARY|UNARY|BUILD)_.*|.*_OP")
"""The kinds of instruction that stand for a piece of the source, however it was compiled."""
_found: dict[tuple[CodeType, str], Definition] = {}

_NAMELESS = "<dynamic-code>"
"""The file name that `cloudpickle` gives to the code that it sends."""
_received: dict[str, list[CodeType]] = {}
"""The code of each file that came with a pickled function."""
_matched: dict[CodeType, str] = {}
_typed: dict[CodeType, str | None] = {}
"""The name under which the text of typed code is kept, if it was found."""


def definition_of(function: FunctionType) -> Definition | None:
    """None if the source is gone, or no longer says what the function does."""
    code = function.__code__
    key = code, file_of(code)
    if key not in _found:
        linecache.checkcache(key[1])
        text = text_around(function)
        is_own = str(function.__globals__.get("__name__")).startswith("tanoak.library.")
        tree = _parsed(_statement_at(text, code.co_firstlineno)) if is_own else None
        named = _definitions(tree or _parsed(text), code.co_name, code.co_firstlineno)
        candidates = [node for node in named if _fits(node, code)]
        is_trusted = is_own or _typed.get(code)
        if not candidates or (not is_trusted and _has_changed(text, code)):
            return None
        # Lambdas may share a line and nest. The innermost that covers the code is the one.
        _found[key] = max(candidates, key=lambda node: node.col_offset)
    return _found[key]


def path_to(node: Definition, code: CodeType) -> tuple[int, ...] | None:
    """The positions among constants that lead from `code` to that of a function inside it."""
    heading = getattr(node, "name", "<lambda>"), _first_line(node)
    pending: list[tuple[CodeType, tuple[int, ...]]] = [(code, ())]
    for each, path in pending:  # Outermost first, as a lambda also covers those inside it.
        if (each.co_name, each.co_firstlineno) == heading and _fits(node, each):
            return path
        constants = enumerate(each.co_consts)
        pending += [(inner, (*path, at)) for at, inner in constants if isinstance(inner, CodeType)]
    return None


def _first_line(node: Definition) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def text_around(function: FunctionType) -> str:
    """The whole file, cell or typed input that defines a function. Empty if it is not kept."""
    file = file_of(function.__code__)
    lines = linecache.getlines(file, function.__globals__)
    if not lines and file.startswith("<"):
        with suppress(OSError):  # Python keeps what `-c` and its prompt are given by code object.
            lines, _ = inspect.findsource(function)
    return "".join(lines)


def receive(file: str, text: str) -> None:
    """Keep a file that another process sent, under a new name unless this one has it too."""
    if "".join(linecache.getlines(file)) != text:
        file = _keep(f"{file} (sent as {_short_digest(text)})", text)
    with suppress(SyntaxError):
        _received[file] = _compiled(text, 0)


def _short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def _keep(file: str, text: str) -> str:
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    return file


def _typed_file(code: CodeType) -> str | None:
    origin, candidates = ORIGINS[code.co_filename]
    outer = code.co_freevars if code.co_filename == TIMEIT else None
    for text in candidates():
        with suppress(SyntaxError, ValueError):
            if not _has_changed(text, code, outer):
                return _keep(f"<{origin} {_short_digest(text)}>", text)
    return None


def advice_without_source(function: FunctionType) -> str:
    if function.__code__.co_filename == "<stdin>":
        return (
            "Python keeps nothing that it reads from standard input, nor before 3.13 what is typed "
            "at its prompt; define the function in a file, or use IPython"
        )
    return (
        "define it with 'def' or 'lambda' in a file or a notebook cell, "
        "and import it again if that file has changed"
    )


def file_of(code: CodeType) -> str:
    """The file that defines `code`. Code that was pickled or typed gets a name for its text."""
    if code.co_filename in ORIGINS:
        if code not in _typed:
            _typed[code] = _typed_file(code)
        return _typed[code] or code.co_filename
    if code.co_filename == _NAMELESS and code not in _matched:
        received = [(file, each) for file, codes in [*_received.items()] for each in codes]
        alike = [(file, each) for file, each in received if _heading(each) == _heading(code)]
        if files := [file for file, each in alike if each == code or len(alike) == 1]:
            _matched[code] = min(files)
    return _matched.get(code, _NAMELESS) if code.co_filename == _NAMELESS else code.co_filename


def _heading(code: CodeType) -> tuple[object, ...]:
    return code.co_qualname, code.co_firstlineno, code.co_varnames[: code.co_argcount]


def _has_changed(text: str, code: CodeType, outer: tuple[str, ...] | None = None) -> bool:
    """Whether the file was edited after it was imported. pytest's own edits do not count."""
    if any(name.startswith("@py") for each in codes_in(code) for name in each.co_names):
        return False
    compiled = _compiled(text, code.co_flags & __future__.annotations.compiler_flag, outer)
    alike = (
        c for c in compiled if (c.co_name, c.co_firstlineno) == (code.co_name, code.co_firstlineno)
    )
    return _essence(code) not in map(_essence, alike)


@lru_cache(maxsize=64)
def _compiled(text: str, flags: int, outer: tuple[str, ...] | None = None) -> list[CodeType]:
    """With `outer`, the text is the body of a function that has those variables."""
    with warnings.catch_warnings(action="ignore"):
        flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        if outer is None:
            return codes_in(compile(text, "", "exec", flags, dont_inherit=True))
        tree: Any = ast.parse(f"def outer({', '.join(outer)}): pass")
        tree.body[0].body = ast.parse(text).body
        return codes_in(compile(tree, "", "exec", flags, dont_inherit=True))


def codes_in(root: CodeType) -> list[CodeType]:
    """`root`, and the code of all that is defined inside it."""
    codes = [root]
    for code in codes:
        codes += (each for each in code.co_consts if isinstance(each, CodeType))
    return codes


def _essence(code: CodeType) -> object:
    """A summary of code that is the same whether it was compiled with its file or alone."""
    steps, line_ends = set(), {}
    for step in dis.get_instructions(code):
        _, line, _, column = step.positions or dis.Positions()
        if line and column:  # Only this tells `break` from `continue`.
            line_ends[line] = max(column, line_ends.get(line, 0))
        # The compiler adds such constants, as for a call's keywords, at places of its choosing.
        is_implied = "_CONST" in step.opname and isinstance(step.argval, CodeType | tuple | None)
        if (kind := _AS_WRITTEN.match(step.opname)) and not is_implied:
            steps.add((kind[0], literal_key(step.argval), line, column))
    inner = [_essence(each) for each in code.co_consts if isinstance(each, CodeType)]
    literals = [literal_key(each) for each in code.co_consts if not isinstance(each, CodeType)]
    return code.co_names, code.co_varnames, steps, line_ends, inner, literals


def literal_key(literal: object) -> object:
    """A key that is equal for equal literals of one class, in any process."""
    return repr(sorted(map(repr, literal)) if isinstance(literal, frozenset) else literal)


def _statement_at(text: str, line: int) -> str:
    """The library's top-level statement at a line, with the lines before it left blank.

    A program needs few of a file's routines. The library's style puts only the start of a
    statement, or of its decorators, at the margin.
    """
    starts = _statement_starts(text)
    at = bisect_right(starts, line - 1)
    first, *following = starts[at - 1 : at + 1]
    return "\n" * first + "\n".join(text.split("\n")[first : following[0] if following else None])


@lru_cache(maxsize=64)
def _statement_starts(text: str) -> list[int]:
    starts, is_decorated = [0], False
    for at, line in enumerate(text.split("\n")):
        if _STARTS_STATEMENT.match(line):
            starts += [] if is_decorated else [at]
            is_decorated = line.startswith("@")
    return starts


@lru_cache(maxsize=1024)
def _parsed(text: str) -> ast.Module | None:
    with suppress(SyntaxError):
        return ast.parse(text)


def _definitions(tree: ast.Module | None, name: str, line: int) -> Iterator[Definition]:
    """The functions whose code objects would have this name and first line."""
    pending: list[tuple[ast.AST, str]] = [(tree, "")] if tree else []
    for node, cls in pending:
        is_function = isinstance(node, ast.FunctionDef | ast.Lambda)
        if is_function and (getattr(node, "name", "<lambda>"), _first_line(node)) == (name, line):
            _mangle(node, cls)
            yield node
        inner = node.name.lstrip("_") if isinstance(node, ast.ClassDef) else cls
        pending += [(child, inner) for child in ast.iter_child_nodes(node) if _spans(child, line)]


def _spans(node: Any, line: int) -> bool:
    return not hasattr(node, "lineno") or _first_line(node) <= line <= node.end_lineno


def _mangle(node: ast.AST, cls: str) -> None:
    """In a class, `self.__x` means `self._Class__x`."""
    pending = [(node, cls)]
    for node, cls in pending:
        if isinstance(node, ast.Attribute) and cls and _PRIVATE.fullmatch(node.attr):
            node.attr = f"_{cls}{node.attr}"
        if not isinstance(node, ast.Name | ast.Constant):
            inner = node.name.lstrip("_") if isinstance(node, ast.ClassDef) else cls
            pending += [(child, inner) for child in ast.iter_child_nodes(node)]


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
