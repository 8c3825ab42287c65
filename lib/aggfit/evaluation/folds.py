"""Deal rows into folds for cross-validation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product, starmap
from typing import Any, Self

import numpy as np
import pandas as pd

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
