"""Forms that loop over an array, which chance alone would seldom put together."""

import operator

from .arrays import read, write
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
