from functools import cache
from pathlib import Path

import pytest
from tanoak.api.native import NativeFunction
from tanoak.backend.interpreter import Interpreter
from tanoak.backend.native import compile_module
from tanoak.boundary.plain.validation import Parameters
from tanoak.dialects.symbols import Symbols
from tanoak.dialects.text import parse_module, print_module, read_module
from tanoak.passes.pipeline import run_passes

PROGRAMS = Path(__file__).parent / "programs"

PASSES = {
    "source": ["type-check"],
    "core": ["lower-match", "structure-control-flow", "lower-to-core"],
    "native": ["lower-to-native"],
}


@cache
def _load(name, stage):
    source = read_module(PROGRAMS / f"{name}.mlir")
    symbols, module = Symbols(source), source.clone()
    run_passes(module, PASSES[stage])
    if stage == "core":
        module = parse_module(print_module(module, locations=True))
        run_passes(module, ["type-check"])
    library = compile_module(module) if stage == "native" else None

    def call(entry, *arguments):
        plain = Parameters(symbols.function(entry), symbols, lambda type: type).normalise(arguments)
        if library is None:
            results = Interpreter(module).call(entry, plain)
        else:
            results = NativeFunction(module, library, entry)(*plain)
        return results[0] if len(results) == 1 else results

    return call


@pytest.fixture(params=PASSES)
def program(request):
    """Gives a way to call a file's functions: as written, in core form, and natively."""
    return lambda name: _load(name, request.param)
