"""Tunes the parts of a ladder filter to a Butterworth response, and saves a plot of it.

python examples/filter_design.py response.png
"""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass

import numpy as np
import tanoak
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Inductor:
    """In series with the rest of the ladder."""

    henries: float
    rest: Ladder


@dataclass(frozen=True)
class Capacitor:
    """Across the rest of the ladder."""

    farads: float
    rest: Ladder


Ladder = Inductor | Capacitor | None
"""It runs from a source of 1 ohm to a load of 1 ohm."""

FREQUENCIES = np.logspace(-1, 0.7, 40)
BUTTERWORTH = -10 * np.log10(1 + FREQUENCIES**6)
GUESS = Inductor(0.5, Capacitor(0.8, Inductor(0.5, None)))


def drive(ladder: Ladder, w: float) -> tuple[complex, complex]:
    """The voltage and current that put one volt across the load."""
    if ladder is None:
        return 1, 1
    volts, amps = drive(ladder.rest, w)
    match ladder:
        case Inductor(henries):
            return volts + 1j * w * henries * amps, amps
        case Capacitor(farads):
            return volts, amps + 1j * w * farads * volts


def decibels(ladder: Ladder) -> np.ndarray:
    return np.array([20 * math.log10(2 / abs(sum(drive(ladder, w)))) for w in FREQUENCIES])


def misfit(ladder: Ladder) -> float:
    return np.mean((decibels(ladder) - BUTTERWORTH) ** 2)


def tune(ladder: Ladder, steps: int = 2000) -> Ladder:
    velocity = tanoak.zero(ladder)
    for _ in range(steps):
        velocity = tanoak.move(tanoak.grad(misfit)(ladder), velocity, 0.95)
        ladder = tanoak.move(ladder, velocity, -0.001)
    return ladder


def plot(tuned: Ladder, path: str) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="Frequency (rad/s)", ylabel="Gain (dB)")
    axes.plot(FREQUENCIES, decibels(GUESS), "--", label="First guess")
    axes.plot(FREQUENCIES, decibels(tuned), label="Tuned")
    axes.plot(FREQUENCIES, BUTTERWORTH, "k.", label="Third-order Butterworth")
    axes.legend()
    figure.savefig(path)


if __name__ == "__main__":
    print(tuned := tune(GUESS))
    plot(tuned, sys.argv[1] if len(sys.argv) > 1 else "response.png")
