"""Checks a range of seeds, and writes each failure, shrunk, to a file."""

import argparse
import sys
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "support"))

from fuzzing import Worker

from .checks import case_of, check
from .generator import generate
from .shrinking import shrink


def _report(worker, program, failure, extras):
    options = {"native": failure.stage.endswith("natively"), **extras}

    def fails(candidate):
        found = (case := case_of(candidate)) and worker.check(case, **options)
        return bool(found) and found[:2] == failure[:2]

    case = case_of(shrink(program, fails))
    return _describe(case, worker.check(case, each_pass=True) or failure)


def _describe(case, failure):
    lines = [f"{failure.stage}: {failure.kind}", *failure.detail.splitlines()]
    lines += [] if case.inlines else ["Small functions were not inlined."]
    lines += [f"@{call.entry}{call.arguments} gives {call.results}" for call in case.calls]
    return "".join(f"// {' '.join(line.split())}\n" for line in lines) + case.text


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("stop", type=int, help="the seed after the last")
    parser.add_argument("--steps", type=int, default=12, help="the size of programs")
    parser.add_argument("--optimized", type=int, default=7, metavar="K", help="on each Kth seed")
    parser.add_argument("--each-pass", type=int, default=25, metavar="K", help="on each Kth seed")
    parser.add_argument("--no-shrink", action="store_true")
    parser.add_argument("--out", type=Path, default=Path("fuzz-failures"))
    options = parser.parse_args()
    worker, counts = Worker(check), Counter()
    for seed in range(options.first, options.stop):
        program = generate(seed, options.steps)
        extras = {
            "optimized": seed % options.optimized == 0,
            "each_pass": seed % options.each_pass == 0,
        }
        if (case := case_of(program)) is None:
            counts["dropped"] += 1
        elif (failure := worker.check(case, **extras)) is None:
            counts.update(clean=1, **{name: int(was_run) for name, was_run in extras.items()})
        else:
            counts["failed"] += 1
            print(f"seed {seed}: {failure.stage}: {failure.kind}", flush=True)
            options.out.mkdir(parents=True, exist_ok=True)
            path = options.out / f"{seed}.mlir"
            path.write_text(_describe(case, failure))
            if not options.no_shrink:
                path.write_text(_report(worker, program, failure, extras))
        if seed % 50 == 49 or seed == options.stop - 1:
            print(f"up to seed {seed}: {dict(counts)}", flush=True)
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
