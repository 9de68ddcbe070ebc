"""Lets a statement that does not compile stand, on the guess that it is never reached.

Libraries have many branches for inputs that one program never gives them. If such a statement is
reached after all, the call is compiled again, and then its function runs in CPython or is refused.
"""

from typing import NoReturn

from ...diagnostics import CompileError, Position
from ...dialects.core import literal_message
from ..markers import FINAL, REACHED, guess_at
from .builder import Builder, constant


def may_guess_unreached(b: Builder, position: Position, error: CompileError) -> bool:
    """An error that has once been reached is not put off again by the statements around it."""
    program = b.program
    if guess_at(str(position)) in program.disproved:
        vars(error)["is_reached"] = True
    is_eager = program.is_strict or program.skipped or {REACHED, FINAL} & program.disproved
    return not (is_eager or hasattr(error, "is_reached"))


def stand_in_for(b: Builder, position: Position) -> NoReturn:
    b.program.guessed.add(REACHED)
    b.require(constant(False), REACHED, literal_message(guess_at(str(position))))
    b.unreachable()
