"""Every form of request, against finite differences or hand calculation, on both back ends."""

import copy
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pytest
from running import BACKENDS, assert_close, module_of, on_both_backends
from tanoak.api.native import NativeFunction
from tanoak.api.running import checked_copy
from tanoak.backend.interpreter import Interpreter
from tanoak.backend.native import compile_module
from tanoak.boundary.plain.validation import Parameters
from tanoak.diagnostics import RunError
from tanoak.dialects.symbols import Symbols
from tanoak.dialects.text import read_module
from tanoak.passes.pipeline import run_passes
from tanoak.passes.source.derive_types import DerivedTypes
from tanoak.passes.support.entries import add_entry, keep_only

MODES = ("gradient", "differentiate")
in_both_modes = pytest.mark.parametrize("mode", MODES)


def listed(*items):
    return {"Cons": [items[0], listed(*items[1:])]} if items else {"Nil": []}


def point(x, y):
    return {"x": x, "y": y}


def node(value, *children):
    return {"value": value, "visits": np.zeros(1, np.int64), "children": list(children)}


BODY = {"id": 7, "at": point(0.5, -2.0), "mass": 3.0, "weights": [0.25, 1.0]}
MATRIX = [[1.0, 2.0], [3.0, 5.0]]

# A function, the parameters to differentiate by, and lists of arguments.
NUMERIC = {
    "values": [
        ("push", ["body", "k"], [[BODY, 1.5], [BODY | {"weights": []}, 1.5]]),
        ("swap", ["p"], [[point(2.0, 3.0)]]),
        ("suffix_products", ["xs", "k"], [[listed(2.0, 3.0, 0.5), 1.5], [listed(), 1.5]]),
        (
            "outer",
            ["u", "path"],
            [[[2.0, 3.0], [point(1.0, 4.0), point(5.0, 6.0), point(0.5, 7.0)]]],
        ),
        ("enclose", ["s"], [[{"Dot": []}], [{"Circle": [1, 3.0]}], [{"Box": [point(2.0, 5.0)]}]]),
        ("extend", ["c"], [[{"Link": [3.0, {"Link": [4.0, {"End": []}]}]}]]),
        ("jacobian", ["xs"], [[listed(2.0, 3.0, 0.5), 1.5]]),
        ("partials", ["m"], [[MATRIX]]),
    ],
    "generic": [("trained", ["w", "k", "x"], [[0.5, 3.0, 2.0]])],
    "memory": [
        ("scaled", ["out", "in"], [[[2.0, 3.0], [5.0, 7.0]]]),
        ("scale_pair", ["p"], [[{"a": [2.0, 3.0], "b": [5.0, 7.0]}]]),
        ("weigh", ["node"], [[node(2.0, node(3.0, node(0.5)), node(5.0))]]),
        ("relay_aliased", ["x", "m"], [[3.0, [2.0]]]),
        ("overlap_read", ["m"], [[[3.0, 4.0]]]),
        ("descend", ["m"], [[[0.125, 1.0], 3]]),
        ("ragged", ["rows"], [[[[2.0], [3.0, 5.0]]]]),
    ],
}

# The other entries, by the names that the tests call them.
ENTRIES = {
    "values": {
        **{f"mix.{mode}": ("mix", mode, ["m"]) for mode in MODES},
        **{f"overlapping.{m}": ("swap", m, ["p.y", "p", "p.y"]) for m in MODES},
        "overlapping.jvp": ("swap", "jvp", ["p", "p.y"]),
        "element": ("outer", "gradient", ["path[1].y"]),
        "list.jvp": ("suffix_products", "jvp", ["xs"]),
        "list.vjp": ("suffix_products", "vjp", ["xs"]),
        "outer.vjp": ("outer", "vjp", ["u"]),
        "push.value": ("push", "value_and_gradient", ["k"]),
    },
    "generic": {f"flipped.{mode}": ("flipped", mode, ["body", "m"]) for mode in MODES},
    "memory": {
        **{f"scale.{mode}": ("scale", mode, ["out", "in[1]"]) for mode in MODES},
        "scale.value": ("scale", "value_and_gradient", ["out"]),
        "scaled.jvp": ("scaled", "jvp", ["in"]),
        "strided": ("first_product", "gradient", ["a", "b"]),
        "relay.aux": ("relay", "value_and_gradient", ["x"], True),
        "relay.aux.forward": ("relay", "differentiate", ["x"], True),
    },
    "rules": {
        f"{name}.{mode}": (name, mode, wrt)
        for name, wrt in [
            ("height", ["p", "k"]),
            ("height_slope", ["p.x"]),
            ("root", [0]),
            ("head", [0]),
            ("same", [0]),
        ]
        for mode in MODES
    },
}
CALLED = {
    "values": ["step", "rest"],
    "memory": ["overlap_written", "overlap_within", "interleaved", "twice"],
    "generic": ["advance"],
    "rules": ["head"],
}


class Program:
    """One file with all its entries, lowered once."""

    def __init__(self, name):
        self.source = checked_copy(read_module(Path(__file__).parent / "programs" / f"{name}.mlir"))
        wanted = ENTRIES[name] | {
            f"{function}.{mode}": (function, mode, wrt)
            for function, wrt, _ in NUMERIC.get(name, ())
            for mode in MODES
        }
        self.names = {key: add_entry(self.source, *entry) for key, entry in wanted.items()}
        self.names |= {f: f for f in [*CALLED[name], *(f for f, _, _ in NUMERIC.get(name, ()))]}
        keep_only(self.source, self.names.values())
        self.lowered = self.source.clone()
        self.derived = DerivedTypes(Symbols(self.source))
        run_passes(self.lowered, ["lower-to-native"])
        self.interpreter = Interpreter(self.lowered)

    @cached_property
    def library(self):
        return compile_module(self.lowered)

    def function(self, key):
        return self.derived.symbols.function(self.names[key])

    def __call__(self, backend, key, *arguments):
        parameters = Parameters(self.function(key), self.derived.symbols, self.derived.normal)
        plain, name = parameters.normalise(arguments), self.names[key]
        if backend == "native":
            return NativeFunction(self.lowered, self.library, name)(*plain)
        return self.interpreter.call(name, plain)


program = cache(Program)

NOT_DIFFERENTIABLE = ("id", "mass", "visits", "b")


def map_floats(value, convert, whole=False):
    """`value` with `convert` applied to each differentiable float; unless `whole`, to no more."""
    if isinstance(value, float):
        return convert(value)
    if isinstance(value, np.ndarray | list):
        items = [each for each in list(value) if whole or not isinstance(each, int | np.integer)]
        return [map_floats(each, convert, whole) for each in items]
    if not isinstance(value, dict):
        return value
    if "Link" in value:
        weight, rest = value["Link"]
        return {"Link": [convert(weight), *[rest] * whole]}
    return {
        key: each if key in NOT_DIFFERENTIABLE else map_floats(each, convert, whole)
        for key, each in value.items()
        if whole or key not in NOT_DIFFERENTIABLE
    }


def ravel(value):
    floats = []
    map_floats(value, floats.append)
    return np.array(floats)


def unravel(value, floats, whole=False):
    remaining = iter(floats)
    return map_floats(value, lambda _: next(remaining), whole)


def finite_differences(function, arguments, position, step=1e-6):
    x = arguments[position]

    def at(floats):
        changed = [
            *arguments[:position],
            unravel(x, floats, whole=True),
            *arguments[position + 1 :],
        ]
        results = function(*copy.deepcopy(changed))
        return results[0] if len(results) == 1 else results

    floats = ravel(x)
    y = at(floats)
    columns = [ravel(at(floats + h)) - ravel(at(floats - h)) for h in np.eye(len(floats)) * step]
    matrix = np.reshape(columns, (len(floats), len(ravel(y)))).T / (2 * step)
    return unravel(y, [unravel(x, row) for row in matrix])


@pytest.mark.parametrize(
    ("file", "name", "wrt", "cases"),
    [pytest.param(file, *row, id=row[0]) for file, rows in NUMERIC.items() for row in rows],
)
def test_against_finite_differences(file, name, wrt, cases):
    run = program(file)
    spelt = [argument.name_hint for argument in run.function(name).args]
    for arguments in cases:
        expected = [
            finite_differences(
                lambda *a: run("interpreter", name, *a), arguments, spelt.index(each)
            )
            for each in wrt
        ]
        for backend in BACKENDS:
            for mode in MODES:
                found = run(backend, f"{name}.{mode}", *copy.deepcopy(arguments))
                assert_close(found, expected, rel=1e-6, abs=1e-7)


@on_both_backends
@in_both_modes
def test_joined_dimensions_survive_empty_arrays(backend, mode):
    by_u, _ = program("values")(backend, f"outer.{mode}", [2.0, 3.0], [])
    assert by_u.shape == (2, 0, 2)


@on_both_backends
@in_both_modes
def test_each_row_has_the_width_of_its_result(backend, mode):
    (found,) = program("values")(backend, f"mix.{mode}", {"narrow": 3.0, "wide": 0.1})
    narrowed = float(np.float32(0.1)) if mode == "gradient" else 0.1
    expected = {"narrow": {"narrow": 6, "wide": 0}, "wide": {"narrow": narrowed, "wide": 3}}
    assert_close(found, expected, rel=1e-14)


@on_both_backends
def test_entries_may_overlap(backend):
    run, p = program("values"), point(2.0, 3.0)
    by_y, by_p = point(1, 2), point(point(0, 1), point(3, 2))
    for mode in MODES:
        assert_close(run(backend, f"overlapping.{mode}", p), [by_y, by_p, by_y])
    assert_close(
        run(backend, "overlapping.jvp", p, point(1, 10), 100), [point(3, 6), point(110, 223)]
    )


@on_both_backends
def test_an_element_is_checked_against_the_bounds(backend):
    run, path = program("values"), [point(1, 4), point(5, 6)]
    assert_close(run(backend, "element", [2, 3], path), [[[0, 10], [0, 15]]])
    with pytest.raises(IndexError, match=r"index 1 in 'path\[1\].y' is out of bounds for size 1"):
        run(backend, "element", [2, 3], path[:1])


@on_both_backends
def test_vectors_must_have_the_shape_of_their_values(backend):
    run, xs = program("values"), listed(2, 3)
    assert_close(run(backend, "list.jvp", xs, 1, listed(1, 0)), [listed(2, 6), listed(1, 3)])
    assert_close(run(backend, "list.vjp", xs, 1, listed(0, 1)), [listed(2, 6), listed(3, 2)])
    for key in ("list.jvp", "list.vjp"):
        for wrong in (listed(1), listed(1, 1, 1)):
            with pytest.raises(RunError, match=r"constructor|shape"):
                run(backend, key, xs, 1, wrong)
    with pytest.raises(RunError, match=r"size|shape"):
        run(backend, "outer.vjp", [2, 3], [point(1, 4)], [[1, 1]])


@on_both_backends
def test_zero_and_move(backend):
    run, direction = program("values"), {"at": point(1, 2), "weights": [3, 4]}
    assert_close(run(backend, "rest", BODY), [{"at": point(0, 0), "weights": [0, 0]}])
    moved = BODY | {"at": point(1, -1), "weights": [1.75, 3]}
    assert_close(run(backend, "step", BODY, direction, 0.5), [moved])
    with pytest.raises(ValueError, match="has size 1 in dimension 0, the value 2"):
        run(backend, "step", BODY, direction | {"weights": [3]}, 0.5)


@on_both_backends
def test_value_and_gradient(backend):
    x = 0.5 * (np.sin(0.25) + np.sin(1))
    found = program("values")(backend, "push.value", BODY, 1.5)
    assert_close(found, [[point(x, -3), 7, -9 * x], [point(0, -2), -6 * x]])


@on_both_backends
@pytest.mark.parametrize(
    ("key", "vectors", "expected"),
    [
        ("scale.gradient", [], [[5, 7], 3]),
        ("scale.differentiate", [], [[5, 7], 3]),
        ("scale.value", [], [31, [5, 7]]),
        ("scaled.jvp", [[1, 10]], [[10, 21], [2, 30]]),
    ],
)
def test_memory_is_left_as_by_one_call(backend, key, vectors, expected):
    out = np.array([2.0, 3.0])
    assert_close(program("memory")(backend, key, out, [5, 7], *vectors), expected)
    assert_close(out, [10, 21])


@on_both_backends
@in_both_modes
def test_memory_that_is_not_differentiable_is_written_once(backend, mode):
    tree = node(2.0, node(3.0))
    counters = tree["visits"], tree["children"][0]["visits"]
    program("memory")(backend, f"weigh.{mode}", tree)
    assert_close(counters, [[1], [1]])


@on_both_backends
def test_a_request_sees_what_an_earlier_one_wrote(backend):
    out = np.array([2.0, 3.0])
    assert_close(program("memory")(backend, "twice", out, [5, 7]), [[10, 21]])
    assert_close(out, [50, 147])


@on_both_backends
def test_aux_is_returned_last(backend):
    for key, expected in ("relay.aux", [5, 0, 9]), ("relay.aux.forward", [0, 9]):
        a = np.array([2.0])
        assert_close(program("memory")(backend, key, 3, a, [5]), expected)
        assert_close(a, [18])


@on_both_backends
def test_overlap_is_an_error_only_where_memory_is_written(backend):
    run = program("memory")
    assert_close(run(backend, "overlap_read", [3, 4]), [[3, 0]])
    assert_close(run(backend, "relay_aliased", 3, [2]), [[12, 6]])
    m = np.array([1.0, 2.0, 3.0, 4.0])
    assert_close(run(backend, "interleaved", m), [[0, 3], [0, 4]])
    assert_close(m, [1, 2, 3, 12])
    for name in ("overlap_written", "overlap_within"):
        with pytest.raises(ValueError, match=r"memory\.mlir:\d+.*overlaps"):
            run(backend, name, [3, 4])


@on_both_backends
def test_strided_arguments(backend):
    m = np.arange(6.0)
    assert_close(program("memory")(backend, "strided", m[5::-2], m[2:4]), [[2, 0, 0], [5, 0]])


@on_both_backends
@in_both_modes
def test_rules_replace_derivatives_in_both_modes(backend, mode):
    run = program("rules")
    assert_close(run(backend, f"height.{mode}", point(2, 0), 1, 5), [[point(12, 5)], [0]])
    assert_close(run(backend, f"height_slope.{mode}", point(2, 0), 5), [12])
    assert_close(run(backend, f"root.{mode}", 8), [16])
    assert_close(run(backend, f"head.{mode}", [3, 4]), [[0, 3]])
    assert_close(run(backend, "head", [3, 4]), [3])
    with pytest.raises(RunError, match="the tangent that the rule returns has size 0"):
        run(backend, f"same.{mode}", [3, 4])


@on_both_backends
def test_derived_types_in_generic_code(backend):
    run, body = program("generic"), {"id": 7, "speed": 2}
    assert_close(run(backend, "trained", 0.5, 3, 2), [57])
    state = {"position": body, "velocity": {"speed": 3}}
    assert_close(run(backend, "advance", state), [{"id": 7, "speed": 5}, 3])
    by_body = [{"speed": {"speed": -1}}, [{"speed": 0}, {"speed": 0}]]
    by_memory = [{"speed": [0, 0]}, [[-1, 0], [0, -1]]]
    for mode in MODES:
        assert_close(run(backend, f"flipped.{mode}", body, [1, 2]), [by_body, by_memory])


def lowered_gradient(fields):
    """The ops in the gradient of sin(s.x), where s has these other fields."""
    module = module_of(f"""
        !S = !agg.struct<@S>
        agg.struct @S {{ x: f64, k: i64, {fields} }}
        func.func @f(%s: !S) -> f64 {{
          %x = agg.get %s["x"] : !S -> f64
          %y = math.sin %x : f64
          func.return %y : f64
        }}
    """)
    keep_only(module, [add_entry(module, "f", "gradient", [0])])
    run_passes(module, ["lower-to-native"])
    return [op.name for op in module.walk() if op.name.split(".")[0] != "agg"]


def test_constant_fields_cost_nothing():
    bare = lowered_gradient("n: i1")
    assert lowered_gradient("ids: tensor<?xi64>, nodiff w: tensor<?xf64>, nodiff m: f64") == bare
    assert not any(name.startswith("core.") and name != "core.scale" for name in bare)
