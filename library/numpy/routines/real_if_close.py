"""`np.real_if_close`, whose result is real or complex as its values decide."""

import numpy as np

from ....frontend.registry import Trait, declare_trait

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


def real_if_close(a, tol):
    a = np.asarray(a)
    if a.dtype.kind != "c":
        return a
    limit = np.finfo(a.dtype).eps * tol if tol > 1 else tol
    return a.real if np.all(abs(a.imag) < limit) else a
