"""The laws of derived types, on random declarations, and the syntax of `wrt` entries."""

import random

import pytest
from tanoak.diagnostics import CompileError
from tanoak.dialects import adt, agg
from tanoak.dialects.core import Role
from tanoak.dialects.leaves import Leaves
from tanoak.dialects.symbols import Symbols
from tanoak.dialects.text import parse_module
from tanoak.passes.source.derive_types import DerivedTypes
from tanoak.passes.source.derive_types.paths import resolve_path
from xdsl.dialects.builtin import TensorType, f32, f64

GENERIC = """
adt.data @List<a> { Nil, Cons(!fn.var<a>, !adt.data<@List, !fn.var<a>>) }
agg.struct @Rows<a, b> { first: tensor<?x!fn.var<a>>, second: !fn.var<b> }
"""


def random_module(rng, count=4):
    """Declarations T0, T1, ..., and a function that takes each. Structs hold only earlier ones."""
    kinds = [rng.choice(["agg.struct", "adt.data"]) for _ in range(count)]
    names = [f"!{kind}<@T{i}>" for i, kind in enumerate(kinds)]

    def type(inline, depth=2):
        if depth == 0 or rng.random() < 0.4:
            return rng.choice(["f64", "f64", "f32", "i64", "!agg.string", *inline])
        near, far = type(inline, depth - 1), type(names, depth - 1)
        return rng.choice(
            [
                f"tensor<?x{far}>",
                f"tensor<2x{far}>",
                f"memref<?x{far}>" if rng.random() < 0.3 else near,
                f"tuple<{near}, {type(inline, depth - 1)}>",
                f"!adt.data<@List, {near}>",
                f"!agg.struct<@Rows, {far}, {near}>",
            ]
        )

    def fields(inline):
        flags = ["nodiff " * (rng.random() < 0.15) for _ in range(rng.randint(1, 3))]
        return ", ".join(f"{flag}x{i}: {type(inline)}" for i, flag in enumerate(flags))

    lines = [GENERIC]
    for i, kind in enumerate(kinds):
        if kind == "agg.struct":
            body = fields(names[:i])
        else:
            body = ", ".join(f"C{tag}({fields(names)})" for tag in range(rng.randint(1, 3)))
        lines.append(f"{kind} @T{i} {{ {body} }}")
    lines.append(f"func.func private @all({', '.join([*names, type(names), type(names)])})")
    derived = DerivedTypes(Symbols(parse_module("\n".join(lines))))
    types = derived.symbols.function("all").function_type.inputs
    return derived, [each for each in types if derived.is_differentiable(each)]


def shown(leaves):
    return [(leaf.type, leaf.role) for leaf in leaves if leaf.role in (Role.VALUE, Role.SHAPE)]


def test_the_leaves_of_a_plain_type_are_those_of_its_tangent():
    checked = 0
    for seed in range(150):
        derived, types = random_module(random.Random(seed))
        leaves = Leaves(derived.symbols)
        for whole in (t for t in types if leaves.is_plain(t) and not leaves.has_memory(t)):
            for type in derived.differentiable_parts(whole):
                checked += 1
                tangent = derived.tangent(type)
                assert shown(leaves.of(type)) == [leaf[:2] for leaf in leaves.of(tangent)], seed
                if isinstance(type, TensorType):
                    assert leaves.element_layout(type).twin == leaves.element_layout(tangent), seed
                elif isinstance(type, adt.DataType):
                    assert leaves.is_boxed(type) == leaves.is_boxed(tangent), seed
                    twins = [variant.layout.twin for variant in leaves.variants(type)]
                    assert twins == [variant.layout for variant in leaves.variants(tangent)], seed
    assert checked > 1000


def test_equal_derived_types_have_one_spelling():
    for seed in range(40):
        rng = random.Random(seed)
        derived, types = random_module(rng)
        tangent, derivative = derived.tangent, derived.derivative
        for _ in types:
            x, y, z = (rng.choice([*types, f32, TensorType(f64, [2])]) for _ in range(3))
            assert tangent(tangent(x)) == tangent(x) == derivative(x, f64), seed
            assert (derivative(f64, x) == tangent(x)) == (derived.widths(x) == {f64}), seed
            assert derivative(tangent(y), tangent(x)) == derivative(y, x), seed
            assert derivative(derivative(y, x), z) == derivative(y, derivative(x, z)), seed
            assert derived.widths(derivative(y, x)) == derived.widths(y), seed
            assert derived.normal(derived.spelling(derivative(y, x))) == derivative(y, x), seed


def test_asking_again_declares_nothing():
    module = parse_module("agg.struct @Body { speed: f64, id: i64 }")
    body = agg.StructType.get("Body")
    first = DerivedTypes(Symbols(module)).derivative(f32, body)
    assert DerivedTypes(Symbols(module)).derivative(f32, body) == first
    assert [str(field) for field in Symbols(module).fields(first)] == ["#agg.field<speed: f32>"]
    assert len(module.ops) == 2


def resolve(entry):
    module = parse_module("""
        agg.struct @Body { im: f32, id: i64, nodiff mass: f64, pair: tuple<i1, f64> }
        func.func private @f(!agg.struct<@Body>, tensor<?x2xf64>, f64, memref<!agg.struct<@Body>>)
    """)
    symbols = Symbols(module)
    inputs = symbols.function("f").function_type.inputs.data
    return resolve_path(entry, inputs, ["c", "m", "c.old", "cell"], DerivedTypes(symbols))


@pytest.mark.parametrize(
    ("entry", "parameter", "steps", "type"),
    [
        (2, 2, (), "f64"),
        ("0.im", 0, (0,), "f32"),
        ("c.old", 2, (), "f64"),
        ("c.pair[1]", 0, (3, 1), "f64"),
        ("m[7][1]", 1, ((7, 1),), "f64"),
        ("m[7, -1]", 1, ((7, -1),), "f64"),
        ("c['pair'][-1]", 0, (3, 1), "f64"),
        ("m[7]", 1, ((7,),), "tensor<2xf64>"),
        ("cell.im", 3, ((), 0), "f32"),
    ],
)
def test_paths(entry, parameter, steps, type):
    path = resolve(entry)
    assert (path.parameter, path.steps, str(path.type)) == (parameter, steps, type)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (4, "the function has 4 parameters"),
        (-1, "there is no parameter '-1'"),
        ("", "expected a parameter's position or name"),
        ("c.imag", "no field 'imag'; did you mean 'im'"),
        ("c.id", "i64 has nothing to differentiate"),
        ("c.mass", "is 'nodiff'"),
        ("c.im.real", "f32 has no field 'real'"),
        ("m.x", "needs an index"),
        ("m[0][2]", "index 2 is out of bounds"),
        ("m[0][-3]", "index -3 is out of bounds"),
        ("m[i]", r"expected '.field' or '\[index\]'"),
        ("m[1", r"expected '.field' or '\[index\]'"),
    ],
)
def test_wrong_paths(entry, message):
    with pytest.raises(CompileError, match=message):
        resolve(entry)
