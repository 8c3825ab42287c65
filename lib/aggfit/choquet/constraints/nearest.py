"""Moving masses until they meet some constraints exactly."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from aggfit.backends import Program, Solver
from aggfit.choquet.capacity.coalitions import keys_of
from aggfit.choquet.constraints import Constraints
from aggfit.core.arrays import Bools, Floats, Members

_MOST_MOVED_TERMS = 500
"""Of a dense model only this many masses move one by one. The others move in groups."""
_PRICE_OF_A_NEW_TERM = 100.0
"""Beside 1 for moving a mass that the model has, so that a small repair adds no small term."""
_PRICE_OF_THE_TOTAL = 1e6
"""Dearer than any moves that keep the total, so that it falls only where there are none."""
_SMALLEST_UNIT = 1e-6
"""Moves are measured in the worst violation, but in no less than this, which would magnify rounding."""
_ROUNDING = 1e-12


def with_terms(members: Members, masses: Floats, wanted: Members) -> tuple[Members, Floats]:
    """The same model, with masses of zero at its end for those of the wanted terms that it lacks."""
    wanted = np.unique(wanted, axis=0)
    lacking = wanted[~np.isin(keys_of(wanted), keys_of(members))]
    return np.vstack([members, lacking]), np.r_[masses, np.zeros(len(lacking))]


def violated_rows(families: Sequence[Constraints], members: Members, masses: Floats) -> list[Floats]:
    return [row for family in families for row in family.violated(members, masses)]


def cutting_planes(
    families: Sequence[Constraints], members: Members, masses: Floats, solve: Callable[[Floats], Floats]
) -> Floats:
    """From the free optimum `masses`, solve under the rows violated so far, until there is no new one."""
    rows: dict[bytes, Floats] = {}
    while True:
        violated = {row.tobytes(): row for row in violated_rows(families, members, masses)}
        if violated.keys() <= rows.keys():
            return masses
        rows |= violated
        masses = solve(np.array(list(rows.values())))


def made_exact(
    families: Sequence[Constraints], members: Members, masses: Floats, offered: Members, solver: Solver
) -> tuple[Members, Floats] | None:
    """The least change to masses that sum to 1 after which they meet every row, and still sum to 1.

    The `offered` terms may join. None if there is no such change.
    """
    members, masses = with_terms(members, masses, offered)
    is_offered = np.isin(keys_of(members), keys_of(offered))
    for _ in range(2):  # the second time makes good what the solver's tolerance left
        masses = _least_change(families, members, masses, is_offered, solver)
        if masses.sum() < 0.5:  # the total is 1 or 0, since any multiple of an answer meets the rows
            return None
    return members[masses != 0], masses[masses != 0]


def _least_change(
    families: Sequence[Constraints], members: Members, start: Floats, is_offered: Bools, solver: Solver
) -> Floats:
    """An LP for how far to go along each move, forwards or back. Its last variable is the total's fall."""
    violated = violated_rows(families, members, start)
    if not violated:
        return start
    unit = max(-float(np.min(np.array(violated) @ start)), _SMALLEST_UNIT)
    moves, prices = _moves(members, start, is_offered)
    moves = sparse.hstack([moves, -moves], format="csc")
    cost = np.r_[prices, prices, _PRICE_OF_THE_TOTAL]
    keeps_total = np.r_[moves.sum(axis=0), 1.0]
    # The opposite masses break a row for most criteria. Without those, each would take a round to find.
    likely = violated_rows(families, members, -start)

    def solve(found: Floats) -> Floats:
        rows = np.vstack([found, *likely])
        matrix = np.vstack([keeps_total, np.c_[rows @ moves, np.zeros(len(rows))]])
        row_lower = np.r_[0.0, -rows @ start / unit]
        row_upper = np.r_[0.0, np.full(len(rows), np.inf)]
        steps = solver.solve(Program(cost, 0.0, np.inf, matrix, row_lower, row_upper)).x
        masses = start + unit * (moves @ steps[:-1])
        masses[(masses != start) & (np.abs(masses) < _ROUNDING)] = 0
        return masses

    return cutting_planes(families, members, start, solve)


def _moves(members: Members, masses: Floats, is_offered: Bools) -> tuple[sparse.csc_array, Floats]:
    """The ways in which the masses may change, as columns whose sizes total 1, and the price of each."""
    moves_alone = is_offered.copy()
    moves_alone[np.argsort(-np.abs(masses))[:_MOST_MOVED_TERMS]] = True
    moves = [sparse.eye_array(len(masses), format="csc")[:, moves_alone]]
    prices = list(np.where(masses[moves_alone] == 0, _PRICE_OF_A_NEW_TERM, 1.0))
    # The other terms grow or shrink together: all of them, or those that hold one criterion.
    for group in [~moves_alone, *(holding & ~moves_alone for holding in members.T != 0)]:
        if size := np.abs(masses[group]).sum():
            moves.append(sparse.csc_array((masses * group / size)[:, None]))
            prices.append(1.0)
    return sparse.hstack(moves, format="csc"), np.array(prices)
