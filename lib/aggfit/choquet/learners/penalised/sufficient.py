"""A ridge step under m_i + Σ_{A∋i, |A|>1} min(0, m_A) ≥ 0 for each criterion i.

That implies monotonicity, and is equivalent to it up to order 2. With a multiplier λ_i for each
criterion, the dual is piecewise quadratic: once we know which masses are positive, zero or negative,
the conditions are n more rows. Newton's method guesses those signs, solves, and guesses again.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from aggfit.backends import Solver
from aggfit.choquet.capacity.coalitions import Coalitions, blocks
from aggfit.choquet.learners.design import Design, columns
from aggfit.choquet.learners.penalised.ridge import Ridge
from aggfit.choquet.learners.penalised.working_set import Dual
from aggfit.choquet.learners.problem import Examples
from aggfit.core.arrays import Bools, Floats, Integers


class RidgeWithSigns(Ridge):
    def __init__(self, examples: Examples, coalitions: Coalitions, scale: Floats, solver: Solver) -> None:
        super().__init__(examples, coalitions, scale, solver)
        self._plain_design, self._whole_scale = self.design, scale
        self._settled = False

    def _optimise(self, dual: Dual, working: Bools) -> tuple[Floats, Dual]:
        p = len(self.examples)
        before = dual.alpha if len(dual.alpha) > p else np.r_[dual.alpha, np.zeros(self.examples.n)]
        pull, lift = self._forces(before)
        counted = self._counted(pull, lift)
        self.scale = self._whole_scale * (counted | (pull >= 0))
        self.design = _WithConditions(self._plain_design, counted)
        self._forget_gram()
        masses, dual = super()._optimise(replace(dual, alpha=before), working)
        guessed, self.scale = self._masses(dual.alpha), self._whole_scale

        new_pull, new_lift = self._forces(dual.alpha)
        move, pull_move, lift_move = dual.alpha - before, new_pull - pull, new_lift - lift

        def slope(share: float) -> float:
            """The derivative of the true dual objective along the move."""
            forces = (pull + share * pull_move, lift + share * lift_move)
            rate = pull_move + lift_move * self._counted(*forces)
            return float(self._true_masses(*forces) @ rate - self.examples.target @ move[:p])

        mismatch = np.abs(self._true_masses(new_pull, new_lift) - guessed).sum()
        self._settled = mismatch <= 1e-9 * np.abs(masses).sum()
        # Only a start that balances the intercept is a point to compare with.
        if self._settled or self.examples.intercept * abs(before[:p].sum()) > 1e-9 * np.abs(before[:p]).sum():
            return masses, dual
        self._settled = slope(0) >= -1e-13 * np.abs(self.examples.target * before[:p]).sum()
        if not self._settled and slope(1) > 0:
            dual = replace(dual, alpha=before + brentq(slope, 0, 1, xtol=1e-12, rtol=1e-2) * move)
        return masses, dual

    def _revise(self, dual: Dual, masses: Floats, n_rounds: int) -> Dual | None:
        return None if self._settled else dual

    def _constraint_keys(self, dual: Dual) -> Integers:
        return np.arange(self.examples.n)

    def _forces(self, alpha: Floats) -> tuple[Floats, Floats]:
        """Pᵀα, and Σ_{i∈A} λ_i for each coalition A."""
        p = len(self.examples)
        return self._plain_design.pull(alpha[:p]), self.coalitions.sum_over_members(alpha[p:])

    def _counted(self, pull: Floats, lift: Floats) -> Bools:
        """The masses that appear in the conditions."""
        return self.coalitions.is_singleton | (pull + lift < 0)

    def _true_masses(self, pull: Floats, lift: Floats) -> Floats:
        return self._whole_scale**2 * np.where(self._counted(pull, lift), pull + lift, np.maximum(pull, 0))


class _WithConditions(Design):
    """P, and below it one row for each criterion: the sum of the counted masses that hold it."""

    def __init__(self, design: Design, counted: Bools) -> None:
        self._design, self._p = design, len(design.rows)
        indices = np.flatnonzero(counted)
        terms, criteria = np.nonzero(design.coalitions.take(indices).members)
        shape = (design.rows.n, len(counted))
        self._conditions: Any = sparse.csr_array((np.ones(len(terms)), (criteria, indices[terms])), shape)
        self._counted = indices

    def gaps(self, masses: Floats) -> Floats:
        return np.r_[self._design.gaps(masses), self._conditions @ masses]

    def pull(self, multipliers: Floats) -> Floats:
        return self._design.pull(multipliers[: self._p]) + multipliers[self._p :] @ self._conditions

    def columns(self, chosen: Integers, part: slice = slice(None)) -> Floats:
        examples = chosen[chosen < self._p]
        return np.r_[self._design.columns(examples, part), self._conditions[:, part].toarray()]

    def gram(self, scale: Floats, chosen: Integers, known: int) -> Floats:
        examples = chosen[chosen < self._p]
        conditions = self._conditions[:, self._counted]
        weighted = (conditions * scale[self._counted] ** 2).tocsr()
        rows, members = self._design.rows.take(examples), self._design.coalitions.take(self._counted).members
        size = len(examples)
        gram = np.zeros((len(chosen), len(chosen)))
        gram[:size, :size] = self._design.gram(scale, examples, 0)
        gram[size:, size:] = (weighted @ conditions.T).toarray()
        for part in blocks(len(members), size):
            gram[size:, :size] += weighted[:, part] @ columns(rows, members[part]).T
        return gram
