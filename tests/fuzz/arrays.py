"""Forms on tensors and memrefs. The first that makes a type needs nothing of that type."""

from functools import partial, reduce

from .duals import sin, smooth
from .scalars import BINARY, UNARY, same_type
from .tree import LIBRARY, form
from .types import (
    BUFFER,
    FLOAT,
    GRID,
    INDEX,
    MATRIX,
    SIZE,
    SLICE,
    VECTOR,
    VIEW,
    Memory,
    checked,
    grid,
)

LIBRARY["@square"] = """ad.rule @square { vjp = @square_vjp }
func.func private @square(%v: tensor<Nxf64>) -> tensor<Nxf64> {
  %r = arith.mulf %v, %v : tensor<Nxf64>
  func.return %r : tensor<Nxf64>
}
func.func private @square_vjp(%v: tensor<Nxf64>, %seed: tensor<Nxf64>) -> tensor<Nxf64> {
  %s = math.sin %v : tensor<Nxf64>
  %r = arith.mulf %s, %seed : tensor<Nxf64>
  func.return %r : tensor<Nxf64>
}"""

_MAPS = {"i": "affine_map<(i, j) -> (i)>", "j": "affine_map<(i, j) -> (j)>"}
_MAPS["ij"] = "affine_map<(i, j) -> (i, j)>"


def _each(meaning, *tensors):
    if isinstance(tensors[0], tuple):
        return tuple(_each(meaning, *items) for items in zip(*tensors, strict=True))
    return meaning(*tensors)


def _dot(a, b, start=0.0):
    return sum((x * y for x, y in zip(a, b, strict=True)), start)


def _transpose(a):
    return tuple(zip(*a, strict=True))


def _matvec(a, x, y):
    return tuple(_dot(row, x, start) for row, start in zip(a, y, strict=True))


def _matmul(a, b, c):
    return tuple(_matvec(_transpose(b), *rows) for rows in zip(a, c, strict=True))


def _with(items, index, item):
    return (*items[: checked(index, items)], item, *items[index + 1 :])


def _item(items, index):
    return items[checked(index, items)]


def _assign(memory, items):
    for index, item in enumerate(tuple(items)):
        memory[index] = item


def _weighted(items):
    return reduce(lambda total, x: total * -0.5 + x, items, 0.0)


def _weighted_sum(type, dialect, read):
    """It weighs each element differently, so that no two can be confused."""
    text = f"""%_n = {dialect}.dim $0, %c0 : $t0
%_ratio = arith.constant -0.5 : f64
$r0 = scf.for %_i = %c0 to %_n step %c1 iter_args(%_total = %zero) -> (f64) {{
  %_x = {read} $0[%_i] : $t0
  %_next = math.fma %_total, %_ratio, %_x : f64
  scf.yield %_next : f64
}}"""
    return form([type], FLOAT, text, _weighted)


def read(type, index=INDEX):
    name = "tensor.extract" if type.kind == "array" else "memref.load"
    return form([type, index], type.parts[0], f"$r0 = {name} $0[$1] : $t0", _item)


def write(type, index=INDEX):
    inputs = [type, index, type.parts[0]]
    if type.kind == "array":
        return form(inputs, type, "$r0 = tensor.insert $2 into $0[$1] : $t0", _with)
    return form(inputs, [], "memref.store $2, $0[$1] : $t0", Memory.__setitem__)


def array_forms(type):
    (item,) = type.parts
    text = "$r0 = tensor.generate $?0 {\n^bb0($a0_0: index):\n  $b0\n  tensor.yield $e0_0 : "
    yield form(
        [SIZE],
        type,
        f"{text}{item}\n}} : $tr0",
        lambda n, body: tuple(map(body, range(n))),
        ([INDEX], [item]),
        is_pure=True,
    )
    yield from [read(type), write(type)] * 3
    yield form([type], SIZE, "$r0 = tensor.dim $0, %c0 : $t0", len)


def cells_forms(type):
    (item,) = type.parts
    text = """$r0 = memref.alloc($?0) : $tr0
scf.for $a0_0 = %c0 to $0 step %c1 {
  $b0
  memref.store $e0_0, $r0[$a0_0] : $tr0
}"""
    yield form(
        [SIZE], type, text, lambda n, body: Memory([*map(body, range(n))]), ([INDEX], [item])
    )
    yield from [read(type), write(type), write(type)] * 2


def _tensor_forms():
    for type in (VECTOR, MATRIX):
        for name in ("math.sin", "math.tanh", "arith.negf"):
            yield same_type(name, partial(_each, UNARY[name]), type, 1)
        for name in ("arith.addf", "arith.mulf", "arith.subf"):
            yield same_type(name, partial(_each, BINARY[name]), type, 2)
    text = (
        "%_e = tensor.empty($?0) : $tr0\n$r0 = linalg.fill ins($1 : f64) outs(%_e : $tr0) -> $tr0"
    )
    yield form([SIZE, FLOAT], VECTOR, text, lambda n, x: (x,) * n)
    text = """$r0 = linalg.map ins($0, $1 : $t0, $t1) outs($0 : $t0)
    ($a0_0: f64, $a0_1: f64, %_unused: f64) {
  $b0
  linalg.yield $e0_0 : f64
}"""
    block = ([FLOAT] * 2, [FLOAT])
    yield form([VECTOR] * 2, VECTOR, text, lambda a, b, f: _each(f, a, b), block, is_pure=True)
    text = "$r0 = func.call @square($0) : ($t0) -> $t0"
    yield form([VECTOR], VECTOR, text, partial(_each, smooth(lambda x: x * x, sin)))
    yield _weighted_sum(VECTOR, "tensor", "tensor.extract")
    scalar = "%_start = tensor.from_elements $1 : tensor<f64>\n{}\n"
    scalar += "$r0 = tensor.extract %_total[] : tensor<f64>"
    text = "%_total = linalg.dot ins($0, $2 : $t0, $t0) outs(%_start : tensor<f64>) -> tensor<f64>"
    yield form([VECTOR, FLOAT, VECTOR], FLOAT, scalar.format(text), lambda a, x, b: _dot(a, b, x))
    for name in ("arith.addf", "arith.mulf", "arith.maximumf"):
        text = f"%_total = linalg.reduce {{ {name} }} ins($0 : $t0) outs(%_start : tensor<f64>)"
        for type in (VECTOR, SLICE):
            meaning = partial(reduce, BINARY[name])
            yield form([type, FLOAT], FLOAT, scalar.format(f"{text} dimensions = [0]"), meaning)


def _slice_forms():
    text = "$r0 = tensor.extract_slice $0[0] [$1] [1] : $t0 to $tr0"
    yield form([VECTOR, INDEX], SLICE, text, lambda v, k: v[:k])
    text = """%_left = arith.subi $2, $1 : index
%_step = arith.constant 2 : index
%_length = arith.ceildivui %_left, %_step : index
$r0 = tensor.extract_slice $0[$1] [%_length] [2] : $t0 to $tr0"""
    yield form([VECTOR, INDEX, SIZE], SLICE, text, lambda v, k, _: v[k::2])
    text = """%_length = tensor.dim $0, %c0 : $t0
%_at = arith.subi $2, %_length : index
$r0 = tensor.insert_slice $0 into $1[%_at] [%_length] [1] : $t0 into $t1"""
    yield form([SLICE, VECTOR, SIZE], VECTOR, text, lambda s, v, n: v[: n - len(s)] + s)
    yield same_type("math.sin", partial(_each, sin), SLICE, 1)
    yield _weighted_sum(SLICE, "tensor", "tensor.extract")


def _generic(maps, iterators, operands):
    return f"""$r0 = linalg.generic {{indexing_maps = [{", ".join(map(_MAPS.get, maps))}],
    iterator_types = [{iterators}]}} {operands} {{
^bb0($a0_0: f64, $a0_1: f64, $a0_2: f64):
  $b0
  linalg.yield $e0_0 : f64
}} -> $tr0"""


def _fold_rows(a, x, y, body):
    return tuple(
        reduce(lambda total, pair: body(*pair, total), zip(row, x, strict=True), start)
        for row, start in zip(a, y, strict=True)
    )


def _matrix_forms():
    text = """%_e = tensor.empty($?1, $?1) : $tr0
$r0 = linalg.broadcast ins($0 : $t0) outs(%_e : $tr0) dimensions = [0]"""
    yield form([VECTOR, SIZE], MATRIX, text, lambda v, n: (v,) * n)
    operands, block = "ins($0, $1 : $t0, $t1) outs($2 : $t2)", ([FLOAT] * 3, [FLOAT])
    yield form(
        [VECTOR, VECTOR, MATRIX],
        MATRIX,
        _generic(["i", "j", "ij"], '"parallel", "parallel"', operands),
        lambda x, y, c, body: _each(body, _transpose((x,) * len(x)), (y,) * len(y), c),
        block,
        is_pure=True,
    )
    text = _generic(["ij", "j", "i"], '"parallel", "reduction"', operands)
    yield form([MATRIX, VECTOR, VECTOR], VECTOR, text, _fold_rows, block, is_pure=True)
    yield from [form([MATRIX] * 3, MATRIX, f"$r0 = linalg.matmul {operands} -> $t2", _matmul)] * 2
    text = f"$r0 = linalg.matvec {operands} -> $t2"
    yield from [form([MATRIX, VECTOR, VECTOR], VECTOR, text, _matvec)] * 3
    text = "$r0 = linalg.transpose ins($0 : $t0) outs($0 : $t0) permutation = [1, 0]"
    yield form([MATRIX], MATRIX, text, _transpose)
    text = "$r0 = linalg.reduce { arith.addf } ins($0 : $t0) outs($1 : $t1) dimensions = [0]"
    yield form([MATRIX, VECTOR], VECTOR, text, lambda a, y: tuple(map(sum, _transpose(a), y)))
    text = "$r0 = tensor.extract $0[$1, $2] : $t0"
    yield form([MATRIX, INDEX, INDEX], FLOAT, text, lambda a, i, j: a[i][j])
    yield form(
        [MATRIX, INDEX, INDEX, FLOAT],
        MATRIX,
        "$r0 = tensor.insert $3 into $0[$1, $2] : $t0",
        lambda a, i, j, x: _with(a, i, _with(a[i], j, x)),
    )


def _windows(buffer, shift, n):
    store = [*buffer, *buffer]
    return Memory(store, range(n)), Memory(store, range(shift, shift + n))


def _multiply_into(target, _, a, b):
    copy = [tuple(row) for row in b]
    for row, items in zip(target, _matmul(a, copy, target), strict=True):
        _assign(row, items)


def _update(source, target, body):
    for index in range(len(target)):
        target[index] = body(source[index], target[index])


_VIEW = """%_{0} = memref.reinterpret_cast {1} to offset: [{2}], sizes: [{3}], strides: [{4}]
    : {5} to memref<?xf64, strided<[?], offset: ?>>
{6} = memref.cast %_{0} : memref<?xf64, strided<[?], offset: ?>> to $tr0"""


def _memory_forms():
    yield form([BUFFER], VIEW, "$r0 = memref.cast $0 : $t0 to $tr0", lambda memory: memory)
    yield form([MATRIX], GRID, "$r0 = bufferization.to_buffer $0 : $t0 to $tr0", grid)
    text = "$r0 = bufferization.to_buffer $0 : $t0 to $tr0"
    yield form([VECTOR], BUFFER, text, lambda items: Memory([*items]))
    text = "$r0 = bufferization.to_tensor $0 : $t0 to $tr0"
    yield form([GRID], MATRIX, text, lambda rows: tuple(map(tuple, rows)))
    for type in (BUFFER, VIEW):
        yield form([type], VECTOR, text, tuple)
        yield _weighted_sum(type, "memref", "memref.load")
        fill = "linalg.fill ins($1 : f64) outs($0 : $t0)"
        yield form([type, FLOAT], [], fill, lambda memory, x: _assign(memory, [x] * len(memory)))
        yield form([type, BUFFER], [], "memref.copy $1, $0 : $t1 to $t0", _assign)
    yield from [read(VIEW), write(VIEW)] * 2
    text = """linalg.map ins($0 : $t0) outs($1 : $t1) ($a0_0: f64, $a0_1: f64) {
  $b0
  linalg.yield $e0_0 : f64
}"""
    yield form([BUFFER] * 2, [], text, _update, ([FLOAT] * 2, [FLOAT]), is_pure=True)
    text = """%_twice = arith.addi $2, $2 : index
%_long = memref.alloc(%_twice) : memref<?xf64>
scf.for %_i = %c0 to %_twice step %c1 {
  %_j = arith.remui %_i, $2 : index
  %_x = memref.load $0[%_j] : $t0
  memref.store %_x, %_long[%_i] : memref<?xf64>
}
"""
    text += _VIEW.format("a", "%_long", "%c0", "$2", "%c1", "memref<?xf64>", "$r0") + "\n"
    text += _VIEW.format("b", "%_long", "$1", "$2", "%c1", "memref<?xf64>", "$r1")
    yield form([BUFFER, INDEX, SIZE], [VIEW] * 2, text, _windows)
    text = "%_at = arith.muli $1, $2 : index\n"
    text += _VIEW.format("row", "$0", "%_at", "$2", "%c1", "$t0", "$r0")
    yield form([GRID, INDEX, SIZE], VIEW, text, lambda rows, i, _: rows[i])
    yield form(
        [GRID, INDEX, SIZE],
        VIEW,
        _VIEW.format("column", "$0", "$1", "$2", "$2", "$t0", "$r0"),
        lambda rows, j, n: Memory(rows[0].store, range(j, n * n, n)),
    )
    text = "$r0 = memref.load $0[$1, $2] : $t0"
    yield form([GRID, INDEX, INDEX], FLOAT, text, lambda rows, i, j: rows[i][j])
    text = "memref.store $3, $0[$1, $2] : $t0"
    yield form([GRID, INDEX, INDEX, FLOAT], [], text, lambda a, i, j, x: a[i].__setitem__(j, x))
    # A product must not overlap its factors, so it goes into new memory.
    text = """$r0 = memref.alloc($?2, $?2) : $tr0
memref.copy $0, $r0 : $t0 to $t0
linalg.matmul ins($0, $1 : $t0, $t1) outs($r0 : $t0)"""
    yield from [form([GRID, GRID, SIZE], GRID, text, lambda a, b, _: grid(_matmul(a, b, a)))] * 2
    text = """%_a = bufferization.to_buffer $2 : $t2 to $t0
%_b = memref.alloc($?1, $?1) : $t0
memref.copy $3, %_b : $t0 to $t0
linalg.matmul ins(%_a, %_b : $t0, $t0) outs($0 : $t0)"""
    yield form([GRID, SIZE, MATRIX, GRID], [], text, _multiply_into)
    text = """$r0 = bufferization.to_buffer $2 : $t2 to $tr0
linalg.matvec ins($0, $1 : $t0, $t1) outs($r0 : $tr0)"""
    for type in (BUFFER, VIEW):
        yield form([GRID, type, VECTOR], BUFFER, text, lambda *each: Memory([*_matvec(*each)]))


FORMS = [*_matrix_forms(), *_slice_forms(), *_tensor_forms(), *_memory_forms()]
