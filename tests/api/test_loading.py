import inspect
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tanoak
from running import assert_close, run

POINT = {"x": 3.0, "y": 5.0}


@pytest.fixture(scope="module")
def ir():
    return tanoak.load(Path(__file__).parent / "programs" / "values.mlir")


def everything():
    leaf = {"value": 2.0, "children": []}
    return [
        *(1.5, True, -128, 300, -70000, 2**40, "zoë 🌲"),
        {"Label": ["", 7, 0.25]},
        {"value": 1.0, "children": [leaf, {"value": 3.0, "children": [leaf]}]},
        np.arange(6, dtype=np.float32).reshape(3, 2),
        np.array([True, False]),
        [[POINT, {"x": 1.0, "y": 2.0}]],
        POINT,
        [],
    ]


def cons_list(length):
    cells = {"Nil": []}
    for value in range(length):
        cells = {"Cons": [float(value), cells]}
    return cells


def test_every_kind_of_value_comes_back(ir):
    result = ir.everything(everything())
    assert_close(result, everything())
    assert result[9].dtype == np.float32


@pytest.mark.parametrize(
    ("position", "given", "expected"),
    [
        (0, 2, 2.0),
        (0, np.float32(0.5), 0.5),
        (2, np.int64(5), 5),
        (7, {"Dot": ()}, {"Dot": []}),
        (9, [[1, 2]], [[1.0, 2.0]]),
        (9, [], []),
        (9, np.arange(8.0).reshape(2, 4)[::-1, ::2], [[4.0, 6.0], [0.0, 2.0]]),
        (12, {"y": 1, "x": 2}, {"x": 2.0, "y": 1.0}),
    ],
)
def test_near_values_are_converted(ir, position, given, expected):
    values = everything()
    values[position] = given
    assert_close(ir.everything(values)[position], expected)


@pytest.mark.parametrize(
    ("position", "given", "message"),
    [
        (0, "1", r"all\[0\]: expected f32, found '1'"),
        (3, 1.5, r"all\[3\]: expected i16, found 1.5"),
        (7, {"Ring": []}, r"all\[7\]: .*one of the keys \['Dot', 'Disc', 'Label'\]"),
        (7, {"Label": ["a", 1]}, r"all\[7\].Label: expected a list of 3"),
        (8, {"value": 1, "children": [{"value": None, "children": []}]}, r"children\[0\].value"),
        (9, np.zeros((2, 3)), r"all\[9\]: expected tensor<\?x2xf32>"),
        (9, [[1, 2], [3]], "unequal length"),
        (12, {"x": 1.0}, r"all\[12\].*keys \['x', 'y'\]"),
    ],
)
def test_a_wrong_value_is_named_by_its_path(ir, position, given, message):
    values = everything()
    values[position] = given
    with pytest.raises(TypeError, match=message):
        ir.everything(values)


def test_an_integer_must_fit(ir):
    values = everything()
    values[2] = 128
    with pytest.raises(OverflowError, match="i8"):
        ir.everything(values)


def test_no_reference_is_leaked_or_lost(ir):
    good, bad = everything(), everything()
    bad[8]["children"][1]["value"] = None
    watched = [good, good[8], good[8]["children"][0], good[9], bad[8], bad[8]["children"], POINT]
    before = [sys.getrefcount(each) for each in watched]
    for _ in range(10):
        result = ir.everything(good)
        with pytest.raises(TypeError):
            ir.everything(bad)
    assert [sys.getrefcount(each) for each in watched] == before
    counts = [sys.getrefcount(result[at]) for at in (0, 7, 8, 9, 11)]
    assert counts == [2] * 5


def test_a_long_list_needs_no_recursion(ir):
    cells, total = ir.same_list(cons_list(200_000)), 0
    while "Cons" in cells:
        value, cells = cells["Cons"]
        total += value
    assert total == sum(range(200_000))


def test_shared_subtrees_stay_shared(ir):
    tree = {"Leaf": [1.0]}
    for _ in range(200):
        tree = {"Node": [tree, tree]}
    left, right = ir.same_tree(tree)["Node"]
    assert left is right


def test_a_cyclic_argument_is_refused(ir):
    last = {"Cons": [1.0, None]}
    last["Cons"][1] = first = {"Cons": [2.0, last]}
    with pytest.raises(ValueError, match="contains itself"):
        ir.same_list({"Cons": [0.0, first]})


def test_a_packed_value_stands_anywhere(ir):
    packed = tanoak.pack(cons_list(3))
    for each in (packed, packed, pickle.loads(pickle.dumps(packed))):
        assert ir.same_list(each) == cons_list(3)
    assert ir.same_list({"Cons": [3.0, packed]}) == cons_list(4)
    assert_close(ir.everything(tanoak.pack(everything())), everything())
    assert ir.height(tanoak.pack(POINT), tanoak.pack(2)) == 90


def test_overlapping_and_strided_memrefs_are_written_in_place(ir):
    a = np.ones(5)
    source = a[:-1]
    assert ir.accumulate(a[1:], source, 4) is source
    assert a.tolist() == [1, 2, 3, 4, 5]
    ir.accumulate(a[::-2], np.broadcast_to(10.0, 3), 3)
    assert a.tolist() == [11, 2, 13, 4, 15]


def test_writes_before_a_fault_are_kept(ir):
    a = np.ones(2)
    with pytest.raises(IndexError, match=r"values\.mlir"):
        ir.accumulate(a, np.ones(3), 3)
    assert a.tolist() == [2, 2]


def test_a_read_only_array_is_never_written(ir):
    a = np.ones(2)
    a.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        ir.accumulate(a, np.ones(2), 2)
    assert a.tolist() == [1, 1]
    with pytest.raises(ValueError, match=r"values\.mlir.*read-only"):
        ir.accumulate(a, np.zeros(2), 2)
    assert ir.accumulate(a, a, 0) is a


def test_a_strided_array_is_copied_in_and_out_of_a_dense_memref(ir):
    a = np.array([2.0, 3.0, 4.0])
    assert ir.square_first(a[::-2]) == 16
    assert a.tolist() == [2, 3, 16]
    with pytest.raises(TypeError, match="m: expected memref"):
        ir.square_first(np.arange(3))


def test_a_copied_array_may_not_hide_a_write_from_another(tmp_path):
    (file := tmp_path / "f.mlir").write_text("""
        func.func @f(%to: memref<2xf64>, %from: memref<2xf64>) -> memref<2xf64> {
          memref.copy %from, %to : memref<2xf64> to memref<2xf64>
          func.return %to : memref<2xf64>
        }""")
    f, a = tanoak.load(file).f, np.arange(4.0)
    for pair in [(a[::2], a[:2]), (a[:2], a[::2]), (a[::2], a[::3])]:
        with pytest.raises(ValueError, match="share memory that the function writes"):
            f(*pair)
    assert f(evens := a[::2], a[1::2]) is evens
    assert a.tolist() == [1, 1, 3, 3]


def test_a_memref_of_structs_is_a_list(ir):
    points = [POINT, {"x": 0.0, "y": 1.0}]
    assert ir.swap(points) is None
    assert points == [{"x": 0.0, "y": 1.0}, POINT]


def test_a_derivative_leaves_memory_unchanged(ir):
    a = np.array([3.0, 1.0])
    assert_close(tanoak.value_and_grad(ir.square_first)(a), (9.0, [6.0, 0.0]))
    assert a.tolist() == [3, 1]


def test_gradients(ir):
    assert tanoak.grad(ir.height)(POINT, 2) == {"x": 60, "y": 18}
    assert tanoak.value_and_grad(ir.height, ("p.y", "k"))(k=2, p=POINT) == (90, (18, 45))
    assert tanoak.grad(ir.cube, has_aux=True)(2, 7) == (12, 7)
    assert tanoak.value_and_grad(ir.cube, has_aux=True)(2, 7) == ((8, 7), 12)


def test_second_derivatives(ir):
    assert tanoak.grad(tanoak.grad(ir.height, "p.x"), "p.x")(POINT, 2) == 20
    assert tanoak.hessian(ir.height, (0, 1))(POINT, 2) == (
        ({"x": {"x": 20, "y": 12}, "y": {"x": 12, "y": 0}}, {"x": 30, "y": 9}),
        ({"x": 30, "y": 9}, 0),
    )


def test_products_with_vectors(ir):
    body = {"speed": 3.0, "id": 1, "mass": 5.0}
    assert tanoak.jvp(ir.momentum, (body, 0), ({"speed": 2.0}, None)) == (15, 10)
    assert tanoak.vjp(ir.momentum, (body, 0), lambda y: 2 * y) == (15, ({"speed": 150}, None))


def test_a_rule_can_be_given_from_python(ir):
    rounded = tanoak.rule(jvp=ir.straight_through)(ir.floor)
    assert tanoak.value_and_grad(tanoak.checkpoint(rounded))(2.5) == (2, 1)


def test_optimisers_know_the_declared_fields(ir):
    spring = {"Taut": [4.0, 3]}
    slope = tanoak.grad(ir.force)(spring)
    assert slope == {"Taut": [4]}
    assert tanoak.move(spring, slope, -0.5) == {"Taut": [4, 1]}
    assert tanoak.tree_map(lambda g, x: g * x, slope, spring) == {"Taut": [12]}
    assert tanoak.zero(ir(spring)) == tanoak.zero(tanoak.move(spring, slope, 1)) == {"Taut": [0]}
    body = {"mass": 5.0, "speed": 3.0, "id": 1}
    assert tanoak.zero(ir(body)) == {"speed": 0}
    vector, unravel = tanoak.ravel(ir([body, {"y": 2.0, "x": 1}]))
    assert vector.tolist() == [3, 1, 2]
    assert unravel(2 * vector) == [body | {"speed": 6}, {"x": 2, "y": 4}]
    slope = pickle.loads(pickle.dumps(tanoak.grad(ir.momentum)(body, 0)))
    assert tanoak.move(body, slope, 1.0) == body | {"speed": 8}
    assert tanoak.jit(lambda d: d["speed"] * d["id"])(ir(body)) == 3


def test_loading_changes_nothing_for_other_dicts(ir):
    body = {"mass": 5.0, "speed": 3.0, "id": 1}
    assert tanoak.ravel(body)[0].tolist() == [5, 3]
    assert tanoak.zero(body) == {"mass": 0, "speed": 0, "id": None}
    assert tanoak.move(body, body, 1.0) == {"mass": 10, "speed": 6, "id": 1}
    assert tanoak.tree_map(abs, {"Taut": [-4.0, -3.0]}) == {"Taut": [4, 3]}
    assert tanoak.ravel({"y": 2.0, "x": 1.0})[0].tolist() == [2, 1]


def test_two_modules_keep_their_own_declarations(ir, tmp_path):
    (file := tmp_path / "other.mlir").write_text(
        "agg.struct @Other { nodiff speed: f64, id: i64, mass: f64 }"
    )
    body = {"speed": 3.0, "id": 1, "mass": 5.0}
    ours, theirs = ir(body), tanoak.load(file)(body)
    assert (tanoak.zero(ours), tanoak.zero(theirs)) == ({"speed": 0}, {"mass": 0})


@pytest.mark.parametrize("given", [dict, tanoak.pack])
def test_a_gradient_ravels_in_the_order_of_its_arguments_keys(ir, given):
    point = given({"y": 5.0, "x": 3.0})
    assert tanoak.ravel(tanoak.grad(ir.height)(point, 2))[0].tolist() == [18, 60]
    assert tanoak.ravel(tanoak.vjp(ir.height, (point, 2), 1.0)[1])[0].tolist() == [18, 60, 45]


def test_a_direction_may_have_none_for_what_it_drops(ir):
    direction = {"speed": 2.0, "id": None, "mass": None}
    body = {"speed": 3.0, "id": 1, "mass": 5.0}
    assert tanoak.jvp(ir.momentum, (body, 0), (direction, None)) == (15, 10)


def test_names_and_signatures(ir):
    assert ir.geometry.twice(2) == ir["@geometry::@twice"](2) == 4
    assert str(inspect.signature(tanoak.grad(ir.height))) == "(p, k)"
    with pytest.raises(AttributeError, match="did you mean 'height'"):
        _ = ir.hieght
    with pytest.raises(TypeError, match="missing a required argument: 'k'"):
        ir.height(POINT)


def test_the_printed_ir_runs(ir):
    assert run(tanoak.grad(ir.height, "k").ir(), "height.gradient", POINT, 2) == 45


def test_loaded_functions_pickle(ir):
    assert pickle.loads(pickle.dumps(tanoak.grad(ir.height)))(POINT, 2) == {"x": 60, "y": 18}


def test_threads_share_a_function(ir):
    with ThreadPoolExecutor(8) as pool:
        lists = list(pool.map(lambda n: ir.same_list(cons_list(n)), range(64)))
    assert lists == [cons_list(n) for n in range(64)]


def test_the_gil_is_released(ir):
    """This thread sees the sum while the function is still adding to it."""
    total, ones = np.zeros(1), np.broadcast_to(1.0, 50_000_000)
    same_cell = np.lib.stride_tricks.as_strided(total, ones.shape, [0])

    def sees_a_partial_sum():
        total[0] = 0
        running = pool.submit(ir.accumulate, same_cell, ones, len(ones))
        while total[0] == 0 and not running.done():
            pass
        seen = total[0]
        running.result()
        return 0 < seen < len(ones)

    with ThreadPoolExecutor(1) as pool:
        assert any(sees_a_partial_sum() for _ in range(20))


def test_a_bad_file_is_a_located_error(tmp_path):
    path = tmp_path / "bad.mlir"
    path.write_text("func.func @f(%x: f64) -> i1 {\n  return %x : f64\n}")
    with pytest.raises(tanoak.CompileError, match=r"bad\.mlir:2:3"):
        tanoak.load(path)


@pytest.mark.parametrize(
    "type", ["i128", "tensor<2xi65>", "memref<2xf64, strided<[-1], offset: 1>>"]
)
def test_a_type_that_cannot_cross_the_boundary_is_refused(tmp_path, type):
    path = tmp_path / "same.mlir"
    path.write_text(f"func.func @same(%x: {type}) -> {type} {{ return %x : {type} }}")
    with pytest.raises(tanoak.CompileError, match=r"same\.mlir:1:.*cannot be"):
        tanoak.load(path).same(1)


@pytest.mark.parametrize("given", [[4], [-5], np.array([1, 4], np.int8), np.array([9])])
def test_an_element_must_fit_in_an_integer_of_odd_width(tmp_path, given):
    path = tmp_path / "same.mlir"
    path.write_text(
        "func.func @same(%x: tensor<?xi3>) -> tensor<?xi3> { return %x : tensor<?xi3> }"
    )
    same = tanoak.load(path).same
    assert same([-4, 3]).tolist() == [-4, 3]
    with pytest.raises(OverflowError, match="does not fit in tensor"):
        same(given)


def test_a_memref_loses_its_derivative_in_a_nodiff_field(tmp_path):
    (path := tmp_path / "held.mlir").write_text("""
        !Held = !agg.struct<@Held>
        agg.struct @Held { nodiff cell: memref<f64> }
        func.func @square(%x: f64) -> f64 {
          %cell = memref.alloc() : memref<f64>
          memref.store %x, %cell[] : memref<f64>
          %held = agg.make(%cell) : (memref<f64>) -> !Held
          %again = agg.get %held["cell"] : !Held -> memref<f64>
          %constant = memref.load %again[] : memref<f64>
          %y = arith.mulf %x, %constant : f64
          func.return %y : f64
        }""")
    assert tanoak.value_and_grad(tanoak.load(path).square)(3.0) == (9, 3)


def test_memory_in_a_constructors_nodiff_field_is_scratch_space(tmp_path):
    (path := tmp_path / "job.mlir").write_text("""
        !Job = !adt.data<@Job>
        adt.data @Job { Idle, Busy(x: memref<f64>, nodiff room: memref<f64>) }
        func.func @square(%job: !Job) -> f64 {
          %y = adt.match partial %job : !Job -> f64 {
            case Busy(%x: memref<f64>, %room: memref<f64>) {
              memref.copy %x, %room : memref<f64> to memref<f64>
              %a = memref.load %room[] : memref<f64>
              %aa = arith.mulf %a, %a : f64
              adt.yield %aa : f64
            }
          }
          func.return %y : f64
        }""")
    job = {"Busy": [np.array(3.0), np.array(0.0)]}
    assert tanoak.grad(tanoak.load(path).square)(job) == {"Busy": [6]}
