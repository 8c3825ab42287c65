"""The comparisons that a user gives."""

from dataclasses import replace

import numpy as np
import pandas as pd

from aggfit.choquet.diagnostics import wrong_way
from aggfit.choquet.estimators.selection import Fold, example_folds
from aggfit.choquet.estimators.training import Form, Sample, Training
from aggfit.choquet.estimators.training.losses import Loss, PairLoss
from aggfit.choquet.learners.examples import Examples
from aggfit.core.arrays import Bools, Floats, TableLike, VectorLike
from aggfit.core.inputs import criteria_table, row_values, weight_vector
from aggfit.evaluation.bootstrap import Sources
from aggfit.evaluation.ranking import Ranking, group_codes


class Pairs(Training):
    """X is the better alternatives, then the worse. A pair of weight zero counts for the scaler alone."""

    def __init__(
        self,
        form: Form,
        better: TableLike,
        worse: TableLike,
        sample_weight: VectorLike | None = None,
        indifferent: VectorLike | None = None,
        groups: VectorLike | None = None,
    ) -> None:
        super().__init__(form, **_matched_tables(better, worse))
        given = len(self.X) // 2
        weight = weight_vector(sample_weight, given)
        kept = weight > 0
        self.weight = weight[kept]
        self.tied = _indifference_mask(indifferent, given)[kept]
        self.person = np.unique(group_codes(groups, given)[kept], return_inverse=True)[1]
        self.X = self.X[np.tile(kept, 2)]
        self.row_weight = np.tile(self.weight, 2)

        # Each pair is a group of two levels, even an indifference: that too is an answer.
        self.places = np.arange(len(self.weight))
        self.ranking = Ranking(level=np.repeat([1, 0], len(self.places)), group=np.tile(self.places, 2))

    def examples(self, U: Floats) -> Examples:
        better, worse = np.split(U, 2)
        return replace(Examples.comparisons(better, worse, self.weight, self.tied), terms=self.form.phi)

    def loss(self) -> Loss:
        # Weights that sum to 1 mean shares, not that less than one answer was given.
        weight = self.weight / min(self.weight.mean(), 1)
        return PairLoss(self.places, self.places + len(self.places), np.where(self.tied, 0.5, 1.0), weight)

    def folds(self, U: Floats, seed: int) -> list[Fold]:
        return example_folds(self.examples(U), seed, self.person)

    def wrong_way(self, U: Floats) -> str | None:
        pairs = self.examples(U)
        return wrong_way(pairs.first - pairs.second, pairs.target, pairs.weight, self.criteria)

    def comparisons(self, U: Floats, seed: int) -> Sample:
        return Sample(self.examples(U), Sources.of_rows(self.places, self.places, self.person))


def _matched_tables(better: TableLike, worse: TableLike) -> dict[str, pd.DataFrame]:
    """Both sides, with the same columns in the same order."""
    first = criteria_table(better, name="better")
    second = criteria_table(worse, name="worse")
    if first.shape != second.shape:
        raise ValueError(
            f"better has shape {first.shape} but worse has shape {second.shape}. "
            "Give both one row per comparison and the same columns."
        )
    named = first if hasattr(better, "columns") else second
    criteria = tuple(named.columns.tolist())
    return {
        "better": criteria_table(better, name="better", criteria=criteria),
        "worse": criteria_table(worse, name="worse", criteria=criteria),
    }


def _indifference_mask(indifferent: VectorLike | None, n_pairs: int) -> Bools:
    if indifferent is None:
        return np.zeros(n_pairs, dtype=bool)
    flags = row_values(indifferent, n_pairs, "indifferent")
    for row in np.flatnonzero(~flags.astype(object).isin([0, 1]))[:1]:
        raise ValueError(
            f"indifferent must be True or False for each pair, but row {row} has {flags.tolist()[row]!r}."
        )
    return flags.to_numpy(dtype=bool, copy=True)
