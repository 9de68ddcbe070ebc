"""Reorders the keys of a gradient's dicts to match its argument's, as `ravel` needs."""

from collections.abc import Iterator
from typing import Any

from ..packing import unpacked


def copy_key_order(argument: Any, gradient: Any) -> None:
    pending = [(argument, gradient)]
    while pending:
        value, slope = pending.pop()
        value = unpacked(value)
        if isinstance(slope, dict) and isinstance(value, dict):
            own_keys = {key: key for key in slope}
            for key in filter(None, map(own_keys.get, value)):
                slope[key] = slope.pop(key)
                pending.append((value[key], slope[key]))
        elif isinstance(slope, list) and isinstance(value, list | tuple):
            pending += _counterparts(value, slope)


def _counterparts(values: Any, slopes: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Pair each derivative with its value: if fields were dropped, the next one of its form."""
    if len(values) == len(slopes):
        yield from zip(values, slopes, strict=True)
        return
    rest = map(unpacked, values)
    for slope in slopes:
        if isinstance(slope, dict | list):
            yield next((value for value in rest if _is_like(value, slope)), None), slope


def _is_like(value: Any, slope: dict[str, Any] | list[Any]) -> bool:
    if isinstance(slope, dict):
        return isinstance(value, dict) and slope.keys() <= value.keys()
    return isinstance(value, list | tuple)
