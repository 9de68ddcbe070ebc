"""Reads the RUN lines and directives of a lit test, and finds those that check nothing."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..diagnostics import Diagnostic, Position
from .console import read_source

_SUFFIX = r"(?:-(?:NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-\d+))?(?:\{LITERAL\})?"
_COMMENT_START = re.compile(r"//\s*(?P<word>[A-Za-z][\w-]*\w(?:\{\w+\})?)(?P<colon>:?)")
_NOT_DIRECTIVES = {"RUN", "COM", "REQUIRES", "UNSUPPORTED", "XFAIL", "DEFINE", "REDEFINE"}
_NOT_DIRECTIVES |= {"CASE", "GIVES", "FAILS", "NOTE", "TODO"}


class Run(NamedTuple):
    """A RUN line. It has `prefixes` if it pipes `command` into filecheck."""

    command: str
    prefixes: Sequence[str]


def run_lines(text: str) -> Iterator[Run]:
    lines = "\n".join(re.findall(r"\bRUN:(.*)", text))
    for line in re.sub(r"\\\s*\n", " ", lines).splitlines():
        command, *checkers = re.split(r"(?i)(?:^|\||&&)\s*filecheck\b", line)
        listed = (re.findall(r"check-prefix(?:es)?[= ]\s*([\w,-]+)", each) for each in checkers)
        yield Run(command, [p for each in listed for p in ",".join(each or ["CHECK"]).split(",")])


def directive_pattern(prefix: str) -> str:
    return re.escape(prefix) + _SUFFIX


def directive_errors(path: str | Path) -> list[Diagnostic]:
    """What a lit test seems to check and does not: filecheck passes over all of these."""
    name, text = read_source(str(path))
    runs = list(run_lines(text))
    prefixes = list(dict.fromkeys(prefix for run in runs for prefix in run.prefixes))
    unused = dict.fromkeys(prefixes)
    verifies = any("--verify-diagnostics" in run.command for run in runs)

    def prefix_of(word: str) -> str | None:
        return next(
            (each for each in prefixes if re.fullmatch(directive_pattern(each), word)), None
        )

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
