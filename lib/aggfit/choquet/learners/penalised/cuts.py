"""Monotonicity constraints v(A) ≥ v(A∖i), found when violated and written as examples.

Such a cut compares the alternative that is 1 on A with the one that is 1 on A∖i. It has margin 0
and infinite weight. Its key is i · 2ⁿ + A.
"""

import numpy as np

from aggfit.choquet.capacity.coalitions import Coalitions, members_of
from aggfit.choquet.capacity.transforms import local_minima, subset_sum
from aggfit.choquet.learners.problem import Examples
from aggfit.core.arrays import Floats, Integers

NO_CUTS = np.zeros(0, dtype=np.int64)
ROUNDS_THAT_DROP = 60
"""After this many rounds a program only grows, so that adding and dropping cannot go on for ever."""
_TOLERANCE = 1e-9


def as_examples(keys: Integers, n: int) -> Examples:
    sets = keys & (2**n - 1)
    first, second = (members_of(masks, n).astype(float) for masks in (sets, sets ^ (1 << (keys >> n))))
    return Examples(first, second, np.zeros(len(keys)), np.full(len(keys), np.inf), np.zeros(len(keys), bool))


def violated(coalitions: Coalitions, masses: Floats, known: Integers, limit: int) -> Integers:
    """The keys of up to `limit` violated cuts that are not yet known, the most useful first."""
    n = coalitions.n
    table = coalitions.to_table(masses)
    tolerance = _TOLERANCE * max(abs(masses.sum()), 1e-3 * np.abs(masses).sum())
    keys, depths = [], []
    for i in range(n):
        gains = subset_sum(table.reshape(-1, 2, 1 << i)[:, 1].flatten())
        others = local_minima(gains, -tolerance)  # neighbours are nearly the same row, so one will do
        low = others & ((1 << i) - 1)
        keys.append((i << n) | ((others ^ low) << 1) | (1 << i) | low)
        depths.append(gains[others])
    found, depth = np.concatenate(keys), np.concatenate(depths)
    is_new = ~np.isin(found, known)
    return found[is_new][np.argsort(depth[is_new], kind="stable")[:limit]]
