"""Entries of `wrt`: a parameter, or a part of one."""

from typing import NamedTuple

from .types import FLOAT, Type, map_floats


class Path(NamedTuple):
    parameter: int
    type: Type
    text: str = ""
    keys: tuple = ()
    """The way to the part, in the oracle's value of the parameter."""

    def __str__(self):
        return f'"{self.parameter}{self.text}"' if self.keys else str(self.parameter)

    def part_of(self, value):
        for key in self.keys:
            value = value[key]
        return value

    def alone_in(self, value, part):
        """A tangent of `value` that is zero except for `part`."""

        def put(whole, keys):
            if not keys:
                return part
            at, *rest = keys
            return (*whole[:at], put(whole[at], rest), *whole[at + 1 :])

        return put(map_floats(lambda _: 0.0, value), self.keys)

    def steps(self, size):
        """The paths that are one step longer."""
        parts = self.type.parts
        match self.type.kind:
            case "pair":
                ways = [(f"[{k}]", k, part) for k, part in enumerate(parts)]
            case "record":
                ways = [(".item", 0, parts[0]), (".w", 3, FLOAT)]
            case "array" | "cells" | "matrix" | "grid":
                ways = [(f"[{k}]", k, parts[0]) for k in (0, size - 1)]
            case _:
                ways = []
        return [
            Path(self.parameter, type, self.text + text, (*self.keys, key))
            for text, key, type in ways
        ]
