"""Compiled code has no output, so a message compiles only where CPython would show none."""

import contextlib
import logging
import warnings

import numpy as np
import pytest
import tanoak
from both_ways import agree
from numpy import errstate

log = logging.getLogger("model")
QUIET = "ignore"


class Impostor:
    errstate = contextlib.nullcontext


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


def test_a_hidden_message_is_known_by_its_function_and_not_its_spelling():
    def logs_by_other_names(xs: list[float]):
        note, root_note = log.debug, logging.debug
        note(f"dropped {xs.pop():.3e}")
        root_note(f"dropped {xs.pop():.3e}")

    agree(logs_by_other_names, ([1.0, 2.0, 3.0],))


def test_errstate_is_known_by_its_class_and_not_its_spelling():
    def quiet(x):
        with errstate(divide=QUIET), np.errstate(invalid="ignore"):
            return np.log(x)

    def impostor(x):
        with Impostor.errstate(all="ignore"):
            return x

    agree(quiet, (np.array([0.0, -1.0, 1.0]),))
    with pytest.raises(tanoak.CompileError, match="unexpected keyword argument 'all'"):
        tanoak.jit(impostor)(1.0)


def test_errstate_that_would_raise_is_refused():
    def strict(x):
        with np.errstate(all="raise"):
            return np.log(x)

    with pytest.raises(tanoak.CompileError, match=r"np.errstate\(all='raise'\) cannot be compiled"):
        tanoak.jit(strict)(0.0)
