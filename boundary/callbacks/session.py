"""Makes the call backs of one call from Python, and replays those that are asked for again.

Compiled code counts its call backs in its own memory, and passes the count as the *turn*. Whatever
runs a piece of code again, such as a checkpoint, a Jacobian or a second attempt at the whole call,
restores that memory first. So a turn that has been taken already is a replay.
"""

import math
import threading
from collections.abc import Callable, Hashable, Iterator
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from ...diagnostics import CompileError
from ...frontend.callbacks import Outcome
from ...frontend.markers import NEW_OUTCOME
from ...frontend.results import type_of_item
from ...frontend.types import Array, List, Opaque, Tuple, Type, reachable
from ..converter.marshallers import Notes
from .changes import before_call, changed_operands
from .pieces import Piece, pieces_of
from .sites import Site, Sites

_Result = TypeVar("_Result")

_MOST_OUTCOMES = 8
"""Past these, a site's tuples and lists stay in CPython, so that their types are few."""

_ENTRY_BYTES = 160
_MOST_LOGGED_BYTES = 1 << 26
"""A log that only a second attempt would need is dropped at this size."""

_Entry = tuple[Hashable, Outcome | None, Any]
"""A site's position, and its outcome with its values; or None with a result that is one piece."""


class NewOutcome(Exception):
    """A call back ended in a way that the code was not compiled for."""

    kind = NEW_OUTCOME

    def __init__(self, site: Site, outcome: Outcome) -> None:
        self.observation = site.key, outcome


class Log:
    """What the call backs have given, by turn. It outlives each attempt at a call."""

    def __init__(self) -> None:
        self.entries: dict[int, _Entry] = {}
        self.room: float = _MOST_LOGGED_BYTES
        self.alive: dict[int, object] = {}
        """The objects whose addresses compiled code has been given."""
        self.entered: list[Any] = []
        """The context managers that have yet to be left, the innermost last."""

    def unwind(self, error: BaseException) -> None:
        """Leave them, since the call ends with an error that compiled code did not see."""
        while self.entered:
            self.entered.pop().__exit__(type(error), error, error.__traceback__)

    @property
    def is_whole(self) -> bool:
        return self.room >= 0


class _Running(threading.local):
    session: "Session"


class Session:
    def __init__(self, sites: Sites, log: Log) -> None:
        self.sites, self.are_certain, self.log = sites.by_number, sites.are_certain, log
        if sites.are_replayed:
            log.room = math.inf
        self.pieces: Iterator[Piece] = iter(())
        """What compiled code has yet to read of the latest result."""

    def run(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        outer = getattr(_running, "session", None)
        _running.session = self
        try:
            return function(*arguments)
        finally:
            vars(_running)["session"] = outer


_running = _Running()


def call(number: int, turn: int, box: object, _: float) -> tuple[int, int, float, float]:
    """Gives the outcome's number, the first piece and zero. A turn below 0 is not logged."""
    session = _running.session
    site, log = session.sites[number], session.log
    if (entry := log.entries.get(turn)) is None:
        notes: Notes = {}
        operands = site.build_operands(box, [notes])
        for note in notes.values():
            note.finish(write_back=False)
        entry = _make_on_manager(site, operands, log) if site.manages else _make(site, operands)
        if turn >= 0:
            _record(log, turn, entry)
    elif entry[0] != site.key[0]:
        raise CompileError(site.caller.position, _DIVERGED)
    _, outcome, values = entry
    if outcome is None:
        if simple := site.simple_outcomes.get(type(values)):
            at, kind = simple
            return (at, 0, values, 0.0) if kind == "f" else (at, int(values or 0), 0.0, 0.0)
        outcome, values = Outcome(type_of_item([values], 0)), [values]
    if (at := site.numbers.get(outcome)) is None:
        if session.are_certain:
            raise site.subject.error(f"gave a {outcome.result}")
        raise NewOutcome(site, outcome)
    outcome = site.outcomes[at]
    if outcome.written:
        types = Tuple((outcome.result, *(type for _, type in outcome.written)))
        session.pieces = pieces_of(values, types, log.alive)
    else:
        session.pieces = pieces_of(values[0], outcome.result, log.alive)
    first = next(session.pieces, (0, 0.0))
    if type(first) is not tuple:  # The elements of a 0-d array.
        first, session.pieces = (0, 0.0), chain([first], session.pieces)
    return at, *first, 0.0


def next_piece(_: float) -> tuple[int, float]:
    return next(_running.session.pieces)


def fill(out: np.ndarray, _: float) -> None:
    out[...] = next(_running.session.pieces)


_DIVERGED = (
    "this line was reached on a second run of the function, but not on the first; "
    "a call into CPython has changed one of its arguments or globals"
)


def _make(site: Site, operands: tuple[Any, ...]) -> _Entry:
    before = site.watched and before_call(site.watched, operands)
    try:
        values = [site.invoke(*operands)]
    except site.catches as error:
        if not isinstance(error, Exception):
            raise
        values, type_ = [error], Opaque(type(error))
    else:
        if site.is_discarded:
            values = [None]
        type_ = None
    written = changed_operands(site, operands, before) if before else ()
    cls = None if written or type_ else type(values[0])
    if cls in site.simple_outcomes and (cls is not int or values[0].bit_length() < 64):
        return site.key[0], None, values[0]
    outcome = Outcome(type_, True) if type_ else Outcome(_result_type(site, values))
    if written:
        values += [operands[at].copy() for at in written]
        contents = [_contents_type(site, values, k) for k in range(1, len(values))]
        outcome = outcome._replace(written=(*zip(written, contents, strict=True),))
    return site.key[0], outcome, values


def _make_on_manager(site: Site, operands: tuple[Any, ...], log: Log) -> _Entry:
    method, manager, *_ = operands
    if method.name == "__exit__" and log.entered and log.entered[-1] is manager:
        log.entered.pop()
    _, outcome, _ = entry = _make(site, operands)
    if method.name == "__enter__" and not (outcome and outcome.is_raised):
        log.entered.append(manager)
    return entry


def _result_type(site: Site, values: list[Any]) -> Type:
    found = type_of_item(values, 0)
    if isinstance(found, Array) and found.read_only:
        values[0] = values[0].copy()  # Its owner could change it before a replay.
    if len(site.outcomes) >= _MOST_OUTCOMES and isinstance(found, Tuple | List):
        return found if Outcome(found) in site.numbers else Opaque(type(values[0]))
    for part in reachable([found]) if site.copied_classes else ():
        if isinstance(part, Opaque) and part.cls in site.copied_classes:
            raise site.subject.error(
                f"runs in CPython, which has only copies of instances, so this {part} cannot come "
                "back; return an index or the fields",
            )
    return found


def _contents_type(site: Site, values: list[Any], at: int) -> Type:
    if isinstance(found := type_of_item(values, at), Opaque):
        raise site.subject.error(
            "runs in CPython and has left items of several types in a list; return a new list",
        )
    return found


def _record(log: Log, turn: int, entry: _Entry) -> None:
    log.room -= _ENTRY_BYTES
    if entry[1] is not None:
        log.room -= sum(each.nbytes for each in entry[2] if type(each) is np.ndarray)
    if log.room >= 0:
        log.entries[turn] = entry
    else:
        log.entries.clear()
