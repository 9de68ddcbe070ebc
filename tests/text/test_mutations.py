"""A damaged file gives a module or a located error, and a module that checks can be lowered."""

import random
import re
from pathlib import Path

import pytest
from tanoak.diagnostics import CompileError
from tanoak.dialects.text import parse_module, print_module
from tanoak.passes.pipeline import run_passes

HERE = Path(__file__).parent
FILES = [HERE / "programs" / "every-op.mlir", *sorted((HERE.parent / "cases").glob("*.mlir"))]
TOKEN = re.compile(r'//.*|"[^"\n]*"|[%@!^#]?[\w.]+|->|\S')
ODD_TOKENS = ["0", "-1", "1" * 30, "0x", "1.e", '"', "é", "²", "\0", "<>", "()", "{}", "[]", "?"]


def mutate(text, generator):
    """Swapping a token for one of its own kind usually gets past the parser."""
    tokens = [token for token in TOKEN.finditer(text) if not token[0].startswith("//")]
    target = generator.choice(tokens)
    named = generator.choice([token for token in tokens if len(token[0]) > 1])
    kin = [t[0] for t in tokens if t[0][0] == named[0][0] or (t[0] + named[0]).isalnum()]
    target, replacement = generator.choice(
        [
            (target, ""),
            (target, generator.choice(ODD_TOKENS)),
            (target, f"{generator.choice(tokens)[0]} {target[0]}"),
            *[(named, generator.choice(kin))] * 3,
        ]
    )
    return text[: target.start()] + replacement + text[target.end() :]


def check_mutant(text):
    try:
        module = parse_module(text)
        run_passes(module, ["type-check"])
    except CompileError as error:
        assert all(each.position for each in error.diagnostics), str(error)
        return
    run_passes(module, ["link-prelude", "lower-match"])
    run_passes(parse_module(print_module(module)), ["type-check"])


@pytest.mark.filterwarnings("ignore::tanoak.diagnostics.CompileWarning")
@pytest.mark.parametrize("generic", [False, True], ids=["custom", "generic"])
def test_mutants(generic):
    generator = random.Random(0)
    for path in FILES:
        text = path.read_text(encoding="utf-8")
        if generic:
            text = print_module(parse_module(text), generic=True)
        for _ in range(12):
            check_mutant(mutate(text, generator))
