"""Errors on held-out rows, and how sure we can be of a difference between two models."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from aggfit.core.arrays import Floats, Integers
from aggfit.evaluation.folds import TableFolds
from aggfit.evaluation.ranking import Ranking

NEGLIGIBLE = 1e-3
"""A gain counts only above this share of the pairs, or of y's standard deviation."""
_ONE_STANDARD_ERROR = 0.68


class Gain(NamedTuple):
    """How much less one model errs than another."""

    size: float
    standard_error: float
    degrees_of_freedom: int


@dataclass(frozen=True)
class Errors:
    """For each row, its total loss and the number of things that this is summed over."""

    folds: TableFolds
    losses: Floats
    counts: Floats
    of_pairs: bool

    @classmethod
    def in_order(cls, folds: TableFolds, scores: Floats, weight: Floats | None = None) -> Self:
        """The pairs out of order, among the rows that were held out together."""
        losses = np.zeros(len(scores))
        counts = np.zeros(len(scores))
        for rows in folds.held_out:
            own = None if weight is None else weight[rows]
            losses[rows], counts[rows] = misordered(folds.ranking.take(rows), scores[rows], own)
        return cls(folds, losses, counts, of_pairs=True)

    @property
    def metric(self) -> str:
        return "share of pairs out of order" if self.of_pairs else "mean absolute error"

    @property
    def mean(self) -> float:
        return float(self.losses.sum() / self.counts.sum())

    def gain_over(self, baseline: Self) -> Gain:
        """The baseline's mean error less this one, on the same folds."""
        gains = baseline.losses - self.losses
        paired = self.of_pairs and not self.folds.whole_groups
        error, freedom = standard_error(gains, self.counts, self.folds.units, paired)
        return Gain(float(gains.sum() / self.counts.sum()) if freedom else 0.0, error, freedom)

    def gain_interval(self, baseline: Self, confidence: float) -> tuple[float, float]:
        """The ends of an interval for that gain."""
        size, standard_error, freedom = self.gain_over(baseline)
        if not freedom:
            raise ValueError("y and groups leave too few pairs among the held-out rows. Give more rows.")
        # The folds share training rows, so Nadeau and Bengio widen the interval by this.
        k = len(self.folds.held_out)
        widening = np.sqrt(1 + k / (k - 1))
        margin = float(stdtrit(freedom, (1 + confidence) / 2) * standard_error * widening)
        return size - margin, size + margin


@dataclass(frozen=True)
class HeldOut:
    """How one model did on held-out rows."""

    predicted: pd.DataFrame
    """Each row's `score` and `prediction`, and whether its fold's model `interacts`."""
    in_order: Errors
    in_value: Errors
    errors: Errors
    """Whichever of the two the model is judged by."""
    negligible: float

    @classmethod
    def of(
        cls, folds: TableFolds, predicted: pd.DataFrame, y: Floats, weight: Floats, by_value: bool
    ) -> Self:
        in_order = Errors.in_order(folds, predicted["score"].to_numpy(), weight)
        in_value = Errors(folds, weight * abs(predicted["prediction"].to_numpy() - y), weight, of_pairs=False)
        negligible = NEGLIGIBLE * (float(y.std()) if by_value else 1)
        return cls(predicted, in_order, in_value, in_value if by_value else in_order, negligible)

    def clearly_beats(self, other: Self) -> bool:
        """By more than a standard error."""
        low, _ = self.errors.gain_interval(other.errors, _ONE_STANDARD_ERROR)
        return low > 0 and other.errors.mean - self.errors.mean > self.negligible


def misordered(ranking: Ranking, scores: Floats, weight: Floats | None = None) -> tuple[Floats, Floats]:
    """For each row, how many of its pairs are out of order (a tie is half), and how many it is in.

    A pair counts for the product of its rows' weights.
    """
    upward = ranking.reversed()
    count, right, wrong = (
        (ranking.n_beaten(order, weight) + upward.n_beaten(-order, weight))
        * (1 if weight is None else weight)
        for order in (ranking.level, scores, -scores)
    )
    return (count - right + wrong) / 2, count


def standard_error(gains: Floats, counts: Floats, group: Integers | None, paired: bool) -> tuple[float, int]:
    """The standard error of Σ gains / Σ counts, and its degrees of freedom.

    The independent units are the groups if given, else the rows. `paired` says that each row's
    figures are sums over its pairs, whose other row lies in another unit.
    """
    if group is not None:
        gains = np.bincount(group, gains).astype(float)
        counts = np.bincount(group, counts).astype(float)
    size = int(np.count_nonzero(counts))
    if size < 2:
        return np.inf, 0
    influence = (gains - counts * gains.sum() / counts.sum()) / counts.sum()
    if paired:
        influence *= 2  # a pair depends wholly on each of its two rows, not half on each
    return float(np.sqrt(influence @ influence * size / (size - 1))), size - 1
