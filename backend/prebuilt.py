"""Machine code that every program needs, which `tools/prebuild.py` makes at installation.

It is one file in the package for each Python, llvmlite and CPU. The file has a checksum, and a
digest of each source file that had a part in it. If anything differs, it is as if it were not
there: the code is compiled when it is needed, and goes in the disk cache.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite

from .target import Target

Entries = Mapping[tuple[object, ...], Any]

_PACKAGE = Path(__file__).parent.parent
_CHECKSUM_BYTES = 32


@cache
def entries(target: Target) -> Entries:
    path = _path(target)
    with suppress(OSError):
        contents = path.read_bytes()
        data = contents[_CHECKSUM_BYTES:]
        if contents[:_CHECKSUM_BYTES] == _checksum(path, data):
            sources, code = pickle.loads(data)
            if _digests(sources) == sources:
                return pickle.loads(code)
    return {}


def write(target: Target, made: Entries) -> None:
    """Keep what this process has made. It may depend on any of our modules that are imported."""
    package = __name__.partition(".")[0]
    own = (each for name, each in sys.modules.items() if name.partition(".")[0] == package)
    files = (os.path.relpath(each.__file__, _PACKAGE) for each in own if each.__file__)
    data, path = pickle.dumps((_digests(files), pickle.dumps(made))), _path(target)
    draft = path.with_stem(f"{path.stem}.{os.getpid()}")
    draft.write_bytes(_checksum(path, data) + data)
    draft.replace(path)


def _path(target: Target) -> Path:
    python = sys.implementation.cache_tag, sys.abiflags, sys.hexversion
    key = repr((python, llvmlite.__version__, target)).encode()
    return _PACKAGE / "backend" / f"{hashlib.sha256(key).hexdigest()[:32]}.prebuilt"


def _checksum(path: Path, data: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + data).digest()


def _digests(files: Iterable[str]) -> dict[str, bytes]:
    return {file: hashlib.sha256((_PACKAGE / file).read_bytes()).digest() for file in files}
