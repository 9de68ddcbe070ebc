"""What compiled Python may call, by the library that it comes from.

Each function is an entry in the tables of `frontend/registry.py`, of one of two kinds:

- A *handler* runs at compile time. It takes the builder and typed values, and records steps.
- A *routine*, in a folder named `routines`, is Python that is compiled and never run. It is inlined
  at each call, so its faults are reported at the user's line. Tests of types and ranks, such as
  `isinstance`, are decided at compile time. One with no body is a primitive: a handler supplies it.
"""

import importlib
import pkgutil
from functools import cache


@cache
def load_tables() -> None:
    """Import every module of the library, each of which registers its entries."""
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(module.name)
