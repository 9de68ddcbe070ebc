"""NumPy's constants and error state."""

import numpy as np

from ...frontend.facts import Fact
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.program import Final
from ...frontend.registry import CONSTANT_MODULES, context
from ...frontend.tree import Value

CONSTANT_MODULES.add("numpy")


@context(np.errstate)
def _errstate(b: Builder, /, **settings: Value) -> Value:
    """Whether it needs no code. NumPy's floats never raise or warn in compiled code."""
    modes = [value.pin() if value.pin else value.constant for value in settings.values()]
    is_quiet = all(mode in ("ignore", "warn", None) for mode in modes)
    if not is_quiet and b.program.facts.holds(Fact.CATCHES_FLOATING_POINT):
        raise b.error(
            "compiled code never raises the FloatingPointError that this program catches; "
            "test with np.isfinite",
            Final,
        )
    return constant(is_quiet and settings.keys() <= {"all", "divide", "over", "under", "invalid"})
