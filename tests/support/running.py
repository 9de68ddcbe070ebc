"""Runs IR text, and compares plain values."""

import textwrap

import numpy as np
import pytest
from tanoak.api import running
from tanoak.dialects.text import parse_module, print_module
from tanoak.passes.pipeline import run_passes

BACKENDS = ("interpreter", "native")

on_both_backends = pytest.mark.parametrize("backend", BACKENDS)


def module_of(source, passes=()):
    """IR text or a module, as a module. After any `passes` it is printed and parsed again."""
    module = parse_module(textwrap.dedent(source)) if isinstance(source, str) else source
    if not passes:
        return module
    module = module.clone()
    run_passes(module, passes)
    return parse_module(print_module(module), "<printed>")


def run(source, entry, *arguments, backend="interpreter", passes=(), **options):
    """As `tanoak-run`. The options are `gradient`, `differentiate` and `fast_math`."""
    return running.run(module_of(source, passes), entry, arguments, backend=backend, **options)


def compiled(source, entry, backend="interpreter", passes=(), **options):
    """As `run`, but gives a function, which compiles once."""
    call = running.executable(module_of(source, passes), entry, backend=backend, **options)
    return lambda *arguments: results[0] if len(results := call(arguments)) == 1 else results


def assert_close(found, expected, rel=1e-9, abs=1e-12):
    """Compare plain values. Arrays equal nested lists, and NaN equals NaN."""
    pending = [(found, expected)]
    while pending:
        a, b = (x.tolist() if isinstance(x, np.ndarray | np.generic) else x for x in pending.pop())
        if isinstance(b, dict):
            assert isinstance(a, dict) and a.keys() == b.keys(), f"{found} is not {expected}"
            pending += [(a[key], b[key]) for key in b]
        elif isinstance(b, list | tuple):
            assert isinstance(a, list | tuple) and len(a) == len(b), f"{found} is not {expected}"
            pending += zip(a, b, strict=True)
        elif isinstance(a, float) and not isinstance(b, bool):
            assert a == pytest.approx(b, rel, abs, nan_ok=True), f"{found} is not {expected}"
        else:
            assert a == b and isinstance(a, bool) == isinstance(b, bool), (
                f"{found} is not {expected}"
            )
