"""Fit stable weights by the best method that the pattern of missing cells allows."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize_scalar

from aggfit.backends import Solver
from aggfit.core.arrays import Floats
from aggfit.core.cost import one_blas_thread
from aggfit.means.deviation import Deviation, Optimum, best_weights
from aggfit.means.objective import MeanProblem, Weights, stack

ROWS_PER_CRITERION = 15
"""With fewer rows than this, poor local minima are common enough to try more starts."""
MANY_ROWS = 2000
THINNING = 8
ROUGH_TOL = 1e-4
"""A table of many rows starts from a rough fit to one row in `THINNING`."""
TIER_RATIO = 0.01
LEAST_WEIGHT = 1e-6
"""To leave the boundary, each tier weighs this share of the one before, and no weight stays zero."""


@dataclass(frozen=True)
class Fitter:
    """`extra_starts` is the most single criteria near which a descent on a small table also starts."""

    solver: Solver
    tol: float
    max_iter: int
    extra_starts: int = 12

    @one_blas_thread()
    def fit(self, problem: MeanProblem) -> Weights:
        """Weights whose tiers cover every criterion: those with no evidence share the last one equally."""
        informative = problem.present.sum(axis=1) > 1  # the mean of one value is that value
        seen = problem.present[informative].any(axis=0)
        equal = np.ones(problem.n)
        if not seen.any():
            return Weights(stack(equal), problem.objective(stack(equal)))
        found = self._search(problem.take(informative, seen))
        tiers = np.zeros((len(found.tiers), problem.n))
        tiers[:, seen] = found.tiers
        tiers = stack(tiers, equal)
        return replace(found, tiers=tiers, objective=problem.objective(tiers))

    def _search(self, problem: MeanProblem) -> Weights:
        incomplete = np.flatnonzero(~problem.present.all(axis=0))
        if len(incomplete) == 0:  # Beliakov's Eq. (4)
            optimum = best_weights(problem.differences, self.solver)
            return Weights(stack(optimum.point, np.ones(problem.n)), optimum.objective)
        if len(incomplete) == 1:  # Eqs. (5)–(6)
            scanned = Bilevel(problem, int(incomplete[0]), self.solver).scan(self.tol, self.max_iter)
            polished = polish(problem, scanned.tiers, self.solver, self.tol, self.max_iter)
            return replace(polished, converged=scanned.converged, n_iter=scanned.n_iter)
        best = None  # the paper stops at one column with gaps
        for start in self._starts(problem):
            found = self._descend(problem, start)
            if best is None or found.objective < best.objective * (1 - self.tol):
                best = found
            if best.objective <= problem.negligible:
                break
        assert best is not None
        return best

    def _starts(self, problem: MeanProblem) -> Iterator[Floats]:
        equal = np.full(problem.n, 1 / problem.n)
        if len(problem) > max(MANY_ROWS, THINNING * ROWS_PER_CRITERION * problem.n):
            rows = np.random.default_rng(0).permutation(len(problem))[: len(problem) // THINNING]
            rough = replace(self, tol=max(self.tol, ROUGH_TOL)).fit(problem.take(rows))
            yield _all_positive(rough.tiers)
            return
        yield frozen_denominators(problem, self.solver)
        yield stack(equal)
        if len(problem) < ROWS_PER_CRITERION * problem.n:
            error_alone = np.abs(problem.differences).sum(axis=0) / problem.present.sum(axis=0)
            for criterion in np.argsort(error_alone, kind="stable")[: self.extra_starts]:
                yield stack(0.9 * np.eye(problem.n)[criterion] + 0.1 * equal)

    def _descend(self, problem: MeanProblem, tiers: Floats) -> Weights:
        """Polish. If that leaves rows on fallback weights, also try from just inside that boundary."""
        found = self._polish_tiers(problem, tiers)
        if (problem.present @ found.tiers[0]).all():
            return found
        inside = self._polish_tiers(problem, _all_positive(found.tiers))
        return inside if inside.objective < found.objective * (1 - self.tol) else found

    def _polish_tiers(self, problem: MeanProblem, tiers: Floats) -> Weights:
        """Polish the first tier, then the later ones on the rows that are left to them."""
        found = polish(problem, tiers, self.solver, self.tol, self.max_iter)
        left = problem.present @ found.tiers[0] == 0
        weightless = found.tiers[0] == 0
        if not left.any():
            return replace(found, tiers=stack(found.tiers[0], np.ones(problem.n)))
        rest = self._polish_tiers(problem.take(left, weightless), found.tiers[1:, weightless])
        tiers = np.zeros((1 + len(rest.tiers), problem.n))
        tiers[0] = found.tiers[0]
        tiers[1:, weightless] = rest.tiers
        return Weights(tiers, problem.objective(tiers), found.converged and rest.converged, found.n_iter)


def _all_positive(tiers: Floats) -> Floats:
    """Nearby weights that are all positive."""
    return stack(TIER_RATIO ** np.arange(len(tiers)) @ tiers + LEAST_WEIGHT)


# Beliakov's bilevel fit, for data in which one variable is sometimes missing (§3.1).
#
# With α = 1 − (that variable's weight) fixed, Eqs. (5)–(6) are an LP in the weights of the others.

NARROWEST_INTERVAL = 1e-12
"""Two values of α that are nearer than this differ only by rounding."""
SMALLEST_SHARE = 0.02
"""A split leaves at least this share of an interval on each side, so that the search always narrows."""


@dataclass(frozen=True)
class Bilevel:
    """A problem whose only missing cells are in `column`."""

    problem: MeanProblem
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


# Local search for stable weights when several criteria have gaps, where the objective isn't convex.

FIRST_RADIUS = 0.25
SMALLEST_RADIUS = 1e-7
LARGEST_RADIUS = 16.0
"""The trust region's radius bounds each weight's step, relative to the denominators that it enters."""
POOR_GAIN = 0.25
GOOD_GAIN = 0.75
"""The region shrinks after a step that gains a poor share of its promise, and grows after a good one."""
FROZEN_STEPS = 3
"""The LPs that make a starting point. The descent does the rest."""
SPREAD = 1e-3
"""This much weight, spread over all criteria, keeps every frozen denominator above zero."""
VANISHED = 1e-9
"""A weight below this moves to the next tier, which changes no residual noticeably."""


def frozen_denominators(problem: MeanProblem, solver: Solver) -> Floats:
    """A starting point: freeze each row's Σ wᵢ, solve the LP that is left, and repeat.

    Its fixed point is not a minimum, since it ignores how the denominators move.
    """
    equal = np.full(problem.n, 1 / problem.n)
    candidates = [stack(equal)]
    for _ in range(FROZEN_STEPS):
        totals = problem.present @ (candidates[-1][0] + SPREAD * equal)
        weights = best_weights(problem.differences / totals[:, None], solver).point
        candidates.append(stack(weights, candidates[-1]))
    return min(candidates, key=problem.objective)


def polish(problem: MeanProblem, tiers: Floats, solver: Solver, tol: float, max_iter: int) -> Weights:
    """Descend on the true objective by LPs on its linearisation, within a trust region.

    Stops when the LP promises a relative gain below `tol`. Rows that use a fallback keep their residual.
    """
    objective = problem.objective(tiers)
    radius = FIRST_RADIUS
    for iteration in range(1, max_iter + 1):
        linear = _linearise(problem, tiers[0], radius)
        optimum = linear.solve(solver, guess=np.zeros(problem.n))
        promised = np.abs(linear.offset).sum() - optimum.objective
        if promised <= tol * objective + problem.negligible or radius < SMALLEST_RADIUS:
            return Weights(tiers, objective, converged=True, n_iter=iteration)
        moved = tiers[0] + linear.balance * optimum.point
        candidate = stack(np.where(moved > VANISHED, moved, 0.0), tiers)
        reached = problem.objective(candidate)
        delivered = (objective - reached) / promised
        if delivered > 0:
            tiers = candidate
            objective = reached
        step = float(np.abs(optimum.point).max())
        if delivered < POOR_GAIN:
            radius = step / 4
        elif delivered > GOOD_GAIN:
            radius = min(max(radius, 2 * step), LARGEST_RADIUS)
    return Weights(tiers, objective, converged=False, n_iter=max_iter)


def _linearise(problem: MeanProblem, weights: Floats, radius: float) -> Deviation:
    """The residuals to first order in z, for a step of `units · z`.

    A criterion's unit is the smallest denominator that it enters, so that the radius bounds the relative
    change of every denominator.
    """
    totals = problem.present @ weights
    if not totals.all():
        problem = problem.take(totals > 0)
        totals = totals[totals > 0]
    residuals = problem.differences @ weights / totals
    units = np.where(problem.present, totals[:, None], 1.0).min(axis=0, initial=1.0)
    jacobian = problem.differences - residuals[:, None] * problem.present
    jacobian *= units
    jacobian /= totals[:, None]
    lower = np.maximum(-weights / units, -radius)
    upper = np.full(problem.n, radius)
    return Deviation(matrix=jacobian, offset=residuals, balance=units, total=0.0, lower=lower, upper=upper)
