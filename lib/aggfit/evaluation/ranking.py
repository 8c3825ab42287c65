"""The comparisons that a ranked table implies."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from aggfit.core.arrays import Bools, Floats, Integers
from aggfit.core.inputs import label_at, row_values, target_vector


def group_codes(groups: Any, n_rows: int) -> Integers:
    """Each row's group, numbered from 0."""
    if groups is None:
        return np.zeros(n_rows, dtype=int)
    labels = row_values(groups, n_rows, "groups")
    codes = pd.factorize(labels)[0]
    if codes.min() < 0:
        row = label_at(labels.index, codes.argmin())
        raise ValueError(f"groups has a missing value in row {row!r}. Give every row a group.")
    return codes


@dataclass(frozen=True)
class Ranking:
    """All pairs of rows that share a group and differ in level. They are never listed."""

    level: Integers
    group: Integers

    @classmethod
    def of(cls, y: Any, n_rows: int, groups: Any = None) -> Self:
        """From numbers, or from an ordered Categorical. Raises if no two rows can be compared."""
        if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype) and y.dtype.ordered:
            codes = pd.Series(y).cat.codes
            y = codes.where(codes >= 0)
        level = np.unique(target_vector(y, n_rows), return_inverse=True)[1]
        ranking = cls(level, group_codes(groups, n_rows))
        if not ranking.n_pairs():
            raise ValueError(
                f"y gives no pair to compare (n_samples={n_rows}). "
                f"It needs two rows with different values{'' if groups is None else ' in the same group'}."
            )
        return ranking

    def take(self, rows: Integers | Bools) -> Self:
        return type(self)(self.level[rows], self.group[rows])

    def reversed(self) -> Self:
        return type(self)(self.level.max() - self.level, self.group)

    def n_pairs(self) -> int:
        return int(self.n_worse().sum())

    def n_worse(self) -> Integers:
        """For each row, how many rows it should beat."""
        key, floor = self._keys()
        ordered = np.sort(key)
        return np.searchsorted(ordered, key) - np.searchsorted(ordered, floor)

    def n_beaten(self, scores: Floats | Integers, weight: Floats | None = None) -> Floats:
        """For each row, the number (or weight) of rows that it should beat and that score strictly lower."""
        rank = np.unique(scores, return_inverse=True)[1]
        weight = np.ones(len(rank)) if weight is None else weight
        counts = np.zeros(len(rank))
        # Count each pair at the highest bit in which its two levels differ.
        for bit in range(int(self.level.max()).bit_length()):
            prefix = self._keys()[1] + (self.level >> (bit + 1))
            block = np.unique(prefix, return_inverse=True)[1] * len(rank)
            key, upper = block + rank, (self.level >> bit) % 2 == 1
            lower = np.flatnonzero(~upper)[np.argsort(key[~upper])]
            running = np.r_[0, np.cumsum(weight[lower])]
            start, stop = np.searchsorted(key[lower], [block[upper], key[upper]])
            counts[upper] += running[stop] - running[start]
        return counts

    def sample(self, limit: int, rng: np.random.Generator) -> tuple[Integers, Integers]:
        """The better and the worse row of every pair, or of `limit` distinct pairs if there are more."""
        key, floor = self._keys()
        order = np.lexsort((rng.random(len(key)), key))
        counts = self.n_worse()[order]
        ends = np.cumsum(counts)
        total = int(ends[-1])
        if total <= limit:
            numbers = np.arange(total)
        else:
            # Pairs are numbered by their better row, so one from each equal stretch uses the rows evenly.
            edges = np.linspace(0, total, limit + 1).astype(int)
            numbers = rng.integers(edges[:-1], edges[1:])
        place = np.searchsorted(ends, numbers, side="right")
        group_start = np.searchsorted(key[order], floor[order[place]])
        return order[place], order[group_start + numbers - (ends - counts)[place]]

    def _keys(self) -> tuple[Integers, Integers]:
        """A key that sorts rows by group and then level, and the least key that each row's group allows."""
        floor = self.group * (int(self.level.max(initial=0)) + 1)
        return floor + self.level, floor
