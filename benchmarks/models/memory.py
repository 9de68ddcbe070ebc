"""How far a derivative of each model raises a new process's peak memory, beside JAX.

The first call counts all beyond the imports and the inputs, so it includes compiling. A later call
counts only the memory that the derivative works in.
"""

from collections.abc import Iterator
from importlib import import_module
from tempfile import TemporaryDirectory

from results import SUBJECT, Row
from tanoak.backend.state import acquire_state, release_state
from timing import Options, peak_growth, run_afresh

from . import MODELS, with_jax, with_tanoak

_RIVALS = {SUBJECT: with_tanoak, "JAX": with_jax}
_COMPILER = ("tanoak.api.translating", "tanoak.backend.native", "tanoak.passes.pipeline")
"""Tanoak imports these at its first call."""


def _growths(tool: str, name: str) -> tuple[float, float]:
    for module in _COMPILER:
        import_module(module)
    call = _RIVALS[tool](MODELS[name])
    first = peak_growth(call)
    (state := acquire_state()).return_memory()
    release_state(state)
    return first, peak_growth(call)


def measure(options: Options) -> Iterator[Row]:
    for name in options.chosen(list(MODELS)):
        with TemporaryDirectory() as empty:
            peaks = {
                tool: run_afresh(_growths, tool, name, TANOAK_CACHE_DIR=empty)
                for tool in options.wanted(_RIVALS)
            }
        for call, benchmark in enumerate(["first-memory", "later-memory"]):
            sizes = {tool: each[call] for tool, each in peaks.items()}
            yield Row(benchmark, name, "MiB", sizes.pop(SUBJECT), sizes)
