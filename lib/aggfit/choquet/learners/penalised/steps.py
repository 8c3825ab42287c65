"""The bookkeeping by which several values of C share their ridge steps.

C only caps the multipliers. So a step solved at the largest C also serves each smaller C that no multiplier
reaches. The others branch off there, and go on later with that step's Gram matrix and a warm start.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from aggfit.choquet.learners.contract import Fit, Settings
from aggfit.choquet.learners.penalised.cuts import RidgeWithCuts
from aggfit.choquet.learners.penalised.masses import Masses
from aggfit.choquet.learners.penalised.problem import Monotone, Problem
from aggfit.choquet.learners.penalised.ridge.signs import RidgeWithSigns
from aggfit.choquet.learners.penalised.ridge.step import Ridge
from aggfit.choquet.learners.penalised.ridge.working_set import Dual
from aggfit.core.progress import Tick, progress

_RIDGES = {
    Monotone.NOT: Ridge,
    Monotone.BY_CUTS: RidgeWithCuts,
    Monotone.BY_SUFFICIENT_CONDITION: RidgeWithSigns,
}


@dataclass
class Steps:
    """The steps of some values of C that have had the same masses so far."""

    problem: Problem
    Cs: list[float]
    branches: list[tuple[Masses, "Steps"]]
    """Where the values of C that branch off wait, with the masses that they go on from."""
    tick: Tick
    k: int = 0
    """How many steps were taken."""
    dual: Dual | None = None
    shared_ridge: Ridge | None = None
    """A branch's first step, which a larger C has already set up."""
    last_weights: Masses | None = None

    def solve(self, weighted_by: Masses) -> Masses:
        """The solution of (P_k), where m⁽ᵏ⁾ is `weighted_by`. For a monotone fit, that of (P_k^C)."""
        self.last_weights = weighted_by
        problem = self.problem.on(weighted_by.coalitions)
        self.problem = problem  # so that the next step can reuse its P
        ridge = self.shared_ridge or _RIDGES[problem.monotone](problem, weighted_by.values)
        self.shared_ridge = None
        values, self.dual = ridge.solve(self.Cs[-1], self.dual)

        reached = (np.abs(self.dual.alpha) / problem.examples.weight).max()
        if split := bisect_left(self.Cs[:-1], reached):
            self.branches.append((weighted_by, replace(self, Cs=self.Cs[:split], shared_ridge=ridge)))
            self.Cs = self.Cs[split:]
        self.k += 1
        self.tick()
        return Masses(weighted_by.coalitions, values)

    def fits(self, last: Masses, converged: bool) -> dict[float, Fit]:
        """The answer for each C that came this far."""
        assert self.dual is not None
        assert self.last_weights is not None
        examples = self.problem.examples
        penalty = last.penalty(self.last_weights)
        loss = examples.loss(self.dual.slack + examples.target)
        terms = last.without_zeros()
        return {
            C: Fit(
                members=terms.coalitions.members,
                masses=terms.values,
                objective=penalty + C * loss,
                intercept=self.dual.intercept,
                converged=converged,
                n_iter=self.k,
                backends=self.problem.solver.used,
            )
            for C in self.Cs
        }


Loop = Callable[[Masses, Steps, Settings], tuple[Masses, bool]]


def for_each_C(loop: Loop, start: Masses, problem: Problem, Cs: list[float], settings: Settings) -> list[Fit]:
    """The fits that `loop` would give if it ran from `start` once for each C."""
    fits: dict[float, Fit] = {}
    branches: list[tuple[Masses, Steps]] = []
    with progress("Ridge steps", settings.verbose, unit="steps") as tick:
        branches.append((start, Steps(problem, Cs, branches, tick)))
        while branches:
            m, steps = branches.pop()
            fits |= steps.fits(*loop(m, steps, settings))
    return [fits[C] for C in Cs]
