"""Which kind of plan each of pandas' methods has, and what NumPy does with a pandas object."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .plans import Slot
from .routines import methods, stand_ins

_OPERATORS = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow"
_ALIASES = {"subtract": "sub", "multiply": "mul", "div": "truediv", "divide": "truediv"}

ARITHMETIC = [getattr(operator, name) for name in (*_OPERATORS, "neg", "pos", "abs")] + [abs, pow]
IN_PLACE = {getattr(operator, f"i{name}"): getattr(operator, name) for name in _OPERATORS}
COMPARISONS = [getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")]

ARITHMETIC_METHODS: dict[str, Callable[..., Any]] = {
    name: getattr(operator, _ALIASES.get(name, name)) for name in (*_OPERATORS, *_ALIASES, "abs")
}
"""With an `r` before its name, each takes its operands the other way round."""

MOVES: dict[str, tuple[Slot, ...]] = {
    **dict.fromkeys(
        [
            *("copy", "head", "tail", "take", "get", "xs", "filter", "squeeze", "item", "to_numpy"),
            *("astype", "to_frame", "transpose", "rename", "rename_axis", "set_axis", "set_index"),
            *("reset_index", "sort_index", "drop", "dropna", "ffill", "bfill", "replace", "repeat"),
            *("stack", "unstack", "pivot", "melt", "swaplevel", "droplevel", "reindex_like"),
            *("add_prefix", "add_suffix", "select_dtypes", "truncate", "first", "last"),
        ],
        (),
    ),
    **dict.fromkeys(["shift", "reindex", "asfreq"], ("fill_value",)),
    **dict.fromkeys(["where", "mask"], (2, "other")),
    **dict.fromkeys(["join", "merge", "combine_first", "update"], (1, "other", "right")),
    "fillna": (1, "value"),
    "insert": (3, "value"),
}
"""The methods that only move cells, each with the other operands whose cells it may take."""

ORDERED_MOVES = "sort_values", "nlargest", "nsmallest", "cummax", "cummin"
MUTATORS = "insert", "update"
STEPWISE = (
    *("isna", "isnull", "notna", "notnull", "lt", "le", "gt", "ge", "eq", "ne", "between", "isin"),
    *("any", "all", "count", "nunique", "argmax", "argmin", "argsort", "rank", "round", "size"),
)
LABELS = "idxmax", "idxmin", "first_valid_index", "last_valid_index"
REDUCTIONS = {
    "sum": np.sum, "mean": np.mean, "prod": np.prod, "product": np.prod, "min": np.min,
    "max": np.max, "median": np.median, "var": stand_ins.variance, "std": stand_ins.deviation,
    "sem": stand_ins.standard_error, "quantile": stand_ins.quantile,
}  # fmt: skip
SCANS = {"cumsum": np.cumsum, "cumprod": np.cumprod}
VIEWS = "groupby", "rolling", "expanding", "resample"
INDEXERS = "loc", "iloc", "at", "iat"
ABOUT_LABELS = "index", "columns", "axes", "shape", "size", "empty", "name", "dtype", "dtypes"

WRITTEN_OUT = {
    **{(rank, "diff"): methods.diff for rank in (1, 2)},
    **{(rank, "pct_change"): methods.pct_change for rank in (1, 2)},
    **{(1, name): methods.tolist for name in ("tolist", "to_list")},
    (1, "items"): methods.series_items,
    (1, "to_dict"): methods.to_dict,
    (1, "cov"): methods.series_cov,
    (1, "corr"): methods.series_corr,
    (2, "items"): methods.frame_items,
    (2, "iterrows"): methods.iterrows,
    (2, "cov"): methods.frame_cov,
}
"""By the rank of the receiver and the name."""

CALL_METHODS = {
    **{name: name for name in ("sum", "mean", "prod", "min", "max", "var", "std", *SCANS)},
    **{name: name for name in ("any", "all", "argmax", "argmin", "round", "clip")},
    **{name: name for name in ("transpose", "squeeze")},
    "amin": "min",
    "amax": "max",
    "around": "round",
}
"""NumPy's functions that leave the work to a method, and so skip NaNs and keep labels."""

TAKE_ARRAYS = frozenset([
    "array", "ascontiguousarray", "atleast_1d", "atleast_2d", "copy", "ravel", "concatenate",
    "stack", "vstack", "hstack", "column_stack", "append", "tile", "roll", "pad", "diag", "where",
    "select", "dot", "vdot", "inner", "outer", "kron", "cross", "einsum", "tensordot", "trace",
    "average", "median", "quantile", "percentile", "cov", "corrcoef", "diff", "ediff1d", "gradient",
    "trapezoid", "interp", "convolve", "correlate", "sort", "polyfit", "vander", "bincount",
    "nansum", "nanprod", "nanmean", "nanvar", "nanstd", "nanmin", "nanmax", "nanmedian",
    "nanquantile", "nanpercentile", "nancumsum", "nan_to_num", "zeros_like", "ones_like",
    "empty_like", "full_like", "allclose", "array_equal", "count_nonzero", "flatnonzero",
    "polyval", "meshgrid", "shape", "ndim", "size", "logsumexp", "softmax", "log_softmax",
])  # fmt: skip
"""The functions of NumPy and SciPy that see only the array of a pandas object."""

TAKE_ARRAYS_WITHIN = (
    *("numpy.linalg", "numpy.fft", "scipy.linalg", "scipy.fft", "scipy.interpolate"),
    *("scipy.integrate._quadrature", "scipy.signal", "scipy.spatial"),
    *("scipy.stats._distn_", "scipy.stats._continuous_distns", "scipy.stats._discrete_distns"),
    "scipy.stats._multivariate",
)
