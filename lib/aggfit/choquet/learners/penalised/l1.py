"""Herin's (P_L1): minimise C Σ ε + ‖m‖₁, exactly, by column generation.

We solve the dual, max targetᵀα over a box with |Pᵀα| ≤ 1, on a few coalitions. One product Pᵀα then
prices them all, and those above 1 join. In the dual a new coalition is a row and a new C is a bound,
so the last basis always gives the simplex method its start.
"""

import numpy as np

from aggfit.backends import Basis, Program, Solution
from aggfit.backends.program import BASIC
from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.capacity.terms import MINIMA
from aggfit.choquet.capacity.transforms import local_minima
from aggfit.choquet.constraints.monotone import Cuts, lifted_prices, sufficient_rows
from aggfit.choquet.learners.contract import Fit, Learner, Settings
from aggfit.choquet.learners.examples import Examples, Kind
from aggfit.choquet.learners.penalised.problem import Design, Monotone, Problem
from aggfit.choquet.learners.penalised.ridge import CUTS_PER_ROUND, ROUNDS_THAT_DROP
from aggfit.core.arrays import Floats, Integers

_ROUNDING = 1e-11
"""A mass this small beside the largest is a zero that an LP's rounding has moved."""
_PRICE_TO_JOIN = 1 + 1e-7
_TERMS_PER_ROUND = 100
_IDLE_PRICE = 0.9
"""A term with no mass and a price below this leaves the program."""
_SLACK_CUT = 1e-9
"""A cut that the masses meet by more than this leaves it too."""


def l1(examples: Examples, Cs: list[float], settings: Settings) -> list[Fit]:
    program = RestrictedDual(Problem.of(examples, settings, ridge=False))
    return [program.optimise(C, settings.max_iter) for C in Cs]


def likely_C(examples: Examples, settings: Settings) -> float:
    # Every score pulls on the masses, but only the few comparisons near their margin do.
    total = 60 if examples.kind is Kind.SCORES else 2000
    return total / examples.weight.sum() / (examples.spread or 1.0)


LEARNER = Learner(l1, likely_C=likely_C, penalty_degree=1)


class RestrictedDual:
    """The dual on some terms. A term is a coalition with a sign, written ±(its index + 1).

    Variables: α, then multipliers for the listed constraints, then for monotonicity.
    Rows: the intercept's if there is one, then one for each term, whose dual is the size of its mass.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.examples = problem.examples
        self.first_term = int(self.examples.intercept)
        self.unit = self.examples.spread or 1.0  # the variables hold α · unit, so that entries are near 1
        n = self.examples.n
        singles = 2 ** np.arange(n) - 1 if problem.coalitions.complete else np.arange(n)
        self.terms: Integers = singles + 1
        self.cuts = Cuts(n)
        self.basis: Basis | None = None

    def optimise(self, C: float, max_iter: int) -> Fit:
        for n_iter in range(1, max_iter + 1):
            solution = self._solve(C)
            coalitions, masses = self._masses(solution)
            new_terms = self._priced_above_one(solution.x)
            new_cuts = np.zeros(0, dtype=np.int64)
            if self.problem.monotone is Monotone.BY_CUTS:
                new_cuts = self.cuts.violated_others(coalitions, masses, CUTS_PER_ROUND)
            converged = not len(new_terms) and not len(new_cuts)
            if converged or n_iter == max_iter:
                break
            if n_iter <= ROUNDS_THAT_DROP:
                self._drop_idle(solution)
            self.terms = np.r_[self.terms, new_terms]
            self.cuts = Cuts(self.cuts.n, np.r_[self.cuts.keys, new_cuts])

        kept = np.abs(masses) > _ROUNDING * np.abs(masses).max()
        members = coalitions.members[kept]
        intercept = -solution.row_duals[: self.first_term].sum()
        loss = self.examples.loss(self.examples.columns(members) @ masses[kept] + intercept)
        return Fit(
            members=members,
            masses=masses[kept],
            objective=np.abs(masses[kept]).sum() + C * loss,
            intercept=intercept,
            converged=converged,
            n_iter=n_iter,
            backends=self.problem.solver.used,
        )

    def _solve(self, C: float) -> Solution:
        chosen = self.problem.coalitions.take(abs(self.terms) - 1)
        constraints = self._constraint_rows(chosen)
        prices = np.c_[self.examples.columns(chosen.members).T / self.unit, constraints.T]
        matrix = np.sign(self.terms)[:, None] * prices
        row_lower = np.full(len(matrix), -np.inf)
        row_upper = np.ones(len(matrix))
        zeros = np.zeros(len(constraints))
        if self.examples.intercept:  # Σ α = 0
            matrix = np.r_[[np.r_[np.ones(len(self.examples)), zeros]], matrix]
            row_lower = np.r_[0, row_lower]
            row_upper = np.r_[0, row_upper]

        lower, upper = self.examples.multiplier_bounds(C * self.unit)
        cost = np.r_[-self.examples.target, zeros]
        program = Program(
            cost, np.r_[lower, zeros], np.r_[upper, zeros + np.inf], matrix, row_lower, row_upper
        )
        start = self.basis.grown(n_columns=len(cost), n_rows=len(matrix)) if self.basis else None
        solution = self.problem.solver.solve(program, start)
        self.basis = solution.basis
        return solution

    def _constraint_rows(self, chosen: Coalitions) -> Floats:
        """How much each term's mass counts in each constraint."""
        listed = self.problem.on(chosen).listed_rows.toarray()
        if self.problem.monotone is Monotone.BY_SUFFICIENT_CONDITION:
            return np.r_[listed, sufficient_rows(chosen, negative=self.terms < 0).toarray()]
        if not len(self.cuts):
            return listed
        return np.r_[listed, self.examples.terms.differences(*self.cuts.corners(), chosen.members)]

    def _masses(self, solution: Solution) -> tuple[Coalitions, Floats]:
        """m_A = a_A − b_A: the duals of A's two terms."""
        signed = -np.sign(self.terms) * solution.row_duals[self.first_term :] / self.unit
        indices, places = np.unique(abs(self.terms) - 1, return_inverse=True)
        return self.problem.coalitions.take(indices), np.bincount(places, signed).astype(float)

    def _prices(self, variables: Floats) -> Floats:
        """Pᵀα for every coalition, with what the constraints add."""
        coalitions = self.problem.coalitions
        listed = self.problem.listed_rows
        p = len(self.examples)
        alpha, of_listed_rows, of_monotonicity = np.split(variables, [p, p + listed.shape[0]])
        prices = self.problem.design.prices(alpha / self.unit)
        if len(of_listed_rows):
            prices += of_listed_rows @ listed
        if len(self.cuts):
            # Products agree with minima at the cube's corners, and those have an operator.
            prices += Design(*self.cuts.corners(), MINIMA, coalitions).prices(of_monotonicity)
        if self.problem.monotone is Monotone.BY_SUFFICIENT_CONDITION:
            prices = lifted_prices(coalitions, prices, coalitions.sum_over_members(of_monotonicity))
        return prices

    def _priced_above_one(self, variables: Floats) -> Integers:
        """The terms that should join, the dearest first."""
        prices = self._prices(variables)
        if self.problem.coalitions.complete:
            # Local peaks differ from each other, where the plain top are all alike.
            is_peak = {}
            for sign, table in self.problem.coalitions.to_tables(prices).items():
                peaks = local_minima(np.copysign(table, -1, out=table), -_PRICE_TO_JOIN)
                is_peak[sign] = np.zeros(len(table), dtype=bool)
                is_peak[sign][peaks] = True
            indices = np.flatnonzero(self.problem.coalitions.from_tables(is_peak))
        else:
            indices = np.flatnonzero(np.abs(prices) > _PRICE_TO_JOIN)
        indices = indices[np.argsort(-np.abs(prices[indices]), kind="stable")]
        terms = np.where(prices[indices] > 0, indices + 1, -indices - 1)
        return terms[~np.isin(terms, self.terms)][:_TERMS_PER_ROUND]

    def _drop_idle(self, solution: Solution) -> None:
        """Forget terms priced well under 1 and cuts that don't bind. Either can come back."""
        if self.basis is None:
            return
        matrix = solution.program.matrix
        rows = (self.basis.rows != BASIC) | (matrix @ solution.x > _IDLE_PRICE)
        rows[: self.first_term] = True
        variables = np.ones(len(solution.x), dtype=bool)
        if n_cuts := len(self.cuts):
            binding = solution.row_duals @ matrix[:, -n_cuts:] > -_SLACK_CUT
            variables[-n_cuts:] = binding
            self.cuts = Cuts(self.cuts.n, self.cuts.keys[binding])
        self.terms = self.terms[rows[self.first_term :]]
        self.basis = Basis(self.basis.columns[variables], self.basis.rows[rows])
