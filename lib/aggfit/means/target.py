"""A mean lies between its inputs. So a target on another scale needs a line from the mean to it."""

import numpy as np
from scipy.optimize import nnls

from aggfit.core.arrays import Floats
from aggfit.core.outputs import Line
from aggfit.means.generators import Generator

_MAX_ROUNDS = 50
_MAX_ROWS = 5000
"""A line has two numbers, which no more rows than this are needed for."""
_HUBER = 2.0
"""A miss past this many times the median one counts by its size, and not by its square."""
_WORTH_A_LINE = 0.95
"""A fitted line must leave less than this share of the error."""
_CLEAR_GAIN = 7.0
"""In log-likelihood. Two idle parameters gain this much once in a thousand times."""


def change_of_unit(X: Floats, y: Floats, g: Generator) -> Line | None:
    """The power of ten that brings y among the values of X, as for an index out of 100. None if none does."""
    low, high = np.nanmin(X), np.nanmax(X)
    middle = float(np.median(y))
    sizes = np.abs(y).mean(), np.nanmean(np.abs(X))
    nearest = 10.0 ** np.round(np.log10(sizes[0] / sizes[1])) if all(sizes) else 1.0
    for factor in (1.0, nearest):
        if low <= middle / factor <= high and not np.isnan(g(y / factor)).any():
            return Line(0, factor)
    return None


def fitted_line(X: Floats, y: Floats, weight: Floats, g: Generator) -> tuple[Line, float]:
    """The line of the best mean that has one, by robust least squares, and that mean's absolute error.

    Near given weights, a mean is a weighted sum in which each gap holds the row's own score. So take the
    scores and the weights in turn. The line is flat if no criterion rises with y.
    """
    usable = np.flatnonzero(np.isfinite(g(X)).any(axis=1) & ~np.isinf(g(X)).any(axis=1))
    rows = usable[:: 1 + len(usable) // _MAX_ROWS]
    flat = Line(float(np.quantile(y, 0.5, weights=weight, method="inverted_cdf")), 0)
    X, y, weight = X[rows], y[rows], weight[rows]
    if not len(rows):
        return flat, np.inf
    present = ~np.isnan(X)
    slopes = np.ones(X.shape[1])
    counted = weight
    for _ in range(_MAX_ROUNDS):
        shares = present * (slopes + 1e-9 * slopes.sum())
        scores = g.mean(X, shares / shares.sum(axis=1, keepdims=True))[:, None]
        step = 1e-6 * (np.abs(scores) + 1e-12)
        steepness = (g(scores + step) - g(scores)) / step
        values = scores + np.nan_to_num(g(X) - g(scores)) / np.where(steepness == 0, np.inf, steepness)

        centre, middle = np.average(values, axis=0, weights=counted), np.average(y, weights=counted)
        root = np.sqrt(counted)
        before, slopes = slopes, nnls(root[:, None] * (values - centre), root * (y - middle))[0]
        if slopes.sum() * np.ptp(values) <= 1e-6 * y.std() or not np.ptp(y):
            return flat, float(np.average(np.abs(y - flat.intercept), weights=weight))
        misses = np.abs(y - middle - (values - centre) @ slopes)
        usual = _HUBER * np.quantile(misses, 0.5, weights=weight, method="inverted_cdf") + 1e-9 * y.std()
        counted = weight * usual / np.maximum(misses, usual)
        if np.abs(slopes - before).sum() < 1e-9 * slopes.sum():
            break
    return Line(float(middle - centre @ slopes), slopes.sum()), float(np.average(misses, weights=weight))


def is_clearly_better(error: float, other: float, y: Floats, weight: Floats, n_criteria: int) -> bool:
    """Whether a fitted line's mean absolute `error` beats that of a mean with none."""
    rounding = 1e-6 * (y.std() or 1.0)
    ratio = (error + rounding) / (other + rounding)
    freedom = weight.sum() / min(weight.mean(), 1) - n_criteria - 1
    return bool(ratio < _WORTH_A_LINE and -freedom * np.log(ratio) > _CLEAR_GAIN)
