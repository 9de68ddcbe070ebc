"""Rewrites the CHECK lines of lit tests from what their RUN lines print now."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from ..diagnostics import Diagnostic, Position, UsageError
from .console import new_parser, read_source, run_command
from .opt import SEPARATOR, split_input

_SUFFIX = r"(?:-(?:NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-\d+))?(?:\{LITERAL\})?"
_COMMENT_START = re.compile(r"//\s*(?P<word>[A-Za-z][\w-]*\w(?:\{\w+\})?)(?P<colon>:?)")
_NOT_DIRECTIVES = {"RUN", "COM", "REQUIRES", "UNSUPPORTED", "XFAIL", "DEFINE", "REDEFINE"}
_NOT_DIRECTIVES |= {"CASE", "GIVES", "FAILS", "NOTE", "TODO"}


class _Run(NamedTuple):
    """A RUN line. It has `prefixes` if it pipes `command` into filecheck."""

    command: str
    prefixes: Sequence[str]


def _runs(text: str) -> Iterator[_Run]:
    lines = "\n".join(re.findall(r"\bRUN:(.*)", text))
    for line in re.sub(r"\\\s*\n", " ", lines).splitlines():
        command, *checkers = re.split(r"(?i)(?:^|\||&&)\s*filecheck\b", line)
        listed = (re.findall(r"check-prefix(?:es)?[= ]\s*([\w,-]+)", each) for each in checkers)
        yield _Run(command, [p for each in listed for p in ",".join(each or ["CHECK"]).split(",")])


def _directive(prefix: str) -> str:
    return re.escape(prefix) + _SUFFIX


def directive_errors(path: str | Path) -> list[Diagnostic]:
    """What a lit test seems to check and does not: filecheck passes over all of these."""
    name, text = read_source(str(path))
    runs = list(_runs(text))
    prefixes = list(dict.fromkeys(prefix for run in runs for prefix in run.prefixes))
    unused = dict.fromkeys(prefixes)
    verifies = any("--verify-diagnostics" in run.command for run in runs)

    def prefix_of(word: str) -> str | None:
        return next((each for each in prefixes if re.fullmatch(_directive(each), word)), None)

    errors: list[Diagnostic] = []
    for number, line in enumerate(text.split("\n"), 1):
        problem = None
        if found := _COMMENT_START.search(line):
            word, colon = found.group("word", "colon")
            prefix = prefix_of(word)
            if prefix is not None and not colon:
                problem = f"'{word}' needs a colon straight after it"
            elif prefix in unused and word.removeprefix(prefix) in ("-NEXT", "-SAME", "-EMPTY"):
                problem = f"'{word}' cannot be the first directive"
            elif prefix is None and colon and word.isupper() and word not in _NOT_DIRECTIVES:
                problem = f"'{word}' is not a directive of any RUN line"
            elif prefix is None and colon and prefix_of(word.upper()):
                problem = f"'{word}' is not a directive: case matters"
            unused.pop(prefix or "", None)
        if not verifies and re.search(r"//\s*expected-(error|warning|note)\b", line):
            problem = "no RUN line has --verify-diagnostics"
        if problem is not None:
            errors.append(Diagnostic("error", problem, Position(name, number, line.find("//") + 1)))
    start = Position(name, 1, 1)
    return errors + [Diagnostic("error", f"prefix '{each}' is unused", start) for each in unused]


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
    commands = {run.prefixes[0]: run.command for run in _runs(text) if len(run.prefixes) == 1}
    if not commands:
        raise UsageError(f"{path} has no RUN line that pipes into filecheck with one prefix")
    for prefix, command in commands.items():
        text = re.sub(rf"(?m)^[ \t]*//\s*{_directive(prefix)}:.*\n?", "", text)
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
            path.write_text(regenerated(path), encoding="utf-8")
        return 0

    return run_command(update, options.color)
