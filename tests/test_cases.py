"""Runs the cases that the examples and the regressions state in comments, through `tanoak-run`."""

import json
import re
import shlex
from pathlib import Path

import pytest
from running import assert_close, on_both_backends
from tanoak.tools.run import main

CASE = re.compile(r"^// CASE: (.*)\n// (GIVES|FAILS): (.*)$", re.MULTILINE)
FOLDERS = ("cases", "regressions/programs")
FILES = sorted(file for name in FOLDERS for file in Path(__file__).parent.glob(f"{name}/*.mlir"))


def cases():
    for file in FILES:
        for number, case in enumerate(CASE.findall(file.read_text(encoding="utf-8"))):
            yield pytest.param(file, *case, id=f"{file.stem}-{number}")


def test_every_case_states_its_outcome():
    for file in FILES:
        text = file.read_text(encoding="utf-8")
        assert len(CASE.findall(text)) == text.count("// CASE:") > 0, file


@on_both_backends
@pytest.mark.parametrize(("file", "arguments", "kind", "expected"), list(cases()))
def test_case(file, arguments, kind, expected, backend, capsys):
    status = main([str(file), "--backend", backend, *shlex.split(arguments)])
    output, errors = capsys.readouterr()
    if kind == "FAILS":
        assert status == 1 and re.search(expected, errors), errors
    else:
        assert status == 0, errors
        assert_close(json.loads(output), json.loads(expected))
