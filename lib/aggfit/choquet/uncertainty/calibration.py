"""From the gaps that several models give a pair to the chance that its first member wins."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from aggfit.core.arrays import Floats

# Both parameters are read off a grid, under weak log-normal priors that keep them finite on few answers.
# The grid's steps are in the prior's standard deviations.
_NOISE_STEPS = np.linspace(-3, 5, 81)
_NOISE_MEDIAN = 0.2
_NOISE_SPREAD = 1.5
_DOUBT_STEPS = np.linspace(-3, 3, 21)
_DOUBT_MEDIAN = 0.5
_DOUBT_SPREAD = 0.5


@dataclass(frozen=True)
class Calibration:
    """Log-odds of mean / √(noise² + (doubt · sd)²), from the mean and deviation of the models' gaps."""

    noise: float
    """How careless the answers are, as a gap."""
    doubt: float
    """How much the models' disagreement counts."""

    @classmethod
    def fit(cls, held_out: Floats, wins: Floats, weight: Floats, unit: float) -> Self:
        """`held_out[pair, model]` is a gap, or NaN if the model saw the pair. `unit` is a typical gap.

        `wins` is 1 where the first member won, and ½ for an indifference.
        """
        known = ~np.isnan(held_out).all(axis=1)
        mean, sd = _moments(held_out[known])
        wins = wins[known]
        # Weights that sum to 1 mean shares, not that less than one answer was given.
        weight = weight[known] / min(weight.mean() if len(weight) else 1, 1)
        noises = unit * _NOISE_MEDIAN * np.exp(_NOISE_SPREAD * _NOISE_STEPS)
        doubts = _DOUBT_MEDIAN * np.exp(_DOUBT_SPREAD * _DOUBT_STEPS)
        costs = np.add.outer(_NOISE_STEPS**2, _DOUBT_STEPS**2) / 2
        for cost, noise in zip(costs, noises, strict=True):
            odds = mean / np.hypot(noise, np.outer(doubts, sd))
            cost += (np.logaddexp(0, odds) - wins * odds) @ weight
        row, column = np.unravel_index(costs.argmin(), costs.shape)
        return cls(float(noises[row]), float(doubts[column]))

    @property
    def noise_sd(self) -> float:
        """The standard deviation of the normal noise that acts most like this logistic noise."""
        return 1.7 * self.noise

    def probability(self, gaps: Floats) -> Floats:
        mean, sd = _moments(gaps)
        return expit(mean / np.hypot(self.noise, self.doubt * sd))


def _moments(gaps: Floats) -> tuple[Floats, Floats]:
    count = (~np.isnan(gaps)).sum(axis=1)
    mean = np.nansum(gaps, axis=1) / count
    return mean, np.sqrt(np.nansum((gaps - mean[:, None]) ** 2, axis=1) / np.maximum(count - 1, 1))
