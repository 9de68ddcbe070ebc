"""The handler by which `routines/linalg` calls LAPACK and BLAS."""

from ...frontend.externals import External
from ...frontend.inference.builder import Builder
from ...frontend.registry import builtin
from ...frontend.tree import Value
from ...frontend.types import NONE, Array, Tuple
from ..externals import call_external
from .routines.linalg import lapack

_PREFIXES = {"f": "s", "d": "d", "F": "c", "D": "z"}
_BLAS = ("trsm", "trsv")


@builtin(lapack.call)
def _(b: Builder, name: Value, *arguments: Value) -> None:
    given = [each for each in arguments if each.type != NONE]
    writes = tuple(at for at, each in enumerate(given) if isinstance(each.type, Array))
    given = [b.part(each, 0) if isinstance(each.type, Tuple) else each for each in given]
    arrays = (each.type for each in given if isinstance(each.type, Array))
    dtype = next(each.dtype for each in arrays if each.dtype.kind in "fc")
    stem = b.static(name, "a routine's name").split("/")[-(dtype.kind == "c")]
    routine, library = _PREFIXES[dtype.char] + stem, "blas" if stem in _BLAS else "lapack"
    capsule = f"scipy.linalg.cython_{library}.{routine}"
    call_external(b, External(f"{routine}_", capsule, writes=writes, is_fortran=True), *given)
