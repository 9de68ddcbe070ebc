"""With `--print-debuginfo`, LLVM text and object files point at the source."""

import re
from pathlib import Path

import pytest
from outside_tools import needs, output_of
from tanoak.backend.target import object_code
from tanoak.tools.opt import main

COMPLEX = Path(__file__).parent / "programs/complex.mlir"


@pytest.fixture
def write(tmp_path):
    def write(source, *flags):
        assert main([str(source), *flags, "-o", str(tmp_path / "output")]) == 0
        return tmp_path / "output"

    return write


def test_llvm_text_has_no_line_tables_unless_asked(write):
    assert "!dbg" not in write(COMPLEX, "-t", "llvm").read_text()


def test_an_instruction_has_the_position_of_its_op_in_any_file(write, tmp_path):
    (source := tmp_path / "f.mlir").write_text(r"""func.func @f(%x: f64) -> f64 {
      %y = arith.mulf %x, %x : f64
      %z = arith.addf %y, %x : f64 loc("a\22) !0 = \00\0A.c":7:99999)
      return %z : f64
    }""")
    text = write(source, "-t", "llvm", "--print-debuginfo").read_text()
    nodes = dict(re.findall(r"^(!\d+) = (.*)$", text, re.MULTILINE))
    body = text[text.index('@"func.f"(ptr') :]
    product, sum = (nodes[re.search(rf"{op} .*!dbg (!\d+)", body)[1]] for op in ("fmul", "fadd"))
    assert "line: 2, column: 7," in product
    assert "line: 7, column: 0," in sum
    scope = nodes[re.search(r"scope: (!\d+)", sum)[1]]
    assert r'filename: "a\22) !0 =  \0A.c"' in nodes[re.search(r"file: (!\d+)", scope)[1]]
    assert b".debug_line" in object_code(text, 0)


@needs("readelf")
def test_an_object_has_the_lines_of_the_ops_that_it_differentiates(write):
    object = write(COMPLEX, "-t", 'object{gradient="norm:c"}', "--print-debuginfo")
    table = output_of("readelf", "--debug-dump=decodedline", object)
    found = set(map(int, re.findall(r"complex\.mlir +(\d+) ", table)))
    lines = enumerate(COMPLEX.read_text(encoding="utf-8").splitlines(), 1)
    assert found & {number for number, line in lines if "arith.mulf" in line}
