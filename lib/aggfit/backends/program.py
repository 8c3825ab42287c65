"""A program, its solution, and the proof that the solution is optimal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from aggfit.core.arrays import Floats, Integers

Matrix: TypeAlias = Floats | sparse.sparray | sparse.spmatrix

TOLERANCE = 1e-6
"""The relative infeasibility and duality gap that an accepted answer may have."""
_COST_NOISE = 0.1 * TOLERANCE  # a reduced cost below this share of the largest cost counts as zero
_ROUNDING = 1e-10  # and so does one below this share of the terms that were summed to give it
# The gap is relative to the objective, which can be zero. So this share of the largest cost is added to it,
# and that cost is taken to be at least the second number.
_OBJECTIVE_FLOOR = 1e-2
_LEAST_COST_UNIT = 0.1

# The states of a variable or a row in the simplex method.
AT_LOWER = 0
BASIC = 1
AT_UPPER = 2
FREE = 3


class SolverError(RuntimeError):
    """A solver refused a program, failed on it, or gave an answer that is not optimal.

    Examples
    --------
    >>> from aggfit.backends import Program, Solver
    >>> impossible = Program([1], lower=0, upper=1, matrix=[[1]], row_lower=2)
    >>> try:
    ...     Solver("open").solve(impossible)
    ... except SolverError as error:
    ...     print("Infeasible" in str(error))
    True
    """


class Program:
    """Minimise ½ xᵀ·hessian·x + costᵀx with lower ≤ x ≤ upper and row_lower ≤ matrix·x ≤ row_upper.

    Parameters
    ----------
    cost : array of shape (n_variables,)
    lower, upper : array of shape (n_variables,), or one number for all
        The variables' bounds, which may be infinite.
    matrix : dense or sparse matrix of shape (n_rows, n_variables), optional
    row_lower, row_upper : array of shape (n_rows,), or one number for all, optional
        The rows' bounds. None is no bound. Equal bounds make an equation.
    hessian : dense or sparse matrix of shape (n_variables, n_variables), optional
        Symmetric and positive semidefinite. With it this is a QP, and without it an LP.

    Examples
    --------
    Minimise x + 2y with x + y ≥ 1 and x, y ≥ 0:

    >>> program = Program([1, 2], lower=0, upper=np.inf, matrix=[[1, 1]], row_lower=1)
    >>> program.row_upper
    array([inf])
    """

    def __init__(
        self,
        cost: ArrayLike,
        lower: ArrayLike,
        upper: ArrayLike,
        matrix: Matrix | ArrayLike | None = None,
        row_lower: ArrayLike | None = None,
        row_upper: ArrayLike | None = None,
        hessian: Matrix | ArrayLike | None = None,
    ) -> None:
        self.cost = np.asarray(cost, dtype=float)
        n_variables = len(self.cost)
        self.lower = np.full(n_variables, lower, dtype=float)
        self.upper = np.full(n_variables, upper, dtype=float)
        self.matrix = np.zeros((0, n_variables)) if matrix is None else _as_matrix(matrix)
        n_rows = self.matrix.shape[0]
        self.row_lower = np.full(n_rows, -np.inf if row_lower is None else row_lower, dtype=float)
        self.row_upper = np.full(n_rows, np.inf if row_upper is None else row_upper, dtype=float)
        self.hessian = None if hessian is None else _as_matrix(hessian)
        self._refuse_nan()

    def _refuse_nan(self) -> None:
        """HiGHS calls a program with NaN in it "optimal"."""
        for name in ("cost", "matrix", "hessian"):
            part = getattr(self, name)
            entries = part.data if sparse.issparse(part) else part
            if entries is not None and not np.isfinite(entries).all():
                raise ValueError(f"The program's {name} holds NaN or infinity. Are the inputs far too large?")
        if np.isnan(np.concatenate([self.lower, self.upper, self.row_lower, self.row_upper])).any():
            raise ValueError("A bound of the program is NaN.")


@dataclass(frozen=True)
class Basis:
    """Where the simplex method left each variable and row. It gives a similar LP a warm start.

    Parameters
    ----------
    columns : integer array of shape (n_variables,)
    rows : integer array of shape (n_rows,)
        Each entry is AT_LOWER (0), BASIC (1), AT_UPPER (2) or FREE (3).

    Examples
    --------
    >>> from aggfit.backends import Solver
    >>> Solver("open").solve(Program([1, 2], 0, np.inf, [[1, 1]], row_lower=1)).basis
    Basis(columns=array([1, 0]), rows=array([0]))
    """

    columns: Integers
    rows: Integers

    def grown(self, n_columns: int, n_rows: int) -> "Basis":
        """A start for the same LP with variables and rows appended.

        Parameters
        ----------
        n_columns, n_rows : int
            The numbers of variables and of rows in the larger LP.

        Returns
        -------
        Basis
            New variables are at their lower bound, and new rows are basic.

        Examples
        --------
        >>> Basis(np.array([BASIC]), np.array([AT_UPPER])).grown(n_columns=3, n_rows=2)
        Basis(columns=array([1, 0, 0]), rows=array([2, 1]))
        """
        new_columns = np.full(n_columns - len(self.columns), AT_LOWER)
        new_rows = np.full(n_rows - len(self.rows), BASIC)
        return Basis(np.r_[self.columns, new_columns], np.r_[self.rows, new_rows])


@dataclass(frozen=True)
class Solution:
    """A solver's answer.

    Parameters
    ----------
    program : Program
    x : array of shape (n_variables,)
    row_duals : array of shape (n_rows,)
        The objective's derivatives in the rows' bounds.
    basis : Basis, optional
        Only an LP has one.

    Examples
    --------
    >>> program = Program([1, 2], 0, np.inf, [[1, 1]], row_lower=1)
    >>> Solution(program, x=np.array([1.0, 0.0]), row_duals=np.array([1.0])).objective
    1.0
    """

    program: Program
    x: Floats
    row_duals: Floats
    basis: Basis | None = None

    @property
    def objective(self) -> float:
        """The value ½ xᵀ·hessian·x + costᵀx."""
        return float(self.x @ (self.program.cost + self._hessian_times_x() / 2))

    def check(self) -> Self:
        """Prove that this is the optimum, from residuals and a duality gap that are recomputed here.

        Returns
        -------
        Solution
            This solution.

        Raises
        ------
        SolverError
            If it breaks a constraint or leaves a gap, by more than a relative 1e-6.

        Examples
        --------
        >>> program = Program([1, 2], 0, np.inf, [[1, 1]], row_lower=1)
        >>> Solution(program, x=np.array([0.0, 1.0]), row_duals=np.array([1.0])).check()
        Traceback (most recent call last):
        aggfit.backends.program.SolverError: its answer leaves a duality gap of 1.0e+00
        """
        if not (np.isfinite(self.x).all() and np.isfinite(self.row_duals).all()):
            raise SolverError("its answer holds NaN or infinity")
        # Variables and rows obey the same conditions, so from here on they are one list.
        program = self.program
        values = np.concatenate([self.x, program.matrix @ self.x])
        above_lower = values - np.concatenate([program.lower, program.row_lower])
        below_upper = np.concatenate([program.upper, program.row_upper]) - values
        absolute_matrix = abs(program.matrix)
        self._check_feasibility(above_lower, below_upper, absolute_matrix)
        self._check_gap(above_lower, below_upper, absolute_matrix)
        return self

    def _check_feasibility(self, above_lower: Floats, below_upper: Floats, absolute_matrix: Matrix) -> None:
        violations = -np.minimum(above_lower, below_upper)
        magnitudes = 1 + np.concatenate([abs(self.x), absolute_matrix @ abs(self.x)])
        worst = np.max(violations / magnitudes, initial=0)
        if worst > TOLERANCE:
            raise SolverError(f"its answer breaks a constraint by {worst:.1e}")

    def _check_gap(self, above_lower: Floats, below_upper: Floats, absolute_matrix: Matrix) -> None:
        """Complementary slackness: whatever has a reduced cost must be at the bound that it is pushed to."""
        program = self.program
        duals = self.row_duals
        hessian_times_x = self._hessian_times_x()
        reduced_costs = np.concatenate([program.cost + hessian_times_x - program.matrix.T @ duals, duals])

        summed_terms = absolute_matrix.T @ abs(duals)
        if program.hessian is not None:
            summed_terms = summed_terms + abs(program.hessian) @ abs(self.x)
        cost_unit = abs(program.cost).max(initial=0) or 1.0
        noise = _COST_NOISE * cost_unit + _ROUNDING * np.concatenate([summed_terms, np.zeros(len(duals))])
        is_pushed = abs(reduced_costs) > noise

        slacks = np.maximum(np.where(reduced_costs > 0, above_lower, below_upper), 0)
        gap = abs(reduced_costs[is_pushed]) @ slacks[is_pushed]
        objective_size = abs(program.cost) @ abs(self.x) + abs(self.x @ hessian_times_x)
        floor = _OBJECTIVE_FLOOR * max(cost_unit, _LEAST_COST_UNIT)
        if gap > TOLERANCE * (objective_size + floor):
            raise SolverError(f"its answer leaves a duality gap of {gap:.1e}")

    def _hessian_times_x(self) -> Floats:
        if self.program.hessian is None:
            return np.zeros_like(self.x)
        return self.program.hessian @ self.x


Attempt = Callable[[Program, Basis | None], Solution]
"""One way to solve a program, from a warm start or none. Its answer is not yet checked."""


def _as_matrix(matrix: Matrix | ArrayLike) -> Matrix:
    if sparse.issparse(matrix):
        return sparse.csr_array(matrix, dtype=float)
    return np.asarray(matrix, dtype=float)
