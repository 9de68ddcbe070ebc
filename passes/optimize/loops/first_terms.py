"""Copy elision for the first term of a sum of arrays.

    s = alloc n; ...; t = alloc n; accumulate t, s; use(t)
    s = alloc n; ...;                               use(s)

The cotangent that a rule returns so becomes the shadow of its argument. Adding to the zeros of a
new array changes no bit, not even the sign of a zero.
"""

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ....dialects import ad, core
from ...support.emitter import Emitter
from ...support.structure import definition, erase, walk

_SIZES_DIFFER = "a direction or seed has other constructors or sizes than its value"


def adopt_first_terms(function: func.FuncOp) -> bool:
    order = {op: position for position, op in enumerate(walk(function))}
    sums = [op for op in order if isinstance(op, core.AccumulateOp) and len(op.targets) == 1]
    return sum(_adopt(op, order) for op in sums) > 0


def _adopt(op: core.AccumulateOp, order: dict[Operation, int]) -> bool:
    total, term = definition(op.targets[0], core.AllocOp), _sole_origin(op.sources[0])
    if total is None or term is None or term is total or total.uninitialized:
        return False
    is_alike = total.layout.has_only_floats and total.layout == term.layout
    if not (is_alike and total.parent is term.parent is op.parent):
        return False
    if any(order[use.operation] < order[op] for use in total.result.uses):
        return False
    aliases = _aliases(op.sources[0])
    others = {use.operation for use in term.result.uses} - {op, *aliases}
    if not all(order[each] < order[op] and _keeps_nothing(each) for each in others):
        return False
    if total.length is not term.length:
        emit = Emitter.before(op)
        emit.check(emit.compare("eq", total.length, term.length), "ValueError", _SIZES_DIFFER)
    for each in (op, *aliases):
        erase(each)
    total.result.replace_all_uses_with(term.result)
    erase(total)
    return True


def _aliases(value: SSAValue) -> list[Operation]:
    """The ops that pass an object on to `value` and to nothing else, from the last to the first."""
    op = value.owner
    if isinstance(op, core.FreezeOp | ad.StopGradientOp) and value.has_one_use():
        return [op, *_aliases(op.operands[0])]
    return []


def _sole_origin(value: SSAValue) -> core.AllocOp | None:
    aliases = _aliases(value)
    return definition(aliases[-1].operands[0] if aliases else value, core.AllocOp)


def _keeps_nothing(op: Operation) -> bool:
    """Whether an op is done with the arrays that it takes, once it has run."""
    if isinstance(op, core.MatmulOp):
        return core.DEFERRED not in op.attributes
    if isinstance(op, core.StoreOp):
        return not core.is_pointer(op.value.type)
    return isinstance(op, core.LoadOp | core.LengthOp | core.PureCallOutOp | core.AccumulateOp)
