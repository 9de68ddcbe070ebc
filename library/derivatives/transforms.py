"""Compiles calls of `grad` and the other derivatives.

A derivative call becomes one `ad` op on a wrapper, with tangents converted on either side.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import FunctionType

from ...diagnostics import UsageError
from ...dialects.agg import BY_IDENTITY
from ...dialects.wrt import Entry, root_of
from ...frontend import steps
from ...frontend.callables import Code, Partial
from ...frontend.classes import is_library
from ...frontend.facts import Fact
from ...frontend.inference import integers
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.frames import Closure, make_function
from ...frontend.inference.functions import bind_arguments, closure_of, signature_of
from ...frontend.inference.instances import call_instance
from ...frontend.inference.program import Final
from ...frontend.inference.records import read_field
from ...frontend.registry import Builtin, builtin
from ...frontend.transforms import Transform
from ...frontend.tree import Derived, Value
from ...frontend.types import (
    NONE,
    Array,
    Function,
    Scalar,
    Static,
    Type,
    is_differentiable,
    is_kind,
    reachable,
)
from ..python import scalars
from ..python.objects import bind, unnamed
from . import graphs
from .conversions import from_tangent, has_dict, to_tangent, with_keys
from .kernels import call_for_value
from .paths import entries_of, parameter_names
from .raveling import count
from .requests import Form, Request, prepare
from .rules import call_checkpoint, call_with_rule, rehearse
from .sparse import sparse_sweep
from .tangent_types import Leaf, derivative_type
from .trees import CONVERT, DIRECTION, STRICT_DIRECTION, as_variables, require_zero
from .undefined import defined

Keywords = Mapping[str, Value]

_FIRST, _NO, _NONE = constant(0), constant(False), constant(None)

_SPARSE_IS_OUTERMOST = (
    "a derivative with sparse=True cannot be compiled or differentiated; "
    "call it from Python, or use flat=True"
)


def call_transform(
    b: Builder,
    transform: Transform,
    captures: Sequence[Value],
    arguments: Sequence[Value],
    keywords: Keywords,
) -> Value:
    if transform.strict and not (b.program.is_strict or b.program.is_explaining):
        with b.program.strictly():
            return call_transform(b, transform, captures, arguments, keywords)
    callee, values = captures[0], [*arguments, *keywords.values()]
    match transform.kind:
        case "jit":
            return b.call(callee, *arguments, **keywords)
        case "preview":
            return call_for_value(b, [callee, *values], tuple(keywords))
        case "checkpoint":
            rehearse(b, callee, arguments, keywords)
            return call_checkpoint(b, callee, values, tuple(keywords))
        case "rule":
            arguments = _positional(b, callee, arguments, keywords)
            rehearse(b, callee, arguments, {}, has_rule=True)
            return call_with_rule(b, captures, arguments)
    if transform.sparse and not transform.sweep:
        raise b.error(_SPARSE_IS_OUTERMOST, Final)
    roots = [*map(root_of, transform.entries)]
    keywords = {**keywords, **_varied_defaults(b, roots, callee, arguments, keywords)}
    values = [*arguments, *keywords.values()]
    form = Form(entries_of(b, transform, callee, len(arguments), keywords), tuple(keywords))
    *inner_stages, last = transform.stages
    for stage in inner_stages:
        b.program.facts.note(Fact.NESTS_DERIVATIVES)  # Finding it later would cost a restart.
        callee = make_function(b, stage, [callee])
    if last.kind == "jacobian":
        request = prepare(
            b, callee, values, replace(form, is_boxed=not last.flat, is_flat=last.flat)
        )
        if last.sweep:
            return sparse_sweep(b, last.sweep, request, captures[1:])
        if not last.flat and (request.zeros is not None or request.for_graph):
            slopes = _graph_jacobians(b, callee, values, form, last.mode)
        else:
            slopes = _jacobians(b, request, last.mode)
        value, aux = _NONE, _NONE
    else:
        value, slopes, aux = _gradients(b, callee, values, form, last.has_aux)
    return transform.arrange(value, slopes, aux, b.tuple, b.parts)


def _gradients(
    b: Builder, callee: Value, values: Sequence[Value], form: Form, has_aux: bool
) -> tuple[Value, list[Value], Value]:
    """The value, its gradient by each entry and any aux, from one reverse sweep."""
    request = prepare(b, callee, values, replace(form, is_scalar=True, has_aux=has_aux))
    pair = None
    if has_aux and b.program.facts.holds(Fact.DIFFERENTIATES_AUX):
        # The sweep holds `aux` constant, which an enclosing derivative must not.
        pair = unnamed(b, _evaluate(b, prepare(b, callee, values, form)))
    type = request.instance.result
    one = scalars.number(1, type.parts[0] if has_aux else type)  # pyright: ignore[reportArgumentType]
    result, slopes = pull_back(b, request, _NONE, b.tuple([one, _NONE]) if has_aux else one)
    if not has_aux:
        return result, slopes, _NONE
    aux = b.part(pair, 1) if pair else read_field(b, b.part(result, 1), BY_IDENTITY)
    return b.part(result, 0), slopes, aux


def _varied_defaults(
    b: Builder,
    roots: Sequence[int | str],
    callee: Value,
    arguments: Sequence[Value],
    keywords: Keywords,
) -> Keywords:
    """The default value of each parameter that `roots` names and the call leaves out."""
    while isinstance(callee.type, Function) and isinstance(callee.type.target, Transform):
        callee = b.part(callee, 0)
    if isinstance(callee.type, Function) and isinstance(target := callee.type.target, Partial):
        function, *given = b.parts(callee)
        count = len(given) - len(target.keywords)
        bound = dict(zip(target.keywords, given[count:], strict=True))
        names = parameter_names(callee.type)
        roots = [names[r] if isinstance(r, int) and r < len(names) else r for r in roots]
        named = tuple(root for root in roots if isinstance(root, str))
        own = {name: bound[name] for name in named if name in bound and name not in keywords}
        positional = [*given[:count], *arguments]
        return {**own, **_varied_defaults(b, named, function, positional, bound | {**keywords})}
    if (closure := _closure_behind(b, callee)) is None:
        return {}
    parameters = [*signature_of(closure.node).parameters.values()]
    absent = {
        p.name
        for at, p in enumerate(parameters)
        if p.name not in keywords
        and (
            p.kind is p.KEYWORD_ONLY or (p.kind is p.POSITIONAL_OR_KEYWORD and at >= len(arguments))
        )
        and not {at, p.name}.isdisjoint(roots)
    }
    if not absent:
        return {}
    values = bind_arguments(b, closure, b.parts(callee), arguments, keywords)
    return {p.name: value for p, value in zip(parameters, values, strict=True) if p.name in absent}


def _transformed(kind: str, b: Builder, f: Value, **options: Value) -> Value:
    settings = {name: b.static(value, f"'{name}'") for name, value in options.items()}
    if settings.get("sparse"):
        raise b.error(_SPARSE_IS_OUTERMOST, Final)
    try:
        return make_function(b, Transform.checked(kind, **settings), [f])
    except UsageError as error:
        raise b.error(error.args[0]) from None


def _gradient(
    kind: str,
    b: Builder,
    f: Value,
    wrt: Value = _FIRST,
    has_aux: Value = _NO,
    fastmath: Value = _NO,
    strict: Value = _NO,
) -> Value:
    return _transformed(kind, b, f, wrt=wrt, has_aux=has_aux, strict=strict)


builtin("grad")(partial(_gradient, "grad"))
builtin("value_and_grad")(partial(_gradient, "value_and_grad"))
builtin("jacobian")(
    lambda b, f, wrt=_FIRST, mode=None, fastmath=_NO, flat=_NO, strict=_NO, sparse=_NO: (
        _transformed(
            "jacobian",
            b,
            f,
            wrt=wrt,
            mode=mode or constant("auto"),
            flat=flat,
            strict=strict,
            sparse=sparse,
        )
    )
)
builtin("hessian")(
    lambda b, f, wrt=_FIRST, fastmath=_NO, flat=_NO, strict=_NO, sparse=_NO: _transformed(
        "hessian", b, f, wrt=wrt, flat=flat, strict=strict, sparse=sparse
    )
)
builtin("checkpoint")(partial(_transformed, "checkpoint"))
builtin("jit")(
    lambda b, f, fastmath=_NO, strict=_NO: (
        f if strict.constant is False else _transformed("jit", b, f, strict=strict)
    )
)
builtin("rule")(lambda b, jvp=_NONE, vjp=_NONE: bind(b, constant(_ATTACH_RULE), jvp, vjp))
_ATTACH_RULE = Builtin(lambda b, jvp, vjp, f: make_function(b, Transform("rule"), [f, jvp, vjp]))


# Evaluating a request


def value_of(b: Builder, request: Request, raw: Value) -> Value:
    return raw if raw.type == request.result else CONVERT.run(b, request.result, raw)


def _evaluate(b: Builder, request: Request) -> Value:
    """The function's result, with no write left behind."""
    request = request.for_graph() if request.for_graph else request
    if not request.instance.effects:
        return value_of(b, request, call_instance(b, request.instance, request.operands))
    b.program.clones_arrays = True
    (raw,) = request.emit("preview", [], [request.instance.result])
    return value_of(b, request, raw)


def pull_back(
    b: Builder, request: Request, primal: Value, seed: Value
) -> tuple[Value, list[Value]]:
    type, graph = request.instance.result, None
    if request.for_graph:
        graph = _evaluate(b, request) if primal.type == NONE else primal
        primal, seed = _NONE, graphs.raveled_like(b, [graph], [seed], DIRECTION)
    results = [type, *(Derived(each.type) for each in request.varied)]
    value, *tangents = request.emit("vjp", [to_tangent(b, type, primal, seed)], results)
    points = request.originals if request.zeros is None else request.varied
    slopes = [defined(b, each) for each in map(partial(from_tangent, b), tangents, points)]
    if request.zeros is not None:
        slopes = graphs.dealt(b, request.zeros, *slopes)
    return graph or value_of(b, request, value), slopes


def _jacobians(b: Builder, request: Request, mode: str) -> list[Value]:
    """The Jacobian by each entry. A box keeps the IR from joining a list's axis to the result's."""
    result = request.instance.result
    _require_real(b, result)
    primals = request.originals if request.zeros is None else request.varied
    needs_keys = any(has_dict(type) for type in (result, *(each.type for each in primals)))
    value = _evaluate(b, request) if needs_keys else None
    raws = request.emit(mode, [], [Derived(result, each.type) for each in request.varied])
    slopes: list[Value] = []
    for raw, primal, varied in zip(raws, primals, request.varied, strict=True):
        type = _jacobian_type(b, request.result, primal.type)
        slope = defined(b, b.emit(steps.FromTangent(raw, varied), type))
        slopes.append(slope if value is None else with_keys(b, type, value, slope, primal))
    return slopes


def _graph_jacobians(
    b: Builder, callee: Value, values: Sequence[Value], form: Form, mode: str
) -> list[Value]:
    """The Jacobians by a graph or of one, cut from a flat one."""
    value = as_variables(b, _evaluate(b, prepare(b, callee, values, replace(form, shifts=True))))
    _require_real(b, value.type)
    request = prepare(b, callee, values, replace(form, shifts=True, is_flat=True))
    (matrix,), start, slopes = _jacobians(b, request, mode), constant(0), []
    for zeros in request.zeros or ():
        type = _jacobian_type(b, value.type, zeros.type)
        slopes.append(graphs.in_blocks(b, type, matrix, value, zeros, start))
        start = integers.add(b, start, count(b, zeros))
    return slopes


def _require_real(b: Builder, result: Type) -> None:
    if any(is_kind(type, "c") for type in reachable([result])):
        raise b.error(
            "the Jacobian of a complex result cannot be compiled; return its .real and .imag"
        )


def _jacobian_type(b: Builder, result: Type, by: Type) -> Type:
    def block(outer: Leaf) -> Type:
        return derivative_type(b, by, partial(_block_leaf, outer), ("block", outer))

    return derivative_type(b, result, block, ("jacobian", by))


def _block_leaf(outer: Leaf, inner: Leaf) -> Type:
    rank = sum(each.rank for each in (outer, inner) if isinstance(each, Array))
    dtype = inner.dtype if inner.dtype.kind == "c" else outer.dtype
    is_weak = all(isinstance(each, Scalar) and each.weak for each in (outer, inner))
    return (
        Array(dtype, rank)
        if rank or Array in (type(outer), type(inner))
        else Scalar(dtype, is_weak)
    )


def _one_each(b: Builder, values: Value, what: str) -> Sequence[Value]:
    items = b.known_items(values)
    if items is None:
        raise b.error(f"{what} must be a tuple with one item per argument, not {values.type}")
    return items


@builtin("jvp", splits_unions=False)
def _(b: Builder, f: Value, primals: Value, tangents: Value, fastmath: Value = _NO) -> Value:
    arguments, directions = primal_arguments(b, f, primals), _one_each(b, tangents, "tangents")
    if len(arguments) != len(directions):
        raise b.error(
            f"expected a tangent for each of {len(arguments)} primals, found {len(directions)}"
        )
    moved = [
        k
        for k, each in enumerate(directions)
        if each.type != NONE and is_differentiable(arguments[k].type)
    ]
    for position, direction in enumerate(directions):
        if position not in moved:
            require_zero(b, direction)
    request = prepare(b, f, arguments, Form(tuple(Entry(k, k) for k in moved or [0])))
    points, directions = request.originals, [directions[k] for k in moved or [0]]
    if request.zeros is not None:
        directions = [graphs.raveled_like(b, points, directions, STRICT_DIRECTION)]
        points = request.varied
    vectors = [
        to_tangent(b, v.type, p, direction, STRICT_DIRECTION)
        for v, p, direction in zip(request.varied, points, directions, strict=True)
    ]
    graph = _evaluate(b, request) if request.for_graph else None
    raw, tangent = request.emit(
        "jvp", vectors, [request.instance.result, Derived(request.instance.result)]
    )
    value = value_of(b, request, raw)
    slope = defined(b, from_tangent(b, tangent, value))
    if graph is None:
        return b.tuple([value, slope])
    return b.tuple([graph, *graphs.dealt(b, [graphs.zeros_like(b, graph)], slope)])


@builtin("vjp", splits_unions=False)
def _(b: Builder, f: Value, primals: Value, seed: Value, fastmath: Value = _NO) -> Value:
    arguments = primal_arguments(b, f, primals)
    moved = [k for k, each in enumerate(arguments) if is_differentiable(each.type)] or [0]
    request = prepare(b, f, arguments, Form(tuple(Entry(k, k) for k in moved)))
    is_function = isinstance(seed.type, Function) or callable(seed.constant)
    primal = _evaluate(b, request) if is_function or has_dict(request.result) else _NONE
    value, slopes = pull_back(b, request, primal, b.call(seed, primal) if is_function else seed)
    by_position = dict(zip(moved, slopes, strict=True))
    return b.tuple([value, b.tuple(by_position.get(k, _NONE) for k in range(len(arguments)))])


def primal_arguments(b: Builder, callee: Value, primals: Value) -> Sequence[Value]:
    given = _one_each(b, primals, "primals")
    return _positional(b, callee, given, {})[: len(given)]


def _positional(
    b: Builder, callee: Value, arguments: Sequence[Value], keywords: Keywords
) -> Sequence[Value]:
    """Every argument by position, as the function would receive it."""
    closure = _closure_behind(b, callee)
    if closure is None or (a := closure.node.args).vararg or a.kwarg or a.kwonlyargs:
        if keywords:
            raise b.error("pass the arguments of this function by position")
        return arguments
    return list(bind_arguments(b, closure, b.parts(callee), arguments, keywords))


def _closure_behind(b: Builder, callee: Value) -> Closure | None:
    match callee.type:
        case Function(Closure() as closure):
            return closure
        case Function(Code() as function) | Static(FunctionType() as function) if not is_library(
            getattr(function, "sample", function)
        ):
            return closure_of(b, function)
    return None
