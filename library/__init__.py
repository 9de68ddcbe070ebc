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

_SCIPY = f"{__name__}.scipy"


def load_tables() -> None:
    """Import the modules of the library, each of which registers its entries.

    SciPy's wait until the process has imported it, but for those that Python's own math needs.
    """
    _load(__name__)
    importlib.import_module(f"{_SCIPY}.special")
    if "scipy" in sys.modules:
        load_scipy_tables()


def load_scipy_tables() -> None:
    _load(_SCIPY)


@cache
def _load(package: str) -> None:
    for name in _modules_in(package):
        importlib.import_module(name)


def _modules_in(package: str) -> Iterator[str]:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        if module.name != _SCIPY:
            yield from _modules_in(module.name) if module.ispkg else [module.name]
