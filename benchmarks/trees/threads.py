"""The TreeLSTM's loss summed with `prange`, and its gradient, on two threads against one."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import tanoak
from results import SUBJECT, Row
from timing import Options, check_agreement, fresh_process, interleaved

from .treelstm import WIDTHS, from_python, twin, twin_arguments, workload


def parallel_loss(model: twin.Model, trees: list[twin.Tree]) -> float:
    total = 0.0
    for i in tanoak.prange(len(trees)):
        total += twin.encode(model, trees[i]).loss
    return total


def _seconds(treebank: Path, width: int) -> dict[str, float]:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, range(os.cpu_count() or 1))
    given = workload(treebank, width)
    gradient = from_python(*given, parallel_loss)
    check_agreement({SUBJECT: gradient, "the serial loss": from_python(*given)})
    loss = partial(tanoak.jit(parallel_loss, fastmath=True), *twin_arguments(*given))
    return interleaved({"loss": loss, "gradient": gradient}, rounds=2)


def measure(options: Options) -> Iterator[Row]:
    with fresh_process(TANOAK_THREADS="1") as one, fresh_process(TANOAK_THREADS="2") as two:
        for width in options.sizes(WIDTHS):
            workers = [one, two] * options.rounds
            turns = [each.submit(_seconds, options.treebank, width).result() for each in workers]
            for name in turns[0]:
                serial, parallel = (1e3 * min(turn[name] for turn in turns[i::2]) for i in (0, 1))
                yield Row(
                    "tree-threads", f"{name}, width {width}", "ms", parallel, {"1 thread": serial}
                )
