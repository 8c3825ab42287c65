"""The dual of a ridge step on a few rows: minimise ½ αᵀKα − targetᵀα over a box."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf, dpotrs

from aggfit.backends import Program, Solver
from aggfit.core.arrays import Bools, Floats

_GUESSES = 6


@dataclass(frozen=True)
class BoxDual:
    """With an intercept, the multipliers also obey balanceᵀα = total. Without, `balance` is zero."""

    target: Floats
    lower: Floats
    upper: Floats
    balance: Floats
    total: float

    def solve_with_gram(self, gram: Floats, guess: Floats, solver: Solver, rank: int) -> tuple[Floats, float]:
        """The multipliers and the intercept."""
        diagonal, typical_bound = gram.diagonal(), self.upper[np.isfinite(self.upper)].mean()
        # Aim for a unit diagonal, but magnify no rounding error, and shrink no box to a solver's tolerance.
        norms = np.sqrt(np.maximum(diagonal, max(1e-4 * diagonal.max(), 1 / typical_bound)))
        unit = np.abs(self.target / norms).max(initial=0) or 1.0
        to_scaled = norms / unit
        balance_norm = np.linalg.norm(self.balance / to_scaled) or 1.0
        scaled = BoxDual(
            self.target / norms / unit,
            self.lower * to_scaled,
            self.upper * to_scaled,
            self.balance / to_scaled / balance_norm,
            self.total / balance_norm,
        )
        gram = gram / norms / norms[:, None]
        x, shift = scaled._solve_scaled(gram, guess * to_scaled, solver, rank)
        alpha = np.where(
            x <= scaled.lower, self.lower, np.where(x >= scaled.upper, self.upper, x / to_scaled)
        )
        return alpha, shift * unit**2 / balance_norm

    def lost_digits(self, gram: Floats, alpha: Floats, shift: float) -> bool:
        """Whether the gaps Kα are sums of terms so large that rounding or a solver's tolerance shows."""
        slack = gram @ alpha + shift * self.balance - self.target
        room = np.where(slack > 0, alpha - self.lower, self.upper - alpha).clip(max=1e30) * gram.diagonal()
        terms = np.abs(alpha).sum() * gram.diagonal().mean()
        return bool(terms > 1e8 or (terms > 1e4 and np.minimum(np.abs(slack), room).max() > 1e-7))

    def solve_in_primal(
        self, features: Floats, offset: Floats, solver: Solver
    ) -> tuple[Floats, float, Floats]:
        """The multipliers, the intercept and z = offset + featuresᵀα, where K = features · featuresᵀ.

        A solver's work is then linear in the rows. And z comes from it directly, so it stays accurate
        when it is the small sum of large multipliers.
        """
        size, width = features.shape
        soft, two_sided = np.isfinite(self.upper), self.lower < 0
        identity = sparse.eye_array(size, format="csc")
        intercept = self.balance[:, None][:, : int(self.balance.any())]
        matrix = sparse.hstack([np.c_[features, intercept], identity[:, soft], -identity[:, two_sided]])
        cost = np.r_[-offset, [self.total] * intercept.shape[1], self.upper[soft], -self.lower[two_sided]]
        place = np.arange(len(cost))
        lower = np.where(place < width + intercept.shape[1], -np.inf, 0)
        hessian = sparse.diags_array((place < width) * 1.0)
        row_upper = np.where(two_sided, self.target, np.inf)
        solution = solver.solve(Program(cost, lower, np.inf, matrix, self.target, row_upper, hessian))
        shift = solution.x[width : width + intercept.shape[1]].sum()
        return solution.row_duals.clip(self.lower, self.upper), shift, solution.x[:width]

    def _solve_scaled(self, gram: Floats, guess: Floats, solver: Solver, rank: int) -> tuple[Floats, float]:
        # Late steps barely change which multipliers are at a bound, and then no solver is needed.
        at_lower, at_upper = guess <= self.lower, guess >= self.upper
        if solver.used and (answer := self._settle(gram, guess, 0.0, at_lower, at_upper, rank + 1)):
            return answer
        balance = self.balance[None] if self.balance.any() else None
        solution = solver.solve(
            Program(-self.target, self.lower, self.upper, balance, self.total, self.total, gram)
        )
        x, shift = solution.x, -solution.row_duals.sum()
        # An interior point only nears its bounds, and reweighting would double the error at every step.
        moved = x - (gram @ x + shift * self.balance - self.target)
        return self._settle(gram, x, shift, moved <= self.lower, moved >= self.upper, len(x)) or (x, shift)

    def _settle(
        self, gram: Floats, x: Floats, shift: float, at_lower: Bools, at_upper: Bools, most_free: int
    ) -> tuple[Floats, float] | None:
        """Solve for the free multipliers, given those at a bound. None unless that proves optimal."""
        # The larger the program, the less a guess costs beside a solve, so the more are worth making.
        fewest_wrong, patience = len(x), len(x) // 250
        for _ in range(_GUESSES + 5 * patience):
            free = np.flatnonzero(~(at_lower | at_upper))
            if not 0 < len(free) <= most_free:
                return None
            x = np.where(at_lower, self.lower, np.where(at_upper, self.upper, x))
            free_rows = gram[free]
            block = free_rows[:, free]
            block.flat[:: len(free) + 1] += 1e-11  # rows may be dependent; refinement removes the bias
            factor, failed = dpotrf(block.T, overwrite_a=True, clean=False)
            if failed:
                return None
            balance = self.balance[free]
            response = dpotrs(factor, balance)[0] if balance.any() else None
            for _ in range(3):
                x[free] -= dpotrs(factor, free_rows @ x + shift * balance - self.target[free])[0]
                if response is not None:
                    change = (self.balance @ x - self.total) / (balance @ response)
                    x[free] -= change * response
                    shift += change
            slack = gram @ x + shift * self.balance - self.target
            tolerance = 1e-10 + 1e-15 * np.abs(x.clip(self.lower, self.upper)).sum()
            under, over = x < self.lower - tolerance, x > self.upper + tolerance
            released = (at_lower & (slack < -tolerance)) | (at_upper & (slack > tolerance))
            wrong = int(np.count_nonzero(under | over | released))
            if not wrong:
                balanced = abs(self.balance @ x - self.total) <= tolerance
                return (x, shift) if balanced and np.abs(slack[free]).max() <= tolerance else None
            patience -= wrong > fewest_wrong
            if patience < 0 or np.abs(x).max() > 1e20:
                return None
            fewest_wrong = min(fewest_wrong, wrong)
            at_lower, at_upper = (at_lower & ~released) | under, (at_upper & ~released) | over
        return None
