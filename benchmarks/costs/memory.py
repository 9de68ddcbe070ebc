"""Peak memory: of one gradient of a long loop, and of a TreeLSTM over many epochs.

It needs Linux and glibc.
"""

from collections.abc import Iterator
from pathlib import Path

from results import SUBJECT, Row
from timing import Options, peak_growth, peak_mebibytes, run_afresh
from trees import treelstm
from trees.structs import GRADIENTS, orbit, random_bodies

STEPS = 100_000, 1_000_000, 5_000_000
EPOCHS = 50


def _growth(name: str, steps: int) -> float:
    gradient = GRADIENTS[name](orbit, random_bodies(1))
    gradient(1)
    return peak_growth(lambda: gradient(steps))


def _peaks_by_epoch(treebank: Path, width: int) -> list[float]:
    step, peaks = treelstm.from_ir(*treelstm.workload(treebank, width), "f64"), []
    for _ in range(EPOCHS):
        step()
        peaks.append(peak_mebibytes())
    return peaks


def measure(options: Options) -> Iterator[Row]:
    for steps in options.sizes(STEPS):
        peaks = {name: run_afresh(_growth, name, steps) for name in options.wanted(GRADIENTS)}
        yield Row("memory", f"orbit, {steps}", "MiB", peaks.pop(SUBJECT), peaks)
    for width in options.sizes(treelstm.WIDTHS):
        first, *_, last = run_afresh(_peaks_by_epoch, options.treebank, width)
        yield Row("epochs", f"width {width}, after {EPOCHS}", "MiB", last, {"after 1": first})
