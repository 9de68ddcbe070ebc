"""The exceptions that an interpreted op may raise."""

from collections.abc import Iterable
from typing import Any

import numpy as np


class Trap(Exception):
    """A fault of the running program. The machine adds the op's location."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Raised(BaseException):
    """Carries what an external Python function raised past the machine, to its caller."""


class Violation(Exception):
    """The IR breaks a rule that its producer must keep."""


def format_message(message: str, numbers: Iterable[Any]) -> str:
    """The message of a `core.check`, with its values filled in."""
    return message.format(*(float(x) if isinstance(x, np.floating) else int(x) for x in numbers))
