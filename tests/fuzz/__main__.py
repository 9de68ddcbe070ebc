import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "support"))

from fuzzing import Fuzzer

from .cases import case_of
from .checks import PERIODS, check
from .generator import generate
from .shrinking import shrink


def _describe(case, failure):
    lines = [f"{failure.stage}: {failure.kind}", *failure.detail.splitlines()]
    lines += [] if case.inlines else ["Small functions were not inlined."]
    lines += [f"@{call.entry}{call.arguments} gives {call.results}" for call in case.calls]
    return "".join(f"// {' '.join(line.split())}\n" for line in lines) + case.text


if __name__ == "__main__":
    sys.exit(Fuzzer(generate, case_of, check, PERIODS, shrink, _describe, ".mlir").main())
