"""A robot arm: writes through views, keyword-only fields and a Jacobian."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import tanoak
from both_ways import agree, slope_by_differences


@dataclass(kw_only=True)
class Joint:
    kind: Literal["revolute", "prismatic"] = "revolute"
    axis: np.ndarray
    offset: np.ndarray
    limits: tuple[float, float] = (-math.pi, math.pi)

    def __post_init__(self):
        self.axis = self.axis / np.linalg.norm(self.axis)


def skew(v: np.ndarray) -> np.ndarray:
    x, y, z = v
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def transform(joint: Joint, q: float) -> np.ndarray:
    T = np.eye(4)
    T[:3, 3] = joint.offset
    q = np.clip(q, *joint.limits)
    if joint.kind == "revolute":
        K = skew(joint.axis)
        T[:3, :3] += np.sin(q) * K + (1 - np.cos(q)) * K @ K
    else:
        T[:3, -1] += q * joint.axis
    return T


def tip(q: np.ndarray, arm: list[Joint]) -> np.ndarray:
    T = functools.reduce(
        np.matmul, (transform(j, a) for j, a in zip(arm, q, strict=True)), np.eye(4)
    )
    return T[:3, 3]


def inverse(q: np.ndarray, arm: list[Joint], goal: np.ndarray, damping: float = 1e-2) -> int:
    for step in range(50):  # noqa: B007
        error = goal - tip(q, arm)
        if np.linalg.norm(error) < 1e-6:
            break
        J = np.stack(
            [(tip(q + 1e-3 * e, arm) - tip(q, arm)) / 1e-3 for e in np.eye(len(q))], axis=1
        )
        q += J.T @ np.linalg.solve(J @ J.T + damping * np.identity(3), error)
    else:
        raise RuntimeError(f"no convergence after {step} steps")
    return step


def twist(a: np.ndarray) -> np.ndarray:
    return np.cross(Joint(axis=a, offset=np.zeros(3)).axis, np.array([0.0, 0.0, 1.0]))


ARM = [
    Joint(axis=np.array([0.0, 0, 2]), offset=np.array([0.0, 0, 1])),
    Joint(axis=np.array([0.0, 1, 0]), offset=np.array([1.0, 0, 0])),
    Joint(kind="prismatic", axis=np.array([1.0, 0, 0]), offset=np.array([1.0, 0, 0])),
]
Q = np.array([0.3, -0.4, 0.2])


def test_inverse_kinematics():
    agree(inverse, (Q, ARM, np.array([1.5, 1.0, 1.5])), (Q, ARM, np.array([50.0, 0, 0])))


def test_a_joint_made_in_compiled_code():
    agree(twist, (Q,))


def test_the_jacobian_of_the_tip():
    np.testing.assert_allclose(
        tanoak.jacobian(tip)(Q, ARM), slope_by_differences(lambda q: tip(q, ARM), Q).T, atol=1e-7
    )
