"""Forms on tuples, structs, data types and closures, for any types of their parts.

The first that makes a type needs nothing of that type, and the next takes it apart.
"""

from .control import header
from .duals import value_of
from .tree import LIBRARY, form, marks
from .types import BOOL, COUNT, FLOAT, INDEX, Fixed, closure, function, map_floats, spell

LIBRARY["@fold"] = """func.func private @fold(%tree: !adt.data<@Tree, !fn.var<a>>,
    %leaf: !fn.closure<(!fn.var<a>) -> !fn.var<b>>,
    %node: !fn.closure<(!fn.var<b>, f64, !fn.var<b>) -> !fn.var<b>>) -> !fn.var<b> {
  %r = adt.match %tree : TREE -> !fn.var<b> {
    case Leaf(%item: !fn.var<a>) {
      %y = fn.apply %leaf(%item) : (!fn.var<a>) -> !fn.var<b>
      adt.yield %y : !fn.var<b>
    }
    case Node(%left: TREE, %w: f64, %right: TREE) {
      %a = fn.call @fold(%left, %leaf, %node) : FOLD
      %b = fn.call @fold(%right, %leaf, %node) : FOLD
      %y = fn.apply %node(%a, %w, %b) : (!fn.var<b>, f64, !fn.var<b>) -> !fn.var<b>
      adt.yield %y : !fn.var<b>
    }
  }
  func.return %r : !fn.var<b>
}""".replace(
    "FOLD",
    "(TREE, !fn.closure<(!fn.var<a>) -> !fn.var<b>>,"
    " !fn.closure<(!fn.var<b>, f64, !fn.var<b>) -> !fn.var<b>>) -> !fn.var<b>",
).replace("TREE", "!adt.data<@Tree, !fn.var<a>>")

LIBRARY[
    "@repeat"
] = """func.func private @repeat(%n: index, %f: STEP, %x: !fn.var<a>) -> !fn.var<a> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %more = arith.cmpi sgt, %n, %c0 : index
  %r = scf.if %more -> (!fn.var<a>) {
    %left = arith.subi %n, %c1 : index
    %y = fn.apply %f(%x) : (!fn.var<a>) -> !fn.var<a>
    %z = fn.call @repeat(%left, %f, %y) : (index, STEP, !fn.var<a>) -> !fn.var<a>
    scf.yield %z : !fn.var<a>
  } else {
    scf.yield %x : !fn.var<a>
  }
  func.return %r : !fn.var<a>
}""".replace("STEP", "!fn.closure<(!fn.var<a>) -> !fn.var<a>>")


def _make(name, inputs, type, meaning):
    text = f"$r0 = {name}({marks('', inputs)}) : ({spell(inputs)}) -> $tr0"
    return form(inputs, type, text, meaning)


def _construct(name, inputs, type):
    return _make(f"adt.make {name}", inputs, type, lambda *fields: (name, *fields))


def _get(type, key, part, meaning):
    return form([type], part, f"$r0 = agg.get $0[{key}] : $t0 -> $tr0", meaning)


def _lambda(name, block, inputs, output):
    parameters = ", ".join(f"$a{block}_{k}: {type}" for k, type in enumerate(inputs))
    return f"""{name} = fn.lambda ({parameters}) -> {output} {{
  $b{block}
  fn.yield $e{block}_0 : {output}
}}"""


def _match(type, output, arms, meaning):
    """An arm is a pattern with `{}` for each binder, their types, and whether it is a guard."""
    text, blocks = "$r0 = adt.match $0 : $t0 -> $tr0 {", []
    for k, (pattern, binders, is_guard) in enumerate(arms):
        named = (f"$a{k}_{at}: {binder}" for at, binder in enumerate(binders))
        head = f"\ncase {pattern.format(*named)}" if pattern else ""
        end = BOOL if is_guard else output
        text += f"{head}{' if' * is_guard} {{\n  $b{k}\n  adt.yield $e{k}_0 : {end}\n}}"
        blocks.append((binders, [end]))
    return form([type], output, f"{text}}}", meaning, *blocks)


def pair_forms(type, _):
    yield _make("agg.make", type.parts, type, lambda *parts: parts)
    text = "$r0 = agg.get $0[0] : $t0 -> $tr0\n$r1 = agg.get $0[1] : $t0 -> $tr1"
    yield form([type], [*type.parts], text, lambda parts: parts)
    yield _get(type, 1, type.parts[1], lambda parts: parts[1])


def record_forms(type, output):
    (item,) = type.parts
    fields = [item, INDEX, FLOAT, FLOAT]
    yield _make("agg.make", fields, type, lambda x, i, m, w: (x, i, Fixed(value_of(m)), w))
    arms = [("{{w: {}, item: {}, mass: {}}}", [FLOAT, item, FLOAT], False)]
    yield _match(type, output, arms, lambda r, arm: arm(r[3], r[0], r[2].number))
    yield _get(type, '"item"', item, lambda fields: fields[0])
    yield _get(type, '"id"', INDEX, lambda fields: fields[1])
    text = '$r0 = agg.with $0["{}"] = $1 : $t0, $t1'
    yield form([type, item], type, text.format("item"), lambda r, x: (x, *r[1:]))
    yield form(
        [type, FLOAT], type, text.format("mass"), lambda r, x: (*r[:2], Fixed(value_of(x)), r[3])
    )


def _by_constructor(value, none, one, two):
    return {"None": none, "One": one, "Two": two}[value[0]](*value[1:])


def _guarded(value, guard, first, either, other):
    if value[0] == "Two" and guard(value[1]):
        return first()
    return other() if value[0] == "None" else either(value[-1])


def maybe_forms(type, output):
    (item,) = type.parts
    yield _construct("Two", [FLOAT, item], type)
    arms = [("None", [], False), ("One({})", [item], False), ("Two({}, {})", [FLOAT, item], False)]
    yield _match(type, output, arms, _by_constructor)
    yield _construct("One", [item], type)
    yield _construct("None", [], type)
    arms = [
        ("Two({}, _)", [FLOAT], True),
        ("", [], False),
        ("One({0}) | Two(_, {0})", [item], False),
        ("_", [], False),
    ]
    yield _match(type, output, arms, _guarded)


def _fold(value, leaf, node):
    if value[0] == "Leaf":
        return leaf(value[1])
    _, left, weight, right = value
    return node(_fold(left, leaf, node), weight, _fold(right, leaf, node))


def tree_recursion(type, checkpoint):
    """A function that folds a tree by calling itself twice, with no closure in between."""
    (item,) = type.parts
    text = f"""{header(f"%_tree: {type}", [FLOAT], checkpoint)}\
  %_y = adt.match %_tree : {type} -> f64 {{
  case Leaf($a0_0: {item}) {{
  $b0
  adt.yield $e0_0 : f64
  }}
  case Node(%_left: {type}, $a1_1: f64, %_right: {type}) {{
  $a1_0 = func.call $r0(%_left) : $tr0
  $a1_2 = func.call $r0(%_right) : $tr0
  $b1
  adt.yield $e1_0 : f64
  }}}}
  func.return %_y : f64
}}"""

    def meaning(leaf, node):
        return lambda value: _fold(value, leaf, node)

    blocks = ([item], [FLOAT]), ([FLOAT] * 3, [FLOAT])
    return form([], function((type,), (FLOAT,)), text, meaning, *blocks)


def _by_shape(value, lopsided, node, leaf):
    match value:
        case ("Node", ("Leaf", item), weight, right):
            return lopsided(item, weight, right)
        case ("Node", left, weight, _):
            return node(left, weight)
    return leaf(value[1])


def tree_forms(type, output):
    (item,) = type.parts
    yield _construct("Leaf", [item], type)
    leaf, node = ([item], [output]), ([output, FLOAT, output], [output])
    closures = f"{closure(item, output)}, {closure(spell(node[0]), output)}"
    text = f"{_lambda('%_leaf', 0, leaf[0], output)}\n{_lambda('%_node', 1, node[0], output)}\n"
    text += f"$r0 = fn.call @fold($0, %_leaf, %_node) : ($t0, {closures}) -> $tr0"
    yield form([type], output, text, _fold, leaf, node)
    yield from [_construct("Node", [type, FLOAT, type], type)] * 3
    arms = [
        ("Node(Leaf({}), {}, {})", [item, FLOAT, type], False),
        ("Node({}, {}, _)", [type, FLOAT], False),
        ("Leaf({})", [item], False),
    ]
    yield _match(type, output, arms, _by_shape)


def _repeat(step, count, state):
    for _ in range(count):
        state = step(state)
    return state


def closure_forms(type, _):
    argument, result = type.parts
    text = _lambda("$r0", 0, [argument], result)
    yield form([], type, text, lambda body: body, ([argument], [result]))
    yield form([type, argument], result, "$r0 = fn.apply $0($1) : ($t1) -> $tr0", lambda f, x: f(x))
    if argument == result:
        text = "$r0 = fn.call @repeat($1, $0, $2) : (index, $t0, $t2) -> $t2"
        yield form([type, COUNT, argument], result, text, _repeat)


def stop_gradient(type):
    text = "$r0 = ad.stop_gradient($0) : ($t0) -> $t0"
    return form([type], type, text, lambda value: map_floats(value_of, value))
