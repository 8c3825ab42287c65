"""The comparisons that a ranked table implies."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from aggfit.core.arrays import Bools, Floats, Integers, VectorLike
from aggfit.core.inputs import label_at, row_values, target_vector, weight_vector


def group_codes(groups: VectorLike | None, n_rows: int) -> Integers:
    """Each row's group, numbered from 0."""
    if groups is None:
        return np.zeros(n_rows, dtype=int)
    labels = row_values(groups, n_rows, "groups")
    codes = pd.factorize(labels)[0]
    if codes.min() < 0:
        row = label_at(labels.index, codes.argmin())
        raise ValueError(f"groups has a missing value in row {row!r}. Give every row a group.")
    return codes


class RowPairs(NamedTuple):
    better: Integers
    worse: Integers
    weight: Floats

    def take(self, places: Integers) -> "RowPairs":
        return RowPairs(self.better[places], self.worse[places], self.weight[places])


@dataclass(frozen=True)
class Ranking:
    """All pairs of rows that share a group and differ in level. They are never listed."""

    level: Integers
    group: Integers

    @classmethod
    def of(cls, y: VectorLike, n_rows: int, groups: VectorLike | None = None) -> Self:
        """From numbers, or from an ordered Categorical. Raises if no two rows can be compared."""
        dtype = getattr(y, "dtype", None)
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            codes = pd.Series(y).cat.codes
            y = codes.where(codes >= 0)
        ranking = cls.of_values(target_vector(y, n_rows), group_codes(groups, n_rows))
        if not ranking.n_pairs():
            raise ValueError(
                f"y gives no pair to compare (n_samples={n_rows}). "
                f"It needs two rows with different values{'' if groups is None else ' in the same group'}."
            )
        return ranking

    @classmethod
    def of_values(cls, values: Floats | Integers, group: Integers) -> Self:
        return cls(np.unique(values, return_inverse=True)[1], group)

    def take(self, rows: Integers | Bools) -> Self:
        return type(self)(self.level[rows], self.group[rows])

    def reversed(self) -> Self:
        return type(self)(self.level.max() - self.level, self.group)

    def n_pairs(self) -> int:
        return int(self.n_worse().sum())

    def n_worse(self) -> Integers:
        """For each row, how many rows it should beat."""
        key = self.sort_key()
        ordered = np.sort(key)
        return np.searchsorted(ordered, key) - np.searchsorted(ordered, self._least_key())

    def n_beaten(self, scores: Floats | Integers, weight: Floats | None = None) -> Floats:
        """For each row, the number (or weight) of rows that it should beat and that score strictly lower."""
        rank = np.unique(scores, return_inverse=True)[1]
        weight = np.ones(len(rank)) if weight is None else weight
        counts = np.zeros(len(rank))
        # Count each pair at the highest bit in which its two levels differ.
        for bit in range(int(self.level.max()).bit_length()):
            prefix = self._least_key() + (self.level >> (bit + 1))
            block = np.unique(prefix, return_inverse=True)[1] * len(rank)
            key = block + rank
            upper = (self.level >> bit) % 2 == 1
            lower = np.flatnonzero(~upper)[np.argsort(key[~upper])]
            running = np.r_[0, np.cumsum(weight[lower])]
            start, stop = np.searchsorted(key[lower], [block[upper], key[upper]])
            counts[upper] += running[stop] - running[start]
        return counts

    def sample(self, limit: int, rng: np.random.Generator, weight: Floats | None = None) -> RowPairs:
        """Every pair, with the product of its rows' weights. Or `limit`, drawn in proportion to that."""
        key = self.sort_key()
        order = np.lexsort((rng.random(len(key)), key))
        weight = np.ones(len(key)) if weight is None else weight
        starts = np.searchsorted(key[order], self._least_key()[order])
        counts = self.n_worse()[order]
        is_every_pair = counts.sum() <= limit
        # Lay the pairs along a line by their better row, each as long as it is likely to be drawn.
        own = np.ones(len(key)) if is_every_pair else weight[order] / weight.max()
        below = np.r_[0, np.cumsum(own)]
        lengths = own * (below[starts + counts] - below[starts])
        ends = np.cumsum(lengths)
        # One point from each equal stretch uses the rows evenly.
        points = (
            np.arange(ends[-1]) + 0.5
            if is_every_pair
            else _spread_points(ends[-1], limit, np.ptp(own) == 0, rng)
        )
        place = np.searchsorted(ends, points, side="right")
        depth = below[starts[place]] + (points - (ends - lengths)[place]) / own[place]
        rival = (np.searchsorted(below, depth, side="right") - 1).clip(
            starts[place], (starts + counts - 1)[place]
        )
        better, worse = order[place], order[rival]
        products = weight[better] * weight[worse]
        return RowPairs(better, worse, products if is_every_pair else np.full(limit, products.mean()))

    def sort_key(self) -> Integers:
        """A number that sorts the rows by group, and then by level."""
        return self._least_key() + self.level

    def _least_key(self) -> Integers:
        """The least key that each row's group allows."""
        return self.group * (int(self.level.max(initial=0)) + 1)


def _spread_points(length: float, count: int, whole: bool, rng: np.random.Generator) -> Floats:
    """With `whole` stretches, no pair of length 1 is drawn twice."""
    edges = np.linspace(0, length, count + 1)
    if whole:
        return rng.integers(edges[:-1].astype(int), edges[1:].astype(int)).astype(float) + 0.5
    return np.minimum(rng.uniform(edges[:-1], edges[1:]), np.nextafter(length, 0))


def share_in_order(
    scores: Floats, y: VectorLike, groups: VectorLike | None, sample_weight: VectorLike | None
) -> float:
    """The share of the pairs that y orders which the scores put strictly in that order."""
    ranking = Ranking.of(y, len(scores), groups)
    weight = weight_vector(sample_weight, len(scores))
    total = weight @ ranking.n_beaten(ranking.level, weight)
    if not total:
        raise ValueError("sample_weight leaves no pair to compare. Give more rows a positive weight.")
    return float(weight @ ranking.n_beaten(scores, weight) / total)


def require_one_per_pair(**sides: Floats) -> None:
    """Check that the two sides of some pairs, given by their names, are equally long."""
    (one, first), (other, second) = sides.items()
    if len(first) != len(second):
        raise ValueError(f"{one} has {len(first)} rows but {other} has {len(second)}. Give one per pair.")
