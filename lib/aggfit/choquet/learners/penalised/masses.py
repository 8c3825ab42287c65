"""An iterate of Algorithm 1. At 28 criteria it takes 2 GB, so nothing here makes a temporary copy."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.learners.penalised.steps import is_worth_listing
from aggfit.core.arrays import Floats
from aggfit.core.compiled import compiled

NEGLIGIBLE = 1e-6
"""A mass this small beside the largest is set to zero, and never returns."""
COLLAPSED = 1e-9
"""Masses whose sizes total less move no gap. They only shrink further, and never settle in relative terms."""


@dataclass(frozen=True)
class Masses:
    coalitions: Coalitions
    values: Floats

    @classmethod
    def ones(cls, coalitions: Coalitions) -> Self:
        return cls(coalitions, np.broadcast_to(1.0, len(coalitions)))

    def change_from(self, old: Self) -> float:
        """The largest change of a mass, relative to its old size."""
        return _compare(self.values, old.values)[0]

    def penalty(self, old: Self) -> float:
        """½ Σ (m / old m)²"""
        return _compare(self.values, old.values)[1]

    def have_collapsed(self) -> bool:
        return _sizes(self.values)[1] < COLLAPSED

    def without_negligible(self) -> Self:
        """This uses up the values."""
        largest = _sizes(self.values)[0]
        survivors = _zero_below(self.values, NEGLIGIBLE * largest)
        if self.coalitions.complete:
            return self.without_zeros() if is_worth_listing(survivors, len(self.values)) else self
        return self.without_zeros() if survivors < len(self.values) else self

    def without_zeros(self) -> Self:
        kept = np.flatnonzero(self.values)
        return type(self)(self.coalitions.take(kept), self.values[kept])


@compiled(error_model="numpy")
def _compare(new: Floats, old: Floats) -> tuple[float, float]:
    change = 0.0
    penalty = 0.0
    for i in range(len(new)):
        if old[i] != 0:
            ratio = new[i] / old[i]
            change = max(change, abs(ratio - 1))
            penalty += ratio * ratio / 2
    return change, penalty


@compiled()
def _sizes(masses: Floats) -> tuple[float, float]:
    """The largest size, and the total."""
    largest = 0.0
    total = 0.0
    for mass in masses:
        largest = max(largest, abs(mass))
        total += abs(mass)
    return largest, total


@compiled()
def _zero_below(masses: Floats, threshold: float) -> int:
    survivors = 0
    for i in range(len(masses)):
        survives = abs(masses[i]) > threshold
        masses[i] = masses[i] if survives else 0.0
        survivors += survives
    return survivors
