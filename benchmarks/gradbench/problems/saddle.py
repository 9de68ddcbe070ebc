"""Finds a saddle point by a gradient descent whose objective runs a gradient ascent."""

from .nested import Mode, Point, argmin, in_every_mode


def payoff(a: Point, b: Point) -> float:
    return (a.x**2 + a.y**2) - (b.x**2 + b.y**2)


def best_reply(mode: Mode, a: Point, start: Point) -> Point:
    return argmin(mode, lambda b: -payoff(a, b), start)


def saddle(outer: Mode, inner: Mode, start: Point) -> tuple[float, float, float, float]:
    a = argmin(outer, lambda a: payoff(a, best_reply(inner, a, start)), start)
    b = best_reply(outer, a, start)
    return a.x, a.y, b.x, b.y


FUNCTIONS = in_every_mode(saddle, lambda given: (Point(*given["start"]),))
