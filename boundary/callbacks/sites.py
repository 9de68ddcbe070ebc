"""A site: what CPython needs to know to make one of a program's call backs."""

import ast
import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields
from functools import cached_property
from types import FunctionType, NoneType
from typing import Any, NamedTuple

import numpy as np

from ...frontend.callbacks import Caller, Method, Outcome, Subject
from ...frontend.references import Reference
from ...frontend.types import NEVER, Array, List, Opaque, Scalar, Static, String
from ..converter.linking import converter
from ..converter.marshallers import Marshaller
from ..converter.table import Table

_MAY_BE_COPIED = int, list, tuple, np.ndarray, FunctionType
"""The classes of which only some instances are opaque."""


class Watched(NamedTuple):
    """The positions of the operands that a callee could change, by how a change is found."""

    arrays: tuple[int, ...] = ()
    lists: tuple[int, ...] = ()
    """Those whose items cannot change."""
    others: tuple[int, ...] = ()
    shared: tuple[Reference, ...] = ()
    """The globals that the callee names, of which compiled code has its own copy."""


@dataclass(slots=True)
class Ready:
    """What each call back at a site needs, in slots, which are quicker than cached properties."""

    build_operands: Callable[[object, list[object]], tuple[Any, ...]]
    """Takes the bytes of their box, and a list that starts with an empty dict."""
    invoke: Callable[..., Any]
    """Calls its first argument from a frame that stands at the user's line."""
    manages: bool
    """Whether it enters or leaves a context manager."""
    plain_outcomes: dict[type, tuple[int, str, Any]]
    """The outcomes that a result's class all but tells: their numbers, kinds and any dtypes.

    The kind is NumPy's letter for a number, a string or an object, "a" for an array, or empty.
    """
    bytes_of_arrays: Callable[[tuple[Any, ...]], tuple[bytes, ...]] | None
    """Takes the operands, if any array among them is watched."""
    watched: Watched | None
    """None unless more than arrays are watched."""
    table: Table


@dataclass(eq=False)
class Site:
    """Most fields are those of its `Callback`."""

    key: tuple[Hashable, ...]
    caller: Caller
    subject: Subject
    operands: Marshaller
    keywords: tuple[str, ...]
    outcomes: tuple[Outcome, ...]
    catches: tuple[type[BaseException], ...]
    is_discarded: bool
    watched: Watched | None
    copied_classes: frozenset[type]
    """The classes of results that may be, or may go on to use, copies of mutable instances."""
    is_harmless: bool

    def __reduce__(self) -> tuple[object, ...]:
        return Site, tuple(getattr(self, each.name) for each in fields(self))

    @cached_property
    def ready(self) -> Ready:
        table, watched = Table([self.operands]), self.watched or Watched()
        method = self.operands.children[0].cls
        return Ready(
            build_operands=converter().build_value.bound_to(table.address(self.operands)),
            invoke=self._invoker(),
            manages=isinstance(method, Method) and method.name in ("__enter__", "__exit__"),
            plain_outcomes=self._plain_outcomes(),
            bytes_of_arrays=converter().bytes_of.bound_to(watched.arrays)
            if watched.arrays
            else None,
            watched=watched if any(watched._replace(arrays=())) else None,
            table=table,
        )

    def _invoker(self) -> Callable[..., Any]:
        (file, line, _), module, function = self.caller
        names = ", ".join(f"k{at}" for at in range(len(self.keywords)))
        named = {name: f"k{at}" for at, name in enumerate(self.keywords)}
        segments = named.pop("*", None)  # They hold starred arguments, of any number.
        spread = f"*(each for segment in {segments} for each in segment), " if segments else ""
        given = ", ".join(f"{name!r}: {variable}" for name, variable in named.items())
        count = len(self.operands.children) - len(self.keywords) - 1
        plain = "".join(f"a{at}, " for at in range(count))
        call = f"f({plain}{spread}{given and f'**{{{given}}}'})"
        method = self.operands.children[0].cls
        if isinstance(method, Method) and method.name.isidentifier():
            call = call.replace("f(a0, ", f"a0.{method.name}(")
        text = f"lambda f, {plain}{names}: {call}"
        tree = ast.parse(text, mode="eval")
        for node in (each for each in ast.walk(tree) if "lineno" in each._attributes):
            vars(node).update(lineno=line, end_lineno=line, col_offset=-1, end_col_offset=-1)
        namespace = vars(sys.modules[module]) if module in sys.modules else {"__name__": module}
        invoke = eval(compile(tree, file, "eval"), namespace)
        invoke.__code__ = invoke.__code__.replace(co_name=function, co_qualname=function)
        return invoke

    def _plain_outcomes(self) -> dict[type, tuple[int, str, Any]]:
        found: dict[type, tuple[int, str, Any]] = {}
        for at, (result, is_raised, written) in enumerate(self.outcomes):
            if is_raised or written:
                continue
            match result:
                case Scalar(kind="b" | "i" | "f"):
                    found[result.python_class] = at, result.kind, None
                case String():
                    found[str] = at, "U", None
                case Static(None):
                    found[NoneType] = at, "", None
                case Array(rank=1):  # Unpickling makes a dtype that no array has.
                    found[np.ndarray] = at, "a", np.dtype(result.dtype.str)
                case Opaque(cls) if cls not in (*_MAY_BE_COPIED, *self.copied_classes):
                    found[cls] = at, "O", None
        return found

    @cached_property
    def numbers(self) -> dict[Outcome, int]:
        """The number of the outcome that serves for each. Any list serves for an empty one."""
        empty = {
            each._replace(result=List(NEVER, each.result.frozen)): at
            for at, each in enumerate(self.outcomes)
            if isinstance(each.result, List)
        }
        return empty | {each: at for at, each in enumerate(self.outcomes)}


class Sites(NamedTuple):
    by_number: tuple[Site, ...]
    are_replayed: bool
    """Whether a call may replay one within a single attempt."""
    are_certain: bool
    """Whether none can have a new outcome."""
    code: tuple[object, ...]
    """The user's functions and classes that they are given."""
