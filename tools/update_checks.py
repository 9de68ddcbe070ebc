"""Rewrites the CHECK lines of lit tests from what their RUN lines print now."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from shlex import quote

from ..diagnostics import UsageError
from .console import new_parser, read_source, run_command, write_file
from .directives import directive_pattern, run_lines
from .opt import SEPARATOR, split_input


def _checks(prefix: str, output: str) -> str:
    lines: list[str] = []
    follows = False
    for line in output.splitlines():
        if line.strip():
            literal = re.sub(r"\{\{|\[\[", lambda found: "{{" + re.escape(found[0]) + "}}", line)
            label = f"{prefix}-NEXT:" if follows else f"{prefix}:     "
            lines.append(f"// {label} {literal}\n")
        follows = bool(line.strip())
    return "".join(lines)


def _output_of(command: str, path: Path) -> str:
    for pattern, value in (("%s", path), ("%S", path.parent)):
        command = command.replace(pattern, quote(str(value)))
    command = re.sub(r"^\s*not\s", "", command)
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    environment = {**os.environ, "PATH": search_path}
    done = subprocess.run(
        command, shell=True, capture_output=True, encoding="utf-8", env=environment
    )
    if not done.stdout.strip():
        raise UsageError(f"'{command.strip()}' printed nothing to check\n{done.stderr}".rstrip())
    return done.stdout


def regenerated(path: Path) -> str:
    """The test, with whole outputs as its checks: after each part if it is split, else at its end.

    A RUN line with several prefixes is left alone, since only its author knows what they share.
    """
    text = read_source(str(path)).text
    commands = {run.prefixes[0]: run.command for run in run_lines(text) if len(run.prefixes) == 1}
    if not commands:
        raise UsageError(f"{path} has no RUN line that pipes into filecheck with one prefix")
    for prefix, command in commands.items():
        text = re.sub(rf"(?m)^[ \t]*//\s*{directive_pattern(prefix)}:.*\n?", "", text)
        output = _output_of(command, path)
        parts, outputs = ([part for _, part in split_input(each)] for each in (text, output))
        if len(parts) != len(outputs):
            parts, outputs = [text], [output]
        checked = (
            f"{part.rstrip()}\n\n{_checks(prefix, each)}"
            for part, each in zip(parts, outputs, strict=True)
        )
        text = re.sub(r"\n{3,}", "\n\n", f"\n{SEPARATOR}".join(checked))
    return text


def main(arguments: Sequence[str] | None = None) -> int:
    parser = new_parser("tanoak-update-checks", __doc__, loads_files=False)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    options = parser.parse_args(arguments)

    def update() -> int:
        for path in options.files:
            write_file(path, regenerated(path).encode())
        return 0

    return run_command(update, options.color)
