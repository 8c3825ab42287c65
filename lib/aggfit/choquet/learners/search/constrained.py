"""The masses that fit best on given coalitions, under monotonicity and any other constraints."""

import numpy as np

from aggfit.backends import Program, Solver
from aggfit.choquet.constraints import Constraints
from aggfit.choquet.constraints.monotone import Monotonicity
from aggfit.choquet.learners.contract import Settings
from aggfit.choquet.learners.search.stepwise import LeastSquares
from aggfit.core.arrays import Bools, Floats

MONOTONICITY = Monotonicity(exact_partners=15)
_NEGLIGIBLE = 1e-5
"""A mass below this share of the total size is what an interior-point solver leaves of zero."""
_JITTER = 1e-9
"""Added to the Hessian's diagonal, since columns may be dependent."""


def best_masses(
    problem: LeastSquares, members: Bools, settings: Settings, solver: Solver
) -> tuple[Bools, Floats]:
    """The terms and their masses. Single criteria may join, to make up for negative terms that hold them."""
    masses = problem.solve(members)
    families: list[Constraints] = [MONOTONICITY] if settings.monotone else []
    families += settings.constraints
    if not masses.any() or not (settings.constraints or (settings.monotone and (masses < 0).any())):
        return members, masses

    members, masses = with_singles_first(members, masses)
    n = members.shape[1]
    unit = np.abs(masses).sum()
    movable = masses != 0
    movable[:n] |= members[masses < 0].any(axis=0) | bool(settings.constraints)
    masses = _least_squares_under(families, problem, members, masses / unit, movable, unit, solver)

    if settings.monotone:
        # Make good what the solver's tolerance left, so that monotonicity holds to rounding.
        masses[np.abs(masses) < _NEGLIGIBLE] = 0
        masses[:n] += MONOTONICITY.shortfalls(members, masses)
    kept = np.abs(masses) > 1e-14
    return members[kept], unit * masses[kept]


def with_singles_first(members: Bools, masses: Floats) -> tuple[Bools, Floats]:
    """The same model, with each of the n single criteria as one of its first n terms."""
    is_single = members.sum(axis=1) == 1
    own_masses = masses[is_single] @ members[is_single]
    singles = np.eye(members.shape[1], dtype=bool)
    return np.vstack([singles, members[~is_single]]), np.r_[own_masses, masses[~is_single]]


def _least_squares_under(
    families: list[Constraints],
    problem: LeastSquares,
    members: Bools,
    masses: Floats,
    movable: Bools,
    unit: float,
    solver: Solver,
) -> Floats:
    """From the free optimum, add violated rows until there is no new one. Masses are in this `unit`."""
    length = np.linalg.norm(problem.target)
    columns = problem.columns(members[movable]) * unit / length
    hessian = columns.T @ columns
    hessian += _JITTER * np.trace(hessian) / len(hessian) * np.eye(len(hessian))
    cost = -columns.T @ problem.target / length

    rows: dict[bytes, Floats] = {}
    while True:
        violated = {row.tobytes(): row for family in families for row in family.violated(members, masses)}
        if violated.keys() <= rows.keys():
            return masses
        rows |= violated
        matrix = np.array(list(rows.values()))[:, movable]
        masses[movable] = solver.solve(Program(cost, -np.inf, np.inf, matrix, 0.0, None, hessian)).x
