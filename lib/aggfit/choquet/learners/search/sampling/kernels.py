"""The sampler's passes over the data, in single precision so that they vectorise.

They are long, so copying them into each caller would slow the compiler and gain nothing.
Plain loops stand for slice assignments, which are slow to compile too.
"""

import numpy as np
from numpy.typing import NDArray

from aggfit.core.arrays import Bools, Floats
from aggfit.core.compiled import compiled

Singles = NDArray[np.float32]
Levels = NDArray[np.int32]

LEVELS = 2**30
"""Criteria are rounded to this many steps."""
_PER_LEVEL = np.float32(1 / LEVELS)
_ZERO = np.float32(0)
_ONE = np.float32(1)
_LOG2 = np.float32(np.log(2))
_SLOPE = np.float32(1 / (8 * np.log(2)))


@compiled(part_of_a_loop=True, forceinline=False, fastmath=True)
def fill_column(
    column: Singles, levels: Levels, step: float, member: Bools, sign: int, lowest: Levels
) -> None:
    """Set `column` to the coalition's minimum or maximum on each better alternative less that on the worse.

    Minima of integers are several times faster than those of floats. `lowest` is scratch space.
    """
    flip = np.int32(-1 if sign < 0 else 0)  # level ^ −1 is −level − 1, and the 1 cancels in the difference
    for row in range(len(lowest)):
        lowest[row] = LEVELS
    for i in range(len(member)):
        if member[i]:
            for row in range(len(lowest)):
                lowest[row] = min(lowest[row], np.int32(levels[i, row] ^ flip))
    worse = lowest[len(column) :]
    for row in range(len(column)):
        column[row] = np.float32(sign * step) * np.float32(np.int32(lowest[row] - worse[row]))


@compiled(part_of_a_loop=True, forceinline=False, fastmath=True)
def fill_column_of_products(
    column: Singles, levels: Levels, step: float, member: Bools, worse: Singles
) -> None:
    """The same for the coalition's product. `worse` is scratch space."""
    for row in range(len(column)):
        column[row] = worse[row] = step * LEVELS
    for i in range(len(member)):
        if member[i]:
            of_worse = levels[i, len(column) :]
            for row in range(len(column)):
                column[row] *= _PER_LEVEL * np.float32(levels[i, row])
                worse[row] *= _PER_LEVEL * np.float32(of_worse[row])
    for row in range(len(column)):
        column[row] -= worse[row]


@compiled(part_of_a_loop=True, forceinline=False, fastmath=True)
def fill_column_of_means(column: Singles, levels: Levels, step: float, member: Bools, size: int) -> None:
    """The same for the coalition's mean."""
    for row in range(len(column)):
        column[row] = 0
    for i in range(len(member)):
        if member[i]:
            of_worse = levels[i, len(column) :]
            for row in range(len(column)):
                column[row] += np.float32(step / size) * np.float32(np.int32(levels[i, row] - of_worse[row]))


@compiled(part_of_a_loop=True, forceinline=False, fastmath=True)
def centre(column: Singles, constant: Singles) -> None:
    """Take out the part along `constant`, whose entries are all ±1, so that no move upsets the intercept."""
    mean = _ZERO
    for row in range(len(column)):
        mean += column[row] * constant[row]
    mean /= np.float32(len(column))
    for row in range(len(column)):
        column[row] -= mean * constant[row]


@compiled(part_of_a_loop=True, forceinline=False, fastmath=True)
def shifted_loss(
    out: Singles,
    gaps: Singles,
    a: float,
    first: Singles,
    b: float,
    second: Singles,
    weight: Singles,
    two_sided: bool,
) -> float:
    """Set `out = gaps + a · first + b · second`, and return its weighted logistic loss.

    A `two_sided` row also pays for the opposite gap.
    A quartic stands for log(1 + exp(−|gap|)): it is within 0.02 of it, and needs no exponential.
    """
    a32 = np.float32(a)
    b32 = np.float32(b)
    mirror = _ONE if two_sided else _ZERO
    tail = (_ONE + mirror) * _LOG2
    total = _ZERO
    for row in range(len(gaps)):
        gap = gaps[row] + a32 * first[row] + b32 * second[row]
        out[row] = gap
        near = max(_ZERO, _ONE - _SLOPE * abs(gap))
        near *= near
        total += weight[row] * (max(mirror * gap, -gap) + tail * near * near)
    return float(total)


@compiled(part_of_a_loop=True, forceinline=False)
def sum_terms(gaps: Singles, columns: Singles, masses: Floats) -> None:
    for row in range(len(gaps)):
        gaps[row] = 0
    for term in range(len(masses)):
        mass = np.float32(masses[term])
        for row in range(len(gaps)):
            gaps[row] += mass * columns[term, row]


@compiled(part_of_a_loop=True, forceinline=False)
def copy(source: Singles, target: Singles) -> None:
    for i in range(len(source)):
        target[i] = source[i]
