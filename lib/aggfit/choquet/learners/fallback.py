"""The model to use when nothing was learned."""

import numpy as np

from aggfit.backends import Program, Solver
from aggfit.choquet.constraints.nearest import cutting_planes, with_terms
from aggfit.choquet.learners.contract import Settings
from aggfit.choquet.learners.repair import families_of, meeting_constraints, offered_terms
from aggfit.core.arrays import Floats, Members

_NEGLIGIBLE = 1e-5
"""A smaller mass is what an interior-point solver leaves of zero."""


def fallback_terms(n: int, settings: Settings) -> tuple[Members, Floats]:
    """The equal-weight mean, or the masses nearest to it, in squares, that meet the constraints.

    They sum to 1. Beside single criteria they use only the terms that the constraints need.
    """
    singles = np.eye(n, dtype=bool)
    if not settings.constraints:
        return singles, np.full(n, 1 / n)
    members, equal = with_terms(singles, np.full(n, 1 / n), offered_terms(n, settings))
    solver = Solver(settings.backend)

    def nearest(rows: Floats) -> Floats:
        matrix = np.vstack([np.ones(len(equal)), rows])
        row_lower = np.r_[1.0, np.zeros(len(rows))]
        row_upper = np.r_[1.0, np.full(len(rows), np.inf)]
        program = Program(-equal, -np.inf, np.inf, matrix, row_lower, row_upper, np.eye(len(equal)))
        return solver.solve(program).x

    masses = cutting_planes(families_of(settings), members, equal, nearest)
    kept = np.abs(masses) > _NEGLIGIBLE
    return meeting_constraints(members[kept], masses[kept] / masses[kept].sum(), settings)
