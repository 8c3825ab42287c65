"""A table with a score for each row."""

import numpy as np

from aggfit.choquet.diagnostics import wrong_way
from aggfit.choquet.estimators.training import Sample, Training
from aggfit.choquet.learners.examples import Examples
from aggfit.core.arrays import Floats, Integers
from aggfit.core.inputs import Criteria
from aggfit.evaluation.bootstrap import Sources
from aggfit.evaluation.ranking import Ranking
from aggfit.scaling.scaler import CriteriaScaler


class ScoredTable(Training):
    """Targets are in standard deviations of y, so that no fit depends on y's unit."""

    def __init__(
        self,
        X: Floats,
        criteria: Criteria,
        scaler: CriteriaScaler | None,
        y: Floats,
        group: Integers,
        intercept: bool,
    ) -> None:
        self.X = X
        self.criteria = criteria
        self.scaler = scaler
        self.ranking = Ranking.of_values(y, group)
        self.centre = float(np.quantile(y, 0.5, method="inverted_cdf")) if intercept else 0.0
        self.unit = float(y.std() if np.ptp(y) else abs(y[0]) or 1.0)
        self._each_row = Examples.scores(X, (y - self.centre) / self.unit, intercept=intercept)
        # Copies of a row become one row with a weight, so that none is on both sides of a fold.
        self.examples = self._each_row.merged()

    def wrong_way(self) -> str | None:
        rows = self.examples
        if not np.ptp(rows.target):
            return None
        table = np.c_[rows.first, rows.target]
        centred = table - np.average(table, axis=0, weights=rows.weight)
        return wrong_way(centred[:, :-1], centred[:, -1], rows.weight, self.criteria)

    def to_resample(self, seed: int) -> Sample:
        rows = np.arange(len(self.X))
        return Sample(self._each_row, Sources.of_rows(rows, rows, self.ranking.group))
