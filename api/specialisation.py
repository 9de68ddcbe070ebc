"""A specialisation: code compiled for some argument types, with the guards that it needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any, NamedTuple

from ..boundary.callbacks.session import Log, NewOutcome, Session
from ..boundary.callbacks.sites import Sites
from ..boundary.converter.caller import Caller, Misfit, Paused
from ..boundary.converter.linking import converter
from ..boundary.converter.restoring import Restores
from ..boundary.faults import finished
from ..boundary.guesses import disproved_by
from ..diagnostics import RunError
from ..frontend.callbacks import Observations
from ..frontend.references import MISSING, Guard, Reference
from ..frontend.types import Static


class Request(NamedTuple):
    """A call for which code is wanted."""

    values: tuple[Any, ...]
    """The positional arguments, the keyword arguments and the callable."""
    keywords: tuple[str, ...]
    restores: Restores
    fastmath: bool
    is_strict: bool = False
    disproved: frozenset[str] = frozenset()
    """The guesses that earlier calls have shown to be wrong."""
    observed: Observations = frozenset()
    """The outcomes of call backs that earlier calls have shown."""

    def restores_with(self, sites: Sites | None) -> Restores:
        may_start_again = sites is not None and not sites.are_certain
        return self.restores or (Restores.ON_RETRY if may_start_again else Restores.NOTHING)


@dataclass
class Retry(Exception):
    """The call has left no trace but its `log`, and needs code that knows what it has shown."""

    disproved: frozenset[str] = frozenset()
    observed: Observations = frozenset()
    log: Log | None = None


class Specialisation:
    """Compiled code, which is valid while its `guards` hold.

    `inputs` are globals that are passed after the arguments, and must keep their `classes`.
    `exceptions` has the user's own exception classes, by the kinds of fault that stand for them.
    """

    def __init__(
        self,
        caller: Caller,
        guards: Sequence[Guard],
        inputs: Sequence[Reference],
        classes: tuple[type, ...],
        exceptions: Mapping[str, type[Exception]],
        disproved: frozenset[str],
        observed: Observations,
        sites: Sites | None,
    ) -> None:
        self.caller, self.guards, self.inputs, self.classes = caller, guards, inputs, classes
        self.exceptions, self.disproved = exceptions, disproved
        self.observed, self.sites = observed, sites
        pairs = [each for guard in guards for each in (_reader(guard.reference), guard.value)]
        self._guards_hold = converter().give_expected.bound_to((*pairs,))
        self._inputs = [_reader(reference) for reference in inputs]

    def call(self, values: tuple[Any, ...], log: Log | None = None) -> Any:
        """Raises `Misfit`, before it does anything, if this code is not right for the call.

        `log` has the call backs of an earlier attempt. If one more is needed, it raises `Retry`.
        """
        if not self._guards_hold():
            self._compare_guards()
        if self._inputs:
            inputs = (*map(call, self._inputs),)
            if (*map(type, inputs),) != self.classes:
                raise Misfit("a global has changed its class")
            values += inputs
        if self.sites is None:
            try:  # This is `run`, without the cost of its frame.
                return self.caller.call(values)
            except BaseException as error:
                self._end_with(error, log)
                raise
        result = self.run(self.caller.call, values, log := log or Log())
        if type(result) is Paused:
            result.log = log
        return result

    def run(self, entry: Callable[[Any], Any], argument: Any, log: Log | None) -> Any:
        """Call an entry to this code, with CPython ready for its call backs."""
        try:
            if self.sites is None or log is None:
                return entry(argument)
            return Session(self.sites, log).run(entry, argument)
        except BaseException as error:
            self._end_with(error, log)
            raise

    def _end_with(self, error: BaseException, log: Log | None) -> None:
        """Raise what the caller should see in place of `error`, if that is another error."""
        translated = self._translated(error, log) if isinstance(error, Exception) else error
        if log and self.sites and isinstance(translated, Retry):
            log.note_effects(self.sites)
        if log and not isinstance(translated, Retry | Misfit):
            log.unwind(translated)
        if translated is not error:
            raise translated from None

    def _translated(self, error: Exception, log: Log | None) -> Exception:
        if isinstance(error, NewOutcome):
            samples = log.samples() if log else frozenset()
            return Retry(self.disproved, self.observed | samples | {error.observation}, log)
        if not (disproved := disproved_by(error)) <= self.disproved:
            return Retry(self.disproved | disproved, self.observed, log)
        return finished(error, self.exceptions) if isinstance(error, RunError) else error

    def _compare_guards(self) -> None:
        for reference, value in self.guards:
            if Static(reference.read()) != Static(value):
                raise Misfit(f"'{reference.name}' changed while the function was being compiled")


def _reader(reference: Reference) -> Callable[[], object]:
    """`reference.read`, or a built-in that does the same in a fifth of the time."""
    if isinstance(reference.owner, dict):
        return partial(reference.owner.get, reference.name, MISSING)
    if hasattr(reference.owner, "__dict__"):
        return partial(getattr, reference.owner, reference.name, MISSING)
    return reference.read
