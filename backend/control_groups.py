"""Reads this process's memory limit from Linux's cgroups, version 1 or 2."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_GROUPS, _MOUNTS = "proc/self/cgroup", "proc/self/mountinfo"
_VERSION_1, _VERSION_2 = "cgroup", "cgroup2"
_USUAL_MOUNTS = ((_VERSION_1, "/", "/sys/fs/cgroup/memory"), (_VERSION_2, "/", "/sys/fs/cgroup"))


def group_memory_limit(root: Path = Path("/")) -> int | None:
    """The least limit of this process's group and of the groups around it, in bytes."""
    return min((limit for folder in _folders(root) for limit in _limits_in(folder)), default=None)


def _folders(root: Path) -> Iterator[Path]:
    groups = {}
    for controllers, path in re.findall(r"^\d+:([^:]*):(.*)$", _text(root / _GROUPS), re.M):
        if not controllers or "memory" in controllers.split(","):
            groups[_VERSION_1 if controllers else _VERSION_2] = PurePosixPath(path)
    for version, mounted_group, place in {*_USUAL_MOUNTS, *_mounts(root)}:
        # A container's mount shows only its own group, and those inside it.
        group, inner = groups.get(version), PurePosixPath()
        if group and group.is_relative_to(mounted_group) and ".." not in group.parts:
            inner = group.relative_to(mounted_group)
        yield from (root / place.lstrip("/") / each for each in (inner, *inner.parents))


def _mounts(root: Path) -> Iterator[tuple[str, str, str]]:
    """Each hierarchy's version, the group that is mounted, and where."""
    line = r"^(?:\S+ ){3}(\S+) (\S+) .* - (cgroup2?) \S+ (\S+)$"
    for group, place, version, options in re.findall(line, _text(root / _MOUNTS), re.M):
        if version == _VERSION_2 or "memory" in options.split(","):
            yield version, _unescaped(group), _unescaped(place)


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)


def _limits_in(folder: Path) -> list[int]:
    own = [_text(folder / name).strip() for name in ("memory.max", "memory.limit_in_bytes")]
    inherited = re.findall(r"^hierarchical_memory_limit (\d+)", _text(folder / "memory.stat"), re.M)
    return [int(each) for each in own + inherited if each.isdecimal()]


def _text(file: Path) -> str:
    try:
        return file.read_text()
    except (OSError, ValueError):
        return ""
