"""Forms for the ops that tiling, torch-mlir and JAX emit. All are on vectors and matrices."""

from functools import cmp_to_key, partial, reduce
from itertools import accumulate
from operator import add

from tanoak.dialects.upstream.linalg.named import NAMED

from .duals import exp, inverse, less, sqrt, tanh
from .scalars import BINARY
from .tree import LIBRARY, form
from .types import FLOAT, INDEX, MATRIX, SIZE, VECTOR

LIBRARY["weights"] = """{-# dialect_resources: { builtin: {
  weights: "0x0400000003000000FEFFFFFF" } } #-}"""

_PAIR = ([FLOAT] * 2, [FLOAT])


def _dot(a, b):
    return sum((x * y for x, y in zip(a, b, strict=True)), 0.0)


def _sorted(items):
    return tuple(sorted(items, key=cmp_to_key(lambda a, b: less(b, a) - less(a, b))))


def _tiling_forms():
    text = """$r0 = scf.forall (%_i) in ($1) shared_outs(%_out = $0) -> ($t0) {
  $a0_0 = tensor.extract %_out[%_i] : $t0
  $b0
  %_piece = tensor.from_elements $e0_0 : tensor<1xf64>
  scf.forall.in_parallel {
    tensor.parallel_insert_slice %_piece into %_out[%_i] [1] [1] : tensor<1xf64> into $t0
  }
}"""
    block = ([FLOAT], [FLOAT])
    yield form(
        [VECTOR, INDEX], VECTOR, text, lambda v, k, f: (*map(f, v[:k]), *v[k:]), block, is_pure=True
    )
    text = """%_two = arith.constant 2 : index
%_count = arith.ceildivui $2, %_two : index
%_e = tensor.empty(%_count) : tensor<?x2xf64>
%_tiles = linalg.pack $0 padding_value($1 : f64) inner_dims_pos = [0] inner_tiles = [2] into %_e
    : $t0 -> tensor<?x2xf64>
%_end = arith.subi %_count, %c1 : index
$r0 = tensor.extract %_tiles[%_end, %c1] : tensor<?x2xf64>
%_doubled = arith.addf %_tiles, %_tiles : tensor<?x2xf64>
$r1 = linalg.unpack %_doubled inner_dims_pos = [0] inner_tiles = [2] into $0
    : tensor<?x2xf64> -> $t0"""
    yield form(
        [VECTOR, FLOAT, SIZE],
        [FLOAT, VECTOR],
        text,
        lambda v, padding, n: (padding if n % 2 else v[-1], tuple(x + x for x in v)),
    )


def _named_form(name):
    """The op on operands whose sizes are all 1, but along one of its reductions."""
    *inputs, output = NAMED[name].SUBSCRIPTS.replace("->", ",").split(",")
    along = next(letter for letter in inputs[1] if letter not in output).lower()
    types, text = [], ""
    for at, letters in enumerate(inputs[:2]):
        sizes = ["?" if letter.lower() == along else "1" for letter in letters]
        types.append(f"tensor<{'x'.join(sizes)}xf64>")
        shape = ", ".join(sizes).replace("?", "$3")
        text += f"""%_flat{at} = tensor.cast ${at} : $t0 to tensor<?xf64>
%_in{at} = tensor.expand_shape %_flat{at} [{list(range(len(sizes)))}] output_shape [{shape}]
    : tensor<?xf64> into {types[-1]}
"""
    points, total = len(inputs) - 2, f"tensor<{'1x' * len(output)}f64>"
    text += f"""%_start = tensor.splat $2 : {total}
%_total = linalg.{name} ins(%_in0, %_in1{", $2" * points} : {", ".join(types + ["f64"] * points)})
    outs(%_start : {total}) -> {total}
$r0 = tensor.extract %_total[{", ".join(["%c0"] * len(output))}] : {total}"""

    def meaning(a, b, start, _):
        if name.startswith("pooling"):
            kind = {"sum": "addf", "max": "maximumf", "min": "minimumf"}[name.split("_")[2]]
            return reduce(BINARY[f"arith.{kind}"], a, start)
        return start + _dot(*([x - start for x in each] if points else each for each in (a, b)))

    return form([VECTOR, VECTOR, FLOAT, SIZE], FLOAT, text, meaning)


def _random_matrix(a):
    def step(state):
        return (state * 1103515245 + 12345 + 2**31) % 2**32 - 2**31

    places = range(len(a))
    return tuple(
        tuple((2147483647 + step(j + step(i + 7))) * 2.3283064e-10 for j in places) for i in places
    )


def _constant_forms():
    text = """%_low = arith.constant 0.0 : DOUBLE
%_high = arith.constant 1.0 : DOUBLE
%_seed = arith.constant 7 : i32
$r0 = linalg.fill_rng_2d ins(%_low, %_high, %_seed : DOUBLE, DOUBLE, i32) outs($0 : $t0) -> $t0"""
    yield form([MATRIX], MATRIX, text, _random_matrix)
    text = """%_table = arith.constant dense_resource<weights> : tensor<2xi32>
%_weight = tensor.extract %_table[%c1] : tensor<2xi32>
%_factor = arith.sitofp %_weight : i32 to f64
$r0 = arith.mulf $0, %_factor : f64"""
    yield form([FLOAT], FLOAT, text, lambda x: x * -2.0)


def _scatter_row(a, v, k, combine):
    return (*a[:k], tuple(map(combine, v, a[k])), *a[k + 1 :])


def _attention(queries, keys, values):
    def attend(query):
        powers = [exp(_dot(query, key) * len(key) ** -0.5) for key in keys]
        scale = inverse(sum(powers, 0.0))
        return tuple(_dot(powers, column) * scale for column in zip(*values, strict=True))

    return tuple(map(attend, queries))


def _torch_forms():
    text = """$r0 = tm_tensor.sort dimension(1) outs($0 : $t0) {
^bb0(%_a: f64, %_b: f64):
  %_stays = arith.cmpf ole, %_a, %_b : f64
  tm_tensor.yield %_stays : i1
} -> $t0"""
    yield form([MATRIX], MATRIX, text, lambda rows: tuple(map(_sorted, rows)))
    body = "{\n^bb0($a0_0: f64, $a0_1: f64):\n  $b0\n  tm_tensor.yield $e0_0 : f64\n}"
    text = f"""%_start = tensor.from_elements $1 : tensor<f64>
$r0, %_last = tm_tensor.scan dimension(0) inclusive(false) ins($0 : $t0)
    outs($0, %_start : $t0, tensor<f64>) {body} -> $t0, tensor<f64>"""
    yield form(
        [VECTOR, FLOAT],
        VECTOR,
        text,
        lambda v, start, f: tuple(accumulate((start, *v[:-1]), f)),
        _PAIR,
        is_pure=True,
    )
    text = f"""%_row = arith.index_cast $2 : index to i64
%_rows = tensor.from_elements %_row : tensor<1x1xi64>
%_e = tensor.empty($?3) : tensor<1xNxf64>
%_updates = linalg.broadcast ins($1 : $t1) outs(%_e : tensor<1xNxf64>) dimensions = [0]
$r0 = tm_tensor.scatter unique_indices(true)
    ins(%_updates, %_rows : tensor<1xNxf64>, tensor<1x1xi64>) outs($0 : $t0) {body} -> $t0"""
    yield form(
        [MATRIX, VECTOR, INDEX, SIZE],
        MATRIX,
        text,
        lambda a, v, k, _, f: _scatter_row(a, v, k, f),
        _PAIR,
        is_pure=True,
    )
    text = """%_queries = math.tanh $0 : $t0
%_keys = math.tanh $1 : $t0
$r0 = tm_tensor.attention ins(%_queries, %_keys, $2 : $t0, $t0, $t0) outs($2 : $t0) -> $t0"""
    yield form([MATRIX] * 3, MATRIX, text, lambda q, k, v: _attention(_squash(q), _squash(k), v))


def _squash(rows):
    return [list(map(tanh, row)) for row in rows]


def _dominant(a):
    """A symmetric matrix whose diagonal outweighs the rest, so that it needs no pivoting."""
    n = len(a)
    return [[tanh(a[i][j] + a[j][i]) + 12.0 * (i == j) for j in range(n)] for i in range(n)]


_DOMINANT = """%_any = tensor.generate $1, $1 {
^bb0(%_i: index, %_j: index):
  %_own = tensor.extract $0[%_i, %_j] : $t0
  %_mirror = tensor.extract $0[%_j, %_i] : $t0
  %_sum = arith.addf %_own, %_mirror : f64
  %_small = math.tanh %_sum : f64
  %_large = arith.constant 12.0 : f64
  %_is_diagonal = arith.cmpi eq, %_i, %_j : index
  %_extra = arith.select %_is_diagonal, %_large, %zero : f64
  %_element = arith.addf %_small, %_extra : f64
  tensor.yield %_element : f64
} : tensor<?x?xf64>
%_dominant = tensor.cast %_any : tensor<?x?xf64> to $t0
"""


def _lu(a, _):
    a = _dominant(a)
    for k, pivots in enumerate(a):
        for row in a[k + 1 :]:
            row[k] = row[k] * inverse(pivots[k])
            row[k + 1 :] = [x - row[k] * y for x, y in zip(row, pivots, strict=True)][k + 1 :]
    return tuple(map(tuple, a))


def _cholesky(a, _):
    a = _dominant(a)
    for i, row in enumerate(a):
        for j in range(i + 1):
            rest = row[j] - _dot(row[:j], a[j][:j])
            row[j] = sqrt(rest) if i == j else rest * inverse(a[j][j])
    return tuple(map(tuple, a))


def _solve_lower(a, _):
    solved = []
    for i, (row, sides) in enumerate(zip(_dominant(a), a, strict=True)):
        known = [_dot(row[:i], [each[j] for each in solved]) for j in range(len(a))]
        solved.append(tuple((x - y) * inverse(row[i]) for x, y in zip(sides, known, strict=True)))
    return tuple(solved)


def _lapack_form(routine, results, operands, options, types, meaning):
    codes = ", ".join(f"{name} = {ord(letter)} : ui8" for name, letter in options.items())
    text = f"""{results} = "stablehlo.custom_call"({operands})
    <{{call_target_name = "lapack_d{routine}_ffi"}}> {{mhlo.backend_config = {{{codes}}}}}
    : {types}"""
    return form([MATRIX, SIZE], MATRIX, _DOMINANT + text, meaning)


def _jax_forms():
    pair = "^bb0(%_a: tensor<f64>, %_b: tensor<f64>):"
    text = f"""$r0 = "stablehlo.sort"($0) ({{
{pair}
  %_less = arith.cmpf olt, %_a, %_b : tensor<f64>
  "stablehlo.return"(%_less) : (tensor<i1>) -> ()
}}) : ($t0) -> $t0"""
    yield form([VECTOR], VECTOR, text, _sorted)
    text = f"""%_row = arith.index_cast $2 : index to i32
%_rows = tensor.from_elements %_row : tensor<1xi32>
$r0 = "stablehlo.scatter"($0, %_rows, $1) <{{scatter_dimension_numbers = #stablehlo.scatter<
    update_window_dims = [0], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>}}> ({{
{pair}
  %_sum = arith.addf %_a, %_b : tensor<f64>
  "stablehlo.return"(%_sum) : (tensor<f64>) -> ()
}}) : ($t0, tensor<1xi32>, $t1) -> $t0"""
    yield form([MATRIX, VECTOR, INDEX], MATRIX, text, partial(_scatter_row, combine=add))
    types = "($t0) -> ($t0, tensor<Nxi32>, tensor<i32>)"
    yield _lapack_form("getrf", "$r0, %_pivots, %_info", "%_dominant", {}, types, _lu)
    types, options = "($t0) -> ($t0, tensor<i32>)", {"uplo": "L"}
    yield _lapack_form("potrf", "$r0, %_info", "%_dominant", options, types, _cholesky)
    options |= {"side": "L", "trans_x": "N", "diag": "N"}
    yield _lapack_form("trsm", "$r0", "%_dominant, $0", options, "($t0, $t0) -> $t0", _solve_lower)


FORMS = [*_tiling_forms(), *_constant_forms(), *_torch_forms(), *_jax_forms()]

NAMED_FORMS = [_named_form(name) for name, op in NAMED.items() if op.SUBSCRIPTS.partition(",")[0]]
