"""Logs and warnings need no call back while they show nothing."""

import contextlib
import logging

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


def test_logging_is_compiled_away_while_its_level_is_off(caplog):
    agree(logs, ([1.0, 2.0, 3.0],))
    compiled = tanoak.jit(logs)
    compiled([1.0, 2.0])
    caplog.set_level(logging.INFO, "model")
    compiled([1.0, 2.0])
    assert caplog.messages == ["dropped 2.000e+00 from [1.0]"]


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
        tanoak.jit(impostor, strict=True)(1.0)
