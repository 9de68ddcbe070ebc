"""Writes the tests of a value against literals."""

from collections.abc import Callable

from xdsl.dialects import arith, func, tensor
from xdsl.dialects.builtin import IntegerType, LocationAttr, Signedness, i1, i32
from xdsl.ir import SSAValue

from ....dialects import agg, core
from ....dialects.numbers import as_signed
from ....dialects.symbols import Symbols
from ...support.emitter import Emitter, Values, new_function
from .clauses import Head

Branch = Callable[[], Values]


class LiteralSwitcher:
    """Serves one module, to which it adds a comparison of strings if that is needed."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._same_string: func.FuncOp | None = None

    def switch(
        self, emit: Emitter, value: SSAValue, cases: dict[Head, Branch], default: Branch
    ) -> Values:
        """Run the case whose literal equals `value`, or else `default`."""
        type = value.type
        fits_index = isinstance(type, IntegerType) and type.bitwidth <= 64
        # `arith` has no constants of a type with a sign, such as `ui8`.
        has_sign = isinstance(type, IntegerType) and type.signedness.data != Signedness.SIGNLESS
        if len(cases) == 1 and not (has_sign and fits_index):
            ((literal, case),) = cases.items()
            if type == i1:
                return emit.if_(value, *((case, default) if literal else (default, case)))
            return emit.if_(self._equals(emit, value, literal), case, default)
        if fits_index:
            value = emit.convert(arith.IndexCastOp, value, core.index)
        if value.type == core.index:
            labelled = {as_signed(int(literal), type): case for literal, case in cases.items()}
            return emit.index_switch(value, labelled, default)
        selector = emit.index(len(cases))
        for position, literal in enumerate(cases):
            chosen = self._equals(emit, value, literal)
            selector = emit.select(chosen, emit.index(position), selector)
        return emit.index_switch(selector, dict(enumerate(cases.values())), default)

    def _equals(self, emit: Emitter, value: SSAValue, literal: Head) -> SSAValue:
        if not isinstance(literal, str):
            predicate = "oeq" if isinstance(literal, float) else "eq"
            return emit.compare(predicate, value, emit.constant(literal, value.type))
        self._same_string = self._same_string or self._add_same_string(emit.location)
        return emit.call(self._same_string, [value, emit.value(agg.StringOp(literal))])[0]

    def _add_same_string(self, location: LocationAttr) -> func.FuncOp:
        name = self._symbols.fresh_name("same_string")
        function = new_function(name, [agg.string, agg.string], [i1], location)
        emit = Emitter(function.body.block, location)
        texts = [emit.value(agg.CodePointsOp(text), "codes") for text in function.args]
        sizes = [emit.value(tensor.DimOp(text, emit.index(0)), "size") for text in texts]

        def step(position: SSAValue, so_far: SSAValue) -> Values:
            codes = [emit.value(tensor.ExtractOp(text, [position], i32)) for text in texts]
            return [emit.apply(arith.AndIOp, so_far, emit.compare("eq", *codes))]

        same_size = emit.compare("eq", *sizes)
        count = emit.select(same_size, sizes[0], emit.index(0))
        emit.return_(emit.for_(count, [same_size], step))
        return self._symbols.add(function)
