"""The methods that are written in terms of others. Each is used only for the arguments it takes."""

import numpy as np

from ...python.routines.compile_time import refuse


def diff(self, periods=1):
    return self - self.shift(periods)


def pct_change(self, periods=1):
    return self / self.shift(periods) - 1


def tolist(self):
    return list(self)


def series_items(self):
    return zip(self.index, self)  # noqa: B905


def to_dict(self):
    return dict(series_items(self))


def frame_items(self):
    for at, label in enumerate(self.columns):
        yield label, self.iloc[:, at]


def iterrows(self):
    for at, label in enumerate(self.index):
        yield label, self.iloc[at]


def _complete_pairs(self, other):
    is_complete = (self + other).notna()
    x, y = self + 0.0 * is_complete, other + 0.0 * is_complete
    return np.asarray(x[is_complete]), np.asarray(y[is_complete])


def series_cov(self, other, *, ddof=1):
    x, y = _complete_pairs(self, other)
    return (
        np.sum((x - x.mean()) * (y - y.mean())) / (len(x) - ddof) if len(x) else np.float64(np.nan)
    )


def series_corr(self, other):
    x, y = _complete_pairs(self, other)
    return np.corrcoef(x, y)[0, 1] if len(x) else np.float64(np.nan)


def frame_cov(self):
    """Each pair of columns has its own complete rows, and so its own means."""
    centred, present = (self - self.mean()).fillna(0.0), self.notna() * 1.0
    sums, counts = centred.T @ present, present.T @ present
    return (centred.T @ centred - sums * sums.T / counts) / (counts - 1)


def mapped(series_class, self, function):
    return _by_label(series_class, [function(cell) for cell in self], self.index, self.name)


def _by_label(series_class, results, labels, name=None):
    if len(results) and isinstance(results[0], series_class):
        refuse("a function that 'apply' calls must give a number")
    return series_class(results, index=labels, name=name)


def by_rows(series_class, self, function):
    results = [function(self.iloc[at]) for at in range(len(self))]
    return _by_label(series_class, results, self.index)


def by_columns(series_class, self, function):
    results = [function(self.iloc[:, at]) for at in range(self.shape[1])]
    return _by_label(series_class, results, self.columns)


def as_arrays(items):
    return [np.asarray(item) for item in items]
