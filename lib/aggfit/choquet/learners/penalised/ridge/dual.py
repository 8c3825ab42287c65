"""(D_k) on a few rows, as a minimum: ½ αᵀKα − targetᵀα over a box."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf, dpotrs

from aggfit.backends import Program, Solver
from aggfit.core.arrays import Bools, Floats

_SMALLEST_DIAGONAL = 1e-4
"""Beside the largest. Scaling a smaller entry up to 1 would magnify its rounding error."""
# A gap is a sum of terms of Kα. Past the first size it is too rough, and past the second it is checked.
_HUGE_TERMS = 1e8
_LARGE_TERMS = 1e4
_GAP_ERROR = 1e-7

_GUESSES = 6
_ROWS_PER_SETBACK = 250
"""The larger the program, the less a guess costs beside a solve, so the more setbacks are borne."""
_JITTER = 1e-11
"""Added to the diagonal, since rows may be dependent. Refinement removes its bias."""
_REFINEMENTS = 3
_DIVERGED = 1e20

Answer = tuple[Floats, float]
"""The multipliers and the intercept."""


@dataclass(frozen=True, kw_only=True)
class BoxDual:
    """With an intercept, the multipliers also obey balanceᵀα = total. Without, `balance` is zero."""

    target: Floats
    lower: Floats
    upper: Floats
    balance: Floats
    total: float

    def solve(self, gram: Floats, guess: Floats, solver: Solver, rank: int) -> Answer:
        """`gram` is K, whose rank is at most `rank`."""
        # Aim for a unit diagonal, but shrink no box to a solver's tolerance.
        diagonal = gram.diagonal()
        typical_bound = self.upper[np.isfinite(self.upper)].mean()
        norms = np.sqrt(np.maximum(diagonal, max(_SMALLEST_DIAGONAL * diagonal.max(), 1 / typical_bound)))
        unit = np.abs(self.target / norms).max(initial=0) or 1.0
        to_scaled = norms / unit
        balance_norm = np.linalg.norm(self.balance / to_scaled) or 1.0
        scaled = BoxDual(
            target=self.target / norms / unit,
            lower=self.lower * to_scaled,
            upper=self.upper * to_scaled,
            balance=self.balance / to_scaled / balance_norm,
            total=self.total / balance_norm,
        )
        x, intercept = scaled._solve_scaled(gram / norms / norms[:, None], guess * to_scaled, solver, rank)
        alpha = np.where(x >= scaled.upper, self.upper, x / to_scaled)
        alpha = np.where(x <= scaled.lower, self.lower, alpha)
        return alpha, intercept * unit**2 / balance_norm

    def lost_digits(self, gram: Floats, alpha: Floats, intercept: float) -> bool:
        """Whether the gaps Kα are sums of terms so large that rounding or a solver's tolerance shows."""
        slack = self._slack(gram, alpha, intercept)
        room = np.where(slack > 0, alpha - self.lower, self.upper - alpha).clip(max=1e30)
        error = np.minimum(np.abs(slack), room * gram.diagonal()).max()
        terms = (np.abs(gram) @ np.abs(alpha)).max()
        return bool(terms > _HUGE_TERMS or (terms > _LARGE_TERMS and error > _GAP_ERROR))

    def solve_in_primal(
        self, features: Floats, offset: Floats, solver: Solver
    ) -> tuple[Floats, float, Floats]:
        """The multipliers, the intercept and z = offset + featuresᵀα, where K = features · featuresᵀ.

        A solver's work is then linear in the rows. And z comes from it directly, so it stays accurate
        when it is the small sum of large multipliers.
        """
        size, width = features.shape
        may_fall_short = np.isfinite(self.upper)
        two_sided = self.lower < 0
        n_intercepts = int(self.balance.any())

        # The variables are z, the intercept if any, the shortfalls ε, and the excesses of two-sided rows.
        identity = sparse.eye_array(size, format="csc")
        free_columns = np.c_[features, self.balance[:, None][:, :n_intercepts]]
        matrix = sparse.hstack([free_columns, identity[:, may_fall_short], -identity[:, two_sided]])
        cost = np.r_[-offset, [self.total] * n_intercepts, self.upper[may_fall_short], -self.lower[two_sided]]
        place = np.arange(len(cost))
        lower = np.where(place < width + n_intercepts, -np.inf, 0)
        hessian = sparse.diags_array((place < width) * 1.0)
        row_upper = np.where(two_sided, self.target, np.inf)

        solution = solver.solve(Program(cost, lower, np.inf, matrix, self.target, row_upper, hessian))
        intercept = solution.x[width : width + n_intercepts].sum()
        return solution.row_duals.clip(self.lower, self.upper), intercept, solution.x[:width]

    def _slack(self, gram: Floats, x: Floats, intercept: float) -> Floats:
        """Each row's gap less its target, which is also the objective's gradient."""
        return gram @ x + intercept * self.balance - self.target

    def _solve_scaled(self, gram: Floats, guess: Floats, solver: Solver, rank: int) -> Answer:
        # Late steps barely change which multipliers are at a bound, and then no solver is needed.
        if solver.used:
            answer = self._settle(gram, (guess, 0.0), guess <= self.lower, guess >= self.upper, rank + 1)
            if answer:
                return answer
        balance = self.balance[None] if self.balance.any() else None
        program = Program(-self.target, self.lower, self.upper, balance, self.total, self.total, gram)
        solution = solver.solve(program)
        rough = (solution.x, -solution.row_duals.sum())

        # An interior point only nears its bounds, and reweighting would double the error at every step.
        downhill = solution.x - self._slack(gram, *rough)
        return self._settle(gram, rough, downhill <= self.lower, downhill >= self.upper, len(guess)) or rough

    def _settle(
        self, gram: Floats, start: Answer, at_lower: Bools, at_upper: Bools, most_free: int
    ) -> Answer | None:
        """An active-set method: guess which multipliers are at a bound, solve for the others, guess again.

        None unless that soon proves optimal.
        """
        x, intercept = start
        fewest_wrong = len(x)
        setbacks_left = len(x) // _ROWS_PER_SETBACK
        for _ in range(_GUESSES + 5 * setbacks_left):
            free = np.flatnonzero(~(at_lower | at_upper))
            if not 0 < len(free) <= most_free:
                return None
            x = np.where(at_lower, self.lower, np.where(at_upper, self.upper, x))
            answer = self._put_on_margin(gram, x, intercept, free)
            if answer is None:
                return None
            x, intercept = answer

            slack = self._slack(gram, x, intercept)
            rounding = 1e-10 + 1e-15 * np.abs(x.clip(self.lower, self.upper)).sum()
            under = x < self.lower - rounding
            over = x > self.upper + rounding
            released = (at_lower & (slack < -rounding)) | (at_upper & (slack > rounding))
            wrong = int(np.count_nonzero(under | over | released))
            if not wrong:
                balanced = abs(self.balance @ x - self.total) <= rounding
                return answer if balanced and np.abs(slack[free]).max() <= rounding else None

            if wrong > fewest_wrong:
                setbacks_left -= 1
            if setbacks_left < 0 or np.abs(x).max() > _DIVERGED:
                return None
            fewest_wrong = min(fewest_wrong, wrong)
            at_lower = (at_lower & ~released) | under
            at_upper = (at_upper & ~released) | over
        return None

    def _put_on_margin(self, gram: Floats, x: Floats, intercept: float, free: np.ndarray) -> Answer | None:
        """Move the free multipliers, in place, until their rows have no slack. None if K is singular."""
        free_rows = gram[free]
        block = free_rows[:, free]
        block.flat[:: len(free) + 1] += _JITTER
        factor, failed = dpotrf(block.T, overwrite_a=True, clean=False)
        if failed:
            return None
        balance = self.balance[free]
        response = dpotrs(factor, balance)[0] if balance.any() else None
        for _ in range(_REFINEMENTS):
            x[free] -= dpotrs(factor, free_rows @ x + intercept * balance - self.target[free])[0]
            if response is not None:
                change = (self.balance @ x - self.total) / (balance @ response)
                x[free] -= change * response
                intercept += change
        return x, intercept
