"""What `jacobian` and `hessian` return for `sparse=True`: it keeps a pattern, and fills it."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ...frontend.transforms import Sweep, Wrapped
from ..wrappers import Compiled, P
from .patterns import pattern_of
from .plans import Product, products_for

_Labels = NDArray[np.integer]

_MOST_SHAPES = 8
_MOST_HASHES = 4
"""For each row. One that takes more forms than these is traced again, but not coloured again."""

_MOST_STALE, _ALWAYS_KEPT = 8, 1 << 16
"""A union starts afresh once it has so many times this call's entries, and more than so many."""


class _Known(NamedTuple):
    """What calls with one shape have shown. It is never changed, so threads can share it."""

    pattern: Any
    products: list[Product]
    hashes: tuple[_Labels, ...]
    """Each has, for every row, the hash of a set of columns that the pattern includes there."""

    def new_rows(self, hashes: _Labels) -> NDArray[np.bool_]:
        is_new = hashes != self.hashes[0]
        for earlier in self.hashes[1:]:
            if is_new.any():
                is_new &= hashes != earlier
        return is_new

    def remembering(self, hashes: _Labels) -> "_Known":
        """Only a row with a new hash forgets its oldest."""
        is_new, older = self.new_rows(hashes), [*self.hashes, self.hashes[-1]][:_MOST_HASHES]
        pairs = zip([hashes, *self.hashes], older, strict=False)
        return self._replace(hashes=tuple(np.where(is_new, *pair) for pair in pairs))


class Trace(NamedTuple):
    """What `ad.trace` gives, for the labels `2 * j + 1` of the columns."""

    carriers: NDArray[np.floating]
    """The labels of the rows, in the bits of floats."""
    joins: NDArray[np.int64]
    width: int
    needs_reverse: bool
    """Whether the function has a rule with only a `vjp`, which need not be linear."""

    @property
    def labels(self) -> _Labels:
        return self.carriers.view(f"i{self.carriers.itemsize}")


class Sweeps(Protocol):
    """The runs that one call makes of the function. Its effects happen once in all."""

    def trace(self, sweep: Sweep) -> Trace: ...

    def entries(self, product: Product, is_last: bool) -> NDArray[np.floating]: ...


class SparseFunction(Compiled[P, Any]):
    """It keeps a pattern for each shape of matrix."""

    def __init__(self, wrapped: Wrapped) -> None:
        super().__init__(wrapped)
        self._known: dict[tuple[int, int], _Known] = {}

    def matrix(self, sweeps: Sweeps) -> Any:
        hashed = sweeps.trace(Sweep.HASHES)
        known = self._known.get(shape := (len(hashed.labels), hashed.width))
        if known is None or known.new_rows(hashed.labels).any():
            trace = sweeps.trace(Sweep.JOINS)
            pattern = pattern_of(trace.labels.astype(np.int64), trace.joins, trace.width)
            known = self._extended(self._known.get(shape), pattern, hashed)
            others = [each for each in self._known.items() if each[0] != shape]
            self._known = dict([*others, (shape, known)][-_MOST_SHAPES:])
        data = None
        for product in known.products:
            values = sweeps.entries(product, is_last=product is known.products[-1])
            if product.entries is None:
                data = values
            else:
                data = np.empty(known.pattern.nnz, values.dtype) if data is None else data
                data[product.entries] = values
        return csr_array((data, known.pattern.indices.copy(), known.pattern.indptr.copy()), shape)

    def _extended(self, known: _Known | None, pattern: Any, hashed: Trace) -> _Known:
        transform, hashes = self.__tanoak__.transform, hashed.labels
        if is_hessian := transform.kind == "hessian":
            pattern = pattern + pattern.T
        mode = "reverse" if hashed.needs_reverse and transform.mode == "auto" else transform.mode
        if known is not None:
            union = known.pattern + pattern
            if union.nnz == known.pattern.nnz:
                return known.remembering(hashes)
            if union.nnz <= max(_MOST_STALE * pattern.nnz, _ALWAYS_KEPT):
                products = products_for(union, mode, is_hessian)
                return _Known(union, products, known.hashes).remembering(hashes)
        return _Known(pattern, products_for(pattern, mode, is_hessian), (hashes,))
