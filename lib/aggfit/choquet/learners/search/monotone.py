"""The monotone masses that fit best, on given coalitions and the single criteria."""

import numpy as np

from aggfit.backends import Program, Solver
from aggfit.choquet.capacity.monotonicity import tightest_rows
from aggfit.choquet.learners.search.stepwise import LeastSquares
from aggfit.core.arrays import Bools, Floats

EXACT_PARTNERS = 15
"""A criterion that shares terms with more criteria than this gets the sufficient condition."""
_NEGLIGIBLE = 1e-5


def monotone_masses(problem: LeastSquares, members: Bools, solver: Solver) -> tuple[Bools, Floats]:
    n = members.shape[1]
    masses = np.r_[np.zeros(n), problem.solve(members)]
    members = np.vstack([np.eye(n, dtype=bool), members])
    # Each single criterion stands once, in the first n places.
    repeated = np.flatnonzero(members.sum(axis=1) == 1)[n:]
    masses[members[repeated].argmax(axis=1)] = masses[repeated]
    used = masses != 0
    members, masses = np.delete(members, repeated, axis=0), np.delete(masses, repeated)
    used = np.delete(used, repeated)

    unit = np.abs(masses).sum()
    # A single criterion may join only to make up for a negative term that holds it.
    used[:n] |= members[masses < 0].any(axis=0)
    columns = problem.columns(members[used]) * unit / np.linalg.norm(problem.target)
    hessian = columns.T @ columns
    hessian += 1e-9 * np.trace(hessian) / len(hessian) * np.eye(len(hessian))
    cost = -columns.T @ problem.target / np.linalg.norm(problem.target)
    masses /= unit
    cuts: dict[bytes, Bools] = {}
    while True:
        rows = tightest_rows(members, masses, EXACT_PARTNERS)
        broken = {row.tobytes(): row for row in rows[rows @ masses < -1e-9]}
        if broken.keys() <= cuts.keys():
            break
        cuts |= broken
        matrix = np.array(list(cuts.values()), dtype=float)[:, used]
        masses[used] = solver.solve(Program(cost, -np.inf, np.inf, matrix, 0.0, None, hessian)).x

    # Make good what the solver's tolerance left, so that monotonicity holds to rounding.
    masses[np.abs(masses) < _NEGLIGIBLE] = 0
    masses[:n] -= np.minimum(tightest_rows(members, masses, EXACT_PARTNERS) @ masses, 0)
    kept = np.abs(masses) > 1e-14
    return members[kept], unit * masses[kept]
