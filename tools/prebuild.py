"""Compiles the runtime and the converter for this machine, and keeps them in the package.

Installation runs it. After an edit to either, or a move to another CPU or Python, run
`python -m tanoak.tools.prebuild`.
"""

import os
import pkgutil
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from types import ModuleType

from ..backend import prebuilt, runtime
from ..backend.assembler import ROUTINES_BY_HOME, Unit
from ..backend.runtime import batches, products, vector_math
from ..backend.runtime.matmul import Product
from ..backend.target import Target, host_target
from ..backend.units import compile_unit, units_called_by
from ..boundary.converter import linking

_PRODUCT = ["i1", *3 * ["i64"], *3 * ["ptr", "i64", "i64"]]


def main() -> None:
    if not prebuilt.entries(target := host_target()):
        _build_machine_code(target)


def _import_all(package: ModuleType) -> None:
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)


def _build_machine_code(target: Target) -> None:
    units = units_called_by(_whole_runtime(target))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        converter = pool.submit(linking.compile_converter)
        code = dict(zip(units, pool.map(compile_unit, units), strict=True))
    made = {("units", u.name): [code[each] for each in (*units_called_by(u), u)] for u in units}
    prebuilt.write(target, {**made, linking.KEY: converter.result()})


def _whole_runtime(target: Target) -> Unit:
    """A unit that needs every other. Those for one type of float exist only once they are used."""
    _import_all(runtime)
    unit = Unit("everything", target)
    for type in ("float", "double"):
        with unit.function(type, "void", [type, "ptr", *_PRODUCT]) as code:
            number, state, *words = code.parameters
            products.multiply(state, Product.of_words(type, words))
            batches.defer(state, state, Product.of_words(type, words), 0)
            for name, function in vector_math.FUNCTIONS.items():
                vector_math.approximate(name, *[number] * function.arity)
    unit.needs |= dict.fromkeys(filter(None, ROUTINES_BY_HOME))
    return unit


if __name__ == "__main__":
    main()
