"""Infers `locals()`, `globals()[name]` and `eval(text)`, which read variables by their names."""

import ast
from collections.abc import Callable
from functools import lru_cache

from ..references import Reference
from ..registry import HOOKS, Hook
from ..source import definition_of
from ..tree import Value
from ..types import STR
from .frames import Frame
from .outer import read_outer
from .program import Final
from .records import new_record

_NEW_SCOPES = ast.Lambda | ast.comprehension | ast.NamedExpr | ast.Yield | ast.YieldFrom


def reflected(frame: Frame, node: ast.expr, evaluate: Callable[[ast.expr], Value]) -> Value | None:
    """The value of `node`, if it has one of those forms."""
    match node:
        case ast.Call(ast.Name("locals"), [], []) if frame.read("locals").constant is locals:
            return _locals(frame)
        case ast.Call(ast.Name("eval"), [text], []) if frame.read("eval").constant is eval:
            given = evaluate(text)
            return _by_text(frame, given, lambda t: evaluate(_parsed(frame, node, t, given)))
        case ast.Subscript(ast.Call(ast.Name("globals"), [], []), name) if (
            frame.read("globals").constant is globals
        ):
            return _by_text(frame, evaluate(name), lambda known: _global(frame, known))
    return None


def _by_text(frame: Frame, text: Value, action: Callable[[str], Value]) -> Value:
    b = frame.b
    if text.type != STR or (b.program.is_strict and not text.is_constant):
        raise b.error("this needs a string that is known at compile time", Final)
    return HOOKS[Hook.LEARN](b, text, lambda known: action(known.constant))


def _global(frame: Frame, name: str) -> Value:
    found = read_outer(frame.b, Reference(frame.closure.function.__globals__, name))
    return found or frame.b.fail("KeyError", repr(name))


def _locals(frame: Frame) -> Value:
    """A copy, as in Python 3.13. Only a function that has its own code object tells their order."""
    function = frame.closure.function
    if frame.node is not definition_of(function):
        raise frame.b.error("'locals' cannot be compiled in an inner function; make a dict", Final)
    code = function.__code__
    names = dict.fromkeys([*code.co_varnames, *code.co_cellvars, *code.co_freevars])
    own = (name for name in names if name in frame.bindings or name in code.co_freevars)
    values = {name: frame.peek(name) for name in (*own, *frame.functions)}
    return new_record(frame.b, dict, {name: values[name] for name in names if name in values})


def _parsed(frame: Frame, call: ast.Call, text: str, given: Value) -> ast.expr:
    b = frame.b
    try:
        tree = _tree(call, text)
    except SyntaxError as error:
        b.fail("SyntaxError", error.msg)
    if any(isinstance(each, _NEW_SCOPES) for each in ast.walk(tree)):
        raise b.error("'eval' cannot be compiled for text that binds names of its own", Final)
    if not given.is_constant and _has_literal(tree):
        raise b.error(
            "'eval' cannot be compiled for computed text with a number in it, which would lose "
            "its derivative; name a variable there",
            Final,
        )
    return tree


def _has_literal(node: ast.AST) -> bool:
    """Whether it has one outside the brackets of its subscripts."""
    if isinstance(node, ast.Subscript):
        return _has_literal(node.value)
    is_literal = isinstance(node, ast.Constant) and not isinstance(node.value, bool | None)
    return is_literal or any(map(_has_literal, ast.iter_child_nodes(node)))


@lru_cache(maxsize=1024)
def _tree(call: ast.Call, text: str) -> ast.expr:
    """Each pass of inference must get the same nodes."""
    tree = ast.parse(text.strip(), mode="eval").body
    for node in ast.walk(tree):
        ast.copy_location(node, call)
    return tree
