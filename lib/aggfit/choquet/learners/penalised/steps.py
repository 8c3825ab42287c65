"""The ridge steps of one fit. The estimators' loop and `herin.ridge` both take them here."""

import numpy as np

from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.learners.penalised.cuts import RidgeWithCuts
from aggfit.choquet.learners.penalised.problem import Monotone, Problem
from aggfit.choquet.learners.penalised.ridge.kernel import GramCache
from aggfit.choquet.learners.penalised.ridge.signs import RidgeWithSigns
from aggfit.choquet.learners.penalised.ridge.step import Ridge
from aggfit.choquet.learners.penalised.ridge.working_set import Dual
from aggfit.core.arrays import Floats, Integers
from aggfit.core.threads import one_blas_thread

_RIDGES = {
    Monotone.NOT: Ridge,
    Monotone.BY_CUTS: RidgeWithCuts,
    Monotone.BY_SUFFICIENT_CONDITION: RidgeWithSigns,
}
_FEW_SURVIVORS = 5000
_SHARE_WORTH_LISTING = 1 / 8


class Steps:
    """Each step starts from the multipliers of the last.

    Every C begins with d = 1, so fits to the same examples can share that step's `unweighted` kernel.
    """

    def __init__(self, problem: Problem, C: float, unweighted: GramCache) -> None:
        self.problem = problem
        self.C = C
        self.dual: Dual | None = None
        self._all = problem.coalitions
        self._listed: Integers = np.zeros(0, dtype=np.int64)
        self._unweighted = unweighted

    def solve(self, coalitions: Coalitions, scale: Floats) -> Floats:
        """The masses of these coalitions that solve (P_k), or if monotone (P_k^C), where d = scale²."""
        self.problem = self.problem.on(coalitions)  # kept, so that the next step can reuse its P
        is_unweighted = self.dual is None and coalitions is self._all and scale.min() == scale.max() == 1
        cache = self._unweighted if is_unweighted else GramCache()
        masses, self.dual = _RIDGES[self.problem.monotone](self.problem, scale, cache).solve(
            self.C, self.dual
        )
        return masses

    @one_blas_thread()
    def solve_for(self, d: Floats) -> Floats:
        """The same with a value for every coalition, both in and out. Where d is zero, so is the mass."""
        is_used = d > 0
        if not is_worth_listing(int(np.count_nonzero(is_used)), len(d)):
            return self.solve(self._all, np.sqrt(d))
        masses = np.zeros(len(d))
        if len(used := np.flatnonzero(is_used)):
            is_same = self.problem.coalitions is not self._all and np.array_equal(used, self._listed)
            self._listed = used
            coalitions = self.problem.coalitions if is_same else self._all.take(used)
            masses[used] = self.solve(coalitions, np.sqrt(d[used]))
        return masses


def is_worth_listing(survivors: int, of_all: int) -> bool:
    """While more of all 2ⁿ masses survive, a list of them takes more room than it saves."""
    return survivors < of_all and survivors <= max(_SHARE_WORTH_LISTING * of_all, _FEW_SURVIVORS)
