"""A queue of jobs: a heap of ordered events, patterns and a dict that grows."""

from __future__ import annotations

import heapq
import itertools
from dataclasses import dataclass, field
from enum import IntEnum

from both_ways import check_gradient


class Kind(IntEnum):
    ARRIVE = 0
    LEAVE = 1


@dataclass(order=True)
class Event:
    time: float
    kind: Kind = field(compare=False)
    job: int = field(compare=False, default=-1)


def mean_wait(service: list[float], gaps: list[float], servers: int) -> float:
    arrivals = list(itertools.accumulate(gaps))
    events = [Event(t, Kind.ARRIVE, j) for j, t in enumerate(arrivals)]
    heapq.heapify(events)
    waiting: list[int] = []
    waits: dict[int, float] = {}
    free = servers
    while events:
        match heapq.heappop(events):
            case Event(now, Kind.ARRIVE, job):
                waiting.append(job)
            case Event(time=now):
                free += 1
        while free and waiting:
            job = waiting.pop(0)
            free -= 1
            waits[job] = now - arrivals[job]
            heapq.heappush(events, Event(now + service[job], Kind.LEAVE))
    assert free == servers and len(waits) == len(gaps), f"{free} servers are free"
    return sum(waits.values()) / len(waits)


def test_the_gradient_of_the_wait():
    check_gradient(mean_wait, [2.0, 1.55, 3.1, 0.7, 1.0], [0.1, 0.2, 0.3, 0.25, 0.4], 2)
