"""How the work of LLVM is shared out, spared and kept."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from machine_code import library_of
from tanoak.backend import native, state, units
from tanoak.backend.assembler import Unit
from tanoak.backend.background import in_background
from tanoak.backend.target import host_target, object_code
from tanoak.diagnostics import UsageError

LOOPS = """
func.func @f(%a: !core.ref, %n: index, %flag: i1) {{
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %x = arith.constant 1.0 : f64
  scf.for %i = %0 to %n step %1 {{
    %outer = arith.cmpi slt, %i, %1 : index
    scf.if %flag {{
      scf.for %j = %0 to %n step %1 {{
        %inner = arith.cmpi slt, %j, %i : index
        scf.if {condition} {{
          core.store %x, %a[%j] slot 0 of <f64> : f64
        }} else {{
        }}
      }}
    }} else {{
    }}
  }}
  func.return
}}
"""


@pytest.mark.parametrize(("condition", "level"), [("%outer", 3), ("%inner", 2)])
def test_level_3_is_for_a_fixed_test_in_an_innermost_loop(monkeypatch, condition, level):
    monkeypatch.setattr(native, "object_code", lambda text, level, target: level)
    assert library_of(LOOPS.format(condition=condition)).object_code == level


def test_a_runtime_unit_comes_from_the_cache_after_those_that_it_calls(monkeypatch):
    monkeypatch.setattr(units, "_compiled", {})
    monkeypatch.setattr(units.prebuilt, "entries", lambda target: {})
    caller = Unit("caller", host_target())
    caller.needs["zeros"] = None
    compiled = units.compile_units(units.units_called_by(caller), lambda key, make: key[1].upper())
    assert [unit.object_code for unit in compiled] == ["CORE", "MEMO", "ZEROS"]


@pytest.mark.parametrize(("metadata", "pipeline"), [(None, "simplified"), ("", "level 1")])
def test_only_a_unit_with_an_open_loop_gets_the_vectoriser(monkeypatch, metadata, pipeline):
    monkeypatch.setattr(units, "_compiled", {})
    monkeypatch.setattr(units, "ROUTINES_BY_HOME", {"loop": []})
    monkeypatch.setattr(units, "object_code", lambda text, level, target: f"level {level}")
    monkeypatch.setattr(units, "simplified_object_code", lambda text, target: "simplified")
    unit = Unit("loop", host_target())
    with unit.function("f", "void", []) as code, code.count(0, 9, metadata=metadata):
        pass
    assert units.compile_units([unit])[0].object_code == pipeline


def test_modules_compiled_side_by_side_are_as_if_compiled_alone():
    texts = [library_of(LOOPS.format(condition=each)).llvm for each in ("%outer", "%inner")]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(object_code, 4 * texts)) == 4 * list(map(object_code, texts))


def test_work_in_the_background_gives_its_result_or_its_error():
    assert in_background(threading.get_ident)() != threading.get_ident()
    with pytest.raises(ZeroDivisionError):
        in_background(lambda: 1 / 0)()


def test_work_is_done_in_the_foreground_if_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert in_background(threading.get_ident)() == threading.get_ident()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_waits_for_the_background():
    done = []
    in_background(lambda: done.append(time.sleep(0.05)))
    if not (child := os.fork()):
        os._exit(len(done))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1


@pytest.mark.parametrize(
    ("variable", "text"),
    [
        ("TANOAK_MEMORY_LIMIT", "2G"),
        ("TANOAK_MEMORY_LIMIT", "1e9"),
        ("TANOAK_THREADS", "two"),
        ("TANOAK_THREADS", "0"),
        ("TANOAK_CPU", "i386"),
    ],
)
def test_a_setting_that_cannot_be_followed_is_refused(monkeypatch, variable, text):
    monkeypatch.setattr(state, "_memory_limit", None)
    monkeypatch.setenv(variable, text)
    with pytest.raises(UsageError, match=f"{variable} .*'{text}'"):
        state.State(), host_target()
