"""Fit the planned model, and find out how far to trust it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from sklearn.base import clone

from aggfit import (
    ChoquetEnsemble,
    ChoquetModel,
    ChoquetRanker,
    ChoquetRegressor,
    StableMean,
    StableMeanRegressor,
    compare_with_weighted_sum,
)
from aggfit.core.arrays import Bools, Floats
from aggfit.evaluation.folds import MIN_ROWS, N_FOLDS, TableFolds
from aggfit.evaluation.heldout import Errors
from aggfit.evaluation.ranking import Ranking
from analysis.own_data.plan import Plan

LEVEL = 0.9


@dataclass(frozen=True)
class Formula:
    """Predicts `intercept + scale × model(X)`: in the target's units, or a bare score for a ranker."""

    model: ChoquetModel | StableMean
    intercept: float = 0.0
    scale: float = 1.0

    def score(self, table: pd.DataFrame) -> pd.Series:
        """The model's own value, higher for better rows. NaN for a row that it can't score."""
        X = table[list(self.model.criteria)]
        X = X.dropna() if isinstance(self.model, ChoquetModel) else X
        return pd.Series(self.model(X), X.index).reindex(table.index)

    def predict(self, table: pd.DataFrame) -> pd.Series:
        return self.intercept + self.scale * self.score(table)


@dataclass(frozen=True)
class HeldOut:
    """Each row, as predicted by a model that was fitted without it."""

    predictions: pd.Series
    misordered: float | None
    """The share of pairs out of order, where a tie is half. None if no fold holds a pair."""
    error: float | None
    """The mean absolute error. None for a ranker."""
    baseline: float | None
    """The same for always predicting the median."""


def fit(plan: Plan, backend: str, rows: pd.Index | None = None) -> Formula:
    rows = plan.rows if rows is None else rows
    X, y, sign = plan.X.loc[rows], plan.y[rows], plan.target.sign
    if plan.family == "mean":
        scaled, intercept, scale = _on_criteria_scale(plan, X, y)
        return Formula(_mean(plan, backend).fit(X, scaled).model_, sign * intercept, sign * scale)
    estimator = _choquet(plan, backend)
    if isinstance(estimator, ChoquetRanker):
        return Formula(estimator.fit(X, y, None if plan.groups is None else plan.groups[rows]).model_)
    estimator.fit(X, y)
    return Formula(estimator.model_, sign * estimator.intercept_, sign * estimator.scale_)


def held_out(plan: Plan, backend: str) -> HeldOut | None:
    """Cross-validate by row. None if some fold would leave nothing to learn from."""
    ranking = Ranking.of(plan.y, len(plan.rows), plan.groups)
    folds = TableFolds.deal(ranking, N_FOLDS, np.random.default_rng(0))
    if not all(ranking.take(~rows).n_pairs() for rows in folds.held_out):
        return None

    def score_prediction_and_guess(k: int, rows: Bools) -> Floats:
        train = plan.rows[~rows]
        formula = fit(plan, backend, train)
        scores = formula.score(plan.table.loc[plan.rows[rows]])
        median = np.full(len(scores), plan.target.values[train].median())
        return np.column_stack([scores, formula.intercept + formula.scale * scores, median])

    scores, predicted, guessed = folds.predict(score_prediction_and_guess).T
    predictions = pd.Series(predicted, plan.rows)
    in_order = Errors.in_order(folds, scores)
    share = in_order.mean if in_order.counts.any() else None
    if plan.family == "ranker":
        return HeldOut(predictions, share, None, None)
    error = (plan.target.values - predictions).abs().mean()
    baseline = (plan.target.values - pd.Series(guessed, plan.rows)).abs().mean()
    return HeldOut(predictions, share, float(error), float(baseline))


def interaction_verdict(plan: Plan, backend: str) -> tuple[bool | None, str]:
    """Whether interactions help, None if that can't be tested, and the same in words."""
    if plan.options.max_order == 1:
        return None, "Not tested: you asked for a weighted sum."
    X = plan.X.dropna()
    if len(X) < MIN_ROWS:
        return None, f"Not tested: it takes {MIN_ROWS} rows with no empty cell, and there are {len(X)}."
    try:
        comparison = compare_with_weighted_sum(_choquet(plan, backend), X, plan.y[X.index], plan.groups)
    except ValueError as error:  # the folds of a small table may hold no pair that differs
        return None, f"Not tested: {error}"
    scope = f" This test uses the {len(X):,} rows with no empty cell." if len(X) < len(plan.rows) else ""
    return comparison.interactions_help, comparison.verdict + scope


def importances(plan: Plan, formula: Formula, backend: str) -> pd.DataFrame:
    """Each criterion's `importance`, and the `low` and `high` ends of its bootstrap interval."""
    model = formula.model
    if isinstance(model, StableMean):
        count = int(np.clip(500_000 // plan.X.size, 20, 100))
        y = _on_criteria_scale(plan, plan.X, plan.y)[0]
        ends = _mean(plan, backend).weight_intervals(plan.X, y, level=LEVEL, n_models=count, random_state=0)
    else:
        committee = ChoquetEnsemble(_choquet(plan, backend), n_models=40)
        ends = committee.fit(plan.X, plan.y, plan.groups).shapley_intervals(LEVEL)
    values = model.weights if isinstance(model, StableMean) else model.shapley()
    table = pd.DataFrame({"importance": values, "low": ends["low"], "high": ends["high"]})
    return table.rename_axis("criterion").sort_values("importance", ascending=False, kind="stable")


def _mean(plan: Plan, backend: str) -> StableMeanRegressor:
    return StableMeanRegressor(plan.options.generator, backend, plan.scaler)


def _choquet(plan: Plan, backend: str) -> ChoquetRanker | ChoquetRegressor:
    ranks = plan.family == "ranker" or (plan.family == "mean" and plan.target.is_ordinal)
    return (ChoquetRanker if ranks else ChoquetRegressor)(
        method=plan.options.method,
        monotone=plan.options.monotone,
        max_order=plan.options.max_order,
        backend=backend,
        scaler=plan.scaler,
    )


def _on_criteria_scale(plan: Plan, X: pd.DataFrame, y: pd.Series) -> tuple[pd.Series, float, float]:
    """A mean needs y on the criteria's scale. Return it there, and the intercept and scale that lead back."""
    seen = (X if plan.scaler is None else clone(plan.scaler).fit_transform(X)).astype(float)
    low, high = (plan.scaling.shared or (0, 1)) if plan.scaler is None else (0, 1)
    if stated := plan.options.bounds.get(plan.options.target):
        worst, best = sorted(plan.target.sign * end for end in stated)
        scale = (best - worst) / (high - low)
        intercept = worst - scale * low
    else:
        intercept, scale = _change_of_unit(seen, y, plan) or _straight_line(seen, y, high - low)
    scaled = (y - intercept) / scale
    if plan.options.generator != "arithmetic":  # a logarithm or a power takes nothing below zero
        scaled = scaled.clip(lower=max(seen.min().min(), 1e-3 * high))
    return scaled, float(intercept), float(scale)


def _change_of_unit(seen: pd.DataFrame, y: pd.Series, plan: Plan) -> tuple[float, float] | None:
    """No intercept and a round factor, if y is then plausibly a mean of each row."""
    if plan.scaling.shared is None or plan.target.sign < 0 or plan.target.is_ordinal:
        return None
    for factor in (1, 100, 10, 0.01, 0.1, plan.scaling.shared[1] or 1):
        between = (y / factor).between(seen.min(axis=1), seen.max(axis=1)).mean() >= 0.9
        centred = seen.mean().min() - seen.std().max() / 2 <= y.mean() / factor <= seen.mean().max()
        if between and centred:
            return 0.0, factor
    return None


def _straight_line(seen: pd.DataFrame, y: pd.Series, span: float) -> tuple[float, float]:
    """The intercept and the total slope of least squares with no negative slope.

    A stable mean is a weighted sum in which each gap holds the row's own mean, so fill and fit in turn.
    """
    matrix, gaps = seen.to_numpy(), seen.isna().to_numpy()
    means = np.nanmean(matrix, axis=1)
    for _ in range(20):
        filled = np.where(gaps, means[:, None], matrix)
        slopes = nnls(filled - filled.mean(axis=0), y - y.mean())[0]
        if slopes.sum() * span < 1e-6 * y.std():
            return y.mean() - y.std() / span * means.mean(), y.std() / span
        weights = ~gaps * (slopes + 1e-9 * slopes.sum())
        means = (weights * filled).sum(axis=1) / weights.sum(axis=1)
    return y.mean() - filled.mean(axis=0) @ slopes, slopes.sum()
