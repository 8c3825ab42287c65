"""Local search for stable weights when several criteria have gaps, where the objective isn't convex."""

import numpy as np

from aggfit.backends import Solver
from aggfit.core.arrays import Floats
from aggfit.means.deviation import Deviation, best_weights
from aggfit.means.objective import Problem, Weights
from aggfit.means.tiers import stack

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


def frozen_denominators(problem: Problem, solver: Solver) -> Floats:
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


def polish(problem: Problem, tiers: Floats, solver: Solver, tol: float, max_iter: int) -> Weights:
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


def _linearise(problem: Problem, weights: Floats, radius: float) -> Deviation:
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
