"""Goes on past refused statements, so that one error can list them all.

Inference itself stops at the first refusal. It is then run again with that statement skipped, and
whatever the statement would have produced is `REFUSED`. A statement that meets such a value is
skipped in turn and in silence, so that no error is the mere consequence of another.
"""

import ast
from collections.abc import Callable, Iterator, Set

from ...diagnostics import CompileError, Diagnostic
from .. import steps
from ..names import bound, own_nodes, reads
from ..tree import Instance, Proxy
from .recorder import constant

_MOST_ROUNDS = 20


class _Refused(Proxy):
    cls = object
    __name__ = "<refused>"


REFUSED = constant(_Refused())


class MetRefused(Exception):
    """An expression has the value `REFUSED`."""


def blame(error: CompileError, statement: ast.stmt) -> None:
    """Note the innermost statement that an error comes from."""
    vars(error).setdefault("statement", statement)


def with_later_refusals(
    first: CompileError, infer: Callable[[Set[ast.stmt]], Instance]
) -> CompileError:
    """`first`, and the errors that `infer` finds when it skips the statements refused so far."""
    found: dict[object, Diagnostic] = {}
    skipped: set[ast.stmt] = set()
    errors = [first]
    for _ in range(_MOST_ROUNDS):
        blamed = {getattr(error, "statement", None): error for error in errors}
        new = {each: error for each, error in blamed.items() if each and each not in skipped}
        if not new:
            break
        skipped |= new.keys()
        for each in (each for error in new.values() for each in error.diagnostics):
            if str(REFUSED.type) not in each.message:
                found.setdefault((each.position, each.message), each)
        try:
            errors = [*_deferred(infer(skipped))]
        except CompileError as error:
            errors = [error]
        except Exception:  # The library need not expect `REFUSED`, and what is known still holds.
            break
    return CompileError.of([*found.values()]) if len(found) > len(first.diagnostics) else first


def _deferred(entry: Instance) -> Iterator[CompileError]:
    for instance in entry.with_callees():
        checks = (step for step in instance.body.all_steps() if isinstance(step, steps.Check))
        yield from (step.refusal for step in checks if step.refusal)


def spoiled_by(statement: ast.stmt) -> list[str]:
    """The variables that a skipped statement would have assigned, filled or narrowed."""
    names = bound([statement])
    for node in own_nodes([statement]):
        match node:
            case ast.Subscript(owner, ctx=ast.Store()) | ast.Expr(ast.Call(ast.Attribute(owner))):
                names += [owner.id] if isinstance(owner, ast.Name) else []
    match statement:
        case ast.If(test) | ast.While(test) | ast.Assert(test):
            names += sorted(reads(test))
    return names
