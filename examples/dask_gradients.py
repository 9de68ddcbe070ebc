"""Fits a damped wave to a data set that is spread over a Dask cluster.

A compiled function pickles, and releases the GIL, so Dask can map it like any other. Each worker
compiles it once, or finds it in the disk cache. To use more machines, connect to their scheduler.
"""

import math
import operator
from dataclasses import dataclass

import numpy as np
import tanoak
from dask.distributed import Client, LocalCluster


@dataclass(frozen=True)
class Wave:
    amplitude: float
    decay: float
    frequency: float


def squared_error(wave: Wave, times: np.ndarray, readings: np.ndarray) -> float:
    total = 0.0
    for t, reading in zip(times, readings, strict=True):
        predicted = wave.amplitude * math.exp(-wave.decay * t) * math.cos(wave.frequency * t)
        total += (predicted - reading) ** 2
    return total


def fit(
    client: Client, times: np.ndarray, readings: np.ndarray, steps: int, shards: int = 4
) -> Wave:
    pieces = [client.scatter(np.array_split(column, shards)) for column in (times, readings)]
    # Sent once, so that each worker keeps one function and finds its code at once.
    gradient = client.scatter(tanoak.grad(squared_error), broadcast=True)
    wave = Wave(1.0, 0.2, 1.8)
    for _ in range(steps):
        slopes = client.gather(
            client.map(operator.call, [gradient] * shards, [wave] * shards, *pieces)
        )
        total = tanoak.tree_map(lambda *parts: sum(parts), *slopes)
        wave = tanoak.move(wave, total, -0.5 / len(times))
    return wave


def local_cluster() -> LocalCluster:
    """Two worker processes. Unless told, the scheduler serves HTTP on every interface."""
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    )


if __name__ == "__main__":
    times = np.linspace(0, 4, 100_000)
    readings = 1.5 * np.exp(-0.5 * times) * np.cos(2 * times)
    with local_cluster() as cluster, Client(cluster) as client:
        print(fit(client, times, readings, steps=150))
