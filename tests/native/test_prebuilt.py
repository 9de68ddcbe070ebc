"""The machine code that installation makes is used only where it is right."""

import sys

import pytest
from tanoak.backend import prebuilt, units
from tanoak.backend.assembler import Unit
from tanoak.backend.library import RuntimeUnit
from tanoak.backend.target import host_target

MADE = {("units", "zeros"): [RuntimeUnit("core", b"1", ()), RuntimeUnit("zeros", b"2", ())]}
entries = prebuilt.entries.__wrapped__


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A package whose one source file has gone into `MADE`."""
    (tmp_path / "backend").mkdir()
    (tmp_path / "backend" / "heap.py").write_text("size = 1")
    module = type(sys)("tanoak.backend.heap")
    module.__file__ = str(tmp_path / "backend" / "heap.py")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setattr(prebuilt, "_PACKAGE", tmp_path)
    prebuilt.write(host_target(), MADE)
    assert entries(host_target()) == MADE
    return tmp_path / "backend"


def test_an_edited_or_missing_source_is_a_miss(package):
    (package / "heap.py").write_text("size = 2")
    assert entries(host_target()) == {}
    (package / "heap.py").unlink()
    assert entries(host_target()) == {}


def test_another_cpu_is_a_miss_even_under_this_ones_name(package):
    other = host_target()._replace(features="+sse2")
    assert entries(other) == {}
    prebuilt._path(host_target()).rename(prebuilt._path(other))
    assert entries(other) == {}


@pytest.mark.parametrize(("owner", "name"), [(sys, "abiflags"), (prebuilt.llvmlite, "__version__")])
def test_another_python_or_llvm_is_a_miss(package, monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, "other")
    assert entries(host_target()) == {}


def test_a_damaged_file_is_a_miss(package):
    (file,) = package.glob("*.prebuilt")
    file.write_bytes(file.read_bytes()[:-1])
    assert entries(host_target()) == {}


def test_a_program_gets_prebuilt_units_with_those_that_they_call(monkeypatch):
    monkeypatch.setattr(prebuilt, "entries", lambda target: MADE)
    program = Unit("program", host_target())
    program.needs["zeros"] = None
    assert [unit.object_code for unit in units.start_runtime(program, None)()] == [b"1", b"2"]
