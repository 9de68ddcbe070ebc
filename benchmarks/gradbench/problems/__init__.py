"""GradBench's problems. Each module's `FUNCTIONS` holds a `Function` per name in the protocol."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


def listed(result: Any) -> Any:
    return np.asarray(result).tolist()


class Function(NamedTuple):
    compiled: Callable[..., Any]
    """The only part that is timed."""
    read: Callable[[Any], tuple[Any, ...]]
    """From a message's input to the arguments."""
    write: Callable[[Any], Any] = listed
    """From the result to a response's output."""
