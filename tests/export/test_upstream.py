"""`lower-to-upstream`: MLIR's own tools verify and compile its output, which is then run."""

import json
import math
import re
import shlex
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
from outside_tools import VALGRIND, attempt, needs, output_of
from running import assert_close, module_of, run
from streams import Streams
from tanoak.api.running import checked_copy
from tanoak.backend.target import Target, host_target, object_code
from tanoak.diagnostics import CompileError, RunError, position_of
from tanoak.dialects.text import parse_module, print_module, read_module
from tanoak.dialects.wrt import wrt_entries
from tanoak.passes.pipeline import run_passes
from tanoak.passes.support.entries import add_entry, find_entry, keep_only

HERE = Path(__file__).parent
DOCS = HERE.parents[1] / "docs/exporting.md"
CASE = re.compile(r"^// CASE: (.*)\n// (GIVES|FAILS): (.*)$", re.MULTILINE)
CASE_NAMES = "derived-types generics nested overlap plain-mlir structs tangents trees"
CASE_FILES = [HERE.parent / f"cases/{name}.mlir" for name in CASE_NAMES.split()]
FILES = [*CASE_FILES, HERE / "programs/heap.mlir"]
TO_LLVM = (
    "--convert-math-to-funcs --arith-expand --convert-scf-to-cf --convert-math-to-llvm "
    "--convert-math-to-libm --convert-to-llvm --reconcile-unrealized-casts"
)
BUFFERIZE = (
    "--one-shot-bufferize=bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map"
)
# MLIR takes an unknown op with one region for a symbol table, and finds no callee from within it.
UNVERIFIED = ("--mlir-very-unsafe-disable-verifier-on-parsing", "--verify-each=false")

each_file = pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
can_run = needs("mlir-opt-22", "mlir-translate-22", "cc")


class Case(NamedTuple):
    entry: str
    request: dict
    arguments: list
    outcome: str
    expected: str

    def run(self, module):
        return run(module, self.entry, *self.arguments, **self.request)


def cases_of(file):
    """Those that get as far as running."""
    for line, outcome, expected in CASE.findall(file.read_text(encoding="utf-8")):
        words = shlex.split(line)
        options = {flag[2:]: word for flag, word in zip(words[::2], words[1::2], strict=True)}
        entry, arguments = options.pop("entry"), json.loads(options.pop("args", "[]"))
        if outcome == "GIVES" or expected.startswith(file.name):
            yield Case(entry, options, arguments, outcome, expected)


class Program:
    """All the cases of a file in one upstream module."""

    def __init__(self, file):
        module = checked_copy(read_module(file))
        self.cases, strings = {"GIVES": [], "FAILS": []}, []
        for case in cases_of(file):
            entry = find_entry(module, case.entry).sym_name.data
            for kind, wrt in case.request.items():
                entry = add_entry(module, entry, kind, wrt_entries(wrt))
            self.cases[case.outcome].append((entry, case.arguments, case.expected))
            strings += re.findall(r'"([^"]*)"[],]', json.dumps(case.arguments, ensure_ascii=False))
        entries = {entry: None for cases in self.cases.values() for entry, *_ in cases}
        self.streams = Streams(module, entries, strings)
        run_passes(self.streams.module, ["lower-to-upstream"])
        self.text = print_module(self.streams.module)

    def input(self, cases):
        requests = (self.streams.request(entry, arguments) for entry, arguments, _ in cases)
        return " ".join(str(number) for request in requests for number in request)


program_of = cache(Program)


def compile_upstream(text, path, *first):
    lowered = output_of("mlir-opt-22", *first, *TO_LLVM.split(), input=text)
    llvm = output_of("mlir-translate-22", "--mlir-to-llvmir", input=lowered)
    path.write_bytes(object_code(llvm, 0, Target(host_target().triple)))
    return path


@pytest.fixture(scope="module")
def executable_of(tmp_path_factory):
    @cache
    def build(file):
        path = tmp_path_factory.mktemp(file.stem) / "serve"
        object = compile_upstream(program_of(file).text, path.with_suffix(".o"))
        output_of("cc", HERE / "programs/serve.c", object, "-lm", "-o", path)
        return path

    return build


@can_run
@each_file
def test_cases_give_their_answers(file, executable_of):
    program, executable = program_of(file), executable_of(file)
    cases = program.cases["GIVES"]
    numbers = map(float, output_of(executable, input=program.input(cases)).split())
    for entry, _, expected in cases:
        assert_close(program.streams.reply(entry, numbers), json.loads(expected))
    assert not list(numbers)
    for case in program.cases["FAILS"]:
        done = attempt(executable, input=program.input([case]))
        assert done.returncode and re.search(case[2], done.stdout), case


@can_run
@needs("valgrind")
@each_file
def test_cases_free_all_their_memory(file, executable_of):
    program = program_of(file)
    assert output_of(*VALGRIND, executable_of(file), input=program.input(program.cases["GIVES"]))


@can_run
@needs("valgrind")
def test_upstream_code_calls_with_memrefs_and_tensors(tmp_path):
    callee, caller = (
        (HERE / f"programs/{name}.mlir").read_text(encoding="utf-8")
        for name in ("arrays", "arrays-caller")
    )
    lowered = print_module(module_of(callee, ["lower-to-upstream"]))
    objects = (
        compile_upstream(lowered, tmp_path / "callee.o", BUFFERIZE),
        compile_upstream(caller, tmp_path / "caller.o"),
    )
    output_of("cc", *objects, "-lm", "-o", tmp_path / "main")
    assert output_of(*VALGRIND, tmp_path / "main") == ""


@needs("mlir-opt-22")
def test_what_mlir_prints_of_the_output_is_read():
    printed = output_of("mlir-opt-22", input=program_of(HERE / "programs/heap.mlir").text)
    run_passes(module := parse_module(printed), ["type-check"])
    assert output_of("mlir-opt-22", input=print_module(module)) == printed


@needs("mlir-opt-22")
@pytest.mark.parametrize("path", ["cases/plain-mlir.mlir", "lowering/programs/network.mlir"])
def test_locations_survive_mlir(path):
    located = print_module(read_module(HERE.parent / path), locations=True)
    flags = "--mlir-print-debuginfo", "--mlir-print-local-scope"
    back = parse_module(output_of("mlir-opt-22", *flags, input=located))
    assert all(position_of(op).file.endswith(path) for op in back.ops)


@needs("mlir-opt-22")
@pytest.mark.parametrize("file", CASE_FILES, ids=lambda file: file.stem)
def test_the_generic_form_survives_mlir(file):
    generic = print_module(read_module(file), generic=True)
    flags = ["--allow-unregistered-dialect", *(UNVERIFIED if "fn.lambda" in generic else ())]
    back = parse_module(output_of("mlir-opt-22", *flags, input=generic))
    first = next(case for case in cases_of(file) if case.outcome == "GIVES")
    assert_close(first.run(back), json.loads(first.expected))


@needs("mlir-opt-22")
def test_what_mlir_prints_of_an_upstream_program_is_differentiated():
    file = HERE.parent / "cases/plain-mlir.mlir"
    # MLIR renames the parameters, but keeps the `ad.name` of the generic form.
    printed = output_of("mlir-opt-22", input=print_module(read_module(file), generic=True))
    assert "scf.while (" in printed
    module = parse_module(printed)
    for case in (case for case in cases_of(file) if case.outcome == "GIVES"):
        assert_close(case.run(module), json.loads(case.expected))


@pytest.mark.parametrize("backend", ["interpreter", "native"])
def test_output_without_heap_values_runs_in_tanoak(backend):
    module = checked_copy(read_module(HERE.parent / "cases/structs.mlir"))
    keep_only(module, [entry := add_entry(module, "norm", "gradient", ["c"])])
    lowered = module_of(module, ["lower-to-upstream"])
    assert "llvm" not in print_module(lowered)
    assert_close(run(lowered, entry, 3, 4, 2, backend=backend), [12, 16])


@needs("mlir-opt-22", "mlir-runner-22")
def test_mlir_runner_runs_a_derivative():
    source = f"""{(HERE / "programs/complex.mlir").read_text(encoding="utf-8")}
        func.func @main() -> f32 {{
          %x = arith.constant 4.0 : f64
          %c = agg.make(%x, %x) : (f64, f64) -> !Complex
          %d = ad.gradient @norm(%c) wrt ["c.im"] : (!Complex) -> f64
          %r = arith.truncf %d : f64 to f32
          func.return %r : f32
        }}"""
    upstream = print_module(module_of(source, ["lower-to-upstream"]))
    lowered = output_of("mlir-opt-22", *TO_LLVM.split(), input=upstream)
    assert float(output_of("mlir-runner-22", input=lowered)) == 8


@needs("mlir-opt-22", "mlir-runner-22")
@pytest.mark.parametrize(
    ("type", "op", "number", "expected"),
    [
        ("f64", "math.clampf %x to [%x, %x]", 2.0, 2.0),
        ("f80", "math.erf %x", 0.5, math.erf(0.5)),
        ("f80", "math.cbrt %x", 8.0, 2.0),
        ("f32", "math.expm1 %x", 1e-20, 1e-20),
        ("f80", "math.log1p %x", 1e-30, 1e-30),
    ],
)
def test_math_that_mlir_cannot_lower_is_replaced(type, op, number, expected):
    def resized(value, source, target):
        if source == target:
            return f"arith.bitcast {value} : {source} to {target}"
        return f"arith.{'extf' if source < target else 'truncf'} {value} : {source} to {target}"

    source = f"""
        func.func @main() -> f32 {{
          %number = arith.constant {number:e} : f32
          %x = {resized("%number", "f32", type)}
          %y = {op} : {type}
          %r = {resized("%y", type, "f32")}
          func.return %r : f32
        }}"""
    upstream = print_module(module_of(source, ["lower-to-upstream"]))
    lowered = output_of("mlir-opt-22", *TO_LLVM.split(), input=upstream)
    assert_close(float(output_of("mlir-runner-22", input=lowered)), expected, rel=1e-6, abs=0)


@needs("mlir-opt-22")
def test_tests_and_ops_on_indices_that_mlir_cannot_lower_are_replaced():
    source = """
        func.func @f(%x: f64, %i: index) -> (i1, index, index, i1) {
          %infinite = math.isinf %x : f64
          %power = math.ipowi %i, %i : index
          %sum, %carry = arith.addui_extended %i, %i : index, i1
          func.return %infinite, %power, %sum, %carry : i1, index, index, i1
        }"""
    lowered = module_of(source, ["lower-to-upstream"])
    assert output_of("mlir-opt-22", *TO_LLVM.split(), input=print_module(lowered))
    assert run(lowered, "f", -math.inf, -1) == [True, -1, -2, True]


@pytest.mark.parametrize(("name", "op"), [("expm1", "expm1 %x"), ("pow", "powf %x, %x")])
def test_a_function_that_would_hide_a_needed_c_function_is_refused(name, op):
    source = f"""
        func.func @{name}(%x: f64) -> f64 {{
          %y = math.{op} : f64
          func.return %y : f64
        }}"""
    with pytest.raises(CompileError, match=rf"<text>:2:1: error: .*needs the name @{name}"):
        module_of(source, ["lower-to-upstream"])


@pytest.mark.parametrize(
    ("x", "count", "expected"),
    [
        (-0.0, 3, [0, 0, -64, -1, 31]),
        (-300.0, 8, [-128, 0, 0, -1, 0]),
        (200.5, -1, [127, -56, 0, -1, 0]),
        (math.inf, 0, [127, -1, -8, -8, -8]),
        (math.nan, 7, [0, 0, 0, -1, 1]),
    ],
)
def test_ops_that_mlir_leaves_open_are_guarded(x, count, expected):
    source = """
        func.func @f(%both: tuple<f32, i8>) -> (i8, i8, i8, i8, i8, f32, f32) {
          %x = agg.get %both[0] : tuple<f32, i8> -> f32
          %count = agg.get %both[1] : tuple<f32, i8> -> i8
          %n = arith.constant -8 : i8
          %signed = arith.fptosi %x : f32 to i8
          %unsigned = arith.fptoui %x : f32 to i8
          %left = arith.shli %n, %count : i8
          %right = arith.shrsi %n, %count : i8
          %logical = arith.shrui %n, %count : i8
          %minus = arith.negf %x : f32
          %low = arith.minimumf %minus, %x : f32
          %high = arith.maximumf %x, %minus : f32
          func.return %signed, %unsigned, %left, %right, %logical, %low, %high
            : i8, i8, i8, i8, i8, f32, f32
        }"""
    lowered = module_of(source, ["lower-to-upstream"])
    assert print_module(lowered).count("arith.select") == 13
    *integers, low, high = run(lowered, "f", x, count)
    assert (integers, repr(low), repr(high)) == (expected, repr(-abs(x)), repr(abs(x)))


def test_the_docs_give_the_passes_that_are_tested():
    assert all(flag in DOCS.read_text(encoding="utf-8") for flag in TO_LLVM.split())


def test_a_second_run_changes_nothing():
    program = program_of(HERE.parent / "cases/trees.mlir")
    run_passes(program.streams.module, ["lower-to-upstream"])
    assert print_module(program.streams.module) == program.text


@pytest.mark.parametrize(
    ("operation", "fitting", "overflowing"),
    [("add", 2**62 - 1, 2**62), ("sub", -(2**62) + 1, -(2**62)), ("mul", 1, 2)],
)
@pytest.mark.parametrize("type", ["i64", "index"])
def test_overflow_is_detected(type, operation, fitting, overflowing):
    source = f"""
        func.func @f(%a: {type}, %b: {type}) {{
          %ok = core.fits "{operation}" %a, %b : {type}
          core.check %ok, "OverflowError", "overflow"
          func.return
        }}"""
    lowered = module_of(source, ["lower-to-upstream"])
    assert run(lowered, "f", 2**62, fitting) == []
    with pytest.raises(RunError, match=r"<text>:4:3: error: overflow"):
        run(lowered, "f", 2**62, overflowing)


@pytest.mark.parametrize("name", ["calloc", "tanoak.new"])
def test_the_names_of_the_runtime_are_refused(name):
    source = f"""
        func.func @{name}(%x: f64) -> tensor<1xf64> {{
          %t = tensor.from_elements %x : tensor<1xf64>
          func.return %t : tensor<1xf64>
        }}"""
    with pytest.raises(CompileError, match=r"<text>:2:1: error: .*runtime"):
        module_of(source, ["lower-to-upstream"])


def test_an_op_with_no_upstream_form_is_refused():
    source = """
        func.func @f(%object: !core.ref) -> i1 {
          %ok = core.numeric %object
          func.return %ok : i1
        }"""
    with pytest.raises(CompileError, match=r"<text>:3:3: error: 'core.numeric' has no form"):
        module_of(source, ["lower-to-upstream"])
