"""Matrix products, and `einsum`."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from string import ascii_lowercase, ascii_uppercase

import numpy as np

from ...frontend import steps
from ...frontend.inference import integers
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import convert
from ...frontend.layouts import Guide
from ...frontend.registry import builtin, method
from ...frontend.tree import Value
from ...frontend.types import Array, Scalar, promote
from ..python import scalars
from . import layouts, shapes
from .elementwise import apply, broadcast, loop_along, may_stretch
from .reductions import total_type
from .routines import products
from .shapes import as_array, element_of, rank_of, shape_of

_KERNELS = {(2, 2): "matmul", (2, 1): "matvec", (1, 2): "vecmat"}
_FEW_TERMS = 8
"""A complex product whose sums are shorter is not worth splitting for the real kernel."""
_BATCH = "ABCDEFGH"


@builtin(np.matmul, np.linalg.matmul)
def matmul(b: Builder, x: Value, y: Value, out: Value | None = None) -> Value:
    if out := shapes.unless_none(out):
        return b.call(np.positive, matmul(b, x, y), out=out)
    x, y = as_array(b, x), as_array(b, y)
    ranks, type = (rank_of(x), rank_of(y)), promote(element_of(x), element_of(y))
    if 0 in ranks:
        raise b.python_error("'@' needs arrays; multiply by a number with '*'", kind="ValueError")
    left, right = shape_of(b, x), shape_of(b, y)
    inner = _inner_size(b, left[-1], right[-min(2, len(right))])
    if ranks in _KERNELS and type.kind == "f":
        x, y = (as_array(b, each, type.dtype) for each in (x, y))
        shape = [*left[:-1], *right[1:]]
        return b.emit(
            steps.ArrayMatmul(_KERNELS[ranks], x, y, shape),
            Array(type.dtype, len(shape)),
            parts=shape,
            fresh=True,
        )
    if ranks == (2, 2) and type.kind == "c":
        return b.call(products.complex_product, x, y)
    batch = _BATCH[: max(*ranks, 2) - 2]
    terms = [
        (batch + core)[-rank:] if rank > 1 else "j"
        for core, rank in zip(("ij", "jk"), ranks, strict=True)
    ]
    output = batch + "i" * (ranks[0] > 1) + "k" * (ranks[1] > 1)
    product = _contract(b, terms, output, [x, y], {"j": inner})
    stacks = [term.replace("i", "-").replace("k", "-") for term in terms]
    return _guided(b, product, stacks, output, [x, y]) if batch[1:] else product


@builtin(np.dot)
@method(np.ndarray, "dot")
def _(b: Builder, x: Value, y: Value) -> Value:
    ranks = rank_of(x := as_array(b, x)), rank_of(y := as_array(b, y))
    if 0 in ranks:
        # Unlike a ufunc, it lets a Python float widen a float32 array.
        return b.call(
            np.multiply, *(each if rank_of(each) else shapes.copy(b, each) for each in (x, y))
        )
    return matmul(b, x, y) if ranks[1] <= 2 else _tensordot(b, x, y, b.literal((-1, -2)))


@builtin(np.tensordot)
def _tensordot(b: Builder, x: Value, y: Value, axes: Value = constant(2)) -> Value:  # noqa: B008
    x, y, given = as_array(b, x), as_array(b, y), b.static(axes, "'axes'")
    if isinstance(given, int):
        given = tuple(range(-given, 0)), tuple(range(given))
    ours, theirs = (
        shapes.axes_of(b, b.literal(each), rank_of(array))
        for each, array in zip(given, (x, y), strict=True)
    )
    if len(ours) != len(theirs):
        raise b.python_error("both arrays need as many axes to sum over", kind="ValueError")
    left, right = list(ascii_lowercase[: rank_of(x)]), list(ascii_uppercase[: rank_of(y)])
    summed: dict[str, Value] = {}
    for i, j in zip(ours, theirs, strict=True):
        right[j] = left[i]
        summed[left[i]] = _inner_size(b, shape_of(b, x)[i], shape_of(b, y)[j])
    output = "".join(letter for letter in left + right if letter not in summed)
    return _contract(b, ["".join(left), "".join(right)], output, [x, y], summed)


def _inner_size(b: Builder, left: Value, right: Value) -> Value:
    message = "matmul: the inner sizes {} and {} differ"
    b.check(shapes.are_equal(b, left, right), "ValueError", message, left, right)
    return left


@builtin(np.einsum)
def _(b: Builder, subscripts: Value, *operands: Value, optimize: Value | None = None) -> Value:
    inputs, arrow, output = b.static(subscripts, "the subscripts").replace(" ", "").partition("->")
    arrays, terms = [as_array(b, each) for each in operands], inputs.split(",")
    spare = [
        rank_of(a) - len(term.replace("...", "")) for a, term in zip(arrays, terms, strict=False)
    ]
    batch = "".join(map(str, range(max(spare))))
    terms = [
        term.replace("...", batch[len(batch) - n :]) for term, n in zip(terms, spare, strict=False)
    ]
    once = sorted(letter for letter in inputs if letter.isalpha() and inputs.count(letter) == 1)
    output = output.replace("...", batch) if arrow else batch + "".join(once)
    is_fit = list(map(len, terms)) == list(map(rank_of, arrays)) and len(set(output)) == len(output)
    if not (is_fit and set(batch) <= set(output) <= set("".join(terms))):
        raise b.python_error("the subscripts do not fit the operands", kind="ValueError")
    for term, array in zip(terms, arrays, strict=True):
        _require_square(b, term, shape_of(b, array))
    if len(terms) == 1 and output and set(output) == set(terms[0]):
        return _rearranged(b, arrays[0], terms[0], output)
    summed = "".join(sorted(set("".join(terms)) - set(output)))
    return _guided(b, _contract(b, terms, output, arrays, {}), terms, output + summed, arrays)


def _guided(
    b: Builder, result: Value, terms: Sequence[str], letters: str, operands: Sequence[Value]
) -> Value:
    guides = [
        Guide(each, [term.index(letter) if letter in term else None for letter in letters])
        for each, term in zip(operands, terms, strict=True)
    ]
    orders = ([axis for axis in each.axes if axis is not None] for each in guides)
    is_permuted = any(order != sorted(order) for order in orders)
    result = layouts.guided(b, result, guides)
    return layouts.may_be_permuted(b, result) if is_permuted else result


def _require_square(b: Builder, term: str, shape: Sequence[Value]) -> None:
    """Require equal sizes of an operand's axes that share a letter, which never broadcast."""
    for axis, letter in enumerate(term):
        if term.index(letter) < axis:
            _inner_size(b, shape[term.index(letter)], shape[axis])


def _rearranged(b: Builder, array: Value, term: str, output: str) -> Value:
    """An `einsum` with nothing to sum, which is a view that can be written, as in NumPy."""
    layout = shapes.layout_of(b, array)
    sizes = dict(zip(term, layout.sizes, strict=True))
    strides = dict.fromkeys(output, constant(0))
    for letter, stride in zip(term, layout.strides, strict=True):
        strides[letter] = integers.add(b, strides[letter], stride)
    layout = layout._replace(sizes=[sizes[k] for k in output], strides=[*strides.values()])
    return layouts.may_be_permuted(b, shapes.view(b, layout))


def _contract(
    b: Builder,
    terms: Sequence[str],
    output: str,
    operands: Sequence[Value],
    checked: dict[str, Value],
) -> Value:
    """Sum products of elements over the letters that are not in `output`."""
    own = [shape_of(b, each) for each in operands]
    letters = list(dict.fromkeys("".join(terms)))
    uses = {
        k: [
            [n]
            for term, shape in zip(terms, own, strict=True)
            for j, n in zip(term, shape, strict=True)
            if j == k
        ]
        for k in letters
    }
    sizes = {letter: checked.get(letter) or broadcast(b, uses[letter])[0] for letter in letters}
    loops = [*output, *(letter for letter in letters if letter not in output)]
    type = promote(*(Scalar(element_of(each).dtype) for each in operands))

    def factor(array: Value, term: str, shape: Sequence[Value]) -> tuple[Value, shapes.Axes]:
        array = as_array(b, array, type.dtype)
        wanted = [size if k in checked else sizes[k] for k, size in zip(term, shape, strict=True)]
        if any(map(partial(may_stretch, b), shape, wanted)):
            array, shape = _stretched(b, array, wanted), wanted
        return array, list(map(loop_along, map(loops.index, term), shape, wanted))

    def product(*items: Value) -> Value:
        return reduce(partial(scalars.binary, b, "mul"), (convert(b, x, type) for x in items))

    def add_product(*items: Value) -> Value:
        return scalars.binary(b, "add", items[-1], convert(b, product(*items[:-1]), wide))

    def in_loops() -> Value:
        factors = list(map(factor, operands, terms, own))
        if len(loops) == len(output):
            return shapes.compute(b, factors, shape, product, type.dtype)
        zero = scalars.number(0, wide)
        total = shapes.compute(b, factors, shape, add_product, wide.dtype, initial=zero)
        return as_array(b, total, type.dtype)

    def by_parts() -> Value:
        return _by_parts(b, lambda *pair: _contract(b, terms, output, pair, checked), *operands)

    shape, wide = [sizes[k] for k in output], total_type(type)
    if type.kind != "c" or not _is_matrix_product(terms, output):
        return in_loops()
    depth = integers.product(b, [sizes[k] for k in loops[len(output) :]])
    return b.choose(integers.compare(b, "<", depth, _FEW_TERMS), in_loops, by_parts)


def _is_matrix_product(terms: Sequence[str], output: str) -> bool:
    """Whether two operands share a sum, and each has an axis of the result to itself."""
    if len(terms) != 2:
        return False
    left, right, kept = set(terms[0]), set(terms[1]), set(output)
    return all(((left & right) - kept, (left - right) & kept, (right - left) & kept))


def _by_parts(b: Builder, product: Callable[[Value, Value], Value], x: Value, y: Value) -> Value:
    """A complex product from real ones, for which there is a kernel."""
    type = promote(*(Scalar(element_of(each).dtype) for each in (x, y)))
    (p, q), (r, s) = (
        [b.call(part, as_array(b, each, type.dtype)) for part in (np.real, np.imag)]
        for each in (x, y)
    )

    def combine(pr: Value, qs: Value, ps: Value, qr: Value) -> Value:
        real, imag = scalars.binary(b, "sub", pr, qs), scalars.binary(b, "add", ps, qr)
        return scalars.make_complex(b, real, imag, type)

    return apply(b, combine, product(p, r), product(q, s), product(p, s), product(q, r))


def _stretched(b: Builder, array: Value, shape: Sequence[Value]) -> Value:
    """A view with `shape`, which repeats each axis whose size turns out to be 1."""
    layout = shapes.layout_of(b, array)
    strides = [
        integers.select(b, integers.compare(b, "==", size, 1), 0, stride)
        for size, stride in zip(layout.sizes, layout.strides, strict=True)
    ]
    return shapes.view(b, layout._replace(sizes=list(shape), strides=strides))
