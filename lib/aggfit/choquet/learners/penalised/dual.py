"""Solve (D_k) on a few rows, as a minimum: ½ αᵀKα − targetᵀα over a box. By pivoting, or by a backend."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot, sqrt
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpstrf

from aggfit.backends import Program, Solver
from aggfit.core.arrays import Bools, Floats, Integers
from aggfit.core.compiled import compiled


@dataclass(frozen=True)
class Gram:
    """K = entries + featuresᵀ · features, where either part may be empty.

    With many rows and few masses, the features are far smaller than the entries that they stand for.
    """

    entries: Floats
    features: Floats

    @classmethod
    def of_entries(cls, entries: Floats) -> Self:
        return cls(np.ascontiguousarray(entries), np.zeros((0, len(entries))))

    @classmethod
    def of_features(cls, features: Floats) -> Self:
        return cls(np.zeros((0, 0)), np.ascontiguousarray(features))

    def __matmul__(self, vector: Floats) -> Floats:
        product = (self.features @ vector) @ self.features
        return product + self.entries @ vector if self.entries.size else product

    def __abs__(self) -> Self:
        """No entry of K is larger in size than that of this matrix."""
        return type(self)(np.abs(self.entries), np.abs(self.features))

    @cached_property
    def diagonal(self) -> Floats:
        squares = np.einsum("ij,ij->j", self.features, self.features)
        return squares + self.entries.diagonal() if self.entries.size else squares

    def block(self, rows: Integers) -> Floats:
        """K[rows, rows]"""
        features = self.features[:, rows]
        if not self.entries.size:
            return features.T @ features
        block = self.entries[np.ix_(rows, rows)]
        if len(features):
            block += features.T @ features
        return block

    def with_feature(self, feature: Floats) -> Self:
        return replace(self, features=np.vstack([self.features, feature]))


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


# Minimise ½ xᵀKx − targetᵀx over a box, by freeing variables from their bounds and fixing them again.
#
# This is the classic active-set method. Unlike an interior point it gains from a good start, and each ridge
# step is much like the last. The free variables' rows of K stay independent, however low its rank.

_CLEARLY_INDEPENDENT = 1e-10
_FREE_PER_NEWCOMER = 12
"""Finding all slopes takes longer the more variables are free, so then more are freed at a time."""
_MOVES_PER_CALL = 200
"""Ctrl-C is heard only between calls of compiled code."""
_MOST_MOVES_PER_VARIABLE = 2
_NONE = -1


class ActiveSet(NamedTuple):
    """The method's state. Numba takes a named tuple of arrays where Python would take an object."""

    entries: Floats
    features: Floats
    """K, as in `Gram`."""
    lower: Floats
    upper: Floats
    x: Floats
    gradient: Floats
    moved: Floats
    """How far x has moved since `gradient` was brought up to date."""
    is_free: Bools
    n_free: Integers
    """One number: how many variables are free. The arrays below have a place for each."""
    free: Integers
    factor: Floats
    """The upper triangle R, where RᵀR is K on the free variables."""
    slopes: Floats
    """R⁻ᵀ times the free variables' gradient, which is half the way to Newton's step. Always up to date."""
    direction: Floats
    along_features: Floats
    """Scratch space."""

    @classmethod
    def at(cls, x: Floats, gram: Gram, lower: Floats, upper: Floats) -> "ActiveSet":
        """Free as many of the variables between their bounds as are independent."""
        x = x.clip(lower, upper)
        room = min(len(x), len(gram.entries) + len(gram.features) + 1)
        state = cls(
            entries=gram.entries,
            features=gram.features,
            lower=lower,
            upper=upper,
            x=x,
            gradient=np.zeros(len(x)),
            moved=np.zeros(len(x)),
            is_free=np.zeros(len(x), dtype=bool),
            n_free=np.zeros(1, dtype=np.int64),
            free=np.zeros(room, dtype=np.int64),
            factor=np.empty((room, room)),
            slopes=np.zeros(room),
            direction=np.zeros(room),
            along_features=np.zeros(len(gram.features)),
        )
        inside = np.flatnonzero((lower < x) & (x < upper))[: 2 * room]
        if len(inside):
            block = gram.block(inside)
            least_pivot = _CLEARLY_INDEPENDENT * block.diagonal().max() + TINY
            triangle, order, rank, _ = dpstrf(block.T, least_pivot, lower=True, overwrite_a=True)
            count = state.n_free[0] = min(rank, room)
            state.free[:count] = inside[order[:count] - 1]
            state.is_free[state.free[:count]] = True
            state.factor[:count, :count] = triangle[:count, :count].T
        return state

    def minimise(self, gradient: Floats, tolerance: float) -> bool:
        """Move x in place, given its gradient. Returns whether no way down is steeper than the tolerance."""
        self.gradient[:] = gradient
        calls = 1 + _MOST_MOVES_PER_VARIABLE * len(self.x) // _MOVES_PER_CALL
        return any(_descend(self, tolerance) for _ in range(calls))


@compiled()
def _descend(s: ActiveSet, tolerance: float) -> bool:
    moves = 0
    while moves < _MOVES_PER_CALL:
        if _free_variables_are_optimal(s, tolerance):
            if _steepest(s, tolerance) == _NONE:
                return True
            _free_the_steepest(s, tolerance)

        # Head for the free variables' optimum. Each that meets a bound on the way is fixed there.
        for place in range(s.n_free[0]):
            s.slopes[place] = s.gradient[s.free[place]]
        cholesky_solve_transposed(s.factor, s.slopes[: s.n_free[0]])
        while True:
            moves += 1
            blocked = _move(s)
            if blocked == _NONE:
                break
            _fix(s, blocked)
        _update_gradient(s)
    return False


@compiled(part_of_a_loop=True)
def _free_variables_are_optimal(s: ActiveSet, tolerance: float) -> bool:
    largest = 0.0
    for place in range(s.n_free[0]):
        largest = max(largest, abs(s.gradient[s.free[place]]))
    return largest <= tolerance


@compiled(part_of_a_loop=True)
def _steepest(s: ActiveSet, tolerance: float) -> int:
    """The fixed variable with the steepest way down that its bounds allow."""
    chosen = _NONE
    steepest = tolerance
    for i in range(len(s.x)):
        slope = s.gradient[i]
        if abs(slope) > steepest and not s.is_free[i] and s.x[i] != (s.lower[i] if slope > 0 else s.upper[i]):
            chosen = i
            steepest = abs(slope)
    return chosen


@compiled(part_of_a_loop=True)
def _free_the_steepest(s: ActiveSet, tolerance: float) -> None:
    """The first may depend on the others. The next move is then so long that one of them is fixed."""
    for newcomer in range(1 + s.n_free[0] // _FREE_PER_NEWCOMER):
        i = _steepest(s, tolerance)
        count = s.n_free[0]
        if i == _NONE or count == len(s.free):
            return
        column = s.direction[:count]
        for place in range(count):
            column[place] = _entry(s, i, s.free[place])
        is_independent = cholesky_extend(s.factor, column, _entry(s, i, i)) > _CLEARLY_INDEPENDENT
        if is_independent or newcomer == 0:
            s.free[count] = i
            s.is_free[i] = True
            s.n_free[0] += 1
        if not is_independent:
            return


@compiled(part_of_a_loop=True)
def _move(s: ActiveSet) -> int:
    """Take Newton's step, or go until a variable meets its bound. Returns its place among the free ones."""
    direction = s.direction[: s.n_free[0]]
    for place in range(len(direction)):
        direction[place] = -s.slopes[place]
    cholesky_solve(s.factor, direction)

    length = 1.0
    blocked = _NONE
    for place in range(len(direction)):
        i = s.free[place]
        room = s.upper[i] - s.x[i] if direction[place] > 0 else s.x[i] - s.lower[i]
        if room < length * abs(direction[place]):
            length = room / abs(direction[place])
            blocked = place

    for place in range(len(direction)):
        i = s.free[place]
        new = min(max(s.x[i] + length * direction[place], s.lower[i]), s.upper[i])
        if place == blocked:
            new = s.upper[i] if direction[place] > 0 else s.lower[i]
        s.moved[i] += new - s.x[i]
        s.x[i] = new
        s.slopes[place] *= 1 - length
    return blocked


@compiled(part_of_a_loop=True)
def _fix(s: ActiveSet, place: int) -> None:
    cholesky_remove(s.factor, s.n_free[0], place, s.slopes)
    s.is_free[s.free[place]] = False
    s.n_free[0] -= 1
    for later in range(place, s.n_free[0]):
        s.free[later] = s.free[later + 1]


@compiled(part_of_a_loop=True)
def _update_gradient(s: ActiveSet) -> None:
    """gradient += K · moved"""
    for i in range(len(s.x)):
        if s.moved[i] != 0:
            if len(s.entries):
                add(s.gradient, s.moved[i], s.entries[i])
            for k in range(len(s.features)):
                s.along_features[k] += s.moved[i] * s.features[k, i]
            s.moved[i] = 0
    for k in range(len(s.features)):
        add(s.gradient, s.along_features[k], s.features[k])
        s.along_features[k] = 0


@compiled(part_of_a_loop=True)
def _entry(s: ActiveSet, i: int, j: int) -> float:
    entry = s.entries[i, j] if len(s.entries) else 0.0
    for k in range(len(s.features)):
        entry += s.features[k, i] * s.features[k, j]
    return entry


# Keep the factor R of K = RᵀR up to date as K gains and loses rows. R fills an array's upper left corner.
#
# SciPy can't do that in place, nor from compiled code.

_DEPENDENT = 1e-14
"""At least this share of a row's square is taken to lie outside the others, so that R stays invertible."""
TINY = 1e-100
"""The same for a row of zeros."""


@compiled(part_of_a_loop=True)
def cholesky_extend(factor: Floats, column: Floats, diagonal: float) -> float:
    """Give K one more row, and use up `column`. Returns the share of it that is outside the other rows."""
    size = len(column)
    cholesky_solve_transposed(factor, column)
    for row in range(size):
        factor[row, size] = column[row]
    outside = diagonal - _dot(column, column)
    factor[size, size] = sqrt(max(outside, _DEPENDENT * abs(diagonal) + TINY))
    return outside / (abs(diagonal) + TINY)


@compiled(part_of_a_loop=True, fastmath=True)
def cholesky_remove(factor: Floats, size: int, place: int, solved: Floats) -> None:
    """R loses a column, and Givens rotations make it triangular again. They keep `solved` = R⁻ᵀv true too."""
    for row in range(size):
        rest = factor[row, max(place, row - 1) : size]
        for k in range(len(rest) - 1):
            rest[k] = rest[k + 1]
    for row in range(place, size - 1):
        above = factor[row, row : size - 1]
        below = factor[row + 1, row : size - 1]
        norm = hypot(above[0], below[0])
        cosine = above[0] / norm
        sine = below[0] / norm
        for k in range(len(above)):
            rotated = cosine * above[k] + sine * below[k]
            below[k] = cosine * below[k] - sine * above[k]
            above[k] = rotated
        rotated = cosine * solved[row] + sine * solved[row + 1]
        solved[row + 1] = cosine * solved[row + 1] - sine * solved[row]
        solved[row] = rotated


@compiled(part_of_a_loop=True)
def cholesky_solve(factor: Floats, vector: Floats) -> None:
    """vector ← R⁻¹ vector"""
    for row in range(len(vector) - 1, -1, -1):
        vector[row] -= _dot(vector[row + 1 :], factor[row, row + 1 :])
        vector[row] /= factor[row, row]


@compiled(part_of_a_loop=True, fastmath=True)
def add(total: Floats, multiple: float, values: Floats) -> None:
    for k in range(len(total)):
        total[k] += multiple * values[k]


@compiled(part_of_a_loop=True)
def cholesky_solve_transposed(factor: Floats, vector: Floats) -> None:
    """vector ← R⁻ᵀ vector"""
    for row in range(len(vector)):
        vector[row] /= factor[row, row]
        add(vector[row + 1 :], -vector[row], factor[row, row + 1 :])


@compiled(part_of_a_loop=True, fastmath=True)
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for k in range(len(first)):
        total += first[k] * second[k]
    return total
