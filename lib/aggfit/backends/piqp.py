"""PIQP, a proximal interior-point method for quadratic programs."""

import numpy as np
import piqp
from scipy import sparse

from aggfit.backends.program import Attempt, Basis, Matrix, Program, Solution, SolverError
from aggfit.core.arrays import Floats

_SETTINGS = {
    # Far tighter than our check, because a reweighting loop magnifies each step's error.
    "eps_abs": 1e-10,
    "eps_rel": 1e-12,
    "eps_duality_gap_abs": 1e-10,
    "eps_duality_gap_rel": 1e-13,
    "max_iter": 100,  # the limit on its work: each iteration factorises one matrix of the program's size
}
# Slower, but copes with costs of very different sizes.
_CAREFUL = {"preconditioner_scale_cost": True, "iterative_refinement_always_enabled": True, "max_iter": 300}
# PIQP's own scaling can stall it where columns are dependent, as those of ratings are.
_UNSCALED = _CAREFUL | {"preconditioner_iter": 0}


def suits(program: Program) -> bool:
    return program.hessian is not None


def solve(program: Program, basis: Basis | None) -> Solution:
    return _optimise(program, _SETTINGS)


def retries(program: Program) -> list[Attempt]:
    """Nothing comes after PIQP, so it gets two more tries."""
    return [_solve_carefully, _solve_unscaled]


def _solve_carefully(program: Program, basis: Basis | None) -> Solution:
    return _optimise(program, _SETTINGS | _CAREFUL)


def _solve_unscaled(program: Program, basis: Basis | None) -> Solution:
    return _optimise(program, _SETTINGS | _UNSCALED)


def _optimise(program: Program, settings: dict[str, float]) -> Solution:
    if program.hessian is None:
        raise SolverError("it is only used for quadratic programs")
    if sparse.issparse(program.hessian):
        solver = piqp.SparseSolver()
        by_columns = sparse.csc_matrix
        matrix = sparse.csr_array(program.matrix)
    else:
        solver = piqp.DenseSolver()
        by_columns = np.asfortranarray
        matrix = _dense(program.matrix)
    for name, value in settings.items():
        setattr(solver.settings, name, value)
    is_equation = program.row_lower == program.row_upper
    solver.setup(
        by_columns(program.hessian),
        program.cost,
        by_columns(matrix[is_equation]),
        program.row_lower[is_equation],
        by_columns(matrix[~is_equation]),
        program.row_lower[~is_equation],
        program.row_upper[~is_equation],
        program.lower,
        program.upper,
    )
    solver.solve()  # whatever the status, the check decides: the tolerances above are far tighter
    result = solver.result
    duals = np.empty(len(is_equation))
    duals[is_equation] = -result.y
    duals[~is_equation] = result.z_l - result.z_u
    return Solution(program, np.array(result.x), duals)


def _dense(matrix: Matrix) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
