"""The monotone, normalised masses nearest to drawn ones in the L1 norm.

This LP has a column for each of the 2ⁿ coalitions and n 2ⁿ⁻¹ rows, but few of either matter. We solve it on
a few of each, add the rows that the answer breaks or the columns that would improve it, and repeat.
A coalition is a bit mask here, so that B ⊆ A reads `B & ~A == 0`.
"""

import numpy as np
from scipy import sparse

from aggfit.backends import Program, Solver
from aggfit.choquet import masks_of, members_of, superset_sum
from aggfit.core import Bools, Floats, Integers, Members, require_memory

Cut = tuple[int, int]
"""A coalition A and a criterion i in it, for the row v(A) − v(A∖i) ≥ 0."""

BASE_COST = 1e4
"""Moving a mass costs this plus a uniform draw from [0, 1]. The draws pick one of the LP's many optima.
They aren't scaled down instead, since the least of a million must stand out from the solver's tolerance."""
_ROUNDING = 1e-9  # a mass this small is zero
_LEAST_SAVING = 1e-7  # above the rounding error of prices of the size of BASE_COST
_LEAST_VIOLATION = 1e-8  # above the solver's tolerance, or a row could be added twice
_ADDED_AT_ONCE = 20  # columns in a round
_TABLES = 4  # arrays of 2ⁿ values that are alive together


def nearest_capacity(
    members: Bools, drawn: Floats, rng: np.random.Generator, *, max_order: int | None = None
) -> tuple[Members, Floats]:
    """The coalitions and masses of the nearest capacity with no term of more than `max_order` criteria."""
    n = members.shape[1]
    require_memory(
        _TABLES * 8 * 2**n,
        f"Projecting signed draws on all 2^{n} coalitions",
        "Use fewer criteria, or signed=False.",
    )
    costs = costs_of_moving(n, rng, max_order)
    columns = masks_of(members)
    start = drawn
    cuts: list[Cut] = []
    solver = Solver("highs")  # whatever the backend, so that a seed gives one truth to the last digit
    basis = None
    while True:
        program = _program(columns, start, costs[columns], cuts)
        # Starting from the last basis also keeps the duals steady, which saves most of the rounds.
        solution = solver.solve(program, basis and basis.grown(2 * len(columns), 1 + len(cuts)))
        basis = solution.basis
        masses = start + solution.x[::2] - solution.x[1::2]
        is_term = np.abs(masses) > _ROUNDING
        if broken := _broken_rows(columns[is_term], masses[is_term], n):
            cuts += broken
            continue
        entering = _improving_columns(costs, columns, cuts, solution.row_duals)
        if len(entering) == 0:
            return members_of(columns[is_term], n), masses[is_term]
        columns = np.r_[columns, entering]
        start = np.r_[start, np.zeros(len(entering))]


def costs_of_moving(n: int, rng: np.random.Generator, max_order: int | None = None) -> Floats:
    """The cost of moving each coalition's mass by one. It is infinite where there may be no mass."""
    costs = BASE_COST + rng.random(2**n)
    costs[0] = np.inf
    if max_order is not None:
        costs[np.bitwise_count(np.arange(2**n)) > max_order] = np.inf
    return costs


def _program(columns: Integers, start: Floats, costs: Floats, cuts: list[Cut]) -> Program:
    """Each column has two variables: its mass's rise and its fall. The rows are Σ m = 1, then the cuts."""
    coalitions, criteria = np.array(cuts, dtype=np.int64).reshape(-1, 2).T
    in_cut = _in_gain(columns, coalitions[:, None], criteria[:, None])
    rows = sparse.csr_array(np.vstack([np.ones(len(columns)), in_cut]))
    at_start = rows @ start
    return Program(
        cost=np.repeat(costs, 2),
        lower=0,
        upper=np.inf,
        matrix=sparse.kron(rows, [[1, -1]], format="csr"),
        row_lower=np.r_[1, np.zeros(len(cuts))] - at_start,
        row_upper=np.r_[1, np.full(len(cuts), np.inf)] - at_start,
    )


def _in_gain(terms: Integers, A: Integers, i: int | Integers) -> Bools:
    """v(A) − v(A∖i) is the total mass of the subsets of A that hold i."""
    return (terms & ~A == 0) & (terms >> i & 1 == 1)


def _broken_rows(terms: Integers, masses: Floats, n: int) -> list[Cut]:
    """For each criterion, the smallest and a largest coalition at which its gain is most negative.

    Shrinking A to the union of its negative terms loses only positive ones. So the least gain of i is at
    a union of negative terms that hold i, and there are few of those. That small coalition rules out
    most ways of covering up a negative mass, and the large one most ways of making a new one.
    """
    broken = []
    for i in range(n):
        unions = np.array([1 << i])
        for term in terms[(masses < 0) & (terms >> i & 1 == 1)]:
            unions = np.union1d(unions, unions | term)
        gains = _in_gain(terms, unions[:, None], i) @ masses
        if gains.min() < -_LEAST_VIOLATION:
            smallest = int(unions[gains.argmin()])
            broken += [(A, i) for A in sorted({smallest, _widened(smallest, i, terms, n)})]
    return broken


def _widened(A: int, i: int, terms: Integers, n: int) -> int:
    """A, with as many more criteria as bring no further term into the gain of i."""
    outside = terms[(terms >> i & 1 == 1) & (terms & ~A != 0)].tolist()
    for j in range(n):
        wider = A | 1 << j
        if all(term & ~wider for term in outside):
            A = wider
    return A


def _improving_columns(costs: Floats, columns: Integers, cuts: list[Cut], duals: Floats) -> Integers:
    """The coalitions whose price, by the duals, most exceeds the cost of giving them a mass."""
    # A coalition is in the row (A, i) if it is inside A but not inside A∖i. All are in the row Σ m = 1.
    prices = np.zeros(len(costs))
    prices[-1] = duals[0]
    for (A, i), dual in zip(cuts, duals[1:], strict=True):
        prices[A] += dual
        prices[A ^ 1 << i] -= dual
    savings = np.abs(superset_sum(prices)) - costs
    savings[columns] = 0
    improving = np.flatnonzero(savings > _LEAST_SAVING)
    if len(improving) <= _ADDED_AT_ONCE:
        return improving
    return improving[np.argpartition(savings[improving], -_ADDED_AT_ONCE)[-_ADDED_AT_ONCE:]]
