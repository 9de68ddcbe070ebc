"""Forms that loop over an array, which chance alone would seldom put together."""

import operator

from .arrays import read, write
from .duals import cos
from .tree import form
from .types import COUNT, FLOAT, INDEX, SIZE

_OFFSETS = {
    "arith.addi %_i, $2": operator.add,
    "arith.subi %_i, $2": operator.sub,
    "arith.subi $2, %_i": lambda i, k: k - i,
    "arith.muli %_i, $2": operator.mul,
    "arith.addi %c0, $2": lambda _, k: k,
}


def _reader(type):
    return "tensor.extract" if type.kind == "array" else "memref.load"


def in_place(type, checkpoint):
    """for i: a[i] = body(a[i], a[(i + k) % n]), on a tensor or in memory."""
    (item,), is_tensor = type.parts, type.kind == "array"
    array = "%_array" if is_tensor else "$0"
    head = "scf.for %_i = %c0 to $1 step %c1"
    store = "memref.store $e0_0, $0[%_i] : $t0"
    if is_tensor:
        head = f"$r0 = {head} iter_args(%_array = $0) -> ($t0)"
        store = "%_next = tensor.insert $e0_0 into %_array[%_i] : $t0\n  scf.yield %_next : $t0"
    text = f"""{head} {{
  %_far = arith.addi %_i, $2 : index
  %_j = arith.remui %_far, $1 : index
  $a0_0 = {_reader(type)} {array}[%_i] : $t0
  $a0_1 = {_reader(type)} {array}[%_j] : $t0
  $b0
  {store}
}}{" {ad.checkpoint}" * checkpoint}"""

    def meaning(items, n, k, body):
        for i in range(n):
            written = write(type).meaning(items, i, body(items[i], items[(i + k) % n]))
            items = written if is_tensor else items
        return items if is_tensor else ()

    return form([type, SIZE, INDEX], [type] * is_tensor, text, meaning, ([item] * 2, [item]))


def bands(count, has_tail):
    """A temporary array, of which one loop reads a[i], a[n + i] and so on, and maybe leaves a tail.

    The reverse of that loop is the first to add into the array's derivative.
    """
    loads = "\n  ".join(
        f"""%_band{k} = arith.constant {k} : index
  %_start{k} = arith.muli %_band{k}, $0 : index
  %_at{k} = arith.addi %_start{k}, %_i : index
  $a1_{k} = memref.load %_long[%_at{k}] : memref<?xf64>"""
        for k in range(count)
    )
    text = f"""%_bands = arith.constant {count + has_tail} : index
%_length = arith.muli %_bands, $0 : index
%_long = memref.alloc(%_length) : memref<?xf64>
%_last = scf.for %_j = %c0 to %_length step %c1 iter_args($a0_0 = $1) -> (f64) {{
  $b0
  %_item = math.cos $e0_0 : f64
  memref.store %_item, %_long[%_j] : memref<?xf64>
  scf.yield %_item : f64
}}
$r0 = scf.for %_i = %c0 to $0 step %c1 iter_args(%_total = %zero) -> (f64) {{
  {loads}
  $b1
  %_next = arith.addf %_total, $e1_0 : f64
  scf.yield %_next : f64
}}"""

    def meaning(n, item, following, term):
        items = [item := cos(following(item)) for _ in range((count + has_tail) * n)]
        return sum((term(*items[i : count * n : n]) for i in range(n)), 0.0)

    blocks = ([FLOAT], [FLOAT]), ([FLOAT] * count, [FLOAT])
    return form([SIZE, FLOAT], FLOAT, text, meaning, *blocks)


def _risky_sum(type, count, offset):
    text = f"""$r0 = scf.for %_i = %c0 to $1 step %c1 iter_args(%_total = %zero) -> (f64) {{
  %_j = {offset} : index
  $a0_0 = {_reader(type)} $0[%_j] : $t0
  $b0
  %_next = arith.addf %_total, $e0_0 : f64
  scf.yield %_next : f64
}}"""

    def meaning(items, count, k, body):
        indices = (_OFFSETS[offset](i, k) for i in range(count))
        return sum((body(read(type).meaning(items, j)) for j in indices), 0.0)

    return form([type, count, COUNT], FLOAT, text, meaning, (type.parts, [FLOAT]))


def risky_forms(type):
    """These may go out of bounds, at either end and at any iteration, or may not run at all."""
    sums = (_risky_sum(type, count, offset) for count in (COUNT, INDEX) for offset in _OFFSETS)
    return [read(type, COUNT), write(type, COUNT), *sums]
