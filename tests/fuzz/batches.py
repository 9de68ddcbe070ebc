"""Forms for `fn.vmap`, whose meaning is the plain loop, and for products with a shared matrix."""

from .control import header
from .duals import tanh
from .tree import LIBRARY, form
from .types import (
    BUFFER,
    FLOAT,
    GRID,
    MATRIX,
    SIZE,
    VECTOR,
    VIEW,
    Memory,
    array,
    function,
    grid,
    tree,
)

LIBRARY["@Chain"] = "adt.data @Chain<a> { End, Link(!fn.var<a>, !adt.data<@Chain, !fn.var<a>>) }"

TREE = tree(VECTOR)
FOREST = array(TREE)


def _transposed(rows, axis=1):
    return tuple(zip(*rows, strict=True)) if axis else tuple(map(tuple, rows))


def _vmap(results, bindings, types, yielded, yielded_types):
    return f"""{results} = fn.vmap ({bindings}) -> ({types}) {{
  $b0
  fn.yield {yielded} : {yielded_types}
}}"""


def over_items(batch, stack):
    """Both are arrays of rank 1, with any elements."""
    (item,), (output,) = batch.parts, stack.parts
    text = _vmap("$r0", f"$a0_0: {item} in $0: $t0", "$tr0", "$e0_0", output)

    def meaning(items, body):
        results = [body(items[at]) for at in range(len(items))]
        return Memory(results) if stack.kind == "cells" else tuple(results)

    return form([batch], stack, text, meaning, ([item], [output]))


def _over_matrix(source, target):
    bindings = f"$a0_0: {VECTOR} in $0: $t0 along {source}, $a0_1: f64 in $1: $t1"
    text = _vmap(
        "$r0, $r1", bindings, f"$tr0 along {target}, $tr1", "$e0_0, $e0_1", f"{VECTOR}, f64"
    )

    def meaning(matrix, vector, body):
        rows, numbers = zip(*map(body, _transposed(matrix, source), vector), strict=True)
        return _transposed(rows, target), numbers

    both = [VECTOR, FLOAT]
    return form([MATRIX, VECTOR], [MATRIX, VECTOR], text, meaning, (both, both))


def _over_grid(source, target, yielded):
    """The body may write its example, and may yield memory that a later example writes."""
    example = VIEW if source else BUFFER
    bindings = f"$a0_0: {example} in $0: $t0 along {source}"
    text = _vmap("$r0", bindings, f"$tr0 along {target}", "$e0_0", yielded)

    def meaning(rows, body):
        columns = [
            Memory(rows[0].store, places) for places in zip(*(r.places for r in rows), strict=True)
        ]
        return grid(
            _transposed([tuple(body(each)) for each in (columns if source else rows)], target)
        )

    return form([GRID], GRID, text, meaning, ([example], [yielded]))


def _over_nested():
    """A tuple of a vector and a tensor of matrices, in and out."""
    stacks, rows = f"tensor<2x{MATRIX}>", f"tensor<2x{VECTOR}>"
    batch, example = f"tuple<{VECTOR}, {stacks}>", f"tuple<f64, {rows}>"
    text = f"""%_stacks = tensor.from_elements $0, $1 : {stacks}
%_batch = agg.make($2, %_stacks) : ($t2, {stacks}) -> {batch}
%_mapped = fn.vmap (%_example: {example} in %_batch: {batch}) -> {batch} {{
  $a0_0 = agg.get %_example[0] : {example} -> f64
  %_rows = agg.get %_example[1] : {example} -> {rows}
  $a0_1 = tensor.extract %_rows[%c0] : {rows}
  %_second = tensor.extract %_rows[%c1] : {rows}
  $b0
  %_new = tensor.from_elements %_second, $e0_1 : {rows}
  %_result = agg.make($e0_0, %_new) : (f64, {rows}) -> {example}
  fn.yield %_result : {example}
}}
$r0 = agg.get %_mapped[0] : {batch} -> $tr0
%_taken = agg.get %_mapped[1] : {batch} -> {stacks}
$r1 = tensor.extract %_taken[%c0] : {stacks}
$r2 = tensor.extract %_taken[%c1] : {stacks}"""

    def meaning(first, second, vector, body):
        numbers, rows = zip(*map(body, vector, first), strict=True)
        return numbers, second, rows

    both = [FLOAT, VECTOR]
    return form([MATRIX, MATRIX, VECTOR], [VECTOR, MATRIX, MATRIX], text, meaning, (both, both))


def _through_list():
    """From a matrix to a linked list of vectors, and back."""
    chain = f"!adt.data<@Chain, {VECTOR}>"
    text = _vmap("%_chain", f"$a0_0: {VECTOR} in $0: $t0", chain, "$e0_0", VECTOR)
    text += f"\n$r0 = fn.vmap (%_item: {VECTOR} in %_chain: {chain}) -> $tr0 along 1 {{\n"
    text += f"  fn.yield %_item : {VECTOR}\n}}"
    block = [VECTOR], [VECTOR]
    return form([MATRIX], MATRIX, text, lambda rows, body: _transposed(map(body, rows)), block)


# Products with a shared matrix, whose examples or subtrees do not depend on one another


def _layer_text(result, matrix, vector, addend):
    types = f"{MATRIX}, {VECTOR}"
    product = f"linalg.matvec ins({matrix}, {vector} : {types}) outs({addend} : {VECTOR})"
    name = f"%_{result.strip('$%_')}_sum"
    return f"{name} = {product} -> {VECTOR}\n  {result} = math.tanh {name} : {VECTOR}"


def _layer(matrix, vector, addend):
    rows = zip(matrix, addend, strict=True)
    return tuple(tanh(sum((w * x for w, x in zip(row, vector, strict=True)), b)) for row, b in rows)


def _mapped_layers():
    text = f"""$r0 = fn.vmap (%_x: {VECTOR} in $0: $t0) -> $tr0 {{
  {_layer_text("$a0_0", "$1", "%_x", "$2")}
  $b0
  {_layer_text("%_y", "$1", "$e0_0", "%_x")}
  fn.yield %_y : {VECTOR}
}}"""

    def meaning(rows, matrix, bias, body):
        return tuple(_layer(matrix, body(_layer(matrix, x, bias)), x) for x in rows)

    return form([MATRIX, MATRIX, VECTOR], MATRIX, text, meaning, ([VECTOR], [VECTOR]))


def _summed_layers():
    text = f"""$r0 = scf.for %_i = %c0 to $3 step %c1 iter_args(%_total = %zero) -> (f64) {{
  %_x = tensor.generate $?3 {{
  ^bb0(%_j: index):
    %_element = tensor.extract $0[%_i, %_j] : $t0
    tensor.yield %_element : f64
  }} : {VECTOR}
  {_layer_text("$a0_0", "$1", "%_x", "$2")}
  $b0
  %_next = arith.addf %_total, $e0_0 : f64
  scf.yield %_next : f64
}}"""

    def meaning(rows, matrix, bias, _, body):
        return sum((body(_layer(matrix, x, bias)) for x in rows), 0.0)

    return form([MATRIX, MATRIX, VECTOR, SIZE], FLOAT, text, meaning, ([VECTOR], [FLOAT]))


def encoder():
    """A recursive network. Its block sees a node's weight and its right child's state."""
    signature = function((TREE, MATRIX), (VECTOR,))
    text = f"""{header(f"%_tree: {TREE}, %_w: {MATRIX}", [VECTOR], False)}\
  %_state = adt.match %_tree : {TREE} -> {VECTOR} {{
  case Leaf(%_word: {VECTOR}) {{
  {_layer_text("%_leaf", "%_w", "%_word", "%_word")}
  adt.yield %_leaf : {VECTOR}
  }}
  case Node(%_left: {TREE}, $a0_0: f64, %_right: {TREE}) {{
  %_first = func.call $r0(%_left, %_w) : $tr0
  $a0_1 = func.call $r0(%_right, %_w) : $tr0
  $b0
  {_layer_text("%_node", "%_w", "%_first", "$e0_0")}
  adt.yield %_node : {VECTOR}
  }}}}
  func.return %_state : {VECTOR}
}}"""

    def meaning(body):
        def encode(value, matrix):
            if value[0] == "Leaf":
                return _layer(matrix, value[1], value[1])
            _, left, weight, right = value
            return _layer(matrix, encode(left, matrix), body(weight, encode(right, matrix)))

        return encode

    return form([], signature, text, meaning, ([FLOAT, VECTOR], [VECTOR]))


def over_forest(callee):
    text = f"""$r0 = fn.vmap (%_tree: {TREE} in $1: $t1) -> $tr0 {{
  %_state = func.call $0(%_tree, $2) : $t0
  fn.yield %_state : {VECTOR}
}}"""
    return form([callee, FOREST, MATRIX], MATRIX, text, lambda f, ts, w: tuple(f(t, w) for t in ts))


FORMS = [
    *(_over_matrix(source, target) for source in (0, 1) for target in (0, 1)),
    _over_grid(0, 0, BUFFER),
    _over_grid(0, 1, VECTOR),
    _over_grid(1, 0, VIEW),
    _over_nested(),
    _through_list(),
    *[_mapped_layers(), _summed_layers()] * 2,
]
