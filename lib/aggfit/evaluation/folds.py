"""Deal rows into folds for cross-validation."""

import numpy as np

from aggfit.core.arrays import Bools, Floats, Integers

N_FOLDS = 3
MIN_ROWS = 12
"""With fewer rows or pairs than this, what is held out says too little to choose by."""


def stratified_folds(strata: Floats | Integers | Bools, n_folds: int, rng: np.random.Generator) -> Integers:
    """Each row's fold. Rows with neighbouring strata go to different folds, at random."""
    size = len(strata)
    hands = rng.permuted(np.tile(np.arange(n_folds), (-(-size // n_folds), 1)), axis=1)
    fold = np.empty(size, dtype=int)
    fold[np.lexsort((rng.random(size), strata))] = hands.ravel()[:size]
    return fold


def has_many_groups(group: Integers, n_folds: int) -> bool:
    """Whether there are enough groups to hold out whole ones."""
    return int(np.count_nonzero(np.bincount(group) > 1)) >= 3 * n_folds


def table_folds(level: Integers, group: Integers, n_folds: int, rng: np.random.Generator) -> Integers:
    """Each row's fold. Many groups stay whole, which keeps their pairs; a few are each shared out."""
    if has_many_groups(group, n_folds):
        return stratified_folds(np.bincount(group), n_folds, rng)[group]
    return stratified_folds(group * (level.max() + 1) + level, n_folds, rng)
