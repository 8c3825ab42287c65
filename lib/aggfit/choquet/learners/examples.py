"""What a learner learns from."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Self

import numpy as np

from aggfit.choquet.capacity.terms import MINIMA, Terms
from aggfit.core.arrays import Bools, Floats, Integers, Members

_NEARLY_FULL = 0.9
"""Values that cover this share of a scale, such as 0 to 1 or 0 to 100, are taken to be on that scale."""
_ROUNDING = 1e-6
"""A value this little outside [0, 1] is taken to be in it."""


class Kind(Enum):
    COMPARISONS = auto()
    SCORES = auto()


@dataclass(frozen=True, kw_only=True)
class Examples:
    """Rows that each ask for `gap = model(first) − model(second) [+ intercept]` to reach a target.

    A row costs weight · max(0, target − gap), which is Herin's ε. A two-sided row, such as an
    indifference or a score, costs weight · |target − gap|.
    """

    kind: Kind
    first: Floats
    second: Floats
    target: Floats
    weight: Floats
    two_sided: Bools
    intercept: bool = False
    terms: Terms = MINIMA

    @classmethod
    def comparisons(
        cls, better: Floats, worse: Floats, weight: Floats | None = None, indifferent: Bools | None = None
    ) -> Self:
        """A preference asks for a gap of γ = 1, as in Eq. (9), and an indifference for none."""
        tied = np.zeros(len(better), dtype=bool) if indifferent is None else indifferent
        return cls(
            kind=Kind.COMPARISONS,
            first=better,
            second=worse,
            target=np.where(tied, 0.0, 1.0),
            weight=np.ones(len(better)) if weight is None else weight,
            two_sided=tied,
        )

    @classmethod
    def scores(cls, X: Floats, y: Floats, weight: Floats | None = None, intercept: bool = True) -> Self:
        """A score is a two-sided comparison with the origin, whose integral is zero."""
        return cls(
            kind=Kind.SCORES,
            first=X,
            second=np.zeros_like(X),
            target=y,
            weight=np.ones(len(X)) if weight is None else weight,
            two_sided=np.ones(len(X), dtype=bool),
            intercept=intercept,
        )

    def __len__(self) -> int:
        return len(self.target)

    @property
    def n(self) -> int:
        """The number of criteria."""
        return self.first.shape[1]

    @property
    def alternatives(self) -> Floats:
        """Every alternative that was judged."""
        return self.first if self.kind is Kind.SCORES else np.vstack([self.first, self.second])

    @cached_property
    def spread(self) -> float:
        """The largest difference within a row: the size of P's entries."""
        return float(np.abs(self.first - self.second).max(initial=0.0))

    @cached_property
    def unit(self) -> float:
        """The length of the criteria's scale: 1 for Herin's utilities, and 100 for percentages."""
        if not self.terms.any_scale:
            return 1.0
        length = float(np.ptp(self.alternatives, axis=0).max()) or self.spread or 1.0
        round_length = 10.0 ** np.ceil(np.log10(length) - 1e-9)
        return float(round_length) if length >= _NEARLY_FULL * round_length else length

    def require_valid_values(self) -> None:
        if not self.terms.any_scale and np.abs(self.alternatives - 0.5).max(initial=0) > 0.5 + _ROUNDING:
            raise ValueError('terms="product" needs criteria from 0 to 1. Pass scaler=CriteriaScaler().')

    def in_own_unit(self) -> Self:
        """The same examples on a scale of length 1."""
        return replace(self, first=self.first / self.unit, second=self.second / self.unit)

    def take(self, rows: Integers | Bools) -> Self:
        return replace(
            self,
            first=self.first[rows],
            second=self.second[rows],
            target=self.target[rows],
            weight=self.weight[rows],
            two_sided=self.two_sided[rows],
        )

    def merged(self) -> Self:
        """Sorted, with the copies of a row as one row of their total weight."""
        rows = np.column_stack([self.first, self.second, self.target, self.two_sided])
        _, kept, place = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        return replace(self.take(kept), weight=np.bincount(place.ravel(), self.weight).astype(float))

    def columns(self, members: Members) -> Floats:
        """Herin's P on these coalitions: φ(first) − φ(second)."""
        return self.terms.differences(self.first, self.second, members)

    def gaps(self, members: Members, masses: Floats) -> Floats:
        """P m. Both sides are scored together, so that a dense model builds its table once."""
        scores = self.terms.scores(np.vstack([self.first, self.second]), members, masses)
        return scores[: len(self)] - scores[len(self) :]

    def loss(self, gaps: Floats) -> float:
        """The total cost of these gaps, which C multiplies."""
        shortfall = self.target - gaps
        return float(self.weight @ np.where(self.two_sided, np.abs(shortfall), np.maximum(shortfall, 0)))

    def multiplier_bounds(self, C: float) -> tuple[Floats, Floats]:
        """The box of the dual variables: 0 ≤ α ≤ C in (D_k), and from −C for a two-sided row."""
        upper = C * self.weight
        return np.where(self.two_sided, -upper, 0.0), upper
