"""Run-time alias checks: written `wrt` memory must not overlap itself or other memory.

The arguments are taken apart into *pieces*, down through structs and tuples, so that one written
field does not make the whole argument count as written. Views of one allocation may
interleave. So, in a clone, the chosen pieces stamp their floats in turn, and every piece looks for
the stamps that are already there.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import combinations, compress
from typing import TypeGuard

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import IndexType, IntegerType, MemRefType, NoneAttr, TupleType, f64
from xdsl.ir import Attribute, SSAValue

from ....diagnostics import Fault
from ....dialects import agg, core
from ....dialects.reachability import explore
from ...support.emitter import Values
from ..derive_types.paths import Path
from .builder import Builder
from .memory import CallMemory
from .walker import Outcome, Visit, Walk

_READ, _WRITTEN = 1, 2
_MOST_NAMED = 16
"""Each piece that a message can name as the other of a pair costs a check per later piece."""

_Place = tuple[int, ...]
"""The position of an argument, then those of fields."""


def check_apart(
    b: Builder, function: func.FuncOp, arguments: Values, paths: Sequence[Path]
) -> None:
    """`paths` are the entries that select floats in memory."""
    if not paths:
        return
    pieces = {
        place: (piece, shown)
        for position, argument in enumerate(arguments)
        for place, piece, shown in _pieces(b, argument, (position,), True)
    }
    values = [piece for piece, _ in pieces.values()]
    probed = [b.leaves.has_memory(value.type) and not _is_graph(b, value.type) for value in values]
    types = [value.type for value in compress(values, probed)]
    if not types or (len(types) == 1 and _is_dense_array(types[0])):
        return
    names = " or ".join(dict.fromkeys(f"'{path.text}'" for path in paths))
    memory = CallMemory(b, _taking_pieces(b, function, values), values)
    memory.written = {number: flag for number, flag in memory.written.items() if probed[number]}
    places = list(pieces)
    chosen = [
        number
        for number in memory.written
        if pieces[places[number]][1] and any(_meets(path, places[number]) for path in paths)
    ]
    messages = {
        number: f"cannot differentiate by {names}: its memory overlaps memory in argument "
        f"{places[number][0]}, and the function writes to one of them"
        for number in memory.written
    }
    is_needed = b.apply(arith.AndIOp, memory.any_written(), _may_overlap(b, memory, chosen))
    b.if_(is_needed, lambda: _probe(b, memory, chosen, messages))


def _is_graph(b: Builder, type: Attribute) -> bool:
    """Whether its values may have cycles, which no probe could walk. Its producer checks it."""
    structs = (each for each in explore([type], b.leaves.parts) if isinstance(each, agg.StructType))
    return any(core.CYCLES in b.symbols.declaration(each).attributes for each in structs)


def _may_overlap(b: Builder, memory: CallMemory, chosen: Sequence[int]) -> SSAValue:
    """False where the probe, which copies everything, is sure to find nothing."""
    arrays = {number: memory.arguments[number] for number in memory.written}
    floats = {n: array for n, array in arrays.items() if _is_float_array(array.type)}
    others = (array.type for number, array in arrays.items() if number not in floats)
    is_flat = all(map(_is_integer_array, others))
    is_dense = all(_is_dense_array(floats[number].type) for number in floats.keys() & chosen)
    if not (is_flat and is_dense) or len(floats) > _MOST_NAMED:
        return b.boolean(True)
    starts = {n: b.convert(core.AddressOp, array, core.index) for n, array in floats.items()}
    pairs = (pair for pair in combinations(starts, 2) if not set(pair).isdisjoint(chosen))
    shared = (b.compare("eq", starts[one], starts[other]) for one, other in pairs)
    return reduce(partial(b.apply, arith.OrIOp), shared, b.boolean(False))


def overlap_each_other(b: Builder, values: Values) -> SSAValue | None:
    """Whether two differentiable memrefs in `values` share a float, or None if there is one."""
    holders = [value for value in values if b.shows_memory(value.type)]
    if all(_is_float_array(value.type) for value in holders) and len(holders) < 2:
        return None
    nothing, mark = b.constant(0, f64), b.constant(_READ, f64)
    stamp = partial(_Stamp(enters_nodiff=False).apply, b)
    copies = b.insert(core.CloneOp(holders)).results
    cleared = [stamp(copy, nothing, clears=True)[0] for copy in copies]
    seen = reduce(b.add, (stamp(copy, mark)[1] for copy in cleared))
    return b.compare("ogt", seen, nothing)


def overlap_pair(b: Builder, first: SSAValue, second: SSAValue) -> SSAValue:
    """Whether two values share a differentiable float. Arrays are probed only in one allocation."""

    def probe() -> Values:
        return [overlap_each_other(b, [first, second]) or b.boolean(False)]

    if not (b.shows_memory(first.type) and b.shows_memory(second.type)):
        return b.boolean(False)
    if not (_is_float_array(first.type) and _is_float_array(second.type)):
        return probe()[0]
    starts = (b.convert(core.AddressOp, each, core.index) for each in (first, second))
    return b.if_(b.compare("eq", *starts), probe, lambda: [b.boolean(False)])[0]


def check_untied(b: Builder, value: SSAValue) -> None:
    """Stop an `ad.move`, which makes each differentiable memref anew, if two share a float."""
    pieces = {place: piece for place, piece, shown in _pieces(b, value, (), True) if shown}
    holders = {place: piece for place, piece in pieces.items() if b.shows_memory(piece.type)}
    if all(_is_float_array(piece.type) for piece in holders.values()) and len(holders) < 2:
        return
    nothing, stamp = b.constant(0, f64), partial(_Stamp(enters_nodiff=False).apply, b)
    copies = b.insert(core.CloneOp([*holders.values()])).results
    cleared = [stamp(copy, nothing, clears=True)[0] for copy in copies]
    paths = [_path_of(b, value.type, place) for place in holders]
    for number, (path, copy) in enumerate(zip(paths, cleared, strict=True), 1):
        _, seen = stamp(copy, b.constant(number, f64))
        culprits = {number: f"two parts of {path}"}
        earlier = enumerate(paths[: min(number - 1, _MOST_NAMED)], 1)
        culprits |= {mark: f"{other} and {path}" for mark, other in earlier}
        for mark, parts in culprits.items():
            _require_untied(b, b.compare("une", seen, b.constant(mark, f64)), parts)
        _require_untied(b, b.compare("oeq", seen, nothing), f"an earlier part and {path}")


def _require_untied(b: Builder, is_untied: SSAValue, parts: str) -> None:
    message = f"{parts} share memory, which 'ad.move' would untie; hold the memref in one place"
    b.check(is_untied, Fault.VALUE, core.literal_message(message))


def _path_of(b: Builder, type: Attribute, place: _Place) -> str:
    path = "x"
    for position in place:
        field = b.symbols.fields(type)[position]
        path += f".{field.label.data}" if field.label.data else f"[{position}]"
        type = field.type
    return path


def _is_float_array(type: Attribute) -> TypeGuard[MemRefType]:
    return isinstance(type, MemRefType) and core.is_float(type.element_type)


def _is_integer_array(type: Attribute) -> bool:
    return isinstance(type, MemRefType) and isinstance(type.element_type, IntegerType | IndexType)


def _is_dense_array(type: Attribute) -> bool:
    """Whether it is a memref of floats that cannot overlap itself."""
    return _is_float_array(type) and isinstance(type.layout, NoneAttr)


def _opens(b: Builder, type: Attribute) -> bool:
    return isinstance(type, agg.StructType | TupleType) and b.leaves.has_memory(type)


def _pieces(
    b: Builder, value: SSAValue, place: _Place, shown: bool
) -> Iterator[tuple[_Place, SSAValue, bool]]:
    """Each piece, and whether it lies outside every `nodiff` field."""
    if not _opens(b, value.type):
        yield place, value, shown
        return
    fields = zip(b.symbols.fields(value.type), b.unpack([value]), strict=True)
    for position, (field, part) in enumerate(fields):
        yield from _pieces(b, part, (*place, position), shown and not field.nodiff)


def _meets(path: Path, place: _Place) -> bool:
    return all(a == b for a, b in zip((path.parameter, *path.steps), place, strict=False))


def _taking_pieces(b: Builder, function: func.FuncOp, pieces: Values) -> func.FuncOp:
    """`function`, with a parameter per piece."""
    signature = function.function_type
    if not any(_opens(b, type) for type in signature.inputs):
        return function

    def body(*parameters: SSAValue) -> Values:
        remaining = iter(parameters)

        def whole(type: Attribute) -> SSAValue:
            if not _opens(b, type):
                return next(remaining)
            return b.make(type, [whole(field.type) for field in b.symbols.fields(type)])

        return b.call(function, [whole(type) for type in signature.inputs])

    name = f"{function.sym_name.data}.pieces"
    return b.function(name, [piece.type for piece in pieces], signature.outputs.data, body)


def _probe(
    b: Builder, memory: CallMemory, chosen: Sequence[int], messages: Mapping[int, str]
) -> Values:
    nothing, stamp = b.constant(0, f64), partial(_Stamp(enters_nodiff=True).apply, b)
    cleared = [stamp(copy, nothing, clears=True)[0] for copy in memory.clone()]
    copies = dict(zip(memory.written, cleared, strict=True))
    for number in [*chosen, *(each for each in copies if each not in chosen)]:
        marks = b.constant(_WRITTEN, f64), b.constant(_READ, f64)
        own = b.select(memory.written[number], *marks)
        _, seen = stamp(copies[number], own if number in chosen else nothing)
        apart = b.compare("olt", b.add(seen, own), b.constant(_READ + _WRITTEN, f64))
        b.check(apart, Fault.VALUE, core.literal_message(messages[number]))
    return ()


@dataclass(frozen=True)
class _Stamp(Walk):
    """Raises each float to a mark, or clears it. It carries the highest that it has found."""

    name = "stamp"
    rebuilds = True
    in_place = True

    enters_nodiff: bool

    def apply(self, b: Builder, value: SSAValue, mark: SSAValue, clears: bool = False) -> Values:
        """The stamped value, and the highest mark that was there."""
        return self.run(b, Visit(value, None, b.constant(0, f64), [mark, b.boolean(clears)])).values

    def enters(self, b: Builder, field: agg.FieldAttr) -> bool:
        return b.derived.keeps(field) or (self.enters_nodiff and b.leaves.has_memory(field.type))

    def shortcut(self, b: Builder, visit: Visit) -> Outcome | None:
        enters = self.enters(b, agg.FieldAttr("", visit.value.type))
        return None if enters else Outcome(visit.value, visit.carried)

    def at_float(self, b: Builder, visit: Visit) -> Outcome:
        assert visit.carried is not None
        mark, clears = visit.context
        found = b.resize_float(visit.value, f64)
        left = b.select(clears, mark, b.apply(arith.MaximumfOp, found, mark))
        highest = b.apply(arith.MaximumfOp, visit.carried, found)
        return Outcome(b.resize_float(left, visit.value.type), highest)
