"""Tests for a package's own rules, passes and lit suite."""

import os
import sys
from pathlib import Path
from typing import Any

from .diagnostics import TanoakError
from .tools.checking import Mismatch, Report, check_derivatives, check_pass
from .tools.directives import directive_errors

__all__ = [
    "Mismatch",
    "Report",
    "check_derivatives",
    "check_directives",
    "check_pass",
    "configure_lit",
]


def check_directives(*files: str | Path) -> None:
    """Raise if a lit test has a misspelt directive or an unused prefix, which filecheck ignores."""
    if errors := [error for file in files for error in directive_errors(file)]:
        raise TanoakError.of(errors)


def configure_lit(config: Any, file: str | Path) -> None:
    """Set up a suite of `.mlir` tests. In `lit.cfg.py`, call `configure_lit(config, __file__)`."""
    from lit.formats import ShTest

    root = Path(file).resolve().parent
    config.name = root.name
    config.test_format = ShTest()
    config.suffixes = [".mlir"]
    config.test_source_root = str(root)
    config.test_exec_root = str(root / ".lit")
    config.excludes = [".venv", "build"]
    commands = str(Path(sys.executable).parent)
    config.environment["PATH"] = os.pathsep.join([commands, os.environ["PATH"]])
    if "PYTHONPATH" in os.environ:
        config.environment["PYTHONPATH"] = os.environ["PYTHONPATH"]
