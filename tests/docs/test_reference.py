"""The generated reference, and the docstrings that it is made of."""

import runpy
from pathlib import Path

import pytest
from fragments import parse_fragment
from tanoak.dialects.text import DIALECTS

DOCS = Path(__file__).parents[2] / "docs"
SCRIPT = runpy.run_path(DOCS / "generate_reference.py")


def test_the_page_is_current():
    current = SCRIPT["PAGE"].read_text(encoding="utf-8") == SCRIPT["reference"]()
    assert current, "run python docs/generate_reference.py"


def test_the_list_of_functions_is_current():
    script = runpy.run_path(DOCS / "generate_library.py")
    page = script["PAGE"].read_text(encoding="utf-8")
    assert [name for name in script["LIMITS"] if f"`{name}`" not in page] == []
    if script["VERSIONS"] not in page:
        pytest.skip(f"the page has the names of other versions than {script['VERSIONS']}")
    current = page == script["library"]()
    assert current, "run python docs/generate_library.py"


def test_every_op_is_described_and_shown():
    def is_documented(kind):
        prose, example = SCRIPT["split_docstring"](kind)
        return prose and any(op.name == kind.name for op in parse_fragment(example))

    kinds = [kind for dialect in DIALECTS for kind in dialect.operations]
    assert [kind.name for kind in kinds if not is_documented(kind)] == []
