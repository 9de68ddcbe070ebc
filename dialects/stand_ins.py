"""Float types that take the place of type variables, where xDSL's constraints want a float.

No program compiles these types, so each can be told from those that a user wrote.
"""

from xdsl.dialects import builtin
from xdsl.ir import Attribute

from . import fn
from .types import map_type

STAND_INS = (
    builtin.Float8E5M2FNUZType(),
    builtin.Float8E4M3FNUZType(),
    builtin.Float8E4M3B11FNUZType(),
    builtin.Float8E3M4Type(),
    builtin.Float6E2M3FNType(),
    builtin.Float6E3M2FNType(),
)


class StandIns:
    """Gives each variable that it meets the next stand-in."""

    def __init__(self) -> None:
        self._floats: dict[Attribute, Attribute] = {}

    def with_floats(self, type: Attribute) -> Attribute:
        return map_type(type, self._float_for)

    def with_variables(self, type: Attribute) -> Attribute:
        variables = {each: variable for variable, each in self._floats.items()}
        return map_type(type, lambda part: variables.get(part, part))

    def respelt(self, message: str) -> str:
        for variable, each in self._floats.items():
            message = message.replace(str(each), str(variable))
        return message

    def _float_for(self, type: Attribute) -> Attribute:
        if not isinstance(type, fn.VarType):
            return type
        return self._floats.setdefault(type, STAND_INS[len(self._floats) % len(STAND_INS)])
