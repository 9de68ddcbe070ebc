"""`linalg.pack` and `linalg.unpack`, each as a function from its result's indices to an element."""

from collections.abc import Sequence

from ...diagnostics import Fault
from ...dialects.upstream.linalg.packing import PackOp, TilingOp, UnpackOp
from ..support.emitter import Values
from .arrays import Array, Indexed, Sizes
from .indices import Index
from .lowering import Lowering
from .shapes import mixed
from .table import to_core


@to_core(PackOp, reads_arrays=True)
def lower_pack(lowering: Lowering, op: PackOp) -> Array:
    source, sizes = lowering.indexable(op.source), lowering.array(op.dest).sizes
    tiles = _checked_tiles(lowering, op, source.sizes, sizes)
    if op.padding is None:
        for size, tile in zip(source.sizes, tiles, strict=True):
            is_exact = lowering.test(
                "eq", lowering.times(lowering.quotient(size, tile), tile), size
            )
            message = "size {} is not a multiple of the tile size {}, and there is no padding value"
            lowering.require(is_exact, Fault.VALUE, message, size, tile)

    def element(indices: Sequence[Index]) -> Values:
        outer = dict(zip(op.outer_axes, indices, strict=False))
        inner = dict(zip(op.tiled_axes, indices[len(tiles) :], strict=True))
        place = [lowering.dot(inner.get(d, 0), [outer[d]], [tiles[d]]) for d in range(len(tiles))]
        if (padding := op.padding) is None:
            return source.read(lowering, place)
        return lowering.branch(
            lowering.all_of([lowering.test("ult", place[d], source.sizes[d]) for d in inner]),
            lambda: source.read(lowering, place),
            lambda: lowering.lowered(padding),
        )

    return Indexed(sizes, element, reads_memory=not source.stable)


@to_core(UnpackOp, reads_arrays=True)
def lower_unpack(lowering: Lowering, op: UnpackOp) -> Array:
    source, sizes = lowering.indexable(op.source), lowering.array(op.dest).sizes
    tiles = _checked_tiles(lowering, op, sizes, source.sizes)

    def element(indices: Sequence[Index]) -> Values:
        outer = list(map(lowering.quotient, indices, tiles))
        inner = list(map(lowering.minus, indices, map(lowering.times, outer, tiles)))
        place = [*(outer[d] for d in op.outer_axes), *(inner[d] for d in op.tiled_axes)]
        return source.read(lowering, place)

    return Indexed(sizes, element, reads_memory=not source.stable)


def _checked_tiles(lowering: Lowering, op: TilingOp, plain: Sizes, tiled: Sizes) -> list[Index]:
    """The size of a tile along each axis of the plain tensor, which is 1 where it is not tiled."""
    given = mixed(op.static_inner_tiles.get_values(), lowering.indices(op.dynamic_tiles))
    tiles: list[Index] = [1] * len(plain)
    for axis, tile in zip(op.tiled_axes, given, strict=True):
        message = "the size of a tile must be positive, found {}"
        lowering.require(lowering.test("sgt", tile, 0), Fault.VALUE, message, tile)
        tiles[axis] = max(tile, 1) if isinstance(tile, int) else tile  # Or the check has failed.
    counts = [
        lowering.quotient(lowering.plus(plain[d], lowering.minus(tiles[d], 1)), tiles[d])
        for d in op.outer_axes
    ]
    lowering.check_same_sizes([*counts, *given], tiled)
    return tiles
