"""Local search for stable weights when several criteria have gaps, where the objective isn't convex."""

import numpy as np

from aggfit.backends import Solver
from aggfit.core.arrays import Floats
from aggfit.means.deviation import Deviation, best_weights
from aggfit.means.problem import Problem, Weights
from aggfit.means.tiers import stack

SMALLEST_RADIUS = 1e-7
VANISHED = 1e-9
"""A weight below this moves to the next tier, which changes no residual noticeably."""


def frozen_denominators(problem: Problem, solver: Solver, steps: int = 3) -> Floats:
    """A starting point: freeze each row's Σ wᵢ, solve the LP that is left, and repeat.

    Its fixed point is not a minimum, since it ignores how the denominators move.
    """
    equal = np.full(problem.n, 1 / problem.n)
    candidates = [stack(equal)]
    for _ in range(steps):
        totals = problem.present @ (candidates[-1][0] + 1e-3 * equal)
        weights = best_weights(problem.differences / totals[:, None], solver).point
        candidates.append(stack(weights, candidates[-1]))
    return min(candidates, key=problem.objective)


def polish(problem: Problem, tiers: Floats, solver: Solver, tol: float, max_iter: int) -> Weights:
    """Descend on the true objective by LPs on its linearisation, within a trust region.

    Stops when the LP promises a relative gain below `tol`. Rows that use a fallback keep their residual.
    """
    objective, radius = problem.objective(tiers), 0.25
    for iteration in range(1, max_iter + 1):
        linear = _linearise(problem, tiers[0], radius)
        optimum = linear.solve(solver, guess=np.zeros(problem.n))
        promised = np.abs(linear.offset).sum() - optimum.objective
        if promised <= tol * objective + problem.negligible or radius < SMALLEST_RADIUS:
            return Weights(tiers, objective, True, iteration)
        moved = tiers[0] + linear.balance * optimum.point
        candidate = stack(np.where(moved > VANISHED, moved, 0.0), tiers)
        reached = problem.objective(candidate)
        delivered = (objective - reached) / promised
        if delivered > 0:
            tiers, objective = candidate, reached
        step = float(np.abs(optimum.point).max())
        if delivered < 0.25:
            radius = step / 4
        elif delivered > 0.75:
            radius = min(max(radius, 2 * step), 16.0)
    return Weights(tiers, objective, False, max_iter)


def _linearise(problem: Problem, weights: Floats, radius: float) -> Deviation:
    """The residuals to first order in z, for a step of `units · z`.

    A criterion's unit is the smallest denominator that it enters, so that the radius bounds the relative
    change of every denominator.
    """
    totals = problem.present @ weights
    if not totals.all():
        problem, totals = problem.take(totals > 0), totals[totals > 0]
    residuals = problem.differences @ weights / totals
    units = np.where(problem.present, totals[:, None], 1.0).min(axis=0, initial=1.0)
    jacobian = problem.differences - residuals[:, None] * problem.present
    jacobian *= units
    jacobian /= totals[:, None]
    lower = np.maximum(-weights / units, -radius)
    return Deviation(jacobian, residuals, units, 0.0, lower, np.full(problem.n, radius))
