"""Fits an SIR model with a lockdown to daily case counts, by `scipy.optimize` through `ravel`."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import tanoak
from scipy.optimize import minimize


@dataclass(frozen=True)
class Lockdown:
    day: int
    contacts: float
    """The share of contacts that remain."""


@dataclass(frozen=True)
class Epidemic:
    infection: float
    recovery: float
    lockdown: Lockdown | None = None
    population: Annotated[float, tanoak.nodiff] = 100_000.0


def daily_cases(model: Epidemic, days: int) -> list[float]:
    susceptible, infected = model.population - 20, 20
    cases = []
    for day in range(days):
        rate = model.infection
        if model.lockdown and day >= model.lockdown.day:
            rate *= model.lockdown.contacts
        new = -susceptible * math.expm1(-rate * infected / model.population)
        susceptible -= new
        infected += new - model.recovery * infected
        cases.append(new)
    return cases


def deviance(model: Epidemic, counts: np.ndarray) -> float:
    """The mean Poisson deviance."""
    means = np.array(daily_cases(model, len(counts)))
    return 2 * np.mean(means - counts + counts * np.log(np.maximum(counts, 1) / means))


def fit(guess: Epidemic, counts: np.ndarray) -> Epidemic:
    start, unravel = tanoak.ravel(guess)

    def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = tanoak.value_and_grad(deviance)(unravel(vector), counts)
        return value, tanoak.ravel(slope)[0]

    return unravel(minimize(objective, start, jac=True, bounds=[(0.01, 0.99)] * len(start)).x)


if __name__ == "__main__":
    truth = Epidemic(0.45, 0.2, Lockdown(day=20, contacts=0.35))
    counts = np.random.default_rng(0).poisson(daily_cases(truth, 60))
    print(fit(Epidemic(0.3, 0.1, Lockdown(day=20, contacts=0.8)), counts))
