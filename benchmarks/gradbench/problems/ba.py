"""Bundle adjustment: the errors of points projected by cameras, and their sparse Jacobian."""

import math
from dataclasses import dataclass

import numpy as np
import tanoak

from . import Function

CAMERA_SIZE = 11
ROW_SIZE = CAMERA_SIZE + 3 + 1
"""A reprojection error depends on one camera, one point and one weight."""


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
    feature: tuple[float, float]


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


def flat(camera: Camera, point: Vector, weight: float) -> tuple:
    r, c = camera.rotation, camera.centre
    lens = (camera.focal_length, *camera.principal_point, *camera.distortion)
    return (r.x, r.y, r.z, c.x, c.y, c.z, *lens, point.x, point.y, point.z, weight)


def sparse_jacobian(
    cameras: list[Camera], points: list[Vector], observations: list[Observation]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compressed rows: where each starts, then the entries' columns and values."""
    count = len(observations)
    first_point = CAMERA_SIZE * len(cameras)
    first_weight = first_point + 3 * len(points)
    first_single = 2 * count * ROW_SIZE
    columns, values = np.empty(first_single + count, np.int32), np.empty(first_single + count)
    for i, seen in enumerate(observations):
        by_camera, by_point, by_weight = tanoak.jacobian(reprojection_error, wrt=(0, 1, 2))(
            cameras[seen.camera], points[seen.point], seen.weight, seen.feature
        )
        for row in range(2):
            start = (2 * i + row) * ROW_SIZE
            for j, value in enumerate(flat(by_camera[row], by_point[row], by_weight[row])):
                values[start + j] = value
            for j in range(CAMERA_SIZE):
                columns[start + j] = CAMERA_SIZE * seen.camera + j
            for j in range(3):
                columns[start + CAMERA_SIZE + j] = first_point + 3 * seen.point + j
            columns[start + ROW_SIZE - 1] = first_weight + i
        values[first_single + i] = tanoak.grad(weight_error)(seen.weight)
        columns[first_single + i] = first_weight + i
    starts = np.arange(2 * count) * ROW_SIZE, first_single + np.arange(count + 1)
    return np.concatenate(starts), columns, values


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


def write_jacobian(matrix: tuple[np.ndarray, np.ndarray, np.ndarray]) -> dict:
    """The protocol takes only both ends of each array."""
    ends = ([*array[: 2 * ROW_SIZE].tolist(), array[-1].item()] for array in matrix)
    return dict(zip(("rows", "cols", "vals"), ends, strict=True))


FUNCTIONS = {
    "objective": Function(tanoak.jit(errors), read, write_errors),
    "jacobian": Function(tanoak.jit(sparse_jacobian), read, write_jacobian),
}
