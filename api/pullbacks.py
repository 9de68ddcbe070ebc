"""The function for cotangents that `pullback` returns.

Note [Pausing between the sweeps]. The compiled code is one reverse-mode request for
`gate(f(*args), anchor)`. The gate has a rule, so the reverse sweep begins by calling that rule with
the value. There `core.pause` shows the value to Python and waits for the seed, which the rule gives
as the value's cotangent. The *anchor* is differentiated too, so that the rule is called even if the
value is constant. It is an array, as a rule on floats alone would change the kind of a zero seed.

The paused call owns its stack, heap and tape, and works on copies of its arguments. The reverse
sweep uses the tape up, so a further seed needs another forward sweep, on a snapshot.
"""

from typing import Any, Protocol

import numpy as np

from ..boundary.callbacks.session import Log
from ..boundary.converter.caller import Misfit, Paused
from ..boundary.trees.graphs import flattened
from ..diagnostics import UsageError
from ..diagnostics.nans import FINDS_NANS
from .dispatch import PythonFunction
from .specialisation import Request, Retry, Specialisation
from .trees import move, tree_map, zero


class Sweeps(Protocol):
    """The compiled code of one `pullback`, with what it needs to repeat the forward sweep."""

    def again(self) -> Paused:
        """Run the forward sweep on the snapshot, with no side effects."""
        ...

    def resume(self, paused: Paused, seed: Any) -> tuple[Any, ...]:
        """A cotangent per argument. A seed of other types is a `Misfit`, and changes nothing."""
        ...

    def revise(self, error: Exception) -> bool:
        """Compile again if `error` disproves a guess, and tell whether it did."""
        ...


class Pullback:
    """Takes a seed, which is shaped like the value, and gives a cotangent per argument."""

    def __init__(self, sweeps: Sweeps, paused: Paused) -> None:
        self._sweeps, self._waiting = sweeps, [paused]
        self.log: Log | None = paused.log

    def __call__(self, seed: Any) -> tuple[Any, ...]:
        while True:
            try:
                return self._pull_back(seed)
            except Misfit as misfit:
                raise UsageError(str(misfit)) from None
            except Exception as error:
                if not self._sweeps.revise(error):
                    raise

    def _pull_back(self, seed: Any) -> tuple[Any, ...]:
        try:
            paused = self._waiting.pop()
        except IndexError:
            paused = self._sweeps.again()
        try:
            return self._sweeps.resume(paused, seed)
        finally:
            if paused.is_waiting:
                self._waiting.append(paused)
            del paused  # A traceback that holds this frame must not hold the tape.

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a pullback holds a tape, and cannot be pickled or copied")


def conformed(value: Any, seed: Any) -> Any:
    """`seed` in the classes and dtypes of the tangent of `value`, with zeros for None."""
    both = flattened(value, seed)
    floats = both.rebuild(leaf for leaf, _ in both.leaves)  # An int may stand for a float.
    return tree_map(_by_rows, move(zero(floats), seed, 1.0))


def _by_rows(leaf: Any) -> Any:
    return np.asarray(leaf, order="C") if isinstance(leaf, np.ndarray) else leaf


class PausingFunction(PythonFunction[..., Paused]):
    """A Python function that takes a tuple of arguments, and pauses between its sweeps."""

    def pull_back(self, args: tuple[Any, ...], may_change: bool) -> tuple[Any, Pullback]:
        """`may_change` says that the arguments may do so before the last seed is given."""
        # A compilation keeps this frame until the next collection, so it must not hold the tape.
        return self._with_pullback(self(args), may_change)

    def _with_pullback(self, paused: Paused, may_change: bool) -> tuple[Any, Pullback]:
        kept = paused.caller.copied(paused.arguments) if may_change else paused.arguments
        return paused.value, Pullback(_PythonSweeps(self, paused, kept), paused)

    def owner_of(self, paused: Paused) -> Specialisation:
        rows = [*self._table.values()]
        return next(each for row in rows for each in row if each.caller is paused.caller)

    def revised(self, values: tuple[Any, ...], retry: Retry) -> Specialisation:
        """Code for a call, which knows what that has shown after its pause."""
        key = (*map(type, values), retry.disproved & {FINDS_NANS})
        request = Request(values, (), *self._modes, retry.disproved, retry.observed)
        while (fresh := self._extend(key, request, self._table.get(key, ()))) is None:
            pass
        return fresh


class _PythonSweeps:
    """The sweeps of a Python function. The snapshot has its captures and globals too."""

    def __init__(self, function: PausingFunction, paused: Paused, values: tuple[Any, ...]) -> None:
        self._function, self._snapshot, self._log = function, values, paused.log
        self._code = function.owner_of(paused)

    def again(self) -> Paused:
        return self._code.run(self._code.caller.call_on_copy, self._snapshot, self._log)

    def resume(self, paused: Paused, seed: Any) -> tuple[Any, ...]:
        try:
            return self._code.run(paused.resume, seed, self._log)
        except Misfit:
            return self._code.run(paused.resume, conformed(paused.value, seed), self._log)

    def revise(self, error: Exception) -> bool:
        if isinstance(error, Retry):
            self._code = self._function.revised(self._snapshot[:2], error)
            self._log = self._log or Log()
        return isinstance(error, Retry)
