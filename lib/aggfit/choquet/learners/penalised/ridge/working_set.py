"""Which examples a ridge step optimises, and whether in the dual or the primal. The rest stay at a bound."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from aggfit.backends import Solver, SolverError
from aggfit.choquet.constraints.monotone import Cuts
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.penalised.ridge.dual import BoxDual
from aggfit.choquet.learners.penalised.ridge.gram import Gram
from aggfit.choquet.learners.penalised.ridge.kernel import Kernel
from aggfit.core.arrays import Bools, Floats, Integers

SOLVED_WHOLE = 250
"""Without a start, this many examples are solved at once."""
AT_BOUND = 1e-6
"""A multiplier this near its bound, relative to C, is at it."""
_ON_MARGIN = 1e-6
_WRONG_SIDE = 1e-8
"""A fixed example may miss its margin by this much."""
_ADMITTED_PER_ROUND = 150

_ROWS_PER_MASS = 4
"""With this many rows for each mass, the features are quicker to work with than the Gram matrix."""
_MANY_ROWS = 400
"""A solver takes more rows than this, and few masses, sooner in the primal."""
_AFFORDABLE_PRIMAL = 1e9
"""The primal has a variable for each mass, and its work is about examples × masses²."""


@dataclass(frozen=True, kw_only=True)
class Dual:
    """A step's multipliers, which also start the next."""

    C: float
    alpha: Floats
    """One for each example."""
    beta: Floats
    """One for each constraint: those of monotonicity, and then the listed ones."""
    cuts: Cuts
    slack: Floats
    """Each example's gap, less its target."""
    intercept: float = 0.0

    @property
    def multipliers(self) -> Floats:
        return np.concatenate([self.alpha, self.beta])

    @property
    def on_margin(self) -> Bools:
        return np.abs(self.slack) <= _ON_MARGIN

    def with_multipliers(self, multipliers: Floats) -> Self:
        p = len(self.alpha)
        return replace(self, alpha=multipliers[:p], beta=multipliers[p:])


class WorkingSet:
    """The examples whose multipliers are free to move. Those of constraints always are."""

    def __init__(self, examples: Examples, start: Dual, solver: Solver) -> None:
        self.examples = examples
        self.solver = solver
        self.lower, self.upper = examples.multiplier_bounds(start.C)
        self.free = self._first_choice(start)
        self._slack_at_start = start.slack
        self._dual_is_accurate = True

    def with_the_rest_at_bounds(self, dual: Dual) -> Dual:
        nearer_bound = np.where(dual.alpha - self.lower <= self.upper - dual.alpha, self.lower, self.upper)
        return replace(dual, alpha=np.where(self.free, dual.alpha, nearer_bound))

    def optimise(self, kernel: Kernel, dual: Dual) -> tuple[Floats, Dual]:
        """The masses and multipliers that are best while the other examples stay fixed."""
        if self._dual_is_accurate:
            primal_is_affordable = len(self.examples) * len(kernel.scale) ** 2 <= _AFFORDABLE_PRIMAL
            answer = self._in_dual(kernel, dual, may_give_up=primal_is_affordable)
            if answer is not None:
                return answer
            # At a huge C the masses are a small sum of large multipliers. The whole primal has no such sum.
            self._dual_is_accurate = False
            self.free |= primal_is_affordable
        return self._in_primal(kernel, dual)

    def admit_misplaced(self, dual: Dual) -> bool:
        """Free some examples whose margin contradicts their multiplier. Returns whether there were any."""
        too_small = (dual.slack < -_WRONG_SIDE) & (dual.alpha < self.upper)
        too_large = (dual.slack > _WRONG_SIDE) & (dual.alpha > self.lower)
        wrong = np.flatnonzero((too_small | too_large) & ~self.free)
        when_crossed = np.abs(self._slack_at_start[wrong] / dual.slack[wrong])
        limit = max(_ADMITTED_PER_ROUND, int(self.free.sum()) // 2)
        self.free[wrong[_least(when_crossed, limit)]] = True
        return len(wrong) > 0

    def _first_choice(self, start: Dual) -> Bools:
        """The examples on their margin or between their bounds, and some that are nearly so."""
        room = np.minimum(start.alpha - self.lower, self.upper - start.alpha)
        free = start.on_margin | (room > AT_BOUND * self.upper)
        if np.count_nonzero(start.alpha) <= SOLVED_WHOLE:
            free |= start.alpha != 0
        spare = 40 + len(free) // 150
        count = 3 * int(start.on_margin.sum()) // 2 + spare
        free[_least(np.abs(start.slack), count)] = True
        # With an intercept the multipliers sum to zero, so the free ones must be able to balance the rest.
        while self.examples.intercept and abs(start.alpha[~free].sum()) > self.upper[free].sum() / 2:
            count *= 2
            free[_least(np.abs(start.slack), count)] = True
        return free

    def _restricted(self, dual: Dual) -> tuple[BoxDual, Integers, Floats]:
        """(D_k) on the free rows; those rows; and all multipliers, with the free ones set to zero."""
        p = len(self.examples)
        free = np.flatnonzero(self.free)
        zeros = np.zeros(len(dual.beta))
        chosen = np.concatenate([free, p + np.arange(len(zeros))])
        fixed = dual.multipliers
        fixed[chosen] = 0
        program = BoxDual(
            target=np.concatenate([self.examples.target[free], zeros]),
            lower=np.concatenate([self.lower[free], zeros]),
            upper=np.concatenate([self.upper[free], zeros + np.inf]),
            balance=np.where(chosen < p, float(self.examples.intercept), 0.0),
            total=-fixed.sum() * self.examples.intercept,
        )
        return program, chosen, fixed

    def _in_dual(self, kernel: Kernel, dual: Dual, may_give_up: bool) -> tuple[Floats, Dual] | None:
        """None if it may give up, and the program is too badly scaled for an accurate answer."""
        program, chosen, multipliers = self._restricted(dual)
        few_masses = len(chosen) > _ROWS_PER_MASS * len(kernel.scale)
        gram = (
            Gram.of_features(kernel.features(chosen).T)
            if few_masses
            else Gram.of_entries(kernel.gram(chosen))
        )
        if multipliers.any():
            gaps_from_the_rest = kernel.gaps(kernel.masses(multipliers))
            program = replace(program, target=program.target - gaps_from_the_rest[chosen])

        # The backend solves a fit's first program. A later one has a good start, and seldom needs it.
        guess = dual.multipliers[chosen]
        answer = program.by_pivoting(gram, guess, dual.intercept) if self.solver.used else None
        if answer is None and few_masses and len(chosen) > _MANY_ROWS:
            return None
        try:
            found, intercept = answer or program.by_solver(gram, self.solver)
        except SolverError:
            if may_give_up:
                return None
            raise
        if may_give_up and program.lost_digits(gram, found, intercept):
            return None
        multipliers[chosen] = found
        return self._answer(kernel, dual.with_multipliers(multipliers), kernel.masses(multipliers), intercept)

    def _in_primal(self, kernel: Kernel, dual: Dual) -> tuple[Floats, Dual]:
        program, chosen, multipliers = self._restricted(dual)
        offset = kernel.prices(multipliers) * kernel.scale
        found, intercept, z = program.solve_in_primal(kernel.features(chosen), offset, self.solver)
        multipliers[chosen] = found
        return self._answer(kernel, dual.with_multipliers(multipliers), z * kernel.scale, intercept)

    def _answer(self, kernel: Kernel, dual: Dual, masses: Floats, intercept: float) -> tuple[Floats, Dual]:
        gaps = kernel.design.gaps(masses)[: len(self.examples)]
        return masses, replace(dual, slack=gaps + intercept - self.examples.target, intercept=intercept)


def _least(values: Floats, count: int) -> Integers:
    """The places of the `count` least values. Of equal ones, the first."""
    if count >= len(values):
        return np.arange(len(values))
    candidates = np.flatnonzero(values <= np.partition(values, count)[count])
    return candidates[np.argsort(values[candidates], kind="stable")[:count]]
