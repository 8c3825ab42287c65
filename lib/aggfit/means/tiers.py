"""Weights in tiers: a row uses the first tier that gives weight to any of its present criteria.

Tiers are the rows of a matrix. They stand for the limit of w⁰ + εw¹ + ε²w² + … as ε vanishes, so a
mean with fallback weights is as stable as any other.
"""

import numpy as np

from aggfit.core.arrays import Bools, Floats


def row_weights(tiers: Floats, present: Bools) -> Floats:
    """Each row's weights, by Beliakov's Eq. (1). They sum to 1, or to 0 where no tier applies."""
    weights = present * tiers[0]
    totals = weights.sum(axis=1)
    for tier in tiers[1:]:
        left = totals == 0
        weights[left] = present[left] * tier
        totals[left] = weights[left].sum(axis=1)
    return weights / np.where(totals > 0, totals, 1.0)[:, None]


def stack(*tiers: Floats) -> Floats:
    """Tiers in order of precedence, less the entries that no row could ever use."""
    kept = []
    unused = np.ones(tiers[0].shape[-1], dtype=bool)
    for tier in np.vstack(tiers):
        usable = tier * unused
        if usable.any():
            kept.append(usable / usable.sum())
            unused &= usable == 0
    return np.array(kept)
