"""Herin, Perny and Sokolovska, "A Dual Approach for Learning Sparse Representations of Choquet Integrals".

A model has a mass m_A for each coalition A of the n criteria, and scores x by Σ_A m_A min_{i∈A} x_i. Each
learner takes the matrix P of some comparisons, and the price C of an error, and returns the masses. The ridge
penalties carry the ½ of the paper's duals. `backend` names the solvers, as it does for the estimators.

Herin's tables and figures are computed by this file: edit it, and `make scaling` shows what that does.

>>> balanced, lopsided = [[0.5, 0.5], [0.5, 0.5]], [[1, 0.1], [0.1, 1]]
>>> model(algorithm_1(matrix(balanced, lopsided), C=100))
ChoquetModel(1·min(x0, x1))
"""

import warnings
from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from aggfit.backends import Program, Solver
from aggfit.choquet.diagnostics import NothingLearnedWarning
from aggfit.choquet.learners.penalised.lazy import LazyMatrix, checked_weights
from aggfit.choquet.model import ChoquetModel
from aggfit.core.arrays import Floats, TableLike
from aggfit.core.cost import require_memory
from aggfit.core.inputs import criteria_matrix, is_positive

__all__ = [
    "algorithm_1",
    "algorithm_2",
    "dual",
    "l1",
    "l2",
    "matrix",
    "model",
    "operator",
    "primal",
    "reweight",
    "ridge",
]

EPSILON = 1e-5
"""The paper's ε, as a share of the masses' length, since that depends on C and n."""
NEGLIGIBLE = 1e-6
"""A mass this small beside the largest becomes zero. Reweighting would only shrink it further."""
COLLAPSED = 1e-9
"""With too small a C all masses shrink for ever. Below this length they order nothing."""
MAX_STEPS = 500


def matrix(better: TableLike, worse: TableLike) -> Floats:
    """P, with a row φ(x) − φ(y) for each comparison x ≻ y, where φ lists the minima of Eq. (4).

    Column A − 1 is the coalition that holds criterion i if bit i of A is set.
    """
    x, y = _comparisons(better, worse)
    p, n = x.shape
    require_memory(16 * p * 2**n, f"The dense P of {p} comparisons on {n} criteria", "Use herin.operator.")
    P = np.empty((p, 2**n - 1))
    for i in range(p):
        P[i] = _phi(x[i]) - _phi(y[i])
    return P


def operator(better: TableLike, worse: TableLike) -> LazyMatrix:
    """The same P, never built. It has `P.shape`, `P @ m`, `P.T @ alpha`, `(P * d) @ P.T` and `P[:, A]`."""
    return LazyMatrix.of(*_comparisons(better, worse))


def algorithm_1(P: Floats | LazyMatrix, C: float, backend: str = "auto") -> Floats:
    """Algorithm 1: ridge steps, each of which penalises most the masses that were smallest."""
    solve = ridge(P, C, backend)
    return reweight(lambda m: solve(m**2), P)  # m² is the diagonal of D_k⁻¹


def algorithm_2(P: Floats | LazyMatrix, C: float, backend: str = "auto") -> Floats:
    """Algorithm 2: the same steps, under all the constraints of monotonicity."""
    solve = ridge(P, C, backend, monotone=True)
    return reweight(lambda m: solve(m**2), P)


def reweight(step: Callable[[Floats], Floats], P: Floats | LazyMatrix) -> Floats:
    """The loop of both algorithms: from m = (1, …, 1), repeat m ← step(m) until m settles."""
    m = np.ones(P.shape[1])
    for _ in range(MAX_STEPS):
        last, m = m, _without_negligible(step(m))
        length = np.linalg.norm(m)
        if np.linalg.norm(m - last) <= EPSILON * length or length < COLLAPSED:
            return m
    warnings.warn(f"The masses had not settled after {MAX_STEPS} steps.", ConvergenceWarning, stacklevel=2)
    return m


def ridge(
    P: Floats | LazyMatrix, C: float, backend: str = "auto", monotone: bool = False
) -> Callable[[Floats], Floats]:
    """(P_k), or if `monotone` (P_k^C), as a function from d to the masses. Mass A costs ½ m_A² / d_A.

    On a dense P the backend solves the printed program at every step. On the operator the library finds the
    same optimum, starting from its last answer.
    """
    _require_C(C)
    fast = P.ridge(C, backend, monotone) if isinstance(P, LazyMatrix) else None

    def solve(d: Floats) -> Floats:
        d = checked_weights(d, P.shape[1])
        if fast:
            return fast(d)
        if monotone or P.shape[0] > P.shape[1] + 1:  # §4 takes the primal where p > 2ⁿ
            return primal(np.asarray(P), d, C, backend, monotone=monotone)
        return d * (P.T @ dual((P * d) @ P.T, C, backend))  # Eq. (12)

    return solve


def l2(P: Floats | LazyMatrix, C: float, backend: str = "auto") -> Floats:
    """(P_L2), which gives Eq. (14). It is the first step of Algorithm 1."""
    return ridge(P, C, backend)(np.ones(P.shape[1]))


def l1(P: Floats | LazyMatrix, C: float, backend: str = "auto") -> Floats:
    """(P_L1): minimise C Σ ε + Σ (a + b) subject to P (a − b) + ε ≥ 1, with a, b, ε ≥ 0."""
    _require_C(C)
    if isinstance(P, LazyMatrix):
        return P.lasso(C, backend)  # the same program, on only the columns that it needs
    _require_dense(P)
    p, size = P.shape
    cost = np.r_[np.ones(2 * size), np.full(p, C)]
    rows = sparse.block_array([[P, -P, sparse.eye_array(p)]])
    x = Solver(backend).solve(Program(cost, 0, np.inf, rows, row_lower=1)).x
    return x[:size] - x[size : 2 * size]


def dual(K: Floats, C: float, backend: str = "auto") -> Floats:
    """(D_k): the α in [0, C] that maximises Σ α − ½ αᵀ K α, for any kernel K."""
    _require_C(C)
    if np.ndim(K) != 2 or len(K) != len(K.T) or np.abs(K - K.T).max() > 1e-9 * K.diagonal().max():
        raise ValueError(f"K must be a symmetric matrix, such as (P * d) @ P.T. Its shape is {np.shape(K)}.")
    unit = 1 / max(K.diagonal().mean(), 1 / C)  # solvers want numbers near 1
    program = Program(-np.ones(len(K)), lower=0, upper=C / unit, hessian=unit * K)
    return unit * Solver(backend).solve(program).x


def primal(P: Floats, d: Floats, C: float, backend: str = "auto", *, monotone: bool = False) -> Floats:
    """(P_k), or if `monotone` (P_k^C): the m that minimises C Σ ε + ½ Σ m² / d subject to P m + ε ≥ 1."""
    _require_C(C)
    _require_dense(P)
    p, size = P.shape
    # The solver sees z = m / √d, whose penalty is ½ ‖z‖². Where d is zero, so is the mass.
    to_masses = sparse.diags_array(np.sqrt(d)).tocsc()[:, d > 0]
    free = to_masses.shape[1]
    M = _monotonicity(size.bit_length()) @ to_masses if monotone else sparse.csr_array((0, free))
    lengths = abs(M).sum(axis=1)
    M = M[lengths > 0] / lengths[lengths > 0, None]

    is_z = np.arange(free + p) < free  # the variables are z, then ε
    program = Program(
        cost=np.where(is_z, 0, C),
        lower=np.where(is_z, -np.inf, 0),
        upper=np.inf,
        matrix=sparse.block_array([[P @ to_masses, sparse.eye_array(p)], [M, None]]),
        row_lower=np.r_[np.ones(p), np.zeros(M.shape[0])],
        hessian=sparse.diags_array(1.0 * is_z),
    )
    return to_masses @ Solver(backend).solve(program).x[is_z]


def model(m: Floats) -> ChoquetModel:
    """The Choquet integral with these masses, scaled to sum to 1. Call it on rows to score them."""
    m = np.asarray(m, dtype=float)
    n = m.size.bit_length()
    if m.shape != (2**n - 1,) or not np.isfinite(m).all():
        raise ValueError(f"m must hold a finite mass for each of 2ⁿ − 1 coalitions. Its shape is {m.shape}.")
    if np.linalg.norm(m) < COLLAPSED or m.sum() <= NEGLIGIBLE * np.abs(m).sum():
        cause = "Is C too small?" if np.linalg.norm(m) < COLLAPSED else "Algorithm 2's never total less."
        message = f"The masses total zero or less, so the model is the equal-weight mean. {cause}"
        warnings.warn(message, NothingLearnedWarning, stacklevel=2)
        return ChoquetModel(dict.fromkeys(range(n), 1 / n), range(n))
    return ChoquetModel.from_vector(np.r_[0, m / m.sum()], "mobius")


def _phi(x: Floats) -> Floats:
    minima = np.array([np.inf])
    for value in x:  # the coalitions so far, and then the same ones with this criterion
        minima = np.concatenate([minima, np.minimum(minima, value)])
    return minima[1:]


def _monotonicity(n: int) -> sparse.csr_array:
    """A row Σ_{B⊆A, i∈B} m_B for each coalition A and each i in it, among rows of zeros."""
    require_memory(80 * n * 3 ** (n - 1), f"Listing the constraints on {n} criteria", "Use herin.operator.")
    is_subset = sparse.csr_array([[1.0]])  # of column B in row A
    for _ in range(n):
        is_subset = sparse.kron([[1, 0], [1, 1]], is_subset, format="csr")
    coalitions = np.arange(1, 2**n)
    return sparse.vstack([is_subset[:, 1:] * (coalitions >> i & 1) for i in range(n)], format="csr")


def _without_negligible(m: Floats) -> Floats:
    least = NEGLIGIBLE * max(m.max(), -m.min())
    return m * ((m >= least) | (m <= -least))  # abs would make one more array of 2ⁿ numbers


def _comparisons(better: TableLike, worse: TableLike) -> tuple[Floats, Floats]:
    x, criteria = criteria_matrix(better, name="better")
    y, _ = criteria_matrix(worse, name="worse", criteria=criteria)
    if len(x) != len(y):
        raise ValueError(f"better has {len(x)} rows but worse has {len(y)}. Give one per comparison.")
    return x, y


def _require_dense(P: Floats) -> None:
    if not isinstance(P, np.ndarray):
        raise ValueError("This program has a variable for every column, so it needs herin.matrix's dense P.")
    require_memory(160 * P.size, "A solver's copy of the dense program", "Use herin.operator.")


def _require_C(C: float) -> None:
    if not is_positive(C):
        raise ValueError(f"C must be a positive number, not {C!r}.")
