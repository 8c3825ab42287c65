"""The oracle for the estimators' learners: their programs on the dense P, with every constraint listed.

`aggfit.papers.herin` does the same for plain comparisons. These also take scores, weights and maxima.
"""

from contextlib import contextmanager, nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from scipy import sparse

from aggfit.backends import Program, Solver
from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.constraints.monotone import Monotonicity
from aggfit.choquet.learners.contract import Fit, Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.penalised.reweighted import COLLAPSED, NEGLIGIBLE
from aggfit.choquet.learners.table import LEARNERS
from aggfit.core.arrays import Floats, Members

LP_ROUNDING = 1e-11
"""A mass this small beside the largest is a zero that an LP's rounding has moved."""


@contextmanager
def dense_learners():
    """Within this block, the penalised learners solve the dense programs."""

    def dense(learner, solve):
        return replace(learner, algorithm=lambda data, Cs, settings: [solve(data, C, settings) for C in Cs])

    solvers = {"reweighted_l2": reweighted_l2, "l1": l1, "l2": l2}
    with patch.dict(LEARNERS, {name: dense(LEARNERS[name], solve) for name, solve in solvers.items()}):
        yield


FORMULATIONS = {"fast": nullcontext, "literal": dense_learners}


def reweighted_l2(examples: Examples, C: float, settings: Settings, *, primal: bool = False) -> Fit:
    """Algorithm 1, or with monotonicity Algorithm 2. Tables 4–6 ask for `primal` throughout."""
    primal = primal or settings.monotone or bool(settings.constraints)
    members, P, M = _matrices(examples, settings)
    primal = primal or len(examples) > 2**examples.n  # as in §4
    solver = Solver(settings.backend)

    m = np.ones(len(members))
    k = 0
    converged = False
    while not converged and k < settings.max_iter:
        alive = np.abs(m) > NEGLIGIBLE * np.abs(m).max()
        if not alive.all():
            members = members[alive]
            P = P[:, alive]
            M = M[:, alive]
            m = m[alive]

        # In the variables z = m / |m⁽ᵏ⁾|, the penalty is ½ ‖z‖².
        scale = np.abs(m)
        if primal:
            z, intercept = _solve_primal(examples, C, P * scale, M * scale, solver, squared=True)
        else:
            z, intercept = _solve_dual(examples, C, P * scale, solver)
        change = np.abs(z * np.sign(m) - 1).max()
        m = z * scale
        k += 1
        converged = bool(change <= settings.tol or np.abs(m).sum() < COLLAPSED)

    return Fit(
        members=members[m != 0],
        masses=m[m != 0],
        objective=float(z @ z) / 2 + C * examples.loss(P @ m + intercept),
        intercept=intercept,
        converged=converged,
        n_iter=k,
        backends=solver.used,
    )


def l2(examples: Examples, C: float, settings: Settings) -> Fit:
    """(P_L2), which is the first step of Algorithm 1."""
    return replace(reweighted_l2(examples, C, replace(settings, max_iter=1)), converged=True)


def l1(examples: Examples, C: float, settings: Settings) -> Fit:
    """(P_L1), with m = a − b."""
    members, P, M = _matrices(examples, settings)
    solver = Solver(settings.backend)
    parts, intercept = _solve_primal(examples, C, np.c_[P, -P], sparse.hstack([M, -M]), solver, squared=False)
    a, b = np.split(parts, 2)
    m = a - b
    kept = np.abs(m) > LP_ROUNDING * np.abs(m).max()
    objective = np.abs(m).sum() + C * examples.loss(P @ m + intercept)
    return Fit(
        members=members[kept], masses=m[kept], objective=objective, intercept=intercept, backends=solver.used
    )


def _matrices(examples: Examples, settings: Settings) -> tuple[Members, Floats, sparse.csr_array]:
    """The coalitions, P, and the rows M of all the constraints M m ≥ 0."""
    families = [*settings.constraints, *[Monotonicity()] * settings.monotone]
    coalitions = Coalitions.up_to(examples.n, settings.max_order, examples.terms.signs)
    no_rows = sparse.csr_array((0, len(coalitions)))
    M = sparse.vstack([no_rows, *(family.rows(coalitions) for family in families)], format="csr")
    return coalitions.members, examples.columns(coalitions.members), M


def _solve_dual(examples: Examples, C: float, P: Floats, solver: Solver) -> tuple[Floats, float]:
    """(D_k), then Eq. (12). Multipliers are in units that give the kernel a diagonal near 1."""
    kernel = P @ P.T
    unit = 1 / max(kernel.diagonal().mean(), 1 / C)
    lower, upper = examples.multiplier_bounds(C / unit)
    balance = np.ones((1, len(P))) if examples.intercept else None
    solution = solver.solve(Program(-examples.target, lower, upper, balance, 0.0, 0.0, unit * kernel))
    return unit * solution.x @ P, -solution.row_duals.sum()


def _solve_primal(
    examples: Examples, C: float, P: Floats, M: sparse.sparray, solver: Solver, squared: bool
) -> tuple[Floats, float]:
    """(P_k^C) or (P_L1). Variables: masses, intercept, shortfalls ε, and excesses of two-sided rows."""
    p, n_masses = P.shape
    n_intercepts = int(examples.intercept)
    n_free = n_masses + n_intercepts

    identity = sparse.eye_array(p, format="csc")
    errors = sparse.hstack([identity, -identity[:, examples.two_sided]])
    norms = np.asarray(abs(M).sum(axis=1))
    M = sparse.csr_array(M)[norms > 0] / norms[norms > 0, None]
    n_constraints = M.shape[0]
    padded = sparse.hstack([M, sparse.csr_array((n_constraints, n_intercepts))])
    matrix = sparse.block_array([[np.c_[P, np.ones((p, n_intercepts))], errors], [padded, None]])
    row_lower = np.r_[examples.target, np.zeros(n_constraints)]
    row_upper = np.r_[np.where(examples.two_sided, examples.target, np.inf), np.full(n_constraints, np.inf)]

    cost = np.r_[np.zeros(n_free), C * examples.weight, C * examples.weight[examples.two_sided]]
    is_mass = np.arange(len(cost)) < n_masses
    lower = np.zeros(len(cost))
    lower[n_masses:n_free] = -np.inf
    hessian = None
    if squared:
        lower[is_mass] = -np.inf
        hessian = sparse.diags_array(is_mass * 1.0)
    else:
        cost += is_mass
    x = solver.solve(Program(cost, lower, np.inf, matrix, row_lower, row_upper, hessian)).x
    return x[:n_masses], x[n_masses:n_free].sum()
