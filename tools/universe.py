"""What stock `xdsl-opt` gets from Tanoak, through the `xdsl.universe` entry point.

One clash of names would break `xdsl-opt` for the whole environment, so each pass is also
prefixed there: `lower-match` is `tanoak-lower-match`.
"""

from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module

from xdsl.ir import Dialect
from xdsl.passes import ModulePass
from xdsl.universe import Universe

from ..passes.pipeline import NAMES, pass_class

PREFIX = "tanoak-"


def _dialect(name: str) -> Dialect:
    return getattr(import_module(f"..dialects.{name}", __package__), name.title())


@cache
def _prefixed_pass(name: str) -> type[ModulePass]:
    base = pass_class(name)
    namespace = {"name": PREFIX + name, "__doc__": base.__doc__, "__module__": base.__module__}
    return dataclass(frozen=True)(type(base.__name__, (base,), namespace))


UNIVERSE = Universe(
    all_dialects={name: partial(_dialect, name) for name in ("ad", "adt", "agg", "core", "fn")},
    all_passes={PREFIX + name: partial(_prefixed_pass, name) for name in NAMES},
)
