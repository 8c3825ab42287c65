"""The sampler's passes over the data, in single precision so that they vectorise."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from aggfit.core.arrays import Bools

Singles = NDArray[np.float32]
Levels = NDArray[np.int32]

LEVELS = 2**30
_ZERO, _ONE, _LOG2 = np.float32(0), np.float32(1), np.float32(np.log(2))
_SLOPE = np.float32(1 / (8 * np.log(2)))


@njit(cache=True, fastmath=True)
def fill_column(column: Singles, levels: Levels, step: float, member: Bools, lowest: Levels) -> None:
    """Set `column` to the coalition's minimum on each better alternative less that on the worse.

    `step · levels[i]` is criterion i of all the better alternatives, then of all the worse: minima of
    integers are several times faster than those of floats. `lowest` is scratch space.
    """
    lowest[:] = LEVELS
    for i in range(len(member)):
        if member[i]:
            for row in range(len(lowest)):
                lowest[row] = min(lowest[row], levels[i, row])
    worse = lowest[len(column) :]
    for row in range(len(column)):
        column[row] = np.float32(step) * np.float32(np.int32(lowest[row] - worse[row]))


@njit(cache=True, fastmath=True)
def centre(column: Singles, constant: Singles) -> None:
    """Take out the part along `constant`, whose entries are all ±1, so that no move upsets the intercept."""
    mean = _ZERO
    for row in range(len(column)):
        mean += column[row] * constant[row]
    mean /= np.float32(len(column))
    for row in range(len(column)):
        column[row] -= mean * constant[row]


@njit(cache=True, fastmath=True)
def shifted_loss(
    out: Singles, gaps: Singles, a: float, first: Singles, b: float, second: Singles, weight: Singles
) -> float:
    """Set `out = gaps + a · first + b · second`, and return its weighted logistic loss.

    A quartic stands for log(1 + exp(−|gap|)): it is within 0.02 of it, and needs no exponential.
    """
    a32, b32, total = np.float32(a), np.float32(b), _ZERO
    for row in range(len(gaps)):
        gap = gaps[row] + a32 * first[row] + b32 * second[row]
        out[row] = gap
        near = max(_ZERO, _ONE - _SLOPE * abs(gap))
        near *= near
        total += weight[row] * (max(_ZERO, -gap) + _LOG2 * near * near)
    return float(total)
