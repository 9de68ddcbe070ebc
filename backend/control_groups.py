"""Reads this process's limits on memory and CPU from Linux's cgroups, version 1 or 2."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_GROUPS, _MOUNTS = "proc/self/cgroup", "proc/self/mountinfo"
_VERSION_1, _VERSION_2 = "cgroup", "cgroup2"


def group_memory_limit(root: Path = Path("/")) -> int | None:
    """The least limit of this process's group and of the groups around it, in bytes."""
    limits = (limit for folder in _folders(root, "memory") for limit in _limits_in(folder))
    return min(limits, default=None)


def group_core_limit(root: Path = Path("/")) -> int | None:
    """The least quota of CPU time among the same groups, in cores, rounded up."""
    return min(filter(None, map(_cores_in, _folders(root, "cpu"))), default=None)


def _folders(root: Path, controller: str) -> Iterator[Path]:
    groups = {}
    for controllers, path in re.findall(r"^\d+:([^:]*):(.*)$", _text(root / _GROUPS), re.M):
        if not controllers or controller in controllers.split(","):
            groups[_VERSION_1 if controllers else _VERSION_2] = PurePosixPath(path)
    usual = (_VERSION_1, "/", f"/sys/fs/cgroup/{controller}"), (_VERSION_2, "/", "/sys/fs/cgroup")
    for version, mounted_group, place in {*usual, *_mounts(root, controller)}:
        # A container's mount shows only its own group, and those inside it.
        group, inner = groups.get(version), PurePosixPath()
        if group and group.is_relative_to(mounted_group) and ".." not in group.parts:
            inner = group.relative_to(mounted_group)
        yield from (root / place.lstrip("/") / each for each in (inner, *inner.parents))


def _mounts(root: Path, controller: str) -> Iterator[tuple[str, str, str]]:
    """Each hierarchy's version, the group that is mounted, and where."""
    line = r"^(?:\S+ ){3}(\S+) (\S+) .* - (cgroup2?) \S+ (\S+)$"
    for group, place, version, options in re.findall(line, _text(root / _MOUNTS), re.M):
        if version == _VERSION_2 or controller in options.split(","):
            yield version, _unescaped(group), _unescaped(place)


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)


def _limits_in(folder: Path) -> list[int]:
    own = [_text(folder / name).strip() for name in ("memory.max", "memory.limit_in_bytes")]
    inherited = re.findall(r"^hierarchical_memory_limit (\d+)", _text(folder / "memory.stat"), re.M)
    return [int(each) for each in own + inherited if each.isdecimal()]


def _cores_in(folder: Path) -> int | None:
    files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    match " ".join(_text(folder / name) for name in files).split():
        case [quota, period] if quota.isdecimal() and period.isdecimal() and int(period):
            return -(-int(quota) // int(period))
        case _:
            return None


def _text(file: Path) -> str:
    try:
        return file.read_text()
    except (OSError, ValueError):
        return ""
