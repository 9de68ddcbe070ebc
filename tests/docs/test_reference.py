"""The generated reference, and the docstrings that it is made of."""

import runpy
from pathlib import Path

from fragments import parse_fragment
from tanoak.dialects.text import DIALECTS

SCRIPT = runpy.run_path(Path(__file__).parents[2] / "docs" / "generate_reference.py")


def test_the_page_is_current():
    current = SCRIPT["PAGE"].read_text(encoding="utf-8") == SCRIPT["reference"]()
    assert current, "run python docs/generate_reference.py"


def test_every_op_is_described_and_shown():
    def is_documented(kind):
        prose, example = SCRIPT["split_docstring"](kind)
        return prose and any(op.name == kind.name for op in parse_fragment(example))

    kinds = [kind for dialect in DIALECTS for kind in dialect.operations]
    assert [kind.name for kind in kinds if not is_documented(kind)] == []
