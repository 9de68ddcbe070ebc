"""Lets a stand-in name the class of SciPy's that it stands for, without importing it."""

from dataclasses import dataclass
from importlib import import_module


@dataclass(frozen=True)
class SciPyClass:
    """As a class attribute, it reads as the class itself."""

    module: str
    name: str

    def __get__(self, instance: object, owner: type) -> type:
        return getattr(import_module(f"scipy.{self.module}"), self.name)
