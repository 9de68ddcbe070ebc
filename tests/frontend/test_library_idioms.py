"""What public libraries do around their numerical work."""

from typing import Sequence  # noqa: UP035

import numpy as np
import pytest
import scipy.linalg
import tanoak

from tests.support.both_ways import agreeing, check_gradient


def repeated(item, count):
    if isinstance(item, (Sequence, np.ndarray)) and len(item) == count:
        return list(item)
    return [item for _ in range(count)]


@agreeing((1.5,))
def test_arguments_are_brought_to_one_form(x):
    rows = repeated([[x, 2.0]], 1)
    matrices = np.array(x, ndmin=2), np.array([x, 1], ndmin=2, dtype=float), np.array(rows, ndmin=1)
    return rows, repeated(x, 2), matrices


@agreeing((0,), (1,), (2,))
def test_a_failed_import_raises_where_it_is_reached(case):
    try:
        import no_such_module_anywhere
    except ImportError:
        case += 1
    if case == 2:
        from math import no_such_name  # noqa: F401
    if case == 3:
        import no_such_module_anywhere.part  # noqa: F401
    return case


def test_lists_that_nest_without_end_are_refused():
    def nest(n):
        items = [1.0]
        for _ in range(n):
            items.append(items)
        return len(items)

    with pytest.raises(tanoak.CompileError, match="nested to a depth"):
        tanoak.jit(nest, strict=True)(2)


class Mesh:
    def __init__(self):
        self.points, self.names, self.loads = [], {}, {}


def new_mesh():
    return Mesh()


def add_point(mesh, name, x):
    mesh.names[name] = len(mesh.points)
    mesh.points.append(x)
    mesh.loads[name] = [mesh.points[-1] * 2]


@agreeing((1.5,))
def test_containers_are_filled_far_from_where_they_are_made(x):
    mesh = new_mesh()
    add_point(mesh, "a", 1)
    add_point(mesh, "b", x)
    mesh.loads["a"].append(None)
    return mesh.points, mesh.names, mesh.loads


def test_riccati_solutions_have_derivatives():
    def costs(x):
        a, b = np.array([[0.1, 1.0], [x[0], -x[1]]]), np.array([[0.2], [x[1]]])
        q, s, e = np.diag(x[1:]), np.array([[0.1], [x[0] / 9]]), np.eye(2) + x[2] / 20
        continuous = scipy.linalg.solve_continuous_are(a, b, q, x[2], e=e, s=s)
        return np.sum(continuous**2) + np.sum(scipy.linalg.solve_discrete_are(a, b, q, x[2], e, s))

    check_gradient(costs, np.array([0.8, 0.6, 2.0]))
