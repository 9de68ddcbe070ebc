"""The docs list what compiles, and MLIR's own tool reads and writes the same text."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from running import assert_close, module_of, on_both_backends, run
from tanoak.backend.interpreter import Interpreter
from tanoak.diagnostics import CompileError
from tanoak.dialects.text import parse_module, print_module
from tanoak.dialects.upstream.linalg.named import NAMED, RETIRED
from tanoak.passes.lower_to_core import lowered_ops
from tanoak.passes.pipeline import run_passes
from tanoak.passes.source.legalize import atomics, index, indirect_calls, llvm, vector

HERE = Path(__file__).parent
MLIR_OPT = shutil.which("mlir-opt-22")

needs_mlir = pytest.mark.skipif(MLIR_OPT is None, reason="mlir-opt-22 is not installed")


def test_the_docs_list_every_upstream_op_that_compiles():
    page = (HERE.parents[1] / "docs" / "upstream-ops.md").read_text()
    listed = {
        f"{dialect}.{name}"
        for dialect, names in re.findall(r"^\| `(\w+)` \| (`.*`) \|$", page, re.MULTILINE)
        for name in re.findall(r"`([\w.]+)`", names)
    }
    own = ("ad.", "adt.", "agg.", "builtin.", "core.")
    without_a_rule = {"cf.br", "cf.cond_br", "cf.switch", "func.func", "memref.global"}
    without_a_rule |= {"llvm.comdat", "llvm.comdat_selector", "llvm.func", "llvm.mlir.global"}
    for conversion in (atomics, index, indirect_calls, llvm, vector):
        without_a_rule.update(conversion.RULES)
    assert listed == {name for name in lowered_ops() if not name.startswith(own)} | without_a_rule


@pytest.mark.parametrize("name", ["data", "loops", "memrefs"])
def test_lowering_again_changes_nothing(name):
    source = (HERE / "programs" / f"{name}.mlir").read_text()
    module = module_of(source, ["lower-match", "lower-to-core"])
    once = print_module(module)
    run_passes(module, ["structure-control-flow", "lower-to-core"])
    assert print_module(module) == once


def mlir_opt(text, *flags):
    done = subprocess.run([MLIR_OPT, *flags], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@needs_mlir
@pytest.mark.parametrize(
    ("name", "generic"),
    [
        *((name, False) for name in ("linalg", "loops", "memrefs", "polybench", "tensors")),
        *(("tiling", generic) for generic in (False, True)),
        *((name, True) for name in ("linalg", "memrefs", "tensors")),
    ],
)
def test_a_trip_through_tanoak_keeps_what_mlir_reads(name, generic):
    def normal(text):
        return re.sub(r" \{ad\.name = \"\w+\"\}", "", mlir_opt(text))

    source = (HERE / "programs" / f"{name}.mlir").read_text()
    module = parse_module(mlir_opt(source, *["--mlir-print-op-generic"] * generic))
    module.verify()
    assert normal(print_module(module, generic)) == normal(source)


def named_op_example(name):
    """A function that applies the op, and arguments for it."""
    element = "i32" if re.search("unsigned|quantized|_q$", name) else "f64"
    extra = ""
    if subscripts := NAMED[name].SUBSCRIPTS:
        first, *others = subscripts.replace("->", ",").split(",")
        windows = sum(map(str.isupper, subscripts))
        shapes = [[6 if x.upper() in subscripts else 2 for x in first]]
        shapes += [[2] * len(each) for each in others]
        if windows and len(first) > windows:
            steps = {"strides": [2, 1, 3][:windows], "dilations": [3, 2, 1][:windows]}
            listed = (
                f"{key} = dense<{each}> : tensor<{windows}xi64>" for key, each in steps.items()
            )
            extra = f"{{{', '.join(listed)}}}"
    elif name == "contract":
        maps = (f"affine_map<(i, j, k) -> ({each})>" for each in ("k, i", "j, k", "j, i"))
        shapes, extra = [[3, 3]] * 3, f"indexing_maps = [{', '.join(maps)}]"
    else:
        binary = ("add", "sub", "mul", "div", "div_unsigned", "max", "min", "powf")
        shapes = [[3]] * (4 if name == "select" else 3 if name in binary else 2)
    types = [f"tensor<{''.join(f'{n}x' for n in shape)}{element}>" for shape in shapes]
    rng = np.random.default_rng(0)
    arguments = [
        rng.choice([-9, -2, 3, 5, 8], shape).astype("i4")
        if element == "i32"
        else rng.uniform(1, 3, shape)
        for shape in shapes
    ]
    for position, shape in enumerate(shapes[:-1]):
        if not shape:
            types[position], arguments[position] = element, arguments[position].item()
    if name == "fill_rng_2d":
        types[2], arguments[2] = "i32", 7
    if name == "fill":
        types[0], arguments[0] = "f64", 2.5
    if name == "select":
        types[0], arguments[0] = "tensor<3xi1>", np.array([True, False, True])
    *inputs, output = (f"%a{position}" for position in range(len(types)))
    text = f"""
        func.func @{name}({", ".join(f"%a{i}: {t}" for i, t in enumerate(types))}) -> {types[-1]} {{
          %r = linalg.{name} {extra} ins({", ".join(inputs)} : {", ".join(types[:-1])})
              outs({output} : {types[-1]}) -> {types[-1]}
          return %r : {types[-1]}
        }}
    """
    return text, arguments


@needs_mlir
def test_each_named_op_means_what_mlir_expands_it_to():
    examples = {name: named_op_example(name) for name in NAMED if name not in RETIRED}
    source = "".join(text for text, _ in examples.values())
    generic = Interpreter(parse_module(mlir_opt(source, "--linalg-generalize-named-ops")))
    lowered = Interpreter(module_of(source, ["type-check", "lower-to-core"]))
    for name, (_, arguments) in examples.items():
        assert_close({name: lowered.call(name, arguments)}, {name: generic.call(name, arguments)})


@pytest.mark.parametrize("name", RETIRED)
def test_a_retired_product_transposes_the_operand_that_it_names(name):
    text, (a, b, start) = named_op_example(name)
    product = a.mT @ b if name.endswith("a") else a @ b.mT
    assert_close(run(text, name, a, b, start), start + product)


@on_both_backends
def test_an_elided_constant_is_refused_at_its_line(backend):
    text = """func.func @f() -> tensor<2xf32> {
      %weights = arith.constant dense_resource<__elided__> : tensor<2xf32>
      return %weights : tensor<2xf32>
    }"""
    with pytest.raises(CompileError, match=r":2:7: error: the elements .* were elided"):
        run(text, "f", backend=backend)
