"""Emits conversions between a linked list and a memref of its items."""

from collections.abc import Callable

from xdsl.ir import SSAValue

from ....dialects.mapping import Items
from ....dialects.symbols import Symbols
from ...support.emitter import Emitter, Values
from ..expand_requests import arrays
from .access import allocate


def to_memref(emit: Emitter, symbols: Symbols, pairing: Items, linked: SSAValue) -> SSAValue:
    def walk(visit: Callable[[SSAValue, SSAValue], object]) -> SSAValue:
        """Give `visit` each position and item, and return their number."""

        def step(count: SSAValue, rest: SSAValue) -> Values:
            def link(item: SSAValue, tail: SSAValue) -> Values:
                visit(count, item)
                return [emit.boolean(True), emit.add(count, emit.index(1)), tail]

            cases = {pairing.link: link, pairing.end: lambda: [emit.boolean(False), count, rest]}
            return emit.switch(symbols, rest, cases)

        return emit.do_while([emit.index(0), linked], step)[0]

    items = allocate(emit, symbols, pairing.example, [walk(lambda at, item: None)])
    walk(lambda at, item: arrays.write_entry(emit, items, at, item))
    return items


def from_memref(emit: Emitter, pairing: Items, items: SSAValue) -> SSAValue:
    (count,) = arrays.sizes_of(emit, items)
    last = emit.sub(count, emit.index(1))

    def prepend(step: SSAValue, rest: SSAValue) -> Values:
        item = arrays.read_entry(emit, items, emit.sub(last, step))
        return [emit.construct(pairing.batch, pairing.link, [item, rest])]

    return emit.for_(count, [emit.construct(pairing.batch, pairing.end, [])], prepend)[0]
