"""Takes over the calls in which a derivative may flow through a pandas object."""

import copy
import inspect
import operator
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...frontend.callables import Partial
from ...frontend.callbacks import Method
from ...frontend.facts import Fact
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.call_sites import SPREAD
from ...frontend.inference.frames import make_function
from ...frontend.inference.streams import is_iterator
from ...frontend.registry import builtin
from ...frontend.tagged import INT64
from ...frontend.tree import Value
from ...frontend.types import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    Array,
    List,
    Scalar,
    Tuple,
    Type,
    Union,
    reachable,
)
from ..callbacks.calls import call_back
from ..numpy.routine_calls import is_numerical
from ..scipy.stats import frozen_method_name
from . import guessing, names, plans
from .cells import pandas
from .guessing import of_rank, rank
from .planned import Operation, has_code, has_floats, is_stand_in, is_view, stopped
from .routines import methods, stand_ins

Keywords = Mapping[str, Value]

_ASK_THE_CLASS = [
    *(getattr, setattr, delattr, hasattr, len, reversed, str, repr, format, bool, int, float),
    *(complex, round, dict, divmod, abs, pow, copy.copy, copy.deepcopy),
]
_FLOAT_DTYPES = None, float, np.float64, "float", "float64"
_NOT_ABOUT_CELLS = {"axis", "skipna", "numeric_only", "min_count"}


def _is_among(function: object, functions: Any) -> bool:
    return any(function is each for each in functions)


def _holds(value: Value, test: Any) -> bool:
    return any(map(test, reachable([value.type])))


def call_on_frames(
    b: Builder, function: Any, arguments: Sequence[Value], keywords: Keywords, is_compiled: bool
) -> Value | None:
    """The result of a call, if stand-ins change it. `is_compiled` tells if the library has it."""
    if "pandas" not in sys.modules or SPREAD in keywords:
        return None
    values = [*arguments, *keywords.values()]
    is_maker = _is_among(function, [pandas().Series, pandas().DataFrame])
    is_numpy = (is_compiled and is_numerical(function)) or bool(frozen_method_name(function))
    takes_lists = is_numpy or function is getattr(pandas(), "concat", None)
    if not is_maker and not any(
        _holds(each, rank) if takes_lists else any(map(rank, each.members)) for each in values
    ):
        return None
    is_operator = getattr(function, "__module__", None) == "_operator"
    is_pandas = _is_among(function, [pandas().concat, pandas().merge]) or is_maker
    is_method = isinstance(function, Method)
    is_known = is_method or is_operator or _is_among(function, _ASK_THE_CLASS)
    if not (is_known or is_pandas or is_numpy) or function is operator.not_:
        return None
    is_copy = function == Method("copy") if is_method else False
    may_vary = any(has_floats(each.type) and not each.is_constant for each in values)
    if not (may_vary or is_maker or is_copy) or b.program.is_strict:
        return None
    is_held = any(_holds(each, is_stand_in) for each in values)
    if not (is_held or b.program.facts.holds(Fact.DIFFERENTIATES)):
        return None
    for at, value in enumerate(arguments):
        if isinstance(value.type, Union):
            before, after = arguments[:at], arguments[at + 1 :]
            return b.dispatch(value, lambda m: b.call(function, *before, m, *after, **keywords))  # noqa: B023
    name = getattr(function, "__name__", "")
    operation = Operation(b, function, name, {**dict(enumerate(arguments)), **keywords})
    if is_pandas:
        return _made(operation)
    if is_numpy:
        return _numpy(operation, arguments, keywords)
    if not arguments:
        return None
    if is_method:
        return _method(operation, arguments, keywords) if rank(arguments[0].type) else None
    return _operator(operation, arguments) or _on_first(operation, arguments)


def _keeps_floats(dtype: Value | None) -> bool:
    return dtype is None or (dtype.is_constant and dtype.constant in _FLOAT_DTYPES)


def _made(operation: Operation) -> Value | None:
    operands, name = operation.operands, operation.name
    dtype = operands.get({"Series": 2, "DataFrame": 3}.get(name, "dtype"), operands.get("dtype"))
    if not _keeps_floats(dtype) or any(map(is_iterator, operands.values())):
        return None
    count = 1 if name == "Series" else 2
    if name == "concat" and "axis" not in operands:
        count = max(rank(t) for each in operands.values() for t in reachable([each.type]))
    data = [0, 1, "left", "right"] if name == "merge" else [0, "data", "objs"]
    return operation.moved(data, of_rank(count))


def _widest(arguments: Sequence[Value]) -> Type:
    return of_rank(max(rank(each.type) for each in arguments))


def _are_numbers(arguments: Sequence[Value]) -> bool:
    return all(
        isinstance(each.type, Scalar | Array | List | Tuple)
        or (rank(each.type) and not is_view(each.type))
        for each in arguments
    )


def _operator(operation: Operation, arguments: Sequence[Value]) -> Value | None:
    b, function = operation.b, operation.function
    if not _are_numbers(arguments):
        return None
    if function in names.IN_PLACE:
        first, plain = arguments[0], names.IN_PLACE[function]
        if isinstance(first.type, Scalar):
            return b.call(plain, *arguments)
        if isinstance(first.type, Array):
            result = b.call(plain, *arguments)  # The array is written, but this is the value.
            b.call(function, first, _as_array(b, arguments[1]))
            return result
        if not is_stand_in(first.type):
            return None
        operation.mutates = True
        return operation.elementwise(plain, _widest(arguments[:1]))
    if _is_among(function, names.ARITHMETIC):
        return operation.elementwise(function, _widest(arguments))
    if _is_among(function, names.COMPARISONS):
        return operation.stepwise(_widest(arguments))
    return _product(operation, arguments) if function is operator.matmul else None


def _product(operation: Operation, arguments: Sequence[Value]) -> Value:
    return operation.multiplied(of_rank(guessing.rank_of_product(arguments)))


def _on_first(operation: Operation, arguments: Sequence[Value]) -> Value | None:
    """The functions that leave the work to the class of their first argument."""
    b, function, (owner, *rest) = operation.b, operation.function, arguments
    if _is_among(function, [operator.is_, operator.is_not]):
        is_held = any(is_stand_in(each.type) for each in arguments)
        return b.call(function, *(stopped(b, each) for each in arguments)) if is_held else None
    if function in (operator.getitem, operator.setitem) and isinstance(owner.type, Array):
        return b.call(function, owner, *(_as_array(b, each) for each in rest))
    if not is_stand_in(owner.type):
        is_binary = function not in (operator.getitem, operator.setitem, operator.contains)
        is_held = any(is_stand_in(each.type) for each in rest) and function not in _ASK_THE_CLASS
        return operation.unplanned() if is_binary and is_held and _are_numbers([owner]) else None
    if function is getattr and len(rest) == 1 and rest[0].is_constant:
        return _attribute(operation, owner, rest[0].constant)
    is_grouped = getattr(owner.type, "cls", None) is stand_ins.View
    if function is operator.getitem:
        count = guessing.rank_of_item(owner, rest[0])
        if is_grouped:
            return operation.viewed(stand_ins.View, count)
        return operation.moved([0], of_rank(count))
    if _is_among(function, [operator.setitem, operator.delitem, setattr]) and not is_grouped:
        operation.mutates = True
        is_label = function is setattr and rest[0].constant in names.ABOUT_LABELS
        return operation.moved([0] if is_label else [0, 2], _widest([owner]))
    if not is_view(owner.type):
        if _is_among(function, [len, hasattr, operator.contains]):
            return call_back(b, constant(function), [stopped(b, owner), *rest], {})
        if _is_among(function, [copy.copy, copy.deepcopy]):
            return b.call(Method("copy"), owner)
        if function is round:
            return b.call(Method("round"), *arguments)
        if function is dict and rank(owner.type) == 1:
            return b.call(methods.to_dict, owner)
    return operation.unplanned()


def _attribute(operation: Operation, owner: Value, name: str) -> Value:
    b, count = operation.b, rank(owner.type)
    if is_view(owner.type):
        typing = pandas().api.typing
        classes = typing.DataFrameGroupBy, typing.SeriesGroupBy, typing.Rolling, typing.Resampler
    else:
        classes = (getattr(of_rank(count), "cls"),)  # noqa: B009
    members = [inspect.getattr_static(cls, name, None) for cls in classes]
    if any(map(inspect.isfunction, members)):
        return make_function(b, Partial(), [constant(Method(name)), owner])
    if is_view(owner.type):
        return operation.unplanned() if any(members) else operation.viewed(stand_ins.View, 1)
    if name == "ndim":
        return constant(count)
    if name in names.ABOUT_LABELS:
        likely = {"shape": Tuple((INT,) * count), "size": INT, "empty": BOOL}.get(name)
        return call_back(
            b, constant(getattr), [stopped(b, owner), constant(name)], {}, expected=likely
        )
    if name in names.INDEXERS:
        return operation.viewed(stand_ins.Indexer, count)
    if members[0] is not None and name not in ("values", "T"):
        return operation.unplanned()
    if name == "values":
        return operation.moved([0], Tuple((INT,) * count))
    return operation.moved([0], of_rank(count if name == "T" else count - 1))


def _method(operation: Operation, arguments: Sequence[Value], keywords: Keywords) -> Value | None:
    b, name, (owner, *rest) = operation.b, operation.name, arguments
    count, same = rank(owner.type), _widest([owner])
    in_place = keywords.get("inplace", constant(False))
    operation.mutates = name in names.MUTATORS or in_place.constant is not False
    if operation.mutates and not (is_stand_in(owner.type) and in_place.is_constant):
        return None
    if name in names.VIEWS and is_stand_in(owner.type):
        return operation.viewed(stand_ins.View, count)
    if is_stand_in(owner.type) and (result := _reduction(operation, owner, rest, keywords)):
        return result
    if (
        name in names.MOVES
        and _keeps_floats(operation.operands.get(1 if name in ("astype", "to_numpy") else "dtype"))
        and _keeps_floats(keywords.get("dtype"))
    ):
        result = FLOAT if name == "item" else of_rank(guessing.rank_of_method(name, owner))
        result = Tuple((INT,) * count) if name == "to_numpy" else result
        return operation.moved([0, *names.MOVES[name]], result)
    if name in names.ORDERED_MOVES:
        return operation.moved([0], same, plans.OrderedMove)
    if operation.mutates:
        return None
    if name in names.STEPWISE:
        likely = {"count": INT64, "argmax": INT64, "argmin": INT64, "nunique": INT}
        likely |= dict.fromkeys(["any", "all"], Scalar(np.dtype(bool)))
        return operation.stepwise(likely.get(name, same) if count == 1 else same)
    if is_view(owner.type):
        return None
    if name in names.LABELS:
        return operation.stepwise(INT, plans.Label)
    if name in names.SCANS and len(rest) < 2 and keywords.keys() <= _NOT_ABOUT_CELLS:
        scan = partial(b.call, stand_ins.scanned, constant(names.SCANS[name]))
        return operation.grouped(plans.Scan, scan, same) if is_stand_in(owner.type) else None
    if name == "dot" and len(rest) == 1 and _are_numbers(rest):
        return _product(operation, arguments)
    if name == "clip":
        return (
            _clipped(b, *arguments, **keywords) if keywords.keys() <= {"lower", "upper"} else None
        )
    if name == "assign" and not rest:
        return _assigned(b, owner, keywords)
    if name == "pipe" and rest and has_code(rest[0]):
        return b.call(rest[0], owner, *rest[1:], **keywords)
    if name in ("apply", "map") and len(rest) == 1 and has_code(rest[0]):
        return _applied(b, name, owner, rest[0], keywords)
    if name == "pct_change" and pandas().__version__.startswith("2."):  # That one fills NaNs first.
        return None
    if (routine := names.WRITTEN_OUT.get((count, name))) and _takes(routine, arguments, keywords):
        return b.call(routine, *arguments, **keywords)
    return _arithmetic(operation, arguments, keywords)


def _takes(routine: Any, arguments: Sequence[Value], keywords: Keywords) -> bool:
    try:
        inspect.signature(routine).bind(*arguments, **keywords)
    except TypeError:
        return False
    return True


def _arithmetic(
    operation: Operation, arguments: Sequence[Value], keywords: Keywords
) -> Value | None:
    name = operation.name
    function = names.ARITHMETIC_METHODS.get(name.removeprefix("r"))
    if function is None or len(arguments) != (1 if name == "abs" else 2):
        return None
    if not (_are_numbers(arguments) and keywords.keys() <= {"axis", "level"}):
        return None
    return operation.elementwise(function, _widest(arguments), is_reflected=name.startswith("r"))


def _clipped(
    b: Builder,
    owner: Value,
    lower: Value = constant(None),  # noqa: B008
    upper: Value = constant(None),  # noqa: B008
) -> Value | None:
    if not all(isinstance(each.type, Scalar) or each.type == NONE for each in (lower, upper)):
        return None
    operation = Operation(b, Method("clip"), "clip", {0: owner, 1: lower, 2: upper})
    return operation.elementwise(stand_ins.clipped, _widest([owner]))


def _assigned(b: Builder, frame: Value, columns: Keywords) -> Value:
    result = b.call(Method("copy"), frame)
    for label, column in columns.items():
        column = b.call(column, result) if has_code(column) else column
        b.call(operator.setitem, result, constant(label), column)
    return result


def _applied(
    b: Builder, name: str, owner: Value, function: Value, keywords: Keywords
) -> Value | None:
    if rank(owner.type) == 1:
        if isinstance(function.constant, np.ufunc) and name == "apply" and not keywords:
            return b.call(function, owner)
        routine = None if keywords else methods.mapped
    else:
        axis = keywords.get("axis", constant(0)).constant
        is_plain = name == "apply" and keywords.keys() <= {"axis"}
        by_axis = {0: methods.by_columns, 1: methods.by_rows, "columns": methods.by_rows}
        routine = by_axis.get(axis) if is_plain else None
    if routine is None:
        return None
    owner = owner if is_stand_in(owner.type) else b.call(Method("copy"), owner)
    return b.call(routine, constant(pandas().Series), owner, function)


def _reduction(
    operation: Operation, owner: Value, rest: Sequence[Value], keywords: Keywords
) -> Value | None:
    name, is_grouped = operation.name, is_view(owner.type)
    if name in ("agg", "aggregate", "transform") and is_grouped and len(rest) == 1:
        name, rest = rest[0].constant if rest[0].is_constant else None, []
    if name not in names.REDUCTIONS or len(rest) > 1:
        return None
    function = names.REDUCTIONS[name]
    settings = {key: each for key, each in keywords.items() if key not in _NOT_ABOUT_CELLS}
    if rest and (is_grouped or name == "quantile"):
        if name != "quantile":
            return None
        settings["q"] = rest[0]
        operation.operands = {0: owner, "q": rest[0], **keywords}
    allowed = {"q"} if name == "quantile" else {"ddof"} if name in ("var", "std", "sem") else set()
    if settings.keys() - allowed or any(not isinstance(v.type, Scalar) for v in settings.values()):
        return None
    axis = operation.operands.get(1, keywords.get("axis", constant(0)))
    count = rank(owner.type) if is_grouped else 0 if axis.type == NONE else rank(owner.type) - 1
    b = operation.b
    reduce = partial(b.call, stand_ins.reduced, constant(function), b.tuple(settings.values()))
    return operation.grouped(plans.Reduction, reduce, of_rank(count))


def _numpy(operation: Operation, arguments: Sequence[Value], keywords: Keywords) -> Value | None:
    b, function, name = operation.b, operation.function, operation.name
    first = arguments[0] if arguments else constant(None)
    is_held = any(is_stand_in(each.type) for each in operation.operands.values())
    if name in ("asarray", "asanyarray") and is_stand_in(first.type):
        if _keeps_floats(operation.operands.get(1, keywords.get("dtype"))):
            return operation.moved([0], Tuple((INT,) * rank(first.type)))
    elif isinstance(function, np.ufunc):
        is_labelled = any(rank(each.type) for each in arguments) and _are_numbers(arguments)
        if is_labelled and not keywords and len(arguments) == function.nin and function.nout == 1:
            if function is np.matmul:
                return _product(operation, arguments)
            if f"{'d' * function.nin}->?" in function.types:
                return operation.stepwise(_widest(arguments))
            if function.signature is None and function.nin <= 2:
                return operation.elementwise(function, _widest(arguments))
    elif name in names.CALL_METHODS and rank(first.type):
        if result := _by_method(b, names.CALL_METHODS[name], arguments, keywords):
            return result
    elif _takes_arrays(function, name, first) and "out" not in keywords:
        arrays = {slot: _as_array(b, each) for slot, each in operation.operands.items()}
        if not any(_holds(each, rank) for each in arrays.values()):
            named = {key: arrays[key] for key in keywords}
            return b.call(function, *(arrays[at] for at in range(len(arguments))), **named)
    return operation.unplanned() if is_held else None


def _takes_arrays(function: Any, name: str, first: Value) -> bool:
    module = getattr(function, "__module__", None) or ""
    if frozen_method_name(function):
        return True
    if name in (*names.CALL_METHODS, "asarray", "asanyarray"):
        return name != "clip" and not rank(first.type)
    return name in names.TAKE_ARRAYS or module.startswith(names.TAKE_ARRAYS_WITHIN)


def _by_method(
    b: Builder, name: str, arguments: Sequence[Value], keywords: Keywords
) -> Value | None:
    """NumPy's own defaults go with the call."""
    if name in ("round", "clip", "transpose", "squeeze"):
        return None if keywords else b.call(Method(name), *arguments)
    if len(arguments) > 2 or keywords.keys() - {"axis", "ddof"}:
        return None
    named = {"axis": arguments[1] if arguments[1:] else constant(None), **keywords}
    if name in names.SCANS and named["axis"].type == NONE:
        named["axis"] = constant(0)
    defaults = {"ddof": constant(0)} if name in ("var", "std") else {}
    return b.call(Method(name), arguments[0], **(defaults | named))


def _as_array(b: Builder, value: Value) -> Value:
    """`value`, with an array for each pandas object that it is or lists."""
    if not _holds(value, rank):
        return value
    if isinstance(value.type, Union):
        return b.dispatch(value, partial(_as_array, b))
    if rank(value.type):
        return b.call(np.asarray, value)
    if (items := b.known_items(value)) is not None:
        return b.tuple(_as_array(b, each) for each in items)
    return b.call(methods.as_arrays, value) if isinstance(value.type, List) else value


@builtin(stand_ins.listed)
def _(b: Builder, series: Value) -> Value:
    def items(array: Value) -> Value:
        return b.call(b.call(getattr, array, constant("tolist")))

    return b.dispatch(b.call(np.asarray, series), items)
