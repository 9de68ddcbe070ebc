"""`-t header` and `-t object`: C and C++ programs are compiled against them and run."""

import shutil
from functools import cache
from pathlib import Path

import pytest
from outside_tools import VALGRIND, attempt, needs, output_of
from tanoak.tools.opt import main

PROGRAMS = Path(__file__).parent / "programs"
CASES = Path(__file__).parent.parent / "cases"
STRICT = ("-pedantic", "-Wall", "-Wextra", "-Werror")
KERNEL_OPTIONS = 'entries=square vjp="square:a,from" jvp="square:a"'

# Each C program's modules, with their prefixes and other options, and what it prints.
EXPECTED = {
    "complex": ([(PROGRAMS / "complex.mlir", "tk", 'gradient="norm:c"')], "6 8\n"),
    "kernel": (
        [(PROGRAMS.parents[1] / "derivatives/programs/kernels.mlir", "tk", KERNEL_OPTIONS)],
        "18 18 91 120 9\n",
    ),
    "threads": (
        [(PROGRAMS / "threads.mlir", "tk", 'gradient="wave:x"')],
        "999999000000 499999500000\n",
    ),
    "trees": (
        [
            (CASES / "trees.mlir", "tk", 'gradient="eval:e,x"'),
            (PROGRAMS / "complex.mlir", "other", ""),
        ],
        "8 27 1\n",
    ),
    "values": (
        [(PROGRAMS / "values.mlir", "tk", 'gradient="height:path","product:0","relay:x"')],
        "done\n",
    ),
}

each_program = pytest.mark.parametrize("name", EXPECTED)


def write(source, target, output):
    assert main([str(source), "-t", target, "-o", str(output)]) == 0
    return output


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")

    @cache
    def export(source, prefix, options):
        options = f"{{{' '.join(filter(None, (f'prefix={prefix}', options)))}}}"
        write(source, f"header{options}", folder / f"{source.stem}.{prefix}.h")
        return write(source, f"object{options}", folder / f"{source.stem}.{prefix}.o")

    @cache
    def build(name, compiler="cc", flags=("-std=c99", "-O2")):
        objects = [export(*module) for module in EXPECTED[name][0]]
        inputs = [PROGRAMS / f"{name}.c", "-xnone", *objects, "-lm", "-pthread"]
        executable = folder / f"{name}.{compiler}"
        output_of(compiler, *flags, *STRICT, "-I", folder, *inputs, "-o", executable)
        return executable

    return build


@needs("cc")
@each_program
def test_c_programs_run_without_python(name, build):
    assert output_of(shutil.which("env"), "-i", build(name)) == EXPECTED[name][1]


def test_the_docs_show_the_programs_that_are_run():
    docs = (PROGRAMS.parents[2] / "docs/exporting.md").read_text(encoding="utf-8")
    for file in ("complex.mlir", "complex.c"):
        assert (PROGRAMS / file).read_text(encoding="utf-8") in docs


@needs("c++")
@each_program
def test_headers_are_valid_cpp(name, build):
    assert output_of(build(name, "c++", ("-std=c++11", "-xc++"))) == EXPECTED[name][1]


@needs("cc", "valgrind")
@pytest.mark.parametrize("name", ["trees", "values"])
def test_programs_are_clean_under_valgrind(name, build):
    assert output_of(*VALGRIND, build(name)) == EXPECTED[name][1]


@needs("cc")
def test_an_object_does_not_link_with_another_header(tmp_path):
    source = PROGRAMS / "complex.mlir"
    write(source, 'header{gradient="norm:c"}', tmp_path / "complex.tk.h")
    stale = write(source, 'object{gradient="norm:c.im"}', tmp_path / "stale.o")
    done = attempt("cc", "-I", tmp_path, PROGRAMS / "complex.c", stale, "-o", tmp_path / "a")
    assert done.returncode and "tanoak_entry_tk_norm_gradient" in done.stderr


@pytest.mark.parametrize(("cpu", "machine"), [("x86-64", 62), ("aarch64", 183)])
def test_objects_are_emitted_for_other_machines(cpu, machine, capsysbinary):
    target = f'object{{cpu="{cpu}" entries=leftmost gradient="eval:e"}}'
    assert main([str(CASES / "trees.mlir"), "-t", target]) == 0
    elf = capsysbinary.readouterr().out
    assert elf[:4] == b"\x7fELF" and int.from_bytes(elf[18:20], "little") == machine
    assert b"tk_eval_gradient" in elf and b"tk_leftmost" in elf and b"tk_isEven" not in elf


def test_a_function_that_c_cannot_call_is_left_out_with_a_warning(capsys):
    assert main([str(PROGRAMS / "values.mlir"), "-t", "header"]) == 0
    header, errors = capsys.readouterr()
    assert "warning: @wide is not exported" in errors and "tk_wide" not in header


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ('header{prefix="a b"}', "must be a C name"),
        ("header{prefix=tanoak}", "must be a C name"),
        ("header{gradient=area}", "FUNCTION:WRT"),
        ("object{cpu=z80}", "there is no CPU 'z80'"),
        ("object{cpu=aarch64 entries=area}", "derived-types.mlir:"),
    ],
)
def test_what_cannot_be_done_is_an_error(target, message, capsys):
    assert main([str(CASES / "derived-types.mlir"), "-t", target]) == 1
    assert message in capsys.readouterr().err
