"""A table with ranks or classes, turned into comparisons to learn from and to hold out."""

from functools import cached_property

import numpy as np
import pandas as pd

from aggfit.choquet.diagnostics import wrong_way
from aggfit.choquet.estimators.training import MAX_PAIRS, Fold, Training
from aggfit.choquet.learners.examples import Examples
from aggfit.core.arrays import Bools, Floats
from aggfit.core.inputs import Criteria
from aggfit.evaluation.folds import MIN_ROWS, N_FOLDS, TableFolds
from aggfit.evaluation.ranking import Ranking
from aggfit.scaling.scaler import CriteriaScaler

_MAX_HELD_OUT_PAIRS = 20_000


class RankedTable(Training):
    def __init__(
        self, X: Floats, criteria: Criteria, scaler: CriteriaScaler | None, ranking: Ranking, seed: int
    ) -> None:
        self.X = X
        self.criteria = criteria
        self.scaler = scaler
        self.ranking = ranking
        self._rng = np.random.default_rng(seed)
        self.examples = self._sample(np.ones(len(X), dtype=bool), MAX_PAIRS)

    def wrong_way(self) -> str | None:
        standing = self.ranking.n_worse() - self.ranking.reversed().n_worse()
        rows = pd.DataFrame(np.c_[self.X, standing])
        centred = (rows - rows.groupby(self.ranking.group).transform("mean")).to_numpy()
        return wrong_way(centred[:, :-1], centred[:, -1], np.ones(len(rows)), self.criteria)

    def folds(self, seed: int) -> list[Fold]:
        """Rows are held out, not pairs, so that no row is on both sides."""
        return self._folds if len(self.X) >= MIN_ROWS else []

    @cached_property
    def row_folds(self) -> TableFolds:
        """The rows behind each of `folds`."""
        return TableFolds.deal(self.ranking, N_FOLDS, self._rng).with_pairs_on_both_sides()

    @cached_property
    def _folds(self) -> list[Fold]:
        return [
            Fold(train=self._sample(~rows, MAX_PAIRS), test=self._sample(rows, _MAX_HELD_OUT_PAIRS))
            for rows in self.row_folds.held_out
        ]

    def _sample(self, rows: Bools, limit: int) -> Examples:
        better, worse = self.ranking.take(rows).sample(limit, self._rng)
        return Examples.comparisons(self.X[rows][better], self.X[rows][worse])
