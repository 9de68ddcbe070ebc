"""Runs a function of an IR file, or its derivative, and prints the result as one line of JSON."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from ..api.running import BACKENDS, run
from ..boundary.plain.json_text import format_json, parse_json
from ..diagnostics import UsageError
from ..dialects.text import parse_module
from .console import new_parser, read_source, run_command
from .registry import Registry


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
    add("--backend", choices=BACKENDS, default="native", help="(default: native)")
    add("--fast-math", action="store_true", help="allow reassociation and vector math routines")
    add(
        "--check",
        nargs="?",
        const="",
        metavar="WRT",
        help="test the derivatives at the arguments (default: by every differentiable parameter)",
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    return run_command(lambda: _run(options), options.color)


def _read_arguments(text: str) -> Any:
    if not text.startswith("@"):
        return parse_json(text, "--args")
    source = read_source(text[1:])
    return parse_json(source.text, source.name)


def _run(options: Namespace) -> int:
    if options.file == "-" and options.args == "@-":
        raise UsageError("the IR and the arguments cannot both come from standard input")
    context = Registry(options.load).context()
    name, text = read_source(options.file)
    module = parse_module(text, name, context)
    arguments = _read_arguments(options.args)
    settings = {"backend": options.backend, "fast_math": options.fast_math}
    if options.check is not None:
        from .checking import check_derivatives

        wrt = options.check or options.gradient or options.differentiate
        print(check_derivatives(module, options.entry, arguments, wrt=wrt, **settings))
        return 0
    modes = {"gradient": options.gradient, "differentiate": options.differentiate}
    print(format_json(run(module, options.entry, arguments, **modes, **settings)))
    return 0
