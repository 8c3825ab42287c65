"""Herin's Algorithm 2. It is the loop of Algorithm 1 (reweighted.py), with a monotone step:

    (P_k^C)   (P_k),  and  Σ_{B⊆A, i∈B} m_B ≥ 0  for every coalition A and every i in A.

The paper lists all n · 2ⁿ⁻¹ constraints, and so gives up the dual. But few of them bind. We solve with
those found so far, add some that the masses break, and repeat until they break none: that is the optimum
under all of them. Such a cut says v(A) ≥ v(A∖i), which compares the alternative that is 1 on A with the
one that is 1 on A∖i. So it joins (D_k) as one more example, with margin 0 and no cap on its multiplier.

Where the cuts would be too many, ridge/signs.py imposes a sufficient condition instead: see problem.py.
"""

from dataclasses import replace

import numpy as np

from aggfit.choquet.constraints.monotone import Cuts
from aggfit.choquet.learners.penalised.design import Design
from aggfit.choquet.learners.penalised.ridge.kernel import Kernel
from aggfit.choquet.learners.penalised.ridge.step import Ridge, Round
from aggfit.choquet.learners.penalised.ridge.working_set import Dual, WorkingSet
from aggfit.core.arrays import Bools, Integers

CUTS_PER_ROUND = 300
ROUNDS_THAT_DROP = 60
"""After this many rounds a program only grows, so that adding and dropping cannot go on for ever."""


class RidgeWithCuts(Ridge):
    """The step (P_k^C). `Ridge.solve` repeats its round until no cut is violated."""

    def round(self, working: WorkingSet, dual: Dual, n_rounds: int) -> Round:
        # Solve (D_k) with the cuts found so far.
        masses, dual = working.optimise(self._kernel_with(dual.cuts), dual)

        # Look among all the constraints for those that these masses break.
        binding = dual.beta[: len(dual.cuts)] > 0
        kept = binding | (n_rounds > ROUNDS_THAT_DROP)
        limit = max(CUTS_PER_ROUND, kept.sum() // 2)
        violated = dual.cuts.violated_others(self.problem.coalitions, masses, limit)
        if not len(violated):
            return Round(masses, dual, feasible=True)

        # Go on with those, and with the old ones that still bind.
        return Round(masses, _with_cuts(dual, kept, violated), feasible=False)

    def _kernel_with(self, cuts: Cuts) -> Kernel:
        """The examples, and then each cut as a comparison of two corners of the unit cube."""
        examples = self.problem.examples
        with_i, without_i = cuts.corners()
        first = np.r_[examples.first, with_i]
        second = np.r_[examples.second, without_i]
        design = Design(first, second, examples.terms, self.problem.coalitions)
        names = np.r_[np.arange(len(examples)), len(examples) + cuts.keys]
        return replace(self.kernel, design=design, names=names)


def _with_cuts(dual: Dual, kept: Bools, new: Integers) -> Dual:
    """The new cuts start with multipliers of zero. All stay in the order of their keys."""
    of_cuts, of_listed_rows = np.split(dual.beta, [len(dual.cuts)])
    keys = np.r_[dual.cuts.keys[kept], new]
    multipliers = np.r_[of_cuts[kept], np.zeros(len(new))]
    order = np.argsort(keys)
    return replace(dual, cuts=Cuts(dual.cuts.n, keys[order]), beta=np.r_[multipliers[order], of_listed_rows])
