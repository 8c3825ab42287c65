"""Testing on held-out rows: deal the folds, predict each, and compare the errors."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product, starmap
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from aggfit.core.arrays import Bools, Floats, Integers, TableLike
from aggfit.evaluation.ranking import Ranking

N_FOLDS = 3
"""As in Herin's §4."""
MIN_ROWS = 12
"""With fewer rows or pairs than this, what is held out says too little to choose by."""
_GROUPS_PER_FOLD = 3
"""With this many groups for each fold, whole groups are held out."""


def stratified_folds(strata: Floats | Integers | Bools, n_folds: int, rng: np.random.Generator) -> Integers:
    """Each row's fold. Rows with neighbouring strata go to different folds, at random."""
    size = len(strata)
    n_hands = -(-size // n_folds)
    hands = rng.permuted(np.tile(np.arange(n_folds), (n_hands, 1)), axis=1)
    fold = np.empty(size, dtype=int)
    fold[np.lexsort((rng.random(size), strata))] = hands.ravel()[:size]
    return fold


def has_many_groups(group: Integers, n_folds: int) -> bool:
    """Whether there are enough groups to hold out whole ones."""
    return bool(np.count_nonzero(np.bincount(group) > 1) >= _GROUPS_PER_FOLD * n_folds)


def _copies(X: TableLike | None, ranking: Ranking) -> Integers:
    """A number that equal rows share. Among very few different rows, equal ones are no copies but chance."""
    rows = pd.DataFrame(X).assign(_level=ranking.sort_key())
    numbers = pd.factorize(pd.util.hash_pandas_object(rows, index=False))[0]
    return numbers if X is not None and numbers.max() >= MIN_ROWS else np.arange(len(rows))


@dataclass(frozen=True)
class TableFolds:
    """The rows of a table that each fold holds out."""

    ranking: Ranking
    held_out: list[Bools]
    whole_groups: bool
    units: Integers | None = None
    """What is independent of the rest, if not each row: a group, a person, or a row with its copies."""

    @classmethod
    def deal(
        cls, ranking: Ranking, n_folds: int, rng: np.random.Generator, X: TableLike | None = None
    ) -> Self:
        """Many groups stay whole, which keeps their pairs. A few are each shared out, copies together."""
        whole_groups = has_many_groups(ranking.group, n_folds)
        units = ranking.group if whole_groups else _copies(X, ranking)
        if whole_groups:
            fold = stratified_folds(np.bincount(units), n_folds, rng)[units]
        else:
            firsts = np.unique(units, return_index=True)[1]
            fold = stratified_folds(ranking.sort_key()[firsts], n_folds, rng)[units]
        return cls(ranking, [fold == k for k in range(n_folds)], whole_groups, units)

    def with_pairs_on_both_sides(self) -> Self:
        """Only the folds that leave something to learn from and something to test."""
        take = self.ranking.take
        useful = [rows for rows in self.held_out if take(rows).n_pairs() and take(~rows).n_pairs()]
        return replace(self, held_out=useful)

    def keeping_together(self, units: Integers, rng: np.random.Generator, *, by_size: bool) -> Self:
        """Dealt again, with each unit whole. The folds get alike units, `by_size` or else by their level."""
        sizes = np.bincount(units)
        strata = sizes if by_size else np.bincount(units, self.ranking.sort_key()) / sizes
        fold = stratified_folds(strata, len(self.held_out), rng)[units]
        return replace(self, held_out=[fold == k for k in range(len(self.held_out))], units=units)

    def predict(
        self,
        fit_and_predict: Callable[[Any, Bools], pd.DataFrame],
        variants: Sequence[Any],
        each: Callable[[Callable[..., pd.DataFrame], list[tuple]], Iterable[pd.DataFrame]] = starmap,
    ) -> list[pd.DataFrame]:
        """For each variant of a model, what it says of every row when that row is held out.

        `fit_and_predict(variant, rows)` learns without those rows, and returns a line for each of them.
        `each` makes the calls, and may spread them over processes.
        """
        parts = iter(list(each(fit_and_predict, list(product(variants, self.held_out)))))
        return [
            pd.concat([next(parts).set_axis(np.flatnonzero(rows)) for rows in self.held_out]).sort_index()
            for _ in variants
        ]


# Errors on held-out rows, and how sure we can be of a difference between two models.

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
