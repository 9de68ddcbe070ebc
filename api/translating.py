"""Compiles a call of a Python function to a specialisation."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from xdsl.dialects.builtin import ModuleOp, UnitAttr

from ..backend.cache import cached, digest
from ..boundary.callbacks.planning import sites_of
from ..boundary.converter.caller import Caller
from ..boundary.guesses import RETRIED
from ..boundary.marshallers.callables import ApplyTransform
from ..boundary.marshallers.python import PythonPlanner
from ..boundary.packing import unpacked
from ..diagnostics import CompileError, Position, with_deep_stack
from ..diagnostics.progress import showing_progress
from ..dialects import core
from ..dialects.leaves import UnsupportedType
from ..dialects.text import print_module
from ..frontend.annotations import signature_of
from ..frontend.classes import Classes
from ..frontend.entry import Call, innermost, parameters_of
from ..frontend.markers import FINAL, FOLDED, INACTIVE, SHORT_AXES, UNVARIED, guess_at
from ..frontend.references import Reference
from ..frontend.replacements import load_installed, replacements_guard
from ..frontend.translation import Translation, callbacks_of, printed_tree, translate
from ..frontend.types import NEVER
from ..library import load_tables
from ..passes.support.entries import find_entry
from .explaining import explanation
from .fingerprints import is_own
from .first_sight import has_large_matrix
from .native import Compilation, compile_entry
from .refusals import at_users_lines
from .relocation import relocated, without_positions
from .specialisation import Request, Specialisation

_MOST_COMPILATIONS = 256

_compilations: dict[Hashable, tuple[Compilation, list[Position]]] = {}
"""Machine code by its IR, which calls with other classes or globals may have in common."""


@at_users_lines()
def printed(request: Request) -> str:
    request = request._replace(disproved=request.disproved | {FINAL, SHORT_AXES})
    return with_deep_stack(print_module)(_translation(request).module)


def explained(request: Request) -> str:
    load_tables()
    load_installed()
    return explanation(callbacks_of(_call(request)._replace(is_strict=False)))


def typed_tree(function: object, /, *arguments: object, **keywords: object) -> str:
    """The front end's typed tree for a call, as text. It is for debugging the compiler."""
    load_tables()
    load_installed()
    return printed_tree(Call(function, arguments, keywords))


@at_users_lines()
def specialise(request: Request, apply_transform: ApplyTransform) -> Specialisation:
    with showing_progress(getattr(innermost(request.values[-1]), "__name__", "a function")):
        return _specialise(request, apply_transform)


def _specialise(request: Request, apply_transform: ApplyTransform) -> Specialisation:
    translation = _translation(request)
    try:
        return _compile(request, translation, apply_transform)
    except CompileError as error:
        if translation.has_folded and FOLDED not in request.disproved:
            with suppress(CompileError):  # If both fail, a guess about a call back may be why.
                exact = request._replace(disproved=request.disproved | {FOLDED})
                return _specialise(exact, apply_transform)
        places = {each.key[0] for each in translation.callbacks}
        place, guess = error.diagnostics[0].position, INACTIVE
        if UNVARIED in request.disproved or place not in places:
            raise
        if INACTIVE in request.disproved:
            # With no guess at its result, a call back that is never reached needs no derivative.
            guess = guess_at(str(place))
            if guess in request.disproved or any(key[0] == place for key, _ in request.observed):
                raise
    return _specialise(request._replace(disproved=request.disproved | {guess}), apply_transform)


@with_deep_stack
def _compile(
    request: Request, translation: Translation, apply_transform: ApplyTransform
) -> Specialisation:
    module, entry = translation.module, translation.entry
    references = [each.reference for each in translation.inputs]
    inputs = [reference.read() for reference in references]
    if has_large_matrix([*request.values, *inputs]):
        module.attributes[core.LARGE_MATRICES] = UnitAttr()
    names = [name for name, _ in parameters_of(_call(request), Classes({}))]
    names += ["the function", *(reference.name for reference in references)]
    types = [*translation.parameters, translation.callee, *(e.type for e in translation.inputs)]
    planner = PythonPlanner(translation.representation, apply_transform)
    try:
        plan = planner.plan(names, types, translation.result)
        sites = sites_of(translation, planner)
    except UnsupportedType as error:
        raise CompileError(find_entry(module, entry), str(error)) from None

    # It cannot return, so it serves only to learn what a call back gives.
    is_draft = translation.result == NEVER and not all(c.outcomes for c in translation.callbacks)
    library, name, written = _compilation(module, entry, request, is_draft)
    written = [flag or translation.clones_arrays for flag in written]
    restores = request.restores_with(sites)
    plan = plan.narrowed(written)
    if translation.pause:
        plan = planner.pausing(plan, *translation.pause.parts)
    caller = Caller(plan, library, name, restores, RETRIED)
    guards = [guard for guard in translation.guards if not _is_in_tanoak(guard.reference)]
    guards.append(replacements_guard())
    classes, exceptions = (*map(type, inputs),), translation.exceptions
    lessons = request.disproved, request.observed
    return Specialisation(caller, guards, references, classes, exceptions, *lessons, sites)


def _compilation(module: ModuleOp, entry: str, request: Request, is_draft: bool) -> Compilation:
    text, positions = without_positions(print_module(module, locations=True), request.disproved)
    options = entry, request.fastmath, request.disproved, bool(request.restores)
    key = "compilation", digest(text), entry, request.fastmath, bool(request.restores), is_draft
    if key not in _compilations:
        if len(_compilations) >= _MOST_COMPILATIONS:
            del _compilations[next(iter(_compilations))]
        compile = partial(compile_entry, module, *options, is_draft=is_draft)
        _compilations[key] = cached(key, lambda: (compile(), positions))
    compilation, earlier = _compilations[key]
    return compilation._replace(library=relocated(compilation.library, earlier, positions))


def _is_in_tanoak(reference: Reference) -> bool:
    """Whether it is a global of Tanoak's own Python code, which no one rebinds."""
    return isinstance(reference.owner, dict) and is_own(reference.owner.get("__name__"))


def _call(request: Request) -> Call:
    *values, function = map(unpacked, request.values)
    count = len(values) - len(request.keywords)
    keywords = dict(zip(request.keywords, values[count:], strict=True))
    options = bool(request.restores), request.fastmath, request.is_strict, request.observed
    return Call(function, values[:count], keywords, *options)


def _translation(request: Request) -> Translation:
    """Run the front end on the caller's thread, whose frames resolve local annotations."""
    call = _call(request)
    load_tables()
    load_installed()
    try:
        return translate(call, request.disproved)
    except CompileError:
        _check_binding(*call[:3])
        raise


def _check_binding(function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> None:
    """Raise what CPython would for a call that does not fit the signature."""
    with suppress(ValueError):
        signature = signature_of(function)
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise TypeError(f"{getattr(function, '__name__', '')}{signature}: {error}") from None
