"""Turns a command line written for `mlir-opt` into one for `tanoak-opt`."""

import re
from collections.abc import Container

from xdsl.transforms import get_all_passes

from ...passes.pipeline import NAMES

_FLAG = re.compile(r"--?([a-z][a-z-]+[a-z])(?:=(.*))?", re.DOTALL)


def respell(argument: str, flags: Container[str]) -> str:
    """One dash will do for any of `flags`, and a pass may be a flag: `--pass="option=value"`."""
    if (match := _FLAG.fullmatch(argument)) is None:
        return argument
    name, value = match.groups()
    if f"--{name}" in flags:
        return "--" + argument.lstrip("-")
    if name in NAMES or name in get_all_passes():
        return f"--passes={name}{{{value}}}" if value else f"--passes={name}"
    return argument


def plain_pipeline(text: str) -> str:
    """A list of passes without MLIR's `builtin.module(...)` around it."""
    match = re.fullmatch(r"\s*builtin\.module\((.*)\)\s*", text, re.DOTALL)
    return match[1] if match else text
