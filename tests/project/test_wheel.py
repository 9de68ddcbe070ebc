"""The package as a user gets it."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]

PROGRAM = """
import sys
import numpy as np
import tanoak, tanoak.authoring, tanoak.testing
from tanoak.backend import units
from tanoak.tools import run

def cube(x: float) -> float:
    return x * x * x

def dense(w):
    return np.sum(np.tanh(w @ w))

assert tanoak.__file__.startswith(sys.argv[1])
# Installation has compiled these.
units.compile_unit = sys.modules["tanoak.boundary.converter.assembling"] = None
assert tanoak.grad(dense)(np.zeros((9, 9))).sum() == 0
print(tanoak.grad(cube)(2.0))
run.main(["layer.mlir", "--entry=f", "--gradient=x", "--args=[0]"])
print(tanoak.load("layer.mlir").f(1000.0))
"""

LAYER = """
func.func @f(%x: f64) -> f64 {
  %y = nn.softplus %x : f64
  func.return %y : f64
}
"""


def files_in(folder):
    return {file.relative_to(folder) for file in folder.rglob("*") if file.is_file()}


def test_the_wheel_runs_outside_the_checkout_and_finds_an_installed_plugin(tmp_path):
    source, target = tmp_path / "source", tmp_path / "installed"
    leftovers = shutil.ignore_patterns(
        ".*", "__pycache__", "*.egg-info", "*.prebuilt", "build", "dist", "tests"
    )
    shutil.copytree(ROOT, source, ignore=leftovers)
    shipped = {
        file
        for file in files_in(source)
        if file.parts[0] not in ("benchmarks", "docs", "examples") and len(file.parts) > 1
    }
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-compile"]
    options = ["--no-deps", "--no-build-isolation", "--target", target]
    subprocess.run([*install, *options, source, source / "examples" / "plugin"], check=True)
    assert shipped - files_in(target / "tanoak") == set()

    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "layer.mlir").write_text(LAYER)
    # With -S, the editable install's hook is not run, so nothing can come from the checkout.
    path = os.pathsep.join([str(target), *site.getsitepackages()])
    output = subprocess.check_output(
        [sys.executable, "-S", "program.py", target],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": path},
        text=True,
    )
    assert output.split() == ["12.0", "0.5", "1000.0"]
