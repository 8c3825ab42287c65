"""Do interactions help here? A Choquet integral against a weighted sum, on held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from aggfit.choquet.capacity.coalitions import sizes_of
from aggfit.choquet.constraints.expert import Interaction
from aggfit.choquet.estimators.classifier import ChoquetClassifier
from aggfit.choquet.estimators.ranker import ChoquetRanker
from aggfit.choquet.estimators.reading import read
from aggfit.choquet.estimators.regressor import ChoquetRegressor
from aggfit.choquet.estimators.training import ClassTable, Training, class_column
from aggfit.core import display
from aggfit.core.arrays import Bools, Floats, TableLike, VectorLike
from aggfit.core.inputs import criteria_table, one_or_many, require_count, require_fraction, target_vector
from aggfit.core.progress import fit_each
from aggfit.evaluation.heldout import MIN_ROWS, HeldOut, TableFolds
from aggfit.evaluation.ranking import Ranking, group_codes
from aggfit.scaling.scaler import new_scaler, quiet_about_range, shaped_columns

Estimator = ChoquetRanker | ChoquetRegressor | ChoquetClassifier

_EQUAL = "equal weights"
_WORTH_KNOWING = 0.25
"""While the interval allows a gain of this share of the error, the rows can't rule interactions out."""
_ROWS_PER_CRITERION = 10
"""Nor can fewer rows than this, in which a learner would hardly find one."""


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
    too_few_rows: bool = False
    """The rows show no gain, but can't rule one out either."""
    curves: bool = False
    """Both models had learned curves."""

    @property
    def gain(self) -> float:
        return self.weighted_sum_error - self.error

    @property
    def verdict(self) -> str:
        style = "z.1%" if self.metric.startswith("share") else "z.3g"
        rival = "weighted sum of curves" if self.curves else "weighted sum"
        evidence = (
            f"On held-out rows the {self.metric} is {self.error:{style}} with interactions and "
            f"{self.weighted_sum_error:{style}} for a {rival}: a gain of {self.gain:{style}} "
            f"({100 * self.confidence:g}% interval {self.low:{style}} to {self.high:{style}})."
        )
        if self.interactions_help:
            return f"Interactions help here. {evidence}"
        if self.too_few_rows:
            return f"These rows are too few to tell whether interactions help. {evidence}"
        reason = f"The {rival} does better" if self.high < 0 else "These rows show no clear gain"
        return f"Interactions do not help here. {evidence} {reason}, so use the {rival} (max_order=1)."

    def __str__(self) -> str:
        return self.verdict

    def _repr_html_(self) -> str:
        return f"<p>{display.text(self.verdict)}</p>"


def compare_with_weighted_sum(
    estimator: Estimator,
    X: TableLike,
    y: VectorLike,
    groups: VectorLike | None = None,
    *,
    n_folds: int = 3,
    confidence: float = 0.95,
) -> Comparison:
    """Cross-validate `estimator` beside a copy with `max_order=1` and its own cross-validated C.

    The copy has the same curves and gaps. Without curves, a mere bend can pass for an interaction. With them,
    interactions must also beat a weighted sum that has none.

    Pairs that share a row are not independent, so the interval counts rows, or whole groups if there are
    three or more per fold. With k folds its variance is multiplied by 1 + k/(k − 1), as Nadeau and Bengio
    propose, because the folds share training rows.

    Parameters
    ----------
    estimator : ChoquetRanker, ChoquetRegressor or ChoquetClassifier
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
        above 0 and the gain exceeds 0.001 of the pairs, or of y's standard deviation. If not,
        `too_few_rows` says whether they might all the same. `verdict` says all this in words.

    Examples
    --------
    >>> import numpy as np
    >>> from aggfit import ChoquetRegressor
    >>> X = np.random.default_rng(0).random((40, 2))
    >>> compare_with_weighted_sum(ChoquetRegressor(), X, X.min(axis=1)).interactions_help
    True
    """
    require_estimator("estimator", estimator)
    require_fraction("confidence", confidence, 0.95)
    if estimator.max_order == 1:
        raise ValueError("estimator has max_order=1, so it is a weighted sum itself. Raise max_order.")
    table = criteria_table(X)
    whole = _read(estimator, table, y, groups)
    rungs = _rungs(estimator, curves=bool(whole.form.curves))
    return judge(_test(rungs, whole, table, y, groups, n_folds), confidence, table.shape)


def judge(rungs: Mapping[str, HeldOut], confidence: float, shape: tuple[int, int]) -> Comparison:
    """The verdict from the held-out errors of a ladder's rungs, on a table of this shape.

    Interactions must beat curves. Where curves fit worse than straight lines, they must beat the lines too.
    """
    top = rungs["interactions"]
    errors, negligible = top.errors, top.negligible
    for rival in filter(rungs.__contains__, ["curves", "weighted sum"]):
        baseline = rungs[rival].errors
        low, high = errors.gain_interval(baseline, confidence)
        helps = top.predicted["interacts"].any() and low > 0 and baseline.mean - errors.mean > negligible
        if not helps or rungs.get("weighted sum", rungs[rival]).errors.mean - errors.mean > negligible:
            break
    n_rows, n_criteria = shape
    undecided = (
        high > max(_WORTH_KNOWING * baseline.mean, negligible) or n_rows < _ROWS_PER_CRITERION * n_criteria
    )
    return Comparison(
        metric=errors.metric,
        error=errors.mean,
        weighted_sum_error=baseline.mean,
        low=low,
        high=high,
        confidence=confidence,
        interactions_help=bool(helps),
        too_few_rows=bool(undecided and not helps),
        curves=rival == "curves",
    )


def ladder(
    estimator: Estimator,
    X: TableLike,
    y: VectorLike,
    groups: VectorLike | None = None,
    *,
    n_folds: int = 3,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """The held-out `error` of ever richer models. `low` and `high` bound each one's gain over the last.

    The rungs are equal weights, a weighted sum, curves, and interactions. The first two are left out if
    your scaler has a peaked or unordered column, since only a curve can read it. The parameters are those of
    `compare_with_weighted_sum`. The last two rungs have curves whether or not the estimator has.
    """
    require_estimator("estimator", estimator)
    require_fraction("confidence", confidence, 0.95)
    table = criteria_table(X)
    rungs = _rungs(estimator, curves=True)
    if "weighted sum" in rungs:
        rungs = {_EQUAL: rungs["weighted sum"], **rungs}
    return gains(
        _test(rungs, _read(rungs["curves"], table, y, groups), table, y, groups, n_folds), confidence
    )


def gains(rungs: Mapping[str, HeldOut], confidence: float) -> pd.DataFrame:
    """Each rung's held-out `error`. `low` and `high` bound its gain over the rung before."""
    table = pd.DataFrame(np.nan, pd.Index(rungs, name="model"), ["error", "low", "high"])
    table["error"] = [rung.errors.mean for rung in rungs.values()]
    for lower, upper in pairwise(rungs):
        table.loc[upper, ["low", "high"]] = rungs[upper].errors.gain_interval(rungs[lower].errors, confidence)
    return table


def require_estimator(name: str, estimator: object) -> None:
    if not isinstance(estimator, Estimator):
        kinds = "a ChoquetRanker, a ChoquetRegressor or a ChoquetClassifier"
        raise ValueError(f"{name} must be {kinds}, not {estimator!r}.")


def _read(estimator: Estimator, table: pd.DataFrame, y: VectorLike, groups: VectorLike | None) -> Training:
    """Reading the whole table names a bad cell now, and not some folds later."""
    settings = estimator._settings()
    whole = estimator._read(table, y, groups, settings)
    read(whole, settings)
    return whole


def _rungs(given: Estimator, curves: bool) -> dict[str, Estimator]:
    """Copies of the estimator, simplest first. Those without curves read a cell as `given` does."""

    def variant(**changes: object) -> Estimator:
        return clone(given).set_params(**{"method": given._method, "curves": curves} | changes)

    kept = [rule for rule in one_or_many(given.constraints) if not isinstance(rule, Interaction)]
    additive = {"max_order": 1, "C": "cv", "constraints": kept}
    scaler = new_scaler(None) if given.scaler is None and given.curves is True else given.scaler
    rungs = {}
    if not shaped_columns(new_scaler(scaler)):
        rungs["weighted sum"] = variant(**additive, curves=False, scaler=scaler)
    if curves:
        rungs["curves"] = variant(**additive)
    return rungs | {"interactions": variant()}


def _test(
    rungs: dict[str, Estimator],
    whole: Training,
    table: pd.DataFrame,
    y: VectorLike,
    groups: VectorLike | None,
    n_folds: int,
) -> dict[str, HeldOut]:
    """A regressor is judged by its absolute errors, and the others by the pairs that they misorder."""
    require_count("n_folds", n_folds, 2)
    if len(table) < (needed := max(MIN_ROWS, 2 * n_folds)):
        raise ValueError(f"X has {len(table)} rows, too few to hold some out. Give at least {needed}.")
    estimator = rungs["interactions"]
    settings = estimator._settings()
    ranking = whole.ranking
    regresses = isinstance(estimator, ChoquetRegressor)
    target: Any
    target = values = target_vector(y, len(table)) if regresses else ranking.level.astype(float)
    if isinstance(whole, ClassTable):
        target = pd.Categorical(class_column(y, len(table)).astype(object), whole.labels, ordered=True)
        ranking = Ranking(target.codes.astype(int), group_codes(groups, len(table)))
        values = ranking.level.astype(float)
    folds = TableFolds.deal(ranking, n_folds, np.random.default_rng(settings.seed), table)
    if not regresses and any(np.ptp(ranking.level[~rows]) == 0 for rows in folds.held_out):
        raise ValueError(
            "Without the rows of one fold, y has a single value, and nothing can be learned. "
            "Give more rows, or more groups, with its rarer values."
        )

    def predict(rung: str, rows: Bools) -> pd.DataFrame:
        # A fold may have no gaps to learn a rule from.
        fitted = clone(rungs[rung]).set_params(verbose=False, missing=whole.form.missing)
        model = fitted.fit(table[~rows], target[~rows], groups=ranking.group[~rows]).model_
        if rung == _EQUAL:
            return _with_equal_weights(model.utilities(table), values, rows)
        scores = fitted.predict(table[rows]) if regresses else model(table[rows])
        return pd.DataFrame(
            {"score": scores, "prediction": scores, "interacts": sizes_of(model.signs).max(initial=0) > 1}
        )

    each = partial(fit_each, label="Testing", verbose=estimator.verbose, n_jobs=1)
    with quiet_about_range():
        by_rung = zip(rungs, folds.predict(predict, list(rungs), each), strict=True)
    return {name: HeldOut.of(folds, rows, values, np.ones(len(table)), regresses) for name, rows in by_rung}


def _with_equal_weights(utilities: pd.DataFrame, y: Floats, rows: Bools) -> pd.DataFrame:
    """The mean of each held-out row's present cells, and a line from that to y's units."""
    means = utilities.mean(axis=1)
    line = np.c_[means.fillna(means[~rows].mean()), np.ones(len(means))]
    predictions = line[rows] @ np.linalg.lstsq(line[~rows], y[~rows])[0]
    return pd.DataFrame({"score": line[rows, 0], "prediction": predictions, "interacts": False})
