"""The dialects, passes and targets that a command can name: ours, other packages' and files'."""

import re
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
from xdsl.utils.arg_spec import ArgSpec, parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError
from xdsl.utils.target import Target

from ..diagnostics import TanoakError, UsageError, did_you_mean
from ..dialects.plugins import register_dialect
from ..dialects.text import reading_context
from ..passes.pipeline import all_passes
from .console import describe_failure

_Named = TypeVar("_Named", ModulePass, Target)

Factories = dict[str, Callable[[], type[_Named]]]

_SPACE_AROUND_COMMA = re.compile(r'("[^"]*")|\s*,\s*')
"""Strings are matched too, so that they can be left alone."""


class Registry:
    """Passes and targets by name. A loaded file wins over Tanoak, and Tanoak over others."""

    def __init__(self, files: Iterable[str] = ()) -> None:
        self._defined = [each for file in files for each in _run_file(file)]
        for each in self._defined:
            if isinstance(each, Dialect):
                register_dialect(each)

    @cached_property
    def _installed(self) -> Universe:
        try:
            return Universe.get_multiverse()
        except Exception as error:
            raise UsageError(f"cannot load an installed xDSL plugin: {error}") from None

    def context(self, allow_unregistered: bool = False) -> Context:
        context = reading_context()
        context.allow_unregistered = allow_unregistered
        return context

    def own_passes(self) -> Factories[ModulePass]:
        return all_passes() | self._subclasses(ModulePass)

    def passes(self) -> Factories[ModulePass]:
        return self._installed.all_passes | self.own_passes()

    def targets(self, own: Factories[Target]) -> Factories[Target]:
        return self._installed.all_targets | own | self._subclasses(Target)

    def _subclasses(self, base: type[_Named]) -> Factories[_Named]:
        return {
            each.name: lambda each=each: each
            for each in self._defined
            if isinstance(each, type) and issubclass(each, base) and not isabstract(each)
            if hasattr(each, "name")
        }


def instantiate(kind: str, specification: str, known: Factories[_Named]) -> list[_Named]:
    """The passes or targets of `a,b{option=value}`."""
    try:
        specs = list(parse_pipeline(_SPACE_AROUND_COMMA.sub(_tighten, specification.strip())))
        for name in (spec.name for spec in specs if spec.name not in known):
            raise UsageError(f"there is no {kind} '{name}'{did_you_mean(name, known)}")
        return [_from_spec(known[spec.name](), spec) for spec in specs]
    except UsageError:
        raise
    except (ArgSpecParseError, ValueError) as error:
        raise UsageError(str(error).rstrip()) from None


def _tighten(match: re.Match[str]) -> str:
    return match[1] or ","


def _from_spec(kind: type[_Named], spec: ArgSpec) -> _Named:
    """As in MLIR, a switch needs no value: `{fast-math}` means `{fast-math=true}`."""
    given = spec.normalize_parameter_names().parameters
    switches = {
        key: (True,) for key in given if not given[key] and getattr(kind, key, None) is False
    }
    return kind.from_spec(ArgSpec(spec.name, given | switches))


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
