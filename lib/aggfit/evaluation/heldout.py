"""Errors on held-out rows, and how sure we can be of a difference between two models."""

import numpy as np

from aggfit.core.arrays import Floats, Integers
from aggfit.evaluation.ranking import Ranking


def misordered(ranking: Ranking, scores: Floats) -> tuple[Floats, Floats]:
    """For each row, how many of its pairs are out of order (a tie is half), and how many it is in."""
    upward = ranking.reversed()
    count = ranking.n_worse() + upward.n_worse()
    right = ranking.n_beaten(scores) + upward.n_beaten(-scores)
    wrong = ranking.n_beaten(-scores) + upward.n_beaten(scores)
    return (count - right + wrong) / 2, count.astype(float)


def standard_error(gains: Floats, counts: Floats, group: Integers | None, paired: bool) -> tuple[float, int]:
    """The standard error of Σ gains / Σ counts, and its degrees of freedom.

    The independent units are the groups if given, else the rows. `paired` says that each row's
    figures are sums over the pairs that it is in.
    """
    if group is not None:
        gains, counts = np.bincount(group, gains).astype(float), np.bincount(group, counts).astype(float)
    size = int(np.count_nonzero(counts))
    if size < 2:
        return np.inf, 0
    influence = (gains - counts * gains.sum() / counts.sum()) / counts.sum()
    if paired and group is None:
        influence *= 2  # a pair depends wholly on each of its two rows, not half on each
    return float(np.sqrt(influence @ influence * size / (size - 1))), size - 1
