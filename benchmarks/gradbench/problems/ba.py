"""Bundle adjustment: the errors of points projected by cameras, and their sparse Jacobian."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import tanoak
from scipy.sparse import csr_array

from . import Function


@dataclass(frozen=True)
class Vector:
    x: float
    y: float
    z: float

    def __add__(self, other: "Vector") -> "Vector":
        return Vector(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, scale: float) -> "Vector":
        return Vector(self.x * scale, self.y * scale, self.z * scale)


@dataclass(frozen=True)
class Camera:
    rotation: Vector
    """An axis, whose length is the angle."""
    centre: Vector
    focal_length: float
    principal_point: tuple[float, float]
    distortion: tuple[float, float]


@dataclass(frozen=True)
class Observation:
    camera: int
    point: int
    weight: float
    feature: Annotated[tuple[float, float], tanoak.nodiff]


def dot(a: Vector, b: Vector) -> float:
    return a.x * b.x + a.y * b.y + a.z * b.z


def cross(a: Vector, b: Vector) -> Vector:
    return Vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


def rotate(rotation: Vector, v: Vector) -> Vector:
    """Rodrigues' formula, or its first-order term where there is no axis."""
    angle = math.sqrt(dot(rotation, rotation))
    if angle == 0:
        return v + cross(rotation, v)
    axis, cos, sin = rotation * (1 / angle), math.cos(angle), math.sin(angle)
    return v * cos + cross(axis, v) * sin + axis * (dot(axis, v) * (1 - cos))


def reprojection_error(
    camera: Camera, point: Vector, weight: float, feature: tuple[float, float]
) -> tuple[float, float]:
    seen = rotate(camera.rotation, point - camera.centre)
    u, v = seen.x / seen.z, seen.y / seen.z
    square = u * u + v * v
    (k1, k2), (u0, v0) = camera.distortion, camera.principal_point
    scale = camera.focal_length * (1 + k1 * square + k2 * square * square)
    return weight * (u * scale + u0 - feature[0]), weight * (v * scale + v0 - feature[1])


def weight_error(weight: float) -> float:
    return 1 - weight * weight


def errors(
    cameras: list[Camera], points: list[Vector], observations: list[Observation]
) -> tuple[np.ndarray, np.ndarray]:
    reprojections, weights = np.empty((len(observations), 2)), np.empty(len(observations))
    for i, seen in enumerate(observations):
        reprojections[i, 0], reprojections[i, 1] = reprojection_error(
            cameras[seen.camera], points[seen.point], seen.weight, seen.feature
        )
        weights[i] = weight_error(seen.weight)
    return reprojections, weights


def read(given: dict) -> tuple:
    """The input holds one camera, point and observation, each to be repeated."""
    n, m, p, c = given["n"], given["m"], given["p"], given["cam"]
    cameras = [
        Camera(Vector(*c[:3]), Vector(*c[3:6]), c[6], tuple(c[7:9]), tuple(c[9:])) for _ in range(n)
    ]
    points = [Vector(*given["x"]) for _ in range(m)]
    observations = [Observation(i % n, i % m, given["w"], tuple(given["feat"])) for i in range(p)]
    return tanoak.pack(cameras), tanoak.pack(points), tanoak.pack(observations)


def write_errors(result: tuple[np.ndarray, np.ndarray]) -> dict:
    reprojections, weights = result
    return {
        "reproj_error": {"elements": reprojections[0].tolist(), "repeated": len(reprojections)},
        "w_err": {"element": weights[0].item(), "repeated": len(weights)},
    }


def write_jacobian(matrix: csr_array) -> dict:
    """The protocol takes only both ends of each array.

    It stores both rows of an observation with the columns that either has, so two of those entries
    are zeros which the pattern leaves out.
    """
    count, columns = matrix.shape[0] // 3, np.unique(matrix[:2].indices)
    size = len(columns)
    starts = np.r_[np.arange(2 * count) * size, 2 * count * size + np.arange(count + 1)]
    return {
        "rows": [*starts[: 2 * size].tolist(), starts[-1].item()],
        "cols": [*columns.tolist() * 2, matrix.indices[-1].item()],
        "vals": [*matrix[:2, columns].toarray().ravel().tolist(), matrix.data[-1].item()],
    }


FUNCTIONS = {
    "objective": Function(tanoak.jit(errors), read, write_errors),
    "jacobian": Function(tanoak.jacobian(errors, (0, 1, 2), sparse=True), read, write_jacobian),
}
