"""Runs a function of an IR file, or its derivative, and prints the result as one line of JSON."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ..api.running import BACKENDS, Executable, checked_copy
from ..boundary.plain.json_text import format_json, parse_json
from ..diagnostics import UsageError, find_nans, with_deep_stack
from ..diagnostics.reports import reporting
from ..dialects.text import parse_module
from ..dialects.wrt import wrt_entries
from ..passes.support.entries import add_entry, discard_writes, showing_entry
from .console import new_parser, read_source, run_command
from .registry import Registry
from .report_flags import add_report_flags, reports_of


def _parser() -> ArgumentParser:
    parser = new_parser("tanoak-run", __doc__)
    add = parser.add_argument
    add("file", help="the IR, or - for standard input")
    add("--entry", required=True, metavar="NAME", help="a function, such as f or @geometry::@area")
    modes = parser.add_mutually_exclusive_group().add_argument
    modes("--gradient", metavar="WRT", help="differentiate in reverse mode, as by 'x,c.im,0'")
    modes("--differentiate", metavar="WRT", help="differentiate in forward mode")
    add(
        "--args", default="[]", metavar="JSON", help="an array with a value per parameter, or @FILE"
    )
    vectors = parser.add_mutually_exclusive_group().add_argument
    vectors("--seed", metavar="JSON", help="with --gradient: a cotangent of the result, for a vjp")
    vectors("--along", metavar="JSON", help="with --differentiate: the directions of a jvp")
    add("--backend", choices=BACKENDS, default="native", help="(default: native)")
    add("--fast-math", action="store_true", help="allow reassociation and vector math routines")
    add("--find-nans", action="store_true", help="stop at the op where a NaN or an infinity arises")
    add(
        "--check",
        nargs="?",
        const="",
        metavar="WRT",
        help="test the derivatives at the arguments (default: by every differentiable parameter)",
    )
    add_report_flags(parser)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    with reporting(reports_of(options)), find_nans() if options.find_nans else nullcontext():
        return run_command(lambda: _run(options), options.color)


def _read_json(text: str, flag: str) -> Any:
    if not text.startswith("@"):
        return parse_json(text, flag)
    source = read_source(text[1:])
    return parse_json(source.text, source.name)


def _run(options: Namespace) -> int:
    if options.file == "-" and "@-" in (options.args, options.seed, options.along):
        raise UsageError("the IR and the arguments cannot both come from standard input")
    if options.seed is not None and (options.gradient is None or options.check is not None):
        raise UsageError("--seed goes with --gradient, and not with --check")
    if options.along is not None and (options.differentiate is None or options.check is not None):
        raise UsageError("--along goes with --differentiate, and not with --check")
    context = Registry(options.load).context()
    name, text = read_source(options.file)
    module = parse_module(text, name, context, defer_unknown=True)
    arguments = _read_json(options.args, "--args")
    settings = {"backend": options.backend, "fast_math": options.fast_math}
    if options.check is not None:
        from .checking import check_derivatives

        wrt = options.check or options.gradient or options.differentiate
        print(check_derivatives(module, options.entry, arguments, wrt=wrt, **settings))
        return 0
    results = _results(checked_copy(module), arguments, options)
    print(format_json(results[0] if len(results) == 1 else results))
    return 0


@with_deep_stack
def _results(module: ModuleOp, arguments: Any, options: Namespace) -> list[Any]:
    entry, vectors = options.entry, dict[str, Any]()
    if options.seed is not None:
        name = add_entry(module, entry, "vjp", wrt_entries(options.gradient))
        vectors = {"--seed": _read_json(options.seed, "--seed")}
    elif options.along is not None:
        name = add_entry(module, entry, "jvp", wrt := wrt_entries(options.differentiate))
        vectors = _directions(_read_json(options.along, "--along"), len(wrt))
    elif options.gradient is not None:
        name = add_entry(module, entry, "gradient", wrt_entries(options.gradient))
    elif options.differentiate is not None:
        name = add_entry(module, entry, "differentiate", wrt_entries(options.differentiate))
    else:
        name = showing_entry(module, entry)
    if options.gradient is not None or options.differentiate is not None:
        discard_writes(module, name)
    call = Executable(module, name, options.backend, options.fast_math, on_copies=True)
    call.parameters.function_name = entry
    return call(arguments, vectors)[bool(vectors) :]  # A sweep gives the value first.


def _directions(along: Any, count: int) -> dict[str, Any]:
    if count == 1:
        return {"--along": along}
    if not (isinstance(along, list) and len(along) == count):
        raise UsageError(f"--along must be an array with a direction for each of {count} entries")
    return {f"--along[{at}]": direction for at, direction in enumerate(along)}
