"""What `grad`, `value_and_grad`, `jacobian` and `hessian` take and return.

Python functions (`library/derivatives`) and loaded ones (`api/loading.py`) both follow this module.
Each supplies only the sweeps.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, NamedTuple

from ..diagnostics import UsageError

MOVES_INTEGER = "an integer has no derivative, so its tangent must be None or 0; make it a float"


class Sweep(Enum):
    """A part of a sparse Jacobian that is compiled on its own.

    The first two give the labels of `ad.trace` for the rows, its joins, the number of columns, and
    whether a rule calls for reverse mode. The others give some entries. After the function, they
    hold the colours, the first to sweep, their number, and where in the product each entry lies.
    """

    HASHES = "hashes"
    JOINS = "joins"
    FORWARD = "forward"
    REVERSE = "reverse"
    ONE_BY_ONE = "one by one"
    """Forward, with no batch. It holds the number of rows in place of the first colour."""


@dataclass(frozen=True)
class Transform:
    """A function from functions to functions, such as `grad` or `checkpoint`, with its options."""

    kind: str
    wrt: int | str | tuple[int | str, ...] = 0
    has_aux: bool = False
    mode: str = "auto"
    flat: bool = False
    """Whether a Jacobian is one matrix, with rows and columns in the order of `ravel`."""
    strict: bool = False
    """Whether to refuse what would run in CPython."""
    sparse: bool = False
    """Whether a flat Jacobian is a sparse array, which Python puts together from some sweeps."""
    sweep: Sweep | None = None

    @classmethod
    def checked(
        cls,
        kind: str,
        wrt: Any = 0,
        has_aux: Any = False,
        mode: Any = "auto",
        flat: Any = False,
        strict: Any = False,
        sparse: Any = False,
    ) -> "Transform":
        """The transform with the options that a user wrote. Wrong ones are a `UsageError`."""
        is_several = isinstance(wrt, list | tuple | range)
        entries = tuple(wrt) if is_several else (wrt,)
        if not entries or not all(type(entry) in (int, str) for entry in entries):
            wanted = "a position, a name, a path or a tuple of them"
            raise UsageError(f"wrt must be {wanted}, found {wrt!r}")
        if mode not in ("auto", "reverse", "forward"):
            raise UsageError(f"mode must be 'reverse', 'forward' or 'auto', found {mode!r}")
        return cls(
            kind,
            entries if is_several else entries[0],
            bool(has_aux),
            mode,
            bool(flat or sparse),
            bool(strict),
            bool(sparse),
        )

    def __str__(self) -> str:
        return self.kind

    @property
    def is_derivative(self) -> bool:
        return self.kind in ("grad", "value_and_grad", "jacobian", "hessian")

    @property
    def entries(self) -> tuple[int | str, ...]:
        return self.wrt if isinstance(self.wrt, tuple) else (self.wrt,)

    @property
    def stages(self) -> tuple["Transform", ...]:
        """The first-order transforms that make this one, the innermost first."""
        if self.kind == "hessian":
            gradient = replace(self, kind="grad", flat=False, sparse=False, sweep=None)
            return gradient, replace(self, kind="jacobian", mode="forward")
        return (self,)

    def arrange(
        self,
        value: Any,
        derivatives: Sequence[Any],
        aux: Any,
        pack: Callable[[Sequence[Any]], Any] = tuple,
        unpack: Callable[[Any], Iterable[Any]] = iter,
    ) -> Any:
        """What the transformed function returns, given the last stage's derivative by each entry.

        `pack` and `unpack` make and open a tuple, in Python or in the code that is being emitted.
        """
        if self.flat or not isinstance(self.wrt, tuple):
            (derivative,) = derivatives
        elif self.kind == "hessian":  # Each derivative is a column of blocks.
            derivative = pack([*map(pack, zip(*map(unpack, derivatives), strict=True))])
        else:
            derivative = pack(derivatives)
        if self.kind == "value_and_grad":
            return pack([pack([value, aux]) if self.has_aux else value, derivative])
        return pack([derivative, aux]) if self.has_aux else derivative


class Wrapped(NamedTuple):
    """What the `__tanoak__` attribute of a wrapper such as `grad(f)` holds."""

    transform: Transform
    function: Any
    rules: tuple[Any, ...] = ()
    """For a `rule`, its `jvp` and its `vjp`. One may be None. For a `Sweep`, what it holds."""
    fastmath: bool = False
