"""The flags that dump the IR around passes and time them, with `mlir-opt`'s spellings."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields

from ..diagnostics.reports import Reports, current_reports

_LISTS = {
    ("--print-before", "--mlir-print-ir-before"): "print the IR before these passes",
    ("--print-after", "--mlir-print-ir-after"): "print the IR after these passes",
}

_SWITCHES = {
    ("--print-before-all", "--mlir-print-ir-before-all"): "print the IR before each pass",
    ("--print-after-all", "--mlir-print-ir-after-all", "--print-between-passes"): (
        "print the IR after each pass"
    ),
    ("--print-after-change", "--mlir-print-ir-after-change"): (
        "print the IR after a pass only if it changed"
    ),
    ("--print-after-failure", "--mlir-print-ir-after-failure"): "print what a failed pass left",
    ("--time-passes", "--mlir-timing"): "print the time of each pass",
}


def add_report_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reports on standard error").add_argument
    for flags, text in _LISTS.items():
        add(*flags, action="extend", type=_names, default=[], metavar="PASS,...", help=text)
    for flags, text in _SWITCHES.items():
        add(*flags, action="store_true", help=text)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def reports_of(options: Namespace) -> Reports:
    """What the flags ask for or, if that is nothing, what the environment does."""
    given = vars(options)
    reports = Reports(**{f.name: given[f.name] for f in fields(Reports) if f.name in given})
    return reports if reports.are_on else current_reports()
