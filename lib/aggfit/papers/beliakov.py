"""Beliakov, James, Gómez, Rodríguez and Montero, "Learning Stable Weights for Data of Varying Dimension".

Each learner takes rows X and their scores y, and returns n weights that sum to 1. A gap is NaN. For a
quasi-arithmetic mean, pass g(X) and g(y). `backend` names the solvers, as it does for the estimators.

>>> X = [[0.2, 0.2, 1.0], [0.8, 0.8, 0.4], [0.9, 0.3, np.nan]]
>>> w = stable_weights(X, [0.4, 0.7, 0.7])
>>> w.round(3)
array([0.5 , 0.25, 0.25])
>>> mean([[0.6, 0.3, np.nan]], w).round(3)
array([0.5])
"""

import numpy as np
from scipy.optimize import minimize_scalar

from aggfit.backends import Program, Solution, Solver
from aggfit.core.arrays import Floats, TableLike, VectorLike
from aggfit.core.cost import require_memory
from aggfit.core.inputs import criteria_matrix, finite_array, target_vector

__all__ = ["mean", "stable_weights", "weights"]


def mean(X: TableLike, w: VectorLike) -> Floats:
    """Each row's weighted mean. By Eq. (1), the cells that are present keep their weights' proportions.

    A row in which no present cell has weight gets NaN.
    """
    x, _ = criteria_matrix(X, allow_missing=True)
    w = finite_array(w, "w", x.shape[1])
    present = ~np.isnan(x) @ w
    return np.nan_to_num(x) @ w / np.where(present > 0, present, np.nan)


def weights(X: TableLike, y: VectorLike, backend: str = "auto") -> Floats:
    """Eq. (4): the weights of least absolute deviation, for rows with no gaps."""
    x, _ = criteria_matrix(X)
    solution = _least_deviation(x, target_vector(y, len(x)), Solver(backend))
    return solution.x[: x.shape[1]].clip(0)


def stable_weights(X: TableLike, y: VectorLike, backend: str = "auto") -> Floats:
    """Eqs. (5)–(6), for gaps in the last column: an LP for each α = 1 − wₙ, and Brent's method to find α."""
    x, _ = criteria_matrix(X, allow_missing=True)
    y = target_vector(y, len(x))
    others, last = x[:, :-1], x[:, -1]
    if not others.size or np.isnan(others).any():
        raise ValueError("X needs two columns or more, and gaps in the last alone. See StableMeanRegressor.")
    solver = Solver(backend)

    def inner(alpha: float) -> Solution:
        share = np.where(np.isnan(last), 1, alpha)  # 1 gives Eq. (5), and α gives Eq. (6)
        return _least_deviation(share[:, None] * others, y - (1 - share) * np.nan_to_num(last), solver)

    alpha = minimize_scalar(lambda alpha: inner(alpha).objective, bounds=(0, 1), method="bounded").x
    return np.append(alpha * inner(alpha).x[: others.shape[1]].clip(0), 1 - alpha)  # Eq. (1)


def _least_deviation(x: Floats, y: Floats, solver: Solver) -> Solution:
    """Minimise Σ (r⁺ + r⁻) subject to x w − r⁺ + r⁻ = y and Σ w = 1. The variables are w, r⁺, r⁻ ≥ 0."""
    rows, n = x.shape
    require_memory(64 * rows**2, f"The dense program on {rows:,} rows", "Use StableMeanRegressor.")
    cost = np.r_[np.zeros(n), np.ones(2 * rows)]
    matrix = np.block([[x, -np.eye(rows), np.eye(rows)], [np.ones(n), np.zeros(2 * rows)]])
    sides = np.append(y, 1)
    return solver.solve(Program(cost, 0, np.inf, matrix, row_lower=sides, row_upper=sides))
