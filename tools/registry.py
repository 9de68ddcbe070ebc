"""The dialects, passes and targets that a command can name: ours, other packages' and files'."""

import runpy
from collections.abc import Callable, Iterable
from functools import cached_property
from inspect import isabstract
from pathlib import Path
from typing import TypeVar

from xdsl.context import Context
from xdsl.ir import Dialect
from xdsl.passes import ModulePass
from xdsl.universe import Universe
from xdsl.utils.target import Target

from ..diagnostics import TanoakError, UsageError
from ..dialects.text import new_context
from ..passes.pipeline import all_passes
from .console import describe_failure

_Entry = TypeVar("_Entry", ModulePass, Target)

Factories = dict[str, Callable[[], type[_Entry]]]


class Registry:
    """Where two have one name, a loaded file wins over Tanoak, and Tanoak over other packages."""

    def __init__(self, files: Iterable[str] = ()) -> None:
        self._defined = [each for file in files for each in _run_file(file)]

    @cached_property
    def _installed(self) -> Universe:
        try:
            return Universe.get_multiverse()
        except Exception as error:
            raise UsageError(f"cannot load an installed xDSL plugin: {error}") from None

    def context(self, allow_unregistered: bool = False) -> Context:
        context = new_context()
        context.allow_unregistered = allow_unregistered
        loaded = {d.name: lambda d=d: d for d in self._defined if isinstance(d, Dialect)}
        dialects = self._installed.all_dialects | loaded
        for name in dialects.keys() - set(context.registered_dialect_names):
            context.register_dialect(name, dialects[name])
        return context

    def own_passes(self) -> Factories[ModulePass]:
        return all_passes() | self._subclasses(ModulePass)

    def passes(self) -> Factories[ModulePass]:
        return self._installed.all_passes | self.own_passes()

    def targets(self, own: Factories[Target]) -> Factories[Target]:
        return self._installed.all_targets | own | self._subclasses(Target)

    def _subclasses(self, base: type[_Entry]) -> Factories[_Entry]:
        return {
            each.name: lambda each=each: each
            for each in self._defined
            if isinstance(each, type) and issubclass(each, base) and not isabstract(each)
            if hasattr(each, "name")
        }


def _run_file(file: str) -> Iterable[object]:
    """What a Python file defines or imports."""
    if not Path(file).is_file():
        raise UsageError(f"cannot load {file}: there is no such file")
    try:
        return runpy.run_path(file, run_name=f"tanoak_plugin_{Path(file).stem}").values()
    except TanoakError:
        raise
    except Exception as error:
        raise UsageError(f"cannot load {file}: {describe_failure(error)}") from None
