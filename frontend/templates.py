"""Rewrites `"{:.2f}".format(x)` and `"%.2f" % x` as f-strings."""

import ast
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from string import Formatter

CONVERSIONS = {"r": repr, "s": str, "a": ascii}

_PERCENT = re.compile(r"%%|%([-+0]?)(\d*)((?:\.\d+)?)([sdrfeg])|[^%]+|(%)")


def as_f_string(node: ast.expr) -> ast.expr:
    """The f-string that a formatted template equals. Any other expression stays as it is."""
    match node:
        case ast.BinOp(ast.Constant(str()), ast.Mod()):
            return _rewritten(node)
        case ast.Call(ast.Attribute(ast.Constant(str()), "format")):
            return _rewritten(node)
    return node


def fields_of_template(node: ast.expr) -> list[ast.expr]:
    """The subexpressions that an expression evaluates, if its formatting is skipped."""
    match as_f_string(node):
        case ast.JoinedStr(pieces):
            return [field for piece in pieces for field in fields_of_template(piece)]
        case ast.FormattedValue(value, _, spec):
            return [value, *(fields_of_template(spec) if spec else ())]
    return [node]


@lru_cache(maxsize=1024)
def _rewritten(node: ast.BinOp | ast.Call) -> ast.expr:
    try:
        pieces = list(_percent(node) if isinstance(node, ast.BinOp) else _braces(node))
    except (LookupError, ValueError):
        return node
    return ast.fix_missing_locations(ast.copy_location(ast.JoinedStr(pieces), node))


def _field(value: ast.expr, conversion: str | None, spec: str) -> ast.expr:
    return ast.FormattedValue(value, ord(conversion) if conversion else -1, ast.Constant(spec))


def _braces(node: ast.Call) -> Iterator[ast.expr]:
    given = {str(k): v for k, v in enumerate(node.args)} | {k.arg: k.value for k in node.keywords}
    positions = map(str, count())
    for text, name, spec, conversion in Formatter().parse(ast.literal_eval(node.func.value)):  # pyright: ignore[reportAttributeAccessIssue]
        yield ast.Constant(text)
        if name is not None:
            yield _field(given.pop(name or next(positions)), conversion, spec or "")
    if given:
        raise ValueError("an argument would not be evaluated")


def _percent(node: ast.BinOp) -> Iterator[ast.expr]:
    given = list(node.right.elts) if isinstance(node.right, ast.Tuple) else [node.right]
    for part in _PERCENT.finditer(ast.literal_eval(node.left)):
        flag, width, precision, kind, stray = part.groups()
        if stray:
            raise ValueError("the format is not known")
        if kind is None:
            yield ast.Constant(part[0].replace("%%", "%"))
        elif kind in "sr":
            yield _field(given.pop(0), kind, ("<" if flag == "-" else ">") + width + precision)
        elif kind == "d":
            if precision:
                raise ValueError("an f-string cannot give an int a precision")
            whole = ast.Call(ast.Constant(math.trunc), [given.pop(0)], [])  # pyright: ignore[reportArgumentType]
            yield _field(whole, None, flag.replace("-", "<") + width + kind)
        else:
            yield _field(given.pop(0), None, flag.replace("-", "<") + width + precision + kind)
    if given:
        raise ValueError("an argument is left over")
