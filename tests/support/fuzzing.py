"""What the generators of random programs share: a worker process, and the command line."""

import argparse
import gc
import signal
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from tanoak.passes.analysis import work
from tanoak.passes.optimize.forests import estimates, lifting, products, roots

_SEEDS_PER_REPORT = 10


class Failure(NamedTuple):
    stage: str
    kind: str
    detail: str


def watched_native_code():
    """A call that leaks raises, even after an error."""
    return patch("tanoak.boundary.converter.caller.CHECKS_LEAKS", True)


def tiny_chunks(enabled=True):
    """Code that is compiled meanwhile cuts every loop and product that it can into chunks."""
    return patch.object(work, "GRAIN", 1 if enabled else work.GRAIN)


@contextmanager
def tiny_forests():
    """Code that is compiled meanwhile batches every product that it can, two lanes at a turn."""
    with (
        patch.multiple(products, BATCHED_MATRIX=1, _SHORTEST_SIDE=2),
        patch.multiple(estimates, BATCHED_MATRIX=1, FEWEST_ITERATIONS=1),
        patch.multiple(roots, FEWEST_ITERATIONS=1),
        patch.multiple(lifting, MOST_LANES=2, _DEEPEST=2),
    ):
        yield


def _check_in_time(check, cpu_seconds, case, options):
    warnings.simplefilter("ignore")
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    gc.disable()  # Nearly all that a check builds is alive until it ends.
    try:
        return check(case, **options)
    finally:
        gc.enable()


class _Worker:
    """Checks in another process, so that a crash or a hang is a failure like any other."""

    def __init__(self, check, cpu_seconds=60):
        self._job = partial(_check_in_time, check, cpu_seconds)
        self._pool = ProcessPoolExecutor(1)

    def check(self, case, options):
        try:
            return self._pool.submit(self._job, case, options).result()
        except BrokenProcessPool:
            self._pool = ProcessPoolExecutor(1)
            return Failure("in a pass or natively", "crash", "it died or ran out of time")


def options_at(seed, periods):
    return {name: seed % period == 0 for name, period in periods.items()}


class Fuzzer(NamedTuple):
    generate: Callable
    """From a seed to a program."""
    case_of: Callable
    """From a program to what `check` takes, or to None if it cannot be checked."""
    check: Callable
    """Gives a `Failure`, or counts of what it compared."""
    periods: dict
    """Each option of `check` is on for the seeds that its period divides."""
    shrink: Callable
    describe: Callable
    """From a case and its failure to the text of a file."""
    suffix: str

    def main(self):
        """Check the seeds that the command line names, and give the exit status."""
        given = self._parser().parse_args()
        periods = {name: getattr(given, name) for name in self.periods}
        worker, counts = _Worker(self.check), Counter()
        for seed in range(given.first, given.stop):
            program, options = self.generate(seed), options_at(seed, periods)
            case = self.case_of(program)
            found = worker.check(case, options) if case else Counter(dropped=1)
            if isinstance(found, Failure):
                print(f"seed {seed}: {found.stage}: {found.kind}", flush=True)
                given.out.mkdir(parents=True, exist_ok=True)
                path = given.out / f"{seed}{self.suffix}"
                path.write_text(self.describe(case, found))
                if not given.no_shrink:
                    path.write_text(self._shrunk(worker, program, options, found))
                found = Counter(["refused" if found.kind == "refused" else "failed"])
            counts += found
            if (seed + 1) % _SEEDS_PER_REPORT == 0 or seed + 1 == given.stop:
                print(f"up to seed {seed}: {dict(counts)}", flush=True)
        return 1 if counts["failed"] else 0

    def _parser(self):
        parser = argparse.ArgumentParser(
            description="Checks a range of seeds, and writes each failure, shrunk, to a file."
        )
        parser.add_argument("first", type=int)
        parser.add_argument("stop", type=int, help="the seed after the last")
        for name, period in self.periods.items():
            flag, help = f"--{name.replace('_', '-')}", f"on each Kth seed (default: {period})"
            parser.add_argument(flag, type=int, default=period, metavar="K", help=help)
        parser.add_argument("--no-shrink", action="store_true")
        parser.add_argument("--out", type=Path, default=Path("fuzz-failures"))
        return parser

    def _shrunk(self, worker, program, options, failure):
        last = [self.case_of(program), failure]

        def fails(candidate):
            found = (case := self.case_of(candidate)) and worker.check(case, options)
            if is_alike := isinstance(found, Failure) and found[:2] == failure[:2]:
                last[:] = case, found
            return is_alike

        self.shrink(program, fails)
        return self.describe(*last)
