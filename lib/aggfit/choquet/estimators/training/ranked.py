"""A table with ranks or classes, turned into comparisons to learn from and to hold out."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from aggfit.choquet.diagnostics import wrong_way
from aggfit.choquet.estimators.selection import Fold
from aggfit.choquet.estimators.training import MAX_PAIRS, Form, Training
from aggfit.choquet.estimators.training.losses import Loss, PairLoss
from aggfit.choquet.learners.examples import Examples
from aggfit.core.arrays import Bools, Floats, Integers, TableLike, VectorLike
from aggfit.core.inputs import criteria_table
from aggfit.evaluation.folds import MIN_ROWS, N_FOLDS, TableFolds
from aggfit.evaluation.ranking import Ranking

_MAX_HELD_OUT_PAIRS = 20_000
_POOL = 40_000
_CLOSE_CALLS_PER_ERROR = 3
"""A pool's closest pairs, this many for each that is out of order, supply half of a focused sample."""
_FEW_ERRORS = 0.05
"""With more than this share of pairs out of order, close calls are mostly noise."""
ANSWERS_PER_ROW = 1.5
"""A row's noise recurs in all its pairs. Together they say about as much as this many independent answers."""
_PAIRS_PER_ROW = 2
_MANY_ROWS = 500
"""From this many rows in a fold, so few pairs for each pick as good a C as more do. With fewer they don't."""

RowPairs = tuple[Integers, Integers]
"""The better rows, and the worse."""


class RankedTable(Training):
    def __init__(self, form: Form, X: TableLike, y: VectorLike, groups: VectorLike | None, seed: int) -> None:
        super().__init__(form, X=criteria_table(X))
        self.ranking = Ranking.of(y, len(self.X), groups)
        self._rng = np.random.default_rng(seed)
        self._pairs = self.ranking.sample(MAX_PAIRS, self._rng)

    def examples(self, U: Floats) -> Examples:
        return self.compare(U, *self._pairs)

    def focus_on_close_calls(self, scores: Floats) -> None:
        """Once curves fit well, nearly every random pair is easy, and says nothing of what is still wrong.

        A pair is picked by the size of its gap and not by its sign, so the choice adds no bias.
        """
        better, worse = self._pool
        errors = np.count_nonzero(scores[better] <= scores[worse])
        if len(better) <= MAX_PAIRS or errors > _FEW_ERRORS * len(better):
            return
        by_closeness = np.argsort(np.abs(scores[better] - scores[worse]), kind="stable")
        n_close = max(_CLOSE_CALLS_PER_ERROR * errors, MAX_PAIRS // 2)
        # The pool is shuffled, so its first close pairs and its first other ones are random samples.
        close = np.sort(by_closeness[:n_close])[: MAX_PAIRS // 2]
        others = np.sort(by_closeness[n_close:])[: MAX_PAIRS // 2]
        chosen = np.r_[close, others]
        self._pairs = (better[chosen], worse[chosen])

    def loss(self) -> Loss:
        count = len(self._pairs[0])
        share = min(1.0, ANSWERS_PER_ROW * len(self.X) / count)
        better, worse = self._pairs
        return PairLoss(
            better, worse, np.ones(count), share * self.row_weight[better] * self.row_weight[worse]
        )

    def folds(self, U: Floats, seed: int) -> list[Fold]:
        """Rows are held out, not pairs, so that no row is on both sides."""
        if len(self.X) < MIN_ROWS:
            return []
        return [
            Fold(_thinned(self.compare(U, *train), int((~rows).sum()), seed), self.compare(U, *test), U[rows])
            for (train, test), rows in zip(self._pairs_by_fold, self.row_folds.held_out, strict=True)
        ]

    def wrong_way(self, U: Floats) -> str | None:
        standing = self.ranking.n_worse() - self.ranking.reversed().n_worse()
        rows = pd.DataFrame(np.c_[U, standing])
        centred = (rows - rows.groupby(self.ranking.group).transform("mean")).to_numpy()
        return wrong_way(centred[:, :-1], centred[:, -1], np.ones(len(rows)), self.criteria)

    @cached_property
    def _pool(self) -> RowPairs:
        better, worse = self.ranking.sample(_POOL, self._rng)
        order = self._rng.permutation(len(better))
        return better[order], worse[order]

    @cached_property
    def row_folds(self) -> TableFolds:
        """The rows behind each of `folds`."""
        return TableFolds.deal(self.ranking, N_FOLDS, self._rng, self.X).with_pairs_on_both_sides()

    @cached_property
    def _pairs_by_fold(self) -> list[tuple[RowPairs, RowPairs]]:
        return [
            (self._sample(~rows, MAX_PAIRS), self._sample(rows, _MAX_HELD_OUT_PAIRS))
            for rows in self.row_folds.held_out
        ]

    def _sample(self, rows: Bools, limit: int) -> RowPairs:
        better, worse = self.ranking.take(rows).sample(limit, self._rng)
        places = np.flatnonzero(rows)
        return places[better], places[worse]


def _thinned(pairs: Examples, n_rows: int, seed: int) -> Examples:
    """Fewer pairs, weighted so that a chance term gains as much on them as on all. So C means the same."""
    count = _PAIRS_PER_ROW * n_rows
    if n_rows < _MANY_ROWS or len(pairs) <= count:
        return pairs
    kept = pairs.take(np.random.default_rng(seed).permutation(len(pairs))[:count])
    answers = ANSWERS_PER_ROW * n_rows
    return replace(kept, weight=kept.weight * (len(pairs) + answers) / (count + answers))
