"""Do interactions help here? A Choquet integral against a weighted sum, on held-out rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit
from sklearn.base import clone

from aggfit.choquet.estimators.ranker import ChoquetRanker
from aggfit.choquet.estimators.regressor import ChoquetRegressor
from aggfit.core import display
from aggfit.core.arrays import Bools, Floats, TableLike, VectorLike
from aggfit.core.inputs import criteria_table, target_vector
from aggfit.core.parameters import require_count, require_fraction
from aggfit.evaluation.folds import MIN_ROWS, TableFolds
from aggfit.evaluation.heldout import Errors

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
    X: TableLike,
    y: VectorLike,
    groups: VectorLike | None = None,
    *,
    n_folds: int = 3,
    confidence: float = 0.95,
) -> Comparison:
    """Cross-validate `estimator` beside a copy with `max_order=1` and its own cross-validated C.

    Pairs that share a row are not independent, so the interval counts rows, or whole groups if there are
    three or more per fold. With k folds its variance is multiplied by 1 + k/(k − 1), as Nadeau and Bengio
    propose, because the folds share training rows.

    Parameters
    ----------
    estimator : ChoquetRanker or ChoquetRegressor
        It is left as it was.
    X, y, groups
        As for the estimator's `fit`, with 12 rows or more.
    n_folds : int
    confidence : float
        The level of the interval.

    Returns
    -------
    Comparison
        Its `metric` is the share of pairs out of order (a tie is half) or the mean absolute error. `gain` is
        `weighted_sum_error` less `error`, and lies between `low` and `high`. `interactions_help` if `low` is
        above 0 and the gain exceeds 0.001 of the pairs, or of y's standard deviation. `verdict` says
        so in words.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((40, 2))
    >>> compare_with_weighted_sum(ChoquetRegressor(backend="open"), X, X.min(axis=1)).interactions_help
    True
    """
    _check_arguments(estimator, n_folds, confidence)
    table = criteria_table(X)
    settings = estimator._settings()
    # Reading the whole table names a bad cell now, and not some folds later.
    ranking = clone(estimator)._read(table, y, groups, settings).ranking
    if len(table) < (needed := max(MIN_ROWS, 2 * n_folds)):
        raise ValueError(f"X has {len(table)} rows, too few to hold some out. Give at least {needed}.")
    is_ranker = isinstance(estimator, ChoquetRanker)
    target = ranking.level.astype(float) if is_ranker else target_vector(y, len(table))
    folds = TableFolds.deal(ranking, n_folds, np.random.default_rng(settings.seed))
    orders = []

    def held_out_errors(**changes: object) -> Errors:
        def predictions(k: int, rows: Bools) -> Floats:
            grouping = {"groups": ranking.group[~rows]} if is_ranker else {}
            fitted = clone(estimator).set_params(**changes).fit(table[~rows], target[~rows], **grouping)
            orders.append(fitted.model_.members.sum(axis=1).max())
            return fitted.predict(table[rows])

        predicted = folds.predict(predictions)
        return Errors.in_order(folds, predicted) if is_ranker else Errors.in_value(folds, predicted, target)

    # Without a max_order, a ranker may itself settle for a weighted sum, and there would be no contest.
    errors = held_out_errors(max_order=estimator.max_order or table.shape[1])
    baseline = held_out_errors(max_order=1, C="cv")
    gain = errors.gain_over(baseline)
    if not gain.degrees_of_freedom:
        raise ValueError("y and groups leave too few pairs among the held-out rows. Give more rows.")

    widening = np.sqrt(1 + n_folds / (n_folds - 1))
    margin = float(stdtrit(gain.degrees_of_freedom, (1 + confidence) / 2) * gain.standard_error * widening)
    least_gain = NEGLIGIBLE * (1 if is_ranker else target.std())
    return Comparison(
        metric="share of pairs out of order" if is_ranker else "mean absolute error",
        error=errors.mean,
        weighted_sum_error=baseline.mean,
        low=gain.size - margin,
        high=gain.size + margin,
        confidence=confidence,
        interactions_help=bool(max(orders) > 1 and gain.size > max(margin, least_gain)),
    )


def _check_arguments(estimator: object, n_folds: int, confidence: float) -> None:
    if not isinstance(estimator, ChoquetRanker | ChoquetRegressor):
        raise ValueError(f"estimator must be a ChoquetRanker or a ChoquetRegressor, not {estimator!r}.")
    if estimator.max_order == 1:
        raise ValueError("estimator has max_order=1, so it is a weighted sum itself. Raise max_order.")
    require_count("n_folds", n_folds, 2)
    require_fraction("confidence", confidence, 0.95)
