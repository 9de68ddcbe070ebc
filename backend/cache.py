"""The disk cache of compiled code.

An entry is a file, named by a digest of its key and of all else that decides what the compiler
makes: Tanoak's own source, the versions of Python and the libraries, and the CPU. It is written
whole or not at all, and starts with a checksum. Any failure only means compiling again.
"""

import hashlib
import io
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from ..diagnostics import uninterruptible
from ..diagnostics.reports import current_reports
from . import cache_folder
from .state import count_setting
from .target import host_target

_Value = TypeVar("_Value")

_PACKAGE = Path(__file__).parent.parent
_FOLDERS = (
    "diagnostics",
    "dialects",
    "passes",
    "backend",
    "frontend",
    "library",
    "boundary",
    "api",
)
_SOURCE_SUFFIXES = (".py", ".mlir", ".ll")
_LIBRARIES = ("xdsl", "llvmlite", "numpy", "scipy")
_CHECKSUM_BYTES = 32
_DEFAULT_LIMIT = 256 << 20


class Unpickler(pickle.Unpickler):
    """An unpickler whose imports Ctrl-C cannot leave half done."""

    def find_class(self, module_name: str, global_name: str, /) -> Any:
        if module_name not in sys.modules:
            uninterruptible(import_module)(module_name)
        return super().find_class(module_name, global_name)


def directory() -> Path | None:
    """`TANOAK_CACHE_DIR` moves the cache or, if it is empty, turns it off."""
    chosen = os.environ.get("TANOAK_CACHE_DIR")
    if chosen is None:
        return platformdirs.user_cache_path("tanoak", appauthor=False)
    return Path(chosen) if chosen else None


def cached(key: tuple[object, ...], make: Callable[[], _Value]) -> _Value:
    """What `make` gives, now or in an earlier process. `key` is compared by its `repr`."""
    if (data := fetch(key)) is not None:
        with suppress(Exception):
            return Unpickler(io.BytesIO(data)).load()
    value = make()
    store(key, pickle.dumps(value))
    return value


def fetch(key: tuple[object, ...]) -> bytes | None:
    """An entry's data. There is none while passes are reported on, so that they run."""
    if not current_reports().are_on and (path := _path_of(key)) is not None:
        with suppress(OSError):
            entry = cache_folder.read(path)
            data = entry[_CHECKSUM_BYTES:]
            if entry[:_CHECKSUM_BYTES] == _checksum(path, data):
                return data
    return None


def store(key: tuple[object, ...], data: bytes) -> None:
    if (path := _path_of(key)) is not None:
        limit = count_setting("TANOAK_CACHE_LIMIT", "bytes") or _DEFAULT_LIMIT
        with suppress(OSError):
            cache_folder.write(path, _checksum(path, data) + data, limit)


def digest(key: object) -> str:
    return hashlib.sha256(repr(key).encode("utf-8", "surrogatepass")).hexdigest()


def _checksum(path: Path, data: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + data).digest()


def _path_of(key: tuple[object, ...]) -> Path | None:
    folder = directory()
    return folder and folder / digest((key, _compiler(), host_target()))


@cache
@uninterruptible
def _compiler() -> str:
    """A digest of the compiler's own code, by each file's size and modification time."""
    files = [
        os.path.join(parent, name)
        for folder in _FOLDERS
        for parent, _, names in os.walk(_PACKAGE / folder)
        for name in names
        if name.endswith(_SOURCE_SUFFIXES)
    ]
    files += [spec.origin for spec in map(find_spec, _LIBRARIES) if spec and spec.origin]
    stamps = [(file, (stat := os.stat(file)).st_size, stat.st_mtime_ns) for file in sorted(files)]
    return digest((sys.version, sys.flags.optimize, stamps))
