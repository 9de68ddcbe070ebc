"""Modules that are built with `Emitter`, then printed, parsed and run."""

import pytest
from running import run
from tanoak.authoring import (
    CompileError,
    DerivedTypes,
    Emitter,
    Symbols,
    ad,
    adt,
    agg,
    new_function,
    parse_module,
    print_module,
)
from xdsl.dialects.builtin import f64, i64


class Built:
    def __init__(self):
        self.module = parse_module("\nmodule {}", "built.mlir")
        self.symbols = Symbols(self.module)
        emit = Emitter(self.module.body.block, self.module.location)
        fields = [agg.FieldAttr("x", f64), agg.FieldAttr("n", i64)]
        self.point = emit.declare_struct(self.symbols, "Point", fields)
        self.path = emit.declare_data(self.symbols, "Path", self._constructors)

    def _constructors(self, path):
        step = [agg.FieldAttr("", self.point), agg.FieldAttr("", path)]
        return [adt.ConstructorAttr("End"), adt.ConstructorAttr("Step", step)]

    def function(self, name, inputs, body):
        function = new_function(name, inputs, [], self.module.location, private=False)
        emit = Emitter(function.body.block, function.location)
        emit.return_(body(emit, *function.args))
        function.update_function_type()
        return self.symbols.add(function)

    def run(self, name, *arguments):
        return run(print_module(self.module), name, *arguments)


def step(x, n, rest=None):
    return {"Step": [{"x": x, "n": n}, rest or {"End": []}]}


def test_a_match_infers_its_binders():
    built = Built()

    def pick(emit, path, limit):
        return emit.match_(
            built.symbols,
            [path, limit],
            (
                "Step({x: %x}, _), %limit",
                lambda x, limit: emit.compare("ogt", x, limit),
                lambda x, limit: [x],
            ),
            (
                "Step({n: 7} as %p, End) | Step(_, Step(%p, _)), _",
                lambda p: [emit.get(built.symbols, p, "x")],
            ),
            ("_, _", lambda: [limit]),
        )

    built.function("pick", [built.path, f64], pick)
    paths = [step(5.0, 0), step(1.0, 7), step(1.0, 0, step(2.0, 0)), step(1.0, 0)]
    assert [built.run("pick", path, 3.0) for path in paths] == [5, 1, 2, 3]


@pytest.mark.parametrize("pattern", ["Stop", "Step(_)", "Step({y: _}, _)", "(_, _)", "_, _", "_ _"])
def test_a_pattern_that_does_not_fit_is_a_located_error(pattern):
    built = Built()
    with pytest.raises(CompileError, match=r"^built.mlir:2:1: error: .*pattern"):
        built.function(
            "f", [built.path], lambda e, p: e.match_(built.symbols, [p], (pattern, list))
        )


def test_requests_get_their_types():
    built = Built()
    derived = DerivedTypes(built.symbols)

    def requests(emit, point, k):
        def square(point):
            x = emit.get(built.symbols, point, "x")
            return [emit.mul(k, emit.mul(x, x))]

        closure = emit.lambda_([built.point], square)
        (slope,) = emit.request(derived, ad.GradientOp, closure, [point], [0])
        return [
            *emit.call_closure(closure, [point]),
            emit.get(built.symbols, slope, "x"),
            *emit.request(derived, ad.DifferentiateOp, closure, [point], ["0.x"]),
            emit.request(derived, ad.JvpOp, closure, [point], [0], [slope])[1],
            emit.request(derived, ad.VjpOp, closure, [point], [0], [k])[1],
        ]

    built.function("requests", [built.point, f64], requests)
    assert built.run("requests", {"x": 3.0, "n": 1}, 2.0) == [18, 12, 12, 144, {"x": 24}]
