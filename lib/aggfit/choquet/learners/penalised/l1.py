"""Minimise ‖m‖₁ + C · loss exactly, by column generation.

We solve the dual, max targetᵀα over a box with |Pᵀα| ≤ 1, on a few coalitions. One product Pᵀα then
prices them all, and those above 1 join. In the dual a new coalition is a row and a new C is a bound,
so the last basis always gives the simplex method its start.
"""

import numpy as np

from aggfit.backends import Basis, Program, Solution, Solver
from aggfit.backends.program import BASIC
from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.capacity.transforms import local_minima
from aggfit.choquet.learners.design import Design, columns
from aggfit.choquet.learners.penalised import cuts
from aggfit.choquet.learners.problem import Examples, Fit, Monotonicity, Settings
from aggfit.core.arrays import Bools, Floats, Integers

_PRICE_TOLERANCE = 1e-7
_TERMS_PER_ROUND = 100
_IDLE_PRICE = 0.7


def l1(examples: Examples, coalitions: Coalitions, Cs: list[float], settings: Settings) -> dict[float, Fit]:
    program = _RestrictedDual(examples, coalitions, settings)
    return {C: program.optimise(C) for C in sorted(Cs)}


class _RestrictedDual:
    """Variables: α, then multipliers for monotonicity. Rows: the intercept's if any, then the terms.

    A term is a signed coalition, ±(its index + 1).
    """

    def __init__(self, examples: Examples, coalitions: Coalitions, settings: Settings) -> None:
        self.examples, self.coalitions = examples, coalitions
        self.monotonicity, self.max_iter = settings.monotonicity(examples), settings.max_iter
        self.solver, self.design = Solver(settings.backend), Design(examples, coalitions)
        self.unit = examples.spread or 1.0  # keeps the matrix's entries near 1, whatever the criteria's unit
        self.terms: Integers = 1 + (
            2 ** np.arange(examples.n) - 1 if coalitions.complete else np.arange(examples.n)
        )
        self.cuts = cuts.NO_CUTS
        self.basis: Basis | None = None

    def optimise(self, C: float) -> Fit:
        n_iter, skipped = 0, int(self.examples.intercept)
        while True:
            n_iter += 1
            chosen = self.coalitions.take(abs(self.terms) - 1)
            solution = self._solve(chosen, C)
            signed = -np.sign(self.terms) * solution.row_duals[skipped:] / self.unit
            new_terms, new_cuts = self._priced_above_one(solution.x), cuts.NO_CUTS
            indices, places = np.unique(abs(self.terms) - 1, return_inverse=True)
            chosen, masses = self.coalitions.take(indices), np.bincount(places, signed).astype(float)
            if self.monotonicity is Monotonicity.CUTS:
                new_cuts = cuts.violated(chosen, masses, self.cuts, limit=300)
            converged = not len(new_terms) + len(new_cuts)
            if converged or n_iter == self.max_iter:
                break
            if n_iter <= cuts.ROUNDS_THAT_DROP:
                self._drop_idle(solution)
            self.terms, self.cuts = np.r_[self.terms, new_terms], np.r_[self.cuts, new_cuts]

        kept = np.abs(masses) > 1e-11 * np.abs(masses).max()
        members, masses = chosen.members[kept], masses[kept]
        intercept = -solution.row_duals[:skipped].sum()
        loss = self.examples.loss(columns(self.examples, members) @ masses + intercept)
        return Fit(
            members=members,
            masses=masses,
            objective=np.abs(masses).sum() + C * loss,
            intercept=intercept,
            converged=converged,
            n_iter=n_iter,
            backends=self.solver.used,
        )

    def _solve(self, chosen: Coalitions, C: float) -> Solution:
        """The variables are the multipliers times `unit`."""
        signs = np.sign(self.terms)[:, None]
        sides = self._side_columns(chosen)
        matrix = signs * np.c_[columns(self.examples, chosen.members).T / self.unit, sides]
        none = np.zeros(sides.shape[1])
        row_lower, row_upper = np.full(len(matrix), -np.inf), np.ones(len(matrix))
        if self.examples.intercept:
            matrix = np.r_[[np.r_[np.ones(len(self.examples)), none]], matrix]
            row_lower, row_upper = np.r_[0, row_lower], np.r_[0, row_upper]
        lower, upper = self.examples.multiplier_bounds(C * self.unit)
        bounds = (np.r_[lower, none], np.r_[upper, none + np.inf])
        program = Program(np.r_[-self.examples.target, none], *bounds, matrix, row_lower, row_upper)
        solution = self.solver.solve(program, self.basis and self.basis.grown(*matrix.shape[::-1]))
        self.basis = solution.basis
        return solution

    def _side_columns(self, chosen: Coalitions) -> Floats | Bools:
        """How much each term's mass counts in each monotonicity constraint."""
        if self.monotonicity is Monotonicity.SUFFICIENT:
            return chosen.members & (chosen.is_singleton | (self.terms < 0))[:, None]
        if not len(self.cuts):
            return np.zeros((len(chosen), 0))
        return columns(cuts.as_examples(self.cuts, chosen.n), chosen.members).T

    def _priced_above_one(self, multipliers: Floats) -> Integers:
        p, coalitions = len(self.examples), self.coalitions
        price = self.design.pull(multipliers[:p] / self.unit)
        if len(self.cuts):
            price += Design(cuts.as_examples(self.cuts, coalitions.n), coalitions).pull(multipliers[p:])
        if self.monotonicity is Monotonicity.SUFFICIENT:
            lifted = price + coalitions.sum_over_members(multipliers[p:])
            price = np.where(coalitions.is_singleton | (lifted < 0), lifted, np.maximum(price, 0))
        if coalitions.complete:  # peaks differ from each other, where the plain top are all alike
            depth = coalitions.to_table(price)
            np.negative(np.abs(depth, out=depth), out=depth)
            indices = local_minima(depth, -1 - _PRICE_TOLERANCE) - 1
        else:
            indices = np.flatnonzero(np.abs(price) > 1 + _PRICE_TOLERANCE)
        indices = indices[np.argsort(-np.abs(price[indices]), kind="stable")]
        terms = np.where(price[indices] > 0, indices + 1, -indices - 1)
        return terms[~np.isin(terms, self.terms)][:_TERMS_PER_ROUND]

    def _drop_idle(self, solution: Solution) -> None:
        """Forget terms priced well under 1 and cuts that don't bind. Either can come back."""
        if self.basis is None:
            return
        program, skipped = solution.program, int(self.examples.intercept)
        rows = (self.basis.rows != BASIC) | (program.matrix @ solution.x > _IDLE_PRICE)
        rows[:skipped] = True
        variables = np.ones(len(solution.x), dtype=bool)
        if len(self.cuts):
            binding = solution.row_duals @ program.matrix[:, -len(self.cuts) :] > -1e-9
            variables[-len(self.cuts) :] = binding
            self.cuts = self.cuts[binding]
        self.terms = self.terms[rows[skipped:]]
        self.basis = Basis(self.basis.columns[variables], self.basis.rows[rows])
