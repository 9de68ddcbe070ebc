"""Hand tracking: how far measured points lie from a posed mesh, and the Jacobian of that.

The pose `theta` is the hand's rotation and translation, then four angles for each finger.
"""

import math
from dataclasses import dataclass

import numpy as np
import tanoak
from scipy.sparse import csr_array

from . import Function

FINGERS = 5
POSE_SIZE = 6 + 4 * FINGERS


@dataclass(frozen=True)
class Hand:
    parents: np.ndarray
    """Of each bone, which comes after its parent. The root has -1."""
    base_relatives: np.ndarray
    inverse_base_absolutes: np.ndarray
    base_positions: np.ndarray
    """A column of homogeneous coordinates per vertex."""
    weights: np.ndarray
    """A row per bone, a column per vertex."""
    triangles: np.ndarray
    is_mirrored: bool


@dataclass(frozen=True)
class Scan:
    hand: Hand
    points: np.ndarray
    correspondences: np.ndarray
    """Each point's triangle if there are barycentric coordinates, and otherwise its vertex."""


def turn(angle: float, i: int, j: int) -> np.ndarray:
    """The homogeneous rotation that takes axis `i` towards axis `j`."""
    matrix = np.eye(4)
    matrix[i, i] = matrix[j, j] = math.cos(angle)
    matrix[j, i] = math.sin(angle)
    matrix[i, j] = -matrix[j, i]
    return matrix


def rotation(axis_angle: np.ndarray) -> np.ndarray:
    """Rodrigues' formula."""
    angle = np.linalg.norm(axis_angle)
    if angle < 1e-4:
        return np.eye(3)
    x, y, z = axis_angle / angle
    cross = np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
    return np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * (cross @ cross)


def posed_bones(theta: np.ndarray, hand: Hand) -> np.ndarray:
    """Each bone's absolute transform. A finger has four bones, of which the first is fixed."""
    bends, spreads = np.zeros(len(hand.parents)), np.zeros(len(hand.parents))
    for finger in range(FINGERS):
        knuckle, first = 2 + 4 * finger, 6 + 4 * finger
        bends[knuckle], spreads[knuckle] = theta[first], theta[first + 1]
        bends[knuckle + 1 : knuckle + 3] = theta[first + 2 : first + 4]
    bones = np.empty_like(hand.base_relatives)
    for i, parent in enumerate(hand.parents):
        relative = hand.base_relatives[i] @ turn(spreads[i], 0, 1) @ turn(bends[i], 1, 2)
        bones[i] = relative if parent < 0 else bones[parent] @ relative
    return bones


def posed_vertices(theta: np.ndarray, hand: Hand) -> np.ndarray:
    """Linear blend skinning, with a column per vertex."""
    vertices = np.zeros((3, hand.base_positions.shape[1]))
    for i, bone in enumerate(posed_bones(theta, hand)):
        transform = bone @ hand.inverse_base_absolutes[i]
        vertices += (transform[:3] @ hand.base_positions) * hand.weights[i]
    if hand.is_mirrored:
        vertices[0] *= -1
    return rotation(theta[:3]) @ vertices + theta[3:6, None]


def residuals(theta: np.ndarray, barycentric: np.ndarray, scan: Scan) -> np.ndarray:
    vertices, errors = posed_vertices(theta, scan.hand).T, scan.points.copy()
    for i, place in enumerate(scan.correspondences):
        if len(barycentric):
            (a, b, c), (u, v) = scan.hand.triangles[place], barycentric[i]
            errors[i] -= u * vertices[a] + v * vertices[b] + (1 - u - v) * vertices[c]
        else:
            errors[i] -= vertices[place]
    return errors.ravel()


def read(given: dict) -> tuple:
    data, model = given["data"], given["data"]["model"]
    hand = Hand(
        np.array(model["parents"]),
        np.array(model["base_relatives"], float),
        np.array(model["inverse_base_absolutes"], float),
        np.array(model["base_positions"], float).T.copy(),
        np.array(model["weights"], float).T.copy(),
        np.array(model["triangles"]),
        model["is_mirrored"],
    )
    scan = Scan(hand, np.array(data["points"], float), np.array(data["correspondences"]))
    return np.array(given["theta"], float), np.array(given["us"], float).reshape(-1, 2), scan


def write_jacobian(matrix: csr_array) -> list:
    """The protocol has two columns for the coordinates of all the points, before the pose's."""
    by_pose, by_points = matrix[:, :POSE_SIZE].toarray(), matrix[:, POSE_SIZE:]
    sums = [by_points[:, axis::2].sum(axis=1) for axis in range(2) if by_points.shape[1]]
    return np.column_stack([*sums, by_pose]).tolist()


FUNCTIONS = {
    "objective": Function(tanoak.jit(residuals), read),
    "jacobian": Function(tanoak.jacobian(residuals, (0, 1), sparse=True), read, write_jacobian),
}
