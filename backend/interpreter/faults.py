"""What the meaning of an op may raise."""


class Trap(Exception):
    """A fault of the running program. The machine adds the op's location."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Violation(Exception):
    """The IR breaks a rule that its producer must keep."""
