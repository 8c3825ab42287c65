"""A criterion's curve: what each of its scaled values is worth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aggfit.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Curve:
    """Straight lines between the points (knot, value). Knots rise from 0 to 1, and values lie in [0, 1]."""

    knots: Floats
    values: Floats

    def __call__(self, scaled: Floats) -> Floats:
        """NaN stays NaN."""
        return np.interp(scaled, self.knots, self.values)


def apply_curves(curves: Sequence[Curve] | None, scaled: Floats) -> Floats:
    """Each column through its curve."""
    if curves is None:
        return scaled
    return np.column_stack([curve(column) for curve, column in zip(curves, scaled.T, strict=True)])
