"""How a variable that the program assigns is shared between closures, or with Python."""

from collections.abc import Hashable
from operator import delitem, setitem
from types import CellType, CodeType, ModuleType
from typing import Any

from .references import MISSING, Reference


class Cell:
    """The class of the records that hold shared variables."""


def variable_key(code: CodeType, name: str) -> Hashable:
    """A key that is equal for all the closures which could share a variable of this name."""
    return code.co_filename, code.co_qualname.partition(".<")[0], name


def home_of(reference: Reference) -> Reference:
    """The same variable, as the namespace or the class that holds it names it."""
    owner, name = reference.owner, reference.name
    if isinstance(owner, ModuleType):
        return Reference(vars(owner), name)
    bases = owner.__mro__ if isinstance(owner, type) else ()
    return next((Reference(base, name) for base in bases if name in vars(base)), reference)


class Holder:
    """An object through whose `contents` a variable is read, assigned and deleted."""

    def __init__(self, reference: Reference) -> None:
        self._owner: Any = reference.owner
        self._name = reference.name

    @property
    def variable(self) -> object:
        """What to pass for it. A cell stands for itself, since closures may bring it in too."""
        return self._owner if isinstance(self._owner, CellType) else self

    @property
    def contents(self) -> object:
        if (value := Reference(self._owner, self._name).read()) is MISSING:
            raise AttributeError(self._name)
        return value

    @contents.setter
    def contents(self, value: object) -> None:
        (setitem if isinstance(self._owner, dict) else setattr)(self._owner, self._name, value)

    @contents.deleter
    def contents(self) -> None:
        (delitem if isinstance(self._owner, dict) else delattr)(self._owner, self._name)
