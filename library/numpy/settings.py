"""NumPy's constants and error state."""

import numpy as np

from ...frontend.inference.builder import Builder, constant
from ...frontend.registry import CONSTANT_MODULES, context
from ...frontend.tree import Value

CONSTANT_MODULES.add("numpy")


@context(np.errstate)
def _errstate(b: Builder, /, **settings: Value) -> Value:
    """NumPy's floats never raise in compiled code, so only the settings that say so are true."""
    for name, value in settings.items():
        if name not in ("all", "divide", "over", "under", "invalid"):
            raise b.error(f"np.errstate cannot be compiled with '{name}'")
        if (setting := b.static(value, f"'{name}'")) not in ("ignore", "warn", None):
            raise b.error(
                f"np.errstate({name}={setting!r}) cannot be compiled; test with np.isfinite"
            )
    return constant(True)
