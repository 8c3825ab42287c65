"""Variants of one estimator, tested on the same held-out rows."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.base import clone

from aggfit.choquet.capacity.coalitions import sizes_of
from aggfit.choquet.constraints.expert import Interaction
from aggfit.choquet.diagnostics import ClassOrderWarning
from aggfit.choquet.estimators.classifier import ChoquetClassifier
from aggfit.choquet.estimators.ranker import ChoquetRanker
from aggfit.choquet.estimators.regressor import ChoquetRegressor
from aggfit.choquet.estimators.training.classes import ordered_classes
from aggfit.core.arrays import Bools, Floats, TableLike, VectorLike
from aggfit.core.inputs import criteria_table, one_or_many, target_vector
from aggfit.core.parameters import require_count, require_fraction
from aggfit.core.progress import progress
from aggfit.evaluation.folds import MIN_ROWS, TableFolds
from aggfit.evaluation.heldout import Errors
from aggfit.evaluation.ranking import Ranking, group_codes
from aggfit.scaling.scaler import CriteriaScaler, fit_scaler, scaled_matrix
from aggfit.scaling.unseen import quiet_about_range

Estimator = ChoquetRanker | ChoquetRegressor | ChoquetClassifier


def require_estimator(name: str, estimator: object) -> None:
    if not isinstance(estimator, Estimator):
        kinds = "a ChoquetRanker, a ChoquetRegressor or a ChoquetClassifier"
        raise ValueError(f"{name} must be {kinds}, not {estimator!r}.")


class Contest:
    """A regressor is judged by its absolute errors, and the others by the pairs that they misorder."""

    def __init__(
        self,
        estimator: Estimator,
        X: TableLike,
        y: VectorLike,
        groups: VectorLike | None,
        n_folds: int,
        confidence: float,
    ) -> None:
        require_estimator("estimator", estimator)
        require_count("n_folds", n_folds, 2)
        require_fraction("confidence", confidence, 0.95)
        self.estimator = estimator
        self.table = criteria_table(X)
        self.regresses = isinstance(estimator, ChoquetRegressor)
        self.largest_order = 1
        """Of any term that a variant learned."""

        # Reading the whole table names a bad cell now, and not some folds later.
        settings = estimator._settings()
        ranking = estimator._read(self.table, y, groups, settings).ranking
        if len(self.table) < (needed := max(MIN_ROWS, 2 * n_folds)):
            raise ValueError(
                f"X has {len(self.table)} rows, too few to hold some out. Give at least {needed}."
            )
        if isinstance(estimator, ChoquetClassifier):
            labels, level = ordered_classes(y, len(self.table))
            ranking = Ranking(level, group_codes(groups, len(level)))
            self.y: pd.Series = pd.Series(pd.Categorical.from_codes(level, labels, ordered=True))
        else:
            self.y = pd.Series(target_vector(y, len(self.table)) if self.regresses else ranking.level)
        self.folds = TableFolds.deal(ranking, n_folds, np.random.default_rng(settings.seed), self.table)
        if not self.regresses and any(np.ptp(ranking.level[~rows]) == 0 for rows in self.folds.held_out):
            raise ValueError(
                "Without the rows of one fold, y has a single value, and nothing can be learned. "
                "Give more rows, or more groups, with its rarer values."
            )

    def climb(self, given: Estimator, *, from_equal_weights: bool = False) -> dict[str, Errors]:
        """The errors of each rung, simplest first. Those without curves read a cell as `given` does."""
        scaler = given.scaler or (CriteriaScaler() if given.curves else None)
        rungs = {}
        if scaler is None or not (one_or_many(scaler.unordered) or one_or_many(scaler.peaked)):
            if from_equal_weights:
                rungs["equal weights"] = self._equal_weights(scaler)
            rungs["weighted sum"] = self._additive(curves=False, scaler=scaler)
        if self.estimator.curves:
            rungs["curves"] = self._additive()
        # Without a max_order, a ranker may itself settle for a weighted sum, and there would be no contest.
        rungs["interactions"] = self._errors_of(max_order=self.estimator.max_order or self.table.shape[1])
        return rungs

    def _additive(self, **changes: object) -> Errors:
        """With the same curves and gaps, and its own cross-validated C."""
        kept = [rule for rule in one_or_many(self.estimator.constraints) if not isinstance(rule, Interaction)]
        return self._errors_of(max_order=1, C="cv", constraints=kept, **changes)

    def _equal_weights(self, scaler: CriteriaScaler | None) -> Errors:
        """The mean of each row's present cells. For a regressor, a line takes that to y's units."""

        def predictions(k: int, rows: Bools) -> Floats:
            fitted = fit_scaler(scaler, self.table[~rows])
            scaled = scaled_matrix(self.table, self.table.columns.tolist(), fitted, allow_missing=True)
            means = pd.DataFrame(scaled).mean(axis=1)
            line = np.c_[means.fillna(means[~rows].mean()), np.ones(len(means))]
            return line[rows] @ (np.linalg.lstsq(line[~rows], self.y[~rows])[0] if self.regresses else [1, 0])

        return self._judge(predictions)

    def _errors_of(self, **changes: object) -> Errors:
        def predictions(k: int, rows: Bools) -> Floats:
            variant = clone(self.estimator).set_params(verbose=False, **changes)
            variant.fit(self.table[~rows], self.y[~rows], groups=self.folds.ranking.group[~rows])
            self.largest_order = max(self.largest_order, sizes_of(variant.model_.signs).max())
            tick()
            return variant.predict(self.table[rows]) if self.regresses else variant.model_(self.table[rows])

        with progress("Testing", self.estimator.verbose, unit="fits", total=len(self.folds.held_out)) as tick:
            return self._judge(predictions)

    def _judge(self, predictions: Callable[[int, Bools], Floats]) -> Errors:
        with quiet_about_range(), warnings.catch_warnings(action="ignore", category=ClassOrderWarning):
            predicted = self.folds.predict(predictions)
        if self.regresses:
            return Errors.in_value(self.folds, predicted, self.y.to_numpy())
        return Errors.in_order(self.folds, predicted)
