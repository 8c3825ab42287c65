"""A table with a score for each row."""

from dataclasses import replace

import numpy as np

from aggfit.choquet.diagnostics import wrong_way
from aggfit.choquet.estimators.selection import Fold, example_folds
from aggfit.choquet.estimators.training import Form, Sample, Training
from aggfit.choquet.estimators.training.losses import Loss, ScoreLoss
from aggfit.choquet.learners.examples import Examples
from aggfit.core.arrays import Floats, TableLike, VectorLike
from aggfit.core.inputs import criteria_table, target_vector, weight_vector
from aggfit.evaluation.bootstrap import Sources
from aggfit.evaluation.folds import N_FOLDS, has_many_groups
from aggfit.evaluation.ranking import Ranking, group_codes


class ScoredTable(Training):
    """Targets are in standard deviations of y, so that no fit depends on y's unit."""

    def __init__(
        self,
        form: Form,
        X: TableLike,
        y: VectorLike,
        groups: VectorLike | None,
        intercept: bool,
        sample_weight: VectorLike | None = None,
    ) -> None:
        table = criteria_table(X)
        weight = weight_vector(sample_weight, len(table))
        super().__init__(form, X=table[weight > 0])
        values = target_vector(y, len(table))[weight > 0]
        self.ranking = Ranking.of_values(values, group_codes(groups, len(table))[weight > 0])
        self.row_weight = weight = weight[weight > 0]
        self.intercept = intercept
        self.y_centre = (
            float(np.quantile(values, 0.5, method="inverted_cdf", weights=weight)) if intercept else 0.0
        )
        variance = np.average((values - np.average(values, weights=weight)) ** 2, weights=weight)
        self.y_unit = float(np.sqrt(variance) if np.ptp(values) else abs(values[0]) or 1.0)
        self.target = (values - self.y_centre) / self.y_unit

    def examples(self, U: Floats) -> Examples:
        """Copies of a row become one row with a weight, so that none is on both sides of a fold."""
        return self._each_row(U).merged()

    def loss(self) -> Loss:
        return ScoreLoss(self.target, self.intercept, self.row_weight)

    def folds(self, U: Floats, seed: int) -> list[Fold]:
        if has_many_groups(self.ranking.group, N_FOLDS):
            return example_folds(self._each_row(U), seed, self.ranking.group)
        return example_folds(self.examples(U), seed)

    def wrong_way(self, U: Floats) -> str | None:
        rows = self.examples(U)
        if not np.ptp(rows.target):
            return None
        table = np.c_[rows.first, rows.target]
        centred = table - np.average(table, axis=0, weights=rows.weight)
        return wrong_way(centred[:, :-1], centred[:, -1], rows.weight, self.criteria)

    def to_resample(self, U: Floats, seed: int) -> Sample:
        rows = np.arange(len(U))
        return Sample(self._each_row(U), Sources.of_rows(rows, rows, self.ranking.group))

    def _each_row(self, U: Floats) -> Examples:
        return replace(Examples.scores(U, self.target, self.row_weight, self.intercept), terms=self.form.phi)
