"""One ridge step, (P_k): minimise ½ Σ m²/d + C · loss, through its dual on a working set of rows.

Most multipliers sit at a bound. The rest are optimised, all margins are then checked, and rows on the
wrong side join the working set. When there is none, the answer is the optimum of the whole.
"""

from dataclasses import replace

import numpy as np

from aggfit.backends import Solver, SolverError
from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.learners.design import Design
from aggfit.choquet.learners.penalised import cuts
from aggfit.choquet.learners.penalised.dual import BoxDual
from aggfit.choquet.learners.penalised.working_set import (
    SOLVED_WHOLE,
    Dual,
    first_working_set,
    misplaced,
    moved,
)
from aggfit.choquet.learners.problem import Examples
from aggfit.core.arrays import Bools, Floats, Integers

_MAX_ROUNDS = 1000
_LARGEST_DUAL = 400  # past this many rows, the primal is quicker if its masses are few


class Ridge:
    """The step for d = scale². Solving it for several C shares the Gram matrix."""

    _keys: Integers
    _known_gram: Floats

    def __init__(self, examples: Examples, coalitions: Coalitions, scale: Floats, solver: Solver) -> None:
        self.examples, self.coalitions, self.scale, self.solver = examples, coalitions, scale, solver
        self.design = Design(examples, coalitions)
        self._primal_work = len(examples) * len(scale) ** 2
        self._primal_is_small = self._primal_work <= 1e9
        self._in_primal = False
        self._forget_gram()

    def solve(self, C: float, start: Dual | None) -> tuple[Floats, Dual]:
        """The masses and the multipliers."""
        if start is None or start.C != C:
            start = self._first_guess(C) if start is None else moved(self.examples, start, C)
        working, dual = first_working_set(self.examples, start)
        try:
            return self._iterate(dual, working, in_primal=False)
        except SolverError:
            # At a huge C the masses are a small sum of large multipliers. The whole primal has no such sum.
            if not self._primal_is_small:
                raise
            return self._iterate(dual, np.ones_like(working), in_primal=True)

    def _iterate(self, start: Dual, working: Bools, in_primal: bool) -> tuple[Floats, Dual]:
        dual, self._in_primal = start, in_primal
        for n_rounds in range(_MAX_ROUNDS):
            if np.count_nonzero(working) > _LARGEST_DUAL and self._primal_work <= 2e7:
                working[:] = True  # it costs little more, and fixed multipliers make it harder
            masses, dual = self._optimise(dual, working)
            revised = self._revise(dual, masses, n_rounds)
            wrong = misplaced(self.examples, dual, working, start.slack)
            if revised is None and not len(wrong):
                return masses, dual
            working[wrong] = True
            dual = revised or dual
            del masses  # at 28 criteria this is 2 GB
        raise SolverError(f"A ridge step did not settle in {_MAX_ROUNDS} rounds.")

    def _revise(self, dual: Dual, masses: Floats, n_rounds: int) -> Dual | None:
        """Where the masses break a side constraint, the point to go on from."""
        return None

    def _optimise(self, dual: Dual, working: Bools) -> tuple[Floats, Dual]:
        """Optimise the multipliers of the working examples and of all constraints, the others fixed."""
        p, extra = len(working), len(dual.alpha) - len(working)
        chosen = np.r_[np.flatnonzero(working), p : p + extra]
        lower, upper = self.examples.multiplier_bounds(dual.C)
        alpha = dual.alpha.copy()
        alpha[chosen] = 0
        problem = BoxDual(
            np.r_[self.examples.target[working], np.zeros(extra)],
            np.r_[lower[working], np.zeros(extra)],
            np.r_[upper[working], np.full(extra, np.inf)],
            (chosen < p) * float(self.examples.intercept),
            -alpha.sum() * self.examples.intercept,
        )
        if self._in_primal or len(chosen) > max(_LARGEST_DUAL, 6 * len(self.scale)):
            features, offset = self.design.columns(chosen) * self.scale, self.design.pull(alpha) * self.scale
            alpha[chosen], intercept, z = problem.solve_in_primal(features, offset, self.solver)
            masses = z * self.scale
        else:
            gram = self._gram(chosen, np.r_[np.flatnonzero(working), p + self._constraint_keys(dual)])
            if alpha.any():
                problem = replace(
                    problem, target=problem.target - self.design.gaps(self._masses(alpha))[chosen]
                )
            alpha[chosen], intercept = problem.solve_with_gram(
                gram, dual.alpha[chosen], self.solver, len(self.scale)
            )
            if self._primal_is_small and problem.lost_digits(gram, alpha[chosen], intercept):
                raise SolverError("The dual lost too many digits.")
            masses = self._masses(alpha)
        slack = self.design.gaps(masses)[:p] + intercept - self.examples.target
        return masses, replace(dual, alpha=alpha, slack=slack, intercept=intercept)

    def _constraint_keys(self, dual: Dual) -> Integers:
        return dual.cuts

    def _masses(self, alpha: Floats) -> Floats:
        masses = self.design.pull(alpha)
        masses *= self.scale
        masses *= self.scale
        return masses

    def _gram(self, chosen: Integers, keys: Integers) -> Floats:
        """K on the chosen rows, computing only what the last call did not."""
        is_known = np.isin(keys, self._keys)
        known = int(np.count_nonzero(is_known))
        places = np.searchsorted(self._keys, keys[is_known])
        gram = self._known_gram[places][:, places]
        if known == len(keys):
            return gram
        order = np.argsort(~is_known, kind="stable")
        fresh = self.design.gram(self.scale, chosen[order], known)
        corner = np.tril(fresh[:, known:])
        gram = np.block([[gram, fresh[:, :known].T], [fresh[:, :known], corner + np.tril(corner, -1).T]])
        if known:
            back = np.argsort(order)
            gram = gram[back][:, back]
        self._keys, self._known_gram = keys, gram
        return gram

    def _forget_gram(self) -> None:
        self._keys, self._known_gram = np.zeros(0, dtype=np.int64), np.zeros((0, 0))

    def _first_guess(self, C: float) -> Dual:
        """Every third example, weighing three times as much, shows which lie far from their margin."""
        p = len(self.examples)
        if p <= SOLVED_WHOLE:
            return Dual(C, np.zeros(p), np.zeros(p))
        sample = self.examples.take(np.random.default_rng(0).permutation(p)[: p // 3])
        masses, dual = type(self)(sample, self.coalitions, self.scale, self.solver).solve(3 * C, None)
        slack = self.design.gaps(masses) + dual.intercept - self.examples.target
        lower, upper = self.examples.multiplier_bounds(C)
        # The sample's small multipliers say that C is not reached, however short of its margin a row falls.
        reached = np.abs(dual.alpha[: len(sample)]) >= 3 * C * sample.weight * (1 - 1e-6)
        alpha = np.where(slack < 0, upper, lower) * (reached.sum() > dual.on_margin.sum())
        return replace(dual, C=C, alpha=np.r_[alpha, dual.alpha[len(sample) :]], slack=slack)


class RidgeWithCuts(Ridge):
    """The step of Algorithm 2, (P_k^C): violated monotonicity constraints join as rows."""

    def _optimise(self, dual: Dual, working: Bools) -> tuple[Floats, Dual]:
        rows = self.examples.followed_by(cuts.as_examples(dual.cuts, self.examples.n))
        self.design = Design(rows, self.coalitions)
        return super()._optimise(dual, working)

    def _revise(self, dual: Dual, masses: Floats, n_rounds: int) -> Dual | None:
        p = len(self.examples)
        active = (dual.alpha[p:] > 0) | (n_rounds > cuts.ROUNDS_THAT_DROP)
        new = cuts.violated(self.coalitions, masses, dual.cuts, max(300, active.sum() // 2))
        if not len(new):
            return None
        keys = np.r_[dual.cuts[active], new]
        order = np.argsort(keys)
        multipliers = np.r_[dual.alpha[p:][active], np.zeros(len(new))]
        return replace(dual, alpha=np.r_[dual.alpha[:p], multipliers[order]], cuts=keys[order])
