"""Minimise ½ xᵀKx − targetᵀx over a box, by freeing variables from their bounds and fixing them again.

This is the classic active-set method. Unlike an interior point it gains from a good start, and each ridge
step is much like the last. The free variables' rows of K stay independent, however low its rank.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpstrf

from aggfit.choquet.learners.penalised.ridge import cholesky
from aggfit.choquet.learners.penalised.ridge.cholesky import add
from aggfit.choquet.learners.penalised.ridge.gram import Gram
from aggfit.core.arrays import Bools, Floats, Integers
from aggfit.core.compiled import compiled

_CLEARLY_INDEPENDENT = 1e-10
_FREE_PER_NEWCOMER = 12
"""Finding all slopes takes longer the more variables are free, so then more are freed at a time."""
_MOVES_PER_CALL = 200
"""Ctrl-C is heard only between calls of compiled code."""
_MOST_MOVES_PER_VARIABLE = 2
_NONE = -1


class ActiveSet(NamedTuple):
    """The method's state. Numba takes a named tuple of arrays where Python would take an object."""

    entries: Floats
    features: Floats
    """K, as in `Gram`."""
    lower: Floats
    upper: Floats
    x: Floats
    gradient: Floats
    moved: Floats
    """How far x has moved since `gradient` was brought up to date."""
    is_free: Bools
    n_free: Integers
    """One number: how many variables are free. The arrays below have a place for each."""
    free: Integers
    factor: Floats
    """The upper triangle R, where RᵀR is K on the free variables."""
    slopes: Floats
    """R⁻ᵀ times the free variables' gradient, which is half the way to Newton's step. Always up to date."""
    direction: Floats
    along_features: Floats
    """Scratch space."""

    @classmethod
    def at(cls, x: Floats, gram: Gram, lower: Floats, upper: Floats) -> "ActiveSet":
        """Free as many of the variables between their bounds as are independent."""
        x = x.clip(lower, upper)
        room = min(len(x), len(gram.entries) + len(gram.features) + 1)
        state = cls(
            entries=gram.entries,
            features=gram.features,
            lower=lower,
            upper=upper,
            x=x,
            gradient=np.zeros(len(x)),
            moved=np.zeros(len(x)),
            is_free=np.zeros(len(x), dtype=bool),
            n_free=np.zeros(1, dtype=np.int64),
            free=np.zeros(room, dtype=np.int64),
            factor=np.empty((room, room)),
            slopes=np.zeros(room),
            direction=np.zeros(room),
            along_features=np.zeros(len(gram.features)),
        )
        inside = np.flatnonzero((lower < x) & (x < upper))[: 2 * room]
        if len(inside):
            block = gram.block(inside)
            least_pivot = _CLEARLY_INDEPENDENT * block.diagonal().max() + cholesky.TINY
            triangle, order, rank, _ = dpstrf(block.T, least_pivot, lower=True, overwrite_a=True)
            count = state.n_free[0] = min(rank, room)
            state.free[:count] = inside[order[:count] - 1]
            state.is_free[state.free[:count]] = True
            state.factor[:count, :count] = triangle[:count, :count].T
        return state

    def minimise(self, gradient: Floats, tolerance: float) -> bool:
        """Move x in place, given its gradient. Returns whether no way down is steeper than the tolerance."""
        self.gradient[:] = gradient
        calls = 1 + _MOST_MOVES_PER_VARIABLE * len(self.x) // _MOVES_PER_CALL
        return any(_descend(self, tolerance) for _ in range(calls))


@compiled()
def _descend(s: ActiveSet, tolerance: float) -> bool:
    moves = 0
    while moves < _MOVES_PER_CALL:
        if _free_variables_are_optimal(s, tolerance):
            if _steepest(s, tolerance) == _NONE:
                return True
            _free_the_steepest(s, tolerance)

        # Head for the free variables' optimum. Each that meets a bound on the way is fixed there.
        for place in range(s.n_free[0]):
            s.slopes[place] = s.gradient[s.free[place]]
        cholesky.solve_transposed(s.factor, s.slopes[: s.n_free[0]])
        while True:
            moves += 1
            blocked = _move(s)
            if blocked == _NONE:
                break
            _fix(s, blocked)
        _update_gradient(s)
    return False


@compiled(part_of_a_loop=True)
def _free_variables_are_optimal(s: ActiveSet, tolerance: float) -> bool:
    largest = 0.0
    for place in range(s.n_free[0]):
        largest = max(largest, abs(s.gradient[s.free[place]]))
    return largest <= tolerance


@compiled(part_of_a_loop=True)
def _steepest(s: ActiveSet, tolerance: float) -> int:
    """The fixed variable with the steepest way down that its bounds allow."""
    chosen = _NONE
    steepest = tolerance
    for i in range(len(s.x)):
        slope = s.gradient[i]
        if abs(slope) > steepest and not s.is_free[i] and s.x[i] != (s.lower[i] if slope > 0 else s.upper[i]):
            chosen = i
            steepest = abs(slope)
    return chosen


@compiled(part_of_a_loop=True)
def _free_the_steepest(s: ActiveSet, tolerance: float) -> None:
    """The first may depend on the others. The next move is then so long that one of them is fixed."""
    for newcomer in range(1 + s.n_free[0] // _FREE_PER_NEWCOMER):
        i = _steepest(s, tolerance)
        count = s.n_free[0]
        if i == _NONE or count == len(s.free):
            return
        column = s.direction[:count]
        for place in range(count):
            column[place] = _entry(s, i, s.free[place])
        is_independent = cholesky.extend(s.factor, column, _entry(s, i, i)) > _CLEARLY_INDEPENDENT
        if is_independent or newcomer == 0:
            s.free[count] = i
            s.is_free[i] = True
            s.n_free[0] += 1
        if not is_independent:
            return


@compiled(part_of_a_loop=True)
def _move(s: ActiveSet) -> int:
    """Take Newton's step, or go until a variable meets its bound. Returns its place among the free ones."""
    direction = s.direction[: s.n_free[0]]
    for place in range(len(direction)):
        direction[place] = -s.slopes[place]
    cholesky.solve(s.factor, direction)

    length = 1.0
    blocked = _NONE
    for place in range(len(direction)):
        i = s.free[place]
        room = s.upper[i] - s.x[i] if direction[place] > 0 else s.x[i] - s.lower[i]
        if room < length * abs(direction[place]):
            length = room / abs(direction[place])
            blocked = place

    for place in range(len(direction)):
        i = s.free[place]
        new = min(max(s.x[i] + length * direction[place], s.lower[i]), s.upper[i])
        if place == blocked:
            new = s.upper[i] if direction[place] > 0 else s.lower[i]
        s.moved[i] += new - s.x[i]
        s.x[i] = new
        s.slopes[place] *= 1 - length
    return blocked


@compiled(part_of_a_loop=True)
def _fix(s: ActiveSet, place: int) -> None:
    cholesky.remove(s.factor, s.n_free[0], place, s.slopes)
    s.is_free[s.free[place]] = False
    s.n_free[0] -= 1
    for later in range(place, s.n_free[0]):
        s.free[later] = s.free[later + 1]


@compiled(part_of_a_loop=True)
def _update_gradient(s: ActiveSet) -> None:
    """gradient += K · moved"""
    for i in range(len(s.x)):
        if s.moved[i] != 0:
            if len(s.entries):
                add(s.gradient, s.moved[i], s.entries[i])
            for k in range(len(s.features)):
                s.along_features[k] += s.moved[i] * s.features[k, i]
            s.moved[i] = 0
    for k in range(len(s.features)):
        add(s.gradient, s.along_features[k], s.features[k])
        s.along_features[k] = 0


@compiled(part_of_a_loop=True)
def _entry(s: ActiveSet, i: int, j: int) -> float:
    entry = s.entries[i, j] if len(s.entries) else 0.0
    for k in range(len(s.features)):
        entry += s.features[k, i] * s.features[k, j]
    return entry
