"""The least-absolute-deviation LP (Beliakov's Eq. (4)), solved in time linear in the number of rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from aggfit.backends import Program, Solver
from aggfit.core.arrays import Floats, Integers

FEW_ROWS = 600
FEW_ROWS_PER_CRITERION = 20
"""Up to either of these numbers of rows, one LP on all of them is quickest."""
GUESS_STRIDE = 7
"""A larger LP gets its first guess from one row in this many."""
SHELLS = 32
"""The groups of each sign that a larger LP starts from."""
MAX_ZOOM = 1e6
WIDEST_BOUND = 1e6
"""How far costs and bounds may be stretched before a solver's tolerances stop making sense."""
PRECISION = 1e-11
"""A residual this small, relative to its row, counts as zero."""
ZERO_WEIGHT = 1e-14
"""A weight up to this is a solver's rounding of zero."""


@dataclass(frozen=True)
class Optimum:
    point: Floats
    objective: float
    signs: Floats
    """The dual solution: the sign of each residual, and a value in [−1, 1] where it is zero."""


@dataclass(frozen=True)
class Deviation:
    """Minimise Σ |offset + matrix · z| subject to balance · z = total and lower ≤ z ≤ upper."""

    matrix: Floats
    offset: Floats
    balance: Floats
    total: float
    lower: Floats
    upper: Floats

    def residuals(self, point: Floats) -> Floats:
        return self.offset + self.matrix @ point

    def solve(self, solver: Solver, guess: Floats | None = None) -> Optimum:
        """The exact optimum. A guess only saves time.

        Adding rows together can only lower the objective, and leaves it unchanged if their residuals
        share a sign. So solve on groups of rows, and split the groups whose signs differ until none do.
        """
        rows, n = self.matrix.shape
        if rows <= max(FEW_ROWS, FEW_ROWS_PER_CRITERION * n):
            return self._solve_dual(solver)
        if guess is None:
            sample = replace(self, matrix=self.matrix[::GUESS_STRIDE], offset=self.offset[::GUESS_STRIDE])
            guess = sample.solve(solver).point
        row_size = np.sqrt(np.einsum("ij,ij->i", self.matrix, self.matrix))
        row_size += np.abs(self.offset) * (row_size == 0) + np.finfo(float).tiny  # a row may be constant
        groups = _first_groups(self.residuals(guess) / row_size, alone=int(np.sqrt(rows * n)))
        while True:
            adder = sparse.csr_array((np.ones(rows), (groups, np.arange(rows))))
            merged = replace(self, matrix=adder @ self.matrix, offset=adder @ self.offset)
            optimum = merged._solve_near(guess, solver)
            guess = optimum.point
            residuals = self.residuals(guess)
            above = residuals > PRECISION * row_size
            below = residuals < -PRECISION * row_size
            mixed = (adder @ above > 0) & (adder @ below > 0)
            if not mixed.any():
                return Optimum(guess, float(np.abs(residuals).sum()), optimum.signs[groups])
            leaving = mixed[groups] & above
            groups = _renumbered(2 * groups + leaving)

    def _solve_near(self, centre: Floats, solver: Solver) -> Optimum:
        """Solve for a magnified step from `centre`: the simplex method stalls on many tiny residuals."""
        residuals = self.residuals(centre)
        typical = np.median(np.abs(residuals))
        size = np.median(np.abs(self.matrix).max(axis=1))
        zoom = max(1.0, size / (typical + size / MAX_ZOOM)) if size else 1.0
        step = Deviation(
            matrix=self.matrix,
            offset=zoom * residuals,
            balance=self.balance,
            total=zoom * float(self.total - self.balance @ centre),
            lower=zoom * (self.lower - centre),
            upper=zoom * (self.upper - centre),
        )._solve_dual(solver)
        point = np.clip(centre + step.point / zoom, self.lower, self.upper)
        return Optimum(point, step.objective / zoom, step.signs)

    def _solve_dual(self, solver: Solver) -> Optimum:
        """The dual has one constraint per criterion, and each row is only a variable in [−1, 1]."""
        rows, n = self.matrix.shape
        sizes = np.abs(self.matrix).max(axis=1)
        unit = max(np.median(sizes[sizes > 0]), sizes.max() / WIDEST_BOUND) if sizes.any() else 1.0
        # Rows are scaled to size 1 and their bounds widened to match: g can span many magnitudes.
        sizes = np.maximum(sizes, unit)
        program = Program(
            cost=np.concatenate([-self.offset / sizes, [-self.total], -self.lower, self.upper]),
            lower=np.concatenate([-sizes / unit, [-np.inf], np.zeros(2 * n)]),
            upper=np.concatenate([sizes / unit, np.full(2 * n + 1, np.inf)]),
            matrix=np.column_stack([self.matrix.T / sizes, -self.balance, -np.eye(n), np.eye(n)]),
            row_lower=np.zeros(n),
            row_upper=np.zeros(n),
        )
        solution = solver.solve(program)
        point = np.clip(solution.row_duals, self.lower, self.upper)
        signs = np.clip(solution.x[:rows] * unit / sizes, -1, 1)
        return Optimum(point, float(np.abs(self.residuals(point)).sum()), signs)


def _first_groups(distances: Floats, alone: int) -> Integers:
    """The rows nearest to changing sign stay alone. The others join those at a similar distance."""
    rank = np.argsort(np.argsort(np.abs(distances), kind="stable"))
    shell = 2 * (rank * SHELLS // len(rank)) + (distances > 0)
    return _renumbered(np.where(rank < alone, rank, alone + shell))


def _renumbered(groups: Integers) -> Integers:
    """The same groups, numbered from 0 with no number unused."""
    return np.unique(groups, return_inverse=True)[1]


def best_weights(differences: Floats, solver: Solver, guess: Floats | None = None) -> Optimum:
    """The weights that minimise Σ |differences · w|.

    As weights sum to 1, the differences g(xᵢ) − g(y) make this Eq. (4).
    """
    rows, n = differences.shape
    problem = Deviation(
        matrix=differences,
        offset=np.zeros(rows),
        balance=np.ones(n),
        total=1.0,
        lower=np.zeros(n),
        upper=np.ones(n),
    )
    optimum = problem.solve(solver, guess)
    weights = np.where(optimum.point > ZERO_WEIGHT, optimum.point, 0.0)
    return replace(optimum, point=weights / weights.sum())
