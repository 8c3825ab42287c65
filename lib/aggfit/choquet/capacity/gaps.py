"""Missing cells in a Choquet integral, by Beliakov's stability.

Adding the output as one more input should change nothing. So every gap of a row gets the value t that
solves t = C(the row with its gaps set to t). With additive masses that is Beliakov's Eq. (1).
The masses must be monotone, and sum to 1.
"""

import numpy as np

from aggfit.choquet.capacity.terms import MINIMA
from aggfit.core.arrays import Bools, Floats, Members

_HALVINGS = 50
_ROUNDING = 1e-12
"""As a share of a row's largest value."""
_LEAST_SHARE_PRESENT = 0.05
"""A row whose present cells weigh almost nothing would be stretched without limit."""


def fill_stably(X: Floats, members: Members, masses: Floats) -> Floats:
    """X with each row's gaps set to its t. The masses may have any positive total.

    Criteria that no term uses play no part, and a row with a value in no other keeps its gaps.
    """
    used = members.any(axis=0)
    gaps = np.isnan(X) & used
    rows = gaps.any(axis=1) & (used & ~gaps).any(axis=1)
    t = np.full(len(X), np.nan)
    if rows.any():
        t[rows] = stable_values(X[np.ix_(rows, used)], members[:, used], masses / masses.sum())
    return np.where(gaps, t[:, None], X)


def stable_values(X: Floats, members: Members, masses: Floats) -> Floats:
    """Each row's t, where NaN is a gap and every row has a value. If a range of t would do, its middle."""
    gaps = np.isnan(X)
    rounding = _ROUNDING * np.nanmax(np.abs(X), axis=1)

    def where_excess_falls_to(level: Floats) -> Floats:
        # C rises with t, but no faster than t. So C − t only falls, and is zero between the row's extremes.
        low = np.nanmin(X, axis=1)
        high = np.nanmax(X, axis=1)
        for _ in range(_HALVINGS):
            t = (low + high) / 2
            too_low = MINIMA.scores(np.where(gaps, t[:, None], X), members, masses) - t > level
            low = np.where(too_low, t, low)
            high = np.where(too_low, high, t)
        return (low + high) / 2

    return (where_excess_falls_to(rounding) + where_excess_falls_to(-rounding)) / 2


def stretch(filled: Floats, gaps: Bools, members: Members, masses: Floats) -> Floats:
    """For each row, 1 / (1 − ∂C/∂t): how much more a change counts because t follows it."""
    share_missing = (MINIMA.slopes(filled, members, masses) * gaps).sum(axis=1)
    return 1 / np.clip(1 - share_missing, _LEAST_SHARE_PRESENT, 1)
