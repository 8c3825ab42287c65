"""(D_k) on a few rows, as a minimum: ½ αᵀKα − targetᵀα over a box."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from aggfit.backends import Program, Solver
from aggfit.choquet.learners.penalised.ridge.gram import Gram
from aggfit.choquet.learners.penalised.ridge.pivoting import ActiveSet
from aggfit.core.arrays import Floats

_SMALLEST_DIAGONAL = 1e-4
"""Beside the largest. Scaling a smaller entry up to 1 would magnify its rounding error."""
# A gap is a sum of terms of Kα. Past the first size it is too rough, and past the second it is checked.
_HUGE_TERMS = 1e8
_LARGE_TERMS = 1e4
_GAP_ERROR = 1e-7

_TOLERANCE = 1e-10
"""A gap this near its target is on it."""
_ROUNDING = 1e-15
_STIFFNESS = 100.0
"""Each restart cuts the multipliers' imbalance by at least about this factor."""
_MAX_RESTARTS = 15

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

    def by_pivoting(self, gram: Gram, guess: Floats, intercept: float) -> Answer | None:
        """The optimum, from a guess at it. None if it wasn't reached.

        Pivoting knows only boxes. So an imbalance is penalised, and the intercept is then corrected by it:
        the method of multipliers. Each restart also clears the rounding errors that have gathered.
        """
        curvature = max(gram.diagonal.mean(), 1 / self._typical_bound())
        stiffness = _STIFFNESS * curvature
        stiffened = gram.with_feature(np.sqrt(stiffness) * self.balance) if self.balance.any() else gram
        active = ActiveSet.at(guess, stiffened, self.lower, self.upper)
        alpha = active.x
        for _ in range(_MAX_RESTARTS):
            slack = self._slack(gram, alpha, intercept)
            misses = np.where(alpha == np.where(slack > 0, self.lower, self.upper), 0, np.abs(slack))
            imbalance = self.balance @ alpha - self.total
            tolerance = min(_TOLERANCE + _ROUNDING * _largest_terms(gram, alpha), _GAP_ERROR)
            if max(misses.max(), curvature * abs(imbalance)) <= tolerance:
                return alpha, intercept
            if not active.minimise(slack + stiffness * imbalance * self.balance, tolerance / 2):
                continue
            intercept += stiffness * float(self.balance @ alpha - self.total)
            # Rows between their bounds are on their margin, which gives the same with less rounding.
            between = (self.lower < alpha) & (alpha < self.upper) & (self.balance != 0)
            if between.any():
                intercept -= self._slack(gram, alpha, intercept)[between].mean()
        return None

    def by_solver(self, gram: Gram, solver: Solver) -> Answer:
        # Aim for a unit diagonal, but shrink no box to a solver's tolerance.
        smallest = max(_SMALLEST_DIAGONAL * gram.diagonal.max(), 1 / self._typical_bound())
        norms = np.sqrt(np.maximum(gram.diagonal, smallest))
        unit = np.abs(self.target / norms).max(initial=0) or 1.0
        to_scaled = norms / unit
        balance_norm = np.linalg.norm(self.balance / to_scaled) or 1.0
        balance = self.balance / to_scaled / balance_norm
        total = self.total / balance_norm
        cost = -self.target / norms / unit
        hessian = gram.block(np.arange(len(norms))) / norms / norms[:, None]
        lower = self.lower * to_scaled
        upper = self.upper * to_scaled
        rows = balance[None] if balance.any() else None
        solution = solver.solve(Program(cost, lower, upper, rows, total, total, hessian))
        alpha = (solution.x / to_scaled).clip(self.lower, self.upper)
        intercept = -solution.row_duals.sum() * unit**2 / balance_norm

        # An interior point only nears its bounds, and reweighting would double the error at every step.
        downhill = alpha - self._slack(gram, alpha, intercept) / norms**2
        at_bounds = np.where(
            downhill <= self.lower, self.lower, np.where(downhill >= self.upper, self.upper, alpha)
        )
        return self.by_pivoting(gram, at_bounds, intercept) or (alpha, intercept)

    def lost_digits(self, gram: Gram, alpha: Floats, intercept: float) -> bool:
        """Whether the gaps Kα are sums of terms so large that rounding or a solver's tolerance shows."""
        if _largest_terms(gram, alpha) <= _LARGE_TERMS:
            return False
        slack = self._slack(gram, alpha, intercept)
        room = np.where(slack > 0, alpha - self.lower, self.upper - alpha).clip(max=1e30)
        error = np.minimum(np.abs(slack), room * gram.diagonal).max()
        terms = (abs(gram) @ np.abs(alpha)).max()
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

    def _slack(self, gram: Gram, alpha: Floats, intercept: float) -> Floats:
        """Each row's gap less its target, which is also the objective's gradient."""
        return gram @ alpha + intercept * self.balance - self.target

    def _typical_bound(self) -> float:
        return float(self.upper[np.isfinite(self.upper)].mean())


def _largest_terms(gram: Gram, alpha: Floats) -> float:
    """A quick bound on Σ_j |K_ij α_j|, by Cauchy and Schwarz."""
    norms = np.sqrt(gram.diagonal.clip(min=0))
    return float(norms.max() * (norms @ np.abs(alpha)))
