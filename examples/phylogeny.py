"""Finds a tree's most likely branch lengths under the Jukes-Cantor model, by pruning."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
import tanoak


@dataclass
class Clade:
    length: float
    sequence: str = ""
    children: list[Clade] = field(default_factory=list)

    def likelihoods(self, site: int) -> np.ndarray:
        """The chance of the bases at the tips, for each base at the top of this branch."""
        below = np.ones(4) if self.children else np.eye(4)["ACGT".index(self.sequence[site])]
        for child in self.children:
            below *= child.likelihoods(site)
        unchanged = math.exp(-4 / 3 * self.length)
        return unchanged * below + (1 - unchanged) * below.mean()


def log_likelihood(tree: Clade, sites: int) -> float:
    return sum(math.log(tree.likelihoods(site).mean()) for site in range(sites))


def fit(tree: Clade, sites: int, steps: int = 200) -> Clade:
    """Climbs in the logarithm of each length, which keeps it positive."""
    for _ in range(steps):
        slope = tanoak.grad(log_likelihood)(tree, sites)
        tree = tanoak.tree_map(lambda t, dt: t * math.exp(2 * t * dt / sites), tree, slope)
    return tree


if __name__ == "__main__":
    rodents = [Clade(0.1, "ACGTTCGAACGTAGGTACCT"), Clade(0.1, "ACGTTCGAACTTAGGTACGT")]
    tips = [Clade(0.1, "ACGTACGTACGTACGTACGT"), Clade(0.1, "ACGAACGTACGTACGTGCGT")]
    print(fit(Clade(0.0, children=[*tips, Clade(0.1, children=rodents)]), sites=20))
