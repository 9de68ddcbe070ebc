"""Places a charge so that a particle it deflects hits the origin: a gradient inside a gradient."""

from .nested import Mode, Point, argmin, in_every_mode

STEP = 0.1


def squared_miss(inner: Mode, w: float) -> float:
    """Euler's method, until the particle crosses the x axis."""
    charges = Point(10.0, 10.0 - w), Point(10.0, 0.0)

    def potential(at: Point) -> float:
        return sum(1 / abs(at - charge) for charge in charges)

    position, velocity = Point(0.0, 8.0), Point(0.75, 0.0)
    while (ahead := position + velocity * STEP).y > 0:
        position, velocity = ahead, velocity - inner(potential)(position) * STEP
    return (position.x - velocity.x * position.y / velocity.y) ** 2


def aim(outer: Mode, inner: Mode, start: float) -> float:
    return argmin(outer, lambda w: squared_miss(inner, w), start)


FUNCTIONS = in_every_mode(aim, lambda given: (given["w"],))
