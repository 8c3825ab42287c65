"""Herin's programs as published, on the dense matrix P: the oracle and baseline for the fast ones.

The penalties are ½ Σ m²/d and ‖m‖₁. The paper's (P_k) has no ½, but its dual (D_k) does.
"""

from typing import Any

import numpy as np
from scipy import sparse

from aggfit.backends import Program, Solver
from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.learners.design import columns
from aggfit.choquet.learners.penalised.reweighted import NEGLIGIBLE, has_collapsed
from aggfit.choquet.learners.problem import Examples, Fit, Settings
from aggfit.core.arrays import Bools, Floats
from aggfit.core.memory import require_memory


def reweighted_l2(examples: Examples, C: float, settings: Settings, *, primal: bool = False) -> Fit:
    """Algorithms 1 and 2, or with method="l2" their first step. Tables 4–6 ask for `primal` throughout."""
    members, P, M = _matrices(examples, settings, bytes_per_entry=80 if primal or settings.monotone else 16)
    primal = primal or settings.monotone or len(examples) > 2**examples.n
    solver, m, converged, n_iter = Solver(settings.backend), np.ones(len(members)), False, 0
    while not converged and n_iter < settings.max_iter:
        alive = np.abs(m) > NEGLIGIBLE * np.abs(m).max()
        if not alive.all():
            members, P, M, m = members[alive], P[:, alive], M[:, alive], m[alive]
        # In the variables z = m / |previous m|, the penalty is ½ ‖z‖².
        root_d = np.abs(m)
        if primal:
            z, intercept = _solve_primal(examples, C, P * root_d, M * root_d, solver, squared=True)
        else:
            z, intercept = _solve_dual(examples, C, P * root_d, solver)
        change, m, n_iter = np.abs(z * np.sign(m) - 1).max(), z * root_d, n_iter + 1
        converged = settings.method == "l2" or change <= settings.tol or has_collapsed(abs(m).sum(), examples)
    return Fit(
        members=members[m != 0],
        masses=m[m != 0],
        objective=float(z @ z) / 2 + C * examples.loss(P @ m + intercept),
        intercept=intercept,
        converged=bool(converged),
        n_iter=n_iter,
        backends=solver.used,
    )


def l1(examples: Examples, C: float, settings: Settings) -> Fit:
    """(P_L1), with m = a − b."""
    members, P, M = _matrices(examples, settings, bytes_per_entry=160)
    solver = Solver(settings.backend)
    parts, intercept = _solve_primal(examples, C, np.c_[P, -P], sparse.hstack([M, -M]), solver, squared=False)
    m = parts[: len(members)] - parts[len(members) :]
    kept = np.abs(m) > 1e-11 * np.abs(m).max()
    objective = np.abs(m).sum() + C * examples.loss(P @ m + intercept)
    return Fit(
        members=members[kept], masses=m[kept], objective=objective, intercept=intercept, backends=solver.used
    )


def _matrices(examples: Examples, settings: Settings, bytes_per_entry: int) -> tuple[Bools, Floats, Any]:
    """The coalitions, P, and M: one row Σ_{B⊆A, i∈B} m_B ≥ 0 for each i ∈ A, if the fit is monotone."""
    n = examples.n
    coalitions = Coalitions.up_to(n, settings.max_order)
    entries = len(examples) * coalitions.count + settings.monotone * n * 3 ** (n - 1)
    purpose = f"The literal formulation of {len(examples):,} examples on {n} criteria"
    require_memory(bytes_per_entry * entries, purpose, 'Use formulation="fast".')
    M = sparse.csr_array((0, len(coalitions)))
    if settings.monotone:
        contains = sparse.csr_array([[1.0]])  # contains[A, B] = [B ⊆ A]
        for _ in range(n):
            contains = sparse.kron([[1, 0], [1, 1]], contains, format="csr")
        M = sparse.vstack(
            [contains[:, coalitions.masks] * holds_i for holds_i in coalitions.members.T]
        ).tocsr()
        M.eliminate_zeros()
    return coalitions.members, columns(examples, coalitions.members), M


def _solve_dual(examples: Examples, C: float, P: Floats, solver: Solver) -> tuple[Floats, float]:
    """(D_k), then Eq. (12). Multipliers are in units that give the kernel a diagonal near 1."""
    kernel = P @ P.T
    unit = 1 / max(kernel.diagonal().mean(), 1 / C)
    lower, upper = examples.multiplier_bounds(C / unit)
    balance = np.ones((1, len(P))) if examples.intercept else None
    solution = solver.solve(Program(-examples.target, lower, upper, balance, 0.0, 0.0, unit * kernel))
    return unit * solution.x @ P, -solution.row_duals.sum()


def _solve_primal(
    examples: Examples, C: float, P: Floats, M: Any, solver: Solver, squared: bool
) -> tuple[Floats, float]:
    """(P_k^C) or (P_L1). Variables: masses, intercept, shortfalls ε, and excesses of two-sided rows."""
    p, size = P.shape
    errors = sparse.hstack([sparse.eye_array(p), -sparse.eye_array(p, format="csc")[:, examples.two_sided]])
    norms = np.asarray(abs(M).sum(axis=1))
    M = sparse.csr_array(M)[norms > 0] / norms[norms > 0, None]
    n_free = size + examples.intercept
    padded = sparse.hstack([M, sparse.csr_array((M.shape[0], n_free - size))])
    matrix = sparse.block_array([[np.c_[P, np.ones((p, n_free - size))], errors], [padded, None]])
    is_mass = np.arange(matrix.shape[1]) < size
    cost = np.r_[np.zeros(n_free), C * examples.weight, C * examples.weight[examples.two_sided]]
    lower = np.zeros(len(cost))
    lower[0 if squared else size : n_free] = -np.inf
    row_lower = np.r_[examples.target, np.zeros(M.shape[0])]
    row_upper = np.r_[np.where(examples.two_sided, examples.target, np.inf), np.full(M.shape[0], np.inf)]
    hessian = sparse.diags_array(is_mass * 1.0) if squared else None
    program = Program(
        cost if squared else cost + is_mass, lower, np.inf, matrix, row_lower, row_upper, hessian
    )
    x = solver.solve(program).x
    return x[:size], x[size:n_free].sum()
