"""Compares diagnostics with the comments that announce them, as `mlir-opt` does.

    // expected-error {{text}}           on this line, with `text` somewhere in its message
    // expected-warning @+2 {{text}}     two lines down; also @-1, @above, @below and @unknown
    // expected-note-re {{of {{f.*}}}}   with a regular expression between the inner braces

Every error and warning must be expected, and every expectation met. Notes must be expected too
once the input expects any.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...diagnostics import CompileError, Diagnostic, Position

_MENTION = re.compile(r"\bexpected-(?:error|warning|note|remark)\b")
_COMMENT = re.compile(
    r"expected-(?P<severity>error|warning|note|remark)(?P<regex>-re)? *"
    r"(?:@(?P<where>[+-]\d+|above|below|unknown))? *\{\{(?P<text>.*)\}\}\s*$"
)


class _Expectation(NamedTuple):
    comment: Position
    severity: str
    line: int | None
    text: str
    pattern: re.Pattern[str]

    def is_near(self, diagnostic: Diagnostic) -> bool:
        position = diagnostic.position
        here = position is not None and position.file == self.comment.file
        return self.line == (position.line if position is not None and here else None)

    def is_met_by(self, diagnostic: Diagnostic) -> bool:
        return (
            self.severity == diagnostic.severity
            and self.is_near(diagnostic)
            and self.pattern.search(diagnostic.message) is not None
        )


def surprises(
    name: str, text: str, first_line: int, diagnostics: Sequence[Diagnostic]
) -> list[Diagnostic]:
    """An error for each diagnostic that `text` does not expect, or expects in vain."""
    expected = list(_expectations(name, text.split("\n"), first_line))
    found = [each for diagnostic in diagnostics for each in (diagnostic, *diagnostic.notes)]
    if not any(each.severity == "note" for each in expected):
        found = list(diagnostics)
    unexpected = [
        Diagnostic("error", f"unexpected {each.severity}: {each.message}", each.position)
        for each in found
        if not any(expectation.is_met_by(each) for expectation in expected)
    ]
    missing = [
        Diagnostic(
            "error", f'expected {each.severity} "{each.text}" was not produced', each.comment
        )
        for each in expected
        if not any(map(each.is_met_by, found))
    ]
    return unexpected + missing


def _expectations(name: str, lines: Sequence[str], first_line: int) -> Iterator[_Expectation]:
    for index, line in enumerate(lines):
        mention = _MENTION.search(line, line.find("//")) if "//" in line else None
        if mention is None:
            continue
        comment = Position(name, first_line + index, mention.start() + 1)
        match = _COMMENT.match(line, mention.start())
        if match is None:
            if "{" in line[mention.end() :]:
                raise CompileError(comment, f"write this as '{mention[0]} @+1 {{{{text}}}}'")
            continue
        target = _target(lines, index, match["where"])
        pattern = _pattern(match["text"], match["regex"] is not None, comment)
        number = None if target is None else first_line + target
        yield _Expectation(comment, match["severity"], number, match["text"], pattern)


def _target(lines: Sequence[str], index: int, where: str | None) -> int | None:
    """The index of the line that a comment speaks of."""
    if where == "unknown":
        return None
    if where not in ("above", "below"):
        return index + int(where or 0)
    step = 1 if where == "below" else -1
    index += step
    while 0 <= index < len(lines) and _is_only_expectation(lines[index]):
        index += step
    return index


def _is_only_expectation(line: str) -> bool:
    return line.lstrip().startswith("//") and _COMMENT.search(line) is not None


def _pattern(text: str, has_regexes: bool, comment: Position) -> re.Pattern[str]:
    parts = re.split(r"\{\{(.*?)\}\}(?!\})", text) if has_regexes else [text]
    pieces = (f"(?:{part})" if i % 2 else re.escape(part) for i, part in enumerate(parts))
    try:
        return re.compile("".join(pieces))
    except re.error as error:
        raise CompileError(comment, f"invalid regular expression: {error.msg}") from None
