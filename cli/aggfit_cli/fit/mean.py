"""Fit a stable mean, whose target must first be put on the criteria's scale."""

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from sklearn.base import clone

from aggfit import CriteriaScaler, StableMean, StableMeanRegressor
from aggfit.core import Line, weight_vector
from aggfit.means import as_generator
from aggfit_cli.plan import Plan
from aggfit_cli.plan.criteria import stated_ends
from aggfit_cli.plan.weights import row_weights

_ROUND_FACTORS = (1, 100, 10, 0.01, 0.1)
_ROUNDS = 20


def fit_mean(
    plan: Plan, lessons: pd.DataFrame, scaler: CriteriaScaler | None, backend: str
) -> tuple[StableMean, bool]:
    """Also returns whether the fit converged."""
    X = plan.X(lessons)
    y = plan.y(lessons)
    weight = weight_vector(row_weights(lessons), len(y))
    generator = plan.settings.generator
    seen = (X if scaler is None else clone(scaler).fit_transform(X)).astype(float)
    low, high = (plan.criteria[0].shared or (0, 1)) if scaler is None else (0, 1)
    if stated := stated_ends(plan.target.name, plan.settings):
        worst, best = sorted(plan.target.sign * end for end in stated)
        scale = (best - worst) / (high - low)
        intercept = worst - scale * low
    else:
        intercept, scale = _change_of_unit(seen, y, plan) or _straight_line(seen, y, weight, high - low)
    scaled = (y - intercept) / scale
    if generator != "arithmetic":  # a logarithm or a power takes nothing below zero
        _require_no_zero(seen.set_axis(lessons["row"]), generator)
        scaled = scaled.clip(lower=max(seen.min().min(), 1e-3 * high))
    solvers = "open" if backend == "piqp" else backend  # which solves no LP
    regressor = StableMeanRegressor(generator, solvers, scaler).fit(X, scaled, sample_weight=weight)
    sign = plan.target.sign
    regressor.model_.output = Line(sign * intercept, sign * scale)
    return regressor.model_, regressor.report_.converged


def _change_of_unit(seen: pd.DataFrame, y: pd.Series, plan: Plan) -> tuple[float, float] | None:
    """No intercept and a round factor, if y is then plausibly a mean of each row."""
    shared = plan.criteria[0].shared
    if not shared or not all(criterion.shared for criterion in plan.criteria):
        return None
    if plan.target.sign < 0 or plan.target.kind != "score":
        return None
    for factor in (*_ROUND_FACTORS, shared[1] or 1):
        between = (y / factor).between(seen.min(axis=1), seen.max(axis=1)).mean() >= 0.9
        centred = seen.mean().min() - seen.std().max() / 2 <= y.mean() / factor <= seen.mean().max()
        if between and centred:
            return 0.0, factor
    return None


def _straight_line(seen: pd.DataFrame, y: pd.Series, weight: np.ndarray, span: float) -> tuple[float, float]:
    """The intercept and the total slope of least squares with no negative slope.

    A stable mean is a weighted sum in which each gap holds the row's own mean, so fill and fit in turn.
    """
    matrix = seen.to_numpy()
    gaps = np.isnan(matrix)
    means = np.nanmean(matrix, axis=1)
    root = np.sqrt(weight)
    middle = float(np.average(y, weights=weight))
    for _ in range(_ROUNDS):
        filled = np.where(gaps, means[:, None], matrix)
        centre = np.average(filled, axis=0, weights=weight)
        slopes = nnls(root[:, None] * (filled - centre), root * (y - middle))[0]
        if slopes.sum() * span <= 1e-6 * y.std():
            scale = (y.std() or 1.0) / span
            return middle - scale * means.mean(), scale
        weights = ~gaps * (slopes + 1e-9 * slopes.sum())
        means = (weights * filled).sum(axis=1) / weights.sum(axis=1)
    return middle - centre @ slopes, slopes.sum()


def _require_no_zero(seen: pd.DataFrame, generator: str | float) -> None:
    transformed = as_generator(generator).transform(seen.to_numpy(), list(seen), seen.index)
    for row, column in np.argwhere(np.isinf(transformed))[:1]:
        raise ValueError(
            f"Row {seen.index[row]}, column {seen.columns[column]!r} counts as 0, which makes a mean with "
            f"generator {generator!r} zero whatever else the row holds. Give bounds or levels that reach "
            "past the worst values, or choose another generator."
        )
