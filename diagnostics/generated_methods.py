"""Keeps the bytecode of the methods that `dataclasses` writes for our classes and xDSL's.

Python has no `.pyc` file for those, and compiling them is a quarter of the time that it takes to
import the compiler. Each is found by its whole source text, so none can be stale.
"""

import dataclasses
import marshal
import os
import sys
from contextlib import suppress
from functools import cache
from types import CodeType
from typing import Any

_FILE = f"{os.path.splitext(__file__)[0]}.{sys.implementation.cache_tag}.{sys.hexversion}.prebuilt"
_PACKAGES = __name__.partition(".")[0], "xdsl"


@cache
def _bytecode() -> dict[str, CodeType]:
    with suppress(OSError, EOFError, TypeError, ValueError), open(_FILE, "rb") as file:
        return dict(marshal.loads(file.read()))
    return {}


def _exec(source: Any, globals: dict[str, Any], *rest: Any) -> None:
    if isinstance(source, str) and str(globals.get("__name__")).partition(".")[0] in _PACKAGES:
        known = _bytecode()
        source = known.get(source) or known.setdefault(source, compile(source, "<string>", "exec"))
    exec(source, globals, *rest)


def save() -> None:
    """Write down those that this process has met, for `tools/prebuild.py`."""
    with open(draft := f"{_FILE}.{os.getpid()}.prebuilt", "wb") as file:
        marshal.dump(_bytecode(), file)
    os.replace(draft, _FILE)


dataclasses.__dict__.setdefault("exec", _exec)  # It hides the built-in from that module alone.
