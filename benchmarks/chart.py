"""Draws results as a chart: a bar for each benchmark's geometric mean, and a dot for each case."""

import argparse
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure
from results import Row, load, mean_ratios

WIN, LOSS = "#2f7d5b", "#c4573a"
PEERS = {"C", "Enzyme", "JAX", "PyTorch"}
"""Only comparisons with other tools are drawn."""


def draw(rows: list[Row]) -> Figure:
    means = mean_ratios(rows)
    figure = Figure(figsize=(7, 1 + 0.3 * len(means)), layout="constrained")
    axes, labels = figure.subplots(), []
    for y, (benchmark, ratio) in enumerate(means.items()):
        cases = [row for row in rows if row.benchmark == benchmark and row.ratio]
        best = sorted({min(row.peers, key=row.peers.__getitem__) for row in cases})
        labels.append(f"{benchmark} against {' or '.join(best)}")
        axes.barh(y, 1 / ratio - 1, left=1, height=0.6, color=WIN if ratio <= 1 else LOSS)
        axes.plot([1 / row.ratio for row in cases], [y] * len(cases), "k.", markersize=4)
        axes.text(1.02, y, f"{1 / ratio:.2f}", va="center", transform=axes.get_yaxis_transform())
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("The best peer's cost over Tanoak's (right of 1, Tanoak wins)")
    axes.set_yticks(range(len(means)), labels)
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="JSON from run.py or compare.py")
    parser.add_argument("-o", "--output", type=Path, required=True, help="an SVG file")
    options = parser.parse_args()
    rows = [row for path in options.results for row in load(path) if PEERS & set(row.peers)]
    if not rows:
        parser.error("the files hold no comparison with a peer")
    # The same results give the same small file.
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tanoak"})
    draw(rows).savefig(options.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
