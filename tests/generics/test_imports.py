"""Files that import other files."""

import pickle

import pytest
import tanoak
from running import run
from tanoak.authoring import CompileError, print_module, run_pipeline
from tanoak.dialects.text import read_module


def scaling(name, factor, callee=None, visibility=""):
    """A function that gives `factor` times its argument, or times what `callee` makes of that."""
    call = f"%y = func.call @{callee}(%x) : (f64) -> f64" if callee else ""
    return f"""func.func {visibility} @{name}(%x: f64) -> f64 {{
      %k = arith.constant {factor}.0 : f64
      {call}
      %r = arith.mulf %k, {"%y" if callee else "%x"} : f64
      func.return %r : f64
    }}
    """


def importing(*paths):
    return "".join(f'fn.import "{path}"\n' for path in paths)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(**texts):
        for name, text in texts.items():
            path = tmp_path / f"{name.replace('__', '/')}.mlir"
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        return read_module("app/main.mlir")

    return write


def test_a_diamond_shares_one_type_and_its_rule(files):
    base = """
    agg.struct @P { x: f64 }
    ad.rule @base { vjp = @base_vjp }
    func.func private @base_vjp(%x: f64, %seed: f64) -> f64 { func.return %x : f64 }
    """
    left = """func.func @wrap(%x: f64) -> !agg.struct<@P> {
      %y = func.call @base(%x) : (f64) -> f64
      %p = agg.make(%y) : (f64) -> !agg.struct<@P>
      func.return %p : !agg.struct<@P>
    }"""
    right = """module @named {
    fn.import "../lib/base.mlir"
    func.func @unwrap(%p: !agg.struct<@P>) -> f64 {
      %x = agg.get %p["x"] : !agg.struct<@P> -> f64
      func.return %x : f64
    }}"""
    main = """func.func @f(%x: f64) -> f64 {
      %p = func.call @wrap(%x) : (f64) -> !agg.struct<@P>
      %y = func.call @unwrap(%p) : (!agg.struct<@P>) -> f64
      func.return %y : f64
    }"""
    module = files(
        lib__base=base + scaling("base", 2),
        lib__left=importing("base.mlir") + left,
        app__right=right,
        app__main=importing("../lib/left.mlir", "right.mlir", "right.mlir") + main,
    )
    assert (run(module, "f", 5.0), run(module, "f", 5.0, gradient="x")) == (10, 5)
    assert run(print_module(module), "f", 5.0) == 10


def test_each_file_keeps_its_own_meaning_of_a_name(files):
    module = files(
        app__a=scaling("helper", 2, visibility="private") + scaling("g", 1, "helper"),
        app__b=scaling("helper", 3) + scaling("g", 1, "helper") + scaling("sum", 11),
        app__main=importing("prelude", "a.mlir", "b.mlir")
        + scaling("helper", 5)
        + scaling("of_a", 1, "a::@g")
        + scaling("of_b", 1, "b::@g")
        + scaling("own", 1, "helper")
        + scaling("before_prelude", 1, "sum")
        + f"module @inner {{ {scaling('sum', 13)} {scaling('f', 1, 'b::@sum')} }}",
    )
    entries = "of_a", "of_b", "own", "before_prelude", "inner::f"
    assert [run(module, entry, 1.0) for entry in entries] == [2, 3, 5, 11, 11]


CALLS_G = importing("a.mlir") + scaling("f", 1, "g")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({}, "app/main.mlir:1:1: error: cannot import app/a.mlir: No such file"),
        (
            {"app__a": importing("main.mlir")},
            "app/a.mlir:1:1: error: app/main.mlir imports itself.*main.mlir:1:1: note: through",
        ),
        (
            {"app__a": "\nfunc.fun"},
            "app/a.mlir:2:1: error: unknown operation.*app/main.mlir:1:1: note: imported here",
        ),
        ({"app__a": scaling("g", 1, "absent")}, "app/a.mlir:3:7: error: unknown function @absent"),
        ({"app__a": scaling("g", 1) * 2}, "app/a.mlir:7:5: error: @g is declared twice"),
        (
            {"app__a": scaling("g", 1, "f")},
            "app/a.mlir:3:7: error: @f is declared in app/main.mlir, which this file does not",
        ),
        (
            {"app__a": scaling("g", 1, visibility="private")},
            "app/main.mlir:4:7: error: @g is private to app/a.mlir.*app/a.mlir:1:1: note",
        ),
        (
            {
                "app__a": importing("b.mlir", "c.mlir"),
                "app__b": scaling("g", 1),
                "app__c": scaling("g", 2),
            },
            "app/main.mlir:4:7: error: @g is ambiguous; write @b::@g or @c::@g",
        ),
    ],
)
def test_a_fault_is_reported_in_its_own_file(files, texts, message):
    with pytest.raises(CompileError, match=f"(?s)^{message}"):
        run_pipeline(files(app__main=CALLS_G, **texts))


def test_load_notices_an_edit_and_ships_what_it_imported(files, tmp_path):
    files(app__main=CALLS_G, app__a=importing("b.mlir"), app__b=scaling("g", 2))
    first = tanoak.load("app/main.mlir")
    assert first.f(1.0) == 2
    files(app__b=scaling("g", 3))
    assert tanoak.load("app/main.mlir").f(1.0) == 3
    (tmp_path / "app" / "a.mlir").unlink()
    assert pickle.loads(pickle.dumps(first)).f(1.0) == 2
