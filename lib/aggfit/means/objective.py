"""What stable weights minimise, and how a table with gaps becomes that problem."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from aggfit.core.arrays import Bools, Floats, Integers
from aggfit.core.inputs import Criteria, label_at
from aggfit.means.generators import Generator, weighted_terms

# Weights in tiers: a row uses the first tier that gives weight to any of its present criteria.
#
# Tiers are the rows of a matrix. They stand for the limit of w⁰ + εw¹ + ε²w² + … as ε vanishes, so a
# mean with fallback weights is as stable as any other.


def row_weights(tiers: Floats, present: Bools) -> Floats:
    """Each row's weights, by Beliakov's Eq. (1). They sum to 1, or to 0 where no tier applies."""
    weights = present * tiers[0]
    totals = weights.sum(axis=1)
    for tier in tiers[1:]:
        left = totals == 0
        weights[left] = present[left] * tier
        totals[left] = weights[left].sum(axis=1)
    return weights / np.where(totals > 0, totals, 1.0)[:, None]


def stack(*tiers: Floats) -> Floats:
    """Tiers in order of precedence, less the entries that no row could ever use."""
    kept = []
    unused = np.ones(tiers[0].shape[-1], dtype=bool)
    for tier in np.vstack(tiers):
        usable = tier * unused
        if usable.any():
            kept.append(usable / usable.sum())
            unused &= usable == 0
    return np.array(kept)


# What stable weights minimise: Beliakov's Eq. (3) after g, for any pattern of missing cells.

ROUNDING = 1e-11
"""The objective can be trusted to this share of the sum of all differences."""


@dataclass(frozen=True)
class MeanProblem:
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


# Turn a table and its scores into a problem, and say what in them can't be fitted.

TRACE = 1e-9
"""Enough weight to carry an infinite g(x), and too little to move anything else."""
_SHIFT = (
    "Correct it, shift the values away from where g is infinite (usually 0), or choose another generator."
)
_WIDEN_BOUNDS = (
    "The scaler turns each column's worst value into 0. Unless the cell is wrong, give the column bounds "
    "wider than the data, or levels that start with an unused word. Or choose another generator."
)


@dataclass(frozen=True)
class Observations:
    """g(X) and g(y), with their labels.

    Where g is infinite, as at zero under a logarithm, an equally infinite score fits at any positive
    weight. Any other score would force that criterion's weight to zero, so it is refused.
    """

    gx: Floats
    gy: Floats
    criteria: Criteria
    rows: pd.Index
    scaled: bool = False
    """Whether X came through a scaler, which would undo any shift of its values."""

    @classmethod
    def of(
        cls, X: Floats, y: Floats, g: Generator, criteria: Criteria, rows: pd.Index, *, scaled: bool = False
    ) -> "Observations":
        gx = g.transform(X, criteria, rows)
        gy = g.transform(y[:, None], ["y"], rows)[:, 0]
        if g.overflows(X) or g.overflows(y):
            raise ValueError(f"The {g.name} generator overflows on these values. Rescale X and y to [0, 1].")
        if np.isnan(gx).all():
            raise ValueError("Every cell of X is missing (NaN). Give at least one value.")
        return cls(gx, gy, criteria, rows, scaled)

    def problem(self, weight: Floats) -> MeanProblem:
        """The finite part. Raises if no weights give a finite objective, and warns of what is left out."""
        filled = ~np.isnan(self.gx)
        self._check_infinities(filled)
        if not filled.any(axis=1).all():
            empty = np.flatnonzero(~filled.any(axis=1))
            _warn(f"{len(empty)} row(s) of X have no values and are ignored, first {self._row(empty[0])}.")
        kept = np.isfinite(self.gy)
        # A residual is linear in the row's values, so scaling them weighs it.
        problem = MeanProblem.of(self.gx[kept] * weight[kept, None], self.gy[kept] * weight[kept])
        self._warn_if_unlinked(problem.present)
        return problem

    def completed(self, tiers: Floats) -> Floats:
        """Tiers fitted to the finite part, amended so that the infinite cells fit too."""
        matches = self._matches()
        unmet = ~(matches & (row_weights(tiers, ~np.isnan(self.gx)) > 0)).any(axis=1)
        return stack(tiers[0] + TRACE * matches[unmet].any(axis=0), tiers)

    def objective(self, tiers: Floats, weight: Floats) -> float:
        with np.errstate(invalid="ignore"):
            differences = np.where(self._matches(), 0.0, self.gx - self.gy[:, None])
        weights = row_weights(tiers, ~np.isnan(self.gx))
        residuals = weighted_terms(differences, weights).sum(axis=1)
        fitted_at_infinity = (self._matches() & (weights > 0)).any(axis=1)
        return float(np.abs(weight * residuals)[~fitted_at_infinity].sum())

    def _matches(self) -> Bools:
        """The cells whose g is infinite, as is their row's g(y)."""
        return np.isinf(self.gx) & (self.gx == self.gy[:, None])

    def _check_infinities(self, filled: Bools) -> None:
        for row, column in np.argwhere(np.isinf(self.gx) & ~self._matches())[:1]:
            raise ValueError(
                f"g(x) is infinite in {self._row(row)}, column {self.criteria[column]!r}, as for a zero in a "
                "geometric mean. With any weight that cell would decide the row's score, and it doesn't. "
                f"{_WIDEN_BOUNDS if self.scaled else _SHIFT}"
            )
        unexplained = np.isinf(self.gy) & filled.any(axis=1) & ~self._matches().any(axis=1)
        for row in np.flatnonzero(unexplained)[:1]:
            raise ValueError(f"g(y) is infinite in {self._row(row)}, which no weights can reach. {_SHIFT}")

    def _warn_if_unlinked(self, present: Bools) -> None:
        """Only criteria that share a row, directly or through others, can be weighed against each other."""
        counts = present.astype(float)
        _, group = connected_components(counts.T @ counts)
        votes = 1 + present.any(axis=0) / 2  # an empty column loses a tie
        largest = np.bincount(group, weights=votes).argmax()
        apart = group != largest
        if apart.any():
            _warn(
                f"{self._names(apart)} never share a row with the other criteria, so the data can't say "
                "how much they weigh beside them. Add rows that have both, or drop those columns."
            )

    def _row(self, place: int | np.integer) -> str:
        return f"row {label_at(self.rows, place)!r}"

    def _names(self, columns: Bools) -> list[object]:
        return [self.criteria[column] for column in np.flatnonzero(columns)]


def _warn(message: str) -> None:
    warnings.warn(message, UserWarning, stacklevel=3)
