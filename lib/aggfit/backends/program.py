"""A program, its solution, and the proof that the solution is optimal."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from aggfit.core.arrays import Floats, Integers

TOLERANCE = 1e-6
"""The relative infeasibility and duality gap that an accepted answer may have."""
AT_LOWER, BASIC, AT_UPPER, FREE = range(4)


class SolverError(RuntimeError):
    """A solver refused a program, failed on it, or gave an answer that is not optimal."""


class Program:
    """Minimise ½ xᵀ·hessian·x + costᵀx with lower ≤ x ≤ upper and row_lower ≤ matrix·x ≤ row_upper.

    Matrices are dense or sparse. A bound is an array or one number, and may be infinite.
    Without a hessian this is an LP.
    """

    def __init__(
        self,
        cost: Floats,
        lower: Floats | float,
        upper: Floats | float,
        matrix: Any = None,
        row_lower: Floats | float | None = None,
        row_upper: Floats | float | None = None,
        hessian: Any = None,
    ) -> None:
        self.cost = np.asarray(cost, dtype=float)
        size = len(self.cost)
        self.matrix = np.zeros((0, size)) if matrix is None else _as_matrix(matrix)
        self.hessian = None if hessian is None else _as_matrix(hessian)
        n_rows = self.matrix.shape[0]
        self.lower, self.upper = _spread(lower, size), _spread(upper, size)
        self.row_lower = _spread(-np.inf if row_lower is None else row_lower, n_rows)
        self.row_upper = _spread(np.inf if row_upper is None else row_upper, n_rows)
        # HiGHS calls a program with NaN in it "optimal".
        for name in ("cost", "matrix", "hessian"):
            part = getattr(self, name)
            if part is not None and not np.isfinite(part.data if sparse.issparse(part) else part).all():
                raise ValueError(f"The program's {name} holds NaN or infinity. Are the inputs far too large?")
        if np.isnan(np.r_[self.lower, self.upper, self.row_lower, self.row_upper]).any():
            raise ValueError("A bound of the program is NaN.")


@dataclass(frozen=True)
class Basis:
    """Where the simplex method left each variable and row: AT_LOWER, BASIC, AT_UPPER or FREE."""

    columns: Integers
    rows: Integers

    def grown(self, n_columns: int, n_rows: int) -> "Basis":
        """A start for the same LP with variables and rows appended, up to this shape."""
        return Basis(
            np.r_[self.columns, np.full(n_columns - len(self.columns), AT_LOWER)],
            np.r_[self.rows, np.full(n_rows - len(self.rows), BASIC)],
        )


@dataclass(frozen=True)
class Solution:
    """A solver's answer. `row_duals` are the objective's derivatives in the row bounds."""

    program: Program
    x: Floats
    row_duals: Floats
    basis: Basis | None = None

    @property
    def objective(self) -> float:
        return float(self.x @ (self.program.cost + self._curvature() / 2))

    def check(self) -> Self:
        """Raise SolverError unless residuals and duality gap, recomputed here, prove the optimum."""
        program, x, duals = self.program, self.x, self.row_duals
        if not (np.isfinite(x).all() and np.isfinite(duals).all()):
            raise SolverError("its answer holds NaN or infinity")
        # Variables and rows obey the same conditions, so treat them as one list.
        sizes = abs(program.matrix)
        value = np.r_[x, program.matrix @ x]
        above = value - np.r_[program.lower, program.row_lower]
        below = np.r_[program.upper, program.row_upper] - value
        infeasibility = np.max(-np.minimum(above, below) / (1 + np.r_[abs(x), sizes @ abs(x)]), initial=0)
        if infeasibility > TOLERANCE:
            raise SolverError(f"its answer breaks a constraint by {infeasibility:.1e}")

        curvature = self._curvature()
        price = np.r_[program.cost + curvature - program.matrix.T @ duals, duals]
        summands = sizes.T @ abs(duals) + (0 if program.hessian is None else abs(program.hessian) @ abs(x))
        unit = abs(program.cost).max(initial=0) or 1.0
        noise = 0.1 * TOLERANCE * unit + 1e-10 * np.r_[summands, np.zeros(len(duals))]
        priced = abs(price) > noise
        gap = abs(price[priced]) @ np.maximum(np.where(price > 0, above, below)[priced], 0)
        if gap > TOLERANCE * (abs(program.cost) @ abs(x) + abs(x @ curvature) + 1e-2 * max(unit, 0.1)):
            raise SolverError(f"its answer leaves a duality gap of {gap:.1e}")
        return self

    def _curvature(self) -> Floats:
        return np.zeros_like(self.x) if self.program.hessian is None else self.program.hessian @ self.x


def _as_matrix(matrix: Any) -> Any:
    return sparse.csr_array(matrix, dtype=float) if sparse.issparse(matrix) else np.asarray(matrix, float)


def _spread(bound: Floats | float, size: int) -> Floats:
    return np.full(size, bound, dtype=float)
