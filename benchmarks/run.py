"""Times Tanoak beside C, JAX, PyTorch and Enzyme, after checking the answers.

A ratio is Tanoak's cost over the best peer's, so less than 1 is a win.
"""

import argparse
import os
import shutil
import sys
import time
import traceback
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from foreign import keep_freed_memory
from results import save, summary
from timing import Options

HERE = Path(__file__).parent

BENCHMARKS = {
    "models": "models",
    "model-memory": "models.memory",
    "per-example": "models.per_example",
    "treelstm": "trees.treelstm",
    "forests": "trees.forests",
    "expression": "trees.expression",
    "structs": "trees.structs",
    "kernels": "kernels",
    "lists": "trees.lists",
    "matching": "trees.matching",
    "threads": "models.threads",
    "tree-threads": "trees.threads",
    "memory": "costs.memory",
    "first-call": "costs.first_call",
    "start-up": "costs.start_up",
    "compile-time": "costs.compile_time",
    "large-programs": "costs.large_programs",
    "overhead": "costs.overhead",
    "conversion": "costs.conversion",
    "callbacks": "costs.callbacks",
    "containers": "costs.containers",
    "fft": "costs.fft",
    "linalg": "costs.linalg",
    "ode": "costs.ode",
    "sparse": "costs.sparse",
}
"""Each module's `measure(options)` yields rows."""

INSTALLED = {
    "C": shutil.which(os.environ.get("CC", "cc")),
    "JAX": find_spec("jax"),
    "PyTorch": find_spec("torch"),
    "Enzyme": find_spec("enzyme_ad"),
    "Diffrax": find_spec("diffrax"),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add, installed = parser.add_argument, [name for name, found in INSTALLED.items() if found]
    add("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}; all by default")
    add("--peers", nargs="*", choices=installed, default=installed)
    add("--rounds", type=int, default=5)
    add("--smallest", action="store_true", help="run one size of each")
    add(
        "--cases",
        nargs="+",
        default=(),
        metavar="CASE",
        help="which models, or cases of linalg, to run",
    )
    add("--cpu-time", action="store_true", help="time the models by CPU time, on a busy machine")
    add("--treebank", type=Path, default=HERE.parent / "examples" / "treelstm" / "trees.txt")
    add("--json", type=Path, metavar="FILE", help="where to add the results")
    given = parser.parse_args()
    if unknown := set(given.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")
    return given


def main() -> None:
    given, failures = parse_options(), []
    clock = time.process_time if given.cpu_time else time.perf_counter
    options = Options(given.rounds, given.peers, given.treebank, given.smallest, given.cases, clock)
    keep_freed_memory()
    # Nothing else holds JAX to one thread.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for name in given.names or BENCHMARKS:
        rows = []
        try:
            for row in import_module(BENCHMARKS[name]).measure(options):
                rows.append(row)
                print(row, flush=True)
        except Exception:
            traceback.print_exc()
            failures.append(name)
        for line in summary(rows):
            print(line)
        save(given.json, rows)
    if failures:
        sys.exit(f"failed: {', '.join(failures)}")


if __name__ == "__main__":
    main()
