"""Runs the cases that the files of `programs` state in comments."""

import json
import re
import shlex
from functools import cache
from pathlib import Path

import pytest
from running import assert_close, module_of, on_both_backends, run
from tanoak.diagnostics import UsageError
from tanoak.dialects.text import print_module, read_module

HERE = Path(__file__).parent
CASE = re.compile(r"^// CASE: (.*)\n// GIVES: (.*)$", re.MULTILINE)
FILES = sorted(HERE.glob("programs/*.mlir"))

parsed = cache(read_module)


def cases():
    for file in FILES:
        for command, expected in CASE.findall(file.read_text()):
            words = shlex.split(command.replace("--", ""))
            options = dict(zip(words[::2], words[1::2], strict=True))
            yield pytest.param(file, options, json.loads(expected), id=options["entry"])


@on_both_backends
@pytest.mark.parametrize(("file", "options", "expected"), list(cases()))
def test_case(file, options, expected, backend):
    modes = {mode: options.get(mode) for mode in ("gradient", "differentiate")}
    arguments = json.loads(options["args"])
    found = run(parsed(file), options["entry"], *arguments, backend=backend, **modes)
    assert_close(found, expected)


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_only_generic_declarations_remain_of_fn(file):
    lowered = module_of(module_of(parsed(file), ["defunctionalize"]), ["type-check"])
    assert set(re.findall(r"[ !]fn\.\w+(?=[ <])", print_module(lowered))) <= {"!fn.var"}


def test_the_example_in_the_docs():
    page = (HERE.parents[1] / "docs" / "generics.md").read_text(encoding="utf-8")
    source, *_ = re.findall(r"```mlir\n(.*?)```", page, re.DOTALL)
    assert run(source, "scaled", 2, {"Cons": [3, {"Nil": []}]}) == {"Cons": [6, {"Nil": []}]}


@pytest.mark.parametrize("entry", ["times", "activate", "pipe"])
def test_a_closure_cannot_cross_the_boundary(entry):
    with pytest.raises(UsageError, match=f"'{entry}' takes or gives a closure"):
        run(parsed(HERE / "programs" / "closures.mlir"), entry)
