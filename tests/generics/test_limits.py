"""Specialisation ends, on programs that are large or that would make it blow up."""

import pytest
from running import module_of, run
from tanoak.diagnostics import CompileError
from tanoak.dialects.symbols import Symbols
from tanoak.passes.pipeline import run_passes

ALIASES = "!a = !fn.var<a>\n!Curve = !fn.closure<(f64) -> f64>\n"


def generic_chain(length, wrappers):
    """Each function calls the one before, once per wrapper around its type."""
    calls = "".join(
        f"%v{i} = agg.make({values}) : ({types}) -> tuple<{types}>\n"
        f"fn.call @f{{}}(%v{i}) : (tuple<{types}>) -> ()\n"
        for i, (values, types) in enumerate(wrappers)
    )
    bodies = ["", *(calls.replace("{}", str(n)) for n in range(length))]
    functions = "".join(
        f"func.func @f{n}(%x: !a) {{ %n = arith.constant 0 : i64\n{body}func.return }}\n"
        for n, body in enumerate(bodies)
    )
    start = f"func.func @start(%x: f64) {{ fn.call @f{length}(%x) : (f64) -> ()\nfunc.return }}"
    return module_of(ALIASES + functions + start)


def test_exponentially_many_specialisations_are_refused():
    module = generic_chain(30, [("%x", "!a"), ("%x, %n", "!a, i64")])
    with pytest.raises(CompileError, match=r":\d+:\d+: error: .*grows exponentially"):
        run_passes(module, ["monomorphize"])


def test_exponentially_large_type_arguments_are_refused():
    with pytest.raises(CompileError, match="needs type arguments of more than"):
        run_passes(generic_chain(30, [("%x, %x", "!a, !a")]), ["monomorphize"])


def test_exponentially_many_closure_types_share_one_version():
    """`@f{n}` doubles a closure, so the closure's own type has 2^n parts."""
    levels = "".join(
        f"""func.func @f{n + 1}(%k: f64) -> !Curve {{
          %f = func.call @f{n}(%k) : (f64) -> !Curve
          %g = func.call @f{n}(%k) : (f64) -> !Curve
          %h = fn.lambda (%x: f64) -> f64 {{
            %y = fn.apply %f(%x) : (f64) -> f64
            %z = fn.apply %g(%y) : (f64) -> f64
            fn.yield %z : f64
          }}
          func.return %h : !Curve
        }}
        """
        for n in range(40)
    )
    source = f"""{ALIASES}{levels}
        func.func @f0(%k: f64) -> !Curve {{
          %f = fn.lambda (%x: f64) -> f64 {{
            %y = arith.addf %x, %k : f64
            fn.yield %y : f64
          }}
          func.return %f : !Curve
        }}
        func.func @eight_times(%k: f64) -> f64 {{
          %f = func.call @f3(%k) : (f64) -> !Curve
          %y = fn.apply %f(%k) : (f64) -> f64
          %r = arith.subf %y, %k : f64
          func.return %r : f64
        }}"""
    module = module_of(source, ["defunctionalize"])
    assert len(Symbols(module).functions()) == 9
    assert run(module, "eight_times", 1.5) == 12


def test_closures_of_different_types_can_share_a_slot():
    """The 192 closures in `@S6` are more than a declaration has slots for."""
    structs = "".join(
        f"!S{n} = !agg.struct<@S{n}>\nagg.struct @S{n} {{ l: !S{n - 1}, r: !S{n - 1} }}\n"
        for n in range(1, 7)
    )
    aliases, declarations = structs.splitlines()[::2], structs.splitlines()[1::2]
    builds = "".join(
        f"%s{n + 1} = agg.make(%s{n}, %s{n}) : (!S{n}, !S{n}) -> !S{n + 1}\n" for n in range(6)
    )
    reads = "".join(
        f'%t{n - 1} = agg.get %t{n}["r"] : !S{n} -> !S{n - 1}\n' for n in range(6, 0, -1)
    )
    header = "\n".join([ALIASES, "!S0 = !agg.struct<@S0>", *aliases, *declarations])
    source = f"""{header}
        agg.struct @S0 {{ f: !Curve, g: !fn.closure<() -> i64>, h: !Curve }}
        func.func @same(%x: f64) -> f64 {{ func.return %x : f64 }}
        func.func @read(%x: f64, %n: i64) -> (f64, i64) {{
          %f = fn.ref @same : !Curve
          %g = fn.lambda () -> i64 {{ fn.yield %n : i64 }}
          %s0 = agg.make(%f, %g, %f) : (!Curve, !fn.closure<() -> i64>, !Curve) -> !S0
          {builds}
          %t6 = ad.stop_gradient(%s6) : (!S6) -> !S6
          {reads}
          %found_f = agg.get %t0["f"] : !S0 -> !Curve
          %found_g = agg.get %t0["g"] : !S0 -> !fn.closure<() -> i64>
          %y = fn.apply %found_f(%x) : (f64) -> f64
          %m = fn.apply %found_g() : () -> i64
          func.return %y, %m : f64, i64
        }}"""
    assert run(source, "read", 0.5, 7, passes=["defunctionalize"]) == [0.5, 7]


def test_a_derivative_of_unbounded_order_is_refused():
    source = f"""{ALIASES}
        func.func @nth(%x: f64, %n: index) -> f64 {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %first = fn.lambda (%v: f64) -> f64 {{ fn.yield %v : f64 }}
          %last = scf.for %i = %c0 to %n step %c1 iter_args(%f = %first) -> (!Curve) {{
            %slope = fn.lambda (%v: f64) -> f64 {{
              %d = ad.gradient %f(%v) wrt [0] : (!Curve, f64) -> f64
              fn.yield %d : f64
            }}
            scf.yield %slope : !Curve
          }}
          %y = fn.apply %last(%x) : (f64) -> f64
          func.return %y : f64
        }}"""
    with pytest.raises(CompileError, match=r"(?s)error: .*itself.*ad.gradient %f"):
        run(source, "nth", 1.0, 2)
