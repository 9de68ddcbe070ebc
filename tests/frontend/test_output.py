"""Compiled code has no output, so a message compiles only where CPython would show none."""

import logging
import warnings

import pytest
import tanoak
from both_ways import agree

log = logging.getLogger("model")


def logs(xs: list[float]):
    log.debug("%d left", len(xs))
    log.info(f"dropped {xs.pop():.3e} from {xs}")
    logging.debug(f"dropped {xs.pop()}")
    return log.isEnabledFor(logging.DEBUG)


def test_logging_compiles_only_while_its_level_is_off(caplog):
    agree(logs, ([1.0, 2.0, 3.0],))
    compiled = tanoak.jit(logs)
    compiled([1.0, 2.0])
    caplog.set_level(logging.INFO, "model")
    with pytest.raises(tanoak.CompileError, match="'model' takes info messages"):
        compiled([1.0, 2.0])


def warns(x: float):
    if x < 0:
        warnings.warn(f"{x:.2e} is negative", RuntimeWarning, stacklevel=2)
    if x > 1:
        log.warning("%g is large", x)
    return x


def test_a_warning_is_a_fault_only_if_it_is_reached():
    assert tanoak.jit(warns)(0.5) == 0.5
    for x in (-1.0, 2.0):
        with pytest.raises(ValueError, match=r"test_output.py:\d+:.*warning was reached"):
            tanoak.jit(warns)(x)
