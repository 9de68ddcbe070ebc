"""Locates sensors from the distances between neighbours, by `least_squares` with `sparse=True`."""

from dataclasses import dataclass

import numpy as np
import tanoak
from scipy.optimize import least_squares
from scipy.spatial import KDTree


@dataclass(frozen=True)
class Survey:
    pairs: np.ndarray
    distances: np.ndarray
    anchors: np.ndarray
    """The positions of the first few sensors."""


def residuals(coordinates: np.ndarray, survey: Survey) -> np.ndarray:
    positions = coordinates.reshape(-1, 2)
    gaps = positions[survey.pairs[:, 0]] - positions[survey.pairs[:, 1]]
    drift = positions[: len(survey.anchors)] - survey.anchors
    return np.concatenate([np.linalg.norm(gaps, axis=1) - survey.distances, drift.ravel()])


def survey_of(positions: np.ndarray, reach: float, anchors: int = 20) -> Survey:
    pairs = KDTree(positions).query_pairs(reach, output_type="ndarray")
    distances = np.linalg.norm(positions[pairs[:, 0]] - positions[pairs[:, 1]], axis=1)
    return Survey(pairs, distances, positions[:anchors])


def locate(guess: np.ndarray, survey: Survey) -> np.ndarray:
    jacobian = tanoak.jacobian(residuals, sparse=True)
    fit = least_squares(residuals, guess.ravel(), jacobian, args=(survey,), gtol=1e-12)
    return fit.x.reshape(-1, 2)


if __name__ == "__main__":
    random = np.random.default_rng(0)
    truth = random.uniform(size=(5000, 2))
    survey = survey_of(truth, reach=0.04)
    guess = truth + random.normal(0, 0.001, truth.shape)
    print(f"{len(survey.pairs):,} distances between {len(truth):,} sensors")
    for name, positions in {"guess": guess, "fit": locate(guess, survey)}.items():
        print(f"median error of the {name}: {np.median(np.abs(positions - truth)):.1e}")
