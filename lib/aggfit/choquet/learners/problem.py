"""What every learning algorithm takes and returns."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, Self

import numpy as np

from aggfit.core.arrays import Bools, Floats, Integers

MAX_CRITERIA_FOR_CUTS = 20
"""Past this, monotone fits impose a sufficient condition in place of all n · 2ⁿ⁻¹ constraints."""
MAX_CRITERIA_FOR_CUTS_ON_SCORES = 9
"""The same for a ridge step on scores, where about as many constraints bind as there are masses."""
_PER_ROW = ("first", "second", "target", "weight", "two_sided")


@dataclass(frozen=True)
class Examples:
    """Rows that each ask for `gap = model(first) − model(second) [+ intercept]` to reach a target.

    A row costs C · weight · max(0, target − gap), or C · weight · |target − gap| if it is two-sided.
    """

    first: Floats
    second: Floats
    target: Floats
    weight: Floats
    two_sided: Bools
    intercept: bool = False

    @classmethod
    def comparisons(
        cls, better: Floats, worse: Floats, weight: Floats | None = None, indifferent: Bools | None = None
    ) -> Self:
        tied = np.zeros(len(better), dtype=bool) if indifferent is None else indifferent
        return cls(better, worse, np.where(tied, 0.0, 1.0), _or_ones(weight, len(better)), tied)

    @classmethod
    def scores(cls, X: Floats, y: Floats, weight: Floats | None = None, intercept: bool = True) -> Self:
        """A score is a two-sided comparison with the origin, whose integral is zero."""
        return cls(X, np.zeros_like(X), y, _or_ones(weight, len(X)), np.ones(len(X), dtype=bool), intercept)

    def __len__(self) -> int:
        return len(self.target)

    @property
    def n(self) -> int:
        """The number of criteria."""
        return self.first.shape[1]

    @cached_property
    def spread(self) -> float:
        """The largest difference within a row: the size of a column's entries."""
        return float(np.abs(self.first - self.second).max(initial=0.0))

    def take(self, rows: Integers | Bools) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _PER_ROW})

    def followed_by(self, others: Self) -> Self:
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(others, name)]) for name in _PER_ROW
        }
        return replace(self, **joined)

    def multiplier_bounds(self, C: float) -> tuple[Floats, Floats]:
        """The box of the dual variables α."""
        return np.where(self.two_sided, -C * self.weight, 0.0), C * self.weight

    def loss(self, gaps: Floats) -> float:
        """The total cost of these gaps at C = 1."""
        shortfall = self.target - gaps
        return float(self.weight @ np.where(self.two_sided, np.abs(shortfall), np.maximum(shortfall, 0)))


class Monotonicity(Enum):
    """How the fast formulation keeps a fit monotone."""

    FREE = auto()
    CUTS = auto()
    SUFFICIENT = auto()


@dataclass(frozen=True, kw_only=True)
class Settings:
    """An estimator's parameters, already validated."""

    method: str = "reweighted_l2"
    monotone: bool = False
    max_order: int | None = None
    formulation: str = "fast"
    backend: str = "auto"
    tol: float = 1e-4
    max_iter: int = 500
    seed: int = 0

    def monotonicity(self, examples: Examples) -> Monotonicity:
        if not self.monotone:
            return Monotonicity.FREE
        every_order = self.max_order is None or self.max_order >= examples.n
        dense_on_scores = self.method != "l1" and every_order and examples.two_sided.all()
        limit = MAX_CRITERIA_FOR_CUTS_ON_SCORES if dense_on_scores else MAX_CRITERIA_FOR_CUTS
        return Monotonicity.CUTS if examples.n <= limit else Monotonicity.SUFFICIENT


@dataclass(frozen=True, kw_only=True)
class Fit:
    """Raw masses, not yet normalised. `members[t, i]` says that criterion i is in term t."""

    members: Bools
    masses: Floats
    objective: float
    intercept: float = 0.0
    converged: bool = True
    n_iter: int = 1
    backends: tuple[str, ...] = ()


def _or_ones(weight: Floats | None, size: int) -> Floats:
    return np.ones(size) if weight is None else weight
