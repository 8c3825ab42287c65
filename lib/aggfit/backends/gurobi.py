"""Gurobi, through gurobipy."""

import threading
from typing import Any

import numpy as np
from scipy import sparse

from aggfit.backends.program import AT_LOWER, AT_UPPER, BASIC, Basis, Program, Solution, SolverError

_NO_LICENCE, _TOO_LARGE = 10009, 10010
_PARAMETERS = {"FeasibilityTol": 1e-9, "OptimalityTol": 1e-9, "BarConvTol": 1e-12, "NonConvex": 0}
# Rounding gives a singular hessian eigenvalues just below zero. Gurobi then calls the program non-convex,
# and would search it by branch and bound for hours. Raising the diagonal by this share prevents that.
_DIAGONAL_RISE = 1e-12
_CODES = np.array([-1, 0, -2, -3])  # Gurobi's names for AT_LOWER, BASIC, AT_UPPER and FREE
_local = threading.local()  # an environment takes a licence, and must not be shared between threads


def suits(program: Program) -> bool:
    return True


def solve(program: Program, basis: Basis | None) -> Solution:
    try:
        import gurobipy
    except ImportError as error:
        raise SolverError("gurobipy is not installed") from error
    try:
        if not hasattr(_local, "env"):
            _local.env = gurobipy.Env(params={"OutputFlag": 0})
        with gurobipy.Model(env=_local.env) as model:
            return _optimise(model, program, basis)
    except gurobipy.GurobiError as error:
        if error.errno == _TOO_LARGE:
            raise SolverError("the problem is too large for the size-limited licence") from error
        if error.errno == _NO_LICENCE:
            raise SolverError(f"there is no valid licence: {error}") from error
        raise SolverError(f"it failed: {error}") from error


def _optimise(model: Any, program: Program, basis: Basis | None) -> Solution:
    for name, value in _PARAMETERS.items():
        model.setParam(name, value)
    # Our programs are small and trials run side by side, where waiting threads only cost time.
    model.setParam("Threads", 1)
    x = model.addMVar(len(program.cost), lb=program.lower, ub=program.upper)
    hessian = None if program.hessian is None else sparse.csr_matrix(program.hessian) / 2
    if hessian is not None:
        hessian = hessian + sparse.diags(_DIAGONAL_RISE * hessian.diagonal())
    model.setMObjective(hessian, program.cost, 0.0)

    # Gurobi's rows have one side, so a row bounded on both becomes two.
    equal = program.row_lower == program.row_upper
    capped = np.flatnonzero(np.isfinite(program.row_upper))
    floored = np.flatnonzero(np.isfinite(program.row_lower) & ~equal)
    origin = np.r_[capped, floored]
    side = np.r_[np.full(len(capped), AT_UPPER), np.full(len(floored), AT_LOWER)]
    senses = np.where(equal[origin], "=", np.where(side == AT_UPPER, "<", ">"))
    bounds = np.r_[program.row_upper[capped], program.row_lower[floored]]
    rows = model.addMConstr(sparse.csr_matrix(program.matrix)[origin], x, senses, bounds)
    if basis is not None and len(origin):
        model.update()
        x.VBasis = _CODES[basis.columns]
        tight = np.where(equal[origin], basis.rows[origin] != BASIC, basis.rows[origin] == side)
        rows.CBasis = np.where(tight, -1, 0)

    model.optimize()
    if model.Status == 11:
        raise KeyboardInterrupt  # Gurobi catches Ctrl-C, which must not look like a reason to fall back
    if model.Status not in (2, 13):  # optimal, or suboptimal by tolerances far tighter than our check
        raise SolverError(f"it stopped with status {model.Status}")
    duals = np.zeros(len(equal))
    if not len(origin):
        return Solution(program, x.X, duals)
    np.add.at(duals, origin, rows.Pi)
    if hessian is not None or model.Status != 2:
        return Solution(program, x.X, duals)
    row_states = np.full(len(equal), BASIC)
    tight = rows.CBasis != 0
    row_states[origin[tight]] = side[tight]
    return Solution(program, x.X, duals, Basis(np.argsort(-_CODES)[-x.VBasis.astype(int)], row_states))
