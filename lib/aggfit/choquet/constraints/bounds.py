"""A bound on Shapley values or interactions, as one row on the raw masses.

Criterion i's Shapley value is Σ m_A / |A| over the A that hold i. A pair's interaction is Σ m_A / (|A| − 1)
over the A that hold both, where a maximum counts against it. Raw masses don't sum to 1, so a bound b is
written as b · Σ m.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.core.arrays import Bools, Floats, Members

_TOLERANCE = 1e-10
"""A smaller violation, as a share of the total mass, is rounding."""

Group = tuple[int, ...]
"""Criteria, by their places."""


@dataclass(frozen=True)
class Bound:
    """Σ factor · index ≥ least. One criterion's index is its Shapley value, and a pair's its interaction."""

    factors: dict[Group, float]
    least: float = 0.0
    also_needed: tuple[Group, ...] = ()
    """Larger terms, without which this and the other bounds can't all be met."""

    def rows(self, coalitions: Coalitions) -> sparse.csr_array:
        return sparse.csr_array(self._row(coalitions)[None])

    def violated(self, members: Members, masses: Floats) -> Floats:
        """The row, if it is broken. The masses should total about 1."""
        rows = self._row(Coalitions(members.shape[1], members))[None]
        return rows[rows @ masses < -_TOLERANCE]

    def needed_terms(self, n: int) -> Bools:
        return as_members([*self.factors, *self.also_needed], n)

    def _row(self, coalitions: Coalitions) -> Floats:
        sizes = coalitions.sum_over_members(np.ones(coalitions.n))
        is_maximum = coalitions.is_maximum
        row = np.full(len(coalitions), -self.least)
        for group, factor in self.factors.items():
            in_group = np.bincount(group, minlength=coalitions.n).astype(float)
            holds_group = coalitions.sum_over_members(in_group) == len(group)
            signs = np.where(is_maximum[holds_group], (-1) ** (len(group) - 1), 1)
            row[holds_group] += signs * factor / (sizes[holds_group] - len(group) + 1)
        return row


def as_members(groups: list[Group], n: int) -> Bools:
    members = np.zeros((len(groups), n), dtype=bool)
    for member, group in zip(members, groups, strict=True):
        member[list(group)] = True
    return members
