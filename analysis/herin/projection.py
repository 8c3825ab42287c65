"""The monotone, normalised masses nearest to given ones in the L1 norm: an LP, solved by cuts."""

import numpy as np
from scipy import sparse

from aggfit.backends import Program, Solver
from aggfit.choquet.capacity.coalitions import masks_of, members_of
from aggfit.choquet.capacity.transforms import subset_sum
from aggfit.core.arrays import Bools, Floats

MAX_CRITERIA = 14
_ROUNDING = 1e-9


def nearest_capacity(
    members: Bools,
    drawn: Floats,
    rng: np.random.Generator,
    *,
    max_order: int | None = None,
    backend: str = "open",
) -> tuple[Bools, Floats]:
    """The terms of a nearest capacity.

    The LP has many optima, and solvers pick different ones. A second LP therefore takes, among them, the
    nearest under random weights. That one is unique, and still a vertex, so it is sparse.
    """
    n = members.shape[1]
    if n > MAX_CRITERIA:
        raise ValueError(f"signed=True needs an LP on all coalitions, so n must be at most {MAX_CRITERIA}.")
    masks = np.flatnonzero(np.bitwise_count(np.arange(2**n)) <= (max_order or n))[1:]
    start = np.zeros(2**n)
    start[masks_of(members)] = drawn
    solver = Solver(backend)
    cuts: list[sparse.csr_array] = []

    def nearest(weights: Floats, radius: float) -> Floats:
        """The variables are each mass's rise and each mass's fall."""
        while True:
            sums = sparse.vstack([sparse.csr_array(np.ones((1, len(masks)))), *cuts])
            matrix = sparse.vstack([np.ones((1, len(weights))), sparse.hstack([sums, -sums])])
            lower = np.r_[0, 1, np.zeros(len(cuts))] - np.r_[0, sums @ start[masks]]
            upper = np.r_[radius, lower[1], np.full(len(cuts), np.inf)]
            rise, fall = np.split(solver.solve(Program(weights, 0, np.inf, matrix, lower, upper)).x, 2)
            table = start.copy()
            table[masks] += rise - fall
            violated = _worst_violations(subset_sum(table.copy()), n)
            if not violated:
                return table
            # v(A) − v(A∖i) is the total mass of the subsets of A that hold i.
            rows = [(masks & ~A == 0) & (masks >> i & 1 == 1) for A, i in violated]
            cuts.extend(sparse.csr_array(row[None].astype(float)) for row in rows)

    distance = np.abs(nearest(np.ones(2 * len(masks)), np.inf) - start).sum()
    table = nearest(rng.uniform(1, 2, 2 * len(masks)), distance)
    kept = np.flatnonzero(np.abs(table) > _ROUNDING)
    return members_of(kept, n), table[kept]


def _worst_violations(capacity: Floats, n: int) -> list[tuple[int, int]]:
    """For each criterion i, the largest coalition A in which v(A) − v(A∖i) is most negative, if any is."""
    coalitions = np.arange(2**n)[::-1]
    found = []
    for i in range(n):
        gains = capacity[coalitions] - capacity[coalitions & ~(1 << i)]
        if gains.min() < -1e-7:
            found.append((int(coalitions[np.argmax(gains < gains.min() + _ROUNDING)]), i))
    return found
