import io
import pty
import re
import select
import sys
import time

import pytest
import tanoak
from tanoak.api import native
from tanoak.diagnostics import progress


@pytest.fixture
def slow(monkeypatch):
    """Makes the compilation of a new function outlast a few updates."""
    compile_module = native.compile_module
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.0)
    monkeypatch.setattr(progress, "_SECONDS_PER_UPDATE", 0.1)
    monkeypatch.setattr(native, "compile_module", lambda *a: time.sleep(0.5) or compile_module(*a))
    monkeypatch.setenv("TERM", "xterm")


def shown_on_a_terminal(monkeypatch, action):
    ours, theirs = pty.openpty()
    with open(ours, "rb", 0) as screen, open(theirs, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        action()
        text = b""
        while select.select([screen], [], [], 0.1)[0]:
            text += screen.read(4096)
    return text.decode()


def test_a_long_compilation_shows_its_stage_and_then_clears_the_line(slow, monkeypatch):
    def shown(x):
        return 7.25 * x

    text = shown_on_a_terminal(monkeypatch, lambda: tanoak.jit(shown)(1.0))
    assert re.search(r"tanoak: compiling shown, \d+ s: place-refcounts", text)
    assert text.endswith("\r\x1b[K") and "\n" not in text


def test_a_short_one_shows_nothing(slow, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 1e6)
    assert shown_on_a_terminal(monkeypatch, lambda: tanoak.jit(lambda x: 7.5 * x)(1.0)) == ""


def test_nothing_is_written_to_a_file(slow, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    assert tanoak.jit(lambda x: 7.75 * x)(1.0) == 7.75
    assert stream.getvalue() == ""
