"""A specialisation: code compiled for some argument types, with the guards that it needs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import call, is_
from typing import Any, NamedTuple

from ..boundary.converter.caller import Caller, Misfit
from ..boundary.converter.restoring import Restores
from ..boundary.faults import finished
from ..frontend.references import MISSING, Guard, Reference
from ..frontend.types import Static


class Request(NamedTuple):
    """A call for which code is wanted."""

    values: tuple[Any, ...]
    """The positional arguments, the keyword arguments and the callable."""
    keywords: tuple[str, ...]
    restores: Restores
    fastmath: bool
    disproved: frozenset[str] = frozenset()
    """The guesses that earlier calls have shown to be wrong."""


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
    ) -> None:
        self.caller, self.guards, self.inputs, self.classes = caller, guards, inputs, classes
        self.exceptions, self.disproved = exceptions, disproved
        self._guarded = [_reader(guard.reference) for guard in guards]
        self._expected = [guard.value for guard in guards]
        self._inputs = [_reader(reference) for reference in inputs]

    def call(self, values: tuple[Any, ...]) -> Any:
        """Raises `Misfit`, before it does anything, if this code is not right for the call."""
        if not all(map(is_, map(call, self._guarded), self._expected)):
            self._compare_guards()
        if self._inputs:
            inputs = (*map(call, self._inputs),)
            if (*map(type, inputs),) != self.classes:
                raise Misfit("a global has changed its class")
            values += inputs
        try:
            return self.caller.call(values)
        except Exception as fault:
            if not hasattr(fault, "kind"):
                raise
            raise finished(fault, self.exceptions) from None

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
