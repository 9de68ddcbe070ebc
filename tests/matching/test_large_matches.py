"""Large matches stay small once lowered, and hopeless ones are refused."""

import random

import pytest
from running import compiled, module_of
from tanoak.diagnostics import CompileError

PASSES = ["type-check", "lower-match", "type-check"]
BIT = "!adt.data<@Bit>"


def program(declaration, types, rows):
    """`@f` gives the number of the first row that matches."""
    values = [f"%s{i}" for i in range(len(types))]
    arms = (
        f"case {', '.join(row)} {{ %n = arith.constant {n} : i64 adt.yield %n : i64 }}"
        for n, row in enumerate(rows)
    )
    return f"""
        {declaration}
        func.func @f({", ".join(f"{v}: {t}" for v, t in zip(values, types, strict=True))}) -> i64 {{
          %r = adt.match {", ".join(values)} : {", ".join(types)} -> i64 {{ {" ".join(arms)} }}
          func.return %r : i64
        }}"""


def on_bits(width, rows):
    """Each row gives patterns by column. A last row matches the rest."""
    spelt = [[row.get(column, "_") for column in range(width)] for row in [*rows, {}]]
    return program("adt.data @Bit { Off, On }", [BIT] * width, spelt)


def switches(module):
    return sum(op.name == "adt.switch" for op in module.walk())


def test_two_hundred_constructors_pairwise():
    names = [f"C{i}" for i in range(200)]
    rows = [*([name, name] for name in names), ["_", "_"]]
    text = program(f"adt.data @Big {{ {', '.join(names)} }}", ["!adt.data<@Big>"] * 2, rows)
    module = module_of(text, PASSES)
    assert switches(module) == 201
    f = compiled(module, "f")
    assert f({"C137": []}, {"C137": []}) == 137
    assert f({"C137": []}, {"C138": []}) == 200


@pytest.mark.filterwarnings("ignore::tanoak.diagnostics.CompileWarning")
@pytest.mark.parametrize(
    ("rows", "most"),
    [
        ([{i: "On", i + 1: "On"} for i in range(0, 20, 2)], 20),
        ([{i: "On", i + 10: "On"} for i in range(10)], 20),
        ([{i: "On", i + 1: "Off"} for i in range(19)], 40),
        ([dict.fromkeys(range(20), "Off | On")], 0),
    ],
    ids=["neighbours", "distant pairs", "overlapping", "alternatives"],
)
def test_twenty_scrutinees(rows, most):
    module = module_of(on_bits(20, rows), PASSES)
    assert switches(module) <= most
    f = compiled(module, "f")
    generator = random.Random(0)
    for _ in range(30):
        bits = generator.choices(["Off", "On"], [3, 1], k=20)
        fits = (n for n, row in enumerate([*rows, {}]) if all(bits[c] in row[c] for c in row))
        assert f(*({bit: []} for bit in bits)) == next(fits)


def test_a_long_chain_of_tests_does_not_nest_without_bound():
    module = module_of(on_bits(120, [{i: "On"} for i in range(120)]), PASSES)

    def depth(op):
        return 0 if op is None else 1 + depth(op.parent_op())

    assert max(map(depth, module.walk())) < 60
    assert compiled(module, "f")(*({"On" if i == 110 else "Off": []} for i in range(120))) == 110


def test_an_exponential_match_is_refused():
    generator = random.Random(0)
    rows = [
        {column: generator.choice(["Off", "On"]) for column in generator.sample(range(40), 3)}
        for _ in range(120)
    ]
    with pytest.raises(CompileError, match=r"<text>:4:\d+: error: this match is too complex"):
        module_of(on_bits(40, rows), PASSES)
