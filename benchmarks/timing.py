"""Times rivals in turn, so that a machine whose speed drifts still gives fair ratios."""

import math
from collections.abc import Callable, Mapping
from timeit import Timer

_SECONDS_PER_TURN = 0.05


def interleaved(rivals: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each rival's least time for one call, in seconds. A first call, to compile, is not timed."""
    timers = {name: Timer(rival) for name, rival in rivals.items()}
    calls = {
        name: math.ceil(_SECONDS_PER_TURN / min(timer.repeat(repeat=2, number=1)))
        for name, timer in timers.items()
    }
    best = dict.fromkeys(rivals, math.inf)
    for _ in range(rounds):
        for name, timer in timers.items():
            best[name] = min(best[name], timer.timeit(calls[name]) / calls[name])
    return best


def report(title: str, seconds: Mapping[str, float], items: int, item: str) -> None:
    """One line: each rival's time per item, and its ratio to the first one's."""
    baseline = next(iter(seconds.values()))
    cells = (
        f"{name} {1e9 * time / items:,.1f} ns/{item} ({time / baseline:.2f}x)"
        for name, time in seconds.items()
    )
    print(f"{title:<28}", " | ".join(cells), flush=True)
