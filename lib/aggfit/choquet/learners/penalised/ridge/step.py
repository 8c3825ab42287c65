"""One ridge step, (P_k): minimise C · loss + ½ Σ (m / scale)², through its dual (D_k).

Most multipliers sit at a bound. Those of a working set are optimised, all margins are then checked, and
examples on the wrong side join the set. When there is none, the answer is the optimum of the whole.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aggfit.backends import SolverError
from aggfit.choquet.constraints.monotone import Cuts
from aggfit.choquet.learners.penalised.problem import Problem
from aggfit.choquet.learners.penalised.ridge.kernel import GramCache, Kernel
from aggfit.choquet.learners.penalised.ridge.working_set import AT_BOUND, SOLVED_WHOLE, Dual, WorkingSet
from aggfit.core.arrays import Floats

_MAX_ROUNDS = 1000
_THINNING = 3
"""The first guess for many examples comes from one in this many."""


class Round(NamedTuple):
    masses: Floats
    dual: Dual
    feasible: bool
    """Whether the masses meet the constraints that the round could not list."""


class Ridge:
    """The step without monotonicity."""

    def __init__(self, problem: Problem, scale: Floats, cache: GramCache) -> None:
        self.problem = problem
        self.kernel = Kernel(
            design=problem.design,
            listed=problem.listed_rows,
            scale=scale,
            names=np.arange(len(problem.examples)),
            cache=cache,
        )

    def solve(self, C: float, start: Dual | None) -> tuple[Floats, Dual]:
        """The masses and the multipliers."""
        examples = self.problem.examples
        start = start or self._first_guess(C)
        working = WorkingSet(examples, start, self.problem.solver)
        dual = working.with_the_rest_at_bounds(start)
        for n_rounds in range(_MAX_ROUNDS):
            masses, dual, feasible = self.round(working, dual, n_rounds)
            has_grown = working.admit_misplaced(dual)
            if feasible and not has_grown:
                return masses, dual
            del masses  # at 28 criteria this is 2 GB
        raise SolverError(f"A ridge step did not settle in {_MAX_ROUNDS} rounds.")

    def round(self, working: WorkingSet, dual: Dual, n_rounds: int) -> Round:
        """Optimise the working set once. A monotone step also revises its constraints here."""
        masses, dual = working.optimise(self.kernel, dual)
        return Round(masses, dual, feasible=True)

    def count_rows_at_start(self) -> int:
        """How many constraints have a multiplier before any round."""
        return self.problem.listed_rows.shape[0]

    def _first_guess(self, C: float) -> Dual:
        """A sample that weighs as much as all the examples shows which lie far from their margin."""
        examples = self.problem.examples
        p = len(examples)
        if p <= SOLVED_WHOLE:
            beta = np.zeros(self.count_rows_at_start())
            return Dual(C=C, alpha=np.zeros(p), beta=beta, cuts=Cuts(examples.n), slack=np.zeros(p))

        sample = examples.take(np.random.default_rng(0).permutation(p)[: p // _THINNING])
        smaller_problem = replace(self.problem, examples=sample, operators=None)
        smaller_step = type(self)(smaller_problem, self.kernel.scale, GramCache())
        masses, dual = smaller_step.solve(_THINNING * C, None)
        slack = self.problem.design.gaps(masses) + dual.intercept - examples.target

        # If few multipliers reach C in the sample, few will in the whole, however short an example falls.
        capped = np.abs(dual.alpha) >= dual.C * sample.weight * (1 - AT_BOUND)
        lower, upper = examples.multiplier_bounds(C)
        alpha = np.where(slack < 0, upper, lower) if capped.sum() > dual.on_margin.sum() else np.zeros(p)
        return replace(dual, C=C, alpha=alpha, slack=slack)
