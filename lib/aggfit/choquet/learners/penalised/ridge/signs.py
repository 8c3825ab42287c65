"""A ridge step under the sufficient condition for monotonicity (constraints/sufficient.py).

With a multiplier λ_i for each criterion, the dual is piecewise quadratic: once we know which masses are
positive, zero or negative, the condition is n more rows. Newton's method guesses those signs, solves,
and guesses again.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from aggfit.choquet.constraints import sufficient
from aggfit.choquet.learners.penalised.ridge.kernel import GramCache, Kernel
from aggfit.choquet.learners.penalised.ridge.step import Ridge, Round
from aggfit.choquet.learners.penalised.ridge.working_set import Dual, WorkingSet
from aggfit.core.arrays import Bools, Floats

_ROUNDING = 1e-9
"""A difference this small beside its terms is none."""
_FLAT = 1e-13
"""The same for the objective's slope."""


class RidgeWithSigns(Ridge):
    def round(self, working: WorkingSet, dual: Dual, n_rounds: int) -> Round:
        price, lift = self._price_and_lift(dual)
        guess = self._kernel_for_the_signs_at(price, lift)
        masses, new = working.optimise(guess, dual)

        new_price, new_lift = self._price_and_lift(new)
        mismatch = np.abs(self._masses(new_price, new_lift) - guess.masses(new.multipliers)).sum()
        if mismatch <= _ROUNDING * np.abs(masses).sum():
            return Round(masses, new, feasible=True)
        examples = self.problem.examples
        if examples.intercept and abs(dual.alpha.sum()) > _ROUNDING * np.abs(dual.alpha).sum():
            return Round(masses, new, feasible=False)  # a start that isn't balanced is no point to return to

        # Some sign changed on the way, so go only as far as the true dual objective falls.
        price_move = new_price - price
        lift_move = new_lift - lift
        reward = examples.target @ (new.alpha - dual.alpha)

        def slope(share: float) -> float:
            price_there = price + share * price_move
            lift_there = lift + share * lift_move
            rate = price_move + lift_move * self._counted(price_there, lift_there)
            return float(self._masses(price_there, lift_there) @ rate - reward)

        if slope(0) >= -_FLAT * np.abs(examples.target * dual.alpha).sum():
            return Round(masses, new, feasible=True)
        if slope(1) > 0:
            share = brentq(slope, 0, 1, xtol=1e-12, rtol=1e-2)
            new = new.with_multipliers(dual.multipliers + share * (new.multipliers - dual.multipliers))
        return Round(masses, new, feasible=False)

    def count_rows_at_start(self) -> int:
        return self.problem.examples.n + super().count_rows_at_start()

    def _price_and_lift(self, dual: Dual) -> tuple[Floats, Floats]:
        """For each coalition A: its entry of Pᵀα, and Σ_{i∈A} λ_i."""
        of_criteria, of_listed_rows = np.split(dual.beta, [self.problem.examples.n])
        price = self.kernel.prices(np.r_[dual.alpha, of_listed_rows])
        return price, self.problem.coalitions.sum_over_members(of_criteria)

    def _counted(self, price: Floats, lift: Floats) -> Bools:
        """The masses that appear in the condition."""
        return self.problem.coalitions.is_singleton | (price + lift < 0)

    def _masses(self, price: Floats, lift: Floats) -> Floats:
        """Eq. (12), under the condition."""
        return self.kernel.scale**2 * sufficient.lifted(self.problem.coalitions, price, lift)

    def _kernel_for_the_signs_at(self, price: Floats, lift: Floats) -> Kernel:
        counted = self._counted(price, lift)
        is_zero = ~counted & (price < 0)
        rows = sufficient.rows(self.problem.coalitions, counted)
        if self.kernel.listed.shape[0]:
            rows = sparse.vstack([rows, self.kernel.listed], format="csr")
        return replace(
            self.kernel,
            scale=self.kernel.scale * ~is_zero,
            listed=rows,
            cache=GramCache(),
        )
