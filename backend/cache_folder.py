"""The disk cache's files: permission checks, atomic writes and LRU eviction.

An entry holds code, so whoever can write one can run anything as this user. Processes share the
folder with no lock: a file appears whole or not at all, and one that vanishes is only a miss.
"""

import grp
import os
import pwd
import re
import stat
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..diagnostics import uninterruptible

_OWN_NAME = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]{16}\.tmp)?")
"""That of an entry or its draft. The folder may hold the user's files too."""
_BLOCK_BYTES = 4096
_OPEN_TO_OTHERS = stat.S_IWGRP | stat.S_IWOTH

_room: dict[tuple[Path, int], int] = {}
"""What this process may write before it lists a folder again, which takes as long as a small
compilation. It counts on only a share of the limit, since other processes write there too."""
_SHARE = 32


def read(path: Path) -> bytes:
    """An entry's contents. It counts as used now. Raises `OSError` unless it can be trusted."""
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with open(os.open(_trusted(path.parent) / path.name, flags), "rb") as file:
        status = os.fstat(file.fileno())
        if not (stat.S_ISREG(status.st_mode) and _is_private(status)):
            raise PermissionError(f"others can write {path}")
        with suppress(OSError):
            os.utime(file.fileno())
        return file.read()


def write(path: Path, data: bytes, limit: int) -> None:
    """Add or replace an entry, and keep the folder within `limit` bytes. May raise `OSError`."""
    for each in reversed([each for each in path.parents if not each.exists()]):
        each.mkdir(mode=0o700, exist_ok=True)
    folder = _trusted(path.parent)
    draft = folder / f"{path.name}.{os.urandom(8).hex()}.tmp"
    try:
        if len(data) <= limit:
            draft.touch(mode=0o600, exist_ok=False)
            draft.write_bytes(data)
            draft.replace(folder / path.name)
    finally:
        draft.unlink(missing_ok=True)
        room = _room.get((folder, limit), 0) - max(len(data), _BLOCK_BYTES)
        _room[folder, limit] = room if room >= 0 else min(_evict(folder, limit), limit // _SHARE)


def _evict(folder: Path, limit: int) -> int:
    """Remove the least recently used files, until the rest fit. Gives the bytes that were free."""
    files: list[tuple[int, int, str]] = []
    with os.scandir(folder) as listing:
        for entry in listing:
            with suppress(OSError):
                if _OWN_NAME.fullmatch(entry.name):
                    status = entry.stat(follow_symlinks=False)
                    files.append((status.st_mtime_ns, status.st_size, entry.path))
    for _, size, file in sorted(files, reverse=True):
        limit -= max(size, _BLOCK_BYTES)
        if limit < 0:
            with suppress(OSError):
                os.unlink(file)
    return limit


def _trusted(folder: Path) -> Path:
    """Its real path, provided that only this user can write it or put another in its place."""
    real, given = Path(os.path.realpath(folder)), folder.absolute()
    exposed = [] if _is_private(real.stat()) else [real]
    exposed += (each for each in (*real.parents, given, *given.parents) if not _is_guarded(each))
    if exposed:
        _report(folder, exposed[0])
        raise PermissionError(f"others can write {exposed[0]}")
    return real


def _is_private(status: os.stat_result) -> bool:
    return status.st_uid == os.geteuid() and not status.st_mode & _OPEN_TO_OTHERS


def _is_guarded(step: Path) -> bool:
    """Whether no other user can redirect a path that leads through this folder or link."""
    status = step.lstat()
    if status.st_uid not in (0, os.geteuid()):
        return False
    mode = status.st_mode
    if stat.S_ISLNK(mode) or mode & stat.S_ISVTX or not mode & _OPEN_TO_OTHERS:
        return True
    return not mode & stat.S_IWOTH and _is_personal_group(status.st_gid)


def _is_personal_group(number: int) -> bool:
    """Systems that give each user a group also let that group write the user's folders."""
    try:
        group, user = grp.getgrgid(number), pwd.getpwuid(os.geteuid())
    except KeyError:
        return False
    return 0 < number == user.pw_gid and {group.gr_name, *group.gr_mem} == {user.pw_name}


@cache
@uninterruptible
def _report(folder: Path, exposed: Path) -> None:
    """It is logged, since a warning may be set to raise, and the program must still run."""
    import logging

    logging.getLogger("tanoak").warning(
        "Tanoak is not using its cache in %s, because another user owns or can write %s. "
        "Set TANOAK_CACHE_DIR to a private folder.",
        folder,
        exposed,
    )
