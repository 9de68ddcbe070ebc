"""Makes the call backs of one call from Python, and replays those that are asked for again.

Compiled code counts its call backs in its own memory, and passes the count as the *turn*. Whatever
runs a piece of code again, such as a checkpoint, a Jacobian or a second attempt at the whole call,
restores that memory first. So a turn that has been taken already is a replay.
"""

import math
import sys
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from ...diagnostics import CompileError
from ...frontend.callbacks import SAMPLE, Observations, Outcome
from ...frontend.markers import NEW_OUTCOME
from ...frontend.results import fits_word, type_of_item
from ...frontend.types import DTYPES, Array, List, Opaque, Tuple, Type, reachable
from ..converter.marshallers import Notes
from .changes import before_call, changed_operands
from .pieces import Piece, code_points, pieces_of
from .sites import Site, Sites

_Result = TypeVar("_Result")

_MOST_OUTCOMES = 8
"""Past these, a site's tuples and lists stay in CPython, so that their types are few."""

_ENTRY_BYTES = 160
_MOST_LOGGED_BYTES = 1 << 26
"""A log that only a second attempt would need is dropped at this size."""

_Entry = tuple[Hashable, Outcome | None, Any]
"""A site's position, and its outcome with its values; or None with a plain result."""

_Answer = tuple[int, int, float, float]
"""The outcome's number, the first piece, and zero."""

_NOT_PLAIN = 0, "?", None
_VARIOUS = int, np.ndarray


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

    def samples(self) -> Observations:
        """The first object of each class that the call backs at each position have given."""
        found: dict[tuple[Hashable, type], object] = {}
        for position, outcome, value in self.entries.values():
            result = value if outcome is None else value[0]
            if id(result) in self.alive:
                found.setdefault((position, type(result)), result)
        return frozenset(
            ((SAMPLE, position), Outcome(Opaque(cls, each)))
            for (position, cls), each in found.items()
        )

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


def call(number: int, turn: int, box: object, dependence: float) -> _Answer:
    """Make or replay a call back. A turn below 0 is not logged."""
    session = _running.session
    site, log = session.sites[number], session.log
    if turn not in log.entries:
        notes: Notes = {}
        operands = site.build_operands(box, [notes])
        for note in notes.values() if notes else ():
            note.finish(write_back=False)
        entry = _make_on_manager(site, operands, log) if site.manages else _make(site, operands)
        if turn >= 0:
            _record(log, turn, entry)
    elif (entry := log.entries[turn])[0] != site.key[0]:
        raise CompileError(site.caller.position, _DIVERGED)
    _, outcome, value = entry
    if outcome is not None:
        return _answer(session, site, outcome, value)

    # What follows is `_answer` for the commonest results, in a fifth of the time.
    at, kind, expected = site.plain_outcomes.get(type(value), _NOT_PLAIN)
    if kind == "f":
        return at, 0, value, 0.0
    if kind in ("i", "b", ""):
        return at, int(value or 0), 0.0, 0.0
    if kind == "O":
        log.alive[id(value)] = value
        return at, id(value), 0.0, 0.0
    if kind == "U" or (kind == "a" and value.dtype == expected.dtype):
        session.pieces = iter([code_points(value) if kind == "U" else value])
        return at, len(value), 0.0, 0.0
    is_array = type(value) is np.ndarray  # It was new when it was logged.
    found = Array(value.dtype, 1) if is_array else type_of_item([value], 0)
    return _answer(session, site, Outcome(found), [value])


def _answer(session: Session, site: Site, outcome: Outcome, values: list[Any]) -> _Answer:
    if (at := site.numbers.get(outcome)) is None:
        if session.are_certain:
            raise site.subject.error(f"gave a {outcome.result}")
        raise NewOutcome(site, outcome)
    outcome = site.outcomes[at]
    types = Tuple((outcome.result, *(type for _, type in outcome.written)))
    session.pieces = pieces_of(values, types, session.log.alive)
    first = next(session.pieces, (0, 0.0))
    if type(first) is not tuple:  # The elements of a 0-d array.
        first, session.pieces = (0, 0.0), chain([first], session.pieces)
    return at, first[0], first[1], 0.0


def next_piece(_: float) -> tuple[int, float]:
    return next(_running.session.pieces)


def fill(out: np.ndarray, _: float) -> None:
    elements = next(_running.session.pieces)
    if type(elements) is not memoryview:
        out[...] = elements
    elif elements:
        out.data[:] = elements


_DIVERGED = (
    "this line was reached on a second run of the function, but not on the first; "
    "a call into CPython has changed one of its arguments or globals"
)


def _make(site: Site, operands: tuple[Any, ...]) -> _Entry:
    watched = site.watched
    before = watched and before_call(watched, operands)
    try:
        values, raised = [site.invoke(*operands)], None
    except site.catches as error:
        if not isinstance(error, Exception):
            raise
        values, raised = [error], Outcome(Opaque(type(error)), is_raised=True)
    if site.is_discarded and not raised:
        values = [None]
    written = changed_operands(site, operands, before) if before else ()
    cls = None if written or raised else type(values[0])
    if cls in site.plain_outcomes and (cls not in _VARIOUS or _is_plain(values)):
        return site.key[0], None, values[0]
    return site.key[0], _outcome(site, values, raised, operands, written), values


def _is_plain(values: list[Any]) -> bool:
    """Whether an int fits a word, or an array is a new vector."""
    if type(values[0]) is int:
        return fits_word(values[0])
    is_new = sys.getrefcount(values[0]) == 2 and values[0].base is None
    return is_new and values[0].ndim == 1 and values[0].dtype in DTYPES


def _outcome(
    site: Site,
    values: list[Any],
    raised: Outcome | None,
    operands: tuple[Any, ...],
    written: Sequence[int],
) -> Outcome:
    """It adds to `values` the contents of the operands that were written."""
    outcome = raised or Outcome(_result_type(site, values))
    values += [operands[at].copy() for at in written]
    contents = [_contents_type(site, values, k) for k in range(1, len(values))]
    return outcome._replace(written=(*zip(written, contents, strict=True),)) if written else outcome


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
    elif type(entry[2]) is np.ndarray:
        log.room -= entry[2].nbytes
    if log.room >= 0:
        log.entries[turn] = entry
    else:
        log.entries.clear()
