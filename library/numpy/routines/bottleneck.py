"""The reductions of `bottleneck`, which programs use in place of NumPy's if it is installed."""

import numpy as np

from ....frontend.registry import replaces


def _plain(result):
    """Its scalars are Python's own."""
    return result if isinstance(result, np.ndarray) else result.item()


@replaces("bottleneck.nansum")
def _nansum(a, axis=None):
    return _plain(np.nansum(np.asarray(a), axis))


@replaces("bottleneck.nanmean")
def _nanmean(a, axis=None):
    return _plain(np.nanmean(np.asarray(a), axis))


@replaces("bottleneck.nanmin")
def _nanmin(a, axis=None):
    return _plain(np.nanmin(np.asarray(a), axis))


@replaces("bottleneck.nanmax")
def _nanmax(a, axis=None):
    return _plain(np.nanmax(np.asarray(a), axis))


@replaces("bottleneck.nanvar")
def _nanvar(a, axis=None, ddof=0):
    return _plain(np.nanvar(np.asarray(a), axis, ddof=ddof))


@replaces("bottleneck.nanstd")
def _nanstd(a, axis=None, ddof=0):
    return _plain(np.nanstd(np.asarray(a), axis, ddof=ddof))
