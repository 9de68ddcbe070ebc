"""The lit suite's directives, and the command that writes them."""

import subprocess
import sys
from pathlib import Path

import pytest
from tanoak.diagnostics import TanoakError
from tanoak.testing import check_directives
from tanoak.tools.update_checks import main

RUN = "// RUN: tanoak-opt %s | filecheck %s"


def test_the_suite_has_no_directive_that_checks_nothing():
    files = sorted((Path(__file__).parents[1] / "filecheck").rglob("*.mlir"))
    assert files
    check_directives(*files)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{RUN}\n// CHECK: a\n// CHECK-NXT: b", ":3:1: error: 'CHECK-NXT' is not a directive"),
        (f"{RUN}\n// CHECK: a\n// CHEK: b", "'CHEK' is not a directive"),
        (f"{RUN}\n// CHECK: a\n// CHECK-DAG-NOT: b", "'CHECK-DAG-NOT' is not a directive"),
        (f"{RUN}\n// CHECK: a\n// CHECK-NEXT b", "needs a colon"),
        (f"{RUN}\n// CHECK: a\n// check-next: b", "case matters"),
        (f"{RUN}\n// CHECK: a\n// CHECK-next: b", "case matters"),
        (f"{RUN}\n// CHECK-NEXT: b", "cannot be the first"),
        (f"{RUN} --check-prefixes=CHECK,FAST\n// CHECK: a", "prefix 'FAST' is unused"),
        (f"{RUN} \\\n// RUN: --check-prefix FAST\n// FAST: a\n// CHECK: b", "'CHECK' is not"),
        (f"{RUN}\n// CHECK: a\n// expected-error {{{{b}}}}", "--verify-diagnostics"),
    ],
)
def test_faulty_directives(tmp_path, text, message):
    (file := tmp_path / "test.mlir").write_text(text)
    with pytest.raises(TanoakError, match=message):
        check_directives(file)


def test_regenerated_checks_pass_and_are_stable(tmp_path):
    (file := tmp_path / "test.mlir").write_text("""\
// RUN: cat %S/output.txt | filecheck %s
first
// CHECK: stale

// -----

second
""")
    output = "a dense<[[1, 2]]>\n  b {{c}}\n\nd\n// -----\ne\n"
    (tmp_path / "output.txt").write_text(output)
    assert main([str(file)]) == 0
    text = file.read_text()
    assert "stale" not in text and text.index("// CHECK:      d") < text.index("second")
    check_directives(file)
    filecheck = [Path(sys.executable).with_name("filecheck"), file]
    for given, status in [(output, 0), (output.replace("2", "3"), 1)]:
        assert subprocess.run(filecheck, input=given, text=True).returncode == status
    assert main([str(file)]) == 0 and file.read_text() == text
