"""An interrupt at any moment of compiling leaves the process sound, and a retry right."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest
from tanoak.diagnostics import uninterruptible, with_deep_stack

SCRIPT = """
import gc, signal, sys, threading, time
import numpy as np, tanoak

def f(x):
    a = np.full((2, 2), x)
    return (a @ a).sum()

def interrupt_at_next_stage(frame, event, _):
    if is_armed and frame.f_code.co_name == stage and is_armed.pop():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.1)

def settings():
    return sys.getrecursionlimit(), gc.get_threshold(), threading.stack_size()

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.settrace(interrupt_at_next_stage)
before = settings()
for stage in sys.argv[1:]:
    try:
        is_armed = [True]
        tanoak.grad(f)(3.0)
    except KeyboardInterrupt:
        print(stage)
    gc.collect()
print(tanoak.grad(f)(3.0))
while settings() != before:
    time.sleep(0.01)
"""

STAGES = [
    *3 * ["_find_and_load"],
    "infer_call",
    "compile_entry",
    "compile_module",
    "optimize",
    "_emit",
]


def test_a_first_call_is_interrupted_at_each_stage_in_turn(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py", *STAGES]
    uncached = os.environ | {"TANOAK_CACHE_DIR": ""}
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, env=uncached)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.split() == [*STAGES, "48.0"]


def interrupt_main():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)


@pytest.fixture(autouse=True)
def handler():
    former = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    yield
    signal.signal(signal.SIGUSR1, former)


def test_endless_work_is_stopped():
    stopped = threading.Event()

    @with_deep_stack
    def endless():
        try:
            interrupt_main()
            while True:
                time.sleep(0.001)
        finally:
            stopped.set()

    with pytest.raises(KeyboardInterrupt):
        endless()
    assert stopped.wait(60)


@pytest.mark.parametrize("within", [lambda work: work, with_deep_stack])
def test_uninterruptible_work_ends_though_its_caller_has_left(within):
    has_left, has_ended = threading.Event(), threading.Event()

    @uninterruptible
    def work():
        interrupt_main()
        has_left.wait(60)
        has_ended.set()

    with pytest.raises(KeyboardInterrupt):
        within(work)()
    assert not has_ended.is_set()
    has_left.set()
    assert has_ended.wait(60)


def test_an_import_is_never_cut_short(tmp_path, monkeypatch):
    (tmp_path / "slow_to_import.py").write_text(
        "import signal, threading, time\n"
        "signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)\n"
        "for _ in range(20):\n"
        "    time.sleep(0.01)\n"
        "is_whole = True\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    load = with_deep_stack(lambda: __import__("slow_to_import"))
    with pytest.raises(KeyboardInterrupt):
        load()
    assert load().is_whole
