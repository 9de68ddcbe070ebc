"""What every benchmark gives: rows that set Tanoak beside its peers, printed and kept as JSON."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

SUBJECT = "Tanoak"


class Row(NamedTuple):
    benchmark: str
    case: str
    unit: str
    ours: float
    peers: dict[str, float]
    """What `ours` is judged against, in the same unit. Less is better."""
    others: dict[str, float] = {}  # noqa: RUF012
    """Figures that are only shown."""

    @property
    def ratio(self) -> float | None:
        """Our cost over the best peer's."""
        best = min(self.peers.values(), default=0)
        return self.ours / best if best > 0 else None

    def __str__(self) -> str:
        figures = {SUBJECT: self.ours} | self.peers | self.others
        cells = ", ".join(f"{name} {_rounded(value)}" for name, value in figures.items())
        ratio = "" if self.ratio is None else f"{self.ratio:.2f}x"
        return f"{self.benchmark:<12} {self.case:<32} {ratio:>8}  {cells} {self.unit}"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def mean_ratios(rows: Iterable[Row]) -> dict[str, float]:
    """Each benchmark's geometric mean."""
    ratios = defaultdict(list)
    for row in rows:
        if row.ratio:
            ratios[row.benchmark].append(row.ratio)
    return {benchmark: geometric_mean(each) for benchmark, each in ratios.items()}


def summary(rows: list[Row]) -> Iterator[str]:
    """A line for each benchmark that has several ratios."""
    for benchmark, mean in mean_ratios(rows).items():
        ratios = {row.case: row.ratio for row in rows if row.benchmark == benchmark and row.ratio}
        if len(ratios) > 1:
            worst = max(ratios, key=ratios.__getitem__)
            yield f"{benchmark}: geometric mean {mean:.2f}x, worst {ratios[worst]:.2f}x ({worst})"


def load(path: Path | None) -> list[Row]:
    exists = path is not None and path.exists()
    return [Row(**row) for row in json.loads(path.read_text())["rows"]] if exists else []


def save(path: Path | None, rows: list[Row]) -> None:
    """The file keeps its rows of other benchmarks."""
    if path is None or not rows:
        return
    fresh = {row.benchmark for row in rows}
    rows = [row for row in load(path) if row.benchmark not in fresh] + rows
    means = mean_ratios(rows)
    totals = {"ratios": means, "geometric_mean": geometric_mean(means.values()) if means else None}
    path.write_text(json.dumps(totals | {"rows": [row._asdict() for row in rows]}, indent=1) + "\n")
