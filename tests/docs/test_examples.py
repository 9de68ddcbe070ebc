"""Runs the fenced blocks of every page, in order, in a folder of their own.

    python          is run, in one namespace per page; a `text` block right after it is its output
    mlir            must pass `type-check`, with any `expected-error` comments met
    mlir fragment   must parse, though it may use values and type aliases that it does not define
    console         each `$` command is run, and must print what follows; `...` stands for any text
    sh, text        is not run: a command that installs or needs the reader's files, or a synopsis
    c               is left to tests/export, which compiles it

A block whose first line is a comment with a file's name is saved under that name. Python that is
saved is not run.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import pytest
from fragments import parse_fragment
from tanoak.tools import opt

ROOT = Path(__file__).parents[2]
PAGES = [
    *sorted(ROOT.glob("*.md")),
    *sorted(ROOT.glob("docs/*.md")),
    *ROOT.glob("examples/*/README.md"),
]

FENCE = re.compile(r"^```(.*)\n((?s:.*?))^```$(?:\n\n```text\n((?s:.*?))^```$)?", re.MULTILINE)
FILE_NAME = re.compile(r"(?:#|//) ([\w.]+\.\w+)\n")
OPTIONAL_TOOLS = ("cc", "mlir-opt-22", "mlir-translate-22")

on_every_page = pytest.mark.parametrize("page", PAGES, ids=lambda p: str(p.relative_to(ROOT)))


class Block(NamedTuple):
    line: int
    language: str
    code: str
    output: str


def blocks_of(text):
    for match in FENCE.finditer(text):
        yield Block(text.count("\n", 0, match.start()) + 1, match[1], match[2], match[3] or "")


def assert_prints(found, stated):
    """A line of `...` stands for any lines, and `...` within a line for the rest of it."""
    pattern = "".join(
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in stated.splitlines()
    )
    assert re.fullmatch(pattern, found), f"the page says\n{stated}\nbut the output is\n{found}"


class Reader:
    def __init__(self, module, capture):
        self.module, self.capture = module, capture
        self.lacks = set()

    def follow(self, block):
        name = FILE_NAME.match(block.code)
        file = Path(name[1] if name else f"line_{block.line}.{block.language}").absolute()
        file.write_text(block.code)
        match block.language:
            case "python" if not name:
                if "import torch" in block.code:
                    pytest.importorskip("torch")
                self.capture.readouterr()
                exec(compile(block.code, file, "exec"), vars(self.module))
                assert_prints(self.capture.readouterr().out, block.output)
            case "mlir":
                assert opt.main([str(file), "-p", "type-check", "--verify-diagnostics"]) == 0
            case "mlir fragment":
                assert parse_fragment(block.code)
            case "console":
                for command, stated in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block.code, re.M):
                    self.type_in(command, stated)
            case other:
                assert name or other in ("c", "sh", "text"), f"nothing checks a block of '{other}'"

    def type_in(self, command, stated):
        self.lacks |= {t for t in OPTIONAL_TOOLS if t in command.split() and not shutil.which(t)}
        if not self.lacks:
            done = subprocess.run(
                command, shell=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            assert_prints(done.stdout, stated)
            assert (done.returncode != 0) == ("error:" in stated), done.stdout


@on_every_page
def test_examples(page, tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    module = ModuleType("page")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    reader = Reader(module, capsys)
    for block in blocks_of(page.read_text(encoding="utf-8")):
        try:
            reader.follow(block)
        except Exception as error:
            error.add_note(f"in the block at {page}:{block.line}")
            raise
    if reader.lacks:
        pytest.skip(f"some commands need {', '.join(sorted(reader.lacks))}")


@on_every_page
def test_links(page):
    prose = re.sub(r"(?s)```.*?```|(?<!\[)`[^`\n]*`(?!\])", "", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), f"{path} does not exist"
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("stated", ["a\n", "b\n...\n", "...\nc\n", "a...b\n"])
def test_a_wrong_statement_fails(stated):
    with pytest.raises(AssertionError, match="the page says"):
        assert_prints("a\nb\n", stated)
