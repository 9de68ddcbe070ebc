"""What compiled Python may call, by the library that it comes from.

Each function is an entry in the tables of `frontend/registry.py`, of one of two kinds:

- A *handler* runs at compile time. It takes the builder and typed values, and records steps.
- A *routine*, in a folder named `routines`, is Python that is compiled and never run. It is inlined
  at each call, so its faults are reported at the user's line. Tests of types and ranks, such as
  `isinstance`, are decided at compile time. One with no body is a primitive: a handler supplies it.
"""

import importlib
import pkgutil
import sys
from collections.abc import Iterator
from functools import cache

from ..diagnostics import with_deep_stack

_ON_DEMAND = "scipy", "pandas"


def load_tables() -> None:
    """Import the modules of the library, each of which registers its entries.

    SciPy's and pandas' wait until the process has imported those, but for what `math` needs.
    """
    _load(__name__)
    importlib.import_module(f"{__name__}.scipy.special")
    for name in _ON_DEMAND:
        load_tables_of(name)


def load_tables_of(library: str) -> bool:
    """Whether the process has imported a library. The function being compiled may just have."""
    if is_imported := library in sys.modules:
        _load(f"{__name__}.{library}")
    return is_imported


@cache
@with_deep_stack
def _load(package: str) -> None:
    for name in _modules_in(package):
        importlib.import_module(name)


def _modules_in(package: str) -> Iterator[str]:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        if module.name.removeprefix(f"{__name__}.") not in _ON_DEMAND:
            yield from _modules_in(module.name) if module.ispkg else [module.name]
