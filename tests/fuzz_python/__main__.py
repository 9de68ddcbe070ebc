"""Checks a range of seeds, and writes each failure, shrunk, to a file."""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "support"))
os.environ.update(TANOAK_CACHE_DIR="", TANOAK_CHECK_LEAKS="1")

from fuzzing import Failure, Worker

from .checks import check
from .programs import generate, shrink, source_of


def _describe(source, failure):
    lines = [f"{failure.stage}: {failure.kind}", *failure.detail.splitlines()]
    return "".join(f"# {line}\n" for line in lines) + source


def _report(worker, program, failure, optimized):
    options = {"derivatives": failure.stage != "jit", "optimized": optimized}
    last = [source_of(program), failure]

    def fails(candidate):
        found = worker.check(source := source_of(candidate), **options)
        if is_alike := isinstance(found, Failure) and found[:2] == failure[:2]:
            last[:] = source, found
        return is_alike

    shrink(program, fails)
    return _describe(*last)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz_python", description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("stop", type=int, help="the seed after the last")
    parser.add_argument("--statements", type=int, default=3, help="the size of programs")
    parser.add_argument("--derivatives", type=int, default=4, metavar="K", help="on each Kth seed")
    parser.add_argument("--optimized", type=int, default=7, metavar="K", help="on each Kth seed")
    parser.add_argument("--no-shrink", action="store_true")
    parser.add_argument("--out", type=Path, default=Path("fuzz-failures"))
    options = parser.parse_args()
    worker, counts = Worker(check, cpu_seconds=25), Counter()
    for seed in range(options.first, options.stop):
        program, optimized = generate(seed, options.statements), seed % options.optimized == 0
        source = source_of(program)
        found = worker.check(
            source, derivatives=seed % options.derivatives == 0, optimized=optimized
        )
        if isinstance(found, Counter):
            counts.update(found)
        else:
            counts["refused" if found.kind == "refused" else "failed"] += 1
            print(f"seed {seed}: {found.stage}: {found.kind}", flush=True)
            options.out.mkdir(parents=True, exist_ok=True)
            path = options.out / f"{seed}.py"
            path.write_text(_describe(source, found))
            if not options.no_shrink:
                path.write_text(_report(worker, program, found, optimized))
        if seed % 10 == 9 or seed == options.stop - 1:
            print(f"up to seed {seed}: {dict(counts)}", flush=True)
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
