"""Beliakov's bilevel fit, for data in which one variable is sometimes missing (§3.1).

With α = 1 − (that variable's weight) fixed, Eqs. (5)–(6) are an LP in the weights of the others.
"""

import heapq
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize_scalar

from aggfit.backends import Solver
from aggfit.core.arrays import Floats
from aggfit.means.deviation import Optimum, best_weights
from aggfit.means.objective import Problem, Weights
from aggfit.means.tiers import stack

NARROWEST_INTERVAL = 1e-12
"""Two values of α that are nearer than this differ only by rounding."""
SMALLEST_SHARE = 0.02
"""A split leaves at least this share of an interval on each side, so that the search always narrows."""


@dataclass(frozen=True)
class Bilevel:
    """A problem whose only missing cells are in `column`."""

    problem: Problem
    column: int
    solver: Solver

    def inner(self, alpha: float, guess: Floats | None = None) -> Optimum:
        """The best wⁿ⁻¹ for this α, with Eq. (5) for the rows that lack xₙ and Eq. (6) for the others."""
        others, own = self._columns
        # The weights sum to 1, so Eq. (6)'s constant (1 − α) g(xₙ) can join every column.
        complete = self.problem.present[:, [self.column]]
        differences = np.where(complete, alpha * others + (1 - alpha) * own, others)
        return best_weights(differences, self.solver, guess)

    def brent(self) -> Weights:
        """The paper's outer search. It finds a local minimum, and never tries α = 0 or 1."""
        tried: dict[float, Optimum] = {}

        def objective(alpha: float) -> float:
            tried[alpha] = self.inner(alpha)
            return tried[alpha].objective

        minimize_scalar(objective, bounds=(0, 1), method="bounded")
        return self._best(tried, converged=True)

    def scan(self, tol: float = 1e-8, max_iter: int = 500) -> Weights:
        """The global minimum, to a relative `tol`: split each interval of α that might hold a better one."""
        tried = {0.0: self.inner(0.0), 1.0: self.inner(1.0)}
        intervals = [(self._floor(0.0, 1.0, tried), 0.0, 1.0)]
        while True:
            floor, low, high = heapq.heappop(intervals)
            best = min(optimum.objective for optimum in tried.values())
            cannot_improve = floor >= best * (1 - tol) - self.problem.negligible
            settled = cannot_improve or high - low < NARROWEST_INTERVAL
            if settled or len(tried) >= max_iter:
                return self._best(tried, converged=settled)
            share = self._split_share(low, high, tried)
            middle = low + share * (high - low)
            guess = (1 - share) * tried[low].point + share * tried[high].point
            tried[middle] = self.inner(middle, guess)
            for ends in pairwise((low, middle, high)):
                heapq.heappush(intervals, (self._floor(*ends, tried), *ends))

    def _floor(self, low: float, high: float, tried: dict[float, Optimum]) -> float:
        """A lower bound on the objective between two values of α.

        Any signs u in [−1, 1] bound the inner LP by the least entry of uᵀ · differences. Moving u
        linearly between the two ends' dual solutions makes each entry a parabola in α.
        """
        signs = np.array([tried[low].signs, tried[high].signs])
        slope = self._slopes(signs)
        others, _ = self._columns
        alphas = np.array([[low], [high]])
        # At the share s of the interval, an entry is start + s · (end − start) − s · (1 − s) · sag.
        start, end = signs @ others - (1 - alphas) * slope
        sag = (high - low) * (slope[1] - slope[0])
        bottom = np.clip(0.5 - (end - start) / (2 * np.where(sag > 0, sag, np.inf)), 0, 1)
        lowest = start + bottom * (end - start) - bottom * (1 - bottom) * sag
        return max(0.0, float(np.min([start, end, lowest])))

    def _split_share(self, low: float, high: float, tried: dict[float, Optimum]) -> float:
        """Where the tangents at the ends of a dip meet, which finds a kink sooner than halving does."""
        left = self._slopes(tried[low].signs) @ tried[low].point
        right = self._slopes(tried[high].signs) @ tried[high].point
        if not left < 0 < right:
            return 0.5
        chord = (tried[high].objective - tried[low].objective) / (high - low)
        return float(np.clip((right - chord) / (right - left), SMALLEST_SHARE, 1 - SMALLEST_SHARE))

    def _slopes(self, signs: Floats) -> Floats:
        """The derivative in α of uᵀ · differences."""
        others, own = self._columns
        return (signs * self.problem.present[:, self.column]) @ others - signs @ own

    @cached_property
    def _columns(self) -> tuple[Floats, Floats]:
        """The differences of the complete criteria, and those of the one with gaps."""
        others = np.delete(self.problem.differences, self.column, axis=1)
        own = self.problem.differences[:, [self.column]]
        return others, own

    def _best(self, tried: dict[float, Optimum], converged: bool) -> Weights:
        alpha = min(tried, key=lambda alpha: tried[alpha].objective)
        others = tried[alpha].point
        tiers = stack(
            np.insert(alpha * others, self.column, 1 - alpha),  # Eq. (1)
            np.insert(others, self.column, 0.0),  # for rows with a gap, when α = 0
            np.ones(self.problem.n),
        )
        return Weights(tiers, tried[alpha].objective, converged, len(tried))
