"""What stock `xdsl-opt` gets from Tanoak, through the `xdsl.universe` entry point.

One clash of names would break `xdsl-opt` for the whole environment, so each pass is also
prefixed there: `lower-match` is `tanoak-lower-match`.
"""

from dataclasses import dataclass, fields
from functools import cache, partial
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect
from xdsl.passes import ModulePass
from xdsl.universe import Universe

from ..passes.pipeline import NAMES, pass_class, run_passes

PREFIX = "tanoak-"


def _dialect(name: str) -> Dialect:
    return getattr(import_module(f"..dialects.{name}", __package__), name.title())


@cache
def _prefixed_pass(name: str) -> type[ModulePass]:
    """A pass with the same options, which has Tanoak's pass manager run it."""
    base = pass_class(name)

    def apply(self: ModulePass, ctx: Context, op: ModuleOp) -> None:
        run_passes(op, [base(**vars(self))], ctx)

    members = {"name": PREFIX + name, "apply": apply, "__doc__": base.__doc__}
    options = {each.name: each for each in fields(base)}
    members |= {key: each.default for key, each in options.items()}
    members["__annotations__"] = {key: each.type for key, each in options.items()}
    return dataclass(frozen=True)(type(base.__name__, (ModulePass,), members))


UNIVERSE = Universe(
    all_dialects={name: partial(_dialect, name) for name in ("ad", "adt", "agg", "core", "fn")},
    all_passes={PREFIX + name: partial(_prefixed_pass, name) for name in NAMES},
)
