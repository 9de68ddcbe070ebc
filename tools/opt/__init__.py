"""Reads IR, runs passes on it and prints the result."""

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from inspect import getdoc

from xdsl.passes import get_pass_option_infos

from ...diagnostics import remember_source
from ...diagnostics.reports import reporting
from ..console import (
    collected_diagnostics,
    has_errors,
    new_parser,
    read_source,
    report,
    run_command,
    write_file,
)
from ..registry import Registry
from ..report_flags import add_report_flags, reports_of
from .driver import Driver
from .expectations import surprises
from .spellings import ALWAYS_SO, respell, truth

SEPARATOR = "// -----"

_SWITCHES = {
    ("--split-input-file",): f"treat each part between '{SEPARATOR}' lines as its own input",
    ("--verify-diagnostics",): "check the messages against expected-error, -warning and -note",
    ("--print-op-generic", "--mlir-print-op-generic"): "print every op in the generic form",
    ("--print-debuginfo", "--mlir-print-debuginfo"): "print locations",
    ("--disable-verify",): "do not verify the input and each pass's output",
    ("--allow-unregistered-dialect",): "accept unknown ops, types and attributes",
    ("--list-passes",): "list the passes with their options, and exit",
}


def _parser() -> ArgumentParser:
    parser = new_parser("tanoak-opt", __doc__)
    add = parser.add_argument
    add("file", nargs="?", default="-", help="the IR (default: standard input)")
    add(
        "-p",
        "--passes",
        "--pass-pipeline",
        action="append",
        default=[],
        help="as in 'pass,pass{option=value}'",
    )
    add("-o", "--output-file", default="-", metavar="FILE", help="written only if all goes well")
    add("-t", "--target", default="mlir", help="mlir (default), llvm, dot, header or object")
    add(
        "--reproducer",
        "--mlir-pass-pipeline-crash-reproducer",
        metavar="FILE",
        help="where an internal failure saves its input",
    )
    add(
        "--verify-each",
        type=truth,
        default=True,
        metavar="BOOL",
        help="whether to check each pass's output, and not only the input (default: true)",
    )
    add(*ALWAYS_SO, action="store_true", help="accepted as by mlir-opt; always in effect")
    add_report_flags(parser)
    for flags, text in _SWITCHES.items():
        add(*flags, action="store_true", help=text)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    given = sys.argv[1:] if arguments is None else arguments
    options = parser.parse_args([respell(each, parser._option_string_actions) for each in given])
    with reporting(reports_of(options)):
        return run_command(lambda: _run(options), options.color)


def _run(options: Namespace) -> int:
    registry = Registry(options.load)
    if options.list_passes:
        print(*_pass_list(registry), sep="\n")
        return 0
    driver = Driver(options, registry)
    name, text = read_source(options.file)
    outputs: list[str] = []
    failed = False
    for first_line, part in split_input(text) if options.split_input_file else [(1, text)]:
        with collected_diagnostics() as diagnostics:
            outputs.append(driver.process(name, part, first_line))
        remember_source(name, text)
        if options.verify_diagnostics:
            diagnostics = surprises(name, part, first_line, diagnostics)
        report(diagnostics, options.color)
        failed |= has_errors(diagnostics)
    # An object file's bytes come as text, with escapes for those that are not UTF-8.
    output = f"{SEPARATOR}\n".join(outputs).encode(errors="surrogateescape")
    if options.output_file == "-":
        sys.stdout.buffer.write(output)
    elif not failed:
        write_file(options.output_file, output)
    return int(failed)


def split_input(text: str) -> Iterator[tuple[int, str]]:
    """Each part of a split input, with the number of its first line."""
    line = 1
    for part in re.split(rf"(?m)^[ \t]*{SEPARATOR}[ \t]*$", text):
        yield line, part
        line += part.count("\n")


def _pass_list(registry: Registry) -> Iterator[str]:
    own = registry.own_passes()
    for name, factory in own.items():
        summary = (getdoc(factory()) or "").partition("\n")[0]
        yield f"{name:<24}  {summary}"
        for option in get_pass_option_infos(factory()):
            default = "" if option.default_value is None else f" (default: {option.default_value})"
            yield f"    {option.name.replace('_', '-')}=<{option.expected_type}>{default}"
    others = (name for name in registry.passes() if name.removeprefix("tanoak-") not in own)
    yield "\nFrom xDSL and other packages:"
    yield from (f"  {name}" for name in sorted(others))
