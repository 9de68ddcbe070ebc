import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "support"))

from fuzzing import Fuzzer

from .checks import PERIODS, check
from .programs import generate, shrink, source_of


def _describe(source, failure):
    lines = [f"{failure.stage}: {failure.kind}", *failure.detail.splitlines()]
    return "".join(f"# {line}\n" for line in lines) + source


if __name__ == "__main__":
    os.environ["TANOAK_CACHE_DIR"] = ""
    sys.exit(Fuzzer(generate, source_of, check, PERIODS, shrink, _describe, ".py").main())
