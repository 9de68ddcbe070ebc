"""`vector.print`, in the format of MLIR's runner."""

from xdsl.dialects.builtin import f64
from xdsl.ir import SSAValue

from .....dialects import core
from .....dialects.numbers import is_number, scalar_of, width_of
from .....dialects.upstream.vector import PUNCTUATION, PrintOp, shape_of
from ....support.emitter import Values
from ..conversion import Unsupported
from .builder import RULES, Builder


@RULES.of("vector.print")
def _print(b: Builder, op: PrintOp) -> Values:
    if op.source is not None:
        if not is_number(type := scalar_of(op.source.type)) or width_of(type) > (
            80 if core.is_float(type) else 64
        ):
            raise Unsupported(f"cannot print a value of type {type}")
        _print_part(b, op.source, [])
    return _print_text(b, PUNCTUATION[op.ending] if op.text is None else op.text.data)


def _print_text(b: Builder, text: str) -> Values:
    return b.insert(core.PrintOp(text)).results


def _print_part(b: Builder, source: SSAValue, at: Values) -> Values:
    def row(index: SSAValue) -> Values:
        b.if_(b.compare("ne", index, b.index(0)), lambda: _print_text(b, PUNCTUATION["comma"]))
        return _print_part(b, source, [*at, index])

    shape, is_vector = shape_of(source), scalar_of(source.type) != source.type
    if len(at) == len(shape) and (at or not is_vector):
        return _print_number(b, b.read(source, at))
    _print_text(b, PUNCTUATION["open"])
    if shape:
        b.for_(b.index(shape[len(at)]), (), row)
    else:
        _print_number(b, b.read(source, at))
    return _print_text(b, PUNCTUATION["close"])


def _print_number(b: Builder, number: SSAValue) -> Values:
    shown = b.resize_float(number, f64) if core.is_float(number.type) else number
    return b.insert(core.PrintOp("", shown)).results
