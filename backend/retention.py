"""The policy for how long the memory of a large call is kept for reuse.

Fresh pages cost a fault each, so a loop of large calls must reuse them. But one large call must not
leave the process large. So memory is kept only while recent calls have needed it.
"""

from math import inf

ALWAYS_KEPT = 8 << 20
IDLE_SECONDS = 1.0

_KEPT_AFTER_ONE_CALL = 128 << 20
_REPEAT_SECONDS = 60.0
_LEAST_PATIENCE, _MOST_PATIENCE = 16, 4096


class Retention:
    """The recent history of a state that holds over `ALWAYS_KEPT` bytes."""

    def __init__(self) -> None:
        self._needed_at = -inf
        self._small_calls = 0
        """The calls since then, each of which needed under a quarter of what is held."""
        self._patience = _LEAST_PATIENCE
        """How many of those may pass. It grows whenever memory was returned too soon."""

    def keeps(self, held: int, needed: int, now: float) -> bool:
        """Record a call that has just ended, and tell whether to keep what is `held`."""
        if 4 * needed < held:
            self._small_calls += 1
            return self._small_calls <= self._patience
        is_repeat = now - self._needed_at < _REPEAT_SECONDS
        if not is_repeat:
            self._patience = _LEAST_PATIENCE
        elif self._small_calls > self._patience:
            self._patience = min(4 * self._patience, _MOST_PATIENCE)
        self._needed_at, self._small_calls = now, 0
        return is_repeat or held <= _KEPT_AFTER_ONE_CALL

    def has_expired(self, now: float) -> bool:
        return now - self._needed_at >= IDLE_SECONDS
