"""Makes the call backs of one call from Python, and replays those that are asked for again.

Compiled code counts its call backs in its own memory, and passes the count as the *turn*. Whatever
runs a piece of code again, such as a checkpoint, a Jacobian or a second attempt at the whole call,
restores that memory first. So a turn that has been taken already is a replay.
"""

import math
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextvars import ContextVar
from functools import cache
from itertools import chain
from typing import Any, TypeVar

from numpy import ndarray  # Its module has a `__getattr__`, which makes `np.ndarray` slow.

from ...diagnostics import CompileError
from ...frontend.callbacks import SAMPLE, Observations, Outcome
from ...frontend.markers import NEW_OUTCOME
from ...frontend.results import fits_word, type_of_item
from ...frontend.types import DTYPES, Array, List, Opaque, Tuple, Type, reachable
from ..converter.linking import converter
from ..converter.marshallers import Notes
from .changes import before_call, changed_arrays, changed_operands
from .pieces import Piece, pieces_of
from .sites import Ready, Site, Sites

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
        self.harmful: set[Hashable] | None = None
        """The positions of the call backs of earlier attempts that may have had effects."""

    def unwind(self, error: BaseException) -> None:
        """Leave them, since the call ends with an error that compiled code did not see."""
        while self.entered:
            self.entered.pop().__exit__(type(error), error, error.__traceback__)

    def note_effects(self, sites: Sites) -> None:
        """Called when an attempt with these sites is given up."""
        harmful = {site.key[0] for site in sites.by_number if not site.is_harmless}
        self.harmful = harmful.union(self.harmful or ())

    def forget_from(self, turn: int) -> bool:
        """Drop the entries from this turn on, unless one of them has had an effect."""
        later = [each for each in self.entries if each >= turn]
        harmful = self.harmful
        if harmful is None or any(self.entries[each][0] in harmful for each in later):
            return False
        for each in later:
            del self.entries[each]
        return True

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


@cache
def _copier() -> Callable[[ndarray, object], bool]:
    return converter().copy_elements.bound_to(None)


class Session:
    def __init__(self, sites: Sites, log: Log) -> None:
        self.sites, self.are_certain, self.log = sites.by_number, sites.are_certain, log
        if sites.are_replayed:
            log.room = math.inf
        self.copy_elements = _copier()
        self.pieces: Iterator[Piece] = iter(())
        """What compiled code has yet to read of the latest result."""

    def run(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        outer = _running.set(self)
        try:
            return function(*arguments)
        finally:
            _running.reset(outer)


_running: ContextVar[Session] = ContextVar("session")
"""Each thread has its own. It is quicker to read than a `threading.local`."""


def call(number: int, turn: int, box: object, dependence: float) -> _Answer:
    """Make or replay a call back. A turn below 0 is not logged."""
    session = _running.get()
    site, log = session.sites[number], session.log
    ready = site.ready
    if turn not in log.entries:
        notes: Notes = {}
        operands = ready.build_operands(box, [notes])
        if notes:
            for note in notes.values():
                note.finish(write_back=False)
        if ready.manages:
            entry = _make_on_manager(site, operands, log)
        else:
            entry = _make(site, ready, operands)
        if turn >= 0:
            _record(log, turn, entry)
    elif (entry := log.entries[turn])[0] != site.key[0]:
        # A function may be left to CPython only after an earlier attempt has run a part of it.
        if site.subject.cause and log.forget_from(turn):
            return call(number, turn, box, dependence)
        raise CompileError(site.caller.position, _DIVERGED)
    _, outcome, value = entry
    if outcome is not None:
        return _answer(session, site, outcome, value)

    # What follows is `_answer` for the commonest results, in a fifth of the time.
    at, kind, expected = ready.plain_outcomes.get(type(value), _NOT_PLAIN)
    if kind == "f":
        return at, 0, value, 0.0
    if kind in {"i", "b", ""}:
        return at, int(value or 0), 0.0, 0.0
    if kind == "O":
        log.alive[id(value)] = value
        return at, id(value), 0.0, 0.0
    if kind == "U" or (kind == "a" and (value.dtype is expected or value.dtype == expected)):
        session.pieces = iter((value,))
        return at, len(value), 0.0, 0.0
    is_array = type(value) is ndarray  # It was new when it was logged.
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
    return next(_running.get().pieces)


def fill(out: ndarray, _: float) -> None:
    session = _running.get()
    elements = next(session.pieces)
    if not session.copy_elements(out, elements):
        out[...] = [*map(ord, elements)] if isinstance(elements, str) else elements


_DIVERGED = (
    "this line was reached on a second run of the function, but not on the first; "
    "a call into CPython has changed one of its arguments or globals"
)


def _make(site: Site, ready: Ready, operands: tuple[Any, ...]) -> _Entry:
    bytes_of, watched = ready.bytes_of_arrays, ready.watched
    arrays = bytes_of and bytes_of(operands)
    before = watched and before_call(watched, operands)
    values: list[Any]
    try:
        values, raised = [ready.invoke(*operands)], None
    except site.catches as error:
        if not isinstance(error, Exception):
            raise
        values, raised = [error], Outcome(Opaque(type(error)), is_raised=True)
    if site.is_discarded and not raised:
        values = [None]
    written = changed_operands(site, operands, before) if before else ()
    if bytes_of and arrays and (now := bytes_of(operands)) != arrays:
        written = *changed_arrays(site, arrays, now), *written
    cls = None if written or raised else type(values[0])
    if cls in ready.plain_outcomes and (
        _is_new_vector(values) if cls is ndarray else cls is not int or fits_word(values[0])
    ):
        return site.key[0], None, values[0]
    return site.key[0], _outcome(site, values, raised, operands, written), values


def _is_new_vector(values: list[Any]) -> bool:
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
    _, outcome, _ = entry = _make(site, site.ready, operands)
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
    _, outcome, value = entry
    if outcome is not None:
        log.room -= _ENTRY_BYTES + sum([each.nbytes for each in value if type(each) is ndarray])
    else:
        log.room -= _ENTRY_BYTES + value.nbytes if type(value) is ndarray else _ENTRY_BYTES
    if log.room >= 0:
        log.entries[turn] = entry
    else:
        log.entries.clear()
