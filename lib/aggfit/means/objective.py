"""What stable weights minimise: Beliakov's Eq. (3) after g, for any pattern of missing cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from aggfit.core.arrays import Bools, Floats, Integers
from aggfit.means.tiers import row_weights

ROUNDING = 1e-11
"""The objective can be trusted to this share of the sum of all differences."""


@dataclass(frozen=True)
class Problem:
    """Minimise Σ |residual|, where a row's residual is Σ wᵢ (g(xᵢ) − g(y)) / Σ wᵢ over present criteria."""

    differences: Floats
    """g(xᵢ) − g(y), and zero where xᵢ is missing."""
    present: Bools

    @classmethod
    def of(cls, gx: Floats, gy: Floats) -> Self:
        """From values that g has already transformed, with NaN for a missing one."""
        present = ~np.isnan(gx)
        return cls(np.where(present, gx - gy[:, None], 0.0), present)

    def __len__(self) -> int:
        return len(self.present)

    @property
    def n(self) -> int:
        """The number of criteria."""
        return self.present.shape[1]

    @cached_property
    def negligible(self) -> float:
        """A change in the objective that is only rounding."""
        return ROUNDING * float(np.abs(self.differences).sum())

    def take(self, rows: Bools | Integers | slice, columns: Bools | slice = slice(None)) -> Self:
        return type(self)(self.differences[rows][:, columns], self.present[rows][:, columns])

    def residuals(self, tiers: Floats) -> Floats:
        return np.einsum("ij,ij->i", row_weights(tiers, self.present), self.differences)

    def objective(self, tiers: Floats) -> float:
        return float(np.abs(self.residuals(tiers)).sum())


@dataclass(frozen=True)
class Weights:
    """A candidate answer. Its tiers cover every criterion."""

    tiers: Floats
    objective: float
    converged: bool = True
    n_iter: int = 1
