"""What a new process waits for: a first gradient, a run after an edit, and `tanoak-opt`.

Imports are counted, JAX's too. The cache is empty, and the runtime is as installation left it.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import models
import numpy as np
from results import SUBJECT, Row
from timing import Options, check_agreement, interleaved, run_afresh

_MAKERS = {SUBJECT: models.with_tanoak, "JAX": models.with_jax}

_SCRIPT = """
import numpy as np
import tanoak

RATE = 0.1

def loss(w, x):
    return np.mean(np.log1p(np.exp(-x @ w)))

w, x = np.ones(3), np.ones((5, 3))
w -= RATE * tanoak.grad({function})(w, x)
"""

_IR = """
func.func @square(%x: f64) -> f64 {
  %y = arith.mulf %x, %x : f64
  func.return %y : f64
}
"""


def _first_gradient(tool: str, name: str) -> tuple[float, list[np.ndarray]]:
    start = perf_counter()
    answer = models.arrays_from(_MAKERS[tool](models.MODELS[name]))
    return perf_counter() - start, answer


def _first_gradients(options: Options) -> Iterator[Row]:
    for name in options.chosen(list(models.MODELS)):
        runs = {
            tool: run_afresh(_first_gradient, tool, name, TANOAK_CACHE_DIR="")
            for tool in options.wanted(_MAKERS)
        }
        is_single = runs[SUBJECT][1][0].dtype == np.float32
        answers = {tool: answer.copy for tool, (_, answer) in runs.items()}
        check_agreement(answers, 1e-4 if is_single else 1e-9)
        seconds = {tool: time for tool, (time, _) in runs.items()}
        yield Row("first-model", name, "s", seconds.pop(SUBJECT), seconds)


def _after_an_edit(folder: Path, case: str, function: str, rounds: int) -> Row:
    """Each edited run has a new learning rate, and one more comment above the function."""
    script, edits = folder / f"{case}.py", [""]

    def run(edit: str) -> None:
        edits.append(edits[-1] + edit)
        text = _SCRIPT.format(function=function).replace("0.1", f"0.{len(edits[-1]) + 1}")
        script.write_text(edits[-1] + text)
        environment = os.environ | {"TANOAK_CACHE_DIR": str(folder / "cache")}
        subprocess.run([sys.executable, script], env=environment, check=True)

    seconds = interleaved({SUBJECT: partial(run, "#\n"), "unchanged": partial(run, "")}, rounds)
    return Row("edited", case, "s", seconds.pop(SUBJECT), seconds)


def _opt(folder: Path, rounds: int) -> Row:
    (file := folder / "square.mlir").write_text(_IR)
    commands = {SUBJECT: "tanoak-opt", "xdsl-opt": "xdsl-opt"}
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    beside = Path(sys.executable).with_name
    seconds = interleaved({k: partial(run, [beside(v), file]) for k, v in commands.items()}, rounds)
    return Row("opt", "a small file", "s", seconds.pop(SUBJECT), seconds)


def measure(options: Options) -> Iterator[Row]:
    yield from _first_gradients(options)
    with TemporaryDirectory() as folder:
        yield _after_an_edit(Path(folder), "named", "loss", options.rounds)
        yield _after_an_edit(Path(folder), "lambda", "lambda w, x: loss(w, x)", options.rounds)
        yield _opt(Path(folder), options.rounds)
