"""Turns a command line written for `mlir-opt` into one for `tanoak-opt`."""

import re
from collections.abc import Container

from xdsl.transforms import get_all_passes

from ...passes.pipeline import NAMES

ALWAYS_SO = ("--mlir-print-ir-module-scope", "--mlir-print-local-scope", "--mlir-disable-threading")
"""Flags of `mlir-opt` that ask for what `tanoak-opt` does anyway."""

_FLAG = re.compile(r"--?([a-z][a-z-]+[a-z])(?:=(.*))?", re.DOTALL)


def respell(argument: str, flags: Container[str]) -> str:
    """One dash will do for any of `flags`, and a pass may be a flag: `--pass="option=value"`."""
    if (match := _FLAG.fullmatch(argument)) is None:
        return argument
    name, value = match.groups()
    if name == "verify-each" and value is None:
        return "--verify-each=true"
    if f"--{name}" in flags:
        return "--" + argument.lstrip("-")
    if name in NAMES or name in get_all_passes():
        return f"--passes={name}{{{value}}}" if value else f"--passes={name}"
    return argument


def truth(text: str) -> bool:
    """The value of a switch, as in `--verify-each=0`."""
    return ("0", "1", "false", "true").index(text.lower()) % 2 == 1
