"""Do interactions help here? A Choquet integral against a weighted sum, on held-out rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit
from sklearn.base import clone

from aggfit.choquet.estimators.ranker import ChoquetRanker
from aggfit.choquet.estimators.regressor import ChoquetRegressor
from aggfit.core import display
from aggfit.core.inputs import criteria_table, target_vector
from aggfit.core.parameters import require_count, require_fraction, seed_from
from aggfit.evaluation.folds import MIN_ROWS, has_many_groups, table_folds
from aggfit.evaluation.heldout import misordered, standard_error
from aggfit.evaluation.ranking import Ranking, group_codes
from aggfit.scaling.scaler import fit_criteria

NEGLIGIBLE = 1e-3
"""A gain counts only above this share of the pairs, or of y's standard deviation."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The held-out errors of both models. `low` and `high` bound the gain from interactions."""

    metric: str
    error: float
    weighted_sum_error: float
    low: float
    high: float
    confidence: float
    interactions_help: bool

    @property
    def gain(self) -> float:
        return self.weighted_sum_error - self.error

    @property
    def verdict(self) -> str:
        style = "z.1%" if self.metric.startswith("share") else "z.3g"
        evidence = (
            f"On held-out rows the {self.metric} is {self.error:{style}} with interactions and "
            f"{self.weighted_sum_error:{style}} for a weighted sum: a gain of {self.gain:{style}} "
            f"({100 * self.confidence:g}% interval {self.low:{style}} to {self.high:{style}})."
        )
        if self.interactions_help:
            return f"Interactions help here. {evidence}"
        if self.high < 0:
            reason = "The weighted sum does better"
        elif self.gain > 0 and self.high > 0.25 * self.weighted_sum_error:
            reason = "These rows show no clear gain, though more rows might"
        else:
            reason = "These rows show no clear gain"
        return f"Interactions do not help here. {evidence} {reason}, so use the weighted sum (max_order=1)."

    def __str__(self) -> str:
        return self.verdict

    def _repr_html_(self) -> str:
        return f"<p>{display.text(self.verdict)}</p>"


def compare_with_weighted_sum(
    estimator: ChoquetRanker | ChoquetRegressor,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    n_folds: int = 3,
    confidence: float = 0.95,
) -> Comparison:
    """Cross-validate `estimator` beside a copy with `max_order=1` and its own cross-validated C.

    Pairs that share a row are not independent, so the interval counts rows, or whole groups if there
    are many. It is widened, as Nadeau and Bengio propose, because the folds share training rows.
    """
    _check_arguments(estimator, n_folds, confidence)
    table = criteria_table(X)
    fit_criteria(clone(estimator), table)  # a bad cell is named now, not some folds later
    is_ranker = isinstance(estimator, ChoquetRanker)
    if is_ranker:
        ranking = Ranking.of(y, len(table), groups)
        target: Any = ranking.level
    else:
        target = target_vector(y, len(table))
        ranking = Ranking(np.unique(target, return_inverse=True)[1], group_codes(groups, len(table)))
    if len(table) < max(MIN_ROWS, 2 * n_folds):
        needed = max(MIN_ROWS, 2 * n_folds)
        raise ValueError(f"X has {len(table)} rows, too few to hold some out. Give at least {needed}.")

    rng = np.random.default_rng(seed_from(estimator.random_state))
    fold = table_folds(ranking.level, ranking.group, n_folds, rng)
    # Without a max_order, a ranker may itself settle for a weighted sum, and there would be no contest.
    richer = clone(estimator).set_params(max_order=estimator.max_order or table.shape[1])
    rivals = richer, clone(estimator).set_params(max_order=1, C="cv")
    losses, counts, any_interaction = np.zeros((2, len(table))), np.ones(len(table)), False
    for k in range(n_folds):
        train, test = fold != k, fold == k
        extra = {"groups": ranking.group[train]} if is_ranker else {}
        for loss, rival in zip(losses, rivals, strict=True):
            fitted = clone(rival).fit(table[train], target[train], **extra)
            any_interaction |= bool((fitted.model_.members.sum(axis=1) > 1).any())
            scores = fitted.predict(table[test])
            if is_ranker:
                loss[test], counts[test] = misordered(ranking.take(test), scores)
            else:
                loss[test] = np.abs(scores - target[test])

    units = ranking.group if has_many_groups(ranking.group, n_folds) else None
    spread, freedom = standard_error(losses[1] - losses[0], counts, units, paired=is_ranker)
    if not freedom:
        raise ValueError("y and groups leave too few pairs among the held-out rows. Give more rows.")
    margin = float(stdtrit(freedom, (1 + confidence) / 2) * spread * np.sqrt(1 + n_folds / (n_folds - 1)))
    error, baseline = (losses.sum(axis=1) / counts.sum()).tolist()
    low, high = baseline - error - margin, baseline - error + margin
    return Comparison(
        metric="share of pairs out of order" if is_ranker else "mean absolute error",
        error=error,
        weighted_sum_error=baseline,
        low=low,
        high=high,
        confidence=confidence,
        interactions_help=bool(
            any_interaction and low > 0 and baseline - error > NEGLIGIBLE * (1 if is_ranker else target.std())
        ),
    )


def _check_arguments(estimator: Any, n_folds: Any, confidence: Any) -> None:
    if not isinstance(estimator, ChoquetRanker | ChoquetRegressor):
        raise ValueError(f"estimator must be a ChoquetRanker or a ChoquetRegressor, not {estimator!r}.")
    estimator._settings()
    if estimator.max_order == 1:
        raise ValueError("estimator has max_order=1, so it is a weighted sum itself. Raise max_order.")
    require_count("n_folds", n_folds, 2)
    require_fraction("confidence", confidence, 0.95)
