"""The front end's entry point."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from .references import Guard, Input
from .representation import Representation
from .types import Type


@dataclass(frozen=True)
class Translation:
    """A module whose public function `entry` has one result.

    It takes the positional arguments, the keyword arguments, the callable itself (for what it
    captured) and then the inputs.
    """

    module: ModuleOp
    entry: str
    parameters: tuple[Type, ...]
    """Those of the arguments. One may be wider than its value, if the program stores more in it."""
    callee: Type
    inputs: tuple[Input, ...]
    result: Type
    guards: tuple[Guard, ...]
    representation: Representation


def translate(
    function: object,
    arguments: Sequence[object],
    keywords: Mapping[str, object] | None = None,
    *,
    stretch: bool = False,
) -> Translation:
    """Translate the call `function(*arguments, **keywords)` for all values of the same types.

    Unless `stretch` is set, the code may assume that no array axis turns out at run time to have
    size 1 and need broadcasting. If one does, it raises a fault of kind `STRETCH`, having written
    to no array from outside, and the call can be repeated with a translation that has `stretch`.
    """
    raise NotImplementedError
