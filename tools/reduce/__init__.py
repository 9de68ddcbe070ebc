"""Shrinks a module for as long as it verifies and a command treats it as it does the original."""

import sys
import tempfile
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ...diagnostics import CompileError, CompileWarning, UsageError
from ...dialects.text import parse_module, print_module
from ...passes.pipeline import run_passes
from ..console import new_parser, read_source, run_command, write_file
from ..registry import Registry
from .edits import EDITS
from .interestingness import Test


def _parser() -> ArgumentParser:
    parser = new_parser("tanoak-reduce", __doc__)
    add = parser.add_argument
    add("file", help="the IR, or - for standard input")
    add(
        "--test",
        required=True,
        metavar="COMMAND",
        help="a shell command; each candidate's path stands for its %%s, or else follows it",
    )
    add("-o", "--output-file", metavar="FILE", help="holds the smallest module found so far")
    add("--allow-unregistered-dialect", action="store_true", help="as for tanoak-opt")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    return run_command(lambda: _run(options), options.color)


def _run(options: Namespace) -> int:
    context = Registry(options.load).context(options.allow_unregistered_dialect)
    name, text = read_source(options.file)
    module = parse_module(text, name, context)
    run_passes(module, ["type-check"], context)
    with tempfile.TemporaryDirectory(prefix="tanoak-reduce-") as folder:
        test = Test(options.test, Path(folder, "candidate.mlir"), print_module(module))
        if test.holds_for(print_module(ModuleOp([]))):
            raise UsageError(f"the test cannot tell {name} from an empty module: {test.expected}")
        print(f"looking for the least module on which {test.expected}", file=sys.stderr)

        def accept(text: str) -> bool:
            if (holds := test.holds_for(text)) and options.output_file not in (None, "-"):
                write_file(options.output_file, text.encode())
            return holds

        accept(print_module(module))
        module = reduce_module(module, context, accept)
    if options.output_file in (None, "-"):
        sys.stdout.write(print_module(module))
    return 0


def reduce_module(module: ModuleOp, context: Context, accept: Callable[[str], bool]) -> ModuleOp:
    """Delta debugging: try each kind of edit on runs of places, which halve down to single ones."""
    before = None
    while module is not before:
        before = module
        for places_in, edit in EDITS:
            size = len(places_in(module))
            while size:
                # From the end, so that an edit leaves the positions of the untried places alone.
                for stop in range(len(places_in(module)), 0, -size):
                    places = places_in(candidate := module.clone())[max(stop - size, 0) : stop]
                    edited = [edit(place) for place in reversed(places)]
                    is_valid = any(edited) and _verifies(candidate, context)
                    if is_valid and accept(print_module(candidate)):
                        module = candidate
                size //= 2
    return module


def _verifies(module: ModuleOp, context: Context) -> bool:
    try:
        with warnings.catch_warnings(action="ignore", category=CompileWarning):
            run_passes(module, ["type-check"], context)
    except CompileError:
        return False
    return True
