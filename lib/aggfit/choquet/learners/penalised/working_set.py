"""Which examples a ridge step optimises. The multipliers of the others stay at a bound."""

from dataclasses import dataclass, field, replace

import numpy as np

from aggfit.choquet.learners.penalised import cuts
from aggfit.choquet.learners.problem import Examples
from aggfit.core.arrays import Bools, Floats, Integers

SOLVED_WHOLE = 250  # without a start, this many examples are solved at once
_MARGIN_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Dual:
    """A step's multipliers, which also start the next: those of the examples, then of any constraints."""

    C: float
    alpha: Floats
    slack: Floats
    """Each example's gap, less its target."""
    intercept: float = 0.0
    cuts: Integers = field(default_factory=lambda: cuts.NO_CUTS)

    @property
    def on_margin(self) -> Bools:
        return np.abs(self.slack) <= 1e-6


def moved(examples: Examples, start: Dual, C: float) -> Dual:
    """A start from another C, with the same multipliers at their bounds."""
    p = len(examples)
    alpha = start.alpha * (C / start.C)
    for before, after in zip(*map(examples.multiplier_bounds, (start.C, C)), strict=True):
        alpha[:p] = np.where(start.alpha[:p] == before, after, alpha[:p])
    return replace(start, C=C, alpha=alpha)


def first_working_set(examples: Examples, start: Dual) -> tuple[Bools, Dual]:
    """The examples to optimise, and the start with all the others exactly at a bound."""
    p = len(examples)
    alpha, working = start.alpha[:p], start.on_margin
    lower, upper = examples.multiplier_bounds(start.C)
    working |= np.minimum(alpha - lower, upper - alpha) > 1e-6 * upper
    if np.count_nonzero(alpha) <= SOLVED_WHOLE:
        working |= alpha != 0
    nearest = np.argsort(np.abs(start.slack), kind="stable")
    count = 3 * np.count_nonzero(start.on_margin) // 2 + 40 + p // 150
    working[nearest[:count]] = True
    # With an intercept, the working multipliers must be able to balance the others.
    while examples.intercept and abs(alpha[~working].sum()) > upper[working].sum() / 2:
        count *= 2
        working[nearest[:count]] = True
    nearer_bound = np.where(alpha - lower <= upper - alpha, lower, upper)
    return working, replace(start, alpha=np.r_[np.where(working, alpha, nearer_bound), start.alpha[p:]])


def misplaced(examples: Examples, dual: Dual, working: Bools, slack_at_start: Floats) -> Integers:
    """Fixed examples whose margin contradicts their multiplier, those that crossed it first."""
    lower, upper = examples.multiplier_bounds(dual.C)
    alpha, slack = dual.alpha[: len(working)], dual.slack
    too_small = (slack < -_MARGIN_TOLERANCE) & (alpha < upper)
    too_large = (slack > _MARGIN_TOLERANCE) & (alpha > lower)
    wrong = np.flatnonzero((too_small | too_large) & ~working)
    crossing = np.abs(slack_at_start[wrong] / slack[wrong])
    return wrong[np.argsort(crossing, kind="stable")[: max(150, np.count_nonzero(working) // 2)]]
