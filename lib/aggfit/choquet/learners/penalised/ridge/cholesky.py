"""Keep the factor R of K = RᵀR up to date as K gains and loses rows. R fills an array's upper left corner.

SciPy can't do that in place, nor from compiled code.
"""

from math import hypot, sqrt

from aggfit.core.arrays import Floats
from aggfit.core.compiled import compiled

_DEPENDENT = 1e-14
"""At least this share of a row's square is taken to lie outside the others, so that R stays invertible."""
TINY = 1e-100
"""The same for a row of zeros."""


@compiled(part_of_a_loop=True)
def extend(factor: Floats, column: Floats, diagonal: float) -> float:
    """Give K one more row, and use up `column`. Returns the share of it that is outside the other rows."""
    size = len(column)
    solve_transposed(factor, column)
    for row in range(size):
        factor[row, size] = column[row]
    outside = diagonal - _dot(column, column)
    factor[size, size] = sqrt(max(outside, _DEPENDENT * abs(diagonal) + TINY))
    return outside / (abs(diagonal) + TINY)


@compiled(part_of_a_loop=True, fastmath=True)
def remove(factor: Floats, size: int, place: int, solved: Floats) -> None:
    """R loses a column, and Givens rotations make it triangular again. They keep `solved` = R⁻ᵀv true too."""
    for row in range(size):
        rest = factor[row, max(place, row - 1) : size]
        for k in range(len(rest) - 1):
            rest[k] = rest[k + 1]
    for row in range(place, size - 1):
        above = factor[row, row : size - 1]
        below = factor[row + 1, row : size - 1]
        norm = hypot(above[0], below[0])
        cosine = above[0] / norm
        sine = below[0] / norm
        for k in range(len(above)):
            rotated = cosine * above[k] + sine * below[k]
            below[k] = cosine * below[k] - sine * above[k]
            above[k] = rotated
        rotated = cosine * solved[row] + sine * solved[row + 1]
        solved[row + 1] = cosine * solved[row + 1] - sine * solved[row]
        solved[row] = rotated


@compiled(part_of_a_loop=True)
def solve(factor: Floats, vector: Floats) -> None:
    """vector ← R⁻¹ vector"""
    for row in range(len(vector) - 1, -1, -1):
        vector[row] -= _dot(vector[row + 1 :], factor[row, row + 1 :])
        vector[row] /= factor[row, row]


@compiled(part_of_a_loop=True, fastmath=True)
def add(total: Floats, multiple: float, values: Floats) -> None:
    for k in range(len(total)):
        total[k] += multiple * values[k]


@compiled(part_of_a_loop=True)
def solve_transposed(factor: Floats, vector: Floats) -> None:
    """vector ← R⁻ᵀ vector"""
    for row in range(len(vector)):
        vector[row] /= factor[row, row]
        add(vector[row + 1 :], -vector[row], factor[row, row + 1 :])


@compiled(part_of_a_loop=True, fastmath=True)
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for k in range(len(first)):
        total += first[k] * second[k]
    return total
