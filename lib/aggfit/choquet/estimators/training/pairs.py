"""The comparisons that a user gives."""

import numpy as np
import pandas as pd

from aggfit.choquet.diagnostics import wrong_way
from aggfit.choquet.estimators.training import Sample, Training
from aggfit.choquet.learners.examples import Examples
from aggfit.core.arrays import Bools, TableLike, VectorLike
from aggfit.core.inputs import criteria_table, row_values, weight_vector
from aggfit.evaluation.bootstrap import Sources
from aggfit.evaluation.ranking import Ranking
from aggfit.scaling.scaler import CriteriaScaler, fit_scaler, scaled_matrix


class Pairs(Training):
    """The scaler is fitted on both sides. A pair of weight zero is left out."""

    def __init__(
        self,
        better: TableLike,
        worse: TableLike,
        sample_weight: VectorLike | None,
        indifferent: VectorLike | None,
        scaler: CriteriaScaler | None,
    ) -> None:
        sides = _matched_tables(better, worse)
        self.criteria = tuple(sides["better"].columns.tolist())
        self.scaler = fit_scaler(scaler, pd.concat(sides))
        first, second = (
            scaled_matrix(side, self.criteria, self.scaler, name=name) for name, side in sides.items()
        )
        weight = weight_vector(sample_weight, len(first))
        tied = _indifference_mask(indifferent, len(first))
        self.examples = Examples.comparisons(first, second, weight, tied).take(weight > 0)

        # Each pair is a group of two levels, even an indifference: that too is an answer.
        count = len(self.examples)
        self.X = self.examples.alternatives
        self.ranking = Ranking(level=np.repeat([1, 0], count), group=np.tile(np.arange(count), 2))

    def wrong_way(self) -> str | None:
        pairs = self.examples
        return wrong_way(pairs.first - pairs.second, pairs.target, pairs.weight, self.criteria)

    def comparisons(self, seed: int) -> Sample:
        return Sample(self.examples, Sources.independent(len(self.examples)))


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
