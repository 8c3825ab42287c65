"""Whether a chain has run long enough: its early draws must say what its late ones say."""

import numpy as np

from aggfit.core.arrays import Floats

MAX_R_HAT = 1.3
"""Split R̂ is near 1 if the halves differ no more than the draws within a half do."""
HARMLESS = 0.02
"""Halves whose mean scores differ by this share of the scores' variance rank alternatives almost alike."""


def halves_agree(scores: Floats) -> bool:
    """`scores[d, a]` is what draw d makes of alternative a, in the order of drawing.

    Scores are compared, not masses, since overlapping coalitions can stand in for each other.
    """
    if not scores.any():
        return True  # no draw found anything to say
    if (scores == scores[0]).all():
        return False  # the chain never moved

    # Neither a draw's level nor its sharpness changes the order that it gives.
    centred = scores - scores.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    directions = np.divide(centred, lengths, out=np.zeros_like(centred), where=lengths > 0)

    early, late = np.array_split(directions, 2)
    apart = np.sum((early.mean(axis=0) - late.mean(axis=0)) ** 2)
    within = (early.var(axis=0).sum() + late.var(axis=0).sum()) / 2
    between = apart / 2
    return bool(apart <= HARMLESS or within + between <= MAX_R_HAT**2 * within)
