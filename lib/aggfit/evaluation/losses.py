"""Smooth losses of the rows' scores. Each is minus a log-likelihood, so that a prior can be added to it."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy.special import expit, logit

from aggfit.core.arrays import Floats, Integers
from aggfit.evaluation.ranking import RowPairs

ANSWERS_PER_ROW = 1.5
"""A row's noise recurs in all its pairs. Together they say about as much as this many independent answers."""
_LEAST_NOISE = 0.005
"""In standard deviations of y. Exact scores would otherwise have no finite optimum."""


class Value(NamedTuple):
    loss: float
    by_score: Floats
    by_own: Floats
    """The gradient in the loss's own parameters."""


class Loss(Protocol):
    def start(self) -> Floats:
        """The loss's own parameters, such as an intercept, for scores of zero."""

    def __call__(self, scores: Floats, own: Floats) -> Value: ...


@dataclass(frozen=True)
class PairLoss:
    """The log-odds that row `first` beats row `second` are the difference of their scores."""

    first: Integers
    second: Integers
    wins: Floats
    """1 for a preference, and ½ for an indifference."""
    weight: Floats

    @classmethod
    def of_table(cls, pairs: RowPairs, row_weight: Floats) -> Self:
        """For pairs that share their rows, and so count for less."""
        n_rows = row_weight.sum() ** 2 / (row_weight @ row_weight)  # a row that weighs little is hardly one
        share = min(1.0, ANSWERS_PER_ROW * n_rows / len(pairs.weight))
        return cls(pairs.better, pairs.worse, np.ones(len(pairs.weight)), share * pairs.weight)

    def start(self) -> Floats:
        return np.zeros(0)

    def __call__(self, scores: Floats, own: Floats) -> Value:
        gaps = scores[self.first] - scores[self.second]
        # log(1 + eᵍ) and its slope, from one exponential that can't overflow
        small = np.exp(-np.abs(gaps))
        loss = self.weight @ (np.maximum(gaps, 0) + np.log1p(small) - self.wins * gaps)
        by_gap = self.weight * (np.where(gaps > 0, 1, small) / (1 + small) - self.wins)
        by_score = np.bincount(self.first, by_gap, len(scores)) - np.bincount(
            self.second, by_gap, len(scores)
        )
        return Value(float(loss), by_score.astype(float), own)


@dataclass(frozen=True)
class ScoreLoss:
    """Residuals are logistic: like Huber's loss, this is quadratic near zero and straight far from it.

    Its own parameters are the intercept, and the log of the noise above its floor.
    """

    target: Floats
    intercept: bool
    weight: Floats

    def start(self) -> Floats:
        return np.array([0.0, -1.0])

    def __call__(self, scores: Floats, own: Floats) -> Value:
        intercept, log_noise = own
        noise = _LEAST_NOISE + np.exp(log_noise)
        residuals = (scores + self.intercept * intercept - self.target) / noise
        loss = np.sum(self.weight * (2 * np.logaddexp(residuals / 2, -residuals / 2) + np.log(noise)))
        by_score = self.weight * np.tanh(residuals / 2) / noise
        by_noise = self.weight.sum() / noise - by_score @ residuals
        by_own = np.array([self.intercept * by_score.sum(), by_noise * np.exp(log_noise)])
        return Value(float(loss), by_score, by_own)


@dataclass(frozen=True)
class ClassLoss:
    """The cumulative logit: the log-odds that a row is above class k are its score less cut k.

    Its own parameters are the first cut, and the logs of the steps to the others.
    """

    level: Integers
    weight: Floats

    def start(self) -> Floats:
        shares = np.cumsum(np.bincount(self.level, self.weight))[:-1] / self.weight.sum()
        cuts = logit(shares.clip(1e-12, 1 - 1e-12))
        return np.r_[cuts[0], np.log(np.maximum(np.diff(cuts), 1e-12))]

    def cuts(self, own: Floats) -> Floats:
        return np.cumsum(np.r_[own[0], np.exp(own[1:])])

    def __call__(self, scores: Floats, own: Floats) -> Value:
        edges = np.r_[-np.inf, self.cuts(own), np.inf]
        above_lower = scores - edges[self.level]
        below_upper = edges[self.level + 1] - scores
        # A class's chance is σ(above_lower) · σ(below_upper) · (1 − exp(−width)), which loses no digits.
        widths = np.exp(own[1:])
        class_weight = np.bincount(self.level, self.weight)[1:-1]
        loss = self.weight @ (np.logaddexp(0, -above_lower) + np.logaddexp(0, -below_upper))
        loss -= class_weight @ np.log(-np.expm1(-widths))

        too_low = self.weight * expit(-above_lower)
        too_high = self.weight * expit(-below_upper)
        by_cut = np.bincount(self.level, too_low)[1:] - np.bincount(self.level, too_high)[:-1]
        by_step = np.cumsum(by_cut[::-1])[::-1]  # a step moves every later cut
        by_width = by_step[1:] - class_weight * np.exp(-widths) / -np.expm1(-widths)
        return Value(float(loss), too_high - too_low, np.r_[by_step[0], by_width * widths])
